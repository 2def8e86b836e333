"""What happens to every request before it is routed: the sub-path, the limits, and the protective headers."""

import re
from itertools import accumulate

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 1_000_000
DEEPEST_NESTING = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# Streamed to disk by its route, after the login is checked and under a limit of its own.
_UPLOAD = re.compile(r"/api/cameras/[^\0]+/labels")
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class SubPath:
    """Serves the app under `prefix` as well as at the root, so a proxy may strip its sub-path or pass it on."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if self._prefix and path == self._prefix:
            # The pages' relative addresses need the closing slash.
            return await RedirectResponse(f"{path}/")(scope, receive, send)
        if self._prefix and path.startswith(f"{self._prefix}/"):
            scope = {**scope, "path": path.removeprefix(self._prefix)}
        return await self._app(scope, receive, send)


class ProtectiveHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store" if scope["path"].startswith("/api/") else "no-cache")
            await send(message)

        await self._app(scope, receive, send_with_headers)


class RequestLimits:
    """Refuses a body that is too large or too deep before anything parses it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"] == "PUT" and _UPLOAD.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        body = bytearray()
        try:
            async for chunk in Request(scope, receive).stream():
                body += chunk
                if len(body) > LARGEST_BODY:
                    break
        except ClientDisconnect:
            return None
        if refusal := _refusal(scope, body):
            return await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send)


def _refusal(scope: Scope, body: bytearray) -> tuple[int, str] | None:
    if len(body) > LARGEST_BODY:
        return 413, f"A request body can hold {LARGEST_BODY:,} bytes."
    steps = (1 if bracket in b"[{" else -1 for bracket in re.sub(rb"[^\[\]{}]+", b"", _JSON_STRING.sub(b"", body)))
    if any(depth > DEEPEST_NESTING for depth in accumulate(steps)):
        return 400, f"JSON can nest {DEEPEST_NESTING} levels deep."
    # PostgreSQL cannot compare or store it.
    if "\0" in scope["path"] or b"%00" in scope["query_string"] or rb"\u0000" in body.replace(rb"\\", b""):
        return 400, "Text cannot hold the NUL character."
    return None
