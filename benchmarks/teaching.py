"""From typing "traffic cone" to a promoted model, in Chromium against the daemon, with campus.mp4's first half on RTSP.

The script strikes out what is no cone and accepts dashed boxes on missed ones, but draws none. The model then counts
the clip's second half. A cone is visible while half of its yellow pixels are. Pass a folder to get screenshots.
"""

import os
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from playwright.sync_api import expect

from edgewatch.config import Settings
from edgewatch.core.geometry import centres, iou, to_pixels
from edgewatch.inference.word_model import load_word_model
from edgewatch.sources import read_samples
from edgewatch.training.versions import camera_settings, load_live_detector
from tests.support import needs
from tests.support.browser import add_login, chromium, log_in, tab
from tests.support.campus import CONES
from tests.support.daemon import daemon
from tests.support.streams import mediamtx, write_clip

FPS, HALF, SIZE = 10, 397, (768, 576)
CONE_PIXELS = to_pixels(CONES, SIZE)
_BOXES = """(marks) => marks.map((mark) => mark.querySelector("rect")).map(({ x, y, width, height }) =>
  [x, y, x, y].map((edge, i) => edge.baseVal.value + (i > 1 ? [width, height][i - 2].baseVal.value : 0)))"""


def images():
    samples = read_samples(str(needs.footage("campus/campus.mp4")), interval=1 / FPS, timezone=ZoneInfo("UTC"))
    return (sample.picture for sample in samples)


def on_cones(marks):
    """(boxes, cones)"""
    return iou(marks.evaluate_all(_BOXES), CONE_PIXELS) > 0.3


def teach(page, note):
    """Calls `note` before each action."""

    def press(target):
        note()
        target.click()

    note()
    page.get_by_label("Classes to look for").press_sequentially("traffic cone", delay=100)
    expect(page.get_by_text("found in")).to_be_visible()
    press(page.get_by_role("button", name="Train this camera on it"))
    expect(confirm := page.get_by_role("button", name="are right")).to_be_enabled(timeout=600_000)
    for group in page.locator(".crop-group").all():
        if not on_cones(group.locator(".mark")).any():
            press(group.get_by_role("button", name="Strike these out"))
    while (wrong := ~on_cones((tiles := page.locator(".crop[aria-pressed=false]")).locator(".mark")).any(axis=1)).any():
        press(tiles.nth(int(wrong.argmax())))
    press(confirm)
    for number in (1, 2, 3):
        expect(page.get_by_role("heading", name=f"picture {number} of")).to_be_visible()
        page.wait_for_timeout(2000)
        missed = ~on_cones(page.locator(".mark:not(.doubtful)")).any(axis=0)
        for x, y in centres(CONES[missed & on_cones(page.locator(".mark.doubtful")).any(axis=0) & visible(page)]):
            note()
            box = page.locator(".overlay").bounding_box()
            page.mouse.click(float(box["x"] + x * box["width"]), float(box["y"] + y * box["height"]))
        if (visible(page) & ~on_cones(page.locator(".mark:not(.doubtful)")).any(axis=0)).any():
            print(f"Picture {number} has a visible cone for which no box was offered.")
        press(page.get_by_role("button", name="All are boxed"))
    expect(page.locator(".notice", has_text="Version").or_(page.get_by_text("labels are saved"))).to_be_visible(
        timeout=1_800_000
    )
    return page.locator(".notice").inner_text()


def yellow(image):
    """For each cone, how many pixels of its colour there are in its place."""
    mask = cv2.inRange(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), (10, 150, 150), (35, 255, 255))
    return np.array(
        [np.count_nonzero(mask[top:bottom, left:right]) for left, top, right, bottom in CONE_PIXELS.astype(int)]
    )


def visible(page):
    jpeg = page.request.get(page.locator(".stage img").evaluate("(image) => image.src")).body()
    return yellow(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)) >= yellow(next(images()).bgr()) / 2


def count_cones(store):
    settings, whole = Settings(data_dir=store.data_dir), yellow(next(images()).bgr())
    with store.reading() as session:
        detector = load_live_detector(store, settings, "campus", camera_settings(session, settings, "campus"))
    counts = []
    for picture in islice(images(), HALF + 1, None, 4):
        found = detector.detect(picture)
        counts.append(
            ((found.confidence >= detector.confidence_threshold).sum(), (yellow(picture.bgr()) >= whole / 2).sum())
        )
    found, truth = np.array(counts).T
    hidden = truth < len(CONES)
    return (
        f"The count is right in {(found == truth).sum()} of {len(truth)} frames, "
        f"and in {(found == truth)[hidden].sum()} of the {hidden.sum()} in which a cone is hidden."
    )


def cpu_seconds(pid):
    """Of the process and its ended children."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()[11:15])) / os.sysconf("SC_CLK_TCK")


def main(screenshots=None):
    load_word_model(Settings().inference)
    with tempfile.TemporaryDirectory() as scratch:
        write_clip(
            clip := Path(scratch, "clip.mp4"), [picture.bgr() for picture in islice(images(), HALF)], fps=FPS, gop=FPS
        )
        with (
            mediamtx(Path(scratch)) as server,
            server.publish(clip) as stream,
            daemon(Path(scratch), {"cameras": {"campus": {"source": stream}}, "inference": {}}) as running,
            chromium() as browser,
            tab(browser) as page,
        ):
            add_login(running.store)
            running.wait_for_samples("campus", 20)
            log_in(page, f"{running.url}/#/cameras/campus")
            pid, actions = running.process.pid, []
            started, cpu = time.monotonic(), cpu_seconds(pid)

            def note():
                actions.append(round(time.monotonic() - started))
                if screenshots:
                    page.screenshot(path=Path(screenshots, f"{len(actions)}.png"))

            print(teach(page, note))
            seconds = time.monotonic() - started
            time.sleep(3)  # Until the daemon has reaped the training process, whose time then counts.
            print(f"{len(actions)} actions, at {actions} s. {seconds:.0f} s in all.")
            print(f"The daemon and its training took {cpu_seconds(pid) - cpu:.0f} CPU-seconds.")
            note()
            print(count_cones(running.store))


if __name__ == "__main__":
    main(*sys.argv[1:])
