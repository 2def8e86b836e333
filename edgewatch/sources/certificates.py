"""Knowing that a camera is the one it was, before it is sent a password.

Cameras sign their own certificates, so the first one that an address shows is remembered, as SSH does with hosts.
"""

import os
import re
import socket
import ssl
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from edgewatch.sources.source import SourceError
from edgewatch.sources.urls import CameraUrl

CERTIFICATES = "certificates"
"""The folder, in the data directory."""
UNVERIFIED = "its certificate could not be verified. If that lasts, set `check_certificate: false`"
TLS_PORTS = {"rtsps": 322, "https": 443}

_NO_CHECK_TIME = 0x200000
"""OpenSSL's flag. Cameras keep a certificate for life, whatever its dates say."""


@dataclass(frozen=True)
class Trust:
    """What a connection may accept, said to each of the two libraries that connect."""

    ffmpeg: dict[str, str] = field(default_factory=lambda: {"tls_verify": "0"})
    httpx: ssl.SSLContext | bool = False


def trust_in(url: CameraUrl, folder: Path, timeout: float) -> Trust:
    """A certificate that an authority vouches for, or else only the remembered one."""
    parts = urlsplit(url.without_login)
    host, port = parts.hostname or "", parts.port or TLS_PORTS[url.scheme]
    file = folder / re.sub(r"[^\w.-]", "_", f"{host}_{port}.pem")
    try:
        try:
            shown, is_vouched_for = _shown_by(host, port, ssl.create_default_context(), timeout), True
        except (ssl.SSLError, ConnectionResetError):
            shown, is_vouched_for = _shown_by(host, port, _lenient_context(), timeout), False
    except OSError:
        return _authorities()  # The connection itself will say what is wrong.
    if not file.exists():
        _remember(shown, file)
    if is_vouched_for:
        return _authorities()
    if file.read_text().split() != shown.split():
        raise SourceError(
            "its certificate is not the one that it showed before, so it was sent no login. "
            f"If you replaced or reset the camera, delete {CERTIFICATES}/{file.name} in the data directory"
        )
    return _only(shown, file)


def _shown_by(host: str, port: int, context: ssl.SSLContext, timeout: float) -> str:
    with (
        socket.create_connection((host, port), timeout) as plain,
        context.wrap_socket(plain, server_hostname=host) as tls,
    ):
        return ssl.DER_cert_to_PEM_cert(tls.getpeercert(binary_form=True) or b"")


def _remember(certificate: str, file: Path) -> None:
    try:
        file.parent.mkdir(exist_ok=True)
        with file.with_suffix(f".{threading.get_ident()}.part").open("w") as unfinished:
            unfinished.write(certificate)
            unfinished.flush()
            os.fsync(unfinished.fileno())
        Path(unfinished.name).replace(file)
    except OSError as error:
        raise SourceError(f"its certificate cannot be saved in {file.parent}: {error.strerror}") from None


def _lenient_context() -> ssl.SSLContext:
    """Takes any certificate, and the old protocols and small keys of cameras that get no updates."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def authorities_for_ffmpeg() -> dict[str, str]:
    # The FFmpeg in PyAV's wheels looks for them where its build machine kept them.
    bundle = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": bundle} if bundle else {})


def _authorities() -> Trust:
    return Trust(authorities_for_ffmpeg(), ssl.create_default_context())


def _only(certificate: str, file: Path) -> Trust:
    context = _lenient_context()
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _NO_CHECK_TIME
    context.load_verify_locations(cadata=certificate)
    if name := _name_for_ffmpeg(certificate):
        return Trust({"tls_verify": "1", "ca_file": str(file), "verifyhost": name}, context)
    return Trust(httpx=context)


def _name_for_ffmpeg(pem: str) -> str | None:
    """FFmpeg holds a server to a certificate only if that is in date and has a name that GnuTLS takes for a host's."""
    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
        extensions = {type(extension.value): extension.value for extension in certificate.extensions}
        common = [str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    except (ValueError, x509.DuplicateExtension, x509.InvalidVersion):
        return None
    if not certificate.not_valid_before_utc < datetime.now(UTC) < certificate.not_valid_after_utc:
        return None
    others = extensions.get(x509.SubjectAlternativeName, ())
    names = [str(name.value) for name in others if isinstance(name, x509.DNSName | x509.IPAddress)]
    server = ExtendedKeyUsageOID.SERVER_AUTH
    if not names and len(common) == 1 and server in extensions.get(x509.ExtendedKeyUsage, [server]):
        names = [name for name in common if ":" not in name and re.search("[A-Za-z]", name)]
    return next((name for name in names if name.isascii()), None)
