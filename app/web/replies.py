"""Pages, downloads and errors as HTTP replies."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.exceptions import HTTPException

from ..core import errors
from ..services.access.user import User
from ..services.reporting.templating import templates
from ..tables.write import Row, as_csv, as_json, as_xlsx

MEDIA = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "txt": "text/plain; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html; charset=utf-8",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "tiff": "image/tiff",
    "png": "image/png",
    "jpg": "image/jpeg",
    "zip": "application/zip",
    "gz": "application/gzip",
}
HANDLED = (errors.LesionQCError, HTTPException, RequestValidationError, OSError)

# For the report and the figures, which carry their own styles and run nothing.
_SELF_CONTAINED = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)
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


def documented(*suffixes: str) -> dict[int | str, dict[str, Any]]:
    """For the schema of a route that answers with a file."""
    return {200: {"content": {MEDIA[suffix].partition(";")[0]: {} for suffix in suffixes}}}


ROWS = documented("json", "csv", "xlsx")
RowsFormat = Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")]


def page(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    return HTMLResponse(templates().get_template(template).render(context), status)


def download(
    name: str, content: bytes | Iterable[bytes], *, inline: bool = False, to: User | None = None
) -> Response:
    # Without this mark Excel garbles accents; with it, some scripts misread the first heading.
    if to and to.in_browser and name.endswith(".csv") and not isinstance(content, bytes):
        content = chain([BOM_UTF8], content)
    headers = {
        "content-disposition": f"{'inline' if inline else 'attachment'}; "
        f"filename*=UTF-8''{quote(name, safe='')}",
        "content-security-policy": _SELF_CONTAINED,
    }
    kind: Any = Response if isinstance(content, bytes) else StreamingResponse
    reply: Response = kind(content, headers=headers, media_type=MEDIA[name.rpartition(".")[2]])
    return reply


def download_rows(
    name: str, kind: str, columns: Sequence[str], rows: Iterable[Row], to: User
) -> Response:
    content = (
        as_json(rows) if kind == "json" else (as_csv if kind == "csv" else as_xlsx)(columns, rows)
    )
    return download(f"{name}.{kind}", content, inline=kind == "json", to=to)


def explain(request: Request, error: Exception) -> Response:
    """One handler for pages and REST."""
    headers = {}
    if isinstance(error, RequestValidationError):
        mistakes = (
            f"{'.'.join(map(str, m['loc'][1:])) or 'body'}: {m['msg']}" for m in error.errors()[:5]
        )
        status, message = 422, "; ".join(mistakes)
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, OSError):
        status, message = 503, f"the server cannot use its files: {error.strerror}"
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        message = str(error)
    message = message.encode(errors="replace").decode()  # it may quote half a surrogate pair
    if "text/html" in request.headers.get("accept", ""):
        root = "../" * (request.scope["path"].count("/") - 1)
        title = _TITLES.get(status, "That did not work")
        return page("error.html", status, title=title, message=message, root=root, code=status)
    headers |= {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "2"}}.get(status, {})
    return JSONResponse({"detail": message}, status, headers)
