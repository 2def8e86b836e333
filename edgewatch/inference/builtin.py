"""The built-in models: where their weights come from, and the cache of graphs built from them."""

import hashlib
import logging
import pkgutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from edgewatch.errors import EdgewatchError

log = logging.getLogger(__name__)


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


def read_weights(model: BuiltIn, models_dir: Path | None) -> bytes:
    """The publisher's safetensors file, checked against its pinned checksum."""
    if models_dir is None:
        weights = _read_intact(_download(model), model.sha256) or _read_intact(_download(model, True), model.sha256)
        problem = f"The weights that the hub sent for {model.repository} do not match their pinned checksum."
    else:
        path = models_dir.expanduser() / model.file_name
        weights = _read_intact(path, model.sha256)
        state = "is damaged or unreadable" if path.exists() else "is missing"
        problem = f"{path} {state}. Write it with `edgewatch models pull --out {models_dir}`."
    if weights is None:
        raise EdgewatchError(problem)
    return weights


def save_weights(model: BuiltIn, models_dir: Path) -> Path:
    """Weights, unlike graphs, stay right for later versions of edgewatch. An intact file is left as it is."""
    path = models_dir / model.file_name
    try:
        if not _read_intact(path, model.sha256):
            models_dir.mkdir(parents=True, exist_ok=True)
            path.write_bytes(read_weights(model, None))
    except OSError as error:
        raise EdgewatchError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _build(model: BuiltIn, models_dir: Path | None) -> bytes:
    from safetensors.numpy import load

    return pkgutil.resolve_name(model.builder)(load(read_weights(model, models_dir))).SerializeToString()


def _download(model: BuiltIn, afresh: bool = False) -> Path:
    from huggingface_hub import hf_hub_download

    # With the hub away it would print each of its retries twice, every minute.
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
    try:
        return Path(
            hf_hub_download(model.repository, "model.safetensors", revision=model.revision, force_download=afresh)
        )
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise EdgewatchError(
            f"Cannot download {model.repository} from the Hugging Face hub: {error}\n"
            "On a machine with no internet, set inference.models_dir to a folder written elsewhere by "
            "`edgewatch models pull --out DIR`."
        ) from error


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _read_intact(path: Path, sha256: str | None = None) -> bytes | None:
    """The file's bytes if they match `sha256`, or by default the checksum that was written beside them."""
    try:
        expected = sha256.encode() if sha256 else path.with_suffix(".sha256").read_bytes()
        data = path.read_bytes()
    except OSError:
        return None
    return data if _digest(data) == expected else None
