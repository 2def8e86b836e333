"""Alerts as manual events on Frigate's timeline."""

import logging
import queue
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.geometry import to_fractions
from edgewatch.errors import EdgewatchError

logger = logging.getLogger(__name__)

_LABEL = "edgewatch"
_DURATION_SECONDS = 30
_WORTH_POSTING_SECONDS = 30
"""Frigate puts an event at the time it is posted, so a late one would point at the wrong video."""
_RETRY_SECONDS = 2.0
_MOST_WAITING = 1000


class FrigateUnreachableError(EdgewatchError):
    """Trying again may help."""


class FrigateApi:
    def __init__(self, settings: FrigateSettings) -> None:
        self._settings, self._name = settings, f"Frigate at {settings.timeline_url}"
        self._client = httpx.Client(
            base_url=f"{settings.timeline_url}/api", verify=settings.check_certificate, timeout=10, trust_env=False
        )

    def version(self) -> str:
        return self._request("GET", "version").text.strip()[:40]

    def create_event(self, alert: dict[str, Any]) -> None:
        """`alert` is as it goes to MQTT."""
        boxes = to_fractions(alert["regions"], alert["size_wh"]).tolist() if alert.get("regions") else []
        body = {
            "sub_label": alert.get("rule") or alert.get("fault") or "unfamiliar",
            "duration": _DURATION_SECONDS,
            "include_recording": True,
            "draw": {"boxes": [{"box": [x, y, right - x, bottom - y]} for x, y, right, bottom in boxes]},
        }
        self._request("POST", f"events/{quote(alert['camera'], safe='')}/{_LABEL}/create", body)

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, path: str, body: dict[str, Any] | None = None) -> httpx.Response:
        response = self._send(method, path, body)
        if response.status_code == httpx.codes.UNAUTHORIZED and self._log_in():
            response = self._send(method, path, body)
        status = response.status_code
        if response.is_success:
            return response
        if response.is_server_error:
            raise FrigateUnreachableError(f"{self._name} answered with error {status}.")
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise EdgewatchError(f"{self._name} needs an admin's login. Check frigate.username and frigate.password.")
        advice = "frigate.timeline_url" + (", and that the camera has the same name there" if body else "")
        raise EdgewatchError(f"{self._name} answered with error {status}. Check {advice}.")

    def _log_in(self) -> bool:
        username, password = self._settings.username, self._settings.password
        if not password:
            return False
        response = self._send("POST", "login", {"user": username, "password": password.get_secret_value()})
        # As a header it also works over plain HTTP, where a secure cookie is not sent back.
        if token := next(iter(response.cookies.values()), None):
            self._client.headers["Authorization"] = f"Bearer {token}"
        return response.is_success

    def _send(self, method: str, path: str, body: dict[str, Any] | None) -> httpx.Response:
        try:
            return self._client.request(method, path, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "If it is Frigate's own, set frigate.check_certificate to false."
                raise EdgewatchError(f"{self._name} has a certificate that is not trusted. {advice}") from None
            raise FrigateUnreachableError(f"{self._name} cannot be reached: {error}.") from None
        except httpx.HTTPError as error:
            # The event may have been made, so it is not posted again.
            raise EdgewatchError(f"{self._name} did not answer: {error}.") from None


class Timeline(threading.Thread):
    def __init__(self, settings: FrigateSettings) -> None:
        super().__init__(name="frigate-timeline", daemon=True)
        self._api = FrigateApi(settings)
        self._waiting: queue.Queue[tuple[float, dict[str, Any]]] = queue.Queue(_MOST_WAITING)

    def post(self, alert: dict[str, Any]) -> None:
        """Returns at once. Only alerts that have an item mark a moment worth watching."""
        if "item" in alert:
            with suppress(queue.Full):
                self._waiting.put_nowait((time.monotonic() + _WORTH_POSTING_SECONDS, alert))

    def run(self) -> None:
        while True:
            deadline, alert = self._waiting.get()
            try:
                self._post_by(deadline, alert)
            except EdgewatchError as error:
                logger.warning("%s: an alert is not on Frigate's timeline. %s", alert["camera"], error)

    def _post_by(self, deadline: float, alert: dict[str, Any]) -> None:
        why = EdgewatchError("Frigate was too slow with those before it.")
        while time.monotonic() < deadline:
            try:
                return self._api.create_event(alert)
            except FrigateUnreachableError as error:
                why = error
                time.sleep(_RETRY_SECONDS)
        raise why
