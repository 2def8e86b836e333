"""Real servers on loopback, for as long as a test needs them."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what="the condition", timeout=60, pause=0.05):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
    return value


@contextmanager
def running(command, *, port=None, **popen_options):
    """The process, once it listens on `port`. Its output is printed at the end, where pytest shows it on failure."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT} | popen_options
        process = subprocess.Popen([str(word) for word in command], **options)
        try:
            if port:
                wait_until(lambda: process.poll() is not None or is_listening(port), f"{command[0]} to listen")
                assert process.poll() is None, f"{command[0]} exited with status {process.returncode}"
            yield process
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                raise
            finally:
                output.seek(0)
                print(output.read()[-10_000:], end="")
