"""Stand-ins on loopback for an ONVIF camera, and for its answer to WS-Discovery."""

import base64
import hashlib
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from xml.etree import ElementTree

from edgewatch.cameras import discovery

_ENVELOPE = """<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:t="http://www.onvif.org/ver10/schema"
xmlns:d="http://www.onvif.org/ver10/device/wsdl" xmlns:m="http://www.onvif.org/ver10/media/wsdl"
xmlns:e="http://www.onvif.org/ver10/error" xmlns:w="http://schemas.xmlsoap.org/ws/2005/04/discovery">
<s:Body>{}</s:Body></s:Envelope>"""
_REFUSAL = """<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>e:NotAuthorized</s:Value></s:Subcode>
</s:Code><s:Reason><s:Text xml:lang="en">The security token was not accepted</s:Text></s:Reason></s:Fault>"""
_TIME = """<d:SystemDateAndTime><t:DateTimeType>Manual</t:DateTimeType><t:DaylightSavings>false</t:DaylightSavings>
<t:UTCDateTime><t:Time><t:Hour>0</t:Hour><t:Minute>0</t:Minute><t:Second>0</t:Second></t:Time>
<t:Date><t:Year>2000</t:Year><t:Month>1</t:Month><t:Day>1</t:Day></t:Date></t:UTCDateTime></d:SystemDateAndTime>"""
_PROFILE = """<m:Profiles token="{0}"><t:Name>{0}</t:Name><t:VideoEncoderConfiguration token="{0}"><t:Name>{0}</t:Name>
<t:UseCount>1</t:UseCount><t:Encoding>H264</t:Encoding><t:Resolution><t:Width>{1}</t:Width><t:Height>{2}</t:Height>
</t:Resolution></t:VideoEncoderConfiguration></m:Profiles>"""
_MATCH = """<w:ProbeMatches><w:ProbeMatch><w:Scopes>{scopes}</w:Scopes>
<w:XAddrs>http://[::1]/onvif/device_service http://{host}/onvif/device_service</w:XAddrs></w:ProbeMatch>
</w:ProbeMatches>"""
SCOPES = "onvif://www.onvif.org/name/Acme%20Dome onvif://www.onvif.org/hardware/D4"


class _Device(BaseHTTPRequestHandler):
    """Its clock has never been set, and it refuses a login that is not dated by that clock, as cameras do."""

    def do_POST(self):
        request = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
        action, streams = request.find("{*}Body")[0].tag.rpartition("}")[2], self.server.streams
        service = (
            f"<d:Namespace>http://www.onvif.org/ver10/media/wsdl</d:Namespace><d:XAddr>{self.server.url}</d:XAddr>"
        )
        url = streams.get(request.findtext(".//{*}ProfileToken"), [""])[0]
        prefix, content = {
            "GetSystemDateAndTime": ("d", _TIME),
            "GetServices": ("d", f"<d:Service>{service}</d:Service>"),
            "GetProfiles": ("m", "".join(_PROFILE.format(name, *size) for name, (_, size) in streams.items())),
            "GetStreamUri": ("m", f"<m:MediaUri><t:Uri>{url}</t:Uri></m:MediaUri>"),
        }.get(action, ("d", None))
        is_allowed = content is not None and (action == "GetSystemDateAndTime" or self._has_login(request))
        body = f"<{prefix}:{action}Response>{content}</{prefix}:{action}Response>" if is_allowed else _REFUSAL
        self.send_response(200 if is_allowed else 400)
        self.send_header("Content-Type", "application/soap+xml")
        self.end_headers()
        self.wfile.write(_ENVELOPE.format(body).encode())

    def _has_login(self, request):
        user, digest, nonce, created = (
            request.findtext(f".//{{*}}{name}", "") for name in ("Username", "Password", "Nonce", "Created")
        )
        proof = hashlib.sha1(base64.b64decode(nonce) + created.encode() + self.server.login[1].encode()).digest()
        return (user, digest, created[:4]) == (self.server.login[0], base64.b64encode(proof).decode(), "2000")

    def log_message(self, *_):
        pass


@contextmanager
def onvif_camera(login, streams):
    """Gives its host and port. `streams` has a URL and a size for each profile's name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Device) as server:
        host = f"127.0.0.1:{server.server_port}"
        server.login, server.streams, server.url = login, streams, f"http://{host}/onvif/media"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield host
        finally:
            server.shutdown()


def probe_match(host, scopes=SCOPES):
    return _ENVELOPE.format(_MATCH.format(host=host, scopes=scopes)).encode()


@contextmanager
def discoverable(monkeypatch, *answers):
    """Sends this process's probes to a socket on loopback, and none to the network. Gives the probes that came."""
    probes = []

    def answer():
        while (probe := listener.recvfrom(65535))[0]:
            probes.append(probe[0])
            for datagram in answers:
                listener.sendto(datagram, probe[1])

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        monkeypatch.setattr(discovery, "_GROUP", listener.getsockname())
        loopback = SimpleNamespace(ips=[SimpleNamespace(ip="127.0.0.1")])
        monkeypatch.setattr(discovery.ifaddr, "get_adapters", lambda: [loopback])
        (thread := threading.Thread(target=answer)).start()
        try:
            yield probes
        finally:
            listener.sendto(b"", listener.getsockname())
            thread.join()
