"""What every request must pass before a route sees it, and the headers that every response carries."""

import ipaddress
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .login import check_token

MAX_BODY_BYTES = 2**20

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?", re.ASCII)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)
# A report names its own inline script and style, by hash, in a policy of its own.
_REPORT_POLICY = "connect-src 'none'; form-action 'none'; frame-ancestors 'self'"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """The middleware that checks each request and adds the security headers.

    Only a path that ends in /report.html may run inline script, unless a route sets its own policy.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        send = _with_headers(send, _REPORT_POLICY if scope["path"].endswith("/report.html") else _POLICY)
        answer = self._check_host(request) or _check_site(request)
        answer = answer or (check_token(request, self._token) if self._token else None)
        if answer:
            return await answer(scope, receive, send)
        try:
            body = await _read_body(request)
        except ClientDisconnect:
            return None
        if body is None:
            answer = _rejection(413, f"The request's body is over the limit of {MAX_BODY_BYTES:,} bytes.")
            return await answer(scope, receive, send)
        return await self._app(scope, _replaying(body, receive), send)

    def _check_host(self, request: Request) -> Response | None:
        """Reject a request that is addressed to an unexpected host name.

        Another site can point a name of its own at 127.0.0.1, but it cannot know the token.
        """
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        if host and (self._token or is_loopback(host["v6"] or host["name"])):
            return None
        return _rejection(
            403, "Host is not this server. Use localhost or 127.0.0.1; any other name needs a token."
        )


def _check_site(request: Request) -> Response | None:
    """Reject a request from another site's page, unless it only follows a link."""
    headers = request.headers
    own = {f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")}
    is_own_origin = "origin" not in headers or headers["origin"].lower() in own
    is_own_site = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if is_own_origin and (is_own_site or follows_link):
        return None
    return _rejection(403, "Requests from another site's page are refused.")


async def _read_body(request: Request) -> bytes | None:
    """The request's body, or None as soon as it is known to be too long."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _with_headers(send: Send, policy: str) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in {**_HEADERS, "Content-Security-Policy": policy}.items():
                headers.setdefault(name, value)
        await send(message)

    return send_with_headers


def _rejection(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
