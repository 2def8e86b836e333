"""Cleaning a real set in Chromium: `python -m benchmarks.corpus_cleaning [SEED]`.

Mistakes are planted in a copy of the forklift photos. A script then plays a reviewer who can tell a right label from
a wrong one, but sees only the suspects that the page puts first, and acts only on the box that each one is about.
"""

import shutil
import sys
import zipfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect

from edgewatch.config import Settings
from edgewatch.core.geometry import iou
from edgewatch.corpus.api import open_corpus, prepare
from edgewatch.storage.database.store import Store
from tests.support import needs
from tests.support.browser import add_login, chromium, drag, log_in, served, tab

CLASSES = ("forklift", "person")
_EACH_KIND, _DUPLICATES = 8, 5
SUSPECTS_A_MISTAKE = 3
_MENDED_IOU = 0.75


@dataclass(frozen=True)
class Planted:
    kind: str
    stem: str
    right: str
    """The authors' line."""
    wrong: str | None


def edges_of(line: str) -> np.ndarray:
    _, x, y, width, height = map(float, line.split())
    return np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def box_of(line: str) -> tuple[str, np.ndarray]:
    return CLASSES[int(line.split()[0])], edges_of(line)


def shuffled_label_files(folder: Path, rng: np.random.Generator) -> list[Path]:
    return list(rng.permutation([path for path in sorted(folder.glob("labels/*/*.txt")) if path.read_text().strip()]))


def plant_boxes(files: list[Path], each_kind: int, classes: int, rng: np.random.Generator) -> list[Planted]:
    """Takes label files off the list, and writes one mistake into each."""
    planted = []
    for kind in (["wrong class"] * (classes > 1) + ["shifted box", "missing box"]) * each_kind:
        lines = (file := files.pop()).read_text().splitlines()
        number, x, y, width, height = map(float, (right := lines.pop(rng.integers(len(lines)))).split())
        wrong = f"{(number + 1) % classes:.0f} {x} {y} {width} {height}" if kind == "wrong class" else None
        if kind == "shifted box":
            towards_middle = np.where([x < 0.5, y < 0.5], 1, -1) * rng.uniform(0.2, 0.35, 2) * (width, height)
            wrong = f"{number:.0f} {x + towards_middle[0]} {y + towards_middle[1]} {width} {height}"
        file.write_text("".join(f"{line}\n" for line in (*lines, wrong) if line))
        planted.append(Planted(kind, file.stem, right, wrong))
    return planted


def plant(folder: Path, seed: int) -> tuple[list[Planted], list[tuple[str, str]]]:
    """The mistakes, one an image, and the pairs of duplicates. The last pair is a leak."""
    shutil.copytree(needs.footage("forklifts"), folder, copy_function=shutil.copyfile)
    rng = np.random.default_rng(seed)
    planted = plant_boxes(files := shuffled_label_files(folder, rng), _EACH_KIND, len(CLASSES), rng)
    pairs = []
    for number in range(_DUPLICATES):
        split = (file := files.pop()).parent.name
        to = {"val": "test", "test": "val"}[split] if number == _DUPLICATES - 1 else split
        with Image.open(folder / "images" / split / f"{file.stem}.jpg") as image:
            smaller = image.resize([round(side * rng.uniform(0.7, 0.72)) for side in image.size])
        smaller.save(folder / "images" / to / f"copy-{number}.jpg", quality=70)
        shutil.copyfile(file, folder / "labels" / to / f"copy-{number}.txt")
        pairs.append((file.stem, f"copy-{number}"))
    return planted, pairs


def is_mended(mistake: Planted, lines: list[str]) -> bool:
    label, xyxy = box_of(mistake.right)
    found = any(name == label and iou(box, xyxy)[0, 0] >= _MENDED_IOU for name, box in map(box_of, lines))
    return found and mistake.wrong not in lines


def points_at(mistake: Planted, xyxy: np.ndarray, *, is_label: bool) -> bool:
    """Whether a suspect's box is the planted one, or lies on the object that has lost its own."""
    if is_label:
        return bool(mistake.wrong) and iou(xyxy, edges_of(mistake.wrong).clip(0, 1))[0, 0] > 0.99
    return iou(xyxy, edges_of(mistake.right))[0, 0] >= 0.5


def is_about(mistake: Planted, suspect: dict) -> bool:
    [sample], shown = suspect["samples"], suspect["box"] or suspect["proposed_box"]
    xyxy = np.divide(shown["xyxy"], sample["size_wh"] * 2)
    return Path(sample["name"]).stem == mistake.stem and points_at(mistake, xyxy, is_label=bool(suspect["box"]))


def _shown(page: Page, check: str) -> dict | None:
    expect(page.locator(".explore-suspect:not([aria-busy])")).to_be_visible()
    set_id = page.url.partition("set=")[2][:16]
    return page.request.get(f"{page.url.partition('#')[0]}api/sets/{set_id}/suspects?check={check}").json()["suspect"]


def _press(page: Page, suspect: dict, key: str) -> None:
    page.keyboard.press(key)
    expect(page.locator(".explore-suspect")).not_to_have_attribute("data-key", suspect["key"])


