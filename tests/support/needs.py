"""What a test needs from outside the checkout. A missing one skips the test, and fails it under CI."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EDGEWATCH = str(Path(sys.executable).with_name("edgewatch"))


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def program(name):
    """A program on PATH or among those that `make test` installs."""
    folders = [str(ROOT / ".tools" / "bin"), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(f"the program {name}")


def footage(name):
    """A file or folder of the real footage, which is not part of the repository."""
    path = Path(os.environ.get("FOOTAGE_DIR", ROOT.parent / "shared" / "data"), name)
    return path if path.exists() else missing(f"the footage {name} in FOOTAGE_DIR")
