"""xdist's units of work: a whole scenario, or each part of a large one that is spread over the workers.

Workers that share a scenario must read it alike, as their scores join under one judge's name.
"""

import hashlib
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from typing import Any

import pytest

from ...apps import App
from ...core.results import SampleResult
from ...core.samples import Sample
from ...models.hosted.limits import slot
from ...run.evaluation import Evaluation, Listener, Using
from ...run.plan import Plan
from ...run.redraws import Ask, planned_draws
from ...run.scheduler import Scheduler
from ..items import SampleItem
from ..nodes import ScenarioFile
from ..session import rag_session
from .channel import APP_POOL, Inputs, WorkerChannel, controller_for
from .internals import grouping_scheduler, worker_name
from .shared_draws import SharedDraws

# A machine's environment can change these. URLs may differ, as each may have a model server of its own.
_SETTINGS = ("judge_model", "embedding_model", "judge_language", "judge_method", "keyless_version")
_PACKAGES = ("pytest-ragweights", "ragas")
# A file outside the rootdir has an empty path in its node ids.
_SCENARIO = re.compile(r"((?:(?!::).)*\.(?:ya?ml|yalm|ymal|yam|txt)|)::", re.IGNORECASE)

MOST_SAMPLES_ON_ONE_WORKER = 500
_SMALLEST_PART = 20  # items
_MOST_PARTS = 100  # xdist's scheduler counts through them after every item


class Scheduling:
    """Runs on the controller."""

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        if config.getvalue("dist") in ("each", "loadfile"):
            return None
        parts = controller_for(config).part_of
        return grouping_scheduler(config, log, lambda nodeid: parts.get(nodeid) or _scenario_of(nodeid))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        """Refuse workers that differ. xdist hands out no item before this, so nothing has been paid for."""
        controller = controller_for(node.config)
        with controller.lock:
            for name, by_worker in controller.inputs.items():
                if problem := _disagreement(name, by_worker):
                    raise pytest.UsageError(problem)


def _scenario_of(nodeid: str) -> str | None:
    found = _SCENARIO.match(nodeid)
    return found[1] if found else None


def _inputs_of(plan: Plan) -> Inputs:
    setup = plan.setup
    decisions = (decision for of_sample in setup.decisions.values() for decision in of_sample)
    return {
        **{name: version(name) for name in _PACKAGES},
        **{name: repr(getattr(setup, name)) for name in _SETTINGS},
        "the scenario file": _digest(plan.scenario.path.read_bytes().splitlines()),
        "the dataset": _digest(s.model_dump_json(exclude={"problem"}).encode() for s in plan.dataset.samples),
        "the baseline": _digest([plan.baseline.model_dump_json().encode()] if plan.baseline else []),
        "the overrules": _digest(decision.model_dump_json().encode() for decision in decisions),
    }


def _disagreement(scenario_file: str, by_worker: Mapping[str, Inputs]) -> str | None:
    """Why these workers cannot share the scenario, if they cannot."""
    (first, usual), *others = sorted(by_worker.items())
    for worker, inputs in others:
        found = [
            f"{name} is {usual[name]} on {first} and {inputs[name]} on {worker}"
            if name in (*_PACKAGES, *_SETTINGS)
            else f"{first} and {worker} differ in {name}"
            for name in usual
            if name in inputs and inputs[name] != usual[name]
        ]
        if found:
            return (
                f"{scenario_file} is spread over xdist's workers, but {'; '.join(found)}. "
                "Give every machine the same files, packages and RAGAS_ variables."
            )
    return None


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part + b"\n")
    return digest.hexdigest()


