"""A relay to a server on loopback, which a test can pull out."""

import selectors
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Cable(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.server_port = urlsplit(url).port
        self.url = url.replace(f":{self.server_port}", f":{self.server_address[1]}")
        self.fault = None
        """With "silent" all that is sent is lost and the sockets stay open. With "closed" it hangs up."""


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        cable = self.server
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", cable.server_port)) as server,
            selectors.DefaultSelector() as ends,
        ):
            for end, other in ((server, self.request), (self.request, server)):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                ends.register(end, selectors.EVENT_READ, other)
            has_lost = False
            while True:
                for key, _ in ends.select(0.2):
                    if not (data := key.fileobj.recv(65536)):
                        return
                    if not (has_lost := has_lost or bool(cable.fault)):
                        key.data.sendall(data)
                if cable.fault == "closed" or (has_lost and not cable.fault):
                    return


@contextmanager
def cable_to(url):
    with Cable(url) as cable:
        threading.Thread(target=cable.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield cable
        finally:
            cable.fault = "closed"
            cable.shutdown()
