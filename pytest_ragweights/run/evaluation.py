"""The one owner of a run: it plans, draws, redraws, compares and decides, and emits events as it goes."""

import asyncio
import os
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

from ..apps import App
from ..compare.baselines import baseline_of_rows
from ..compare.comparison import compare
from ..compare.findings import not_rejudged, run_findings
from ..compare.pairing import Pairing
from ..compare.sample_changes import SampleComparer
from ..core.baseline import Baseline
from ..core.comparison import Comparison
from ..core.draws import Draw
from ..core.errors import InputError
from ..core.expectations import FORBIDDING
from ..core.findings import Finding
from ..core.results import Run, SampleResult, Totals
from ..core.samples import Sample
from ..core.scenario import Scenario
from ..store.baseline import baseline_path, check_comparable, read_replaced_baseline
from ..store.runs import git_commit
from .baselines import with_chosen_baselines
from .events import Event, Record, Stage, Start
from .gates import check_coverage, total_up
from .goalposts import RIGHT_ANSWER, failures_under, unusable
from .options import RunOptions
from .plan import Plan, make_plan
from .redraws import Ask, draw_for_baseline, planned_draws, recheck_suspects, redraw_until_clear
from .rejudging import Passages, can_be_rejudged, changes_since, judged_again
from .scheduler import Scheduler
from .statements import StatementGate

Listener = Callable[[Event], None]  # it stops the run by raising
Using = Callable[..., Any] | None  # the app that a fixture gave

_POLL_SECONDS = 0.2


