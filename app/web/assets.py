"""What needs no sign-in because it says nothing of the study: scripts, styles and health."""

import mimetypes
from typing import Any

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from .. import __version__
from ..services.workspace.check import require_undamaged
from .dependencies import CurrentStudy

mimetypes.add_type("text/javascript", ".js")  # on Windows, the registry may say otherwise


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"  # kept, but checked, so an upgrade shows
        return response


def add_to(app: FastAPI) -> None:
    app.get("/health", include_in_schema=False)(health)
    app.mount("/static", _Static(packages=[("lesionqc.static", ".")]))


def health(study: CurrentStudy) -> dict[str, str]:
    require_undamaged(study.db)  # fails if the database does, too
    return {"status": "ok", "version": __version__}
