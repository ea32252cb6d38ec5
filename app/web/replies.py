"""Pages, pictures and downloads as HTTP replies."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Query
from fastapi.responses import HTMLResponse, Response, StreamingResponse

from ..services.access.user import User
from ..services.reporting.templating import templates
from ..tables.write import Row, as_csv, as_json, as_xlsx

_MEDIA_TYPES = {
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

# For the report and the figures, which carry their own styles and run nothing.
_SELF_CONTAINED_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


def documented(*suffixes: str) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that sends a file with one of these suffixes."""
    return {200: {"content": {_MEDIA_TYPES[suffix].partition(";")[0]: {} for suffix in suffixes}}}


DOCUMENTED_ROWS = documented("json", "csv", "xlsx")
RowsFormat = Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")]


def page(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    """Return a rendered template. Unlike `Frame.render`, this redacts nothing."""
    return HTMLResponse(templates().get_template(template).render(context), status)


def picture(content: bytes, suffix: Literal["png", "jpg"]) -> Response:
    return Response(content, media_type=_MEDIA_TYPES[suffix])


def download(
    filename: str,
    content: bytes | Iterable[bytes],
    *,
    inline: bool = False,
    user: User | None = None,
) -> Response:
    """Return a file to save or, with `inline`, to show. Content in chunks is streamed.

    A streamed CSV file starts with a byte-order mark if `user` is in a browser.
    """
    # Without this mark Excel garbles accents; with it, some scripts misread the first heading.
    if user and user.in_browser and filename.endswith(".csv") and not isinstance(content, bytes):
        content = chain([BOM_UTF8], content)
    headers = {
        "content-disposition": f"{'inline' if inline else 'attachment'}; "
        f"filename*=UTF-8''{quote(filename, safe='')}",
        "content-security-policy": _SELF_CONTAINED_POLICY,
    }
    media_type = _MEDIA_TYPES[filename.rpartition(".")[2]]
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)


def download_rows(
    stem: str, suffix: str, columns: Sequence[str], rows: Iterable[Row], user: User
) -> Response:
    """Return rows as JSON to show, or as a CSV or xlsx file to save."""
    if suffix == "json":
        return download(f"{stem}.json", as_json(rows), inline=True)
    write = as_csv if suffix == "csv" else as_xlsx
    return download(f"{stem}.{suffix}", write(columns, rows), user=user)
