"""Clocks as cameras burn them in."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgewatch.runtime.camera.pipeline import CameraPipeline
from edgewatch.runtime.camera.setup import read_setup
from edgewatch.runtime.site import Site
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import Journal


@dataclass(frozen=True)
class Clock:
    lines: tuple[tuple[float, float, str], ...]
    """Each text's place, as shares of the room that is left, and its `strftime` form."""
    height: float
    """Of the font, as a share of the picture's."""
    ink: str = "outlined"
    """Or "white", "on a bar", or "inverse", where each column is black or white against what is behind it."""
    is_blocky: bool = False

    def drawn(self, image, time):
        """The image with the clock, and the mask of its letters."""
        rows, columns = image.shape[:2]
        letters, image = np.zeros((rows, columns), np.uint8), image.copy()
        for x, y, form in self.lines:
            text = self._text(time.strftime(form), round(self.height * rows))
            left, top = round(x * (columns - text.shape[1])), round(y * (rows - text.shape[0]))
            letters[top : top + text.shape[0], left : left + text.shape[1]] = text
            if self.ink == "on a bar":
                image[max(0, top - 2) : top + text.shape[0] + 2] = 0
        band = letters.any(axis=1)
        if self.ink == "outlined":
            image[cv2.dilate(letters, np.ones((3, 3), np.uint8)) > 64] = 0
        behind = cv2.blur(image[band].mean(axis=(0, 2))[None], (15, 1))[..., None]
        colour = np.where(behind > 128, 0, 255) if self.ink == "inverse" else 255
        alpha = letters[band][..., None] / 255
        image[band] = alpha * colour + (1 - alpha) * image[band]
        return image, letters > 127

    def _text(self, text, pixels):
        font = _font(None if self.is_blocky else pixels)
        canvas = Image.new("L", (round(font.getlength(text)) + 1, 11 if self.is_blocky else round(1.2 * pixels)))
        ImageDraw.Draw(canvas).text((0, 0), text, 255, font)
        scale = pixels / 11 if self.is_blocky else 1
        return cv2.resize(np.asarray(canvas), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)


@cache
def _font(pixels):
    return ImageFont.load_default(pixels) if pixels else ImageFont.load_default_imagefont()


CLOCKS = {
    "Top left, blocky, black or white": Clock(((0.04, 0.055, "%m-%d-%Y %a %H:%M:%S"),), 0.05, "inverse", True),
    "Top right, outlined": Clock(((0.97, 0.04, "%Y-%m-%d %H:%M:%S"),), 0.04),
    "Top centre, with the day's name": Clock(((0.5, 0.005, "%d/%m/%Y %I:%M:%S %p %A"),), 0.033),
    "Top left, tiny": Clock(((0.005, 0.005, "%Y-%m-%d %I:%M:%S %p | Drive"),), 0.018),
    "Bottom right, plain white": Clock(((0.98, 0.97, "%Y/%m/%d %H:%M:%S"),), 0.03, "white"),
    "Bottom left, large": Clock(((0.04, 0.93, "%d.%m.%Y %H:%M:%S"),), 0.07),
    "On a bar, date apart": Clock(((0.01, 0, "%A %d %B %Y"), (0.99, 0, "%H:%M:%S")), 0.03, "on a bar"),
    "Date on its own line": Clock(((0.02, 0.02, "%d %b %Y"), (0.02, 0.07, "%H:%M:%S")), 0.04),
    "No seconds": Clock(((0.03, 0.97, "%a %d %b %Y %H:%M"),), 0.04),
}


@contextmanager
def watching(folder, settings, embedder):
    """The pipeline of the one camera in `settings`. A second call is a restart."""
    ((name, camera),) = settings.cameras.items()
    with closing(Store(folder)) as store, closing(Journal(folder)) as journal:
        site = Site(settings, store, journal, embedder, live=True)
        pipeline = CameraPipeline(site, name, read_setup(store, name, camera, embedder))
        yield pipeline
        pipeline.stop()


def show(pipeline, sample):
    """Whether it was embedded."""
    checked = pipeline.prepare(sample)
    maps = None if checked.pixels is None else pipeline.site.embedder.embed([checked.pixels])[0]
    pipeline.observe(checked, maps)
    pipeline.commit()
    return maps is not None
