import numpy as np
import pytest

from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import iou
from edgewatch.core.pictures import ArrayPicture
from edgewatch.inference.embedder import load_embedder
from edgewatch.training.look_alikes import Template, find_look_alikes
from tests.support.campus import CONES, campus_picture


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(InferenceSettings())


def test_one_cone_proposes_the_other_three_first_and_finds_them_in_another_frame(embedder):
    template = Template(campus_picture(0), tuple(CONES[1]), embedder)
    assert len(template.look_alikes) <= 5
    assert (iou(template.look_alikes[:3], CONES[[0, 2, 3]]).max(axis=0) > 0.4).all()
    later = template.find(campus_picture(20), "cone")
    assert (iou(later[later.confidence >= 0.5].xyxy, CONES).max(axis=0) > 0.4).all()


@pytest.mark.parametrize("xyxy", [(0, 0, 1, 1), (0.999, 0.999, 1, 1)])
def test_any_box_on_a_blank_picture_gives_a_bounded_list_within_the_frame(embedder, xyxy):
    found = np.array(find_look_alikes(ArrayPicture(np.zeros((90, 160, 3), np.uint8)), xyxy, embedder))
    assert len(found) <= 50 and ((found >= 0) & (found <= 1)).all()
