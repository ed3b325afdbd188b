"""A run's findings, which decide its verdict, and the caveats that its verdict alone would hide."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ..core.baseline import Baseline, ChosenBaselines
from ..core.comparison import Comparison, Rejudging
from ..core.findings import Caveat, Finding, FindingCode, Outcome
from ..core.results import Check, Run, SampleResult, Totals
from .sample_changes import was_failing


def run_findings(
    totals: Totals,
    results: Sequence[SampleResult],
    comparison: Comparison | None = None,
    baseline_error: str = "",
) -> Iterator[Finding]:
    if not results:
        yield Finding(code="nothing_judged", item="run", outcome="error")
    yield from sample_findings(results)
    if unscored := tuple(result.sample.sample_id for result in results if result.error):
        is_covered = any(check.name == "coverage" and check.outcome == "passed" for check in totals.checks)
        outcome: Outcome = "passed" if is_covered else "error"
        yield Finding(code="unscored", item="sample", outcome=outcome, sample_ids=unscored)
    yield from gate_findings(totals)
    if baseline_error:
        yield Finding(
            code="not_compared", item="regression", outcome="error", texts={"reason": baseline_error}
        )
    elif comparison:
        yield from comparison_findings(comparison)


def sample_findings(results: Sequence[SampleResult]) -> Iterator[Finding]:
    """Why samples failed. Those that failed alike share a finding."""
    groups = defaultdict(list)
    for result in results:
        if result.outcome == "failed":
            for reason in _reasons(result):
                groups[reason].append(result.sample.sample_id)
    for (code, name, threshold), ids in groups.items():
        figures = {} if threshold is None else {"threshold": threshold}
        yield Finding(
            code=code, item="sample", outcome="failed", name=name, sample_ids=tuple(ids), figures=figures
        )


def _reasons(result: SampleResult) -> Iterator[tuple[FindingCode, str, float | None]]:
    if result.confirmed_statements:
        yield "wrong_statement", "", None
    if result.change and result.change.status in ("fell", "suspect"):
        yield "sample_fell", "", None
    elif result.change and result.change.faulty_draws:
        yield "must_pass", "", None
    if result.empty_answer:
        yield "empty_answer", "", None
    for column in dict.fromkeys(expectation.column for expectation in result.unmet):
        yield "unmet_expectation", column, None
    for check in result.checks:
        if check.outcome != "passed":
            yield "sample_threshold", check.name, check.threshold.value


def gate_findings(totals: Totals) -> Iterator[Finding]:
    def finding(code: FindingCode, check: Check) -> Finding:
        figures = {"value": check.value, "threshold": check.threshold.value, "baseline": check.baseline}
        if check.thin:
            code, figures["rows"], figures["all_rows"] = "thin_threshold", *check.thin
        elif check.lower_threshold is not None:
            code, figures["lower"] = "baseline_threshold", check.lower_threshold
        return Finding(
            code=code,
            item="gate",
            outcome=check.outcome,
            name=check.name,
            doc_name=check.doc_name,
            figures={name: value for name, value in figures.items() if value is not None},
            texts={"source": check.threshold.source},
        )

    for check in totals.checks:
        if check.outcome != "passed":
            yield finding("coverage" if check.name == "coverage" else "mean_threshold", check)
    yield from (finding("budget", check) for check in totals.budget_checks if check.outcome != "passed")


def not_rejudged(rejudging: Rejudging) -> Finding:
    return Finding(
        code="too_old_to_rejudge" if rejudging.is_too_old else "not_rejudged",
        item="regression",
        outcome="error",
        sample_ids=rejudging.lost,
        texts={
            "changes": ", ".join(rejudging.changes),
            "problem": rejudging.problem,
        },
    )


def comparison_findings(comparison: Comparison) -> Iterator[Finding]:
    if (rejudging := comparison.rejudging) and rejudging.lost:
        yield not_rejudged(rejudging)
    match comparison.finding:
        case "nothing_compared" | "stale" as code:
            left_out = (*comparison.removed, *comparison.edited)
            yield Finding(code=code, item="regression", outcome="error", sample_ids=left_out)
        case "metric_lost":
            for name, (lost, had) in comparison.lost_metrics.items():
                figures: dict[str, float] = {"lost": lost, "had": had}
                yield Finding(
                    code="metric_lost", item="regression", outcome="error", name=name, figures=figures
                )
        case "too_small":
            yield Finding(code="too_small", item="regression", outcome="passed")
    if comparison.lacks_statements:
        yield Finding(code="statements_not_compared", item="regression", outcome="passed")
    if ids := comparison.confirmed_wrong:
        yield Finding(code="wrong_statements", item="regression", outcome="failed", sample_ids=ids)
    if (rate := comparison.statement_rate) and rate.regressed:
        yield Finding(
            code="statements_rose",
            item="regression",
            outcome="failed",
            sample_ids=tuple(comparison.wrong),
            figures=rate.model_dump(exclude={"regressed"}),
        )
    if ids := comparison.fallen_samples:
        yield Finding(code="samples_fell", item="regression", outcome="failed", sample_ids=ids)
    for change in filter(
        None, (comparison.overall, *comparison.metrics, *comparison.documents, *comparison.rates)
    ):
        if change.regressed:
            yield Finding(
                code="misses_rose" if change in comparison.rates else "mean_fell",
                item="regression",
                outcome="failed",
                name=change.name,
                doc_name=change.doc_name,
                figures={"before": change.before, "after": change.after, "p_value": change.p_value},
            )


def find_caveats(run: Run, baselines: ChosenBaselines, reported: Collection[str]) -> Iterator[Caveat]:
    """The caveats of a run. `reported` has the ids of the samples whose items pytest reported as failed."""
    failing = (r.sample.sample_id for r in run.samples if r.outcome == "failed")
    if run.status != "interrupted" and (hidden := tuple(key for key in failing if key not in reported)):
        yield Caveat(kind="failing_deselected", sample_ids=hidden)
    if baselines.deciding and not run.comparison and not run.baseline_error:
        yield Caveat(kind="not_compared")
    if baselines.source_lacks_it:
        yield Caveat(kind="no_reference")
    # A branch's own baseline has forgotten the rows that the branch deleted. The reference has not.
    earlier = baselines.reference if run.reference else baselines.deciding
    comparison = run.reference or run.comparison
    if earlier and comparison:
        yield from _failing_rows_left_out(run, earlier, comparison)
    coverage = run.thresholds.coverage.value
    unscored = tuple(result.sample.sample_id for result in run.samples if result.error)
    if (coverage < 1 and unscored) or (earlier and coverage < (earlier.coverage or 0)):
        yield Caveat(kind="coverage_lowered", sample_ids=unscored)
    if comparison and comparison.endpoints_changed:
        yield Caveat(kind="endpoint_changed")


def _failing_rows_left_out(run: Run, baseline: Baseline, comparison: Comparison) -> Iterator[Caveat]:
    left_out = baseline.samples.keys() & {*comparison.removed, *comparison.edited}
    failing = {key for key in left_out if was_failing(run, baseline.samples[key])}
    if ids := tuple(key for key in comparison.removed if key in failing):
        yield Caveat(kind="failing_removed", sample_ids=ids)
    if ids := tuple(key for key in comparison.edited if key in failing):
        yield Caveat(kind="failing_edited", sample_ids=ids)
