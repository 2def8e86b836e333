import os
import struct
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edgewatch.sources.capture_time import date_file, in_utc
from edgewatch.sources.path_time import times_in_path
from tests.support.streams import numbered_frames, write_clip

LOCAL = "2023-06-13T03:11:46"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.jpg", None),
        ("000000005802.jpg", None),
        ("2023-06-13.jpg", None),
        ("2023-06-13/IMG_1234.jpg", None),
        ("2023-02-31_03-11-46.jpg", None),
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
        ("record/20230613/03/11.mp4", "2023-06-13T03:11:00"),
        ("record/2023Y06M13D03H/11M46S14.mp4", LOCAL),
        ("record/2023Y06M13D03H/E111M46S14.mp4", LOCAL),
        ("MIJIA_RECORD_VIDEO/2023061303/11M46S.mp4", LOCAL),
        ("blink/23-06/23-06-13/03-11-46_Gate_001.mp4", LOCAL),
        ("20230613/images/A23061303114600.jpg", LOCAL),
        ("FILE230613-031146F.MP4", LOCAL),
        ("2023-6-13-3-11-46.mp4", LOCAL),
        ("13-Jun-2023 03.11.46.avi", LOCAL),
        ("Gate June 13, 2023 at 3.11.46 AM.mov", LOCAL),
        ("Gate - 6-13-2023, 3.11.46am.mp4", LOCAL),
        ("13.06.2023 03-11-46.avi", LOCAL),
        ("PXL_20230613_031146250.mp4", f"{LOCAL}.25Z"),
        ("1686625906250000000.png", f"{LOCAL}.25Z"),
        ("events/2023-06-13/150612/150612-video.mp4", None),
        ("export 2024-01-01 10.00.00/a.jpg", None),
    ],
)
def test_time_in_name(name, expected):
    time = next((reading.time for reading in times_in_path(Path("/footage", name))), None)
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


DENVER = ZoneInfo("America/Denver")
COPIED = "2026-01-01 00:00Z"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"20230613/000512.jpg": COPIED, "20230613/173154.jpg": COPIED}, "2023-06-13 06:05:12Z"),
        ({"20230613/000123.jpg": COPIED}, None),
        ({"20230613/150612.jpg": COPIED, "20230613/150675.jpg": COPIED}, None),
        ({"20230613/150612.jpg": "2023-06-13 09:00Z"}, None),
        ({"20230613/150612.jpg": "2023-06-13 15:06:12Z"}, "2023-06-13 21:06:12Z"),
        ({"1686625906.jpg": COPIED}, "2023-06-13 03:11:46Z"),
        ({"1948987989.jpg": COPIED}, None),
        ({"1500000001.jpg": "2024-01-01 09:00Z", "1500000002.jpg": "2024-01-01 15:00Z"}, None),
        ({f"cam 1686625906 {n}.jpg": COPIED for n in range(3)}, None),
        ({"order 20350613031146.jpg": COPIED}, None),
        ({"06-07-2023 03.11.46.jpg": COPIED}, None),
        ({"06-07-2023 03.11.46.jpg": "2023-07-06 10:00Z"}, "2023-07-06 09:11:46Z"),
        ({"06-07-2023 03.11.46.jpg": COPIED, "06-13-2023 03.11.46.jpg": COPIED}, "2023-06-07 09:11:46Z"),
    ],
    ids=str,
)
def test_a_doubtful_name_is_weighed_against_the_files_date_and_its_siblings(tmp_path, files, expected):
    for name, modified in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (datetime.fromisoformat(modified).timestamp(),) * 2)
    name, modified = next(iter(files.items()))
    assert date_file(tmp_path / name, DENVER).start == datetime.fromisoformat(expected or modified)


@pytest.mark.parametrize(
    ("name", "metadata", "modified"),
    [
        ("a.mp4", {"creation_time": "2023-06-13T09:11:46Z"}, COPIED),
        ("1348987989.mp4", {"creation_time": "2023-06-13T09:11:46Z"}, COPIED),
        ("dashcam.mp4", {"creation_time": "2023-06-13T03:11:46Z"}, "2023-06-13 09:11:47Z"),
        ("gopro.mov", {"creation_time": "2023-06-13T03:11:46Z", "timecode": "03:11:46:00"}, COPIED),
        ("android.mkv", {"creation_time": "2023-06-13T09:11:47Z", "com.android.version": "14"}, COPIED),
        (
            "apple.mkv",
            {"creation_time": COPIED, "com.apple.quicktime.creationdate": "2023-06-13T11:11:46+0200"},
            COPIED,
        ),
        ("trail.avi", {"date": "2023-06-13 03:11:46"}, COPIED),
    ],
)
def test_times_in_containers(tmp_path, name, metadata, modified):
    path = write_clip(tmp_path / name, numbered_frames(10), metadata=metadata)
    os.utime(path, (datetime.fromisoformat(modified).timestamp(),) * 2)
    assert date_file(path, DENVER).start == datetime.fromisoformat("2023-06-13 09:11:46Z")


def test_a_dahua_file_holds_the_recorders_wall_clock(tmp_path):
    start, dav = b"\0\0\0\1\x09", b""
    raw = write_clip(tmp_path / "a.h264", numbered_frames(20), options={"x264-params": "aud=1"}).read_bytes()
    for number, frame in enumerate(raw.split(start)[1:]):
        clock = 23 << 26 | 6 << 22 | 13 << 17 | 3 << 12 | 11 << 6 | 46 + number // 10
        body = bytes([0x80, 0, 40, 24, 0x81, 0, 8, 10]) + start + frame
        size = len(body) + 32
        head = struct.pack("<IIIIHH", 0xFC if number % 10 else 0xFD, number, size, clock, number * 100, 8)
        dav += b"DHAV" + head + body + b"dhav" + struct.pack("<I", size)
    (tmp_path / "gate.dav").write_bytes(dav)
    assert date_file(tmp_path / "gate.dav", DENVER).start == datetime.fromisoformat("2023-06-13 09:11:46Z")
