"""Faults of the machine, for one process and without privileges."""

import os
import resource
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def disk_full(pid):
    """Every write of that process to a file fails, as on a full disk. Linux only."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def follow_clock():
    """As a daemon's `sources`: its clock is then off by the seconds in the file $CLOCK."""
    real, file = time.time, Path(os.environ["CLOCK"])
    time.time = lambda: real() + float(file.read_text())
    return {}


def set_clock(file, seconds_off):
    (new := file.with_suffix(".new")).write_text(str(seconds_off))
    new.replace(file)
