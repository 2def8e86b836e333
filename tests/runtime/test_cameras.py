"""The daemon on cameras that are set up wrongly or awkwardly, all at once."""

import cv2
import numpy as np
from PIL import Image

from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.http_camera import PASSWORD, http_camera
from tests.support.relay import relay_to
from tests.support.streams import Playlist, mediamtx, numbered_frame, numbered_frames, write_clip

RIGHT, WRONG = "s3cret@#%/word", "s3cret:@other"
ZONE = [[0.5, 0.25], [1.0, 0.25], [1.0, 0.75]]


def test_each_camera_works_or_is_explained_and_no_password_gets_out(tmp_path):
    playlist = Playlist([write_clip(tmp_path / "small.ts", numbered_frames(10), gop=5)])
    (uploads := tmp_path / "téléversé ici").mkdir()
    (exif := Image.Exif())[274] = 6
    Image.fromarray(numbered_frame(1)[..., 0]).save(uploads / "porte d'entrée 1.JPG", exif=exif)
    (uploads / "._porte d'entrée 1.JPG").write_bytes(b"\0\5\26\7")
    with (
        mediamtx(tmp_path, login=("admin", RIGHT)) as server,
        server.publish(playlist, loop=False) as url,
        relay_to(server.port) as relay,
        http_camera(tmp_path) as web,
        mosquitto(tmp_path) as broker,
        broker.subscribed() as inbox,
    ):
        sources = {
            "raw": url.replace("://", f"://admin:{RIGHT}@"),
            "digest": f"http://admin:{PASSWORD}@{web.host}/digest/snapshot",
            "query": f"http://{web.host}/query/mjpeg?user=admin&password=se#cret",
            "uploads": str(uploads),
            "wrong": relay.url().replace("://", f"://admin:{WRONG}@"),
            "absent": server.url("absent?token=s3cret").replace("://", f"://admin:{RIGHT}@"),
            "mistyped": "rtsp://localhost:s3cret127.0.0.1/camera",
        }
        cameras = {name: {"source": source} for name, source in sources.items()}
        cameras["raw"]["zones"], cameras["uploads"]["follow"] = {"door": ZONE}, True
        for name in ("wrong", "absent", "mistyped"):
            cameras[name]["offline_after"] = 1
        with daemon(tmp_path, {"cameras": cameras, "mqtt": broker.settings | {"home_assistant": True}}) as running:

            def camera(name):
                return running.api.get(f"/api/cameras/{name}/status").json()

            def wait_for_size(name, size_wh):
                running.wait_for(lambda: camera(name)["status"]["size_wh"] == size_wh, f"{size_wh} from {name}")

            for name in ("raw", "digest", "query"):
                wait_for_size(name, [320, 192])
            wait_for_size("uploads", [192, 320])
            alerts = inbox.wait_for("edgewatch/+/alert/fault", 3)
            assert {alert["camera"] for alert in alerts} == {"wrong", "absent", "mistyped"}
            assert "refused the user name or password" in camera("wrong")["status"]["problem"]

            playlist.append(write_clip(tmp_path / "large.ts", numbered_frames(10, (640, 360)), pix_fmt="yuv422p"))
            cv2.imwrite(
                str(uploads / "2.PNG"), np.dstack([numbered_frame(2), np.full((192, 320), 255)]).astype("u2") * 257
            )
            wait_for_size("raw", [640, 360])
            wait_for_size("uploads", [320, 192])
            assert camera("raw")["configured"]["zones"]["door"] == (np.array(ZONE) * (640, 360)).tolist()
            assert relay.connections == 1, "a refused login is not tried again soon"

            paths = ["/metrics", "/healthz", "/readyz", "/api/cameras", "/api/items"]
            paths += [f"/api/items/{item['id']}" for item in running.items()]
            said = [running.api.get(path).content for path in paths]
    said += [running.log.encode(), *(message.topic.encode() + message.payload for message in inbox.heard)]
    said += [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert not [text for text in said for secret in (b"s3cret", b"se#cret", b"se%23cret", b"d/e:f") if secret in text]
    assert "Traceback" not in running.log
