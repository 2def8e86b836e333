import json

import numpy as np
import pytest

from edgewatch.corpus.api import cleaned_labels, export, stored_set
from edgewatch.corpus.curation import suspects
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.curation.decisions import Decision, NamedBox, SampleEdit
from edgewatch.corpus.curation.exporting import curated_set
from edgewatch.corpus.curation.selecting import in_lasso, passing
from edgewatch.corpus.jobs.cleaning import write_cleaned
from edgewatch.datasets.formats import read_labels
from tests.support.corpus import digit_folder, names, opened, prepared, texture, write_image


def waiting(curated, check):
    return [suspects.suspect_of(curated, check, number) for number in suspects.open_numbers(curated, check)]


def row_of(curated, key):
    return curated.samples["key"].tolist().index(key)


def edit(curated, keys, **change):
    samples = curated.keys(row_of(curated, key) for key in keys)
    return curated.decide(lambda: Decision(edits=[SampleEdit(samples=samples, **change)]))


def pixels(curated, row):
    return sorted((box.label, *np.round(np.multiply(box.xyxy, [64, 48] * 2))) for box in curated.boxes(row))


def test_accepting_mends_each_kind_of_mistake_and_undoing_brings_it_back(corpus):
    curated = curated_set(corpus)
    found = waiting(curated, "labels")
    kinds = ["wrong_class", "badly_placed", "missed", "spurious"]
    assert sorted((suspect.rows[0], suspect.mistake) for suspect in found) == list(enumerate(kinds))
    made = [curated.decide(lambda suspect=suspect: suspects.accept(curated, suspect)) for suspect in found]
    assert [pixels(curated, row) for row in range(4)] == [pixels(curated, 6)] * 4
    assert not waiting(curated, "labels")
    curated.decide(lambda: Decision(undoes=made[1].id))
    assert waiting(curated, "labels") == waiting(curated_set(corpus), "labels") == [found[1]]


def test_a_kept_label_is_not_asked_about_again_after_a_rerun_with_added_files(corpus, tmp_path):
    curated = curated_set(corpus)
    for suspect in waiting(curated, "labels"):
        curated.decide(lambda suspect=suspect: suspects.keep(curated, suspect))
    edit(curated, ["train/7.png"], dropped=True)
    write_image(tmp_path / "set" / "a-new.png", texture(99))
    again = curated_set(prepared(tmp_path / "set", tmp_path / "data", predictions=tmp_path / "found.json"))
    assert (len(again), len(again.stored.tables["suspects"]), waiting(again, "labels")) == (25, 4, [])
    assert again.samples["key"][again.dropped].tolist() == ["train/7.png"]


def test_a_decision_follows_a_renamed_file_but_not_its_copy_or_a_new_picture_of_that_name(tmp_path):
    for name, seed in (("a", 0), ("copy", 0), ("b", 1), ("c", 2)):
        write_image(tmp_path / "set" / f"{name}.png", texture(seed))
    edit(curated_set(opened(tmp_path / "set", tmp_path / "data")), ["copy.png", "b.png", "c.png"], dropped=True)
    (tmp_path / "set" / "copy.png").unlink()
    (tmp_path / "set" / "b.png").rename(tmp_path / "set" / "renamed.png")
    write_image(tmp_path / "set" / "c.png", texture(3))
    curated = curated_set(opened(tmp_path / "set", tmp_path / "data"))
    assert (curated.samples["key"][curated.dropped].tolist(), len(curated.lapsed)) == (["renamed.png"], 1)


def test_duplicates_and_leaks(corpus):
    curated = curated_set(corpus)
    keys = [curated.samples["key"][group.rows].tolist() for group in waiting(curated, "duplicates")]
    assert keys == [["train/4.png", "train/copy.png"], ["train/5.png", "val/leak.png"]]
    [leak] = waiting(curated, "leaks")
    curated.decide(lambda: suspects.move_to_split(curated, leak, "val"))
    assert (curated.table["split"][5], waiting(curated, "leaks")) == ("val", [])
    curated.take(list(suspects.proposals(curated, "duplicates")))
    assert curated.samples["key"][curated.dropped].tolist() == ["train/copy.png", "val/leak.png"]


