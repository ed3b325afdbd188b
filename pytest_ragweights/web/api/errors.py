"""Turning what went wrong into a response. None repeats a field's value, which may be a pasted key."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ...core.errors import InputError, RagweightsError, suggest
from .bodies import ScoreRequest

_MOST_PROBLEMS = 20
_RETRY_SECONDS = 5
_UNPARSED: dict[type, str] = {
    UnicodeDecodeError: "The body is not UTF-8 text. Encode it so, or write other characters as \\uXXXX.",
    RecursionError: "The body is nested too deeply.",
}


class FieldError(InputError):
    """One field of the request is invalid."""

    def __init__(self, field: str, problem: str, part: str = "body") -> None:
        super().__init__(f"{field}: {problem}")
        self.field, self.problem, self.part = field, problem, part


class BusyError(RagweightsError):
    """The queue is full."""


class WithdrawnError(RagweightsError):
    """The call ended with no score, and was taken out of its session."""


class NotFoundError(RagweightsError):
    """No job or session has the id."""


def response_to(error: BaseException) -> Response | None:
    match error:
        case RequestValidationError():
            return _invalid([_explained(problem) for problem in error.errors()[:_MOST_PROBLEMS]])
        case HTTPException():  # FastAPI's 400, which gives no cause
            message = _UNPARSED.get(type(error.__cause__), "The body cannot be read as JSON.")
            return _invalid([{"loc": ["body"], "msg": message, "type": "json_invalid"}])
        case asyncio.CancelledError():  # uvicorn would answer 500, and log a traceback for each
            return JSONResponse({"detail": "The server stopped before this was judged."}, 503)
        case FieldError():
            return _invalid([{"loc": [error.part, error.field], "msg": error.problem, "type": "value_error"}])
        case BusyError():
            return JSONResponse({"detail": str(error)}, 429, {"Retry-After": str(_RETRY_SECONDS)})
        case RagweightsError():
            return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 503)
    return None


def _explained(problem: Mapping[str, Any]) -> dict[str, Any]:
    place, kind, message = problem["loc"], problem["type"], problem["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        message = f"Unknown field. {suggest(place[-1], ScoreRequest.model_fields)}"
    elif kind == "json_invalid":
        place, message = ("body",), f"Not JSON, at character {place[-1]}: {problem['ctx']['error']}."
    elif place == ("body",):
        message = "Send one JSON object, with the header Content-Type: application/json."
    return {"loc": place, "msg": message, "type": kind}


def _invalid(problems: list[dict[str, Any]]) -> Response:
    # Escaped to ASCII, since a field's name may hold half a character.
    return Response(json.dumps({"detail": problems}), 422, media_type="application/json")
