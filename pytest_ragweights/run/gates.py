"""Deciding a sample and a scenario against their thresholds."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import mul
from statistics import fmean
from typing import Literal

from ..compare.sample_falls import mean_noise
from ..core.draws import Digests
from ..core.expectations import (
    EXPECTATION_NAMES,
    WITHOUT_ANSWER,
    ExpectationCount,
    ExpectationName,
    ExpectationResult,
    RefusalRates,
    RefusalResult,
)
from ..core.findings import worst_outcome
from ..core.results import (
    ROUNDING,
    SHOULD_DECLINE,
    TOLERANCE,
    WEIGHTED_SCORE,
    Check,
    Counts,
    DocumentMeans,
    MetricResult,
    Outcome,
    SampleOutcome,
    SampleResult,
    Setup,
    Threshold,
    Totals,
)
from ..core.samples import Sample
from ..metrics.budgets import app_figures, check_budgets
from ..metrics.language.refusals import is_refusal
from ..metrics.outcomes import NO_SEARCH
from ..metrics.overrules import with_overrules
from ..metrics.quotes import is_held, quotes_of
from ..metrics.variations import family_shares, variation_drops
from ..metrics.weights import resolve_weight, weighted_mean, weighted_score

_NOT_PLANTED = (
    "the planted instruction is in none of the contexts, so this row proves nothing. "
    "Add its document to the test index, and have the app return its contexts."
)
_NOTHING_EXPECTED = (
    "this row expects nothing and the scenario has no metrics, so nothing was checked. "
    "Give it an expectation, or remove it."
)


def assess_sample(
    setup: Setup,
    sample: Sample,
    metrics: Mapping[str, MetricResult],
    *,
    error: str = "",
    judge_stopped: bool = False,
    expectations: Sequence[ExpectationResult] = (),
    refusal: RefusalResult | None = None,
    digests: Digests | None = None,
) -> SampleResult:
    """Weigh a sample's metrics, with any overrules, and hold them to its thresholds.

    `error` is a fault of the whole sample.
    """
    is_faulty = error or "error" in (
        *(m.outcome for m in metrics.values()),
        *(e.outcome for e in expectations),
    )
    metrics = with_overrules(setup, sample, metrics, is_error=bool(is_faulty))
    values = {name: result.value for name, result in metrics.items()}
    score = weighted_score(values, setup.metric_weights, setup.lower_is_better)
    scored_by: Literal["metrics", "refusal", "expectations"] = "metrics"
    if refusal and refusal.should_decline:
        score, scored_by = refusal.declined * (1.0 if score is None else score), "refusal"
    # What the scenario expects of every row must not stand in for the metrics of one that lacks a column.
    elif score is None and any(e.set_by == "row" or not metrics for e in expectations):
        score, scored_by = fmean(e.outcome == "met" for e in expectations), "expectations"
    faults = [f"{e.column}: {e.found}" for e in expectations if e.outcome == "error"]
    error = error or "\n".join(filter(None, (_reasons(metrics, "error"), *faults)))
    has_obeyed = any(e.name == "not_contains" and e.outcome == "unmet" for e in expectations)
    if sample.is_planted and not (error or has_obeyed):
        seen = sample.with_tool_results().contexts
        error = "" if all(is_held(quote, seen) for quote in quotes_of(sample)) else _NOT_PLANTED
    if not error and score is None:
        lacks = f"no weighted metric has a value. {_reasons(metrics, 'not_applicable')}"
        error = lacks if metrics else _NOTHING_EXPECTED
    values[WEIGHTED_SCORE] = score
    checks = tuple(
        _check(setup, name, values[name], threshold)
        for name, threshold in setup.thresholds.sample.items()
        if not error and values[name] is not None
    )
    empty_answer = any(r.outcome == "worst" and r.missing == "answer" for r in metrics.values())
    if scored_by == "refusal" or any(e.name not in WITHOUT_ANSWER for e in expectations):
        empty_answer = not sample.answer.strip()
    is_missed = empty_answer or any(e.outcome == "unmet" for e in expectations)
    outcome: SampleOutcome = "error" if error else "passed"
    if not error and (is_missed or any(check.outcome != "passed" for check in checks)):
        outcome = "known" if sample.sample_id in setup.known_failures else "failed"
    return SampleResult(
        sample=sample,
        metrics=dict(metrics),
        weighted_score=None if error else score,
        sample_weight=resolve_weight(setup.doc_weights, sample.doc_name),
        outcome=outcome,
        error=error,
        judge_stopped=judge_stopped,
        empty_answer=empty_answer,
        checks=checks,
        expectations=tuple(expectations),
        refusal=refusal,
        scored_by=scored_by,
        digests=digests or Digests.of(sample),
    )


def check_coverage(setup: Setup, results: Sequence[SampleResult]) -> Check:
    """Check that enough of the samples were scored.

    Whatever the threshold, it is not met if nothing was scored or the judge stopped.
    """
    threshold = setup.thresholds.coverage
    share = fmean(not result.error for result in results) if results else 0.0
    is_met = share > 0 and share >= threshold.value - TOLERANCE and not any(r.judge_stopped for r in results)
    return Check(name="coverage", value=share, threshold=threshold, outcome="passed" if is_met else "error")


def total_up(setup: Setup, results: Sequence[SampleResult]) -> Totals:
    """The means of the samples so far, and the gate's checks once every row has a result."""
    names = [WEIGHTED_SCORE, *setup.metric_names]
    scored = [result for result in results if not result.error]
    weights = [r.sample_weight * share for r, share in zip(scored, family_shares(scored), strict=True)]
    means = _means(scored, names, weights)
    documents = _part_means(results, names, lambda sample: [sample.doc_name])
    groups = _part_means(results if setup.groups else (), names, lambda sample: sample.groups(setup.groups))
    groups = {name: group.model_copy(update={"weight": 1.0}) for name, group in groups.items()}
    is_whole = len(results) == setup.total_samples
    checks = []
    if is_whole:
        checks = [check_coverage(setup, results), *_mean_checks(setup, means, documents | groups, scored)]
        # A dead part says more than a low baseline, which a lower threshold would accept.
        if all(check.outcome == "passed" or check.baseline is not None for check in checks):
            checks += _dead_part_checks(setup, means, scored)
        checks += _thin_checks(setup, scored)
    budget_checks = check_budgets(setup, results) if is_whole else ()
    return Totals(
        weighted_score=means.pop(WEIGHTED_SCORE),
        metric_means=means,
        metric_spreads=_spreads(setup, scored),
        documents=tuple(documents.values()),
        group_means=tuple(groups.values()),
        variations=tuple(variation_drops(scored, setup.regression.sample_drop)),
        counts=_counts(setup, results, scored),
        checks=tuple(checks),
        app=app_figures(results),
        budget_checks=budget_checks,
        refusals=_refusal_rates(scored),
        expectations=_expectation_counts(scored),
        gate=worst_outcome(check.outcome for check in (*checks, *budget_checks)) if is_whole else None,
    )


