import numpy as np
import pytest
from onnx import TensorProto

from edgewatch.core.geometry import iou
from edgewatch.core.pictures import ArrayPicture
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard
from edgewatch.inference.coco import COCO_CLASSES, COCO_IDS
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector, open_detector
from edgewatch.review.matching import match
from edgewatch.sources.images import find_images, read_image
from tests.support import needs
from tests.support.vision import FULL_PRECISION, ONE_THREAD, RECORDED, graph_taking, pattern

CLASSES = ("car", "van", "bus")
WIDE = ArrayPicture(np.full((100, 200, 3), (10, 20, 30), np.uint8))
CELLS = 8 * 8 + 4 * 4 + 2 * 2
"""Of a 64x64 input, in which every model below finds a van at the pixels (16, 16) to (32, 32)."""


def rows(count, row, at=0):
    table = np.zeros((1, count, len(row)), np.float32)
    table[0, at] = row
    return table


def decoded_yolox():
    table = rows(CELLS, [24, 24, 16, 16, 0.9, 0, 1, 0])
    table[0, 1:, :4] = 32
    return table


ANSWERS = {
    "yolov5": {"output0": rows(3 * CELLS, [24, 24, 16, 16, 0.9, 0, 1, 0])},
    "yolov8": {"output0": rows(CELLS, [24, 24, 16, 16, 0, 0.9, 0]).transpose(0, 2, 1)},
    "yolo-end-to-end": {"output0": rows(30, [16, 16, 32, 32, 0.9, 1])},
    "yolox": {"output": rows(CELLS, [-0.5, 0.5, 0, 0, 0.9, 0, 1, 0], at=64 + 1 * 4 + 2)},
    "rt-detr": {"labels": np.array([[1, 0]]), "boxes": rows(2, [16, 16, 32, 32]), "scores": np.float32([[0.9, 0]])},
    "rt-detr-transformers": {"logits": rows(1, [-9, 2.197, -9]), "pred_boxes": rows(1, [0.375, 0.375, 0.25, 0.25])},
    "rf-detr": {"dets": rows(1, [0.375, 0.375, 0.25, 0.25]), "labels": rows(1, [-9, 2.197, -9, 5])},
}
CENTRED, IN_THE_CORNER, STRETCHED = [0.25, 0, 0.5, 0.5], [0.25, 0.5, 0.5, 1], [0.25, 0.25, 0.5, 0.5]


def detector(layout, outputs, classes=CLASSES, picture=("images", [1, 3, 64, 64]), names=None):
    sizes = [("orig_target_sizes", [1, 2], TensorProto.INT64)] if "scores" in outputs else []
    graph = graph_taking(picture, *sizes)
    for name, values in outputs.items():
        graph.output(name, graph.op("Cast", values, to=TensorProto.FLOAT))
    if names:
        graph.model.metadata_props.add(key="names", value=names)
    card = DetectorCard(layout=layout, classes=classes)
    return open_detector("mine", graph.model.SerializeToString(), card, ONE_THREAD)


@pytest.mark.parametrize(
    ("layout", "outputs", "box"),
    [
        ("yolov5", ANSWERS["yolov5"], CENTRED),
        ("yolov5", ANSWERS["yolov5"] | {"grid": np.zeros((1, 3, 8, 8, 8))}, CENTRED),
        ("yolov8", ANSWERS["yolov8"], CENTRED),
        ("yolo-end-to-end", ANSWERS["yolo-end-to-end"], CENTRED),
        ("yolox", ANSWERS["yolox"], IN_THE_CORNER),
        ("yolox", {"output": decoded_yolox()}, IN_THE_CORNER),
        ("rt-detr", ANSWERS["rt-detr"], STRETCHED),
        ("rt-detr-transformers", ANSWERS["rt-detr-transformers"], STRETCHED),
        ("rf-detr", ANSWERS["rf-detr"], STRETCHED),
    ],
)
def test_each_layout_gives_boxes_as_fractions_of_the_picture(layout, outputs, box):
    found = detector(layout, outputs).detect(WIDE)
    assert found.labels == ["van"]
    np.testing.assert_allclose(found.xyxy, [box], atol=1e-5)
    np.testing.assert_allclose(found.scores, [[0, 0.9, 0]], atol=1e-3)


