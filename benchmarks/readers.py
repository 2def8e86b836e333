"""Processes that read a stream, and their CPU time over one stretch of it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmarks.cameras import INTERVAL, cpu_seconds
from tests.support import needs
from tests.support.processes import running, wait_until


class Reader(threading.Thread):
    """Counts the samples of a process, which writes so many bytes for each."""

    def __init__(self, process: subprocess.Popen, sample_bytes: int) -> None:
        super().__init__(daemon=True)
        self.process, self.samples, self._sample_bytes = process, 0, sample_bytes
        self.start()

    def run(self) -> None:
        while self.process.stdout.read(self._sample_bytes):
            self.samples += 1


@contextmanager
def reading(command: Sequence[str], sample_bytes: int = 1) -> Iterator[Reader]:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Its pool spins, which would count against the baseline.
    with running(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=needs.ROOT, env=environment
    ) as process:
        yield Reader(process, sample_bytes)


def module(name: str, *words: str) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.{name}", *words]


def core_shares(readers: Sequence[Reader], others: Sequence[subprocess.Popen], seconds: float) -> list[float]:
    """The share of a core that each reader and then each other process takes, once the readers are under way."""
    wait_until(lambda: all(reader.samples > 2 for reader in readers), "every reader's first samples", 180)
    processes = [*(reader.process for reader in readers), *others]
    counts, used = [reader.samples for reader in readers], [cpu_seconds(process.pid) for process in processes]
    time.sleep(seconds)
    shares = [(cpu_seconds(process.pid) - before) / seconds for process, before in zip(processes, used, strict=True)]
    taken = [reader.samples - before for reader, before in zip(readers, counts, strict=True)]
    kept_up = all(abs(count - seconds / INTERVAL) <= 1 for count in taken)
    assert kept_up, f"The machine is too busy for a fair figure: the readers took {taken} samples in {seconds} s."
    return shares
