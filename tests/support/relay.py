"""A TCP relay between edgewatch and an RTSP server on loopback, whose faults a test can script."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.server_port = server_port
        self.edit_rtp = lambda packet: packet
        """Gives the RTP packet to send on, or None to lose it."""
        self.silent = False
        """Send nothing at all, but keep the socket open."""
        self.requests = b""
        self.connections = 0
        self.open_connections = set()

    def url(self, path="camera"):
        return f"rtsp://127.0.0.1:{self.server_address[1]}/{path}"


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        relay.connections += 1
        relay.open_connections.add(self)
        with socket.create_connection(("127.0.0.1", relay.server_port)) as server:
            threading.Thread(target=self._answer, args=(server,), daemon=True).start()
            with suppress(OSError):
                while request := self.request.recv(65536):
                    relay.requests += request
                    server.sendall(request)
                server.shutdown(socket.SHUT_RDWR)
        relay.open_connections.discard(self)

    def _answer(self, server):
        with suppress(OSError), server.makefile("rb") as answers:
            while first := answers.read(1):
                message = self._interleaved(answers) if first == b"$" else first + _rest_of_response(answers)
                if not self.server.silent:
                    self.request.sendall(message)
            self.request.shutdown(socket.SHUT_RDWR)

    def _interleaved(self, answers):
        channel, length = answers.read(1), int.from_bytes(answers.read(2))
        packet = answers.read(length)
        if channel == b"\0" and (packet := self.server.edit_rtp(packet)) is None:
            return b""
        return b"$" + channel + len(packet).to_bytes(2) + packet


def _rest_of_response(answers):
    text, length = b"", 0
    while (line := answers.readline()).strip():
        text += line
        if line.lower().startswith(b"content-length"):
            length = int(line.split(b":")[1])
    return text + line + answers.read(length)


@contextmanager
def relay_to(server_port):
    with Relay(server_port) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