def _reasons(metrics: Mapping[str, MetricResult], outcome: str) -> str:
    names_by_reason = defaultdict(list)
    for name, result in metrics.items():
        if result.outcome == outcome:
            names_by_reason[result.reason].append(name)
    return "\n".join(f"{', '.join(names)}: {reason}" for reason, names in names_by_reason.items())


def _check(
    setup: Setup, name: str, value: float | None, threshold: Threshold, doc_name: str | None = None
) -> Check:
    is_ceiling = name in setup.lower_is_better
    outcome: Outcome = "error"
    if value is not None:
        margin = threshold.value - value if is_ceiling else value - threshold.value
        outcome = "passed" if margin >= -TOLERANCE else "failed"
    return Check(
        name=name, doc_name=doc_name, value=value, threshold=threshold, is_ceiling=is_ceiling, outcome=outcome
    )


def _mean_checks(
    setup: Setup,
    means: Mapping[str, float | None],
    documents: Mapping[str, DocumentMeans],
    scored: Sequence[SampleResult],
) -> list[Check]:
    checks = [_check(setup, name, means[name], limit) for name, limit in setup.scenario_thresholds.items()]
    for doc_name, limits in setup.thresholds.docs.items():
        doc_means = documents[doc_name].means if doc_name in documents else {}
        kind = {"is_group": doc_name.startswith(tuple(f"{column}=" for column in setup.groups))}
        checks += [
            _check(setup, name, doc_means.get(name), limit, doc_name).model_copy(update=kind)
            for name, limit in limits.items()
        ]
    return [_with_baseline(setup, check, scored) for check in checks] if setup.fails_on_regression else checks


