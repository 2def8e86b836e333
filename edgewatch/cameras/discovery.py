"""Finding ONVIF cameras on the local networks, with one WS-Discovery probe."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import ifaddr

from edgewatch.core.types import new_id

_GROUP = ("239.255.255.250", 3702)
_LISTENING_SECONDS = 3.0
_MOST_FOUND = 1000
_PROBE = """<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
 xmlns:d="http://schemas.xmlsoap.org/ws/2005/04/discovery" xmlns:n="http://www.onvif.org/ver10/network/wsdl">
<s:Header><a:MessageID>urn:uuid:{id}</a:MessageID><a:To>urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To>
<a:Action>http://schemas.xmlsoap.org/ws/2005/04/discovery/Probe</a:Action></s:Header>
<s:Body><d:Probe><d:Types>n:NetworkVideoTransmitter</d:Types></d:Probe></s:Body></s:Envelope>"""


@dataclass(frozen=True, order=True)
class FoundCamera:
    """A device that answered the probe."""

    address: str
    """Where it speaks ONVIF."""
    name: str
    """What it calls itself, which is often its make and model."""


def find_cameras(seconds: float = _LISTENING_SECONDS) -> list[FoundCamera]:
    """The probe goes out on each of this machine's IPv4 networks, and no router passes it on."""
    found: dict[str, FoundCamera] = {}
    own_addresses = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)]
    probe = _PROBE.format(id=new_id()).encode()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 1)
        # Twice, because a datagram may be lost.
        for own in own_addresses * 2:
            with suppress(OSError):  # A network that is down, or has no multicast.
                sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(own))
                sender.sendto(probe, _GROUP)
        deadline = monotonic() + seconds
        while (left := deadline - monotonic()) > 0 and len(found) < _MOST_FOUND:
            sender.settimeout(left)
            with suppress(OSError, ElementTree.ParseError, ValueError, LookupError):
                answer, (host, _) = sender.recvfrom(65535)
                found |= {camera.address: camera for camera in _cameras_in(answer, host)}
    return sorted(found.values())


def _cameras_in(answer: bytes, sender: str) -> list[FoundCamera]:
    cameras = []
    for match in ElementTree.fromstring(answer).iterfind(".//{*}ProbeMatch"):
        scopes = dict(scope.rpartition("/")[::2] for scope in (match.findtext("{*}Scopes") or "").split())
        words = [unquote(scopes.get(f"onvif://www.onvif.org/{kind}", "")) for kind in ("name", "hardware")]
        urls = [urlsplit(url) for url in (match.findtext("{*}XAddrs") or "").split()]
        # Printers and Windows machines answer any probe. A camera lists all of its addresses, some of them unreachable.
        if urls and any(scope.startswith("onvif:") for scope in scopes):
            url = next((url for url in urls if url.hostname == sender), urls[0])
            name = words[0] if words[1] in words[0] else " ".join(words).strip()
            cameras.append(FoundCamera(f"{url.scheme}://{url.netloc}".removeprefix("http://"), name[:100]))
    return cameras
