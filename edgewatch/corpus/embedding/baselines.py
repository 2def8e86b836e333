"""Embedders that need no download."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2, vq

from edgewatch.core.types import Floats, Picture, Pixels
from edgewatch.corpus.cache import Cache, digest
from edgewatch.corpus.embedding.encoder import Encoder
from edgewatch.corpus.inputs.entries import Entries, read_picture

_WORDS = 128
_SIFT_GRID = [cv2.KeyPoint(x, y, size) for size in (4, 8) for y in range(8, 96, 16) for x in range(8, 96, 16)]


def hog(image: Pixels) -> Floats:
    """Histograms of oriented gradients: 9 directions in each of 6 x 6 cells."""
    grey = _grey(image).astype(np.float32)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    y, x = np.indices(grey.shape) * 6 // len(grey)
    bins = (y * 6 + x) * 9 + np.rint(angle / np.pi * 9).astype(np.intp) % 9
    return np.sqrt(np.bincount(bins.ravel(), strength.ravel(), 6 * 6 * 9)) + 1e-3


def fourier(image: Pixels) -> Floats:
    """The strength of the lowest frequencies, which stays the same when the picture shifts."""
    spectrum = np.abs(np.fft.rfft2(_grey(image)))
    return np.sqrt(spectrum[np.r_[-12:13], :13]).ravel() + 1e-3


def baseline_encoder(name: str, entries: Entries, cache: Cache) -> Encoder:
    if name != "bovw":
        return _encoder(f"{name} 2", {"hog": hog, "fourier": fourier}[name])
    words = _vocabulary(entries, cache)

    def bag_of_words(image: Pixels) -> Floats:
        return np.sqrt(np.bincount(vq(_sift(image), words)[0], minlength=_WORDS))

    return _encoder(f"bovw 1 {digest(words.tobytes())}", bag_of_words)


def _encoder(key: str, describe: Callable[[Pixels], Floats]) -> Encoder:
    def encode(images: Sequence[Pixels]) -> Floats:
        return np.array([describe(image) for image in images])

    return Encoder(key, _prepare, encode)


def _vocabulary(entries: Entries, cache: Cache) -> Floats:
    """Visual words are clusters of SIFT descriptors from a sample of the set itself."""
    if stored := cache.get("words 1", [entries.content]):
        return np.frombuffer(stored[entries.content], np.float32).reshape(-1, 128)
    rng = np.random.default_rng(0)
    sample = (read_picture(entries.pictures[row], entries.files) for row in rng.permutation(len(entries))[:100])
    descriptors = np.unique(np.concatenate([_sift(_prepare(picture)) for picture in sample]), axis=0)
    words = kmeans2(descriptors, rng.permutation(descriptors)[:_WORDS], minit="matrix")[0]
    cache.put("words 1", [(entries.content, words.tobytes())])
    return words


def _prepare(picture: Picture) -> Pixels:
    return picture.bgr((96, 96))


def _grey(image: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def _sift(image: Pixels) -> Floats:
    return np.asarray(cv2.SIFT.create().compute(_grey(image), _SIFT_GRID)[1], np.float32)
