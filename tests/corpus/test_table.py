import numpy as np
import pytest

from edgewatch.corpus.table import Table, text_column
from edgewatch.errors import EdgewatchError

TABLE = Table(
    {
        "row": np.arange(4),
        "score": np.array([0.1, np.nan, 0.9, 0.1], np.float32),
        "group": np.array([-1, 0, 0, 1]),
        "label": text_column(["cat", "", "a=b", "cat"]),
    }
)


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ([], [0, 1, 2, 3]),
        (["score>0.5"], [2]),
        (["score <= 0.1"], [0, 3]),
        (["score!=0.9"], [0, 3]),
        (["group<1"], [1, 2]),
        (["group=true"], [3]),
        (["group!="], [1, 2, 3]),
        (["label="], [1]),
        (["label=a=b"], [2]),
        (["label=cat", "group!="], [3]),
    ],
)
def test_where(conditions, rows):
    assert TABLE.where(*conditions)["row"].tolist() == rows


@pytest.mark.parametrize(
    ("condition", "words"), [("", "not a condition"), ("size>1", "no field"), ("score>x", "numbers")]
)
def test_a_bad_condition_says_why(condition, words):
    with pytest.raises(EdgewatchError, match=words):
        TABLE.where(condition)


@pytest.mark.parametrize(
    ("field", "descending", "rows"),
    [("score", True, [2, 0, 3, 1]), ("score", False, [0, 3, 2, 1]), ("label", False, [2, 0, 3, 1])],
)
def test_missing_values_sort_last(field, descending, rows):
    assert TABLE.sort(field, descending)["row"].tolist() == rows
