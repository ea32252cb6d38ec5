"""What needs no sign-in because it says nothing of the study: scripts, styles and health."""

import gzip
import mimetypes
from functools import cache
from typing import Any

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from .. import __version__
from ..core.bundled import bundled
from ..services.workspace.check import require_undamaged
from .dependencies import CurrentStudy

mimetypes.add_type("text/javascript", ".js")  # on Windows, the registry may say otherwise
_NIIVUE = "_assets/js/niivue.umd.js"


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"  # kept, but checked, so an upgrade shows
        return response


def add_to(app: FastAPI) -> None:
    app.get("/health", include_in_schema=False)(health)
    app.get("/static/niivue.js", include_in_schema=False)(niivue)
    app.mount("/static", _Static(packages=[("lesionqc.static", ".")]))


def health(study: CurrentStudy) -> dict[str, str]:
    require_undamaged(study.db)  # fails if the database does, too
    return {"status": "ok", "version": __version__}


def niivue() -> Response:
    headers = {"content-encoding": "gzip", "cache-control": "max-age=86400"}
    return Response(_packed_niivue(), headers=headers, media_type="text/javascript")


@cache
def _packed_niivue() -> bytes:
    return gzip.compress(bundled("nilearn", _NIIVUE).read_bytes(), 4)
