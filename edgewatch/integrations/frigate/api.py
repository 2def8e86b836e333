"""The part of Frigate's HTTP API that edgewatch calls."""

from typing import Any
from urllib.parse import quote

import httpx

from edgewatch.config.frigate import FrigateSettings
from edgewatch.errors import EdgewatchError


class FrigateUnreachableError(EdgewatchError):
    """Frigate is down or starting, so trying again may help."""


class FrigateApi:
    """A client that logs in when Frigate asks it to."""

    def __init__(self, settings: FrigateSettings) -> None:
        self._settings, self._name = settings, f"Frigate at {settings.timeline_url}"
        self._client = httpx.Client(
            base_url=f"{settings.timeline_url}/api", verify=settings.check_certificate, timeout=10, trust_env=False
        )

    def version(self) -> str:
        return self._request("GET", "version").text.strip()[:40]

    def role(self) -> str:
        """Of the user that we are logged in as. Before Frigate 0.16 there were only admins."""
        return str(self._read("profile").get("role") or "admin")

    def tracked_classes(self) -> dict[str, set[str]]:
        """By camera. Frigate has taken out the classes that its model lacks."""
        return {name: set(camera.get("objects", {}).get("track", ())) for name, camera in self._cameras().items()}

    def detection_labels(self) -> dict[str, list[str] | None]:
        """Return each camera's `review.detections.labels`. None stands for every class that it tracks."""
        return {name: c.get("review", {}).get("detections", {}).get("labels") for name, c in self._cameras().items()}

    def create_event(self, camera: str, label: str, body: dict[str, Any]) -> None:
        self._request("POST", f"events/{quote(camera, safe='')}/{label}/create", body)

    def close(self) -> None:
        self._client.close()

    def _cameras(self) -> dict[str, Any]:
        return dict(self._read("config").get("cameras", {}))

    def _read(self, path: str) -> dict[str, Any]:
        try:
            return dict(self._request("GET", path).json())
        except (ValueError, TypeError):
            raise EdgewatchError(f"{self._name} did not answer as Frigate. Check frigate.timeline_url.") from None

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
