"""Transforms that claim to keep an image's meaning, each with a case where the claim fails."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.core.types import Pixels


@dataclass(frozen=True)
class Assumption:
    """What a change to the data takes for granted, and a case where that is false."""

    invariance: str
    fails_when: str


CLAIMS = {
    "shift": Assumption(
        "Moving the picture a little does not change what it shows.",
        "The label depends on position, such as a car inside or across a bay, or the object leaves the frame.",
    ),
    "flip": Assumption(
        "A mirror image shows the same thing.",
        "Left and right matter: text, digits, arrows, the direction of traffic.",
    ),
    "light": Assumption(
        "Brightness and contrast do not change what is there.",
        "The label is about light: a lamp on or off, day or night, a scorched part.",
    ),
    "mixup": Assumption(
        "A blend of two pictures is partly each of their classes.",
        "The blend looks like a third class, as a 1 laid over a 3 looks like an 8.",
    ),
}


def shift(image: Pixels, right: int, down: int) -> Pixels:
    """Moves the picture by whole pixels, repeating its edge into the gap."""
    height, width = image.shape[:2]
    move = np.array([[1, 0, right], [0, 1, down]], np.float32)
    moved = cv2.warpAffine(image, move, (width, height), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)


def flip(image: Pixels) -> Pixels:
    """Swaps left and right."""
    return np.asarray(cv2.flip(image, 1), np.uint8)


def relight(image: Pixels, gain: float, gamma: float = 1.0) -> Pixels:
    """A `gain` above 1 brightens; a `gamma` above 1 deepens the shadows."""
    table = (255 * gain * np.linspace(0, 1, 256) ** gamma).round().clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(image, table), np.uint8)


def random_light(image: Pixels, rng: np.random.Generator) -> Pixels:
    gain, gamma = np.exp(rng.uniform(-0.35, 0.35, 2))
    return relight(image, gain, gamma)
