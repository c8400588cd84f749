"""Which requests reach the app: only its own page's, or a script's, and only of a stated size."""

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse

MAX_UPLOAD = 100_000_000
"""Bytes in one request: several times the largest photo that cameras write."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NEEDS_TOKEN = "This server needs its token; open the whole address that it printed."
TOKEN_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="3; url=/">
<title>Fieldmark</title>
<link rel="icon" href="data:,">
<h1>Open the address that Fieldmark printed</h1>
<p>Fieldmark is running, but it has a new address each time that it starts.
<p>Copy the whole address from its terminal, with the part after <code>?token=</code>. This tab then carries on too.
</html>
"""
"""It reloads itself, and so gets in once another tab has given the browser the token's cookie."""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _our_name(header: str, listening: str) -> bool:
    """Another site can point its own name at this machine, but then the Host header holds that name."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    if is_loopback(name) or is_loopback(listening):
        return is_loopback(name)
    machine = socket.gethostname().lower()
    return bool(_address(name)) or name in (listening.lower(), machine, f"{machine}.local")


def _refusal(request: Request, listening: str) -> tuple[int, str] | None:
    headers = request.headers
    if not _our_name(host := headers.get("host", ""), listening):
        return 403, "This server does not answer to that name; open the address that it printed."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "Requests from other sites are refused."
    if "transfer-encoding" in headers:
        return 411, "An upload must state its Content-Length."
    if int(headers.get("content-length", 0)) > MAX_UPLOAD:
        return 413, f"The upload is past the limit of {MAX_UPLOAD // 10**6} MB; send fewer or smaller photos at a time."
    return None


def _refuse(request: Request, status: int, message: str) -> Response:
    """A person who opens or reloads the page gets words, and a script JSON."""
    if not (request.method == "GET" and "text/html" in request.headers.get("accept", "")):
        return JSONResponse({"detail": message}, status)
    return HTMLResponse(TOKEN_PAGE, status) if message == NEEDS_TOKEN else PlainTextResponse(message, status)


def guard(listening: str, token: str | None) -> Callable:
    """The middleware for a server that listens on this host.

    A token is taken from the address or an Authorization header, and a browser then keeps it in a cookie.
    """
    # Cookies are shared between a host's ports, so each server needs a name of its own.
    cookie = f"fieldmark-{secrets.token_hex(4)}"

    def has_token(request: Request) -> bool:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        given = (request.query_params.get("token", ""), request.cookies.get(cookie, ""), bearer)
        return token is None or any(secrets.compare_digest(each.encode(), token.encode()) for each in given)

    async def check(request: Request, onwards: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, listening)
        if not refusal and not has_token(request):
            refusal = 403, NEEDS_TOKEN
        response = _refuse(request, *refusal) if refusal else await onwards(request)
        response.headers.update(HEADERS)
        if token and not refusal and "token" in request.query_params:
            response.set_cookie(cookie, token, httponly=True, samesite="lax")
        return response

    return check
