"""What a route can ask for: the site that it serves, and who is calling."""

import hashlib
import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from edgewatch.config import Settings
from edgewatch.core.types import LiveCamera
from edgewatch.integrations.metrics import DaemonReport
from edgewatch.storage.database.access import find_secret
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import Role, SecretKind, UserRow
from edgewatch.web.throttle import LoginThrottle

_bearer = HTTPBearer(auto_error=False, description="An API token. The pages use a session cookie instead.")


@dataclass(frozen=True)
class Context:
    """What every route shares: the store, the settings, and the cameras that this process watches."""

    store: Store
    settings: Settings
    live: Mapping[str, LiveCamera]
    throttle: LoginThrottle = field(default_factory=LoginThrottle)
    why_not_saving: Callable[[], str | None] = lambda: None
    """Of the runner that has the `live` cameras."""
    system: Callable[[], DaemonReport] | None = None
    """How that runner is doing. None where this process has no runner."""

    @property
    def cookie_name(self) -> str:
        # Browsers share cookies between the ports of a host, where a demo may run beside the real thing.
        return f"edgewatch_{self.settings.web.port}"


async def _context(request: Request) -> Context:
    return request.app.state.context


Site = Annotated[Context, Depends(_context)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


def csrf_token(session_secret: str) -> str:
    """Only a page that can read the API's answers learns it, so another site cannot send it."""
    return hmac.new(session_secret.encode(), b"csrf", hashlib.sha256).hexdigest()


def logged_in(request: Request, site: Site, bearer: Bearer) -> UserRow:
    cookie = request.cookies.get(site.cookie_name, "")
    with site.store.reading() as session:
        # A single sign-on proxy may add a bearer token of its own, so an unknown one does not rule out the cookie.
        token = find_secret(session, SecretKind.TOKEN, bearer.credentials) if bearer else None
        secret = token or find_secret(session, SecretKind.SESSION, cookie)
    if secret is None or secret.user is None:
        raise HTTPException(401, "Log in, or send a valid API token.", {"WWW-Authenticate": "Bearer"})
    sent = request.headers.get("X-CSRF-Token", "").encode()
    if not (token or request.method in ("GET", "HEAD") or hmac.compare_digest(sent, csrf_token(cookie).encode())):
        raise HTTPException(403, "The X-CSRF-Token header is missing or wrong. Reload the page.")
    return secret.user


User = Annotated[UserRow, Depends(logged_in)]


async def _admin(user: User) -> UserRow:
    if user.role != Role.ADMIN:
        raise HTTPException(403, "Only an admin can do this.")
    return user


Admin = Annotated[UserRow, Depends(_admin)]
