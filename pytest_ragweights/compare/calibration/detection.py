"""How many planted faults a judge noticed and a gate caught, and what would catch more."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.frozen import Frozen
from ...core.results import SampleResult, Setup, Usage
from ...core.util.text import counted
from .planting import CONTROL, KINDS, Kind, Planted

_CLEAR_FALL = 0.1  # of a score, with no further claim rejected
_MOSTLY = 0.8
_HIGHEST_THRESHOLD = 0.9  # that is suggested: other answers than these need room
_ANSWER_METRICS = "faithfulness", "factual_correctness"
_SEEN_BY: dict[Kind, Sequence[str]] = {
    **dict.fromkeys(KINDS, _ANSWER_METRICS),
    "other_answer": ("answer_relevancy", "factual_correctness"),
    "withheld_passage": ("context_recall", "faithfulness", "hit_rate"),
}


class Trial(NamedTuple):
    """A run in which one answer has one fault."""

    planted: Planted
    original: SampleResult
    result: SampleResult
    fails_run: bool
    fails_with_baseline: bool
    worse: Sequence[str]  # the metrics that fell

    @property
    def is_noticed(self) -> bool:
        """Whether the copy was found worse than its original, whatever the gate made of that."""
        is_new_failure = self.fails_with_baseline and self.planted.kind != CONTROL
        return bool(self.worse or is_new_failure or {*self.result.misses} - {*self.original.misses})


class Case(Frozen):
    sample_id: str
    change: str
    noticed: bool


class Count(Frozen):
    """For the control, what is noticed or caught is a false alarm. Intervals are of shares, at 95%."""

    planted: int
    noticed: int
    caught: int
    caught_with_baseline: int
    noticed_interval: tuple[float, float]
    caught_interval: tuple[float, float]
    misses: tuple[Case, ...]  # the faults that passed, or the controls that failed


class Detection(Frozen):
    """One judge, with the scenario's gate."""

    scenario_name: str
    judge_model: str | None
    judge_method: str
    judge_language: str
    embedding_model: str | None
    has_baseline: bool
    answers: int
    answers_rejected: int  # unchanged, they miss a threshold or an expectation
    kinds: dict[Kind, Count]
    faults: Count  # all kinds but the control
    errors: dict[str, str]  # by sample and kind. They enter no count.
    advice: tuple[str, ...]
    usage: Usage
    run_cost: float | None = None  # the estimate for a whole run with an empty cache
    currency: str = ""

    def shortfall(self, least: float) -> str:
        """Why the gate is not good enough, if it is not."""
        faults, control = self.faults, self.kinds[CONTROL]
        if not faults.planted or faults.caught / faults.planted < least:
            return f"{faults.caught} of {faults.planted} faults were caught"
        if control.planted and (control.planted - control.caught) / control.planted < least:
            return f"only {control.planted - control.caught} of {control.planted} rewordings passed"
        return ""


def fallen_metrics(setup: Setup, before: SampleResult, after: SampleResult) -> Iterator[str]:
    for metric in setup.metrics:
        old, new = before.metrics[metric.name], after.metrics[metric.name]
        if old.value is not None and new.value is not None:
            fall = (old.value - new.value) * (1 if metric.higher_is_better else -1)
            was, now = (sum(not verdict.supported for verdict in side.verdicts) for side in (old, new))
            if fall > _CLEAR_FALL or (fall > 0 and now > was):
                yield metric.name


def detection(
    setup: Setup,
    originals: Sequence[SampleResult],
    trials: Sequence[Trial],
    errors: dict[str, str],
    usage: Usage,
) -> Detection:
    kinds = {kind: _count([trial for trial in trials if trial.planted.kind == kind]) for kind in KINDS}
    found = Detection(
        **setup.model_dump(include={*Detection.model_fields}),
        has_baseline=setup.baseline_use == "compared",
        answers=len(originals),
        answers_rejected=sum(result.falls_short for result in originals),
        kinds=kinds,
        faults=_count([trial for trial in trials if trial.planted.kind != CONTROL]),
        errors=errors,
        advice=(),
        usage=usage,
    )
    return found.model_copy(update={"advice": tuple(_advice(found, setup, originals, trials))})


