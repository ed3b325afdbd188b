"""One model: sending a request until it gives a valid reply, or is known not to."""

import asyncio
import itertools
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, TypeVar

from ...core.errors import JudgeError, JudgeStoppedError
from ...core.prices import rough_tokens
from ...core.util.ci_commands import disarm
from ...core.util.json_data import field
from ..memo import Meter, Requester
from ..replies import BadReplyError
from .faults import Fault
from .limits import AdaptiveLimit, Caps, Slots, slot
from .parameters import Parameters, Trial
from .remote import Api, Remote

T = TypeVar("T")

# With one request in five failing, ten attempts lose one request in ten million.
ATTEMPTS = 10
ATTEMPTS_BEFORE_ANY_SUCCESS = 5
ATTEMPTS_TO_CONNECT = 2
MOST_429S = 100  # per request, while others get through
LONGEST_RETRY_AFTER = 300
# A parameter is refused before any text is generated, so the first request needs only a short head start.
HEAD_START_SECONDS = 0.5
_USUAL_PROMPT_TOKENS, _USUAL_REPLY_TOKENS = 1000, 100

_log = logging.getLogger(__name__)
_numbers = itertools.count(1)

SAMPLES_LOST_IN_A_ROW = 10
TIMEOUTS_BEFORE_ANY_SUCCESS = 10
FAILURES_BEFORE_ANY_SUCCESS = 150
# An outage is this many failures in a row, spread over enough samples that their text is not the cause.
OUTAGE_FAILURES = 20
OUTAGE_SAMPLES = 10
OUTAGE_PROBES = 10
OUTAGE_SECONDS = 60
BAD_REPLIES_IN_A_ROW = 100


class Health:
    """Whether an endpoint is worth more requests, from how the latest ones went."""

    def __init__(self, concurrency: int) -> None:
        # Two whole rounds of silence. Giving up sample by sample would take half an hour.
        self._most_timeouts = max(2 * concurrency, TIMEOUTS_BEFORE_ANY_SUCCESS)
        self._most_failures = max(5 * concurrency, FAILURES_BEFORE_ANY_SUCCESS)
        self.successes = 0
        self._timeouts = 0
        self._reset()

    def _reset(self) -> None:
        self._failures = 0
        self._bad_replies = 0
        self._failing_samples: set[int] = set()
        self._lost_samples: set[int] = set()
        self._down_since: float | None = None
        self.probes = 0

    @property
    def is_down(self) -> bool:
        """Whether it has worked, and now fails every request. Requests then go one at a time, as probes."""
        return self._down_since is not None

    @property
    def is_failing(self) -> bool:
        return self._failures + self._bad_replies >= OUTAGE_FAILURES

    def succeeded(self) -> None:
        self.successes += 1
        self._reset()

    def failed(self, fault: Fault, sample: int, was_probe: bool) -> None:
        if fault.kind == "bad_reply":
            self._bad_replies += 1
            self._failing_samples.add(sample)
        if fault.kind not in ("transient", "unreachable"):
            return
        self._timeouts += fault.problem == "silence"
        self._failures += 1
        self._failing_samples.add(sample)
        self.probes += was_probe and self.is_down
        is_outage = self._failures >= OUTAGE_FAILURES and len(self._failing_samples) >= OUTAGE_SAMPLES
        if is_outage and self.successes and not self.is_down:
            self._down_since = time.monotonic()

    def lost(self, sample: int) -> None:
        self._lost_samples.add(sample)

    def reason_to_stop(self) -> str:
        is_losing = len(self._lost_samples) >= SAMPLES_LOST_IN_A_ROW
        if not self.successes:
            is_failing = self._failures + self._bad_replies >= self._most_failures
            is_hopeless = is_losing or is_failing or self._timeouts >= self._most_timeouts
            return "not one request has had a usable reply" if is_hopeless else ""
        if self._down_since is not None and self.probes:
            is_long = time.monotonic() - self._down_since > OUTAGE_SECONDS
            if is_long or self.probes >= OUTAGE_PROBES:
                return f"it has stopped working: {self._failures} requests in a row have failed"
        if self._bad_replies >= BAD_REPLIES_IN_A_ROW and len(self._failing_samples) >= OUTAGE_SAMPLES:
            return f"{self._bad_replies} replies in a row have been unusable"
        return f"{len(self._lost_samples)} samples in a row have had no usable reply" if is_losing else ""


