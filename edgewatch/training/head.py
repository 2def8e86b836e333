"""The dense head: a 3x3 convolution and two 1x1 layers, trained in NumPy on batches of single cells."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from edgewatch.core.types import Floats
from edgewatch.datasets.weights import thin_group_weights
from edgewatch.training.targets import CENTRAL, NEAR, CellStack, Indices

_HIDDEN_WIDTHS = (128, 64)
_DROPPED_CHANNELS, _RATE, _WEIGHT_DECAY = 0.15, 3e-3, 0.2
_CENTRAL_CELLS, _NEAR_CELLS, _OTHER_CELLS, _HARD_CELLS = 96, 64, 64, 32
_WARM_UP_STEPS = 30


@dataclass(frozen=True, eq=False)
class Head:
    """A head's weights. A cell's outputs are its box (offset, then log size, in its `unit`) and a logit a class."""

    weights: list[Floats]
    biases: list[Floats]
    dilation: int

    def activations(self, neighbourhoods: Floats) -> list[Floats]:
        layers = [neighbourhoods.reshape(len(neighbourhoods), -1)]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            sums = layers[-1] @ weight + bias
            layers.append(sums if weight is self.weights[-1] else np.maximum(sums, 0, out=sums))
        return layers


def fit_head(stack: CellStack, dilation: int, steps: int, on_step: Callable[[float], None]) -> Head:
    rng = np.random.default_rng(0)
    widths = list(itertools.pairwise([9 * stack.channels, *_HIDDEN_WIDTHS, 4 + len(stack.classes)]))
    weights = [rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in widths]
    head = Head(weights, [np.zeros(width, np.float32) for _, width in widths], dilation)
    head.weights[-1] *= 0.1
    head.biases[-1][4:] = -2

    optimiser = _Adam([*head.weights, *head.biases])
    batches = _draw_batches(stack, steps, rng)
    if not batches.size:
        return head
    background = np.flatnonzero(stack.checked & (stack.closeness < 0.02))
    hard = np.empty(0, np.intp)
    for step, cells in enumerate(batches):
        if len(background) and step in (steps // 4, steps // 2):
            hard = np.r_[hard, _hardest(head, stack, rng.choice(background, steps * _HARD_CELLS))]
        cells = np.r_[cells, rng.choice(hard, _HARD_CELLS if len(hard) else 0)]
        inputs = stack.neighbourhoods(cells, dilation)
        kept = rng.random((len(cells), 1, stack.channels), np.float32) > _DROPPED_CHANNELS
        inputs *= kept / np.float32(1 - _DROPPED_CHANNELS)
        layers = head.activations(inputs)
        rate = _RATE * min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / steps)
        optimiser.step(_backpropagate(head, layers, _loss_gradient(layers[-1], stack, cells)), rate)
        for weight in head.weights:
            weight *= 1 - rate * _WEIGHT_DECAY
        if step % 100 == 0:
            on_step(step / steps)
    return head


def _draw_batches(stack: CellStack, steps: int, rng: np.random.Generator) -> Indices:
    """(steps, cells). A small object counts as much as a large one, and thin classes and lights count for more."""
    by_light = thin_group_weights(stack.lights)

    def draw(mask: NDArray[np.bool_], count: int, weigh: Callable[[Indices], Floats]) -> Indices:
        cells = np.flatnonzero(mask)
        if not len(cells):
            return np.empty((steps, 0), np.intp)
        weights = (weigh(cells) * by_light[stack.view_of(cells)]).astype(np.float64)
        return rng.choice(cells, (steps, count), p=weights / weights.sum())

    def by_object(cells: Indices) -> Floats:
        each_object_alike = 1 / stack.box[cells, 2:].astype(np.float32).clip(24).prod(axis=1)
        objects = np.bincount(stack.class_id[cells], each_object_alike)
        sample = np.repeat(np.arange(len(objects)), np.ceil(1000 * objects / objects.sum()).astype(np.intp))
        by_class = np.ones(len(objects))
        by_class[sample] = thin_group_weights(sample)
        return each_object_alike * by_class[stack.class_id[cells]]

    def by_view(cells: Indices) -> Floats:
        """A small checked area, such as a box marked as nothing, is not lost among whole frames."""
        return thin_group_weights(stack.view_of(cells), limit=20)

    central, near = stack.closeness > CENTRAL, stack.closeness > NEAR
    return np.hstack(
        [
            draw(central, _CENTRAL_CELLS, by_object),
            draw(near & ~central, _NEAR_CELLS, by_object),
            draw(stack.checked & ~near, _OTHER_CELLS, by_view),
        ]
    )


def _hardest(head: Head, stack: CellStack, cells: Indices) -> Indices:
    """The background cells that the head most takes for objects."""
    worst = []
    for chunk in np.array_split(cells, len(cells) // 1024 + 1):
        logits = head.activations(stack.neighbourhoods(chunk, head.dilation))[-1][:, 4:]
        worst.append(np.where(stack.scores(chunk)[1], logits, -np.inf).max(axis=1))
    return cells[np.argsort(-np.concatenate(worst))[: len(cells) // 30 + 1]]


def _loss_gradient(outputs: Floats, stack: CellStack, cells: Indices) -> Floats:
    """Of cross-entropy on the known scores, plus a Huber loss on the box, relative to its size, near centres."""
    scores, known = stack.scores(cells)
    box, closeness = stack.box[cells].astype(np.float32) / stack.unit[cells, None], stack.closeness[cells, None]
    per_size = np.hstack([2 / box[:, 2:], np.ones_like(box[:, 2:])])
    error = (outputs[:, :4] - np.hstack([box[:, :2], np.log(box[:, 2:])])) * per_size
    of_box = (error / 0.1).clip(-1, 1) * per_size * np.sqrt(closeness) * (closeness > 0.08)
    return np.hstack([of_box, (expit(outputs[:, 4:]) - scores) * known], dtype=np.float32) / len(cells)


def _backpropagate(head: Head, layers: list[Floats], gradient: Floats) -> list[Floats]:
    """The gradients of the weights, then of the biases."""
    of_weights, of_biases = [], []
    for index in reversed(range(len(head.weights))):
        of_weights.append(layers[index].T @ gradient)
        of_biases.append(gradient.sum(axis=0))
        if index:
            gradient = (gradient @ head.weights[index].T) * (layers[index] > 0)
    return [*reversed(of_weights), *reversed(of_biases)]


class _Adam:
    def __init__(self, parameters: list[Floats]) -> None:
        self._state = [(parameter, np.zeros_like(parameter), np.zeros_like(parameter)) for parameter in parameters]
        self._steps = 0

    def step(self, gradients: list[Floats], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for (parameter, mean, square), gradient in zip(self._state, gradients, strict=True):
            # The offset keeps a silent unit's state from decaying into denormal numbers, which are very slow.
            gradient += 1e-12
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
