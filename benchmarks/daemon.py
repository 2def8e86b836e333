"""What a camera costs the running daemon, on quiet and on busy 1080p streams from MediaMTX. Linux only."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.cameras import CameraKind, camera_clip, cpu_seconds
from tests.support.daemon import daemon
from tests.support.streams import mediamtx

CASES = {
    "quiet": (False, []),
    "busy": (True, []),
    "quiet, stock detector": (False, ["car"]),
}


def measure(folder: Path, url: str, cameras: int, look_for: list[str], seconds: float) -> str:
    settings = {
        "cameras": {f"camera-{n}": {"source": url, "look_for": look_for} for n in range(cameras)},
        "inference": {},
    }
    with daemon(folder, settings, show_log=False) as running:

        def totals() -> list[float]:
            names = ("samples_total", "samples_skipped_total", "samples_dropped_total")
            return [sum(running.metric(name, camera=camera) for camera in settings["cameras"]) for name in names]

        for camera in settings["cameras"]:
            running.wait_for(lambda c=camera: running.metric("samples_total", camera=c) >= 3, "the first samples")
            if look_for:
                running.wait_for(lambda c=camera: running.metric("detector_runs_total", camera=c), "the detector")
        before, used, started = totals(), cpu_seconds(running.process.pid), time.monotonic()
        time.sleep(seconds)
        share = (cpu_seconds(running.process.pid) - used) / (time.monotonic() - started) / cameras
        taken, skipped, dropped = (after - earlier for after, earlier in zip(totals(), before, strict=True))
        memory = Path(f"/proc/{running.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]
    return f"{share:.1%} | {taken:.0f} | {skipped:.0f} | {dropped:.0f} | {int(memory) // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    print("| Streams | Share of a core, a camera | Samples | Unchanged | Dropped | Memory |\n|---|---|---|---|---|---|")
    for name, (busy, look_for) in CASES.items():
        clip = camera_clip(CameraKind(busy=busy))
        with tempfile.TemporaryDirectory() as folder, mediamtx(Path(folder)) as server, server.publish(clip) as url:
            print(f"| {name} | {measure(Path(folder), url, options.cameras, look_for, options.seconds)} |", flush=True)


if __name__ == "__main__":
    main()
