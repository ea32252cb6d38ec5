"""Routers that redact whatever their routes return."""

from collections.abc import Callable
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from ...core.blinding import redact_reply
from ...services.access.user import User
from ...services.access.visibility import hidden_from
from ...services.study import Study


class _BlindedRoute(APIRoute):
    """Redacts every record that a route returns, so that a new one shows nothing undeclared."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if not hasattr(endpoint, "__wrapped__"):  # including a router makes its routes again
            endpoint = _blinded(endpoint)
        super().__init__(path, endpoint, **options)


def resource(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_BlindedRoute)


def _blinded(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    declared = get_type_hints(endpoint, include_extras=True)["return"]

    @wraps(endpoint)
    def plain(**arguments: Any) -> Any:
        return _redacted(endpoint(**arguments), declared, arguments["study"], arguments["user"])

    @wraps(endpoint)
    async def awaited(**arguments: Any) -> Any:
        reply = await endpoint(**arguments)
        return await run_in_threadpool(
            _redacted, reply, declared, arguments["study"], arguments["user"]
        )

    return awaited if iscoroutinefunction(endpoint) else plain


def _redacted(reply: Any, declared: Any, study: Study, user: User) -> Any:
    """A file is written from rows or layers that its service has redacted already."""
    if reply is None or isinstance(reply, Response):
        return reply
    return redact_reply(reply, declared, hidden_from(study.db, user))