class Evaluation:
    """One run of one plan.

    `run` does all of it. pytest's items ask for its steps one by one: `results`, `gate`, then `compare`.
    """

    def __init__(
        self, plan: Plan, scheduler: Scheduler, app: App | None = None, listener: Listener | None = None
    ) -> None:
        self.plan, self.scheduler, self.app = plan, scheduler, app
        self.key = plan.setup.scenario_file
        self.draws = scheduler.open(plan, app)
        self.is_asking = False
        self._listeners = [listener] if listener else []
        self._rows = {sample.sample_id: sample for sample in plan.dataset.samples}
        self._decided: dict[str, SampleResult] = {}  # against a baseline, or as one
        self._emitted: dict[str, SampleResult] = {}
        self._passages = Passages(scheduler.engine.cache)
        judge_reads_passages = "rubric" in plan.expected or any(m.is_judged for m in plan.metrics)
        self._keeps_passages = plan.setup.baseline_use != "none" and judge_reads_passages
        self._judged_baseline: Baseline | None = None
        self._comparers: tuple[StatementGate, SampleComparer] | None = None
        self._comparison: Comparison | None = None
        self._is_renewal_prepared = False
        self._seen = 0  # first draws, when the baseline was last judged again
        self._sender = secrets.token_hex(8)
        self.is_announced = self._has_emitted_prompts = False

    @staticmethod
    def plan_file(scenario: Scenario, options: RunOptions) -> Plan:
        """The plan for a scenario's file, with its baselines. Raises InputError, before any request."""
        return with_chosen_baselines(make_plan(scenario, options))

    @classmethod
    def run_alone(cls, plan: Plan, app: App | None = None, listener: Listener | None = None) -> Run:
        """Run a plan on a scheduler of its own."""
        if problem := plan.missing():
            raise problem
        with closing(Scheduler(plan.options)) as scheduler:
            return cls(plan, scheduler, app, listener).run()

    def run(self, using: Using = None) -> Run:
        record = Record()
        self._listeners.append(record.add)
        self.announce()
        self.start_ahead(self.plan.dataset.samples)
        self.results(self.plan.dataset.samples, using)
        if self.plan.baseline:
            with suppress(InputError):  # its event makes the run an error
                self.compare(using)
        self.check_goalposts(using)
        return record.run(git_commit(self.plan.options.rootdir))

    def announce(self, **known: Any) -> None:
        """Emit `started`. From then on there is a run to show, however it ends. `known` is Start's."""
        self.is_announced, plan = True, self.plan
        start = Start(
            sample_ids=tuple(self._rows),
            started_at=datetime.now(UTC),
            baselines=plan.baselines,
            runs_folder=os.path.relpath(plan.runs_folder, plan.options.rootdir),
            **known,
        )
        self._emit("started", start=start, setup=plan.setup)

    def start_ahead(self, samples: Iterable[Sample], using: Using = None) -> None:
        """Start every draw that these samples are sure to need."""
        self.is_asking = True
        for sample in samples:
            for draw in range(1, planned_draws(self.plan.setup) + 1):
                self.draws.start(sample, using, draw=draw)

    def results(
        self,
        samples: Sequence[Sample],
        using: Using = None,
        *,
        afresh: bool = False,
        peers: Callable[[], Sequence[Sample]] = tuple,
    ) -> list[SampleResult]:
        """The samples' final results. One that seems to have regressed is decided together with `peers`."""
        for sample in samples if afresh else ():
            self._forget(sample)
            self._decided.pop(sample.sample_id, None)
        ask = self._asking(using)
        results = list(ask([(sample, 1) for sample in samples]))
        must_compare = self.plan.baseline and any(f"expect_{e}" in FORBIDDING for e in self.plan.expected)
        if self.plan.setup.fails_on_regression or self.plan.setup.finds_statements or must_compare:
            undecided = [r for r in results if r.sample.sample_id not in self._decided]
            self._decide(undecided, lambda: (*peers(), *samples), ask)
            results = [self._decided[sample.sample_id] for sample in samples]
        setup = None if self._has_emitted_prompts else self.draws.setup()
        self._has_emitted_prompts = True
        self._emit("judged", results=self._unsent(results), setup=setup)
        if self.plan.setup.baseline_use == "stored" and len(samples) == len(self._rows):
            self._prepare_renewal()
        return results

    async def result_later(self, sample: Sample) -> SampleResult:
        """A sample's result, for a caller with an event loop and no baseline. Cancelling stops its draw."""
        self._rows[sample.sample_id] = sample
        await asyncio.wrap_future(self.draws.start(sample))
        await asyncio.to_thread(self.draws.setup)
        return self.results([sample])[0]

    def gate(self, using: Using = None) -> tuple[list[SampleResult], Totals]:
        """Every sample's result, and their totals. The event spares the record adding them up again."""
        results = self.results(self.plan.dataset.samples, using)
        totals = total_up(self.plan.setup, results)
        self._emit("judged", totals=totals)
        return results, totals

    def compare(self, using: Using = None) -> Comparison:
        """Compare with the baseline, and draw the suite again while that is unclear. Raises InputError."""
        setup = self.draws.setup()
        try:
            baseline = self._baseline(self._asking(using), lambda: self.plan.dataset.samples)
            check_comparable(baseline, setup)
            results: Sequence[SampleResult] = self.results(self.plan.dataset.samples, using)
            self._passages.keep([baseline])
            if check_coverage(setup, results).outcome != "passed":
                raise InputError("not compared with the baseline: too few samples were scored.")
            if (setup.fails_on_regression or setup.finds_statements) and setup.mode == "online":
                _, results = redraw_until_clear(baseline, setup, results, self._asking(using))
                self._decided.update((result.sample.sample_id, result) for result in results)
                self._emit("judged", results=self._unsent(results), stage=Stage.REDRAWN)
            comparison = compare(baseline, setup, results)
        except InputError as error:
            self._emit("compared", problem=str(error))
            raise
        self._comparison = comparison
        self._emit("compared", comparison=comparison)
        return comparison

    def check_goalposts(self, using: Using = None) -> list[Finding]:
        """What the branch has changed since --rag-baseline's source, as far as that needs accepting."""
        goalposts, source = self.plan.goalposts, self.plan.baselines.source
        if goalposts is None:
            return []
        findings = list(goalposts.findings)
        if goalposts.plan and (problem := goalposts.plan.missing()):
            findings.append(unusable(source, problem))
        elif goalposts.plan:
            theirs = _AsTheSourceJudges(goalposts.plan, self, goalposts.asked).run(using).findings
            results, totals = self.gate(using)
            ours = run_findings(totals, results, self._comparison)
            findings += failures_under(source, goalposts, theirs, ours)
        self._emit("judged", findings=tuple(findings))
        return findings

    def stop_asking(self, *, is_stopping: bool = False) -> None:
        """Stop asking the app, before its fixture is torn down. With `is_stopping`, the run ends early."""
        self.draws.stop_asking()
        self.is_asking = False

    def wait_for_other_workers(self) -> None:
        """Wait for the samples that other processes are running."""

    def end(self, *, is_interrupted: bool = False) -> None:
        """Emit the last event. After an interruption, it has what was judged and never asked for."""
        results = self._unsent(self.draws.finished()) if is_interrupted else ()
        self._emit("ended", results=results, stage=Stage.INTERRUPTED)

    def _decide(
        self, results: Sequence[SampleResult], peers: Callable[[], Sequence[Sample]], ask: Ask
    ) -> None:
        def with_peers() -> Sequence[SampleResult]:
            return ask([(sample, 1) for sample in {sample.sample_id: sample for sample in peers()}.values()])

        if not results:
            return
        if self.plan.setup.baseline_use == "stored":
            results = draw_for_baseline(
                self.plan.setup, with_peers() if planned_draws(self.plan.setup) > 1 else results, ask
            )
        else:
            baseline = self._baseline(ask, peers)
            if self._comparers is None:
                setup = self.draws.setup()
                pairing = Pairing.of(baseline, baseline_of_rows(setup, self.plan.dataset.samples))
                self._comparers = StatementGate(pairing, setup), SampleComparer(pairing, setup)
            (gate, comparer), by_score = self._comparers, self.plan.setup.fails_on_regression
            if any(gate.is_suspect(r) or (by_score and comparer.is_suspect(r)) for r in results):
                results = gate.decide(with_peers(), ask, self._match)
            results = recheck_suspects(comparer, results, ask) if by_score else comparer.forbid(results)
        for result in results:
            self._decided.setdefault(result.sample.sample_id, result)

    def _match(self, draws: Sequence[tuple[SampleResult, int, Sequence[Draw]]]) -> list[SampleResult]:
        futures = [self.scheduler.submit(self.draws.against_baseline(*draw)) for draw in draws]
        self._wait_for(futures)
        return [future.result() for future in futures]

    def _baseline(self, ask: Ask, samples: Callable[[], Sequence[Sample]]) -> Baseline:
        """The deciding baseline, as today's judge scores it. The samples' draws may have its passages."""
        stored, judged = self.plan.baseline or self.plan.baselines.deciding, self._judged_baseline
        assert stored
        if judged is None and not changes_since(stored, baseline_of_rows(self.draws.setup(), ())):
            judged = stored
        if judged is None or (
            judged._rejudging and judged._rejudging.lost and len(self.draws.judged) > self._seen
        ):
            ask([(sample, 1) for sample in samples()])
            self._seen = len(self.draws.judged)
            self._passages.keep([stored])
            judged, self._comparers = self._judged_again(stored), None
        self._judged_baseline = judged
        return judged

    def _judged_again(self, baseline: Baseline) -> Baseline:
        def judge(draws: Sequence[tuple[Sample, int]]) -> list[SampleResult]:
            futures = [self.draws.start_judging(sample, draw) for sample, draw in draws]
            self._wait_for(futures)
            return [future.result() for future in futures]

        return judged_again(baseline, self.plan, self.draws.setup(), self._passages, judge)

    def _prepare_renewal(self) -> None:
        """Keep the new baseline's passages. Another judge must score the old one, for its level to hold."""
        if self._is_renewal_prepared:
            return
        self._is_renewal_prepared = True
        self._passages.keep(None)
        if self.plan.options.accept_baseline:
            return
        old, _ = read_replaced_baseline(baseline_path(self.plan.scenario.path))
        if old and can_be_rejudged(old) and changes_since(old, baseline_of_rows(self.draws.setup(), ())):
            old = self._judged_again(old)
            assert old._rejudging
            error = not_rejudged(old._rejudging).model_copy(update={"item": "run"})
            self._emit("judged", replaced=old, findings=(error,) if error.sample_ids else ())

    def _asking(self, using: Using) -> Ask:
        def ask(draws: Sequence[tuple[Sample, int]]) -> list[SampleResult]:
            futures = self._futures(draws, using)
            self._wait_for(futures)
            results = [future.result() for future in futures]
            for result, (_, draw) in zip(results, draws, strict=True) if self._keeps_passages else ():
                self._passages.see(result.sample, draw)
            return results

        return ask

    def _futures(self, draws: Sequence[tuple[Sample, int]], using: Using) -> list[Future[SampleResult]]:
        return [self.draws.start(self._rows[sample.sample_id], using, draw=draw) for sample, draw in draws]

    def _forget(self, sample: Sample) -> None:
        self.draws.forget(sample)

    def _count_judged(self) -> int:
        return len(self.draws.judged)

    def _wait_for(self, futures: Sequence[Future[Any]]) -> None:
        next_event = time.monotonic() + _POLL_SECONDS
        for future in futures:
            while not future.done():
                wait([future], _POLL_SECONDS)
                if time.monotonic() >= next_event:
                    self._emit("progress")
                    next_event = time.monotonic() + _POLL_SECONDS

    def _unsent(self, results: Iterable[SampleResult]) -> tuple[SampleResult, ...]:
        results = [self._decided.get(result.sample.sample_id, result) for result in results]
        new = tuple(result for result in results if self._emitted.get(result.sample.sample_id) is not result)
        self._emitted.update((result.sample.sample_id, result) for result in new)
        return new

    def _emit(self, kind: Any, **news: Any) -> None:
        if not self.is_announced:
            return
        event = Event(
            kind=kind,
            key=self.key,
            sender=self._sender,
            done=self._count_judged(),
            total=len(self._rows),
            redrawn=self.draws.redrawn,
            usage=self.draws.usage(),
            warnings=tuple(self.draws.warnings()),
            **news,
        )
        for listener in self._listeners:
            listener(event)


