"""Errors as HTTP replies: a page for a browser, and JSON for a script."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ..core import errors
from .replies import page

HANDLED_ERRORS = (errors.LesionQCError, HTTPException, RequestValidationError, OSError)

_MAX_MISTAKES_LISTED = 5
_RETRY_AFTER_SECONDS = 2
_STATUSES = {
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.NotSignedInError: 401,
    errors.ForbiddenError: 403,
}
_TITLES = {
    401: "Sign in first",
    403: "Not for your role",
    404: "Not found",
    503: "Try again shortly",
}
_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    503: {"retry-after": str(_RETRY_AFTER_SECONDS)},
}


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


_PROBLEM = {"model": Problem, "description": "Refused, with the cause in words"}
DOCUMENTED_ERRORS: dict[int | str, dict[str, Any]] = {"4XX": _PROBLEM, 503: _PROBLEM}


def error_reply(request: Request, error: Exception) -> Response:
    """Return the error as a page if the request accepts HTML, and otherwise as JSON."""
    status, message = _status_and_message(error)
    message = message.encode(errors="replace").decode()  # it may quote half a surrogate pair
    if "text/html" in request.headers.get("accept", ""):
        root = "../" * (request.scope["path"].count("/") - 1)
        title = _TITLES.get(status, "That did not work")
        return page("error.html", status, title=title, message=message, root=root, code=status)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    return JSONResponse({"detail": message}, status, headers | _HEADERS.get(status, {}))


def _status_and_message(error: Exception) -> tuple[int, str]:
    """Return an error's HTTP status, and its cause in words."""
    if isinstance(error, RequestValidationError):
        return 422, "; ".join(
            f"{'.'.join(map(str, mistake['loc'][1:])) or 'body'}: {mistake['msg']}"
            for mistake in error.errors()[:_MAX_MISTAKES_LISTED]
        )
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, OSError):
        return 503, f"the server cannot use its files: {error.strerror}"
    statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(statuses, 503), str(error)
