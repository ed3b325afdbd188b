"""The channel from xdist's workers to its controller, for events, request slots and draws.

Without xdist there is one process, and it calls the `Controller` directly. With it, each worker has an
execnet channel of its own. That reaches other machines too, so no disk has to be shared.
"""

from __future__ import annotations

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from ...models.hosted.limits import Expected, Grant, Release, Replies, SlotKeeper, Slots
from .internals import channel_to_controller, open_channel
from .ledger import Ledger

if TYPE_CHECKING:
    from ...models.cache import Cache
    from ...run.events import Event
    from ..recorder import Recorder

Inputs = dict[str, str]  # each package's version, each setting's value and each file's digest

APP_POOL = "app "  # begins the name of a pool of questions to an app, which no budget counts
_CONTROLLER = pytest.StashKey["Controller"]()


def controller_for(config: pytest.Config) -> Controller:
    if _CONTROLLER not in config.stash:
        config.stash[_CONTROLLER] = Controller(config)
    return config.stash[_CONTROLLER]


def channel_for(config: pytest.Config) -> Controller | WorkerChannel:
    """Where this process sends its results and asks for request slots."""
    channel = channel_to_controller(config)
    return WorkerChannel(channel) if channel else controller_for(config)


def connect_worker(node: Any) -> None:
    controller_for(node.config).serve(open_channel(node))


class Controller:
    """The side that holds the run's request limits and hands results to the recorder."""

    is_cancelled = False

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._channels: list[Any] = []
        self.slots: Slots = SlotKeeper(config.option.rag_max_calls, config.option.rag_max_cost)
        self.recorder: Recorder | None = None
        # The rest is for scenarios that are spread over the workers.
        self.app_slots: Slots = SlotKeeper(None)
        self.part_of: dict[str, str] = {}  # by node id
        self.inputs: dict[str, dict[str, Inputs]] = defaultdict(dict)  # by scenario file, then by worker
        self.ledgers: dict[str, Ledger] = defaultdict(Ledger)  # by scenario file
        self.lock = threading.Lock()  # each worker's messages arrive on a thread of its own
        self._cache: Cache | None = None

    def cache(self) -> Cache:
        """The one that workers on other machines share."""
        from ...models.cache import Cache
        from ..settings import run_options

        with self.lock:
            if self._cache is None:
                options = run_options(self._config)
                self._cache = Cache(options.cache_folder, options.cache_mode)
                self._config.add_cleanup(self._cache.close)
            return self._cache

    @property
    def has_workers(self) -> bool:
        return bool(self._channels)

    def send_event(self, event: Event) -> None:
        if self.recorder is None:  # no scenario was selected, but a test uses `rag_judge`
            from ..recorder import Recorder

            with self.lock:
                self.recorder = self.recorder or Recorder(self._config)
        self.recorder.receive(event)

    def cancel_workers(self) -> None:
        self.tell_workers("cancel")

    def tell_workers(self, *message: object, but: Any = None) -> None:
        for channel in self._channels:
            if channel is not but:
                _send(channel, *message)

    def serve(self, channel: Any) -> None:
        self._channels.append(channel)
        channel.setcallback(_WorkerConnection(self, channel).receive, endmarker=None)


