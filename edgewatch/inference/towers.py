"""The built-in models that have an image tower and a text tower: downloading them, and the folder built for each.

The folder is laid out as Optimum exports a CLIP. Building it takes gigabytes, so another process does that.
"""

import functools
import hashlib
import logging
import pkgutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from edgewatch.config.inference import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import BUILT_INS, BuiltIn, downloads, file_checksum, published_files
from edgewatch.inference.sessions import working_device

log = logging.getLogger(__name__)

IMAGE_TOWER, TEXT_TOWER = "vision_model.onnx", "text_model.onnx"
TOKENIZER, PREPROCESSOR = "tokenizer.json", "preprocessor_config.json"
_CHECKSUMS = "SHA256SUMS"
_RETRY_SECONDS = 60


@dataclass(frozen=True)
class ModelStatus:
    ready: bool
    message: str = ""
    """A sentence for people on why the model is not ready."""
    fraction: float | None = None
    """How much is downloaded, while a download runs."""
    failed: bool = False


class Towers:
    """One model's folder at one precision. Thread-safe."""

    def __init__(self, model: BuiltIn, models_dir: Path | None, in_bytes: bool) -> None:
        self.model, self._models_dir, self._in_bytes = model, models_dir, in_bytes
        self._path = Path(f"{model.cached_graph.with_suffix('')}-{'int8' if in_bytes else 'float32'}")
        self._preparing, self._starting = threading.Lock(), threading.Lock()
        self._next_try = 0.0
        self._title = f"{model.job} ({model.name})"
        self._status = ModelStatus(False, f"Preparing the {self._title}.")

    @property
    def status(self) -> ModelStatus:
        if (fraction := downloads().get(self.model.name)) is None or self._status.ready:
            return self._status
        return ModelStatus(
            False, f"Downloading the {self._title}: {fraction:.0%} of {self.model.megabytes} MB.", fraction
        )

    def folder(self) -> Path:
        """Blocks while the model is downloaded and built."""
        with self._preparing:
            if not self.status.ready:
                try:
                    self._prepare()
                except EdgewatchError as error:
                    self._status = ModelStatus(False, str(error), failed=True)
                    raise
                self._status = ModelStatus(True)
        return self._path

    def prepare_in_background(self) -> ModelStatus:
        """Returns at once. After a failure, a call that comes a minute later tries again."""
        with self._starting:
            if not self.status.ready and not self._preparing.locked() and time.monotonic() >= self._next_try:
                self._next_try = time.monotonic() + _RETRY_SECONDS
                threading.Thread(target=self._try_to_prepare, name=f"prepare {self.model.name}", daemon=True).start()
        return self.status

    def _try_to_prepare(self) -> None:
        with suppress(EdgewatchError):
            self.folder()

    def _prepare(self) -> None:
        if _is_intact(self._path):
            return
        name, files = self._title, published_files(self.model, self._models_dir)
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path / ".lock"):
                if _is_intact(self._path):
                    return
                arguments = [self.model.name, self._path, "int8" if self._in_bytes else "float32", *files]
                build = subprocess.run([sys.executable, "-P", "-m", __name__, *arguments], capture_output=True)
        except OSError as error:
            raise EdgewatchError(f"Cannot write the {name} to {self._path}: {error.strerror}.") from None
        if build.returncode:
            *_, cause = "It was stopped, as happens when memory runs out.", *build.stderr.decode().splitlines()
            raise EdgewatchError(f"Cannot build the {name} in {self._path}. {cause}")
        log.info("The %s is ready.", name)


def towers(name: str, settings: InferenceSettings) -> Towers:
    """The one that this process shares. Its weights are 8-bit on a CPU, unless the settings ask for full precision."""
    return _shared(name, settings.models_dir, not settings.full_precision and working_device(settings) == "cpu")


@functools.cache
def _shared(name: str, models_dir: Path | None, in_bytes: bool) -> Towers:
    return Towers(BUILT_INS[name], models_dir, in_bytes)


def is_built(model: BuiltIn) -> bool:
    return any(model.cached_graph.parent.glob(f"{model.cached_graph.stem}-*/{_CHECKSUMS}"))


def _is_intact(folder: Path) -> bool:
    try:
        listed = [line.split() for line in (folder / _CHECKSUMS).read_text().splitlines()]
        return bool(listed) and all(file_checksum(folder / name) == checksum for checksum, name in listed)
    except (OSError, ValueError):
        return False


def _build(name: str, folder: str, precision: str, weights: str, *others: str) -> None:
    from safetensors.numpy import load_file

    from edgewatch.inference.graphs.byte_weights import with_byte_weights

    model, checksums = BUILT_INS[name], []
    published = {name: Path(path) for name, path in zip(model.other_files, others, strict=True)}
    for file_name, content in pkgutil.resolve_name(model.builder)(load_file(weights), published):
        if not isinstance(content, bytes):
            content = (with_byte_weights(content) if precision == "int8" else content).SerializeToString()
        Path(folder, file_name).write_bytes(content)
        checksums.append(f"{hashlib.sha256(content).hexdigest()}  {file_name}\n")
    Path(folder, _CHECKSUMS).write_text("".join(checksums))


if __name__ == "__main__":
    _build(*sys.argv[1:])
