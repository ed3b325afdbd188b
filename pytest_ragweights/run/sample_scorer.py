"""Scoring one sample: asking the app, running each metric and expectation, and assessing the result."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ..apps import App, NoAnswerInTimeError
from ..core.draws import Draw, row_digest
from ..core.errors import AppError, JudgeError, JudgeStoppedError, RagweightsError
from ..core.expectations import JUDGED_EXPECTATIONS, RefusalResult
from ..core.results import SampleResult
from ..core.samples import Sample
from ..core.secrets import Secrets
from ..metrics.builtin.base import BuiltinMetric
from ..metrics.language.reasoning import without_reasoning
from ..metrics.metric import Metric
from ..metrics.outcomes import NO_SEARCH, failed, settled_without_judge
from ..metrics.statements import find_wrong, with_standing
from ..models.engine import Engine
from ..models.scenario_judge import ScenarioJudge
from .expecting import as_claims, check_expectation, read_refusal
from .gates import assess_sample
from .measuring import measure
from .plan import Plan
from .rejudging import can_be_rejudged

T = TypeVar("T")

_FEWEST_OPEN_SAMPLES = 32


class SampleScorer:
    """Scores the samples of one scenario. It runs on the scheduler's loop."""

    def __init__(self, plan: Plan, engine: Engine, app: App | None) -> None:
        self.plan = plan
        self.judge = ScenarioJudge(engine, plan.judge, plan.metrics)
        self.asking: set[tuple[str, int]] = set()  # the sample ids and draws that wait for the app
        self.with_secrets: dict[
            tuple[str, int], Sample
        ] = {}  # what such draws said, for another plan's checks
        self._app = app
        # An earlier release's baseline has none to compare with, and its cache no second look.
        earlier = plan.baselines.deciding
        self._finds_statements = plan.setup.finds_statements and (not earlier or can_be_rejudged(earlier))
        self._rows = plan.setup.slice.dataset_samples if plan.setup.slice else plan.setup.total_samples
        self._secrets = app.secrets if app else Secrets().add_environment()
        self._secrets.add_columns(plan.dataset.samples).guard_output()
        self._builtin = [metric for metric in plan.metrics if isinstance(metric, BuiltinMetric)]
        # Enough samples to keep every slot busy, and few enough to keep memory flat.
        open_samples = max([_FEWEST_OPEN_SAMPLES, *(2 * m.concurrency for m in plan.judge.models.values())])
        self._open_samples = asyncio.Semaphore(open_samples)
        self.capacity = open_samples + (app.concurrency if app else 0)  # draws that it works on at once

    async def score(
        self, sample: Sample, order: int, using: Callable[..., Any] | None, draw: int
    ) -> SampleResult:
        """One draw: ask the app, if there is one, and judge what it said."""
        if sample.problem:
            return self.unscored(sample, sample.problem)
        if self._app:
            self.asking.add((sample.sample_id, draw))
            try:
                sample = await self._app.ask(sample, using, self.plan.expectations.of(sample))
            except AppError as fault:
                waited = fault.waited if isinstance(fault, NoAnswerInTimeError) else None
                return self.unscored(sample, str(fault), waited=waited)
            finally:
                self.asking.discard((sample.sample_id, draw))
            self._secrets.add_environment()
        if self.plan.goalposts and self._secrets.hide_in(sample) is not sample:
            self.with_secrets[sample.sample_id, draw] = sample
        return await self.score_answer(sample, order, draw)

    async def score_answer(self, sample: Sample, order: int, draw: int) -> SampleResult:
        """Judge what the sample says, without asking the app."""
        async with self._open_samples:
            result = await self._judged(without_reasoning(sample), self.judge.for_draw(draw), order)
        spent = {"latency": sample.latency, "app_usage": sample.usage}
        return result.model_copy(update=spent) if self._app else result

    async def against_baseline(
        self, result: SampleResult, draw: int, earlier: Sequence[Draw]
    ) -> SampleResult:
        """The result, with each wrong statement marked as known or new."""
        sample, setup = result.sample, self.plan.setup
        allowed = [
            decision.claim
            for decision in setup.decisions.get(sample.sample_id, ())
            if decision.supported and set(decision.changed_in(sample, setup.rubrics)) <= {"answer"}
        ]
        judge = self.judge.for_draw(draw).for_statements(0)
        try:
            async with self._open_samples:
                return await with_standing(result, earlier, allowed, judge, self._rows)
        except JudgeError as fault:
            error = f"whether the baseline made its wrong statements: {fault}"
            return self.unscored(sample, error, judge_stopped=isinstance(fault, JudgeStoppedError))

    @property
    def app_notes(self) -> list[str]:
        return list(self._app.notes) if self._app else []

    def unscored(self, sample: Sample, error: str, **more: Any) -> SampleResult:
        setup = self.plan.setup
        sample, error = self._hidden(sample), self._secrets.hide(error)
        result = assess_sample(setup, sample, dict.fromkeys(setup.metric_names, failed(error)), error=error)
        return result.model_copy(update=more)

    def _hidden(self, original: Sample) -> Sample:
        """The sample without its secrets, which is still the same row to a baseline."""
        sample = self._secrets.hide_in(original)
        if sample is original or (digest := row_digest(original)) == row_digest(sample):
            return sample
        return sample.model_copy(update={"digest": digest})

    async def _judged(self, original: Sample, judge: ScenarioJudge, order: int) -> SampleResult:
        """Judges and the result get the sample with its secrets hidden. Checks in code read the original."""
        plan, hide = self.plan, self._secrets.hide_in
        sample, expected = self._hidden(original), plan.expectations.of(original)
        stops: list[str] = []  # the whole judge failed

        async def caught(work: Callable[[], Awaitable[T]], as_error: Callable[[str], T]) -> T:
            try:
                return hide(await work())
            except Exception as fault:
                stops.extend([hide(str(fault))] if isinstance(fault, JudgeStoppedError) else [])
                return hide(as_error(_described(fault)))

        try:
            refusal = await read_refusal(plan, sample, expected, judge, order)
        except JudgeStoppedError as fault:
            return self.unscored(sample, str(fault), judge_stopped=True)
        except JudgeError as fault:
            return self.unscored(sample, f"whether it declines: {fault}")
        read = {m.name: _as_read(m, sample if m.is_judged else original, refusal) for m in plan.metrics}
        should_decline = bool(refusal and refusal.should_decline)
        settled = {m.name: settled_without_judge(m, read[m.name], should_decline) for m in plan.metrics}
        metrics = {name: result for name, result in settled.items() if result}
        if "retrieval" in expected and not expected["retrieval"].value.held:
            idle = (m for m in plan.metrics if m.name in metrics and {"contexts", "source"} & {*m.needs})
            metrics |= {m.name: NO_SEARCH for m in idle if not read[m.name].contexts}
        plain = [m for m in self._builtin if read[m.name] is sample and m.name not in metrics]
        metrics |= await judge.stored_results(plain, sample)
        rest, timeout = [m for m in plan.metrics if m.name not in metrics], plan.scenario.judge.timeout
        measuring = [caught(partial(measure, m, read[m.name], judge, order, timeout), failed) for m in rest]
        checking = [
            caught(partial(check_expectation, e, seen, refusal, judge, order), partial(e.ended, "error"))
            for e in expected.values()
            for seen in [sample if e.name in JUDGED_EXPECTATIONS else original]
        ]
        outcomes: list[Any] = await asyncio.gather(*measuring, *checking)
        metrics |= {metric.name: outcome for metric, outcome in zip(rest, outcomes, strict=False)}
        if refusal is None and any(metric.missing == "claims" for metric in metrics.values()):
            refusal = RefusalResult(kind="whole", decided_by="judge")  # it found no claim to judge
        wrong = None
        if self._finds_statements and (faithfulness := metrics["faithfulness"]).outcome != "error":
            asked = read["faithfulness"], faithfulness, judge.for_statements(order), self._rows
            try:
                metrics["faithfulness"], wrong = await find_wrong(*asked)
            except JudgeError as fault:
                stops += [hide(str(fault))] * isinstance(fault, JudgeStoppedError)
                metrics["faithfulness"] = hide(failed(f"a second look at its statements: {fault}"))
        result = assess_sample(
            plan.setup,
            sample,
            {name: metrics[name] for name in read},
            error=next(iter(stops), ""),
            judge_stopped=bool(stops),
            expectations=outcomes[len(rest) :],
            refusal=refusal,
        )
        return result if wrong is None or result.error else result.model_copy(update={"wrong": wrong})


def _as_read(metric: Metric, sample: Sample, refusal: RefusalResult | None) -> Sample:
    """The sample as one metric reads it."""
    if not isinstance(metric, BuiltinMetric):
        return sample
    return as_claims(sample.with_tool_results() if metric.name == "faithfulness" else sample, refusal)


def _described(error: object) -> str:
    return str(error) if isinstance(error, RagweightsError) else f"{type(error).__name__}: {error}"
