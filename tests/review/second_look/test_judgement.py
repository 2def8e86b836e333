"""The real model, on real footage where there is any of the case."""

import av
import cv2
import numpy as np
import pytest

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import WHOLE_FRAME, Change
from edgewatch.runtime.second_look import load_judge
from tests.support import needs

BAG = (0.61, 0.72, 0.72, 0.89)


@pytest.fixture(scope="module")
def judge():
    return load_judge(InferenceSettings()).judge


@pytest.fixture(scope="module")
def pavement():
    """Without the bag, and with it."""
    with av.open(needs.footage("clips/left-bag.avi")) as clip:
        return [frame.to_ndarray(format="bgr24") for n, frame in enumerate(clip.decode(video=0)) if n in (120, 780)]


def harbour(time):
    return cv2.imread(str(needs.footage(f"harbour-year/katkam-{time}0000.jpg")))


def test_a_bag_is_named_as_it_comes_and_as_it_goes(judge, pavement):
    empty, bag = pavement
    came, went = judge(bag, empty, [BAG], 1.2), judge(empty, bag, [BAG], 1.2)
    assert (came.weather, came.noun, came.change) == (None, "bag", Change.APPEARED)
    assert (went.weather, went.noun, went.change) == (None, "bag", Change.REMOVED)


def test_lights_off_stay_listed(judge, pavement):
    assert judge(pavement[0] // 6, pavement[0], [WHOLE_FRAME], 1.2, Change.SCENE).weather is None


def test_the_sun_is_weather_and_a_thing_beside_it_is_not(judge):
    sunny, usual, sky = harbour("2016072318"), harbour("2016073116"), (0, 0, 0.55, 0.4)
    assert judge(sunny, usual, [sky], 1.2).weather
    dog = cv2.resize(cv2.imread(str(sorted(needs.footage("cutouts").glob("*.png"))[49]), -1), (28, 28))
    np.copyto(sunny[30:58, 90:118], dog[..., :3], where=dog[..., 3:] > 128)
    assert judge(sunny, usual, [sky], 1.2).weather is None
    assert judge(sunny, usual, [(0, 0, 0.2, 0.3), (0.33, 0.13, 0.48, 0.33)], 1.2).weather is None


def test_smoke_stays_listed_and_is_not_named(judge):
    usual, rng = harbour("2016073116"), np.random.default_rng(0)
    noise = sum(cv2.resize(rng.normal(size=(n, n)), (256, 192), interpolation=cv2.INTER_CUBIC) for n in (12, 24, 48))
    y, x = np.mgrid[0.7:-0.3:192j, -0.5:0.5:256j]
    density = (1.6 - abs(x - 0.2 * y) / (0.012 + 0.13 * abs(y)) + 0.25 * noise).clip(0, 0.9) * (y > 0) * (y < 0.6)
    smoky = (usual + (50 + 8 * noise[..., None] - usual) * density[..., None]).clip(0, 255).astype(np.uint8)
    found = judge(smoky, usual, [(0.42, 0.1, 0.75, 0.72)], 1.2)
    assert (found.weather, found.noun) == (None, None)


def test_the_first_snow_stays_listed(judge):
    roofs = (0.6, 0.79, 0.91, 1)
    assert judge(harbour("2016120615"), harbour("2016112814"), [roofs], 1.1).weather is None


@pytest.mark.parametrize("box", [(1, 1, 1, 1), (0, 0.5, 1, 0.5)])
def test_a_region_with_no_area(judge, pavement, box):
    assert judge(pavement[0], pavement[0][::2, ::2], [box], 1.2).noun is None
