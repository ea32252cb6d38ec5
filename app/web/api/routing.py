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
    """A route whose records are redacted, so that a new route shows nothing undeclared."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if not hasattr(endpoint, "__wrapped__"):  # including a router makes its routes again
            endpoint = _blinded(endpoint)
        super().__init__(path, endpoint, **options)


def resource(tag: str, prefix: str = "") -> APIRouter:
    """Return a router that redacts its replies. Each route must take `study` and `user`."""
    return APIRouter(prefix=prefix, tags=[tag], route_class=_BlindedRoute)


def _blinded(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """Return a wrapper that redacts an endpoint's reply by its declared return type."""
    reply_type = get_type_hints(endpoint, include_extras=True)["return"]

    @wraps(endpoint)
    def sync_endpoint(**arguments: Any) -> Any:
        return _redacted(endpoint(**arguments), reply_type, arguments["study"], arguments["user"])

    @wraps(endpoint)
    async def async_endpoint(**arguments: Any) -> Any:
        reply = await endpoint(**arguments)
        return await run_in_threadpool(
            _redacted, reply, reply_type, arguments["study"], arguments["user"]
        )

    return async_endpoint if iscoroutinefunction(endpoint) else sync_endpoint


def _redacted(reply: Any, reply_type: Any, study: Study, user: User) -> Any:
    """Return a reply without what is hidden from the user.

    A file passes as it is: its service wrote it from rows or layers that were redacted already.
    """
    if reply is None or isinstance(reply, Response):
        return reply
    return redact_reply(reply, reply_type, hidden_from(study.db, user))
