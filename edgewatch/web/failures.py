"""Every failure is answered as `{"detail": "a sentence for the user"}`."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import IntegrityError, OperationalError

from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import ConflictError, NotFoundError, StoreAwayError, disk_refusal

log = logging.getLogger(__name__)

_STATUSES = {NotFoundError: 404, ConflictError: 409, StoreAwayError: 503}
_PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is not a field that this takes",
    "json_invalid": "is not valid JSON",
    "string_too_short": "cannot be empty",
    "string_too_long": "can have at most {max_length} characters",
    "too_short": "needs {min_length} or more entries",
    "too_long": "can have at most {max_length} entries",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be {ge:g} or more",
    "less_than_equal": "must be less than or equal to {le:,.10g}",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "float_parsing": "must be a number",
}


class Failure(BaseModel):
    detail: str


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(EdgewatchError)
    async def refused(request: Request, error: EdgewatchError) -> JSONResponse:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        # Where this server keeps its files is of no use to the caller.
        folder = request.app.state.context.store.data_dir
        return JSONResponse({"detail": str(error).replace(f"{folder.absolute()}{os.sep}", "")}, status)

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(ValidationError)
    async def invalid(_: Request, error: RequestValidationError | ValidationError) -> JSONResponse:
        # The default answer repeats the input, which may be a password.
        return JSONResponse({"detail": " ".join(dict.fromkeys(map(_in_words, error.errors()[:3])))}, 422)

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


def _in_words(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence."""
    parts = [str(part) for part in problem["loc"] if part != "body" and (isinstance(part, int) or part.isidentifier())]
    name = ".".join(parts).strip(".0123456789")[:100]
    subject = f"The value of “{name}”" if name else "The request"
    if words := _PROBLEMS.get(problem["type"]):
        return f"{subject} {words.format(**problem.get('ctx', {}))}."
    advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    return f"{subject} is not usable: {advice}."
