"""The calls that are being judged: how many may wait, and what becomes of them at a restart."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ...core.errors import InputError
from ...core.results import SampleResult, Setup, Usage
from ...core.samples import Sample
from ...models.hosted.limits import SlotKeeper
from ...run.evaluation import Evaluation
from ...run.plan import Plan
from ...run.scheduler import Scheduler
from ..roots import RUNS_FOLDER, Roots
from .admission import Admission, receipt_for, unjudged_result
from .bodies import Score, ScoreRequest, new_id
from .errors import BusyError, NotFoundError, WithdrawnError
from .planning import JudgeChangedError, Planner
from .sessions import Sessions
from .store import Store, Work

T = TypeVar("T")

MAX_PENDING = 500
CALLS_PER_SCHEDULER = 1000

_STORE_FILE = "api.sqlite"
_CAP_SPENT = "the server's cap of {} (--max-{}) is spent. Restart it to allow as much again."
_SECRET_NOT_KEPT = "it held a secret, which is not kept over a restart of the server. Send it again."
_log = logging.getLogger(__name__)


class Service:
    """Judges the API's calls. It lives on the server's event loop, and waits for its store in a thread."""

    def __init__(
        self, roots: Roots, like: Plan | None, max_calls: int | None, max_cost: float | None = None
    ) -> None:
        has_own_store = (roots.served / RUNS_FOLDER / _STORE_FILE).exists()
        output_dir = (roots.served if has_own_store else roots.rootdir) / RUNS_FOLDER
        self.store = Store(output_dir / _STORE_FILE)
        self.sessions = Sessions(self.store, output_dir)
        self.blocked: dict[str, str] = {}  # by job: what the server lacks to judge it
        self._planner = Planner(roots, like)
        self._admission = Admission(self.store, self.sessions, self._planner)
        self._schedulers = _SchedulerPool(max_calls, max_cost)
        self._pending: dict[str, asyncio.Task[Score]] = {}
        self._left_over = self.store.unfinished()
        self._accepting = asyncio.Lock()
        self._disk = ThreadPoolExecutor(1, "ragweights-store")

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[None]:
        while self._left_over:
            await self._resume(self._left_over.pop(0))
        for reason in set(self.blocked.values()):
            _log.warning("Stored jobs wait until the server is started with what they need. %s", reason)
        self.sessions.changed.set()
        writer = asyncio.create_task(self.sessions.keep_writing())
        try:
            yield
        finally:
            # Jobs stay in the store, for the next start.
            async with self._accepting:
                tasks = [writer, *self._pending.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._schedulers.close()
            await self._on_disk(self.sessions.write_changed)
            await self._on_disk(self.store.close)

    async def score(
        self, request: ScoreRequest, key: str | None, leaving: Callable[[], Awaitable[Any]]
    ) -> Score:
        """Judge a call and wait for its score.

        The call counts in its session only if this returns. `leaving` ends when the caller hangs up.
        """
        job_id = new_id()
        if not (request.session_id or key):
            planned = await self._on_disk(self._planner.plan, request, None)
            self._require_room()
            return await self._start(job_id, self._judge_alone(*planned))
        # With a key, the caller can come back for the score, so the judging goes on without them.
        left = asyncio.Future() if key else asyncio.ensure_future(leaving())
        accepting = asyncio.create_task(self._accept(request, job_id, key, is_awaited=True))
        try:
            if task := self._pending.get(await asyncio.shield(accepting)):
                await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            pass  # the server is stopping, and the store knows whether the call ended first
        finally:
            left.cancel()
        return await _despite_a_stop(self._score_or_withdraw(await _despite_a_stop(accepting)))

    async def submit(self, request: ScoreRequest, key: str | None) -> tuple[str, Score | None]:
        """The job's id, with its score if a repeated key finds it ended."""
        new = new_id()
        job_id = await _despite_a_stop(self._accept(request, new, key, is_awaited=False))
        if job_id == new:
            return job_id, None
        return job_id, await _despite_a_stop(self._on_disk(self.store.score, job_id))

    async def delete(self, session_id: str, sample_id: str | None = None) -> None:
        """Delete one call of a session, or the whole session."""
        async with self._accepting:
            for job_id in await self._on_disk(self.sessions.delete, session_id, sample_id):
                self._cancel(job_id)
        self.sessions.changed.set()

    async def _accept(self, request: ScoreRequest, job_id: str, key: str | None, is_awaited: bool) -> str:
        receipt = receipt_for(key, request, is_awaited)
        async with self._accepting:
            if receipt and (earlier := await self._on_disk(self._admission.earlier_job, receipt)):
                return earlier
            self._require_room()
            work, plan = await self._on_disk(self._admission.admit, request, job_id, receipt, is_awaited)
            self._start(job_id, self._judge(work, plan))
            return job_id

    async def _score_or_withdraw(self, job_id: str) -> Score:
        async with self._accepting:
            await self._on_disk(self.sessions.withdraw, job_id)
        self.sessions.changed.set()
        try:
            score = await self._on_disk(self.store.score, job_id)
        except NotFoundError:
            score = None
        if score is None:
            self._cancel(job_id)
            raise WithdrawnError(
                "This was not judged, and does not count: the server stopped or could not store it, "
                "or the call was deleted. Send it again."
            )
        return score

    async def _on_disk(self, call: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._disk, call, *arguments)

    def _require_room(self) -> None:
        if len(self._pending) >= MAX_PENDING:
            raise BusyError(f"{MAX_PENDING} answers are waiting to be judged, the limit. Try again shortly.")

    def _start(self, job_id: str, judging: Coroutine[Any, Any, Score]) -> asyncio.Task[Score]:
        def forget(task: asyncio.Task[Score]) -> None:
            del self._pending[job_id]
            if not task.cancelled() and (error := task.exception()):
                _log.error("A call could not be finished: %s", error)

        task = self._pending[job_id] = asyncio.create_task(judging)
        task.add_done_callback(forget)
        return task

    def _cancel(self, job_id: str) -> None:
        self.blocked.pop(job_id, None)
        if task := self._pending.get(job_id):
            task.cancel()

    async def _judge_alone(self, plan: Plan, sample: Sample) -> Score:
        return Score.of(*await self._schedulers.score(plan, sample), session_id=None)

    async def _judge(self, work: Work, plan: Plan) -> Score:
        try:
            judged = await self._schedulers.score(plan, work.sample)
        except Exception as error:  # whatever it is, the job must not stay pending
            return await self._fail(work, f"{type(error).__name__}: {error}")
        return await self._finish(work, *judged)

    async def _resume(self, work: Work) -> None:
        if work.is_awaited:  # its caller got no score
            return await self._on_disk(self.sessions.withdraw, work.job_id)
        try:
            again = partial(self._planner.plan_again, may_move=not work.session_id)
            plan = await self._on_disk(again, work.setup, work.sample)
        except JudgeChangedError as error:
            await self._fail(work, f"it cannot be judged since the server restarted. {error}")
        except InputError as error:
            self.blocked[work.job_id] = str(error)
        else:
            # Judges never read a secret, but a check in code would.
            has_checks = plan.expectations.of(work.sample) or not all(m.is_judged for m in plan.metrics)
            if work.lacks_secrets and has_checks:
                await self._fail(work, _SECRET_NOT_KEPT)
            else:
                self._start(work.job_id, self._judge(work, plan))

    async def _fail(self, work: Work, reason: str) -> Score:
        return await self._finish(work, unjudged_result(work.setup, work.sample, reason), work.setup, Usage())

    async def _finish(self, work: Work, result: SampleResult, setup: Setup, usage: Usage) -> Score:
        score = Score.of(result, setup, usage, work.session_id)
        await self._on_disk(self.store.finish, work, score, result, setup)
        if work.session_id:
            self.sessions.changed.set()
        return score


