import csv
import json

import numpy as np
import pyarrow.parquet
import pytest

from edgewatch.corpus.export import export
from edgewatch.corpus.inputs.sheets import read_sheet
from edgewatch.corpus.table import Table, text_column
from edgewatch.errors import EdgewatchError

TABLE = Table(
    {"label": text_column(['Zoë, "Z"', ""]), "score": np.array([-0.25, np.nan], np.float32), "n": np.array([-1, 3])}
)
RECORDS = [{"label": 'Zoë, "Z"', "score": -0.25, "n": None}, {"label": None, "score": None, "n": 3}]


def test_each_format_holds_the_same_values(tmp_path):
    for suffix in ("csv", "jsonl", "parquet"):
        export(TABLE, tmp_path / "new" / f"t.{suffix}")
    assert (tmp_path / "new/t.csv").read_text("utf-8") == 'label,score,n\n"Zoë, ""Z""",-0.25,\n,,3\n'
    assert list(map(json.loads, (tmp_path / "new/t.jsonl").read_text("utf-8").splitlines())) == RECORDS
    assert pyarrow.parquet.read_table(tmp_path / "new/t.parquet").to_pylist() == RECORDS


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "'=1"])
def test_a_formula_stays_text_and_reads_back(text, tmp_path):
    export(Table({"label": text_column([text]), text: np.array([1])}), path := tmp_path / "t.csv")
    assert list(csv.reader(path.read_text().splitlines())) == [["label", f"'{text}"], [f"'{text}", "1"]]
    assert read_sheet(path, {"label"}).columns["label"] == [text]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(EdgewatchError, match=r"\.parquet"):
        export(TABLE, tmp_path / "t.xlsx")
