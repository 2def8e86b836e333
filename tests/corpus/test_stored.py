import pytest

from edgewatch.corpus import stored
from edgewatch.corpus.jobs.scoring import score
from edgewatch.errors import EdgewatchError
from tests.support.corpus import digit_folder, opened, texture, write_image


@pytest.fixture
def folder(tmp_path):
    return digit_folder(tmp_path / "set", each=6)


def fields_after(fields, folder, **options):
    score(corpus := opened(folder, folder.with_name("data"), **options), fields)
    return set(corpus.folder.load().table.columns)


def test_fields_add_up_until_the_images_change(folder):
    fields_after(["uniqueness"], folder)
    assert fields_after(["representativeness"], folder) == {"source", "label", "uniqueness", "representativeness"}
    write_image(folder / "0" / "0-0.png", texture(1))
    assert fields_after([], folder) == {"source", "label"}


def test_only_the_judged_fields_lapse_when_the_labels_change(folder, tmp_path):
    assert "mistakenness" in fields_after(["uniqueness", "mistakenness"], folder) & fields_after([], folder)
    (labels := tmp_path / "labels.csv").write_text("file,label\n0-0.png,a\n1-0.png,b\n")
    assert fields_after([], folder, labels=labels) == {"source", "label", "uniqueness"}


def test_a_newer_or_damaged_file_is_named_and_left_alone(folder, tmp_path, monkeypatch):
    score(corpus := opened(folder, tmp_path / "data"), ["uniqueness"])
    with monkeypatch.context() as patch, pytest.raises(EdgewatchError, match="newer edgewatch"):
        patch.setattr(stored, "_VERSION", 0)
        score(corpus, ["uniqueness"])
    corpus.folder.file.write_bytes(half := corpus.folder.file.read_bytes()[:300])
    with pytest.raises(EdgewatchError, match="damaged"):
        score(corpus, ["uniqueness"])
    assert corpus.folder.file.read_bytes() == half
