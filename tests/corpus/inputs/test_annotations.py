import json

import numpy as np
import pytest

from edgewatch.corpus.api import corpus_of
from edgewatch.errors import EdgewatchError
from tests.support.corpus import opened, texture_folder


@pytest.fixture
def entries_with(tmp_path):
    folder = texture_folder(tmp_path / "set", ["a/1.png", "b/1.png", "é.png"])
    (folder / "broken.png").touch()

    def read(suffix=".csv", **files):
        for kind, content in files.items():
            (tmp_path / f"{kind}{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)
        return opened(folder, tmp_path / "data", **{kind: tmp_path / f"{kind}{suffix}" for kind in files}).entries

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,label,size\na/1.png,cat,1.5\né.png,dog,\n",
        "\ufeffFile Name;Label;size\r\nC:\\data\\A\\1.PNG;cat;1,5\r\n;;\r\ne\u0301.png;dog;#N/A\r\n",
        'sep=,\nMy labels\n\n"label", path, size,\n cat , /b/a/1.png,150%,\ndog,é\nNA,b/1.png,,\ncat,broken',
        "file,label,size\ra/1.png,cat,1.5\ré.png,dog,#DIV/0!\r",
        "row\tclass\tsize\n2\tdog\n0\tcat\t1.5\n0\tcat\t1.5\n",
    ],
)
def test_labels_as_people_save_them(text, entries_with):
    columns = entries_with(labels=text).columns
    assert columns["label"].tolist() == ["cat", "", "dog"]
    assert columns["size"] == pytest.approx([1.5, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("labels", "", "row of column names"),
        ("labels", "file,label\né.png,cat\n".encode("cp1252"), "CSV UTF-8"),
        ("labels", "a/1.png,cat\nb/1.png,dog\n", "column named `file`"),
        ("labels", "file,label\n1.png,cat\n", "line 2: '1.png' fits 2"),
        ("labels", "file,label\nz.png,cat\n", "line 2: 'z.png' is not in the set"),
        ("labels", "file,label\né.png,cat\né.png,dog\n", "line 2: this sample is listed again"),
        ("labels", "file,label\né.png,cat,black\n", "line 2: more cells"),
        ("labels", 'file,label\né.png,"cat\na/1.png,dog\n', "not a valid CSV"),
        ("labels", "row,label\n0,cat\n1,Cat\n", "line 3: 'Cat' and 'cat' look like one label"),
        ("labels", "row,label\n0,\x1b[32mcat\n", "line 2: .* control character"),
        ("labels", "row,label\n3,cat\n", "from 0 to 2"),
        ("labels", "file,label,x1,y1,x2,y2\né.png,car,0.1,0.1,0.5,0.5\n", "not fractions"),
        ("labels", 'file,label,x1,y1,x2,y2\né.png,car,1,1,"1,024",5\n', "reads two ways"),
        ("labels", "file,label,x1,y1,x2,y2\né.png,car,1,1,,5\n", "all four"),
        ("predictions", "file,label\né.png,cat\n", "`confidence`"),
        ("predictions", "file,label,confidence\né.png,cat,93\n", "from 0 to 1"),
        ("predictions", "file,a,b\né.png,1,high\n", "line 2: b should be a number"),
        ("predictions", "file,a,b\né.png,1,\n", "others have none"),
    ],
)
def test_a_file_that_cannot_be_read_one_way_says_why(kind, text, words, entries_with):
    with pytest.raises(EdgewatchError, match=words):
        entries_with(**{kind: text})


@pytest.mark.parametrize(
    "text",
    [
        "file,a,b\né.png,0.2,0.8\n",
        "file,prob_A,remarks,prob_B\né.png,0.2,seen,0.8\n",
        f"file,a,b\né.png,-1,{np.log(4) - 1}\n",
        "file;prediction;score\né.png;b;80%\n",
    ],
)
def test_probabilities_logits_and_confidences_agree(text, entries_with):
    scores = entries_with(predictions=text).class_scores
    assert scores.classes == ("a", "b")
    assert scores.probabilities[2] == pytest.approx([0.2, 0.8])
    assert np.isnan(scores.probabilities[:2]).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [({"label": None}, "0.label"), ({"confidence": float("nan")}, "0.confidence"), ({"xyxy": [1, 2]}, "0.xyxy")],
)
def test_a_bad_row_of_detections_is_named(change, words, entries_with):
    row = {"source": "é.png", "detections": [{"label": "car", "confidence": 0.9, "xyxy": [1, 2, 3, 4]} | change]}
    with pytest.raises(EdgewatchError, match=f"line 2: .*{words}"):
        entries_with(".jsonl", predictions=f"\n{json.dumps(row)}")


def test_boxes_from_csv_and_from_detect(entries_with):
    boxed, unknown, empty = entries_with(
        labels="file,label,xmin,ymin,xmax,ymax\na/1.png,car,16,12,32,48\né.png\n"
    ).boxes
    assert (boxed.xyxy.tolist(), unknown, len(empty)) == ([[0.25, 0.25, 0.5, 1]], None, 0)
    row = {"source": "x/a/1.png", "detections": [{"label": "car", "confidence": 0.5, "xyxy": [16, 12, 32, 48]}]}
    found = entries_with(".jsonl", predictions=json.dumps(row) + "\n").predicted_boxes[0]
    assert (found.xyxy.tolist(), found.labels, found.confidence) == (boxed.xyxy.tolist(), ["car"], 0.5)
    with pytest.raises(EdgewatchError, match="line 1: not a row"):
        entries_with(".jsonl", predictions="[]")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [([0, 2, 2], "0 1 2"), ([10, 9, 11], "9 10 11"), (["c", "a", "b"], "a b c"), ([0.0, 1.0, np.nan], "0 1 2")],
)
def test_unnamed_columns_are_the_classes_in_order(labels, classes):
    assert corpus_of(np.eye(3), labels=labels, predictions=np.eye(3)).entries.class_scores.classes == tuple(
        classes.split()
    )


@pytest.mark.parametrize(
    "cell", ["1,200.25", "1.200,25", "1\N{NO-BREAK SPACE}200,25", "1'200.25", "1200,25", "1.20025E+03"]
)
def test_numbers_as_spreadsheets_show_them(cell, entries_with):
    assert entries_with(labels=f"row;size\n0;{cell}\n").columns["size"][0] == 1200.25
