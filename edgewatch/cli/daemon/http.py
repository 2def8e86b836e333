"""The daemon's HTTP server: the web app, with metrics and health beside it."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from fastapi.security.utils import get_authorization_scheme_param
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy.exc import DBAPIError

from edgewatch.integrations.metrics import METRICS_SCOPE, Metrics
from edgewatch.storage.database.access import find_secret
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import SecretKind
from edgewatch.storage.errors import StoreAwayError

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")


def add_monitoring(app: FastAPI, metrics: Metrics, not_ready: Callable[[], str | None]) -> None:
    """The probes need no login, so they say nothing of cameras. Metrics hold live counts, and need a token."""
    accepted: set[str] = set()

    def is_valid(store: Store, token: str) -> bool:
        # Monitoring must go on while the database is away, so its last word on each token is kept.
        with suppress(StoreAwayError, DBAPIError), store.reading() as session:
            is_known = find_secret(session, SecretKind.TOKEN, token, METRICS_SCOPE)
            (accepted.add if is_known else accepted.discard)(token)
        return token in accepted

    @app.get("/metrics", include_in_schema=False)
    def scrape(request: Request) -> Response:
        scheme, token = get_authorization_scheme_param(request.headers.get("Authorization"))
        if not (
            _is_from_this_machine(request) or (scheme.lower() == "bearer" and is_valid(app.state.context.store, token))
        ):
            words = "Send a token. `edgewatch tokens create NAME --metrics-only` makes one.\n"
            return PlainTextResponse(words, 401, {"WWW-Authenticate": "Bearer"})
        return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz", include_in_schema=False)
    async def readiness() -> Response:
        why = not_ready()
        return PlainTextResponse(f"{why or 'ready'}\n", 503 if why else 200)


def _is_from_this_machine(request: Request) -> bool:
    """A proxy on this machine also connects from loopback. nginx gives itself away by its headers or by HTTP/1.0."""
    is_forwarded = any(name.startswith(_PROXY_HEADERS) for name in request.headers)
    if is_forwarded or request.scope["http_version"] == "1.0" or request.client is None:
        return False
    # The name that was asked for counts too: a web page can point its own name at 127.0.0.1.
    return _is_loopback(request.client.host) and _is_loopback(request.url.hostname or "")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


class Server(uvicorn.Server):
    """Uvicorn on a socket that is already open, stopped by the daemon."""

    def __init__(self, app: FastAPI, listener: socket.socket) -> None:
        # Longer than clients and proxies keep an idle connection, or it can close just as they use it again.
        options = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_keep_alive=75, timeout_graceful_shutdown=1
        )
        super().__init__(options)
        self._listener = listener

    async def serve_until_told(self) -> None:
        await self.serve([self._listener])

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The daemon handles them, because the server is only one of the things to stop."""
        yield
