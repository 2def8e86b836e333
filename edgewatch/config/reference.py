"""The tables of docs/reference/configuration.md. `python -m edgewatch.config.reference PAGE` rewrites them."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from edgewatch.config.schema import all_keys, dotted, section_of

MARKER = (
    "<!-- Generated from the settings by `python -m edgewatch.config.reference docs/reference/configuration.md`. -->"
)


def with_current_tables(page: str) -> str:
    rows = defaultdict(list)
    for keys, field in all_keys():
        rows[keys[:-1]].append(f"| `{keys[-1]}` | {_default(field)} | {_meaning(field)} |\n")
    tables = [
        f"### {f'`{dotted(section)}`' if section else 'Top level'}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        + "".join(lines)
        for section, lines in rows.items()
    ]
    return "\n".join([f"{page.partition(MARKER)[0]}{MARKER}\n", *tables])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, [], {}) or section_of(field.annotation):
        return ""
    return "`" + json.dumps(to_jsonable_python(field.default)).replace('"', "") + "`"


def _meaning(field: FieldInfo) -> str:
    meaning = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        return f"{meaning} One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
    return meaning


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_current_tables(path.read_text("utf-8")), "utf-8")
