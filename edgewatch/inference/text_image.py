"""Text-image models, which put pictures and phrases in one space: the built-in SigLIP, or a user's CLIP."""

import functools
import json
import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.pictures import fit_within
from edgewatch.core.types import Floats, Picture, Pixels
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import file_checksum
from edgewatch.inference.sessions import Session
from edgewatch.inference.text_encoder import TextEncoder, unit_output
from edgewatch.inference.towers import IMAGE_TOWER, PREPROCESSOR, ModelStatus, towers

SIGLIP = "siglip-base"
LOGIT_SCALE = 117.3308
"""SigLIP's log-odds that a phrase describes a picture are this times the cosine, plus a constant."""


class TextImageModel:
    """It embeds pictures and phrases in one space, from any thread. Its image tower is loaded on first use."""

    def __init__(
        self, name: str, file: Callable[[str], Path], settings: InferenceSettings, phrase_cache: Path | None = None
    ) -> None:
        """`file` finds each file of the layout in which Optimum and Transformers.js export a CLIP."""
        self.name, self._file, self._settings = name, file, settings
        try:
            config = json.loads(file(PREPROCESSOR).read_bytes())
            size, self._crops = config.get("crop_size") or config["size"], "crop_size" in config
            self.side = int(size if isinstance(size, int) else size.get("height") or size["shortest_edge"])
            self._mean, self._std = (
                np.array(config[key], np.float32).reshape(3) for key in ("image_mean", "image_std")
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EdgewatchError(f"The {PREPROCESSOR} of {name} is not a CLIP's: {error!r}.") from None
        self._text = TextEncoder(name, file, settings, phrase_cache)
        self._image_tower: Session | None = None
        self._loading = threading.Lock()

    @functools.cached_property
    def checksum(self) -> str:
        """Differs whenever the pictures' vectors would."""
        return f"{file_checksum(self._file(IMAGE_TOWER))} {self.side} {self._crops} {self._mean} {self._std}"

    def embed_phrases(self, phrases: Sequence[str], remember: bool = True) -> Floats:
        """(phrases, dimensions), each of length 1. A phrase that is remembered on disk never loads the text tower."""
        return self._text.embed(phrases, remember)

    def embed_pictures(self, pictures: Sequence[Picture]) -> Floats:
        """(pictures, dimensions), each of length 1. They run one by one, which keeps the memory low."""
        return np.array([self.embed_prepared([self.prepare(picture)])[0] for picture in pictures], np.float32)

    def prepare(self, picture: Picture) -> Pixels:
        """As the model was trained: CLIP on the central square, SigLIP on the whole picture squeezed into one."""
        image = Image.fromarray(picture.bgr(fit_within(picture.size_wh, 4 * self.side)))
        side = min(image.size)
        left, top = (image.width - side) / 2, (image.height - side) / 2
        square = (left, top, left + side, top + side) if self._crops else None
        return np.asarray(image.resize((self.side, self.side), Image.Resampling.BICUBIC, square))

    def embed_prepared(self, images: Sequence[Pixels]) -> Floats:
        rgb = (np.stack(images)[..., ::-1].astype(np.float32) / 255 - self._mean) / self._std
        with self._loading:
            tower = self._image_tower = self._image_tower or Session(self.name, self._file(IMAGE_TOWER), self._settings)
        return unit_output(self.name, tower.run({"pixel_values": rgb.transpose(0, 3, 1, 2)}), "image_embeds")


_in_use: weakref.WeakValueDictionary[InferenceSettings, TextImageModel] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def siglip_status(settings: InferenceSettings) -> ModelStatus:
    """Returns at once, and starts the download if it is needed. Once it is ready, `load_siglip` does not wait."""
    return ModelStatus(True) if _pulled_graphs(settings) else towers(SIGLIP, settings).prepare_in_background()


def load_siglip(settings: InferenceSettings) -> TextImageModel:
    """The model that all its users in this process share. It blocks while the model is downloaded."""
    folder = _pulled_graphs(settings) or towers(SIGLIP, settings).folder()
    with _opening:
        return _in_use.setdefault(settings, TextImageModel(SIGLIP, folder.joinpath, settings, folder / "phrases"))


def _pulled_graphs(settings: InferenceSettings) -> Path | None:
    """A models folder of version 0.1 holds SigLIP as graphs, not as weights."""
    if (
        not settings.models_dir
        or (folder := settings.models_dir.expanduser() / SIGLIP).with_suffix(".safetensors").exists()
    ):
        return None
    return folder if (folder / PREPROCESSOR).is_file() else None
