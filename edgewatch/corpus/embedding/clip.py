"""A text-image model as an encoder of a corpus: SigLIP, or a CLIP in a folder or on the hub."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.cluster import loaded_once, on_a_worker
from edgewatch.core.types import Floats, Picture, Pixels
from edgewatch.corpus.embedding.encoder import Encoder, on_one_thread
from edgewatch.errors import EdgewatchError
from edgewatch.inference.text_image import SIGLIP, TextImageModel, load_siglip


class ClipEncoders:
    def __init__(self, model: str, settings: InferenceSettings) -> None:
        """`model` is the built-in one, a folder, or a repository on the Hugging Face hub."""
        self._name, self._settings = model, settings
        self._model = (
            load_siglip(on_one_thread(settings))
            if model == SIGLIP
            else TextImageModel(model, partial(_clip_file, model, settings.models_dir), on_one_thread(settings))
        )
        self._key = f"clip 2 {self._model.checksum}"

    def __reduce__(self) -> tuple[object, ...]:
        folder = Path(self._name).expanduser().absolute()
        return loaded_once, (ClipEncoders, str(folder) if folder.is_dir() else self._name, on_a_worker(self._settings))

    def image_encoder(self) -> Encoder:
        return Encoder(self._key, self._prepare, self._encode, settings=self._settings)

    def text_vector(self, text: str) -> Floats:
        return self._model.embed_phrases([text], remember=False)[0]

    # The encoder holds these two methods, not the model's own, so that it travels to a cluster by `__reduce__`.
    def _prepare(self, picture: Picture) -> Pixels:
        return self._model.prepare(picture)

    def _encode(self, images: Sequence[Pixels]) -> Floats:
        return self._model.embed_prepared(images)


def _clip_file(model: str, models_dir: Path | None, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    in_repository = f"onnx/{name}" if name.endswith(".onnx") else name
    if (folder := Path(model).expanduser()).is_dir():
        if path := next(filter(Path.is_file, [folder / name, folder / in_repository]), None):
            return path
        raise EdgewatchError(f"{folder} has no {name}, which text search needs.")
    if models_dir:
        raise EdgewatchError("With inference.models_dir set, the hub is not asked. Name a folder with --clip.")
    try:
        return Path(hf_hub_download(model, in_repository))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise EdgewatchError(
            f"{model} is not a folder, and its {in_repository} cannot be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Name a folder with --clip."
        ) from error
