import csv
import io
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.core.pictures import encode_jpeg
from edgewatch.corpus.api import score
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.store import Store
from tests.support.corpus import clusters, digit_folder, opened, texture
from tests.support.needs import EDGEWATCH
from tests.support.review import add_item, client_of, detection


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def digits():
    """With a 4 filed among the 0s."""
    folder = digit_folder(Path("set"))
    (folder / "4" / "4-3.png").rename(folder / "0" / "4-3.png")
    return folder


def corpus(line):
    embedder = [] if line.startswith("list") else ["--embedder", "hog"]
    result = CliRunner().invoke(app, ["corpus", *line.split(), *embedder], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def column(text, name):
    return [row[name] for row in rows(text)]


def test_score_writes_one_row_a_sample_in_input_order():
    np.save("x.npy", np.vstack([clusters(30)[0], np.eye(16)[[15, 14, 14]]]))
    command = [EDGEWATCH, "corpus", "score", "x.npy", "--fields", "uniqueness,representativeness", "--out", "x.csv"]
    assert subprocess.run(command, check=True, capture_output=True).stdout == b""
    found = rows(Path("x.csv").read_text())
    assert [list(row) for row in found] == [["row", "uniqueness", "representativeness"]] * 33
    assert [float(row["uniqueness"]) for row in found[30:]] == [1, 0, 0]
    assert float(found[30]["representativeness"]) < 0.2


def test_stored_fields_are_sorted_and_filtered(digits):
    with pytest.raises(EdgewatchError, match="corpus open"):
        corpus("list set")
    corpus("score set --fields mistakenness")
    corpus("select set --count 3")
    assert column(corpus("list set --sort mistakenness --top 1"), "source") == ["set/0/4-3.png"]
    assert sorted(column(corpus("list set --where diversity>0 --fields label"), "label")) == ["0", "1", "4"]


def test_duplicates_leaks_and_search(digits):
    shutil.copytree(digits / "1", "split/train")
    Path("split/test").mkdir()
    shutil.copy(digits / "1" / "1-0.png", "split/test/same.png")
    pair = ["split/test/same.png", "split/train/1-0.png"]
    found = corpus("duplicates split --distance 0")
    assert (column(found, "source"), column(found, "exact_duplicate_group")) == (pair, ["0", "0"])
    assert column(corpus("leaks split --distance 0"), "leak") == pair[::-1]
    assert column(corpus("search split --image set/1/1-0.png --top 2"), "source") == pair
    assert column(corpus("search split --row 0 --top 2"), "source") == pair


def test_clean_proposes_and_changes_nothing(digits):
    before = sorted(digits.rglob("*"))
    [suspect] = rows(corpus("clean set --prune --cleaned labels.csv"))
    assert (suspect["source"], suspect["label"], suspect["proposed_label"]) == ("set/0/4-3.png", "0", "4")
    assert rows(corpus("clean set --labels labels.csv")) == []
    assert sorted(digits.rglob("*")) == before
    with pytest.raises(EdgewatchError, match="one of the inputs"):
        corpus("clean set --labels labels.csv --cleaned labels.csv")


def test_each_slice_has_a_contact_sheet(digits):
    found = rows(corpus("slices set --sheets sheets"))
    assert (found[0]["value"], found[0]["commonest_mistake"], found[-1]["field"]) == ("0", "0 taken for 4 (1)", "slice")
    assert all(Image.open(row["sheet"]).width > 1000 for row in found)


def test_classify_and_improve_print_and_write_their_reports(digits):
    assert "EXPECTED ACCURACY" in corpus("classify set --classifiers knn,softmax --out classes.csv")
    zeros = rows(Path("classes.csv").read_text())[0]
    assert (zeros["classifier"], zeros["class"], zeros["as 0"], zeros["as 4"]) == ("knn", "0", "20", "1")

    assert "Fails when" in corpus("improve set --seeds 2 --out log.csv")
    log = {row["edit"]: row for row in rows(Path("log.csv").read_text())}
    assert {"prune", "collect", "relabel, shift", "relabel, flip", "relabel, light", "relabel, mixup"} < set(log)
    assert "digits" in log["relabel, flip"]["fails_when"]
    assert float(log["relabel"]["accuracy"]) > 0.8


def test_a_map_is_stored_and_drawn(digits):
    corpus("map set --method pca --picture map.png --colour uniqueness --out places.csv")
    assert len(Image.open("map.png").getcolors(2**16)) > 20
    Path("own.csv").write_text("file,x,y\n0-0.png,3,4\n")
    corpus("map set --coordinates own.csv --picture own.jpg")
    assert rows(corpus("list set --where map_x!= --fields map_y")) == [{"source": "set/0/0-0.png", "map_y": "4.0"}]


def test_a_cameras_top_frames_reach_its_queue_once():
    with closing(Store(Path("edgewatch-data"))) as store:
        for day, seed in enumerate([1, 1, 2, 1]):
            image = store.files.put(f"frames/{day}.jpg", encode_jpeg(texture(seed)))
            found = [detection("car", (0.1, 0.1, 0.3, 0.3), 0.5 if day == 3 else 0.99)]
            add_item(store, days_ago=day, image=image, detections=found)
        client = client_of(store)

        assert "Sent 1 " in corpus("send --camera yard --top 1")
        assert "Sent 0 " in corpus("send --camera yard --top 1")
        [item] = client.get("/api/items", params={"reason": "teach"}).json()["items"]
        [frame] = client.get(f"/api/items/{item['id']}").json()["frames"]
        assert client.get(f"/api/frames/{frame['id']}/image").content == encode_jpeg(texture(2))

        client.post(
            f"/api/items/{item['id']}/verdict", json={"kind": "corrected", "boxes": [], "classes": ["car"]}
        ).raise_for_status()
        table = score(opened(None, store.data_dir, camera="yard"), ["hardness", "missed"])
        assert table["hardness"].argmax() == 0
        assert table["missed"] == pytest.approx([np.nan, 0.99, np.nan, np.nan], abs=0.05, nan_ok=True)


def test_open_and_export_remember_the_sets_labels(digits):
    Path("labels.csv").write_text("file,label\n0-0.png,zero\n0-1.png,zero\n1-0.png,one\n")
    corpus("open set --labels labels.csv --no-serve")
    assert {"map_x", "uniqueness", "mistakenness"} <= rows(corpus("list set"))[0].keys()
    assert "Wrote 2 samples" in corpus("export set --out clean --where class=zero")
    assert sorted(path.as_posix() for path in Path("clean").rglob("*.png")) == [
        "clean/zero/0-0.png",
        "clean/zero/0-1.png",
    ]
