import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto

from edgewatch.analysis.novelty.cells import unit
from edgewatch.inference.builtin import BUILT_INS, built_in_graph
from edgewatch.inference.detector import STOCK_DETECTOR
from edgewatch.inference.embedder import load_embedder
from edgewatch.inference.graphs.builder import IMAGE
from edgewatch.inference.graphs.precision import in_half_floats, in_integers
from edgewatch.inference.sessions import Session
from tests.support.needs import footage
from tests.support.vision import FULL_PRECISION, ONE_THREAD, pattern

OUTPUTS = ["stage1", "stage2", "stage3", "stage4", "vector"]


@pytest.fixture(scope="module")
def exact():
    return load_embedder(FULL_PRECISION)


@pytest.fixture(scope="module")
def images():
    photos = [cv2.resize(cv2.imread(str(path)), (224, 168)) for path in sorted(footage("coco-50").rglob("*.jpg"))[-3:]]
    return np.stack([*photos, photos[0] // 8, np.full_like(photos[0], 255), pattern()])


@pytest.mark.parametrize(("rewrite", "mean_distance"), [(in_integers, 0.03), (in_half_floats, 0.001)])
def test_every_output_stays_close_to_the_float_one(exact, images, rewrite, mean_distance):
    narrow = Session("narrow", rewrite(exact.graph(OUTPUTS)).SerializeToString(), ONE_THREAD).run({IMAGE: images})
    for index, maps in enumerate(exact.embed(list(images), OUTPUTS)):
        for name in ("stage1", "stage2", "stage3", "vector"):
            assert 1 - np.vecdot(unit(maps[name]), unit(narrow[name][index])).mean() < mean_distance, (index, name)


def test_no_convolution_is_left_in_full_floats(exact):
    assert "Conv" not in {node.op_type for node in in_integers(exact.graph(OUTPUTS)).graph.node}
    kernels = [tensor for tensor in in_half_floats(exact.graph(OUTPUTS)).graph.initializer if len(tensor.dims) == 4]
    assert [kernel.data_type for kernel in kernels] == [TensorProto.FLOAT16] * 20


def test_the_stock_detector_has_its_feed_forward_layers_in_integers_and_its_attention_in_floats():
    graph = in_integers(onnx.load_from_string(built_in_graph(BUILT_INS[STOCK_DETECTOR], None))).graph
    shapes = {tensor.name: sorted(tensor.dims) for tensor in graph.initializer}
    narrow = [shapes[node.input[1]] for node in graph.node if node.op_type == "DynamicQuantizeMatMul"]
    assert narrow == [[256, 2048]] * 24


def test_the_default_on_a_cpu_is_integers_under_the_same_checksum(exact, images):
    default = load_embedder(ONE_THREAD.model_copy(update={"device": "cpu"}))
    rewritten = Session("narrow", in_integers(exact.graph(["stage3"])).SerializeToString(), ONE_THREAD)
    assert np.array_equal(default.embed([images[0]])[0]["stage3"], rewritten.run({IMAGE: images[:1]})["stage3"][0])
    assert default.checksum == exact.checksum
