import numpy as np
import pytest

from edgewatch.corpus.api import corpus_of, improve, leaks, score, select_diverse, slices, suspects
from edgewatch.errors import EdgewatchError
from tests.support.corpus import clusters, opened, texture_folder

VECTORS, CLASSES = clusters(90)


@pytest.mark.parametrize(
    ("field", "given", "words"),
    [
        ("beauty", {}, "Choose from: uniqueness"),
        ("hardness", {"labels": CLASSES}, "--predictions"),
        ("mistakenness", {"predictions": np.eye(3)[CLASSES]}, "--labels"),
        ("mistakenness", {"labels": ["cat"] * 90}, "two classes"),
        ("missed", {"labels": CLASSES}, "labels that are boxes"),
        ("leak", {"splits": ["train"] * 90}, "two splits"),
    ],
)
def test_a_method_that_lacks_its_input_says_which(field, given, words):
    with pytest.raises(EdgewatchError, match=words):
        score(corpus_of(VECTORS, **given), [field])


def test_given_predictions_are_used_and_unlabelled_rows_get_no_score():
    corpus = corpus_of(np.eye(3), labels=["a", "b", ""], predictions=[[9, -9], [9, -9], [0, 0]])
    assert score(corpus, ["hardness", "mistakenness", "proposed_label"]).records() == [
        pytest.approx({"row": 0, "hardness": 0, "mistakenness": 0, "proposed_label": None}, abs=0.01),
        pytest.approx({"row": 1, "hardness": 0, "mistakenness": 1, "proposed_label": "a"}, abs=0.01),
        pytest.approx({"row": 2, "hardness": 1, "mistakenness": None, "proposed_label": None}, abs=0.01),
    ]


def test_a_lone_mistake_is_listed_though_the_model_is_surer_of_the_rest():
    predictions = [[0.99, 0.01]] * 10 + [[0.01, 0.99]] * 10 + [[0.95, 0.05]]
    corpus = corpus_of(VECTORS[:21], labels=["a"] * 10 + ["b"] * 11, predictions=predictions)
    assert suspects(corpus)["row"].tolist() == [20]


def test_a_rare_class_is_not_relabelled_away():
    assert len(suspects(corpus_of(np.vstack([VECTORS, VECTORS[0] + np.eye(16)[9]]), labels=[*CLASSES, 9]))) == 0


def test_leaks_name_both_sides():
    corpus = corpus_of(np.vstack([VECTORS, VECTORS[7] + 0.01]), splits=["train"] * 90 + ["test"])
    assert [tuple(row.values()) for row in leaks(corpus).records()] == [(7, "train", 90), (90, "test", 7)]


def test_what_to_label_is_unlike_what_is_labelled():
    corpus = corpus_of(VECTORS, labels=["a", "b"] + [""] * 88)
    assert CLASSES[select_diverse(corpus, 1)["row"]].tolist() == [2]


def test_boxes_are_judged_only_on_the_classes_that_were_labelled(tmp_path):
    folder = texture_folder(tmp_path / "set", ["a.png", "b.png"])
    (tmp_path / "labels.csv").write_text("file,label,x1,y1,x2,y2\na.png,car,0,0,20,20\nb.png,car,0,0,20,20\n")
    lines = ["a.png,car,0,0,20,20", "a.png,kite,30,20,60,40", "b.png,car,0,0,20,20", "b.png,car,30,20,60,40"]
    (tmp_path / "found.csv").write_text("file,label,x1,y1,x2,y2,score\n" + "".join(f"{line},0.9\n" for line in lines))
    corpus = opened(folder, tmp_path / "data", labels=tmp_path / "labels.csv", predictions=tmp_path / "found.csv")
    [suspect] = suspects(corpus).records()
    assert list(suspect.values())[:8] == [
        str(folder / "b.png"),
        "missed",
        pytest.approx(0.9, abs=0.1),
        "car",
        30,
        20,
        60,
        40,
    ]
    [cars] = slices(corpus, discover=False)
    assert (cars.value, cars.rows.tolist(), cars.score) == ("car", [1, 0], pytest.approx(5 / 6))


def test_the_worst_slice_of_a_field_comes_first():
    vectors, classes = clusters(300)
    night = np.arange(300) < 60
    corpus = corpus_of(np.where(night[:, None], clusters(300, spread=2)[0], vectors), labels=classes)
    corpus.table.columns |= {"light": np.where(night, "night", "day").astype(object), "hour": np.arange(300.0)}
    found = slices(corpus, ["light", "hour"])
    assert [part.value for part in found[:3]] == ["night", "day", "0 to 74.75"]
    assert found[0].score < 0.7 < 0.95 < found[1].score
    assert night[np.concatenate([part.rows for part in found if part.field == "slice"])].mean() > 0.9


def test_copies_of_test_rows_are_kept_out_of_training():
    with pytest.raises(EdgewatchError, match="20 labelled training rows"):
        improve(corpus_of(np.vstack([VECTORS] * 2), labels=[*CLASSES] * 2, splits=["train"] * 90 + ["test"] * 90))
