"""The tools that the corpus is compared with, installed apart from it in $CORPUS_PEERS (.tools/corpus-peers)."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.processes import free_port, running

FOLDER = Path(os.environ.get("CORPUS_PEERS", Path(__file__).parents[1] / ".tools" / "corpus-peers"))
_PACKAGES = ("fiftyone==1.22.1", "fiftyone-brain==0.25.0", "cleanlab==2.9.0", "datumaro==1.13.12", "pycocotools")
_PUBLISHERS = ("torch==2.16.0", "torchvision==0.29.2", "timm==1.0.32", "transformers==5.27.1")
_PYTHON, _MONGOD = FOLDER / "venv" / "bin" / "python", FOLDER / "mongodb" / "bin" / "mongod"


def installed() -> bool:
    return _PYTHON.with_name("fiftyone").exists() and _MONGOD.exists()


def install() -> None:
    """Needs micromamba, the first time."""
    if not _PYTHON.with_name("fiftyone").exists():
        subprocess.run([sys.executable, "-m", "venv", FOLDER / "venv"], check=True)
        subprocess.run([_PYTHON, "-m", "pip", "install", "-q", *_PACKAGES, *_PUBLISHERS], check=True)
    if not _MONGOD.exists():
        command = ["micromamba", "create", "-qy", "-p", str(FOLDER / "mongodb"), "-c", "conda-forge", "mongodb"]
        subprocess.run(command, check=True)


def run_peer(job: str, environment: dict[str, str] | None = None, **arrays: Any) -> dict[str, Any]:
    """Calls a function of `corpus_peer_jobs` in the peers' own Python. Arrays go in, and arrays come out."""
    install()
    with tempfile.TemporaryDirectory() as scratch:
        given, answer = Path(scratch, "in.npz"), Path(scratch, "out.npz")
        np.savez(given, **arrays)
        command = [_PYTHON, Path(__file__).with_name("corpus_peer_jobs.py"), job, given, answer]
        homes = {"HOME": scratch, "HF_HUB_CACHE": HF_HUB_CACHE}
        subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | (environment or {}) | homes)
        return dict(np.load(answer))


@contextmanager
def fiftyone_database() -> Iterator[dict[str, str]]:
    """The environment in which FiftyOne uses a throwaway MongoDB, and reports nothing to its makers."""
    install()
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [_MONGOD, "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
        with running(command, port=port, stdout=subprocess.DEVNULL):
            yield {"FIFTYONE_DATABASE_URI": f"mongodb://127.0.0.1:{port}", "FIFTYONE_DO_NOT_TRACK": "true"}
