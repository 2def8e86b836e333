"""The built-in models: where their weights come from, and the cache of graphs built from them."""

import hashlib
import logging
import pkgutil
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from edgewatch.errors import EdgewatchError

log = logging.getLogger(__name__)

_WEIGHTS = "model.safetensors"
_downloading: dict[str, float] = {}


@dataclass(frozen=True)
class BuiltIn:
    name: str
    job: str
    repository: str
    revision: str
    sha256: str
    megabytes: int
    builder: str
    """Imported only to build, which a cached start never does."""
    graph_version: int = 1
    """Raise it when the builder's outputs change: caches and references are then rebuilt."""
    other_files: Mapping[str, str] = field(default_factory=dict)
    """The checksum of each file that a model with a text tower needs beside its weights."""

    @property
    def checksum(self) -> str:
        return hashlib.sha256(f"{self.sha256} {self.graph_version}".encode()).hexdigest()

    @property
    def file_name(self) -> str:
        return f"{self.name}.safetensors"

    @property
    def cached_graph(self) -> Path:
        return user_cache_path("edgewatch") / "graphs" / f"{self.name}-{self.checksum[:16]}.onnx"


BUILT_INS = {
    model.name: model
    for model in (
        BuiltIn(
            "resnet18",
            "embedder",
            "timm/resnet18.a1_in1k",
            "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            47,
            "edgewatch.inference.graphs.resnet:build_resnet",
            graph_version=3,
        ),
        BuiltIn(
            "dinov2-small",
            "embedder",
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            88,
            "edgewatch.inference.graphs.dinov2:build_dinov2",
            graph_version=2,
        ),
        BuiltIn(
            "detr-resnet-50",
            "detector",
            "facebook/detr-resnet-50",
            "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
            "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
            167,
            "edgewatch.inference.graphs.detr:build_detr",
            graph_version=2,
        ),
        BuiltIn(
            "siglip-base",
            "text-image model",
            "google/siglip-base-patch16-224",
            "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            813,
            "edgewatch.inference.graphs.siglip:build_siglip",
            graph_version=2,
            other_files={
                "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
                "preprocessor_config.json": "d11ccb80f15d358a11bdb070e92e2d889005874b7db15823d5f10d9b2533b14a",
            },
        ),
        BuiltIn(
            "owlvit-base",
            "word detector",
            "google/owlvit-base-patch32",
            "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
            "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
            613,
            "edgewatch.inference.graphs.owlvit:build_owlvit",
            graph_version=2,
            other_files={
                "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
                "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
            },
        ),
    )
}


def built_in_graph(model: BuiltIn, models_dir: Path | None) -> bytes:
    """The model as ONNX. It is built on first use, by one process at a time, and again if the cache is damaged."""
    path = model.cached_graph
    if graph := _read_intact(path):
        return graph
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (graph := _read_intact(path)):
                graph = _build(model, models_dir)
                path.write_bytes(graph)
                path.with_suffix(".sha256").write_bytes(_digest(graph))
    except OSError as error:
        log.warning(
            "Cannot cache %s in %s (%s), so it is built at each start.", model.name, path.parent, error.strerror
        )
    return graph or _build(model, models_dir)


def published_files(model: BuiltIn, models_dir: Path | None) -> list[Path]:
    """The publisher's weights and then its other files, each checked against its pinned checksum."""
    return [_published_file(model, name, models_dir) for name in (_WEIGHTS, *model.other_files)]


def read_weights(model: BuiltIn, models_dir: Path | None) -> bytes:
    return _published_file(model, _WEIGHTS, models_dir).read_bytes()


def save_weights(model: BuiltIn, models_dir: Path) -> Path:
    """Weights, unlike graphs, stay right for later versions of edgewatch. An intact file is left as it is."""
    for name in (_WEIGHTS, *model.other_files):
        path = _pulled_file(model, name, models_dir)
        try:
            if not _is_published(model, name, path):
                models_dir.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(_published_file(model, name, None), path)
        except OSError as error:
            raise EdgewatchError(f"Cannot write {path}: {error.strerror}.") from None
    return models_dir / model.file_name


def downloads() -> dict[str, float]:
    """The models that this process is downloading now, each with the share that is done."""
    return _downloading.copy()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _published_file(model: BuiltIn, name: str, models_dir: Path | None) -> Path:
    if models_dir is None:
        for afresh in (False, True):
            if _is_published(model, name, path := _download(model, afresh, name)):
                return path
        raise EdgewatchError(f"The {name} that the hub sent for {model.repository} does not match its pinned checksum.")
    if _is_published(model, name, path := _pulled_file(model, name, models_dir)):
        return path
    state = "is damaged or unreadable" if path.exists() else "is missing"
    raise EdgewatchError(f"{path} {state}. Write it with `edgewatch models pull {model.name} --out {models_dir}`.")


def _pulled_file(model: BuiltIn, name: str, models_dir: Path) -> Path:
    return models_dir.expanduser() / (model.file_name if name == _WEIGHTS else f"{model.name}.{name}")


def _is_published(model: BuiltIn, name: str, path: Path) -> bool:
    try:
        return file_checksum(path) == model.other_files.get(name, model.sha256)
    except OSError:
        return False


def _build(model: BuiltIn, models_dir: Path | None) -> bytes:
    from safetensors.numpy import load

    return pkgutil.resolve_name(model.builder)(load(read_weights(model, models_dir))).SerializeToString()


def _download(model: BuiltIn, afresh: bool = False, name: str = _WEIGHTS) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        # The bar's own count stands still where there is no terminal.
        received = 0.0

        def update(self, n: float | None = 1) -> Any:
            self.received = max(self.received, self.n) + (n or 0)
            if name == _WEIGHTS:
                _downloading[model.name] = min(1.0, self.received / (model.megabytes * 1e6))
            return super().update(n)

    # With the hub away it would print each of its retries twice, every minute.
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
    try:
        return Path(
            hf_hub_download(model.repository, name, revision=model.revision, force_download=afresh, tqdm_class=Bar)
        )
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise EdgewatchError(
            f"Cannot download {model.repository} from the Hugging Face hub: {error}\n"
            "On a machine with no internet, set inference.models_dir to a folder written elsewhere by "
            "`edgewatch models pull --out DIR`."
        ) from error
    finally:
        _downloading.pop(model.name, None)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _read_intact(path: Path) -> bytes | None:
    """The file's bytes if they match the checksum that was written beside them."""
    try:
        expected, data = path.with_suffix(".sha256").read_bytes(), path.read_bytes()
    except OSError:
        return None
    return data if _digest(data) == expected else None
