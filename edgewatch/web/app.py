"""The web app: the API under /api, and the pages that use it."""

import mimetypes
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from edgewatch.config import Settings
from edgewatch.core.types import LiveCamera
from edgewatch.storage.database import access
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import SecretKind
from edgewatch.web.api import (
    camera_setup,
    cameras,
    clips,
    commands,
    digest,
    erasing,
    explore,
    frames,
    health,
    history,
    items,
    labels,
    live,
    login,
    models,
    notifications,
    rules,
    sources,
    system,
    teaching,
    users,
    verdicts,
)
from edgewatch.web.context import Context, logged_in
from edgewatch.web.failures import Failure, explain_failures
from edgewatch.web.middleware import ProtectiveHeaders, RequestLimits, SubPath

_STATIC = Path(__file__).with_name("static")
_ROUTERS = [
    items.router,
    verdicts.router,
    frames.router,
    clips.router,
    cameras.router,
    camera_setup.router,
    sources.router,
    system.router,
    health.router,
    rules.router,
    commands.router,
    erasing.router,
    models.router,
    labels.router,
    teaching.router,
    live.router,
    explore.router,
    notifications.router,
    digest.router,
    history.router,
    users.router,
    login.router,
]


def create_app(store: Store, settings: Settings, live: Mapping[str, LiveCamera]) -> FastAPI:
    """`live` holds the cameras that this process watches, and may change while the app runs."""
    app = FastAPI(
        title="edgewatch",
        version=version("edgewatch"),
        summary="Everything that the pages do. Boxes and zones are in the source's pixels; times are ISO 8601.",
        servers=[{"url": ".."}],
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = Context(store, settings, live)

    api = APIRouter(prefix="/api", responses={"4XX": {"model": Failure, "description": "Refused, and why."}})
    api.include_router(login.open_router)
    for router in _ROUTERS:
        api.include_router(router, dependencies=[Depends(logged_in)])

    @api.get("/openapi.json", dependencies=[Depends(logged_in)], tags=["API"])
    def describe_api() -> dict[str, Any]:
        """This description, as OpenAPI."""
        return app.openapi()

    app.include_router(api)
    _add_pages(app)
    explain_failures(app)
    app.add_middleware(RequestLimits)
    app.add_middleware(ProtectiveHeaders)
    app.add_middleware(SubPath, prefix=unquote(urlsplit(settings.web.public_url or "").path))
    return app


def first_login(store: Store, base_url: str) -> str | None:
    """The one-time link that creates the first admin, or None once there is one."""
    with store.writing() as session:
        if access.has_admin(session):
            return None
        return access.link_url(base_url, access.issue_secret(session, SecretKind.LINK, None))


def _add_pages(app: FastAPI) -> None:
    # Windows takes this from its registry, often as text/plain, which browsers refuse for a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def index() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> RedirectResponse:
        return RedirectResponse("./#/api")