@dataclass(eq=False)
class _Entry:
    scheduler: Scheduler
    started: int = 0
    ended: int = 0


class _SchedulerPool:
    """Gives each call the current scheduler, which is replaced when its judge stops, or to free its memory.

    One that was replaced closes with its last call.
    """

    def __init__(self, max_calls: int | None, max_cost: float | None = None) -> None:
        # Shared, so that the cap and the concurrency hold over all schedulers.
        self._slots = SlotKeeper(max_calls, max_cost, when_spent=_CAP_SPENT)
        self._current: _Entry | None = None

    async def score(self, plan: Plan, sample: Sample) -> tuple[SampleResult, Setup, Usage]:
        """Score a sample. The setup comes back with the prompts that applied, and with any warning."""
        entry = self._current = self._current or _Entry(Scheduler(plan.options, self._slots))
        entry.started += 1
        try:
            evaluation = Evaluation(plan, entry.scheduler)
            result = await evaluation.result_later(sample)
            if entry is self._current and (result.judge_stopped or entry.started >= CALLS_PER_SCHEDULER):
                self._current = None
            setup = evaluation.draws.setup()
            notes = tuple(dict.fromkeys((*setup.notes, *evaluation.draws.warnings())))
            return result, setup.model_copy(update={"notes": notes}), evaluation.draws.usage()
        finally:
            entry.ended += 1
            if entry is not self._current and entry.ended == entry.started:
                await asyncio.to_thread(entry.scheduler.close)

    async def close(self) -> None:
        """Close the schedulers. Call it once every call has ended."""
        if entry := self._current:
            self._current = None
            await asyncio.to_thread(entry.scheduler.close)


async def _despite_a_stop(step: Awaitable[T]) -> T:
    """Finish a short step even if the request is cancelled, so that its reply says what the store holds."""
    task = asyncio.ensure_future(step)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()
