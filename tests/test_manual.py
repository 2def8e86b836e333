"""The manual's links lead somewhere, and benchmarks can write to its results page."""

import re

import pytest

from benchmarks import table
from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()


def test_each_section_of_the_results_has_its_benchmark_and_its_end():
    page = table.PAGE.read_text("utf-8")
    assert page.count(table.HEADER) == 1
    for name in table.sections():
        assert (ROOT / "benchmarks" / f"{name}.py").exists()
        assert page.count(f"<!-- {name} -->") == page.count(f"<!-- /{name} -->") == 1


def test_a_run_replaces_only_its_own_figures(tmp_path, monkeypatch):
    def page(row, section):
        rows = f"| `cost` | CPU | {row} |  |  |\n| `start` | Start | 3 s |  |  |\n"
        return f"{table.HEADER}{rows}\nThe method.\n\n<!-- soak -->\n\n{section}\n\n<!-- /soak -->\n\nThe rest.\n"

    monkeypatch.setattr(table, "PAGE", tmp_path / "results.md")
    table.PAGE.write_text(page("1%", "Old."))
    table.write_part("cost", [table.Row("CPU", "2%")], ["cost", "start"])
    table.write_section("soak", "| MB |\n|---|\n| 500 |\nFlat.\n")
    assert table.PAGE.read_text() == page("2%", "| MB |\n|---|\n| 500 |\n\nFlat.")
