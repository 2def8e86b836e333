"""Serving the pages for `corpus open`, which starts at one set's Explore page."""

import os
import sys
import webbrowser
from threading import Thread
from urllib.parse import quote

import uvicorn

from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.store import Store
from edgewatch.web.app import create_app, first_login
from edgewatch.web.serving import listen


def serve_set(settings: Settings, set_id: str, *, browser: bool, any_port: bool) -> None:
    """With `any_port`, a free port stands in for one that is taken."""
    try:
        listener = listen(settings.web)
    except EdgewatchError:
        if not any_port:
            raise
        settings = settings.model_copy(update={"web": settings.web.model_copy(update={"port": 0, "public_url": None})})
        listener = listen(settings.web)
    with listener:
        store, page = Store.open(settings, create=True), f"explore?set={set_id}"
        base_url = settings.web.base_url(listener.getsockname()[1])
        link = first_login(store, base_url)
        address = f"{link}?next={quote(page, safe='')}" if link else f"{base_url}/#/{page}"
        print(f"{'Create a login and see' if link else 'See'} the set at {address}\nCtrl-C stops.", file=sys.stderr)
        # With no screen, Python would start a text browser in this terminal.
        if browser and (sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(create_app(store, settings, {}), log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])
