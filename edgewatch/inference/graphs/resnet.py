"""ResNet, from weights named as in timm and torchvision."""

from dataclasses import dataclass

import numpy as np
import onnx

from edgewatch.core.types import Floats
from edgewatch.inference.graphs.builder import CELLS, VECTOR, Graph, Weights
from edgewatch.inference.graphs.precision import record_ranges

_TEXTURE_WEIGHT = 0.7
_EPSILON = 1e-5
_NORMALISED_PIXELS = np.full(3, 2.65, np.float32)
# Wider ranges clip less but round more coarsely. From 4 to 6 the features are equally close to the float ones.
_DEVIATIONS = 5


def build_resnet(weights: Weights) -> onnx.ModelProto:
    graph = Graph()
    network = ResNet(graph, weights)
    stages = network.stages(graph.image_input())
    for number, stage in enumerate(stages, 1):
        graph.output(f"stage{number}", graph.channels_last(stage))
    graph.output(VECTOR, graph.op("Flatten", graph.op("GlobalAveragePool", stages[-1])))
    graph.output(CELLS, _cells(graph, stages))
    record_ranges(graph.model, network.ranges)
    return graph.model


def _cells(graph: Graph, stages: list[str]) -> str:
    """For novelty, at stride 16. Stages 2 and 3 say what a patch shows; stage 1, its colour and texture."""

    def pooled(stage: str, side: int) -> str:
        pooling = {"kernel_shape": [side] * 2, "strides": [side] * 2, "ceil_mode": 1}
        return graph.channels_last(graph.op("AveragePool", stage, **pooling))

    def of_length(x: str, length: float) -> str:
        return graph.op("Mul", x, graph.op("Div", length, graph.op("Max", graph.op("ReduceL2", x, axes=[3]), 1e-6)))

    content = graph.op("Concat", pooled(stages[1], 2), graph.channels_last(stages[2]), axis=3)
    return graph.op("Concat", of_length(content, 1.0), of_length(pooled(stages[0], 4), _TEXTURE_WEIGHT), axis=3)


@dataclass(frozen=True)
class _Tensor:
    """Batch normalisation tells each channel's mean and deviation on the training pictures, so none need be run."""

    name: str
    mean: Floats
    deviation: Floats

    @property
    def range(self) -> Floats:
        return np.maximum(self.mean + _DEVIATIONS * self.deviation, 1e-3)


class ResNet:
    def __init__(self, graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights
        self.ranges: dict[str, Floats] = {}

    def stages(self, image: str) -> list[str]:
        """The four stages' outputs, channels first, at strides 4 to 32."""
        self.ranges[image] = _NORMALISED_PIXELS
        convolved = self._convolve(image, "conv1", "bn1", 2)
        rectified = self._rectify(convolved)
        pooled = self._graph.op("MaxPool", rectified.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        x = _Tensor(pooled, rectified.mean + rectified.deviation, rectified.deviation)
        stages, summed = [], [convolved, rectified, x]
        for stage in range(1, 5):
            index = 0
            while f"layer{stage}.{index}.conv1.weight" in self._weights:
                block = f"layer{stage}.{index}"
                if f"{block}.downsample.0.weight" in self._weights:
                    # A new running sum begins here.
                    self._share_range(summed)
                    summed = []
                summed += self._block(x, block, 2 if stage > 1 and index == 0 else 1)
                x = summed[-1]
                index += 1
            stages.append(x.name)
        self._share_range(summed)
        return stages

    def _block(self, x: _Tensor, block: str, stride: int) -> list[_Tensor]:
        """The tensors that it adds to the running sum, and last its output."""
        *inner, last = (1, stride, 1) if f"{block}.conv3.weight" in self._weights else (stride, 1)
        source = x.name
        for number, step in enumerate(inner, 1):
            convolved = self._convolve(source, f"{block}.conv{number}", f"{block}.bn{number}", step)
            source = self._rectify(convolved).name
            self.ranges |= dict.fromkeys([convolved.name, source], convolved.range)
        terms = [y := self._convolve(source, f"{block}.conv{len(inner) + 1}", f"{block}.bn{len(inner) + 1}", last)]
        if f"{block}.downsample.0.weight" in self._weights:
            terms.append(x := self._convolve(x.name, f"{block}.downsample.0", f"{block}.downsample.1", stride))
        total = _Tensor(self._graph.op("Add", y.name, x.name), y.mean + x.mean, np.hypot(y.deviation, x.deviation))
        return [*terms, total, self._rectify(total)]

    def _convolve(self, x: str, convolution: str, norm: str, stride: int) -> _Tensor:
        kernel = self._weights[f"{convolution}.weight"]
        gain, shift, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _EPSILON)
        geometry = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        name = self._graph.op("Conv", x, kernel * scale[:, None, None, None], shift - mean * scale, **geometry)
        return _Tensor(name, shift, np.abs(scale) * np.sqrt(variance))

    def _rectify(self, x: _Tensor) -> _Tensor:
        return _Tensor(self._graph.op("Relu", x.name), np.maximum(x.mean, 0), x.deviation)

    def _share_range(self, tensors: list[_Tensor]) -> None:
        widest = np.max([tensor.range for tensor in tensors], axis=0)
        self.ranges |= dict.fromkeys([tensor.name for tensor in tensors], widest)
