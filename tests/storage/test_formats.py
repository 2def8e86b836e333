"""A stored shape changes only together with its number and a step from the old form.

`python -m tests.storage.test_formats` records the shape of each new number. It never rewrites one.
"""

import importlib
import json
import pkgutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import edgewatch
from edgewatch.errors import EdgewatchError
from edgewatch.storage.formats import FORMATS, Format

SHAPES = Path(__file__).with_name("shapes")


def every_format():
    for module in pkgutil.walk_packages(edgewatch.__path__, "edgewatch."):
        if "Format(" in Path(module.module_finder.find_spec(module.name).origin).read_text():
            importlib.import_module(module.name)
    return [form for form in FORMATS.values() if form.shape.__module__.startswith("edgewatch.")]


def shape_of(form):
    """Its JSON schema without class names, docstrings and defaults, none of which is stored."""
    schema = form.adapter.json_schema(mode="serialization")

    def bare(part):
        if isinstance(part, list):
            return [bare(one) for one in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return bare(schema["$defs"][part["$ref"].rpartition("/")[2]])
        kept = {key: value for key, value in part.items() if key not in ("title", "description", "default", "$defs")}
        return {k: {n: bare(f) for n, f in v.items()} if k == "properties" else bare(v) for k, v in kept.items()}

    return bare(schema)


def file_of(form):
    return SHAPES / f"{form.name.replace(' ', '-').replace('/', '-')}.{form.number}.json"


def test_no_stored_shape_has_changed_under_its_number():
    forms = every_format()
    unrecorded = [form.name for form in forms if not file_of(form).exists()]
    assert forms and not unrecorded, "run python -m tests.storage.test_formats"
    changed = [form.name for form in forms if json.loads(file_of(form).read_text()) != shape_of(form)]
    assert not changed, "give each of these formats a step from its old shape"


@dataclass
class Visit:
    names: list[str]
    count: int


def test_older_records_go_through_each_step_and_newer_ones_are_refused():
    form = Format("visit", Visit, [lambda old: {"names": old}, lambda old: old | {"count": len(old["names"])}])
    assert form.loads('["a"]') == form.load({"format": 2, "names": ["a"]}) == Visit(["a"], 1)
    assert form.dump(Visit([], 7)) == {"format": 3, "names": [], "count": 7}
    assert form.loads(form.dumps(Visit([], 7))) == Visit([], 7)
    with pytest.raises(EdgewatchError, match="newer edgewatch"):
        form.load({"format": 4})


if __name__ == "__main__":
    SHAPES.mkdir(exist_ok=True)
    for new in every_format():
        if not file_of(new).exists():
            file_of(new).write_text(json.dumps(shape_of(new)) + "\n")
            print(file_of(new).name)
