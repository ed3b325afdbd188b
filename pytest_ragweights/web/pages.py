"""The files of the console's page and of the API's docs, with those that they share with the report."""

import re
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

from ..views.html.page import SHARED_SCRIPTS, joined_assets, joined_scripts

_TYPES = {"css": "text/css", "js": "text/javascript", "html": "text/html"}
# The report joins its scripts into one, so they export nothing themselves.
_DECLARED = re.compile(r"^(?:const|function) (\w+)", re.MULTILINE)


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    texts = {path.name: path.read_text("utf-8") for path in (files(__package__) / "static").iterdir()}
    texts["theme.css"] = joined_assets(("theme.css",))
    texts["shared.css"] = joined_assets(("theme.css", "parts.css", "trend.css"))
    shared = joined_scripts((*SHARED_SCRIPTS, "trend.js"))
    texts["shared.js"] = f"{shared}export {{ {', '.join(_DECLARED.findall(shared))} }};"

    @router.get("/console/static/{name}")
    @router.get("/docs/{name}")
    async def static_file(name: str) -> Response:
        if name not in texts:
            raise HTTPException(404, "There is no such file.")
        return Response(texts[name], media_type=_TYPES[name.rpartition(".")[2]])

    @router.get("/")
    async def console() -> Response:
        return await static_file("console.html")

    @router.get("/docs")
    async def docs() -> Response:
        return await static_file("api-docs.html")

    @router.get("/favicon.ico", status_code=204)
    async def no_icon() -> None:
        """A browser asks for it beside any JSON that it shows, and logs a 404 as an error."""

    return router
