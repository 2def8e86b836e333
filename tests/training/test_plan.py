import math

import pytest

from edgewatch.inference.embedder import load_embedder
from edgewatch.training.plan import make_plan
from tests.support.examples import example
from tests.support.vision import ONE_THREAD

FULL_HD = (1920, 1080)


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(ONE_THREAD)


def plan(embedder, side, frames=10):
    return make_plan([example(("car", (0, 0, side / 1920, side / 1080)), size_wh=FULL_HD)] * frames, ["car"], embedder)


def test_the_input_size_follows_the_objects(embedder):
    tiny, small, usual, huge = (plan(embedder, side).input_size for side in (10, 55, 150, 900))
    assert usual == embedder.input_size(FULL_HD)
    assert (1280, 720) == tiny > small > usual > huge


def test_work_grows_with_the_labels_and_is_bounded(embedder):
    plans = [plan(embedder, 150, frames) for frames in (1, 30, 3000, 6000)]
    few, some, thousands, more = ((one.views * math.prod(one.window), one.steps) for one in plans)
    assert few < some < thousands == more


def test_boxes_may_overlap_as_much_as_the_labels_do(embedder):
    apart, close = (example(("car", (0, 0, 0.2, 0.2)), ("car", (x, 0, x + 0.2, 0.2))) for x in (0.5, 0.08))
    bars = [make_plan([frame], ["car"], embedder).same_object_iou for frame in (apart, close)]
    assert bars[0] < 0.12 / 0.28 < bars[1]
