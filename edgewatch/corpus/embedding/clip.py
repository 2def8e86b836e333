"""A CLIP-type pair of ONNX encoders with its tokenizer, laid out as Optimum and Transformers.js export them."""

import json
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.cluster import loaded_once, on_a_worker
from edgewatch.core.pictures import fit_within
from edgewatch.core.types import Floats, Picture, Pixels
from edgewatch.corpus.cache import digest
from edgewatch.corpus.embedding.clip_files import PREPROCESSOR, clip_file
from edgewatch.corpus.embedding.encoder import Encoder, on_one_thread
from edgewatch.datasets.arrays import unit_rows
from edgewatch.errors import EdgewatchError, missing_extra
from edgewatch.inference.sessions import Session

_MAX_TOKENS = 77


class Clip:
    def __init__(self, model: str, settings: InferenceSettings) -> None:
        """`model` is the built-in one, a folder, or a repository on the Hugging Face hub."""
        if not find_spec("tokenizers"):
            raise missing_extra("Text search", "text")
        self._model, self._settings = model, settings
        try:
            config = json.loads(self._file(PREPROCESSOR).read_bytes())
            size, self._crops = config.get("crop_size") or config["size"], "crop_size" in config
            self._side = int(size if isinstance(size, int) else size.get("height") or size["shortest_edge"])
            self._mean, self._std = (
                np.array(config[key], np.float32).reshape(3) for key in ("image_mean", "image_std")
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EdgewatchError(f"The {PREPROCESSOR} of {model} is not a CLIP's: {error!r}.") from None
        self._vision_graph = self._file("vision_model.onnx").read_bytes()
        self._vision = cache(lambda: Session(model, self._vision_graph, on_one_thread(settings)))
        self._loading = Lock()

    def __reduce__(self) -> tuple[object, ...]:
        folder = Path(self._model).expanduser().absolute()
        return loaded_once, (Clip, str(folder) if folder.is_dir() else self._model, on_a_worker(self._settings))

    def image_encoder(self) -> Encoder:
        key = digest(self._vision_graph, f"{self._side} {self._crops} {self._mean} {self._std}")
        return Encoder(f"clip 1 {key}", self._prepare, self._encode, settings=self._settings)

    def text_vector(self, text: str) -> Floats:
        from tokenizers import Tokenizer, Truncation

        session = self._text
        fixed = session.inputs[0].shape[-1]
        try:
            tokenizer = Tokenizer.from_file(self._file("tokenizer.json"))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=fixed if isinstance(fixed, int) else _MAX_TOKENS)
            ids = list(tokenizer.compile().encode(text).ids)
        except ValueError as error:
            raise EdgewatchError(f"The tokenizer.json of {self._model} cannot be used: {error}") from None
        # Both CLIP and SigLIP pad with more of the end token.
        padding = fixed - len(ids) if isinstance(fixed, int) else 0
        offered = {"input_ids": ids + ids[-1:] * padding, "attention_mask": [1] * len(ids) + [0] * padding}
        inputs = {
            tensor.name: np.array([offered[tensor.name]], np.int32 if "int32" in tensor.type else np.int64)
            for tensor in session.inputs
            if tensor.name in offered
        }
        return unit_rows(self._run(session, inputs, "text_embeds"))[0]

    @cached_property
    def _text(self) -> Session:
        return Session(self._model, self._file("text_model.onnx").read_bytes(), self._settings)

    def _prepare(self, picture: Picture) -> Pixels:
        """As the model was trained: CLIP on the central square, SigLIP on the whole picture squeezed into one."""
        image = Image.fromarray(picture.bgr(fit_within(picture.size_wh, 4 * self._side)))
        side = min(image.size)
        left, top = (image.width - side) / 2, (image.height - side) / 2
        square = (left, top, left + side, top + side) if self._crops else None
        return np.asarray(image.resize((self._side, self._side), Image.Resampling.BICUBIC, square))

    def _encode(self, images: Sequence[Pixels]) -> Floats:
        rgb = (np.stack(images)[..., ::-1].astype(np.float32) / 255 - self._mean) / self._std
        with self._loading:
            session = self._vision()
        return self._run(session, {"pixel_values": rgb.transpose(0, 3, 1, 2)}, "image_embeds")

    def _run(self, session: Session, inputs: dict[str, Any], output: str) -> Floats:
        if output not in (outputs := session.run(inputs)):
            raise EdgewatchError(
                f"{self._model} gives {', '.join(outputs)} and no {output}. Export it with its projection."
            )
        return outputs[output]

    def _file(self, name: str) -> Path:
        return clip_file(self._model, name, self._settings.models_dir)
