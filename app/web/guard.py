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

# Names the browser's tab. No other site's page can send it without the browser asking us first.
TAB_HEADER = "x-lesionqc"

_ALL_INTERFACES = ("0.0.0.0", "::")
_BYTES_PER_MIB = 2**20
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self' data: blob:; object-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'self'"
)
_REPLY_HEADERS = {
    "content-security-policy": _CONTENT_POLICY,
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
        """The path under which a proxy serves the study, such as "/qc", or else ""."""
        return urlsplit(self.url or "").path.rstrip("/")

    def answers_to(self, host_header: str) -> bool:
        """Whether a Host header names this server.

        Any other name may be another site's, pointed at this machine.
        """
        try:
            name = urlsplit(f"//{host_header}").hostname
            if name and name in ("localhost", self.host.lower(), urlsplit(self.url or "").hostname):
                return True
            if self.host in _ALL_INTERFACES and name == socket.gethostname().lower():
                return True
            return ipaddress.ip_address(name or "").is_loopback or self.host in _ALL_INTERFACES
        except ValueError:
            return False


class Guard:
    """Middleware that refuses foreign and oversized requests, and logs every reply."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self.app = app
        self.address = address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start_time = time.perf_counter()
        prefix = self.address.prefix
        if prefix and scope["path"].startswith(f"{prefix}/"):  # some proxies strip it, some do not
            scope["path"] = scope["path"].removeprefix(prefix)
        max_bytes = _max_body_bytes(scope["path"])
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > max_bytes:
                raise HTTPException(413, _too_large_message(max_bytes))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _REPLY_HEADERS.items():
                    headers.setdefault(name, value)
                _log_request(scope, message["status"], time.perf_counter() - start_time)
            await send(message)

        responder = self._refusal(scope, max_bytes) or self.app
        await responder(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, max_bytes: int) -> JSONResponse | None:
        """Return the reply that refuses a request by its headers, or None if it may go on."""
        headers = Headers(scope=scope)
        if not self.address.answers_to(headers.get("host", "")):
            detail = "that host name is not this server's; behind a proxy, start it with --url"
            return JSONResponse({"detail": detail}, 400)
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > max_bytes:
            return JSONResponse({"detail": _too_large_message(max_bytes)}, 413)
        if scope["method"] in ("GET", "HEAD"):
            return None
        # Other ports of this machine are the same site, so SameSite cookies are not enough.
        from_elsewhere = headers.get("sec-fetch-site", "same-origin") != "same-origin"
        has_token = headers.get("authorization", "").lower().startswith("bearer ")
        if from_elsewhere or ("cookie" in headers and not has_token and TAB_HEADER not in headers):
            detail = "this request did not come from one of lesionqc's own pages"
            return JSONResponse({"detail": detail}, 403)
        return None


def _max_body_bytes(path: str) -> int:
    if path.endswith("/file"):
        return MAX_UPLOAD_BYTES
    return MAX_TABLE_BYTES if path.endswith("/imports") else MAX_REQUEST_BYTES


def _too_large_message(max_bytes: int) -> str:
    return f"the request is over the limit of {max_bytes // _BYTES_PER_MIB} MiB"


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    """Log a request, but never its query, which holds the secret of a sign-in link."""
    method, path = scope["method"], scope["path"]
    if status >= 500:
        level = logging.ERROR
    elif status < 400 and method == "GET":
        level = logging.DEBUG
    else:
        level = logging.INFO
    user_name = scope.get("state", {}).get("user_name", "nobody")
    log.log(level, "%s %r %d %.0f ms, by %s", method, path, status, seconds * 1e3, user_name)
