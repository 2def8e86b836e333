"""Serving the app with no cameras."""

import logging
import socket
import sys
import threading
import time

import uvicorn

from edgewatch.config import Settings, WebSettings
from edgewatch.errors import EdgewatchError
from edgewatch.history.indexing import Indexer
from edgewatch.storage.database.store import Store
from edgewatch.web.app import create_app, first_login

logger = logging.getLogger(__name__)

_INDEXING_REST_SECONDS, _AFTER_FAILURE_SECONDS = 0.2, 60


def listen(web: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        listener = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        raise EdgewatchError(f"Cannot listen on {web.host}:{web.port}: {error.strerror}. Try --port.") from None
    # asyncio sets this only on sockets that it made. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_alone(store: Store, settings: Settings) -> None:
    with listen(settings.web) as listener:
        base_url = settings.web.base_url(listener.getsockname()[1])
        app = create_app(store, settings, {})
        print(f"The pages are at {base_url}/", file=sys.stderr)
        if link := first_login(store, base_url):
            print(f"Create the first login at {link}", file=sys.stderr)
        threading.Thread(target=_index_history, args=(store, settings), daemon=True).start()
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _index_history(store: Store, settings: Settings) -> None:
    """What a replay has kept has no daemon to index it."""
    indexer = Indexer(store, settings)
    while True:
        try:
            indexer.step()
        except Exception as error:
            logger.warning("History cannot be indexed for now: %s", error)
            time.sleep(_AFTER_FAILURE_SECONDS)
        time.sleep(_INDEXING_REST_SECONDS)