class _WorkerConnection:
    """The controller's end of one worker's channel."""

    def __init__(self, controller: Controller, channel: Any) -> None:
        self._controller = controller
        self._channel = channel
        self._open_requests: dict[int, Release] = {}
        self._ledger_ends: dict[str, Callable[..., None]] = {}  # how each ledger reaches this worker

    def receive(self, message: Any) -> None:
        match message:
            case ("request", number, pool, limit, *expected):
                grant = partial(_send, self._channel, "grant", number)
                slots = self._controller.app_slots if pool.startswith(APP_POOL) else self._controller.slots
                self._open_requests[number] = slots.request(pool, limit, grant, *expected)
            case ("release", number, was_used, *cost):
                self._open_requests.pop(number)(was_used, *cost)
            case ("replied", *_):
                self._controller.tell_workers(*message, but=self._channel)
            case ("event", text):
                from ...run.events import Event

                self._controller.send_event(Event.model_validate_json(text))
            case ("parts", parts):
                self._controller.part_of.update((nodeid, part[0]) for part in parts for nodeid in part)
            case ("inputs", name, worker, inputs):
                with self._controller.lock:
                    self._controller.inputs[name][worker] = inputs
            case ("ledger", name, *news):
                worker = self._ledger_ends.setdefault(name, partial(_send, self._channel, "ledger", name))
                with self._controller.lock:
                    self._controller.ledgers[name].receive(worker, news)
            case ("read cache", number, keys):
                _send(self._channel, "cached", number, self._controller.cache().get_all(keys))
            case ("write cache", entries):
                self._controller.cache().put_all(entries)
            case ("leave",):
                self._leave_ledgers(has_died=False)
            case None:
                # The worker has ended. Its newest requests go first: they may still be waiting, and would
                # otherwise be granted the slots that its older ones free.
                while self._open_requests:
                    _, release = self._open_requests.popitem()
                    release(True)
                self._leave_ledgers(has_died=True)

    def _leave_ledgers(self, *, has_died: bool) -> None:
        with self._controller.lock:
            while self._ledger_ends:
                name, worker = self._ledger_ends.popitem()
                self._controller.ledgers[name].remove(worker, has_died=has_died)


class WorkerChannel:
    """A worker's end of its channel. It offers what `Controller` does."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._grants: dict[int, Grant] = {}
        self._ledgers: dict[str, Callable[[Any], None]] = {}
        self._cache_reads: dict[int, Future[dict[str, bytes]]] = {}
        self._is_running_samples = False
        self.replies = Replies(partial(_send, channel, "replied"))
        self.slots: Slots = self
        self.is_cancelled = False
        channel.setcallback(self._receive, endmarker=None)

    def request(self, pool: str, limit: int, grant: Grant, expected: Expected | None = None) -> Release:
        number = next(self._numbers)
        self._grants[number] = grant
        _send(self._channel, "request", number, pool, limit, expected)
        return partial(self._release, number)

    def send_event(self, event: Event) -> None:
        _send(self._channel, "event", event.model_dump_json())

    def announce_parts(self, parts: list[list[str]]) -> None:
        """The node ids of each part of a scenario that is spread."""
        _send(self._channel, "parts", parts)

    def announce_inputs(self, name: str, worker: str, inputs: Inputs) -> None:
        _send(self._channel, "inputs", name, worker, inputs)

    def open_ledger(self, name: str, receive: Callable[[Any], None]) -> Callable[..., None]:
        """Returns a function that sends a message to this scenario's ledger."""
        self._ledgers[name] = receive
        return partial(_send, self._channel, "ledger", name)

    def set_running_samples(self, name: str, is_running: bool) -> None:
        if is_running != self._is_running_samples:
            self._is_running_samples = is_running
            _send(self._channel, "ledger", name, "running samples", is_running)

    def leave(self) -> None:
        """Give back the draws that this worker still has. The channel itself stays open to the run's end."""
        _send(self._channel, "leave")

    def read_cache(self, keys: list[str]) -> dict[str, bytes]:
        """Waits for the entries that the controller's cache has."""
        number = next(self._numbers)
        entries = self._cache_reads[number] = Future()
        _send(self._channel, "read cache", number, keys)
        return {} if self.is_cancelled else entries.result()

    def write_cache(self, entries: dict[str, bytes]) -> None:
        _send(self._channel, "write cache", entries)

    def _release(self, number: int, was_used: bool, cost: float | None = None) -> None:
        self._grants.pop(number, None)
        _send(self._channel, "release", number, was_used, cost)

    def _receive(self, message: Any) -> None:
        match message:
            case ("grant", number, denial):
                if grant := self._grants.pop(number, None):  # the request may have been cancelled since
                    grant(denial)
            case ("ledger", name, *news):
                self._ledgers.get(name, lambda _: None)(news)
            case ("replied", server, seconds):
                self.replies.deliver(server, seconds)
            case ("cached", number, entries):
                if read := self._cache_reads.pop(number, None):
                    read.set_result(entries)
            case _:  # the run was cancelled, or the controller is gone
                self.is_cancelled = True
                while self._cache_reads:
                    self._cache_reads.popitem()[1].set_result({})


def _send(channel: Any, *message: object) -> None:
    with suppress(OSError):  # the other side has ended, and the callback is told so
        channel.send(message)
