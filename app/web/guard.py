"""What every request passes first: its host, its origin, its size, and the headers of its reply."""

import ipaddress
import logging
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import InputError
from ..core.limits import MAX_REQUEST_BYTES, MAX_TABLE_BYTES, MAX_UPLOAD_BYTES

log = logging.getLogger("lesionqc.requests")

# It names the tab. No other site's page can send it without the browser asking us first.
PAGE_HEADER = "x-lesionqc"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self' data: blob:; object-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'self'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cache-control": "no-store",  # patients' pictures stay out of shared machines' disk caches
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}


@dataclass(frozen=True)
class Address:
    """Where the server listens, and where people reach it if that is through a proxy."""

    host: str = "127.0.0.1"
    url: str | None = None

    def __post_init__(self) -> None:
        if self.url and not (
            self.url.startswith(("http://", "https://")) and urlsplit(self.url).hostname
        ):
            raise InputError("--url takes the address that people open, such as https://HOST/PATH/")

    @property
    def prefix(self) -> str:
        return urlsplit(self.url or "").path.rstrip("/")

    def answers_to(self, host_header: str) -> bool:
        """Any name that we do not know may be another site's, pointed at this machine."""
        try:
            name = urlsplit(f"//{host_header}").hostname
            if name and name in ("localhost", self.host.lower(), urlsplit(self.url or "").hostname):
                return True
            if self.host in ("0.0.0.0", "::") and name == socket.gethostname().lower():
                return True
            return ipaddress.ip_address(name or "").is_loopback or self.host in ("0.0.0.0", "::")
        except ValueError:
            return False


class Guard:
    def __init__(self, app: ASGIApp, address: Address) -> None:
        self.app, self.address = app, address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        prefix, started = self.address.prefix, time.perf_counter()
        if prefix and scope["path"].startswith(f"{prefix}/"):  # some proxies strip it, some do not
            scope["path"] = scope["path"].removeprefix(prefix)
        limit, received = _limit(scope["path"]), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                _log(scope, message["status"], time.perf_counter() - started)
            await send(message)

        refusal = self._refusal(scope, limit)
        reply = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await reply(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, limit: int) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        if not self.address.answers_to(headers.get("host", "")):
            return (
                400,
                "that host name is not this server's; behind a proxy, start it with --url",
            )
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > limit:
            return 413, _too_large(limit)
        if scope["method"] in ("GET", "HEAD"):
            return None
        # Other ports of this machine are the same site, so SameSite cookies are not enough.
        from_elsewhere = headers.get("sec-fetch-site", "same-origin") != "same-origin"
        has_token = headers.get("authorization", "").lower().startswith("bearer ")
        if from_elsewhere or ("cookie" in headers and not has_token and PAGE_HEADER not in headers):
            return 403, "this request did not come from one of lesionqc's own pages"
        return None


def _limit(path: str) -> int:
    if path.endswith("/file"):
        return MAX_UPLOAD_BYTES
    return MAX_TABLE_BYTES if path.endswith("/imports") else MAX_REQUEST_BYTES


def _too_large(limit: int) -> str:
    return f"the request is over the limit of {limit // 2**20} MiB"


def _log(scope: Scope, status: int, seconds: float) -> None:
    """Never the query, which holds the secret of a sign-in link."""
    routine = status < 400 and scope["method"] == "GET"
    who = scope.get("state", {}).get("user_name", "nobody")
    level = logging.DEBUG if routine else logging.INFO if status < 500 else logging.ERROR
    log.log(
        level, "%s %r %d %.0f ms, by %s", scope["method"], scope["path"], status, seconds * 1e3, who
    )
