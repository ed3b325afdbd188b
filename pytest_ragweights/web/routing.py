"""Answering an error that a route raises."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute


def answering_errors(answer: Callable[[BaseException], Response | None]) -> type[APIRoute]:
    """A class of routes that send `answer` to an error, unless that is None.

    FastAPI's exception handlers would not do: they hold for the whole app, and never see a cancellation.
    """

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def handle_or_explain(request: Request) -> Response:
                try:
                    return await handle(request)
                except BaseException as error:
                    if (response := answer(error)) is None:
                        raise
                    return response

            return handle_or_explain

    return Route
