"""Scripts and styles. They need no sign-in, because they say nothing of the study."""

import mimetypes
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles

mimetypes.add_type("text/javascript", ".js")  # on Windows, the registry may say otherwise


class Assets(StaticFiles):
    """The files of `static/`. A browser checks its copy on each use, so an upgrade shows."""

    def __init__(self) -> None:
        super().__init__(packages=[("lesionqc.static", ".")])

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response
