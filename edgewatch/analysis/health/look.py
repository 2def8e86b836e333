"""What health measures in a small grey picture."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from edgewatch.analysis.health.parameters import EDGES
from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Floats, Pixels, Size

SIZE = (320, 180)
"""Every frame is stretched to this. It divides the usual sizes, which makes scaling fast."""
HALF = (160, 90)
GRID = (16, 9)


def scaled(image: Floats, size_wh: Size) -> Floats:
    return np.asarray(cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA))


def blurred(image: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (2 * round(2.5 * sigma) + 1,) * 2, sigma))


def edge_directions(image: Floats) -> Floats:
    """(rows, columns, 2): each edge's angle, doubled, so that neither its contrast nor its brighter side matters.

    That is what stays the same through dusk, fog and the switch to infrared.
    """
    x, y = (np.asarray(cv2.Sobel(image, cv2.CV_32F, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    strength = x * x + y * y + EDGES.faintest_slope_levels**2
    directions = cv2.merge([(x * x - y * y) / strength, 2 * x * y / strength])
    # A smooth slope, such as the sky's, is no edge.
    return np.asarray(directions - cv2.blur(directions, (9, 9)))


def cell_products(first: Floats, second: Floats) -> Floats:
    products = scaled(first * second, GRID)
    return products[..., 0] + products[..., 1]


def _around(cells: Floats) -> Floats:
    return np.asarray(cv2.blur(cells, (3, 3)))


class Look:
    """The measures of one picture, by cell of `GRID`."""

    def __init__(self, luma: Pixels) -> None:
        self.luma = luma
        image = luma.astype(np.float32)
        smooth = blurred(image, 1.0)
        half = scaled(smooth, HALF)
        self.fine = np.sqrt(scaled(np.square(image - smooth), GRID))
        """By cell, the contrast of the smallest detail, in grey levels."""
        self.coarse = np.sqrt(scaled(np.square(half - blurred(half, 1.5)), GRID))
        self.edges = edge_directions(scaled(image, HALF))
        self.edge_energy = cell_products(self.edges, self.edges)
        self.brightness = scaled(half, GRID)

    @property
    def sharpness(self) -> Floats:
        """By cell. Fog and dusk take as much from the coarse as from the fine, and leave this alone."""
        return self.fine / (self.coarse + 0.1)

    @cached_property
    def shapes(self) -> Floats:
        """The large patches of light and shade, which outlast any blur."""
        small = scaled(self.luma.astype(np.float32), (64, 36))
        return blurred(small, 1.0) - blurred(small, 3.0)


class Usual:
    """What a few ordinary frames have in common."""

    def __init__(self, looks: Sequence[Look], watched: Mask) -> None:
        self.looks, self.watched = looks, watched
        self.edges = sum((look.edges for look in looks[1:]), looks[0].edges) / len(looks)
        self.edge_energy = cell_products(self.edges, self.edges)
        self.fine = np.median([look.fine for look in looks], axis=0)
        self.coarse = np.median([look.coarse for look in looks], axis=0)
        self.brightness = np.mean([look.brightness for look in looks], axis=0)
        self.sharpness = np.median([look.sharpness for look in looks], axis=0)
        agreed = self.edge_energy > EDGES.landmark_agreement_share * np.mean(
            [look.edge_energy for look in looks], axis=0
        )
        self.landmarks: Mask = watched & agreed & (self.coarse > EDGES.faintest_detail_levels)
        """The cells whose detail is always there: not sky, water or traffic."""

    def matches(self, look: Look) -> Mask:
        """The cells that show the usual edges, however faintly."""
        return (
            cell_products(look.edges, self.edges)
            > EDGES.match_correlation * np.sqrt(look.edge_energy * self.edge_energy) + 1e-4
        )

    def trace(self, look: Look, cells: Mask) -> float:
        """The correlation of edges over all those cells together, which finds what is too faint for any one."""
        energy = look.edge_energy[cells].sum() * self.edge_energy[cells].sum()
        return float(cell_products(look.edges, self.edges)[cells].sum() / (np.sqrt(energy) + 1e-3))

    def likeness(self, look: Look, cells: Mask) -> float:
        """The correlation of large shapes in those cells with the most alike of the frames."""
        within = np.kron(cells, np.ones((4, 4), bool))
        own, others = look.shapes[within], np.stack([other.shapes[within] for other in self.looks])
        return float((others @ own / (np.linalg.norm(others, axis=1) * np.linalg.norm(own) + 1e-3)).max())

    def contrast_kept(self, look: Look) -> tuple[Floats, Floats]:
        """Around each cell, the shares of the usual contrast that its detail and its large shapes still have.

        Only the usual shapes count, not those that shadows and glare add.
        """
        shapes = np.mean([other.shapes for other in self.looks], axis=0)
        detail = np.sqrt(_around(look.coarse**2) / (_around(self.coarse**2) + 0.01))
        return detail, _around(scaled(look.shapes * shapes, GRID)) / (_around(scaled(shapes**2, GRID)) + 0.5)

    @cached_property
    def spectrum(self) -> Floats:
        return np.asarray(cv2.dft(self.edges * self.shown(HALF)))

    @cached_property
    def full_edges(self) -> Floats:
        edges = np.mean([edge_directions(look.luma.astype(np.float32)) for look in self.looks], axis=0)
        return np.asarray(edges * self.shown(SIZE))

    def shown(self, size_wh: Size) -> Floats:
        """1 in and beside the landmarks, so not on clouds, nor on a burnt-in clock, which never moves."""
        near = (_around(self.landmarks.astype(np.float32)) > 0.05) & self.watched
        shown = cv2.resize(near.astype(np.float32), size_wh, interpolation=cv2.INTER_NEAREST)
        return np.asarray(shown, np.float32)[..., None]
