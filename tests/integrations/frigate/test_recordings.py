from datetime import UTC, datetime

import pytest

from edgewatch.config import CameraSettings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.integrations.frigate.recordings import recording_url

INSIDE, SPAN = {"timeline_url": "http://frigate:5000"}, "start/1772452770/end/1772452890/clip.mp4"


@pytest.mark.parametrize(
    ("frigate", "camera", "expected"),
    [
        ({}, {}, None),
        (INSIDE, {}, f"http://frigate:5000/api/a%2Fb/{SPAN}"),
        (INSIDE | {"public_url": "https://nvr.lan/"}, {}, f"https://nvr.lan/api/a%2Fb/{SPAN}"),
        (
            INSIDE,
            {"frigate_events": {"camera": "back", "thresholds": {"car": 0.7}}},
            f"http://frigate:5000/api/back/{SPAN}",
        ),
        (INSIDE, {"privacy_masks": [[0, 0, 0.5, 0.5]]}, None),
    ],
)
def test_an_item_links_to_its_moment_unless_that_would_show_a_masked_area(frigate, camera, expected):
    time = datetime(2026, 3, 2, 12, tzinfo=UTC)
    assert recording_url(FrigateSettings(**frigate), "a/b", CameraSettings(source="", **camera), time) == expected