def test_the_editors_boxes_are_stored_as_changes(corpus):
    curated = curated_set(corpus)
    car, bus = curated.boxes(6)
    wanted = [NamedBox(label="van", xyxy=(0, 0.8, 0.1, 1)), bus.named, NamedBox(label="car", xyxy=(0.1, 0.1, 0.5, 0.5))]
    curated.decide(lambda: suspects.replace_boxes(curated, 6, wanted))
    assert [(box.label, box.source) for box in curated.boxes(6)] == [("car", car.source), ("bus", 1), ("van", None)]
    assert [change.change for change in curated.changes()] == ["box changed", "box added"]


def test_a_line_that_a_crash_cut_short_loses_nothing_else(corpus):
    edit(curated := curated_set(corpus), ["train/7.png"], tag="night")
    with corpus.folder.decisions_file.open("ab") as file:
        file.write(b'{"format": 1, "id": "x", "ed')
    edit(curated_set(corpus), ["train/8.png"], tag="night")
    curated.refresh()
    assert np.flatnonzero(curated.tags["night"]).tolist() == [7, 8]


@pytest.mark.parametrize(
    ("conditions", "count"),
    [
        ([], 24),
        (["class=car"], 22),
        (["class!=car"], 2),
        (["class="], 0),
        (["predicted_class=car", "split=val"], 3),
        (["tag!="], 1),
        (["tag=day"], 0),
        (["source~COPY"], 1),
        (["decision=dropped"], 0),
    ],
)
def test_conditions(corpus, conditions, count):
    edit(curated := curated_set(corpus), ["train/7.png"], tag="night")
    assert passing(curated, conditions).sum() == count


def test_a_lasso_may_be_hollow(corpus):
    corpus.keep({"map_x": np.arange(24.0), "map_y": np.ones(24)})
    letter_u = [-0.5, 2, -0.5, 0, 5.5, 0, 5.5, 2, 3.5, 2, 3.5, 0.5, 1.5, 0.5, 1.5, 2]
    assert np.flatnonzero(in_lasso(curated_set(corpus), letter_u)).tolist() == [0, 1, 4, 5]


@pytest.mark.parametrize("name", ["cleaned.csv", "cleaned.json"])
def test_cleaned_boxes_have_the_proposals_taken_and_no_duplicates(corpus, tmp_path, name):
    write_cleaned(corpus, tmp_path / name)
    labels = (tmp_path / name).replace(tmp_path / "set" / name)
    cleaned = curated_set(opened(tmp_path / "set", tmp_path / "other", labels=labels))
    assert [pixels(cleaned, row) for row in range(4)] == [pixels(cleaned, 6)] * 4
    assert [key for row, key in enumerate(cleaned.samples["key"]) if cleaned.boxes(row) is None] == [
        "train/copy.png",
        "val/leak.png",
    ]
    assert name.endswith("csv") or len(read_labels(labels).images) == 22


def test_a_cleaned_class_list_has_no_duplicates(tmp_path):
    folder = digit_folder(tmp_path / "set", each=8)
    (folder / "0" / "copy.png").write_bytes((folder / "0" / "0-0.png").read_bytes())
    export(table := cleaned_labels(opened(folder, tmp_path / "data")), tmp_path / "better.csv")
    assert "0-0.png" in names(table) and "copy.png" not in names(table)


def test_a_set_of_the_first_version_opens_and_gains_the_rest_when_it_is_read_again(corpus, tmp_path):
    with np.load(corpus.folder.file) as file:
        arrays = {name: file[name] for name in file.files if name.isdigit() or name == "pictures"}
        manifest = json.loads(file["manifest"].tobytes()) | {"version": 1}
    first = {
        k: manifest[k] for k in ("version", "name", "rows", "key_fields", "content", "answers", "judged", "fields")
    }
    np.savez(corpus.folder.file, manifest=np.frombuffer(json.dumps(first).encode(), np.uint8), **arrays)
    old = CuratedSet(stored_set(tmp_path / "set", settings=corpus.settings), corpus.folder.decisions_file)
    assert (passing(old, ["split=val"]).sum(), old.boxes(0), waiting(old, "labels")) == (3, None, [])
    again = curated_set(opened(tmp_path / "set", tmp_path / "data"))
    assert "uniqueness" in again.table.columns and len(again.boxes(0)) == 2
