from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.sources import redact
from edgewatch.sources.urls import CameraUrl


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("/videos/me@home.mp4", "/videos/me@home.mp4"),
        ("rtsp://cam/live", "rtsp://cam/live"),
        ("rtsp://cam:554/live@2", "rtsp://***@2"),  # It could be a password, and then it must not show.
        ("http://10.0.0.2:80/img@2x.jpg", "http://10.0.0.2:80/img@2x.jpg"),
        ("http://a:b@10.0.0.2/img@2x.jpg", "http://***@10.0.0.2/img@2x.jpg"),
        ("rtsp://admin:p@s/s#1:%@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://admin:123/456@10.0.0.2/live", "rtsp://***@10.0.0.2/live"),
        ("rtsp://admin:two words@cam/live", "rtsp://***@cam/live"),
        ("rtsp://me@example.org:pw@10.0.0.2/live", "rtsp://***@10.0.0.2/live"),
        ("RTSP://admin:pw@[fe80::1]:554/live", "rtsp://***@[fe80::1]:554/live"),
        ("http://cam:88/cgi?usr=a&pwd=p@ss&size=2", "http://cam:88/cgi?usr=a&pwd=***&size=2"),
        ("http://a:b@cam/cgi?password=p@ss.word", "http://***@cam/cgi?password=***"),
        ("rtsp://10.0.0.2/user=admin_password=pw_channel=1", "rtsp://10.0.0.2/user=admin_password=***"),
        ("rtsps://10.0.0.1:7441/5nPr7RCm?enableSrtp", "rtsps://10.0.0.1:7441/***?enableSrtp"),
        ("opening rtsp://a:b@cam/1 and mqtt://c:d@hub failed", "opening rtsp://***@cam/1 and mqtt://***@hub failed"),
        ("rtsp://cam:554/1 is down, tell me@example.org", "rtsp://cam:554/1 is down, tell me@example.org"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected


@given(st.text("ab1@#%/:?&=! é", min_size=1, max_size=12), st.sampled_from(["cam", "10.0.0.2:554"]), st.booleans())
def test_any_password_raw_or_encoded_is_understood_and_hidden(password, host, encoded):
    text = f"rtsp://admin:{quote(password, safe='') if encoded else password}@{host}/live?channel=1"
    url = CameraUrl.parse(text)
    assert password in url.passwords
    assert str(url) == redact(text) == f"rtsp://***@{host}/live?channel=1"
