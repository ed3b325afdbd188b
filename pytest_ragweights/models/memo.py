"""Doing identical work once: across metrics, samples and scenarios, and across runs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from ..core.results import Usage
from .cache import Cache

_log = logging.getLogger(__name__)


@dataclass
class Meter:
    """One scenario's usage. A shared request is charged to the scenario that asked first."""

    counts: dict[str, int] = field(default_factory=dict)
    cost: float | None = None

    def add(self, name: str, amount: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + amount

    def count_hit(self, key: str) -> None:
        self.add("cache_hits")
        _log.debug("cache hit: %.24s", key)

    def charge(self, cost: float | None, *, is_listed: bool) -> None:
        if cost is None:
            self.add("unpriced_requests")
        else:
            self.add("listed_requests", is_listed)
            self.cost = (self.cost or 0) + cost

    def usage(self) -> Usage:
        return Usage(**self.counts, cost=self.cost)


@dataclass(frozen=True)
class Requester:
    """Says which scenario a request is made for."""

    meter: Meter
    order: int = 0  # the sample's place in the run: earlier samples go first
    repeat: int = 1


@dataclass
class _Shared:
    """Work in progress, and how many callers wait for it."""

    task: asyncio.Future[bytes]
    callers: int = 0


_Read = tuple[str, "asyncio.Future[bytes | None]"]


class BackgroundCache:
    """An async front to the cache. Calls made while its thread is busy go as one batch, writes first."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._thread = ThreadPoolExecutor(1, "ragweights-cache")
        self._reads: list[_Read] = []
        self._writes: dict[str, bytes] = {}
        self._written: set[str] = set()
        self._is_busy = False
        self._is_closed = False

    def get(self, key: str) -> "asyncio.Future[bytes | None]":
        value: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._reads.append((key, value))
        self._wake()
        return value

    def put(self, key: str, value: bytes) -> None:
        self._written.add(key)
        self._writes[key] = value
        self._wake()

    def is_from_this_run(self, key: str) -> bool:
        return key in self._written

    async def close(self) -> None:
        """Close the cache, once every write is on disk."""
        if self._is_closed:
            return
        self._is_closed = True
        self._thread.submit(self._cache.put_all, self._writes)
        closed = self._thread.submit(self._cache.close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))

    def _wake(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            asyncio.get_running_loop().call_soon(self._submit)

    def _submit(self) -> None:
        reads, writes = self._reads, self._writes
        self._is_busy = bool(reads or writes) and not self._is_closed
        if self._is_busy:
            self._reads, self._writes = [], {}
            batch = self._thread.submit(self._serve, [key for key, _ in reads], writes)
            asyncio.wrap_future(batch).add_done_callback(partial(self._deliver, reads))

    def _serve(self, keys: list[str], writes: dict[str, bytes]) -> dict[str, bytes]:
        self._cache.put_all(writes)
        return self._cache.get_all(keys)

    def _deliver(self, reads: list[_Read], batch: "asyncio.Future[dict[str, bytes]]") -> None:
        for key, value in reads:
            if value.done():  # its caller was cancelled
                continue
            if error := batch.exception():
                value.set_exception(error)
            else:
                value.set_result(batch.result().get(key))
        self._submit()


class Memo:
    """Returns a cached value, or else computes it once for all the callers that wait for it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = BackgroundCache(cache)
        self._pending: dict[str, _Shared] = {}

    async def close(self) -> None:
        await self._cache.close()

    async def stored(self, keys: Sequence[str]) -> list[bytes | None]:
        """The entries that earlier runs cached, in one read. The caller counts the hits that it uses."""
        reads = [None if self._cache.is_from_this_run(key) else self._cache.get(key) for key in keys]
        return [await read if read else None for read in reads]

    def put(self, key: str, value: bytes) -> None:
        self._cache.put(key, value)

    async def get(self, key: str, meter: Meter, produce: Callable[[], Awaitable[bytes]]) -> bytes:
        if key not in self._pending and (value := await self._stored(key, meter)) is not None:
            return value
        if key not in self._pending:  # another caller may have begun it while the cache was read
            self._pending[key] = _Shared(asyncio.ensure_future(self._keep(key, produce)))
        shared = self._pending[key]
        shared.callers += 1
        try:
            return await asyncio.shield(shared.task)
        finally:
            # The work is cancelled only when its last caller gives up.
            shared.callers -= 1
            if not shared.callers:
                shared.task.cancel()
                del self._pending[key]

    async def _stored(self, key: str, meter: Meter) -> bytes | None:
        was_written = self._cache.is_from_this_run(key)
        value = await self._cache.get(key)
        if value is None and not was_written and self._cache.is_from_this_run(key):
            return await self._cache.get(key)  # another caller finished it while the cache was read
        if value is not None and not was_written:
            meter.count_hit(key)
        return value

    async def _keep(self, key: str, produce: Callable[[], Awaitable[bytes]]) -> bytes:
        value = await produce()
        self._cache.put(key, value)
        return value
