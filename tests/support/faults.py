"""Faults of the machine, for one process and without privileges."""

import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from tests.support import needs


@contextmanager
def disk_full(pid):
    """Every write of that process to a file fails, as on a full disk. Linux only."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def on_a_small_disk(scenario, folder, megabytes):
    """Runs `scenario(folder)` in a process for which `folder / "data"` is a file system of its own. Linux only."""
    (folder / "data").mkdir()
    mounting = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && exec "$@"'
    inside = [needs.program("unshare"), "--map-root-user", "--mount", "sh", "-c", mounting, folder / "data"]
    if subprocess.run([*inside, "true"], check=False).returncode:
        needs.missing("leave to mount a tmpfs in a user namespace")
    code = f"import sys, pathlib, {scenario.__module__} as tests; tests.{scenario.__name__}(pathlib.Path(sys.argv[1]))"
    subprocess.run([*inside, sys.executable, "-c", code, folder], check=True, cwd=needs.ROOT)


def take_all_room(folder):
    """As a recorder on the same disk would. Returns its file."""
    with suppress(OSError), (folder / "recording").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**16))
    return folder / "recording"


_SLEEP_THAT_WORKS = "import threading, time\ntime.sleep = lambda seconds: threading.Event().wait(seconds) and None\n"
"""Before 0.9.11, libfaketime breaks Python's `sleep`, by shifting its deadline on the monotonic clock."""


class FakeClock:
    """The wall clock of processes that have its `environment`, for Python and FFmpeg alike, through libfaketime."""

    def __init__(self, folder):
        folder.mkdir()
        self._file = folder / "offset"
        self.shift(0)
        (folder / "sitecustomize.py").write_text(_SLEEP_THAT_WORKS)
        asking = [needs.program("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
        self.environment = {
            "LD_PRELOAD": subprocess.check_output(asking, text=True).strip(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
        }

    def shift(self, seconds_off):
        (new := self._file.with_suffix(".new")).write_text(f"{seconds_off:+.0f}")
        new.replace(self._file)

    def set(self, moment):
        self.shift(moment.timestamp() - time.time())