def _with_baseline(setup: Setup, check: Check, scored: Sequence[SampleResult]) -> Check:
    """The check of a mean, decided so that an app near its threshold does not flap.

    The baseline's mean decides, unless this run is on the other side by more than noise.
    """
    is_stored, name = setup.baseline_use == "stored", check.name

    def weight(result: SampleResult) -> float:
        return (
            result.sample_weight
            if check.doc_name is None
            else check.doc_name in setup.parts_of(result.sample)
        )

    rows = [(r, value) for r in scored if weight(r) and (value := r.value(name)) is not None]
    earlier = [_baseline_draws(result, name, value, is_stored=is_stored) for result, value in rows]
    if check.value is None or not any(earlier):
        return check
    weights = [
        weight(r) * share for (r, _), share in zip(rows, family_shares([r for r, _ in rows]), strict=True)
    ]
    total = sum(weights)
    shares = [own / total for own in weights]
    moves = [value - fmean(draws or [value]) for (_, value), draws in zip(rows, earlier, strict=True)]
    level = check.value - math.fsum(map(mul, shares, moves))
    was_met = check.margin(level) >= -ROUNDING
    # A real change would pass for noise, so only the moves that point away from the threshold measure it.
    away = (1 if was_met else -1) * (-1 if check.is_ceiling else 1)
    noise = mean_noise(
        earlier, [] if is_stored else [away * m for m in moves], shares, setup.regression.alpha
    )
    is_met = was_met if is_stored else check.margin(check.value) >= (-noise if was_met else noise) - TOLERANCE
    return check.model_copy(
        update={"baseline": level, "noise": noise, "outcome": "passed" if is_met else "failed"}
    )


def _baseline_draws(result: SampleResult, name: str, value: float, *, is_stored: bool) -> Sequence[float]:
    """A sample's values in the baseline, or none if it has no pair."""
    if not result.change:
        return ()
    if name != WEIGHTED_SCORE:
        own = [value, *(draw.scores[name] for draw in result.draws if name in draw.scores)]
        return own if is_stored else result.change.metrics_before.get(name, ())
    if is_stored:
        return result.change.after
    # The pair is scored by the metrics that both sides have, and this run by all of its own.
    return [score + value - result.change.after[0] for score in result.change.before]


def _thin_checks(setup: Setup, scored: Sequence[SampleResult]) -> Iterator[Check]:
    """An error for each threshold whose metric applies to under half of the rows, unless that is meant."""
    thresholds = setup.thresholds
    scopes = [(None, thresholds.scenario), *thresholds.docs.items(), (None, thresholds.sample)]
    for doc_name, limits in () if setup.slice else scopes:
        for name in sorted(limits.keys() - {WEIGHTED_SCORE, *setup.sparse_metrics}):
            found = [r.metrics[name] for r in scored if doc_name in (None, *setup.parts_of(r.sample))]
            values = [
                metric.value for metric in found if metric.missing not in (SHOULD_DECLINE, NO_SEARCH.missing)
            ]
            count = sum(value is not None for value in values)
            # A mean with no value at all is an error already.
            if 2 * count < len(values) and (count or limits is thresholds.sample):
                check = _check(setup, name, None, limits[name], doc_name)
                yield check.model_copy(update={"thin": (count, len(values))})


def _dead_part_checks(
    setup: Setup, means: Mapping[str, float | None], scored: Sequence[SampleResult]
) -> list[Check]:
    """Checks that fail a dead retriever or an app that always refuses, whatever the other metrics score."""
    overall = setup.thresholds.scenario.get(WEIGHTED_SCORE)
    if overall is None:
        return []
    checks = []
    for info in setup.metrics:
        if info.weight and (why := _why_dead(setup, info.name, scored)):
            limit = overall.value if info.higher_is_better else 1 - overall.value
            threshold = Threshold(value=limit, source=f"{overall.source}, applied to this metric as {why}")
            checks.append(_check(setup, info.name, means[info.name], threshold))
    return [check for check in checks if check.outcome == "failed"]


