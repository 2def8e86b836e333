"""Where this machine finds the streams and the broker that Frigate's config names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.config_file import FrigateConfig
from edgewatch.integrations.frigate.variables import Variables
from edgewatch.sources import is_url
from edgewatch.sources.urls import CameraUrl

_ADDRESS = re.compile(r"(?P<host>\[.*?\]|[^:/?]*)(?::(?P<port>\d+))?(?P<path>.*)", re.DOTALL)
_FRIGATES_MACHINE = re.compile(
    r"localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1?\]?|host\.(docker|containers)\.internal|172\.17\.0\.1|core[-_]mosquitto"
)
_REDRAWING = re.compile(r"#rotate=(?!0\b)|transpose|[hv]flip|crop=|rotate=\w*PI|v360|lenscorrection")
"""In a go2rtc source, the options and FFmpeg filters that move things within the picture."""
_RTSP_PORT = "8554"


@dataclass(frozen=True)
class Stream:
    """One way to a camera's pictures."""

    url: str = field(repr=False)
    restreamed: bool
    detected: bool
    """Whether Frigate detects on it, so that its size is that of Frigate's pixels."""


class Addresses:
    """Translates the addresses in Frigate's config into those that work from this machine."""

    def __init__(self, config: FrigateConfig, variables: Variables, frigate_host: str) -> None:
        self._config, self._variables, self._host = config, variables, frigate_host
        self.url_host = f"[{frigate_host}]" if ":" in frigate_host else frigate_host

    def streams(self, name: str) -> list[Stream]:
        """The ways to a camera, best first: restreams, then a session on the camera itself."""
        camera = self._config.cameras[name]
        inputs = sorted(camera.ffmpeg.inputs, key=lambda one: "detect" not in one.roles)
        shown = [camera.live.stream_name, *camera.live.streams.values(), name]
        names = [self._restream_of(one.path) for one in inputs]
        # Frigate's zones and boxes fit only the picture that it detects on.
        if self.is_redrawn(name):
            return [Stream(self._restream_url(names[0] or ""), True, True)]
        names = [None if self._redraws(stream) else stream for stream in names]
        names += [stream for stream in shown if stream in self._config.go2rtc.streams and not self._redraws(stream)]
        restreams = [
            Stream(self._restream_url(stream), True, stream == names[0]) for stream in dict.fromkeys(names) if stream
        ]
        if not self._is_restream(inputs[0].path):
            direct = [(inputs[0].path, False)]
        else:
            direct = [(source, True) for source in self._sources_of(names[0] or "")]
        usable = [(url, encoded) for url, encoded in direct if not restreams or self._variables.knows_all(url)]
        filled = [(self._variables.fill(url), encoded) for url, encoded in usable[:1]]
        return restreams + [Stream(self._direct(url, encoded), False, True) for url, encoded in filled if is_url(url)]

    def is_redrawn(self, name: str) -> bool:
        """Whether Frigate detects on a picture that go2rtc has turned or cropped, which the camera cannot give."""
        inputs = self._config.cameras[name].ffmpeg.inputs
        return any(self._redraws(self._restream_of(one.path)) for one in inputs if "detect" in one.roles)

    def brokers(self, config_folder: Path) -> list[dict[str, Any]]:
        """`mqtt` sections, likeliest first. A name with no dot may be a container's, which only Frigate can look up."""
        mqtt, fill = self._config.mqtt, self._variables.fill
        if not (mqtt.enabled and mqtt.host):
            return []
        section: dict[str, Any] = {"port": mqtt.port}
        if mqtt.user:
            section |= {"username": fill(mqtt.user), "password": fill(mqtt.password or "")}
        if mqtt.tls_ca_certs:
            files = {"ca_file": mqtt.tls_ca_certs, "cert_file": mqtt.tls_client_cert, "key_file": mqtt.tls_client_key}
            section |= {"tls": True} | {key: _outside(file, config_folder) for key, file in files.items() if file}
        host = fill(mqtt.host)
        hosts = [self._host] if _FRIGATES_MACHINE.fullmatch(host) else [host] if "." in host else [host, self._host]
        return [{"host": one} | section for one in dict.fromkeys(hosts)]

    def _is_restream(self, path: str) -> bool:
        url, address = self._parts(path)
        is_frigate = _FRIGATES_MACHINE.fullmatch(address["host"]) or address["host"] == self.url_host
        is_known = _stream_name(address["path"]) in self._config.go2rtc.streams
        return url.scheme == "rtsp" and address["port"] == self._port and bool(is_frigate or is_known)

    def _restream_of(self, path: str) -> str | None:
        """The go2rtc stream that an input reads, or that carries the same stream of the camera."""
        url, address = self._parts(path)
        if self._is_restream(path):
            return _stream_name(address["path"])
        for name in self._config.go2rtc.streams:
            sources = list(self._sources_of(name))
            # A placeholder for a whole URL has no address to compare.
            if path in sources or (url.address and any(self._parts(s)[0].address == url.address for s in sources)):
                return name
        return None

    def _redraws(self, stream: str | None) -> bool:
        return any(_REDRAWING.search(str(source)) for source in self._config.go2rtc.streams.get(stream or "", []))

    def _sources_of(self, stream: str) -> Iterator[str]:
        """The URLs that give the same picture as the stream."""
        for source in [] if self._redraws(stream) else self._config.go2rtc.streams.get(stream, []):
            # go2rtc's own options follow a #.
            url = str(source).removeprefix("ffmpeg:").partition("#")[0]
            url = re.sub("^rtspx:", "rtsps:", url)
            if re.match(r"(rtsps?|rtmp|https?)://|\{FRIGATE_", url) and not self._is_restream(url):
                yield url

    def _restream_url(self, stream: str) -> str:
        rtsp, fill = self._config.go2rtc.rtsp, self._variables.fill
        url = CameraUrl("rtsp", f"{self.url_host}:{self._port}/{quote(stream)}", fill(rtsp.username) or None)
        return url.with_login(fill(rtsp.password) if rtsp.username else "")

    def _direct(self, text: str, encoded: bool) -> str:
        """Frigate encodes the password of an input itself, while go2rtc needs it written encoded."""
        url = CameraUrl.parse(text)
        host = _split(url.address)["host"]
        if _FRIGATES_MACHINE.fullmatch(host):
            url = replace(url, address=self.url_host + url.address.removeprefix(host))
        return url.with_login(url.passwords[0 if encoded else -1])

    def _parts(self, text: str) -> tuple[CameraUrl, re.Match[str]]:
        url = CameraUrl.parse(self._variables.fill_known(text))
        return url, _split(url.address)

    @property
    def _port(self) -> str:
        return self._config.go2rtc.rtsp.listen.rpartition(":")[2] or _RTSP_PORT


def bare_host(typed: str) -> str:
    """The host alone, though people paste the address of Frigate's pages."""
    address = typed.strip().rpartition("://")[2]
    host = address if address.count(":") > 1 and "[" not in address else _split(address)["host"].strip("[]")
    if not re.fullmatch(r"[\w.:-]{1,253}", host) or "@" in address:
        raise EdgewatchError("Give Frigate's host as a name or an address, such as 192.168.1.10.")
    return host


def _split(address: str) -> re.Match[str]:
    match = _ADDRESS.fullmatch(address)
    assert match is not None
    return match


def _stream_name(path: str) -> str:
    return unquote(path.partition("?")[0].strip("/"))


def _outside(file: str, config_folder: Path) -> str:
    """In Frigate's container, the folder of its config is /config."""
    return str(config_folder.absolute() / file.removeprefix("/config/"))