class Transport(Protocol):
    """Carries one request in OpenAI's form, with no retry and no time-out."""

    async def post(self, body: dict[str, Any]) -> Any:
        """The reply in OpenAI's form, or a Fault. Neither holds a key."""

    async def close(self) -> None: ...


@dataclass
class _Request:
    number: int  # joins its lines in the log
    requester: Requester
    trial: Trial
    sent: int = 0
    failures: int = 0
    is_retry: bool = False
    is_probe: bool = False
    seconds: float = 0  # that its last attempt took


class Endpoint:
    """Sends requests to one model, with retries and within the run's limits."""

    def __init__(
        self,
        model: Remote,
        api: Api,
        transport: Transport,
        slots: Slots,
        pool: str,
        *,
        retries: bool,
        caps: Caps,
    ) -> None:
        """Without `retries` it asks again only with other parameters, as when one of ours is not taken."""
        self._retries = retries
        self._model = model
        self._api = api
        self._slots = slots
        self._pool = pool
        self._long_wait = model.timeout / 4
        self._most_in_flight = model.concurrency
        if model.starts_at:
            self._most_in_flight = caps.most_in_flight(
                model.concurrency, self._usual_cost(_USUAL_PROMPT_TOKENS)
            )
        self._limit = AdaptiveLimit(self._most_in_flight, model.starts_at, self._long_wait)
        self._transport = transport
        self._deadlines: dict[asyncio.Timeout, int] = {}  # with how many more replies may put each off
        self._server, self._loop = model.base_url.rstrip("/"), asyncio.get_running_loop()
        slots.replies.listeners.add(self._hear_of_reply)
        self._parameters = Parameters(model, is_chat=api == "chat")
        self._health = Health(model.starts_at or model.concurrency)
        self._head_start: asyncio.TimerHandle | None = None
        if self._parameters.chooses_form:
            self._limit.go_singly()
        self._stop_reason = ""
        self._stopped = asyncio.Event()
        self.last_fault: Fault | None = None

    async def close(self) -> None:
        self._slots.replies.listeners.discard(self._hear_of_reply)
        await self._transport.close()

    async def request(
        self,
        body: Callable[[BadReplyError | None], dict[str, Any]],
        read: Callable[[Any], T],
        requester: Requester,
        trial: Trial | None = None,
    ) -> T:
        """Send a request until its reply is valid, and return what `read` makes of that.

        `body` gets what was wrong with the last reply; `read` raises BadReplyError to have another.

        `trial` has the strict schema of a chat reply, for an endpoint that takes one.
        """
        request = _Request(next(_numbers), requester, trial or Trial(None))
        if request.trial.exact_schema:  # it starts in JSON mode, which hardly any endpoint refuses
            self._end_head_start()
        bad_reply: BadReplyError | None = None
        successes_seen = self._health.successes
        while True:
            reply = await self._send(body(bad_reply), request)
            if not isinstance(reply, Fault):
                try:
                    result = read(reply)
                except BadReplyError as error:
                    bad_reply, reply = error, Fault("bad_reply", str(error), 0, problem=error.problem)
                    self._limit.answered(request.seconds, is_usable=False)
                    self._parameters.adapt(reply, {}, request.trial)
                    self._health.failed(reply, requester.order, was_probe=False)
                    self._stop_if_hopeless(reply)
                else:
                    self._limit.answered(request.seconds)
                    self._health.succeeded()
                    self._parameters.succeeded(request.trial)
                    self._limit.go_together()
                    return result
            self.last_fault = reply
            _log.debug("request %d failed: %s", request.number, disarm(reply.message))
            # A 429 while others get through is only the endpoint's way of setting our pace.
            others_got_through = self._health.successes > successes_seen
            request.failures += not (reply.kind == "busy" and others_got_through and request.sent < MOST_429S)
            successes_seen = self._health.successes
            self._give_up_if_due(reply, request)
            delay, request.is_retry = _delay(reply, request.failures), True
            _log.debug("request %d: retry in %.1f s", request.number, delay)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), delay)

    async def _send(self, body: dict[str, Any], request: _Request) -> Any:
        """The reply's JSON, or a Fault. A parameter that is refused is dropped within the same turn."""
        self._raise_if_stopped()
        # While nothing succeeds, requests that have failed go last: their own text may be the cause.
        demotion = request.failures * 2**32 if self._health.is_failing else 0
        read = rough_tokens(str(body.get("messages") or body.get("input")))
        usual = self._usual_cost(read)
        expected = None if usual is None else (f"{self._model.label} {request.trial.kind}", usual)
        # One that another waits for goes early, or the last samples would leave most slots idle.
        lead = 2 * self._most_in_flight * request.trial.has_sequel
        async with self._limit.turn(request.requester.order + demotion - lead):
            while True:
                self._raise_if_stopped()
                async with slot(self._slots, self._pool, self._model.concurrency, expected) as bill:
                    self._raise_if_stopped()
                    whole = self._parameters.complete(body, request.trial)
                    reply = await self._post(whole, request)
                    if not isinstance(reply, Fault):
                        self._parameters.answered(reply)
                        self._limit.go_together()
                        cost = self._charge(reply, request.requester.meter)
                        bill.cost = usual if cost is None else cost
                        return reply
                    bill.cost = None if reply.problem == "silence" else 0
                    if not self._parameters.adapt(reply, whole, request.trial):
                        return self._react(reply, request)
                request.is_retry = False
                _log.debug(
                    "request %d: retry with other parameters: %s", request.number, disarm(reply.message)
                )

    async def _post(self, body: dict[str, Any], request: _Request) -> Any:
        """Send one attempt. The time-out starts here, once the request has its slot."""
        request.sent += 1
        request.is_probe = self._health.is_down
        request.requester.meter.add(f"{self._api}_requests")
        request.requester.meter.add("retries", request.is_retry)
        if not self._health.successes and not self._head_start:
            loop = asyncio.get_running_loop()
            self._head_start = loop.call_later(HEAD_START_SECONDS, self._end_head_start)
        form = f", {request.trial.form}" if request.trial.form else ""
        what = f"{self._api} request {request.number}"
        _log.debug("%s: %s (attempt %d%s)", what, self._named("sent"), request.sent, form)
        started = time.monotonic()
        reply = await self._post_in_time(body)
        request.seconds = time.monotonic() - started
        if not isinstance(reply, Fault):
            _log.debug("%s: answered in %.2f s", what, request.seconds)
            self._slots.replies.announce(self._server, request.seconds)
            if request.seconds <= self._long_wait:  # a slower one is heard of, as by everyone else
                self._put_off_deadlines()
        return reply

    async def _post_in_time(self, body: dict[str, Any]) -> Any:
        """Time that a request spends in a server's queue, behind others of ours, does not count."""
        timeout = self._model.timeout
        try:
            async with asyncio.timeout(timeout) as deadline:
                # Chat and embedding requests have a limit each.
                self._deadlines[deadline] = 2 * self._model.concurrency - 1
                try:
                    reply = await self._transport.post(body)
                finally:
                    del self._deadlines[deadline]
        except TimeoutError:
            return Fault("transient", f"no reply within {timeout:g} s (judge.timeout)", problem="silence")
        return reply

    def _hear_of_reply(self, server: str, seconds: float) -> None:
        # Whatever is queued ahead of a request that nears its time-out has waited as long.
        if server == self._server and seconds > self._long_wait and self._deadlines:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._put_off_deadlines)

    def _put_off_deadlines(self) -> None:
        for deadline, delays_left in self._deadlines.items():
            if delays_left and not deadline.expired():
                self._deadlines[deadline] -= 1
                deadline.reschedule(self._loop.time() + self._model.timeout)

    def _end_head_start(self) -> None:
        if not self._health.is_down:
            self._limit.go_together()

    def _react(self, fault: Fault, request: _Request) -> Fault:
        """Act on a fault, before the next request takes this one's slot."""
        self.last_fault = fault
        if (fault.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise self._stop(
                f"{fault.message}. It asks for a wait of {fault.retry_after:.0f} s; run again then."
            )
        if fault.kind == "temperature" and "temperature" in self._model.extra_body:
            raise self._stop(f"{fault.message}. Remove temperature from extra_body.")
        is_our_setting = fault.kind == "format" and "response_format" in self._model.extra_body
        is_shut_out = fault.kind == "forbidden" and not self._health.successes
        if fault.kind == "fatal" or is_our_setting or is_shut_out:
            raise self._stop(fault.message)
        self._health.failed(fault, request.requester.order, request.is_probe)
        self._stop_if_hopeless(fault)
        if fault.kind == "busy":
            self._limit.refused(pause=_delay(fault, 1))
        elif self._health.is_down:
            self._limit.go_singly(pause=_delay(fault, self._health.probes + 3))
        return fault

    def _usual_cost(self, read: float) -> float | None:
        return self._model.cost(read, _USUAL_REPLY_TOKENS * (self._api == "chat"))

    def _charge(self, reply: Any, meter: Meter) -> float | None:
        """Count a reply's tokens, and return their cost if that is known."""

        def count(*paths: str) -> int:
            found = (reduce(field, path.split("."), field(reply, "usage")) for path in paths)
            return next((number for number in found if isinstance(number, int) and number > 0), 0)

        read = count("prompt_tokens")
        # Gemini and xAI count the reasoning, which they charge for, only in the total.
        written = max(count("completion_tokens"), count("total_tokens") - read if read else 0)
        cached = count("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
        meter.add("input_tokens" if self._api == "chat" else "embedding_tokens", read)
        meter.add("output_tokens", written)
        meter.add("cached_tokens", cached)
        tier = reply.get("service_tier") if read else None
        cost = self._model.cost(read, written, cached, tier) if read else None
        meter.charge(cost, is_listed=self._model.prices is None)
        return cost

    def _attempts_allowed(self, fault: Fault, trial: Trial) -> int:
        if not self._retries:
            return 2 if fault.kind == "bad_reply" and trial.exact_schema else 1
        if self._health.successes or fault.kind == "busy":
            return ATTEMPTS
        return ATTEMPTS_TO_CONNECT if fault.kind == "unreachable" else ATTEMPTS_BEFORE_ANY_SUCCESS

    def _give_up_if_due(self, fault: Fault, request: _Request) -> None:
        if fault.kind not in ("busy", "transient", "unreachable", "bad_reply"):
            raise JudgeError(self._named(fault.message))
        if request.failures < self._attempts_allowed(fault, request.trial):
            return
        if fault.kind == "unreachable":
            raise self._stop(fault.message)
        self._health.lost(request.requester.order)
        self._stop_if_hopeless(fault)
        attempts = f"gave up after {request.sent} attempts: " if request.failures > 1 else ""
        raise JudgeError(self._named(f"{attempts}{fault.message}."))

    def _stop_if_hopeless(self, last: Fault) -> None:
        if reason := self._health.reason_to_stop():
            raise self._stop(f"{reason}. The last: {last.message.rstrip('.')}.")

    def _stop(self, reason: str) -> JudgeStoppedError:
        if not self._stop_reason:
            self._stop_reason = self._named(reason)
            _log.debug("the judge has stopped: %s", disarm(self._stop_reason))
        self._stopped.set()
        self._limit.go_together()
        return JudgeStoppedError(self._stop_reason)

    def _raise_if_stopped(self) -> None:
        if self._stop_reason:
            raise JudgeStoppedError(self._stop_reason)

    def _named(self, message: str) -> str:
        return f"{self._model.label}: {message}"


def _delay(fault: Fault, failures: int) -> float:
    if fault.retry_after is not None:
        return fault.retry_after
    # Rate limits are counted by the minute, so their waits must add up to more than one.
    first, longest = (0.5, 20.0) if fault.kind == "busy" else (0.2, 3.0)
    return min(longest, first * 2.0 ** max(0, failures - 1)) * random.uniform(0.6, 1)
