"""The two ways in which a message leaves: Apprise, and a signed webhook. No error quotes an address."""

import base64
import binascii
import hmac
import json
import logging
import re
import time
from typing import Any, Protocol
from urllib.parse import unquote

import httpx

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.notifications.messages import Message
from edgewatch.integrations.saved import Target

_TIMEOUT_SECONDS = 15
_ABOUT_THE_CONTENT = (400, 413, 415, 422)
_GROUP_MENTION = re.compile(r"@(?=(everyone|here|channel|all|room)\b)", re.IGNORECASE)
_CAUSE = re.compile(
    r"(?<=\d\] )[A-Z][a-z ]+|certificate verify failed[\w:, -]*|timed out|(?<=\d, b')[^']+|STARTTLS[\w ]+"
)
"""What the network, TLS or a mail server said. Apprise logs it only for debugging, amid addresses."""
_ON_THIS_MACHINE = ("blink1", "dbus", "gnome", "glib", "macosx", "swiftdialog", "syslog", "windows")
"""The Apprise plugins that run a program or use a device."""

# These log whole addresses, tokens included.
for _library in ("apprise", "urllib3.connectionpool"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())
logging.getLogger("apprise").setLevel(logging.DEBUG)  # For `_CAUSE`.
logging.getLogger("httpx").setLevel(logging.WARNING)


class NotSentError(EdgewatchError):
    """A target did not take a message."""


class RejectedError(NotSentError):
    """The target answered, and it may be this message that it objects to."""


class Channel(Protocol):
    """A connection to one target."""

    service: str

    def send(self, message: Message) -> None: ...


def open_channel(target: Target) -> Channel:
    """Checks the address, and contacts nobody."""
    settings = target.settings
    if target.problem:
        raise NotSentError(target.problem)
    if settings.webhook and settings.secret:
        return Webhook(settings.webhook.get_secret_value(), settings.secret.get_secret_value())
    assert settings.url is not None
    return AppriseChannel(settings.url.get_secret_value(), is_from_config=target.is_from_config)


class AppriseChannel:
    """One of Apprise's services. An address that was typed in a page gets no file or program of this machine."""

    def __init__(self, url: str, *, is_from_config: bool) -> None:
        import apprise  # Its plugins take a second to load, which a site without them should not pay.

        asset = apprise.AppriseAsset(
            app_id="edgewatch",
            app_desc="edgewatch",
            image_url_mask="",
            image_url_logo="",
            image_path_mask=False,
            async_mode=False,
            reject_path=None if is_from_config else "*",
        )
        service = apprise.Apprise.instantiate(url, asset=asset)
        if service is None or (not is_from_config and type(service).__module__.endswith(_ON_THIS_MACHINE)):
            raise NotSentError(
                "That address names no service that can be used, or lacks a part. One for ntfy looks like"
                " ntfys://ntfy.sh/TOPIC. For a plain web address, choose a webhook."
            )
        self.service = str(service.service_name)
        self._url, self._apprise = url, apprise.Apprise(service, asset=asset)
        self._takes_pictures = service.attachment_support

    def send(self, message: Message) -> None:
        from apprise import NotifyFormat
        from apprise.attachment.memory import AttachMemory

        picture = message.picture if self._takes_pictures else None
        with self._apprise.notify(
            _unmentioning(f"{message.text}\n{message.url}"),
            _unmentioning(message.title),
            body_format=NotifyFormat.TEXT,
            log_level=logging.DEBUG,
            attach=AttachMemory(picture, "picture.jpg", "image/jpeg") if picture else None,
        ) as result:
            if not result:
                logs = list(result.logs())
                warnings = [entry.message for entry in logs if entry.level in ("WARNING", "ERROR")]
                causes = [
                    cause for entry in logs if "Exception" in entry.message for cause in _CAUSE.findall(entry.message)
                ]
                said = _without(self._url, (causes or warnings or ["it gave no reason"])[-1])
                raise RejectedError(f"{self.service} did not take the message: {said[:300].rstrip('.')}.")


class Webhook:
    """Posts JSON, signed as the Standard Webhooks specification says."""

    service = "Webhook"

    def __init__(self, url: str, secret: str) -> None:
        self._url = url
        try:
            is_encoded = secret.startswith("whsec_")
            self._key = base64.b64decode(secret.removeprefix("whsec_") + "==") if is_encoded else secret.encode()
        except (binascii.Error, ValueError):
            raise NotSentError("A signing secret that starts with whsec_ must go on in Base64.") from None

    def send(self, message: Message) -> None:
        body, now = json.dumps(_webhook_body(message)).encode(), str(int(time.time()))
        signature = hmac.digest(self._key, f"{message.id}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            with httpx.stream("POST", self._url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
                status = response.status_code
        except httpx.TimeoutException:
            raise NotSentError(f"The webhook did not answer within {_TIMEOUT_SECONDS} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise NotSentError(
                f"The webhook cannot be reached: {_without(self._url, str(error)).rstrip('.')}."
            ) from None
        if not response.is_success:
            advice = " Redirects are not followed, so give the final address." if response.is_redirect else ""
            kind = RejectedError if status in _ABOUT_THE_CONTENT else NotSentError
            raise kind(f"The webhook answered {status} {httpx.codes.get_reason_phrase(status)}.{advice}")


def _webhook_body(message: Message) -> dict[str, Any]:
    def encoded(jpeg: bytes | None) -> str | None:
        return base64.b64encode(jpeg).decode() if jpeg else None

    body = {key: getattr(message, key) for key in ("id", "type", "title", "text", "url", "late")}
    if message.notices:
        return body | {"events": [notice.payload | {"picture": encoded(notice.picture)} for notice in message.notices]}
    return body | {"events": [], "picture": encoded(message.picture), "digest": message.digest}


def _unmentioning(text: str) -> str:
    """A camera named @everyone must not ring every phone of a chat."""
    return _GROUP_MENTION.sub("@\u200b", text)


def _without(url: str, text: str) -> str:
    """Any part of an address but its scheme and its keys may be the secret."""
    pieces = re.split(r"[?&]\w+=|[/:@?&=#,\s]+", url.partition("://")[2])
    for piece in sorted({*pieces, *map(unquote, pieces)} - {""}, key=len, reverse=True):
        pattern = re.escape(piece) if len(piece) > 5 else rf"(?<!\w){re.escape(piece)}(?!\w)"
        text = re.sub(pattern, "***", text, flags=re.IGNORECASE)
    return text
