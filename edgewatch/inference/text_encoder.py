"""A text tower with its tokenizer: phrases in, vectors out."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import Floats
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import Session
from edgewatch.inference.towers import TEXT_TOWER, TOKENIZER

_MAX_TOKENS = 77


class TextEncoder:
    """Thread-safe. The tower is in memory only during a call that has a phrase which `cache` lacks."""

    def __init__(self, name: str, file: Callable[[str], Path], settings: InferenceSettings, cache: Path | None) -> None:
        self._name, self._file, self._settings, self._cache = name, file, settings, cache
        self._lock = threading.Lock()

    def embed(self, phrases: Sequence[str], remember: bool = True) -> Floats:
        """(phrases, dimensions), each of length 1. New vectors are cached on disk, unless `remember` is false."""
        vectors = {phrase: vector for phrase in phrases if (vector := self._recall(phrase)) is not None}
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in vectors]:
            with self._lock:
                vectors |= zip(new, self._compute(new), strict=True)
        if self._cache and remember:
            with suppress(OSError):
                self._cache.mkdir(exist_ok=True)
                for phrase in new:
                    np.save(self._cache / _file_name(phrase), vectors[phrase])
        return np.array([vectors[phrase] for phrase in phrases], np.float32)

    def _recall(self, phrase: str) -> Floats | None:
        try:
            return np.load(self._cache / _file_name(phrase)) if self._cache else None
        except (OSError, ValueError, EOFError):
            return None

    def _compute(self, phrases: Sequence[str]) -> list[Floats]:
        session = Session(self._name, self._file(TEXT_TOWER), self._settings)
        fixed = session.inputs[0].shape[-1]
        try:
            tokenizer = Tokenizer.from_file(self._file(TOKENIZER))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=fixed if isinstance(fixed, int) else _MAX_TOKENS)
            compiled = tokenizer.compile()
            texts = [list(compiled.encode(phrase).ids) for phrase in phrases]
        except ValueError as error:
            raise EdgewatchError(f"The {TOKENIZER} of {self._name} cannot be used: {error}") from None

        def inputs(ids: list[int]) -> dict[str, NDArray[Any]]:
            # Both CLIP and SigLIP pad with more of the end token.
            padding = fixed - len(ids) if isinstance(fixed, int) else 0
            offered = {"input_ids": ids + ids[-1:] * padding, "attention_mask": [1] * len(ids) + [0] * padding}
            return {
                tensor.name: np.array([offered[tensor.name]], np.int32 if "int32" in tensor.type else np.int64)
                for tensor in session.inputs
                if tensor.name in offered
            }

        return [unit_output(self._name, session.run(inputs(ids)), "text_embeds")[0] for ids in texts]


def unit_output(model: str, outputs: dict[str, NDArray[Any]], name: str) -> Floats:
    """A tower's vectors, scaled to length 1."""
    if name not in outputs:
        raise EdgewatchError(f"{model} gives {', '.join(outputs)} and no {name}. Export it with its projection.")
    vectors = outputs[name].astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _file_name(phrase: str) -> str:
    return f"{hashlib.sha256(phrase.encode()).hexdigest()[:32]}.npy"
