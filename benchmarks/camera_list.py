"""How long the Cameras API takes with 200 watched cameras: `python -m benchmarks.camera_list`."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from edgewatch.cameras.editing import add_camera
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.storage.database.cameras import CameraStatus
from edgewatch.storage.database.store import Store
from tests.support.review import client_of

REPEATS = 9
SETTINGS = {
    "source": "",
    "look_for": ["car", "person"],
    "zones": {"gate": [0, 0, 0.5, 0.5]},
    "ignore": [[0, 0, 1, 0.1]],
}
STATUS = CameraStatus(
    up=True, size_wh=(1920, 1080), coverage=[[1] * 24] * 12, stock_classes=list(COCO_CLASSES), counts={"": {"car": 2}}
)


def fill(store: Store, cameras: int) -> None:
    with store.writing() as session:
        for number in range(cameras):
            camera = add_camera(
                session, Settings(data_dir=store.data_dir), f"camera-{number}", f"rtsp://c/{number}", {}
            )
            camera.configured = CameraSettings(**SETTINGS).model_dump(mode="json", exclude={"source"})
            camera.status, camera.status_time = STATUS.model_dump(mode="json"), utc_now()


def milliseconds(client: httpx.Client, route: str) -> list[float]:
    """The median of an answer, by the clock and of CPU time."""
    timings = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        client.get(f"/api/{route}").raise_for_status()
        timings.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [1000 * statistics.median(column) for column in zip(*timings, strict=True)]


if __name__ == "__main__":
    print("| Route | Cameras | Median ms | CPU ms |\n|---|---:|---:|---:|")
    for cameras in (20, 200):
        with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
            fill(store, cameras)
            client = client_of(store)
            for route in ("cameras", "rules", "system"):
                print("| {} | {} | {:.0f} | {:.0f} |".format(route, cameras, *milliseconds(client, route)), flush=True)
