"""A text tower with its tokenizer: phrases in, vectors out."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import Floats
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import Session
from edgewatch.inference.towers import TEXT_TOWER, TOKENIZER

_MAX_TOKENS = 77
_LINGER_SECONDS = 120


class TextEncoder:
    """Thread-safe. The tower is loaded only for a phrase that `cache` lacks, and does not stay in memory."""

    def __init__(self, name: str, file: Callable[[str], Path], settings: InferenceSettings, cache: Path | None) -> None:
        self._name, self._file, self._settings, self._cache = name, file, settings, cache
        self._lock = threading.Lock()
        self._loaded: tuple[Session, CompiledTokenizer] | None = None
        self._unloading: threading.Timer | None = None

    def embed(self, phrases: Sequence[str], remember: bool = True) -> Floats:
        """(phrases, dimensions), each of length 1. New vectors are cached on disk, unless `remember` is false.

        That is for what people type. More of it tends to follow, so the tower then stays for two minutes.
        """
        vectors = {phrase: vector for phrase in phrases if (vector := self._recall(phrase)) is not None}
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in vectors]:
            with self._tower(linger=not remember) as (session, tokenizer):
                vectors |= {phrase: self._compute(session, list(tokenizer.encode(phrase).ids)) for phrase in new}
        if self._cache and remember:
            with suppress(OSError):
                self._cache.mkdir(exist_ok=True)
                for phrase in new:
                    np.save(self._cache / _file_name(phrase), vectors[phrase])
        return np.array([vectors[phrase] for phrase in phrases], np.float32)

    def count_tokens(self, text: str) -> int:
        with self._tower(linger=True) as (_, tokenizer):
            return len(tokenizer.encode(text).ids) - len(tokenizer.encode("").ids)

    def _recall(self, phrase: str) -> Floats | None:
        try:
            return np.load(self._cache / _file_name(phrase)) if self._cache else None
        except (OSError, ValueError, EOFError):
            return None

    @contextmanager
    def _tower(self, linger: bool) -> Iterator[tuple[Session, CompiledTokenizer]]:
        with self._lock:
            loaded = self._loaded or self._load()
            if linger:
                self._loaded = loaded
                if self._unloading:
                    self._unloading.cancel()
                self._unloading = threading.Timer(_LINGER_SECONDS, _unload, [weakref.ref(self)])
                self._unloading.daemon = True
                self._unloading.start()
            yield loaded

    def _load(self) -> tuple[Session, CompiledTokenizer]:
        session = Session(self._name, self._file(TEXT_TOWER), self._settings)
        try:
            tokenizer = Tokenizer.from_file(self._file(TOKENIZER))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_fixed_length(session) or _MAX_TOKENS)
            return session, tokenizer.compile()
        except ValueError as error:
            raise EdgewatchError(f"The {TOKENIZER} of {self._name} cannot be used: {error}") from None

    def _compute(self, session: Session, ids: list[int]) -> Floats:
        # Both CLIP and SigLIP pad with more of the end token.
        padding = max(0, _fixed_length(session) - len(ids))
        offered = {"input_ids": ids + ids[-1:] * padding, "attention_mask": [1] * len(ids) + [0] * padding}
        inputs = {
            tensor.name: np.array([offered[tensor.name]], np.int32 if "int32" in tensor.type else np.int64)
            for tensor in session.inputs
            if tensor.name in offered
        }
        return unit_output(self._name, session.run(inputs), "text_embeds")[0]


def unit_output(model: str, outputs: dict[str, NDArray[Any]], name: str) -> Floats:
    """A tower's vectors, scaled to length 1."""
    if name not in outputs:
        raise EdgewatchError(f"{model} gives {', '.join(outputs)} and no {name}. Export it with its projection.")
    vectors = outputs[name].astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _unload(reference: weakref.ref[TextEncoder]) -> None:
    if encoder := reference():
        encoder._loaded = None


def _fixed_length(session: Session) -> int:
    length = session.inputs[0].shape[-1]
    return length if isinstance(length, int) else 0


def _file_name(phrase: str) -> str:
    return f"{hashlib.sha256(phrase.encode()).hexdigest()[:32]}.npy"
