"""Serving the app with no cameras."""

import logging
import os
import socket
import sys
import threading
import time
import webbrowser
from urllib.parse import quote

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


def serve_alone(
    store: Store, settings: Settings, page: str = "", *, browser: bool = False, any_port: bool = False
) -> None:
    """Prints the way to `page`, and with `browser` opens it. With `any_port`, a free port replaces a taken one."""
    try:
        listener = listen(settings.web)
    except EdgewatchError:
        if not any_port:
            raise
        settings = settings.model_copy(update={"web": settings.web.model_copy(update={"port": 0, "public_url": None})})
        listener = listen(settings.web)
    with listener:
        base_url = settings.web.base_url(listener.getsockname()[1])
        app, address = create_app(store, settings, {}), f"{base_url}/#/{page}" if page else f"{base_url}/"
        print(f"The pages are at {address}", file=sys.stderr)
        if link := first_login(store, base_url):
            address = f"{link}?next={quote(page, safe='')}" if page else link
            print(f"Create the first login at {address}", file=sys.stderr)
        print("Ctrl-C stops.", file=sys.stderr)
        if browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        threading.Thread(target=_index_history, args=(store, settings), daemon=True).start()
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _has_screen() -> bool:
    """With none, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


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
