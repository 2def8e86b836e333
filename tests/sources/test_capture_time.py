from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edgewatch.sources.capture_time import in_utc, time_in_name

LOCAL = "2023-06-13T03:11:46"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.jpg", None),
        ("000000005802.jpg", None),
        ("2023-06-13.jpg", None),
        ("2023-06-13/000123.jpg", None),
        ("2023-06-13/IMG_1234.jpg", None),
        ("2023-02-31_03-11-46.jpg", None),
        ("06-07-2023 03.11.46.jpg", None),
        ("2023-06-13T03_11_46.jpg", LOCAL),
        ("2023-06-13_03_11_46.jpg", LOCAL),
        ("katkam-20230613031146.jpg", LOCAL),
        ("IMG_20230613_031146.JPG", LOCAL),
        ("2023.06.13 - 03.11.46.png", LOCAL),
        ("2023-06-13 03h11m46s.mkv", LOCAL),
        ("2023-06-13_03-11.jpg", "2023-06-13T03:11:00"),
        ("cam202306130311.jpg", "2023-06-13T03:11:00"),
        ("Screenshot 2023-06-13 at 3.11.46\u202fPM.png", "2023-06-13T15:11:46"),
        ("192.168.1.64_01_20230613031146123_MOTION.jpg", f"{LOCAL}.123"),
        ("RecM01_20230613_031146_031200_6D28808_1A468F9.mp4", LOCAL),
        ("NVR_ch1_main_20230613031146_20230613041146.dav", LOCAL),
        ("01-20230613031146-01.jpg", LOCAL),
        ("20230613_031146-0100.jpg", LOCAL),
        ("2023-06-13_03-11-46-123456.mp4", f"{LOCAL}.123456"),
        ("20230613T031146Z.jpg", f"{LOCAL}Z"),
        ("2023-06-13T03:11:46.5-07:00.jpg", f"{LOCAL}.5-07:00"),
        ("drive@20230613031146+0530.mp4", f"{LOCAL}+05:30"),
        ("drive-1686625906.25-x1y2z3.jpg", f"{LOCAL}.25Z"),
        ("1686625906250.jpg", f"{LOCAL}.25Z"),
        ("recordings/2023-06-13/03/drive/11.46.mp4", f"{LOCAL}Z"),
        ("recordings/2023-06/13/03/drive/11.46.mp4", LOCAL),
        ("2023-06-13/03-11-46.jpg", LOCAL),
        ("2023/06/13/drive/031146.jpg", LOCAL),
        ("2023-06-13/001/dav/03/03.11.46-03.12.00[M][0@0][0].dav", LOCAL),
        ("2023-06-13/001/jpg/03/11/46[M][0@0][0].jpg", LOCAL),
        ("export 2024-01-01 10.00.00/a.jpg", None),
    ],
)
def test_time_in_name(name, expected):
    time = time_in_name(Path("/footage", name))
    assert (time and time.isoformat()) == (expected and datetime.fromisoformat(expected).isoformat())


@pytest.mark.parametrize(
    ("local", "modified", "previous", "expected"),
    [
        ("2023-07-01 12:00", "2024-01-01 00:00Z", None, "2023-07-01 10:00Z"),
        ("2023-03-26 02:30", "2024-01-01 00:00Z", None, "2023-03-26 01:30Z"),
        ("2023-10-29 02:30", "2024-01-01 00:00Z", None, "2023-10-29 00:30Z"),
        ("2023-10-29 02:30", "2023-10-29 00:31Z", None, "2023-10-29 00:30Z"),
        ("2023-10-29 02:30", "2023-10-29 01:31Z", None, "2023-10-29 01:30Z"),
        ("2023-10-29 02:30", "2024-01-01 00:00Z", "2023-10-29 00:20Z", "2023-10-29 00:30Z"),
        ("2023-10-29 02:30", "2024-01-01 00:00Z", "2023-10-29 00:50Z", "2023-10-29 01:30Z"),
    ],
)
def test_daylight_saving(local, modified, previous, expected):
    parse = datetime.fromisoformat
    assert in_utc(parse(local), ZoneInfo("Europe/Berlin"), parse(modified), previous and parse(previous)) == parse(
        expected
    )