class _AsTheSourceJudges(Evaluation):
    """Another evaluation's answers, under the plan that --rag-baseline's source has."""

    def __init__(self, plan: Plan, answering: Evaluation, asked: Collection[str]) -> None:
        """`asked` are the rows that the other lacks, which alone go to the app."""
        super().__init__(
            plan, answering.scheduler, answering.draws.app, lambda _: answering._emit("progress")
        )
        self.draws.judge.meter = answering.draws.judge.meter
        self._answering, self._asked = answering, asked
        self._started: dict[tuple[str, int], Future[SampleResult]] = {}

    def start_ahead(self, samples: Iterable[Sample], using: Using = None) -> None:
        pass

    def _futures(self, draws: Sequence[tuple[Sample, int]], using: Using) -> list[Future[SampleResult]]:
        new = [
            (s, n)
            for s, n in draws
            if s.sample_id not in self._asked and (s.sample_id, n) not in self._started
        ]
        for (sample, draw), result in zip(new, self._answering._asking(using)(new), strict=True):
            row = self._rows[sample.sample_id]
            said = {name: getattr(row, name) for name in ("metadata", *RIGHT_ANSWER)}
            said |= {"latency": result.latency, "usage": result.app_usage}
            if result.error:
                future: Future[SampleResult] = Future()
                future.set_result(self.draws.unscored(row, result.error))
            else:
                whole = self._answering.draws.with_secrets.get((sample.sample_id, draw), result.sample)
                future = self.draws.start_judging(whole.model_copy(update=said), draw)
            self._started[sample.sample_id, draw] = future
        return [
            self._started.get((sample.sample_id, draw))
            or self.draws.start(self._rows[sample.sample_id], using, draw=draw)
            for sample, draw in draws
        ]
