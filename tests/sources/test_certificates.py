import ssl

import pytest

from edgewatch.config import Settings
from edgewatch.runtime.check import check
from edgewatch.sources import certificates
from tests.support.http_camera import PASSWORD, HttpCamera, http_camera
from tests.support.processes import free_port
from tests.support.streams import mediamtx, numbered_frames, write_certificate, write_clip


@pytest.fixture
def camera(tmp_path):
    """Its `renew` gives it another certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def renew(**kind):
        write_certificate(tmp_path / "certificate.pem", tmp_path / "key.pem", **kind)
        context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")

    renew()
    with http_camera(tmp_path, context) as server:
        server.renew, server.url = renew, f"https://admin:{PASSWORD}@{server.host}/basic"
        yield server


@pytest.mark.parametrize("what", ["snapshot", "mjpeg"])
@pytest.mark.parametrize(
    "kind",
    [{}, {"days_left": -5}, {"subject": "CN=192.168.1.64"}, {"subject": "O=Kamera Süd"}, {"host": "192.168.1.64"}],
    ids=str,
)
def test_the_first_certificate_is_taken_and_no_other(tmp_path, camera, watch, kind, what):
    camera.renew(**kind)
    for _ in range(2):
        assert watch(f"{camera.url}/{what}", interval=60, data_dir=tmp_path).take(1)
    camera.renew(**kind)
    camera.logins.clear()
    error = str(watch(f"{camera.url}/{what}", data_dir=tmp_path).failure())
    assert not camera.logins
    (tmp_path / error.split("delete ")[1].split()[0]).unlink()
    assert watch(f"{camera.url}/{what}", data_dir=tmp_path).take(1)


def test_the_check_can_be_turned_off_and_check_applies_it(tmp_path, camera, watch):
    url = f"{camera.url}/snapshot"
    watch(url, interval=60, data_dir=tmp_path).take(1)
    camera.renew()
    assert watch(url, data_dir=tmp_path, check_certificate=False).take(1)
    results = check(Settings(data_dir=tmp_path, cameras={"gate": {"source": url}}))
    assert "not the one that it showed before" in next(r.words for r in results if r.subject == "camera gate")


def test_an_authoritys_certificate_may_be_renewed_but_not_swapped_for_a_self_signed_one(
    tmp_path, camera, watch, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    for _ in range(2):
        camera.renew(host="127.0.0.1")
        assert watch(f"{camera.url}/mjpeg", data_dir=tmp_path).take(1)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "showed before" in str(watch(f"{camera.url}/mjpeg", data_dir=tmp_path).failure())


def test_the_connection_that_carries_the_login_is_checked_too(tmp_path, camera, watch, monkeypatch):
    write_certificate(tmp_path / "other.pem", tmp_path / "other.key")

    def another_certificate(host, port, context, timeout):
        if context.check_hostname:
            raise ssl.SSLCertVerificationError
        return (tmp_path / "other.pem").read_text()

    monkeypatch.setattr(certificates, "_shown_by", another_certificate)
    assert "certificate" in str(watch(f"{camera.url}/snapshot").failure())
    assert not camera.logins
    clip = write_clip(tmp_path / "clip.mp4", numbered_frames(10))
    with mediamtx(tmp_path) as server, server.publish(clip):
        assert "could not be verified" in str(watch(f"rtsps://127.0.0.1:{server.tls_port}/camera").failure())


def test_a_camera_that_is_off_is_named_as_such(watch):
    assert "connection was refused" in str(watch(f"rtsps://127.0.0.1:{free_port()}/camera").failure())


class Redirect(HttpCamera):
    def do_GET(self):  # noqa: N802
        self.answer(302, {"Location": f"https://{self.server.target}{self.path}", "Content-Length": "0"})


@pytest.mark.parametrize("what", ["snapshot", "mjpeg"])
def test_a_redirect_to_https_is_checked(tmp_path, camera, watch, what):
    with http_camera(tmp_path) as plain:
        plain.RequestHandlerClass, plain.target = Redirect, camera.host
        url = f"http://admin:{PASSWORD}@{plain.host}/basic/{what}"
        assert watch(url, interval=60, data_dir=tmp_path).take(1)
        camera.renew()
        camera.logins.clear()
        assert "showed before" in str(watch(url, data_dir=tmp_path).failure())
        assert not camera.logins


def test_a_playlists_segments_are_checked_and_get_no_login_of_another_server(tmp_path, camera, watch):
    write_clip(tmp_path / "0.ts", numbered_frames(50), fps=25, gop=5)
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttps://{camera.host}/open/0.ts\n#EXT-X-ENDLIST\n"
    (tmp_path / "live.m3u8").write_text(playlist)
    with http_camera(tmp_path, camera.socket.context) as other:
        url = f"https://admin:{PASSWORD}@{other.host}/basic/live.m3u8"
        assert watch(url, data_dir=tmp_path).take(1)
        assert camera.logins == [""]
        write_certificate(tmp_path / "certificates" / f"{camera.host.replace(':', '_')}.pem", tmp_path / "other.key")
        assert "showed before" in str(watch(url, data_dir=tmp_path).failure())
        assert camera.logins == [""]
