"""ResNet, from weights named as in timm and torchvision."""

import numpy as np
import onnx

from edgewatch.vision.graphs.builder import VECTOR, Graph, Weights


def build_resnet(weights: Weights) -> onnx.ModelProto:
    graph = Graph()
    stages = resnet_stages(graph, graph.image_input(), weights)
    for number, stage in enumerate(stages, 1):
        graph.output(f"stage{number}", graph.channels_last(stage))
    graph.output(VECTOR, graph.op("Flatten", graph.op("GlobalAveragePool", stages[-1])))
    return graph.model


def resnet_stages(graph: Graph, x: str, weights: Weights) -> list[str]:
    """The four stages' outputs, channels first, at strides 4 to 32."""

    def convolve(x: str, convolution: str, norm: str, stride: int = 1) -> str:
        kernel = weights[f"{convolution}.weight"]
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        pads = [kernel.shape[-1] // 2] * 4
        return graph.op("Conv", x, kernel * scale[:, None, None, None], bias, strides=[stride] * 2, pads=pads)

    def residual_block(x: str, block: str, stride: int) -> str:
        bottleneck = f"{block}.conv3.weight" in weights
        strides = (1, stride, 1) if bottleneck else (stride, 1)
        y = x
        for number, step in enumerate(strides, 1):
            y = convolve(
                y if number == 1 else graph.op("Relu", y), f"{block}.conv{number}", f"{block}.bn{number}", step
            )
        if f"{block}.downsample.0.weight" in weights:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return graph.op("Relu", graph.op("Add", y, x))

    x = graph.op("Relu", convolve(x, "conv1", "bn1", 2))
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    stages = []
    for stage in range(1, 5):
        index = 0
        while f"layer{stage}.{index}.conv1.weight" in weights:
            x = residual_block(x, f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1)
            index += 1
        stages.append(x)
    return stages
