"""The REST API's schema, and a page made from it that needs nothing from another host."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from .frame import CurrentFrame

router = APIRouter()


@router.get("/openapi.json")
def schema(request: Request) -> dict[str, Any]:
    return dict(request.app.openapi())


@router.get("/docs")
def docs(request: Request, frame: CurrentFrame) -> Response:
    described = request.app.openapi()
    groups = defaultdict(list)
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append((method.upper(), path, operation))
    return frame.render("docs", groups=groups, schemas=described["components"]["schemas"])
