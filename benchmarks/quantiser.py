"""Our 8-bit ResNet-18 beside that of ONNX Runtime's quantiser, calibrated on 20 COCO photos, on a real camera."""

import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from edgewatch.analysis.novelty.cells import unit
from edgewatch.inference.embedder import load_embedder
from edgewatch.inference.graphs.builder import CELLS, IMAGE
from edgewatch.inference.sessions import Session
from edgewatch.sources.images import find_images, read_image
from tests.support import needs
from tests.support.vision import FULL_PRECISION, ONE_THREAD


def batches(paths):
    return [{IMAGE: read_image(path).bgr((640, 352))[None]} for path in paths]


class Photos(CalibrationDataReader):
    def __init__(self):
        self._batches = iter(batches(find_images(needs.footage("coco-50"))[:20]))

    def get_next(self):
        return next(self._batches, None)


def theirs(graph):
    with tempfile.TemporaryDirectory() as scratch:
        path, kinds = Path(scratch, "model.onnx"), ["Conv", "Add", "Relu", "MaxPool"]
        # Weights of 7 bits keep the sums from overflowing on CPUs that lack VNNI.
        for name, reduced in (("ONNX Runtime's", False), ("ONNX Runtime's, safe on CPUs without VNNI", True)):
            onnx.save(graph, path)
            options = {"activation_type": QuantType.QUInt8, "op_types_to_quantize": kinds, "reduce_range": reduced}
            quantize_static(path, path, Photos(), QuantFormat.QOperator, per_channel=True, **options)
            yield name, path.read_bytes()


def main() -> None:
    graph, frames = (
        load_embedder(FULL_PRECISION).graph([CELLS]),
        batches(find_images(needs.footage("building-site"))[::40]),
    )
    exact = None
    print("| ResNet-18 | Mean cosine distance of a cell from the float one | CPU ms a picture |\n|---|---|---|")
    for name, variant in [("32-bit floats", graph.SerializeToString()), ("Ours", graph), *theirs(graph)]:
        session = Session(name, variant, ONE_THREAD)
        session.run(frames[0])
        started = time.process_time()
        cells = [session.run(frame)[CELLS] for frame in frames]
        cost, cells = 1000 * (time.process_time() - started) / len(frames), unit(np.concatenate(cells))
        exact = cells if exact is None else exact
        print(f"| {name} | {1 - (cells * exact).sum(axis=-1).mean():.4f} | {cost:.0f} |", flush=True)


if __name__ == "__main__":
    main()
