"""The real daemon, with no detector yet, and a stand-in for the model hub on loopback."""

import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from huggingface_hub import hf_hub_download

from edgewatch.inference.builtin import BUILT_INS, built_in_graph
from edgewatch.runtime import detector_loader
from tests.support.daemon import daemon
from tests.support.processes import free_port
from tests.support.streams import mediamtx, numbered_frame, write_clip

EMBEDDER, DETECTOR = BUILT_INS["resnet18"], BUILT_INS["detr-resnet-50"]


def wait_less():
    """As a daemon's `sources`. The hub's client pauses for 23 s between its own tries, and the daemon for 60 s."""
    from huggingface_hub.utils import _http

    detector_loader._RELOAD_AFTER_SECONDS = 1
    _http.time = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    return {}


@contextmanager
def hub(port, weights):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = self.path == f"/{DETECTOR.repository}/resolve/{DETECTOR.revision}/model.safetensors"
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", DETECTOR.revision)
            self.send_header("ETag", f'"{DETECTOR.sha256}"')
            self.send_header("Content-Length", str(weights.stat().st_size if found else 0))
            self.end_headers()
            return found

        def do_GET(self):
            if self.do_HEAD():
                with weights.open("rb") as file:
                    shutil.copyfileobj(file, self.wfile)

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def test_the_detector_is_fetched_unaided_once_the_hub_is_back(tmp_path, monkeypatch):
    weights = Path(hf_hub_download(DETECTOR.repository, "model.safetensors", revision=DETECTOR.revision))
    built_in_graph(EMBEDDER, None)
    graph, port = EMBEDDER.cached_graph, free_port()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache" / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    EMBEDDER.cached_graph.parent.mkdir(parents=True)
    for file in (graph, graph.with_suffix(".sha256")):
        EMBEDDER.cached_graph.with_name(file.name).symlink_to(file)

    clip = write_clip(tmp_path / "clip.mp4", [numbered_frame(0, (160, 96))] * 20, gop=5)
    with mediamtx(tmp_path) as server, server.publish(clip) as url:
        camera = {"source": url, "interval": 0.5, "rules": [{"name": "Visitor", "label": "person"}]}
        with daemon(tmp_path, {"cameras": {"yard": camera}}, sources=f"{__name__}:wait_less") as running:

            def status():
                return running.api.get("/api/cameras/yard/status").json()["status"]

            running.wait_for(lambda: "Cannot download" in (status()["detector_problem"] or ""), "the hub to be missed")
            running.wait_for_samples("yard", 3)
            running.wait_for(lambda: status()["rules"] == {"Visitor": "blind"}, "the rule to be blind")
            with hub(port, weights):
                running.wait_for(lambda: status()["rules"] == {"Visitor": "clear"}, "the rule to see")
            assert (status()["model"], status()["detector_problem"]) == (DETECTOR.name, None)
    assert "Traceback" not in running.log
    shutil.rmtree(tmp_path / "cache")
