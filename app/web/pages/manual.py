"""The OpenAPI document, and a page made from it that needs nothing from another host."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from .frame import CurrentFrame

router = APIRouter()


@router.get("/openapi.json")
def openapi_document(request: Request) -> dict[str, Any]:
    return dict(request.app.openapi())


@router.get("/docs")
def api_reference(request: Request, frame: CurrentFrame) -> Response:
    document = request.app.openapi()
    operations_by_tag = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operations_by_tag[operation["tags"][0]].append((method.upper(), path, operation))
    return frame.render("docs", groups=operations_by_tag, schemas=document["components"]["schemas"])
