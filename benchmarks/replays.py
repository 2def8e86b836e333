"""How many far items real cameras give, and what their references cost. Takes about four minutes.

With `--pictures DIR` it also saves each item's most telling frame with its regions, to look at.
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from datetime import date
from pathlib import Path
from time import monotonic

import cv2
from sqlalchemy import select

from edgewatch.core.geometry import box_areas, intersections, to_pixels
from edgewatch.core.pictures import decode_image
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow, FrameRow, ItemRow
from tests.support.needs import EDGEWATCH, footage

SETTLING_DAYS = 3
CABINS = (370, 390, 550, 480)
CABINS_LEAVE = (date(2023, 6, 20), date(2023, 6, 21))


def region_boxes(frame: FrameRow) -> list[list[int]]:
    return to_pixels([region["xyxy"] for region in frame.regions], (frame.width, frame.height)).astype(int).tolist()


def is_on_the_cabins(item: ItemRow) -> bool:
    """Half of them in a region that is not simply the whole picture."""
    boxes, (area,) = region_boxes(item.frames[0]), box_areas(CABINS)
    covering = (intersections(boxes, CABINS)[:, 0] > area / 2) & (box_areas(boxes) < 3 * area)
    return item.day in CABINS_LEAVE and bool(covering.any())


def save_picture(store: Store, item: ItemRow, folder: Path) -> None:
    image = decode_image(store.files.get(item.frames[0].image))
    for left, top, right, bottom in region_boxes(item.frames[0]):
        cv2.rectangle(image, (left, top), (right, bottom), (0, 0, 255), 2)
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / f"{item.time:%Y-%m-%dT%H-%M}_{item.novelty:.2f}.jpg"), image)


def measure(name: str, data_dir: Path, pictures: Path | None) -> str:
    started = monotonic()
    command = [EDGEWATCH, "replay", footage(name), "--camera", name, "--data-dir", data_dir]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = monotonic() - started
    with closing(Store(data_dir)) as store, store.reading() as session:
        items = session.scalars(select(ItemRow)).all()
        logged = session.execute(select(DistanceRow.time, DistanceRow.samples)).all()
        cabins = "yes" if any(map(is_on_the_cabins, items)) else "no" if name == "building-site" else ""
        for item in items if pictures else ():
            save_picture(store, item, pictures / name)
    days, by_day = sorted({time.date() for time, _ in logged})[SETTLING_DAYS:], Counter(item.day for item in items)
    counts, samples = [by_day[day] for day in days], sum(count for _, count in logged)
    megabytes = sum(path.stat().st_size for path in data_dir.glob("**/reference/**/*") if path.is_file()) / 1e6
    return (
        f"| {name} | {samples} | {len(days)} | {sum(counts) / len(days):.2f} | {max(counts)} | {counts.count(0)} "
        f"| {cabins} | {megabytes:.0f} MB | {samples / seconds:.1f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path)
    pictures = parser.parse_args().pictures
    print("| Footage | Samples | Days | Items a day | Worst day | Quiet days | Cabins found | Reference | Samples/s |")
    print("|---" * 9 + "|")
    for name in ("building-site", "harbour-year"):
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(name, Path(scratch, "data"), pictures), flush=True)
