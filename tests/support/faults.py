"""Faults of the machine, for one process and without privileges."""

import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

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


def follow_clock():
    """As a daemon's `sources`: its clock is then off by the seconds in the file $CLOCK."""
    real, file = time.time, Path(os.environ["CLOCK"])
    time.time = lambda: real() + float(file.read_text())
    return {}


def set_clock(file, seconds_off):
    (new := file.with_suffix(".new")).write_text(str(seconds_off))
    new.replace(file)
