"""The web application for one folder, and the server that answers with it."""

import errno
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from ..core.errors import InputError
from ..models.cache import CACHE_FOLDER, absorb_cache
from ..run.plan import Plan
from .api.routes import add_api
from .console.routes import add_console
from .guard import Guard
from .pages import page_routes
from .roots import find_roots

_SECONDS_TO_FINISH = 5


def create_app(
    folder: Path,
    *,
    token: str | None = None,
    api_like: Plan | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
) -> FastAPI:
    """Create the web application.

    With no `token`, only requests addressed to a loopback name are answered.

    `api_like` is the scenario whose settings the API uses where a request gives none.
    `max_calls` and `max_cost` cap the requests that the API sends to hosted models while the server runs.
    """
    roots = find_roots(folder)
    # A cache in the served folder holds verdicts that were paid for.
    absorb_cache(roots.rootdir / CACHE_FOLDER, roots.served / CACHE_FOLDER)
    app = FastAPI(
        title="ragweights",
        version=version("pytest-ragweights"),
        # FastAPI's own docs pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # It would send each URL, and so the token, to any tracing that the project set up for its app.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    add_api(app, roots, api_like, max_calls, max_cost)
    add_console(app, roots)
    app.include_router(page_routes())
    app.add_middleware(Guard, token=token)
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port, or 0 for any.") from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}.") from None


def server_for(app: FastAPI) -> uvicorn.Server:
    # An access log would hold the token of /?token=...
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        lifespan="on",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return _Server(config)


class _Server(uvicorn.Server):
    """A server that also stops in order when its terminal closes, and so cancels its runs."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        hang_up = getattr(signal, "SIGHUP", None)
        is_main = threading.current_thread() is threading.main_thread()
        if hang_up and is_main and signal.getsignal(hang_up) == signal.SIG_DFL:
            signal.signal(hang_up, lambda *_: self.handle_exit(signal.SIGTERM, None))
        with super().capture_signals():
            yield
