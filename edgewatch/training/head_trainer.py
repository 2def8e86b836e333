"""From checked frames to an ONNX detector: views, the frozen backbone's features, a head."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import threadpool_limits

from edgewatch.core.types import Size
from edgewatch.datasets.weights import thin_group_weights
from edgewatch.inference.cards import TAUGHT_THRESHOLD, DetectorCard, Teaching
from edgewatch.inference.embedder import Embedder
from edgewatch.review.examples import Example
from edgewatch.training.calibration import Calibration
from edgewatch.training.head import Head, fit_head
from edgewatch.training.head_graph import append_head
from edgewatch.training.plan import TrainingPlan
from edgewatch.training.projection import ChannelProjection, fit_projection, stacked
from edgewatch.training.targets import CENTRAL, NEAR, CellStack, EmbeddedView, targets_of
from edgewatch.training.views import AugmentedView, Cutout, boxed_image_of, cut_out, make_view

_PROJECTION_VIEWS, _PROJECTION_CELLS = 8, 400
_CUTOUT_FRAMES = 40


class HeadTrainer:
    """Trains heads on the frozen backbone. Features cost far more than heads, so embedded views serve several."""

    def __init__(
        self, examples: Sequence[Example], classes: Sequence[str], plan: TrainingPlan, embedder: Embedder
    ) -> None:
        self.classes, self.plan, self._embedder = classes, plan, embedder
        self._rng = np.random.default_rng(0)
        self._grid, self._input_grid = self._grid_at(plan.window), self._grid_at(plan.input_size)
        self._projection = self._fit_projection(examples)

    def embed_views(
        self, examples: Sequence[Example], count: int, on_step: Callable[[float], None]
    ) -> list[EmbeddedView]:
        """About `count` augmented views with their features, which show nothing but these examples."""
        embedded = []
        with _one_blas_thread():
            for view in self._views(examples, count):
                features = self._projection(self._embedder.embed([view.scene.image])[0])
                targets = targets_of(view, self._grid, self.classes, self.plan)
                embedded.append(EmbeddedView(view.example, view.drawn_from, features, targets))
                on_step(len(embedded) / count)
        return embedded

    def fit(self, embedded: Sequence[EmbeddedView], steps: int, on_step: Callable[[float], None]) -> Head:
        cell = self.plan.window[0] / self._grid[1]
        # The convolution's outer taps then lie near a typical object's edges.
        dilation = int(np.clip(round(0.4 * self.plan.unit / cell), 1, 4))
        with _one_blas_thread():
            return fit_head(CellStack(embedded, self._grid, self.classes), dilation, steps, on_step)

    def export(
        self, head: Head, calibration: Calibration, classes: Sequence[str], also_stock: Sequence[str] = ()
    ) -> tuple[bytes, DetectorCard]:
        size, maps = self.plan.input_size, self._embedder.card.maps
        class_ids = [self.classes.index(name) for name in classes]
        backbone = self._embedder.graph(maps)
        model = append_head(backbone, self._projection, head, calibration, class_ids, self.plan, self._input_grid)
        teaching = Teaching(
            embedder_checksum=self._embedder.checksum,
            maps=maps,
            same_object_iou=self.plan.same_object_iou,
            also_stock=tuple(also_stock),
        )
        card = DetectorCard(
            layout="edgewatch", classes=tuple(classes), input_size=size, cut=TAUGHT_THRESHOLD, teaching=teaching
        )
        return model.SerializeToString(), card

    def _views(self, examples: Sequence[Example], count: int) -> Iterator[AugmentedView]:
        cutouts = self._cutouts(examples)
        for example, times in _share_out(examples, count, self._rng):
            scene = boxed_image_of(example, self.plan.input_size)
            for _ in range(times):
                yield make_view(example, scene, cutouts, self.plan.window, self.plan.perspective, self._rng)

    def _cutouts(self, examples: Sequence[Example]) -> list[Cutout]:
        """Those of a thin class are repeated, so that it is pasted more often."""
        donors = _share_out([example for example in examples if len(example.truth)], _CUTOUT_FRAMES, self._rng)
        cutouts = [cutout for example, _ in donors for cutout in cut_out(example, self.plan.input_size)]
        weights = thin_group_weights([cutout.name for cutout in cutouts])
        return [
            cutout
            for cutout, weight in zip(cutouts, weights, strict=True)
            for _ in range(round(weight / weights.min()))
        ]

    def _fit_projection(self, examples: Sequence[Example]) -> ChannelProjection:
        """On cells of objects, their surroundings and the background alike, or the background would decide it."""
        labelled = [example for example in examples if len(example.truth)]
        samples = []
        for view in self._views(labelled, _PROJECTION_VIEWS):
            [maps] = self._embedder.embed([view.scene.image])
            cells = stacked([maps[name] for name in self._embedder.card.maps])
            kinds = np.digitize(targets_of(view, self._grid, self.classes, self.plan).closeness, [NEAR, CENTRAL])
            samples += [self._rng.choice(cells[kinds == kind], _PROJECTION_CELLS) for kind in np.unique(kinds)]
        return fit_projection(np.vstack(samples), {name: maps[name].shape[2] for name in self._embedder.card.maps})

    def _grid_at(self, size_wh: Size) -> tuple[int, int]:
        [maps] = self._embedder.embed([np.zeros((size_wh[1], size_wh[0], 3), np.uint8)])
        rows, columns, _ = maps[self._embedder.card.maps[0]].shape
        return rows, columns


def _one_blas_thread() -> AbstractContextManager[object]:
    """Its threads gain little on matrices this small, and spin on cores that the backbone and the cameras need."""
    return threadpool_limits(1, "blas")


def _share_out(examples: Sequence[Example], count: int, rng: np.random.Generator) -> list[tuple[Example, int]]:
    """Spreads `count` turns over the examples, with more for those that show a thin class or a thin light."""
    if not examples:
        return []
    boxes = Counter(name for example in examples for name in example.truth.labels)
    rarest = [min(example.truth.labels, key=boxes.__getitem__, default="") for example in examples]
    by_class = np.where(np.array(rarest) == "", 0.5, thin_group_weights(rarest))
    weights = by_class * thin_group_weights([example.light or "" for example in examples])
    turns = np.diff(
        np.floor(np.r_[0, np.cumsum(weights, dtype=float)] / weights.sum() * count + rng.uniform(0.01, 0.99))
    )
    return [(example, int(times)) for example, times in zip(examples, turns, strict=True) if times]