@pytest.mark.parametrize(
    ("layout", "top", "middle", "bottom"),
    [
        ("yolov8", [114 / 255] * 3, [30 / 255, 20 / 255, 10 / 255], [114 / 255] * 3),
        ("yolox", [10, 20, 30], [10, 20, 30], [114] * 3),
        ("rt-detr", *[[30 / 255, 20 / 255, 10 / 255]] * 3),
        ("rf-detr", *[[-1.6042, -1.6856, -1.6302]] * 3),
    ],
)
@pytest.mark.parametrize("kind", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_each_layout_is_fed_as_its_maker_feeds_it(layout, top, middle, bottom, kind, monkeypatch):
    model = detector(layout, ANSWERS[layout], picture=("images", [1, 3, 64, 64], kind))
    fed, run = {}, model._session.run
    monkeypatch.setattr(model._session, "run", lambda inputs: fed.update(inputs) or run(inputs))
    model.detect(WIDE)
    np.testing.assert_allclose(fed["images"][0, :, [0, 24, 63], 5], [top, middle, bottom], atol=1e-3)


@pytest.mark.parametrize(("said", "really"), [(a, b) for a in ANSWERS for b in ANSWERS if a != b])
def test_a_model_of_another_layout_is_refused_with_its_shapes(said, really):
    name, values = next(iter(ANSWERS[really].items()))
    with pytest.raises(EdgewatchError, match=f"does not fit its card.*{said}.*That fits layout: {really}.$") as refusal:
        detector(said, ANSWERS[really])
    assert f"{name} {values.shape}" in str(refusal.value)


@pytest.mark.parametrize("layout", ANSWERS)
def test_too_few_classes_are_refused(layout):
    with pytest.raises(EdgewatchError, match="With 1 classes"):
        detector(layout, ANSWERS[layout], classes=("car",))


def test_the_published_rf_detr_numbers_its_slots_by_cocos_ids():
    outputs = ANSWERS["rf-detr"] | {"labels": rows(1, np.where(np.arange(91) == 18, 3, -9))}
    assert detector("rf-detr", outputs, COCO_CLASSES).detect(WIDE).labels == ["dog"]


def test_logits_and_a_picture_in_another_order_are_refused():
    with pytest.raises(EdgewatchError, match="scores from 0 to 1"):
        detector("yolov8", {"output0": ANSWERS["yolov8"]["output0"] - 3})
    with pytest.raises(EdgewatchError, match=r"\(1, 3, height, width\).*images \(1, 64, 64, 3\)"):
        detector("yolov8", ANSWERS["yolov8"], picture=("images", [1, 64, 64, 3]))


def test_classes_come_from_the_file_when_the_card_has_none():
    assert detector("yolov8", ANSWERS["yolov8"], (), names=str(dict(enumerate(CLASSES)))).classes == CLASSES
    with pytest.raises(EdgewatchError, match="does not name its classes"):
        detector("yolov8", ANSWERS["yolov8"], ())


def test_the_stock_detector_answers_as_the_publishers_code_did():
    stock = load_detector(STOCK_DETECTOR, FULL_PRECISION)
    boxes, labels, scores = (
        np.load(RECORDED)[f"{STOCK_DETECTOR}/pattern/{part}"] for part in ("boxes", "labels", "scores")
    )
    best, found = scores.argmax(), stock.detect(ArrayPicture(pattern()))
    assert found.labels[0] == labels[best]
    assert found.confidence[0] == pytest.approx(scores[best], abs=0.03)
    assert iou(found.xyxy[0], boxes[best]) > 0.98
    assert found.scores.shape[1] == len(COCO_CLASSES) == len(COCO_IDS) == 80
    assert load_detector(STOCK_DETECTOR, FULL_PRECISION) is stock
    assert [stock.input_size(size) for size in [(640, 480), (3840, 2160)]] == [(1066, 800), (1333, 750)]


def test_in_integers_the_stock_detector_finds_nearly_the_same_boxes():
    exact, quick = (load_detector(STOCK_DETECTOR, settings) for settings in (FULL_PRECISION, ONE_THREAD))
    found = []
    for picture in map(read_image, find_images(needs.footage("coco-50"))[:2]):
        wanted, given = exact.detect(picture), quick.detect(picture)
        assert not np.array_equal(wanted.confidence, given.confidence)
        found += (match(wanted[wanted.confidence >= exact.confidence_threshold], given) >= 0).tolist()
    assert len(found) > 10
    assert np.mean(found) >= 0.9
