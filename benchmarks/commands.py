"""The other commands and pages, on a small store and on one ten times as large: `python -m benchmarks.commands`."""

import subprocess
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks.corpus_peer_jobs import timed
from benchmarks.review_list import fill
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import WHOLE_FRAME, Reason, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import add_classes, ensure_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import REASON_BITS, DistanceRow, FrameRow, ItemRow
from edgewatch.storage.media.files import frame_key
from tests.support.corpus import texture
from tests.support.needs import EDGEWATCH
from tests.support.review import client_of, detection

CAMERA = "lot"
COMMANDS = [
    "users list",
    "queue list --json",
    "models list",
    f"labels export --camera {CAMERA} --out labels.zip",
    "labels import labels.zip --camera copy",
    f"corpus score --camera {CAMERA} --embedder hog --fields uniqueness,mistakenness --out scores.csv",
    f"corpus list --camera {CAMERA} --sort uniqueness",
    "backup backup.zip",
    "restore backup.zip --data-dir restored",
    f"erase --camera {CAMERA} --since 2000-01-01 --until 2100-01-01 --yes",
]
REQUESTS = [
    "cameras",
    "rules",
    *(f"cameras/{CAMERA}/{part}" for part in ("status", "picture", "health", "models", "correction-rate")),
    *(f"cameras/{CAMERA}/distances?hours={hours}" for hours in (24, 8760)),
]


def add_history(store: Store, checked: int, distances: int) -> None:
    """Corrected frames of 40 boxes each, and a distance every 2 s."""
    now, rows = utc_now(), {table: [] for table in (ItemRow, FrameRow, VerdictRow, LabelRow)}
    cars = [detection("car", (x / 10, y / 4, (x + 0.9) / 10, (y + 0.9) / 4)) for x, y in np.ndindex(10, 4)]
    for number in range(checked):
        item, frame, verdict = new_id(), new_id(), new_id()
        time = now - timedelta(hours=number)
        where, image = {"camera": CAMERA, "time": time}, encode_jpeg(texture(number, (640, 360)))
        reviewed = {"reason_bits": REASON_BITS[Reason.AUDIT], "novelty": 1, "state": "reviewed"}
        rows[ItemRow].append({"id": item, "last_seen": time, "day": time.date(), **where, **reviewed})
        seen = {"width": 640, "height": 360, "detections": cars, "classes": ["car"], "cut": 0.5, "model": "stock"}
        key = store.files.put(frame_key(frame), image)
        rows[FrameRow].append({"id": frame, "item_id": item, "view_id": "", "image": key, **where, **seen})
        rows[VerdictRow].append({"id": verdict, "item_id": item, "frame_id": frame, "kind": "corrected", "time": time})
        label = {"boxes": cars[1:], "classes": ["car"], "areas": [WHOLE_FRAME]}
        rows[LabelRow].append({"frame_id": frame, "verdict_id": verdict, **label})
    times = (now - timedelta(seconds=2 * number) for number in range(distances))
    rows[DistanceRow] = [{"camera": CAMERA, "time": time, "distance": 0.2, "threshold": 0.3} for time in times]
    with store.writing() as session:
        add_classes(session, camera := ensure_camera(session, CAMERA), ["car"])
        camera.view_id = ""
        for table, values in rows.items():
            session.execute(insert(table), values)


def measure(scale: int) -> list[float]:
    """CPU seconds of each request, the first time that it is made, and then of each command."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(Path(folder, "edgewatch-data"))) as store:
            fill(store, 10_000 * scale, 0.1)
            add_history(store, 200 * scale, 10_000 * scale)
            client = client_of(store)
            client.get("/api/session")
            taken = [timed(lambda path=path: client.get(f"/api/{path}").raise_for_status()) for path in REQUESTS]

        def run(command: str) -> None:
            subprocess.run([EDGEWATCH, *command.split()], cwd=folder, capture_output=True, check=True)

        taken += [timed(lambda command=command: run(command)) for command in COMMANDS]
    return [seconds[1] for _, seconds in taken]


def main() -> None:
    print("| CPU seconds | 10,000 items, 200 checked frames | 100,000 items, 2,000 checked frames |\n|---|---:|---:|")
    names = [f"GET {request}" for request in REQUESTS] + [command.split(" --")[0] for command in COMMANDS]
    for name, small, large in zip(names, measure(1), measure(10), strict=True):
        print(f"| `{name.replace(CAMERA, 'NAME')}` | {small:.2f} | {large:.2f} |")


if __name__ == "__main__":
    main()
