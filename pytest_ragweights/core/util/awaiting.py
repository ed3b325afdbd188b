"""Awaiting several things at once."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

T = TypeVar("T")


async def together(*work: Awaitable[T]) -> list[T]:
    """Like `gather`, but a failure waits for the rest, so that replies already paid for are kept."""
    if len(work) == 1:
        return [await work[0]]
    results: list[Any] = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results
