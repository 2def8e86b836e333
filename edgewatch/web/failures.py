"""Every failure is answered as `{"detail": "a sentence for the user"}`."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import IntegrityError, OperationalError

from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import ConflictError, NotFoundError, StoreAwayError, disk_refusal

log = logging.getLogger(__name__)

_STATUSES = {NotFoundError: 404, ConflictError: 409, StoreAwayError: 503}


class Failure(BaseModel):
    detail: str


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(EdgewatchError)
    async def refused(_: Request, error: EdgewatchError) -> JSONResponse:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        return JSONResponse({"detail": str(error)}, status)

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(ValidationError)
    async def invalid(_: Request, error: RequestValidationError | ValidationError) -> JSONResponse:
        # The default answer repeats the input, which may be a password.
        problems = [
            f"{'.'.join(str(part) for part in problem['loc'] if part != 'body') or 'body'}: {problem['msg']}"
            for problem in error.errors()[:3]
        ]
        return JSONResponse({"detail": "; ".join(problems).replace("Value error, ", "")}, 422)

    @app.exception_handler(IntegrityError)
    async def raced(_: Request, __: IntegrityError) -> JSONResponse:
        return JSONResponse({"detail": "Something else changed this at the same moment. Try again."}, 409)

    @app.exception_handler(OSError)
    async def unsaved(_: Request, error: OSError) -> JSONResponse:
        if not (why := disk_refusal(error)):
            raise error
        return JSONResponse({"detail": f"Nothing was saved: {why}."}, 503)

    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: OperationalError) -> JSONResponse:
        log.warning("The database failed a request: %s", error.orig)
        return JSONResponse({"detail": "The database is busy, full or away, and nothing was saved. Try again."}, 503)
