"""The daemon's HTTP server: the web app, with metrics and health beside it."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from edgewatch.integrations.metrics import Metrics


def add_monitoring(app: FastAPI, metrics: Metrics, not_ready: Callable[[], str | None]) -> None:
    """These need no login, so they hold no picture and no secret."""

    @app.get("/metrics", include_in_schema=False)
    def scrape() -> Response:
        return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz", include_in_schema=False)
    async def readiness() -> Response:
        why = not_ready()
        return PlainTextResponse(f"{why or 'ready'}\n", 503 if why else 200)


class Server(uvicorn.Server):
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
