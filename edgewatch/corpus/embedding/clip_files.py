"""Where the files of a text search model are: in a folder, on the hub, or built from SigLIP's weights."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

from edgewatch.corpus.export import write_file
from edgewatch.errors import EdgewatchError

SIGLIP, SIGLIP_MEGABYTES = "siglip-base", 813
SIGLIP_REPOSITORY, SIGLIP_REVISION = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
_SIGLIP_SHA256 = "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"
PREPROCESSOR = "preprocessor_config.json"
_SIGLIP_FILES = ("vision_model.onnx", "text_model.onnx", "tokenizer.json", PREPROCESSOR)


def clip_file(model: str, name: str, models_dir: Path | None) -> Path:
    """`model` is `SIGLIP`, a folder, or a repository on the hub. With `models_dir`, the hub is not asked."""
    in_repository = f"onnx/{name}" if name.endswith(".onnx") else name
    if model == SIGLIP:
        if models_dir and not has_siglip(models_dir):
            raise EdgewatchError(
                f"{models_dir} has no {SIGLIP}. Run `edgewatch models pull {SIGLIP} --out {models_dir}`."
            )
        return pull_siglip(models_dir) / name
    if (folder := Path(model).expanduser()).is_dir():
        if path := next(filter(Path.is_file, [folder / name, folder / in_repository]), None):
            return path
        raise EdgewatchError(f"{folder} has no {name}, which text search needs.")
    if models_dir:
        raise EdgewatchError("With inference.models_dir set, the hub is not asked. Name a folder with --clip.")
    return _download(model, in_repository)


def has_siglip(models_dir: Path | None = None) -> bool:
    return all((_siglip_folder(models_dir) / name).is_file() for name in _SIGLIP_FILES)


def pull_siglip(models_dir: Path | None = None) -> Path:
    """Writes it into `models_dir`, or by default this machine's cache, unless it is there."""
    folder = _siglip_folder(models_dir)
    if has_siglip(models_dir):
        return folder
    from safetensors import safe_open

    from edgewatch.inference.graphs.siglip import build_text, build_vision

    with (path := _download(SIGLIP_REPOSITORY, "model.safetensors", SIGLIP_REVISION)).open("rb") as download:
        if hashlib.file_digest(download, "sha256").hexdigest() != _SIGLIP_SHA256:
            raise EdgewatchError(f"{path.resolve()} does not match its pinned checksum. Delete it and try again.")
    with safe_open(path, "numpy") as file:
        names = file.keys()
        for tower, build in (("vision_model", build_vision), ("text_model", build_text)):
            weights = {name.removeprefix(f"{tower}."): file.get_tensor(name) for name in names if tower in name}
            write_file(folder / f"{tower}.onnx", build(weights).SerializeToString())
    for name in ("tokenizer.json", PREPROCESSOR):
        write_file(folder / name, _download(SIGLIP_REPOSITORY, name, SIGLIP_REVISION).read_bytes())
    return folder


def _siglip_folder(models_dir: Path | None) -> Path:
    return (models_dir or user_cache_path("edgewatch") / "graphs").expanduser() / SIGLIP


def _download(repository: str, name: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise EdgewatchError(
            f"{repository} is not a folder, and its {name} cannot be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Name a folder with --clip, such as the one that "
            f"`edgewatch models pull {SIGLIP} --out DIR` writes on another machine."
        ) from error
