"""A camera on loopback whose one picture holds a secret, and a reload of the daemon that watches it."""

import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from edgewatch.core.pictures import encode_jpeg
from tests.support.privacy import scene


@contextmanager
def snapshot_camera():
    jpeg = encode_jpeg(scene())

    class Snapshot(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "image/jpeg")
            self.end_headers()
            self.wfile.write(jpeg)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Snapshot) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield {"source": f"http://127.0.0.1:{server.server_port}/snapshot.jpg", "interval": 0.25}
        finally:
            server.shutdown()


def reload(running, text, says):
    before = running.log.count(says)
    running.config.write_text(text)
    running.process.send_signal(signal.SIGHUP)
    running.wait_for(lambda: running.log.count(says) > before, says)