class Spreading:
    """Runs on each worker. They all collect the same items, and so make the same parts."""

    def __init__(self, channel: WorkerChannel) -> None:
        self._channel = channel

    @pytest.hookimpl(tryfirst=True)  # the controller has to know before xdist tells it of the items
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        by_file: dict[ScenarioFile, list[SampleItem]] = {}
        for item in session.items:
            if isinstance(item, SampleItem):
                by_file.setdefault(item.file, []).append(item)
        for file, items in by_file.items():
            is_grouped = any(item.get_closest_marker("xdist_group") for item in items)
            if len(items) > MOST_SAMPLES_ON_ONE_WORKER and not is_grouped:
                count = min(_MOST_PARTS, len(items) // _SMALLEST_PART)
                parts = [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
                file.is_spread = True
                self._channel.announce_parts([[item.nodeid for item in part] for part in parts])
                name, inputs = file.plan.setup.scenario_file, _inputs_of(file.plan)
                self._channel.announce_inputs(name, worker_name(session.config), inputs)
                samples = [[item.sample for item in part] for part in parts]
                opener = partial(SpreadEvaluation, self._channel, samples)
                rag_session(session.config).spread[name] = opener

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._channel.leave()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        """The gate waits while other workers run sample items, which may bring their own app or be rerun."""
        if not (isinstance(item, SampleItem) and item.file.is_spread):
            return (yield)
        name = item.file.plan.setup.scenario_file
        self._channel.set_running_samples(name, True)
        try:
            return (yield)
        finally:
            goes_on = isinstance(nextitem, SampleItem) and nextitem.file is item.file
            self._channel.set_running_samples(name, goes_on)


class SpreadEvaluation(Evaluation):
    """Any worker may make any draw. Each decides from the same draws, and so comes to the same result."""

    def __init__(
        self,
        channel: WorkerChannel,
        parts: Sequence[Sequence[Sample]],
        plan: Plan,
        scheduler: Scheduler,
        app: App | None,
        listener: Listener,
    ) -> None:
        super().__init__(plan, scheduler, app, listener)
        name = plan.setup.scenario_file
        self._shared = SharedDraws(channel, name, self.draws, self._rows)
        self._part_of = {sample.sample_id: part for part in parts for sample in part}
        self._ahead: set[str] = set()  # samples that are judged anyway, and that no item here has asked for
        if app:
            app.share_limit(partial(slot, channel, APP_POOL + name))

    def start_ahead(self, samples: Iterable[Sample], using: Using = None) -> None:
        self.is_asking = True
        draws = range(1, planned_draws(self.plan.setup) + 1)
        planned = [(sample.sample_id, draw) for sample in samples for draw in draws]
        self._ahead = {sample_id for sample_id, _ in planned}
        self._shared.offer(planned, using)

    def stop_asking(self, *, is_stopping: bool = False) -> None:
        """The draws that this worker has begun are finished first, or they would be paid for twice."""
        self.is_asking = False
        if not self.scheduler.is_closed:
            making = self._shared.withdraw()
            if is_stopping:
                self.draws.cancel()
            self._wait_for(making)

    def wait_for_other_workers(self) -> None:
        self._wait_for([self._shared.samples_done()])
        self._drop_stale()

    def end(self, *, is_interrupted: bool = False) -> None:
        self._shared.close()
        super().end(is_interrupted=is_interrupted)

    def _futures(self, draws: Sequence[tuple[Sample, int]], using: Using) -> list[Future[SampleResult]]:
        self._drop_stale()
        keys = [(sample.sample_id, draw) for sample, draw in draws]
        if self.is_asking and len(keys) == 1 and keys[0][0] in self._ahead:
            # This worker runs the rest of the item's part next. Asking now saves a round trip for each.
            neighbours = {sample.sample_id: None for sample in self._part_of.get(keys[0][0], ())}
            self._shared.want([(name, 1) for name in neighbours if name in self._ahead], using)
            self._ahead.difference_update(neighbours)
        return self._shared.want(keys, using)

    def _forget(self, sample: Sample) -> None:
        self._shared.forget(sample.sample_id)

    def _decide(
        self, results: Sequence[SampleResult], peers: Callable[[], Sequence[Sample]], ask: Ask
    ) -> None:
        if self.is_asking:
            return super()._decide(results, peers, ask)
        for result in results:  # each item has its own app, and decided its sample alone
            super()._decide([result], [result.sample].copy, ask)

    def _drop_stale(self) -> None:
        for sample_id in self._shared.forgotten_elsewhere():
            self._decided.pop(sample_id, None)

    def _count_judged(self) -> int:
        return self._shared.judged
