"""The scheduler: a background event loop that owns every task of a run, and can cancel them."""

import asyncio
import itertools
import threading
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ..apps import App
from ..core.errors import AppError
from ..core.results import SampleResult, Setup, Usage
from ..core.samples import Sample
from ..models.cache import Cache
from ..models.engine import Engine
from ..models.hosted.limits import Caps, SlotKeeper, Slots
from ..models.hosted.remote import Remote
from .options import RunOptions
from .plan import Plan
from .sample_scorer import SampleScorer

T = TypeVar("T")

_CLOSE_SECONDS = 5


class Scheduler:
    """Runs the tasks of a run's scenarios, which share its cache and limits. Any thread may call it."""

    def __init__(self, options: RunOptions, slots: Slots | None = None, cache: Cache | None = None) -> None:
        self.engine = Engine(
            options.cache_folder,
            options.cache_mode,
            slots or SlotKeeper(options.max_calls, options.max_cost),
            prompt_folder=options.prompt_folder,
            one_chat_pool=options.concurrency is not None,
            cache=cache,
            caps=Caps(options.max_calls, options.max_cost),
        )
        self.order = itertools.count()
        self.is_closed = False
        self._apps: list[App] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True, name="ragweights")
        self._thread.start()

    def open(self, plan: Plan, app: App | None = None) -> "Draws":
        """Add a scenario. Nothing is asked or judged until one of its samples is started."""
        if app is None and plan.scenario.mode == "online":
            app = plan.open_app()
        if app and app not in self._apps:
            self._apps.append(app)
            models = (model for model in plan.judge.models.values() if isinstance(model, Remote))
            if servers := {model.base_url.rstrip("/") for model in models if model.is_self_hosted}:
                self.engine.slots.replies.listeners.add(partial(self._hear_of_reply, app, servers))
        return Draws(self, SampleScorer(plan, self.engine, app), app)

    def _hear_of_reply(self, app: App, servers: Collection[str], server: str, seconds: float) -> None:
        """A team's own server, such as Ollama, may have the app's requests in one queue with the judge's."""
        if server in servers:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(app.restart_timeouts, seconds)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        """Cancel every task and stop the loop. What was judged is already in the cache."""
        self.is_closed = True
        stopped = self.submit(self._shut_down())
        stopped.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        self._thread.join(_CLOSE_SECONDS)
        if not self._thread.is_alive():
            self._loop.close()

    async def _shut_down(self) -> None:
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        await self.engine.close()
        for app in self._apps:
            with suppress(AppError):  # every verdict is in, and the next app has to close too
                await app.aclose()


class Draws:
    """One scenario's draws. Each is a task that asks and judges one sample once."""

    def __init__(self, scheduler: Scheduler, scorer: SampleScorer, app: App | None) -> None:
        self.app, self.judge = app, scorer.judge
        self._scheduler = scheduler
        self._scorer = scorer
        self._futures: dict[tuple[str, int], Future[SampleResult]] = {}  # by sample id and draw
        self._prompt_uses = scheduler.submit(scorer.judge.prompt_uses())
        self.capacity = scorer.capacity
        self.unscored, self.against_baseline = scorer.unscored, scorer.against_baseline
        self.with_secrets = scorer.with_secrets
        self.judged: set[str] = set()  # the samples whose first draw is done
        self.redrawn = 0  # later draws that are done

    def start(
        self, sample: Sample, using: Callable[..., Any] | None = None, *, draw: int = 1
    ) -> Future[SampleResult]:
        """Start a draw, unless it is running or done. `using` is the app that a fixture gave.

        A draw with another number asks the app and the judge again.
        Cancelling the future stops its requests.
        """
        key = (sample.sample_id, draw)
        if key not in self._futures or self._futures[key].cancelled():
            work = self._draw(sample, next(self._scheduler.order), using, draw)
            self._futures[key] = self._scheduler.submit(work)
        return self._futures[key]

    def start_judging(self, sample: Sample, draw: int) -> Future[SampleResult]:
        """Judge an answer that is at hand as that draw."""
        return self._scheduler.submit(self._scorer.score_answer(sample, next(self._scheduler.order), draw))

    async def _draw(
        self, sample: Sample, order: int, using: Callable[..., Any] | None, draw: int
    ) -> SampleResult:
        result = await self._scorer.score(sample, order, using, draw)
        self.judged.add(sample.sample_id)
        self.redrawn += draw > 1
        return result

    def cancel(self) -> None:
        """Cancel every unfinished draw. A request that another scenario also waits for goes on."""
        # The latest go first, or one that waits could take the slot that an earlier one has just freed.
        for future in reversed(list(self._futures.values())):
            future.cancel()

    def stop_asking(self) -> None:
        """Cancel the draws that the app has yet to answer, and let those with an answer be judged."""

        async def withdraw() -> None:
            for key in list(self._scorer.asking):
                if future := self._futures.get(key):
                    future.cancel()
            await asyncio.sleep(0)  # the cancellations reach their tasks before this returns

        # A draw that was only just started is not yet among those that ask, but is before `withdraw` runs.
        if not self._scheduler.is_closed:  # as it is after Ctrl-C
            self._scheduler.submit(withdraw()).result()

    def forget(self, sample: Sample) -> None:
        """Drop the sample's draws, so that `start` makes them anew."""
        for key in [key for key in list(self._futures) if key[0] == sample.sample_id]:
            self._futures.pop(key).cancel()

    def finished(self) -> list[SampleResult]:
        """The first draws that are done."""
        first = [future for (_, draw), future in list(self._futures.items()) if draw == 1]
        return [f.result() for f in first if f.done() and not f.cancelled() and f.exception() is None]

    def warnings(self) -> list[str]:
        """What the run has found so far that the user should hear of."""
        uses = self._prompt_uses
        is_known = uses.done() and not uses.cancelled() and not uses.exception()
        problems = [use.problem for use in uses.result()] if is_known else []
        found = [*problems, *list(self._scorer.app_notes), self._scheduler.engine.cache.problem]
        return list(dict.fromkeys(filter(None, found)))

    def setup(self) -> Setup:
        """The plan's setup, with the prompts that apply. Finding those may take RAGAS's import."""
        return self._scorer.plan.setup.model_copy(update={"prompts": tuple(self._prompt_uses.result())})

    def usage(self) -> Usage:
        return self._scorer.judge.meter.usage()
