"""The order in which to review a run's samples: first those where a review could change its verdict."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from ..compare.advisor.diagnosis import sample_costs
from ..core.overrules import ReviewDecision
from ..core.results import TOLERANCE, Check, MetricResult, Run, SampleResult, Setup
from .deciding import holding, reviewable_metrics
from .standing import reassessed, setup_of

# fell: it is behind the regression. fails: it is under a threshold of its own. lowers_gate: it keeps a mean
# under the gate's. nearly_fails: it passes narrowly. carries_gate: without its score the gate would fail.
Reason = Literal["fell", "fails", "lowers_gate", "nearly_fails", "carries_gate"]
Progress = Literal["open", "agreed", "overruled"]

_NARROW = 0.1


class Entry(NamedTuple):
    result: SampleResult
    reason: Reason | None  # why a review could change the verdict
    has_lapsed: bool
    progress: Progress


def review_queue(run: Run) -> list[Entry]:
    """Every sample that has a judged score. Those that are reviewed come last."""
    found: dict[str, tuple[Reason, float]] = {}
    for result, reason, rank in _narrow_passes(run) if run.verdict == "passed" else _causes_of_failure(run):
        found.setdefault(result.sample.sample_id, (reason, rank))
    lapsed = {lapse.sample_id for lapse in run.lapsed}
    ranked = []
    for result in filter(reviewable_metrics, run.samples):
        key = result.sample.sample_id
        decisions = holding(result, run.decisions.get(key, ()), run.rubrics)
        why, rank = found.get(key, (None, result.weighted_score or 0.0))
        entry = Entry(result, why, key in lapsed, progress_of(decisions))
        tier = (*get_args(Reason), None).index(why)
        ranked.append(((bool(decisions), tier, not entry.has_lapsed, rank), entry))
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]


def progress_of(decisions: Sequence[ReviewDecision]) -> Progress:
    """How far a sample's review is, given the decisions that hold for it."""
    if any(decision.is_overrule for decision in decisions):
        return "overruled"
    return "agreed" if decisions else "open"


def _causes_of_failure(run: Run) -> Iterator[tuple[SampleResult, Reason, float]]:
    """The samples behind a failed run, each with its reason and its rank for that reason, lowest first."""
    by_id = {result.sample.sample_id: result for result in run.samples}
    if run.comparison and run.comparison.regressed:
        falls = [*run.comparison.fallen_samples, *(fall.sample_id for fall in run.comparison.blamed_falls)]
        yield from ((by_id[key], "fell", rank) for rank, key in enumerate(falls) if _lost_score(by_id[key]))
    plain = setup_of(run, decisions={})
    for result in run.samples:
        if result.outcome == "failed" and _could_pass(plain, result):
            yield result, "fails", -min(map(_margin, result.checks), default=0.0)
    for check in run.checks:
        if check.outcome == "failed":
            for result, cost in sample_costs(run, _behind(run, check), check.name):
                yield result, "lowers_gate", -cost


def _narrow_passes(run: Run) -> Iterator[tuple[SampleResult, Reason, float]]:
    for result in run.samples:
        margins = [_margin(c) for c in result.checks if c.threshold.value != float(c.is_ceiling)]
        if (
            margins
            and _thresholds_decide(run, result)
            and 0 <= min(margins) + TOLERANCE <= _NARROW + 2 * TOLERANCE
        ):
            yield result, "nearly_fails", min(margins)
    for check in run.checks:
        if check.name == "coverage":
            continue
        values = [(r, value) for r in _behind(run, check) if (value := r.value(check.name)) is not None]
        weights = [r.sample_weight if check.doc_name is None else 1.0 for r, _ in values]
        total = sum(weights)
        for (result, value), weight in zip(values, weights, strict=True):
            at_stake = 1 - value if check.is_ceiling else value
            if at_stake * weight > (_margin(check) + TOLERANCE) * total:
                yield result, "carries_gate", result.weighted_score or 0.0


def _thresholds_decide(run: Run, result: SampleResult) -> bool:
    key = result.sample.sample_id
    is_paired = result.change is not None and result.change.status != "unpaired"
    return key in run.must_pass or not (is_paired or key in run.known_failures)


def _behind(run: Run, check: Check) -> list[SampleResult]:
    return [result for result in run.samples if check.doc_name in (None, result.sample.doc_name)]


def _margin(check: Check) -> float:
    return check.margin(check.value or 0.0)


def _lost_score(result: SampleResult) -> bool:
    """Whether it fell by its scores. A new miss, such as an empty answer, is no judge's doing."""
    return not (result.change and result.change.new_misses)


def _could_pass(setup: Setup, result: SampleResult) -> bool:
    """Whether the sample would pass with the best score in every judged metric."""
    best = {
        name: MetricResult(outcome="judged", value=float(name not in setup.lower_is_better))
        for name in reviewable_metrics(result)
    }
    again = reassessed(setup, setup, result.model_copy(update={"metrics": result.metrics | best}))
    return not (again.falls_short or again.error)