def _mend(page: Page, suspect: dict, mistake: Planted) -> str:
    """Accepts the proposal if it is right, and else draws the box in the editor."""
    (label, xyxy), [sample], proposed = box_of(mistake.right), suspect["samples"], suspect["proposed_box"]
    right = xyxy.clip(0.002, 0.998) * (sample["size_wh"] * 2)
    replaces = bool(suspect["box"]) or not mistake.wrong
    if replaces and proposed and proposed["label"] == label and iou(proposed["xyxy"], right)[0, 0] >= _MENDED_IOU:
        _press(page, suspect, "a")
        return "accepted"
    page.keyboard.press("e")
    expect(page.locator("dialog .overlay .mark").first if sample["boxes"] else page.locator("dialog")).to_be_visible()
    if mistake.wrong:
        wrong = box_of(mistake.wrong)[1].clip(0, 1) * (sample["size_wh"] * 2)
        for _ in range(1 + int(iou([box["xyxy"] for box in sample["boxes"]], wrong).argmax())):
            page.keyboard.press("j")
        page.keyboard.press("Delete")
    page.keyboard.press(str(1 + CLASSES.index(label)))
    page.keyboard.down("Shift")
    drag(page, right[:2], right[2:])
    page.keyboard.up("Shift")
    _press(page, suspect, "Enter")
    return "drawn"


def _review(page: Page, planted: list[Planted], pairs: list[tuple[str, str]]) -> Counter[str]:
    actions, left = Counter[str](), list(planted)
    page.get_by_role("link", name="Suspect labels").click()
    while actions.total() < SUSPECTS_A_MISTAKE * len(planted) and (suspect := _shown(page, "labels")):
        if mistake := next((mistake for mistake in left if is_about(mistake, suspect)), None):
            actions[_mend(page, suspect, mistake)] += 1
            left.remove(mistake)
        else:
            _press(page, suspect, "k")
            actions["kept"] += 1
    for check, name in (("leaks", "Leaks"), ("duplicates", "Duplicates")):
        page.get_by_role("link", name="Back to the set").first.click()
        page.get_by_role("link", name=name).click()
        while suspect := _shown(page, check):
            stems = {Path(sample["name"]).stem for sample in suspect["samples"]}
            is_planted = stems in map(set, pairs)
            _press(page, suspect, "k" if not is_planted else "1" if check == "leaks" else "a")
            actions[f"{check}, {'planted' if is_planted else 'other'}"] += 1
    page.get_by_role("link", name="Back to the set").first.click()
    return actions


def _exported(page: Page) -> dict[str, list[str]]:
    page.get_by_role("button", name="Export", exact=True).click()
    page.get_by_label("Format").select_option("YOLO")
    expect(page.get_by_text("listed in changes.csv")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        names = [name for name in archive.namelist() if name.startswith("labels/")]
        return {Path(name).stem: archive.read(name).decode().splitlines() for name in names}


def main(seed: int = 0, cache: Path | None = None) -> None:
    """`cache` is a corpus cache to share, so that a second run need not embed and detect again."""
    with TemporaryDirectory() as scratch, closing(Store(Path(scratch, "data"))) as store:
        if cache:
            (store.data_dir / "corpus").mkdir()
            (store.data_dir / "corpus" / cache.name).symlink_to(cache)
        planted, pairs = plant(folder := Path(scratch, "set"), seed)
        before = {path.stem: path.read_text().splitlines() for path in folder.glob("labels/*/*.txt")}
        prepare(corpus := open_corpus(folder, settings=Settings(data_dir=store.data_dir)))
        add_login(store)
        with served(store) as url, chromium() as browser, tab(browser) as page:
            log_in(page, f"{url}/#/explore?set={corpus.folder.id}")
            page.get_by_role("button", name="Check the labels").click()
            page.get_by_role("button", name="Start").click()
            expect(page.get_by_role("link", name="Suspect labels")).to_be_visible(timeout=3_600_000)
            actions, after = _review(page, planted, pairs), _exported(page)
    mended = Counter(mistake.kind for mistake in planted if is_mended(mistake, after[mistake.stem]))
    gone = [copy not in after and original in after for original, copy in pairs]
    touched = {mistake.stem: mistake.wrong for mistake in planted} | {copy: None for _, copy in pairs}
    untouched = [(stem, line) for stem, lines in before.items() for line in lines if line != touched.get(stem)]
    untouched = [(stem, line) for stem, line in untouched if not stem.startswith("copy-")]
    print("| Planted | Mended |\n|---|---|")
    for kind, count in Counter(mistake.kind for mistake in planted).items():
        print(f"| {kind.capitalize()} | {mended[kind]} of {count} |")
    print(f"| Duplicate | {sum(gone[:-1])} of {len(pairs) - 1} |\n| Leak | {int(gone[-1])} of 1 |")
    done, total = mended.total() + sum(gone), len(planted) + len(pairs)
    print(f"| All | {done} of {total}, or {done / total:.0%}; the aim is 90% |")
    changed = sum(line not in after.get(stem, ()) for stem, line in untouched)
    print(f"| Untouched labels that changed | {changed} of {len(untouched)} |")
    print(f"\nOf the mended boxes, {actions['accepted']} took the proposal and {actions['drawn']} the editor.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *map(Path, sys.argv[2:3]))
