import zipfile

import pytest

from edgewatch.datasets.formats import find_labels, read_labels, reading, unpacked
from edgewatch.errors import EdgewatchError


def archive(path, files):
    with zipfile.ZipFile(path, "w") as file:
        for name, text in files.items():
            file.writestr(name, text)
    return path


def test_a_folder_with_other_files_holds_no_labels(tmp_path):
    assert find_labels(tmp_path) is None
    (tmp_path / "notes.json").write_text('{"categories": []}')
    (tmp_path / "broken.json").write_text("{")
    (tmp_path / "classes.txt").write_text("cat\n")
    assert find_labels(tmp_path) is None
    with pytest.raises(EdgewatchError, match="neither"):
        read_labels(tmp_path)


def test_an_archive_from_windows_unpacks_inside_its_own_folder(tmp_path):
    files = {"classes.txt": "car", "images\\a.jpg": "", "labels\\a.txt": "", "../escaped.txt": ""}
    (scratch := tmp_path / "scratch").mkdir()
    with unpacked(archive(tmp_path / "set.zip", files), scratch) as folder:
        assert [image.path.name for image in read_labels(folder).images] == ["a.jpg"]
    assert not list(scratch.iterdir())


def test_bad_archives_are_refused_by_name(tmp_path, monkeypatch):
    path = archive(tmp_path / "set.zip", {"a.txt": "x" * 100})
    with pytest.raises(EdgewatchError, match=r"^set\.zip holds neither"), unpacked(path) as folder:
        read_labels(folder)
    monkeypatch.setattr(reading, "MAX_ARCHIVE_BYTES", 99)
    with pytest.raises(EdgewatchError, match="limit"), unpacked(path):
        pass
    path.write_text("not a zip")
    with pytest.raises(EdgewatchError, match=r"Cannot unpack set\.zip"), unpacked(path):
        pass
