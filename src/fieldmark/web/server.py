"""Listening on an address, and saying where to point the browser."""

import os
import socket

import uvicorn
from fastapi import FastAPI

from fieldmark.core.errors import InputError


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
