import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import BUILT_INS, read_weights


def models(*arguments):
    return CliRunner().invoke(app, ["models", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_built_ins_are_listed():
    assert [line.split()[0] for line in models("built-in").splitlines()] == ["NAME", *BUILT_INS]


def test_pull_writes_a_folder_and_mends_it(tmp_path):
    (tmp_path / "resnet18.safetensors").write_bytes(b"cut short")
    assert models("pull", "resnet18", "--out", tmp_path).strip() == str(tmp_path / "resnet18.safetensors")
    assert len(read_weights(BUILT_INS["resnet18"], tmp_path)) > 40e6


def test_pull_names_what_is_wrong(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EdgewatchError, match=r"yolo is not a built-in model. They are: resnet18"):
        models("pull", "yolo")
    with pytest.raises(EdgewatchError, match="Cannot write"):
        models("pull", "--out", tmp_path / "file")
