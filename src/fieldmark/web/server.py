"""What both pages share: a guarded app with the static files, and listening on an address."""

import mimetypes
import os
import secrets
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from fieldmark.core.errors import InputError
from fieldmark.web.guard import guard

STATIC = Path(__file__).with_name("static")


def guarded_app(page: str, host: str, *, needs_token: bool) -> FastAPI:
    """An app that shows this page, for a server that listens on `host`. Its token is `app.state.token`."""
    app = FastAPI(title="Fieldmark", version="1", docs_url=None, redoc_url=None)  # those pages load other sites
    app.state.token = secrets.token_urlsafe(24) if needs_token else None
    app.middleware("http")(guard(host, app.state.token))
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("text/html", ".html")):
        mimetypes.add_type(kind, suffix)  # Windows' registry may say otherwise, and browsers then refuse the file
    app.get("/", include_in_schema=False)(lambda: FileResponse(STATIC / page))
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def run_server(app: FastAPI, host: str, port: int) -> None:
    """Until Ctrl+C."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(
            f"Cannot listen on {host} port {port} ({cause}); choose another with --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for its head
    name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, f"[{host}]" if ":" in host else host)
    query = f"?token={app.state.token}" if app.state.token else ""
    with listener:
        print(f"Open http://{name}:{listener.getsockname()[1]}/{query} in a browser. Ctrl+C stops it.", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
