"""The web application for one folder."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI

from ..models.cache import CACHE_FOLDER, absorb_cache
from ..run.plan import Plan
from .api.routes import add_api
from .console.routes import add_console
from .guard import Guard
from .pages import page_routes
from .roots import find_roots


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
    # FastAPI's own docs pages load their scripts from a CDN.
    app = FastAPI(title="ragweights", version=version("pytest-ragweights"), docs_url=None, redoc_url=None)
    add_api(app, roots, api_like, max_calls, max_cost)
    add_console(app, roots)
    app.include_router(page_routes())
    app.add_middleware(Guard, token=token)
    return app