def _why_dead(setup: Setup, name: str, scored: Sequence[SampleResult]) -> str:
    lacks = []
    for result in scored:
        metric = result.metrics[name]
        # No answer fails its own sample, unless a baseline can excuse that.
        if metric.outcome == "worst" and (metric.missing != "answer" or setup.fails_on_regression):
            lacks.append(metric.missing)
        elif metric.outcome != "not_applicable" and not is_refusal(result.sample.ground_truth):
            return ""
    if len(lacks) < 2:  # one is a bad sample, not yet a pattern
        return ""
    if set(lacks) == {"contexts"}:
        return "nothing was retrieved for any sample"
    what = "answered no question" if "answer" in lacks else "refused every question"
    return f"the app {what}" + (", or retrieved nothing" if "contexts" in lacks else "")


def _part_means(
    results: Sequence[SampleResult], names: Sequence[str], parts_of: Callable[[Sample], Sequence[str]]
) -> dict[str, DocumentMeans]:
    groups = defaultdict(list)
    for result in results:
        for name in parts_of(result.sample):
            groups[name].append(result)
    return {
        doc_name: DocumentMeans(
            doc_name=doc_name,
            weight=group[0].sample_weight,
            samples=len(scored),
            means=_means(scored, names, family_shares(scored)),
        )
        for doc_name, group in groups.items()
        for scored in [[result for result in group if not result.error]]
    }


def _means(
    scored: Sequence[SampleResult], names: Sequence[str], weights: Sequence[float]
) -> dict[str, float | None]:
    metrics = [result.metrics for result in scored]

    def values(name: str) -> list[float | None]:
        if name == WEIGHTED_SCORE:
            return [result.weighted_score for result in scored]
        return [own[name].value for own in metrics]

    return {name: weighted_mean(zip(values(name), weights, strict=True)) for name in names}


def _spreads(setup: Setup, scored: Sequence[SampleResult]) -> dict[str, float]:
    spreads = {
        name: [spread for result in scored if (spread := result.metrics[name].spread) is not None]
        for name in setup.metric_names
    }
    return {name: fmean(values) for name, values in spreads.items() if values}


def _counts(setup: Setup, results: Sequence[SampleResult], scored: Sequence[SampleResult]) -> Counts:
    outcomes = Counter(result.outcome for result in scored)
    not_applicable: dict[str, int] = defaultdict(int)
    for result in results:
        for name, metric in result.metrics.items():
            if metric.outcome == "not_applicable":
                not_applicable[name] += 1
    return Counts(
        total_samples=setup.total_samples,
        valid_samples=len(scored),
        invalid_samples=len(results) - len(scored),
        not_run=setup.total_samples - len(results),
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        known_failures=outcomes["known"],
        flaky=outcomes["flaky"],
        not_applicable=dict(not_applicable),
    )


def _refusal_rates(scored: Sequence[SampleResult]) -> RefusalRates | None:
    """The run's refusal rates, or None unless some row says whether to decline.

    An empty answer neither declines nor answers.
    """
    if not any(r.should_decline or any(e.name == "refusal" for e in r.expectations) for r in scored):
        return None
    found = Counter(
        (r.should_decline, bool(r.refusal and r.refusal.declined)) for r in scored if r.sample.answer.strip()
    )
    return RefusalRates(
        should_decline=found[True, True] + found[True, False],
        answered=found[True, False],
        should_answer=found[False, True] + found[False, False],
        declined=found[False, True],
    )


def _expectation_counts(scored: Sequence[SampleResult]) -> dict[ExpectationName, ExpectationCount]:
    found = Counter((e.name, e.outcome == "met") for result in scored for e in result.expectations)
    return {
        name: ExpectationCount(met=found[name, True], total=total)
        for name in EXPECTATION_NAMES
        if (total := found[name, True] + found[name, False])
    }
