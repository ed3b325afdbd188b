"""Scoring one metric of one sample, with a user's function kept off the scheduler's event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from ..core.errors import AppError
from ..core.results import MetricResult
from ..core.samples import Sample
from ..core.user_code import call
from ..metrics.builtin.base import BuiltinMetric
from ..metrics.judge import Judge
from ..metrics.metric import Metric
from ..models.scenario_judge import ScenarioJudge

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_NO_LIMIT = 1e9  # seconds


async def measure(
    metric: Metric, sample: Sample, judge: ScenarioJudge, order: int, timeout: float
) -> MetricResult:
    """The metric's result. `timeout` limits a user's function."""
    if metric.score and not isinstance(metric, BuiltinMetric):
        # A user's function may block or hang, and the loop is timing other samples' requests.
        isolated = partial(_call_with_judge if metric.uses else _call, metric.score, timeout)
        metric = copy(metric)
        object.__setattr__(metric, "score", isolated)
    return await judge.score(metric, sample, order)


async def _call(score: Callable[..., Any], timeout: float, *arguments: Any) -> Any:
    return (await call(score, *arguments, timeout=timeout, who="metric", key="judge.timeout"))[0]


async def _call_with_judge(score: Callable[..., Any], timeout: float, sample: Sample, judge: Judge) -> Any:
    try:
        async with asyncio.timeout(timeout) as deadline:
            remote = _RemoteJudge(judge, deadline, timeout)
            try:
                return await _call(score, _NO_LIMIT, sample, remote)
            finally:
                remote.close()
    except TimeoutError:
        raise AppError(f"the metric gave no answer in {timeout:g} s (judge.timeout).") from None


class _RemoteJudge:
    """The judge, for a function that runs on another event loop.

    The function's time limit is suspended while it waits for the judge, which has limits of its own.
    """

    def __init__(self, judge: Judge, deadline: asyncio.Timeout, timeout: float) -> None:
        self.language = judge.language
        self._judge = judge
        self._loop = asyncio.get_running_loop()
        self._deadline: asyncio.Timeout | None = deadline
        self._timeout = timeout
        self._waiting = 0

    async def ask(self, prompt: str, model: type[M]) -> M:
        return await self._relay(partial(self._judge.ask, prompt, model))

    async def embed(self, *texts: str) -> list[list[float]]:
        return await self._relay(partial(self._judge.embed, *texts))

    def close(self) -> None:
        self._deadline = None

    def _relay(self, request: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._untimed(request), self._loop))

    async def _untimed(self, request: Callable[[], Awaitable[T]]) -> T:
        if self._deadline is None or self._deadline.expired():
            raise AppError("the metric asked the judge after it had ended.")
        self._waiting += 1
        self._deadline.reschedule(None)
        try:
            return await request()
        finally:
            self._waiting -= 1
            if self._deadline and not self._waiting:
                self._deadline.reschedule(self._loop.time() + self._timeout)