def _count(trials: Sequence[Trial]) -> Count:
    noticed, caught = sum(t.is_noticed for t in trials), sum(t.fails_run for t in trials)
    return Count(
        planted=len(trials),
        noticed=noticed,
        caught=caught,
        caught_with_baseline=sum(trial.fails_with_baseline for trial in trials),
        noticed_interval=_wilson(noticed, len(trials)),
        caught_interval=_wilson(caught, len(trials)),
        misses=tuple(
            Case(sample_id=t.planted.sample.sample_id, change=t.planted.change, noticed=t.is_noticed)
            for t in trials
            if t.fails_run == (t.planted.kind == CONTROL)
        ),
    )


def _wilson(hits: int, total: int) -> tuple[float, float]:
    z = 1.96  # for 95%
    if not total:
        return 0, 1
    middle, reach = hits + z * z / 2, z * math.sqrt(hits * (total - hits) / total + z * z / 4)
    return round(max(0, middle - reach) / (total + z * z), 4), round((middle + reach) / (total + z * z), 4)


def _advice(
    found: Detection, setup: Setup, originals: Sequence[SampleResult], trials: Sequence[Trial]
) -> Iterator[str]:
    is_keyless = setup.keyless_version or not setup.judge_model
    other_judge = "Name an LLM as judge_model" if is_keyless else "Try a stronger --judge-model"
    if 2 * found.answers_rejected > found.answers:
        yield (
            f"{found.answers_rejected} of {found.answers} answers fall short with no fault planted, so a "
            "fault cannot stand out. If those answers are good, change the judge or lower the thresholds."
        )
        return
    if alarms := found.kinds[CONTROL].caught:
        yield f"{counted(alarms, 'rewording')} would fail a run. {other_judge}, or loosen what fails it."
    if (more := found.faults.caught_with_baseline - found.faults.caught) > 0:
        yield f"Store a baseline with --rag-update-baseline: it would catch {counted(more, 'more fault')}."
    remedies: dict[str, list[str]] = {}
    for kind, count in found.kinds.items():
        if kind != CONTROL and count.noticed < _MOSTLY * count.planted:
            has_metric = {*_SEEN_BY[kind]} & {*setup.metric_names}
            remedies.setdefault(
                other_judge if has_metric else f"Add {_SEEN_BY[kind][0]} to metrics", []
            ).append(kind)
    for remedy, unseen in remedies.items():
        yield f"{remedy}, since these often go unnoticed: {', '.join(unseen)}."
    good = [*originals, *(trial.result for trial in trials if trial.planted.kind == CONTROL)]
    missed = [
        t.result for t in trials if t.planted.kind != CONTROL and not (t.fails_run or t.fails_with_baseline)
    ]
    if thresholds := list(_better_thresholds(setup, good, missed)):
        more, name, limit = max(thresholds)
        yield (
            f"Set thresholds.sample.{name} to {limit:g}: it would catch {counted(more, 'more fault')}, "
            "and these answers and their rewordings all meet it."
        )


def _better_thresholds(
    setup: Setup, good: Sequence[SampleResult], missed: Sequence[SampleResult]
) -> Iterator[tuple[int, str, float]]:
    for name in (metric.name for metric in setup.metrics if metric.higher_is_better):
        values = [value for result in good if (value := result.value(name)) is not None]
        limit = min(_HIGHEST_THRESHOLD, math.floor(20 * min(values, default=0)) / 20)
        under = (value < limit for result in missed if (value := result.value(name)) is not None)
        present = setup.thresholds.sample.get(name)
        if (more := sum(under)) and not (present and present.value >= limit):
            yield more, name, limit
