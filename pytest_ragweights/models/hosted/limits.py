"""How many requests may be in flight: what the user allows, and what the endpoint turns out to take."""

import asyncio
import heapq
import itertools
import math
import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from ...core.errors import BudgetSpentError
from ...core.util.text import plain_number

_BUDGET_SPENT = (
    "the budget of {} (--rag-max-{}) is spent. "
    "Raise it or run again: what was judged is kept, unless the cache is off."
)
NO_PRICE = "its price is unknown, so the cost cannot be capped. Give its `prices`, or cap the calls."
# The first reply of a kind may cost this many times what is expected: a model may reason at length.
_FIRST_MARGIN = 400
_LEAST_MARGIN = 4  # short replies come back first, so those in flight are longer than those paid for
_FEWEST_ROUNDS = 16
_EXPLORING_STEP = 4
_SLOWDOWN_OF_A_QUEUE = 4

Grant = Callable[[str], None]  # called with "" for a slot, or with why there will be none
Expected = tuple[str, float]  # a request's kind, whose replies are of like length, and what it should cost


class Caps(NamedTuple):
    calls: int | None = None
    cost: float | None = None

    def most_in_flight(self, ceiling: int, usual: float | None) -> int:
        """A small budget is spent in several rounds, or it would all go on samples that are only begun.

        `usual` is what a request costs.
        """
        affordable = [] if self.calls is None else [self.calls]
        if self.cost is not None and usual:
            affordable.append(int(min(self.cost / usual, 1e9)))
        return min([ceiling, *(1 + count // _FEWEST_ROUNDS for count in affordable)])


class Release(Protocol):
    def __call__(self, was_used: bool, cost: float | None = None, /) -> None:
        """End a request, whether it waits, holds a slot or was refused. With no cost, the expected counts."""


class Replies:
    """Tells all who wait for a server that it has answered, and after how long, as they may share one queue.

    Any thread may call it. `relay` tells the run's other processes.
    """

    def __init__(self, relay: Callable[[str, float], None] | None = None) -> None:
        self.listeners: set[Callable[[str, float], None]] = set()
        self._relay = relay

    def announce(self, server: str, seconds: float) -> None:
        self.deliver(server, seconds)
        if self._relay:
            self._relay(server, seconds)

    def deliver(self, server: str, seconds: float) -> None:
        for listener in list(self.listeners):
            listener(server, seconds)


class Slots(Protocol):
    """The run's limits on requests. Under xdist the controller holds them, for all workers."""

    replies: Replies

    def request(self, pool: str, limit: int, grant: Grant, expected: Expected | None = None) -> Release:
        """`expected` is None where the price is unknown."""


class SlotKeeper:
    """Grants slots in order of asking, and counts them against the budgets. Any thread may call it.

    Money is set aside for the requests in flight, so the last ones go one at a time.
    """

    def __init__(
        self,
        max_calls: int | None,
        max_cost: float | None = None,
        *,
        spent: int = 0,
        paid: float = 0,
        when_spent: str = _BUDGET_SPENT,
    ) -> None:
        self.replies = Replies()
        self._when_spent = when_spent
        self._max_calls, self._max_cost = max_calls, max_cost
        self._spent, self._paid = spent, paid
        self._bills: Counter[str] = Counter()  # by kind
        self._excess: dict[str, float] = {}  # by kind: the most that a cost has been, over the expected
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._holders: dict[str, dict[int, Expected]] = defaultdict(dict)
        self._waiting: dict[str, OrderedDict[int, tuple[int, Grant, Expected | None]]]
        self._waiting = defaultdict(OrderedDict)

    def request(self, pool: str, limit: int, grant: Grant, expected: Expected | None = None) -> Release:
        with self._lock:
            number = next(self._numbers)
            self._waiting[pool][number] = (limit, grant, expected)
            self._serve(pool)
        return partial(self._release, pool, number)

    def _release(self, pool: str, number: int, was_used: bool, cost: float | None = None) -> None:
        with self._lock:
            self._waiting[pool].pop(number, None)
            if held := self._holders[pool].pop(number, None):
                kind, usual = held
                self._spent -= not was_used
                self._paid += was_used * (usual if cost is None else cost)
                if cost and usual:
                    self._bills[kind] += 1
                    self._excess[kind] = max(self._excess.get(kind, 1), cost / usual)
            for name in list(self._waiting):
                self._serve(name)

    def _serve(self, pool: str) -> None:
        waiting, holders = self._waiting[pool], self._holders[pool]
        while waiting:
            number, (limit, grant, expected) = next(iter(waiting.items()))
            denial = self._denial(expected)
            if len(holders) >= limit or (expected and not denial and self._must_wait_for_bills(expected)):
                return
            del waiting[number]
            if not denial:
                self._spent += 1
                holders[number] = expected or ("", 0)
            grant(denial)

    def _denial(self, expected: Expected | None) -> str:
        if self._max_calls is not None and self._spent >= self._max_calls:
            return self._when_spent.format(f"{self._max_calls} requests", "calls")
        if self._max_cost is None:
            return ""
        if expected is None:
            return f"a model was not asked: {NO_PRICE}"
        is_spent = self._paid + expected[1] > self._max_cost
        return self._when_spent.format(plain_number(self._max_cost, 9), "cost") if is_spent else ""

    def _must_wait_for_bills(self, expected: Expected) -> bool:
        if self._max_cost is None or not any(self._holders.values()):
            return False
        due = itertools.chain([expected], *(holders.values() for holders in self._holders.values()))
        return self._paid + sum(self._set_aside(*each) for each in due) > self._max_cost

    def _set_aside(self, kind: str, usual: float) -> float:
        """A multiple of the dearest of its kind so far, and a far larger one while few are known."""
        margin = _LEAST_MARGIN + _FIRST_MARGIN / (1 + self._bills[kind]) ** 2
        return usual * self._excess.get(kind, 1) * margin


@dataclass
class Bill:
    cost: float | None = None  # of the request that had the slot, once that is known


@asynccontextmanager
async def slot(slots: Slots, pool: str, limit: int, expected: Expected | None = None) -> AsyncIterator[Bill]:
    """Holds one slot. A request that is cancelled before it starts takes no slot and none of the budget."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[str] = loop.create_future()

    def deliver(denial: str) -> None:
        if not answer.cancelled():
            answer.set_result(denial)

    def grant(denial: str) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(deliver, denial)

    release, was_used = slots.request(pool, limit, grant, expected), False
    bill = Bill()
    try:
        if denial := await answer:
            raise BudgetSpentError(denial)
        was_used = True
        yield bill
    finally:
        release(was_used, bill.cost)


class AdaptiveLimit:
    """A concurrency limit that falls when the endpoint says 429, and climbs back as requests succeed.

    With `start`, it first climbs quickly from there, and it also falls where replies wait long in a queue.
    """

    def __init__(self, ceiling: int, start: int | None = None, long_wait: float = math.inf) -> None:
        self._ceiling = ceiling
        self._limit = float(min(start or ceiling, ceiling))
        self._is_exploring = start is not None
        self._long_wait = long_wait if start else math.inf
        self._quickest = math.inf
        self._in_flight = 0
        self._paused_until = 0.0
        self._goes_singly = False
        self._arrivals = itertools.count()
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def turn(self, order: int) -> AsyncIterator[None]:
        """Wait for a turn, and hold it.

        Lower `order` goes first, so that samples finish one after another, not all at the end.
        """
        called: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (order, next(self._arrivals), called))
        self._admit()
        try:
            await called
            yield
        finally:
            self._in_flight -= not called.cancelled()
            self._admit()

    def answered(self, seconds: float, *, is_usable: bool = True) -> None:
        """Only a usable reply raises the limit: more of the others at once would be paid for in vain."""
        self._quickest = min(self._quickest, seconds)
        # A model that is merely slow is slow for every request.
        if seconds > max(self._long_wait, _SLOWDOWN_OF_A_QUEUE * self._quickest):
            self._limit, self._is_exploring = max(1, self._limit - 1), False
        elif is_usable:
            step = _EXPLORING_STEP if self._is_exploring else 1 / min(self._limit, 8)
            self._limit = min(self._ceiling, self._limit + step)
            self._admit()

    def refused(self, pause: float) -> None:
        """Lower the limit after a 429. If even a lone request is refused, all requests wait.

        Call it during the refused request's turn.
        """
        self._is_exploring = False
        if not self._goes_singly:
            self._limit = max(1, min(self._limit, self._in_flight - 1))
        self._pause_if_alone(pause)

    def go_singly(self, pause: float = 0) -> None:
        """Admit one request at a time until `go_together`. The next waits `pause` after a lone one."""
        self._goes_singly = True
        self._pause_if_alone(pause)

    def go_together(self) -> None:
        if self._goes_singly:
            self._goes_singly = False
            self._admit()

    def _pause_if_alone(self, pause: float) -> None:
        if self._in_flight == 1:
            loop = asyncio.get_running_loop()
            self._paused_until = loop.time() + pause
            loop.call_at(self._paused_until, self._resume)

    def _resume(self) -> None:
        self._paused_until = 0.0
        self._admit()

    def _admit(self) -> None:
        limit = 1 if self._goes_singly else int(self._limit)
        while self._waiting and not self._paused_until and self._in_flight < limit:
            called = heapq.heappop(self._waiting)[2]
            if not called.cancelled():
                self._in_flight += 1
                called.set_result(None)
