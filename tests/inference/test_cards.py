import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard, EmbedderCard, card_text, read_card, read_graph
from edgewatch.inference.layouts import LAYOUTS
from tests.support.needs import ROOT


def read(folder, text, encoding="utf-8"):
    (folder / "card.yaml").write_bytes(text.encode(encoding))
    return read_card(folder / "card.yaml", DetectorCard)


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ("[]", ()),
        ("[no, 7, grüne Kiste]", ("no", "7", "grüne Kiste")),
        ("{1: van, 0: car}", ("car", "van")),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_classes_as_people_write_them(tmp_path, written, classes, encoding):
    card = read(tmp_path, f"layout: yolov8\r\nmodel: best.onnx\r\nclasses: {written}\r\n", encoding)
    assert (card.classes, card.model) == (classes, tmp_path / "best.onnx")
    assert read(tmp_path, card_text(card)) == card


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "layout: Field required"),
        ("layout: yolo", "'yolov5', 'yolov8'"),
        ("layout: yolox\nclases: coco", "clases: Extra inputs"),
        ("layout: yolox\nclasses: [car, car]", "car is listed twice"),
        ("layout: yolox\nclasses: {0: car, 2: van}", "classes"),
        ("layout: yolox\nversion: 2", "version"),
        ("layout: yolox\nkind: embedder", "kind"),
        ("layout: [", "line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, words):
    with pytest.raises(EdgewatchError, match=f"(?s)card.yaml.*{words}"):
        read(tmp_path, text)


def test_a_wrong_name_lists_the_built_ins(tmp_path):
    with pytest.raises(EdgewatchError, match=r"neither a built-in embedder \(resnet18, dinov2-small\)"):
        read_card(tmp_path / "resnet", EmbedderCard)


def test_a_model_is_not_its_card(tmp_path):
    (tmp_path / "best.onnx").touch()
    with pytest.raises(EdgewatchError, match="is a model, not its card"):
        read_card(tmp_path / "best.onnx", DetectorCard)


@pytest.mark.parametrize(("content", "words"), [(None, "No such file"), (b"PK\x03\x04 weights", "not an ONNX model")])
def test_a_missing_or_foreign_model_is_named(tmp_path, content, words):
    if content:
        (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(EdgewatchError, match=rf"model.onnx.*{words}"):
        read_graph(read(tmp_path, "layout: yolov8"))


def test_there_is_a_ready_card_for_each_layout():
    cards = {path.stem: path for path in (ROOT / "models").glob("*.yaml")}
    read_card(cards.pop("embedder"), EmbedderCard)
    assert {read_card(path, DetectorCard).layout for path in cards.values()} == LAYOUTS.keys() - {"edgewatch"}
