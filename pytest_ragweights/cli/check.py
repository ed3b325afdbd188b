"""`ragweights check`: what a run would find wrong, and what it would cost, without making it."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..compare.findings import not_rejudged
from ..core.comparison import UNUSABLE
from ..core.errors import InputError, shown
from ..core.prices import CURRENCY
from ..core.samples import Sample
from ..core.util.text import clip, counted, plain_number
from ..generation.audit import generation_warnings
from ..metrics.outcomes import settled_without_judge
from ..plugin.driver import Collected, collect_scenarios
from ..run.baselines import foreseen_comparison
from ..run.estimate import ASSUMED_CONTEXTS, Estimate, estimate_requests, total_cost, with_other_method
from ..run.expecting import should_decline
from ..run.plan import Plan, check_output_dir
from ..views.comparison_view import ComparisonView, finding_phrase
from .flags import add_model_flags, for_pytest

_JSON_FORMAT = 1
_MOST_ROWS_LISTED = 20


@dataclass
class Report:
    """One scenario. Its fields are those of the JSON."""

    path: str
    name: str | None = None
    error: str | None = None
    mode: str | None = None
    samples: int = 0
    metrics: Sequence[str] = ()
    judge_model: str | None = None
    embedding_model: str | None = None
    judge_language: str | None = None
    judge_method: str | None = None
    fail_on: str | None = None
    unusable_rows: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: str | None = None
    estimate: Estimate | None = None
    other_method: str | None = None  # None where the method makes no difference
    other_estimate: Estimate | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="by default the ini key rag_scenarios, else scenarios/"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    add_model_flags(parser)
    parser.epilog = "Exits with 1 if a scenario has an error, and with 2 if there is none to check."


def run(args: argparse.Namespace) -> int:
    reports = check_scenarios(args.paths, for_pytest(args))
    if args.json:
        print(json.dumps({"format": _JSON_FORMAT, "scenarios": [*map(asdict, reports)]}, ensure_ascii=False))
    else:
        for report in reports:
            print("\n  ".join(part for line in _lines(report) for part in line.splitlines()), end="\n\n")
        print(_total(reports))
    return int(any(report.error for report in reports))


def check_scenarios(paths: Sequence[str | Path], flags: Sequence[str]) -> list[Report]:
    collected = collect_scenarios(paths, flags, lambda note: print(f"warning: {note}", file=sys.stderr))
    estimates = iter(estimate_requests([found.plan for found in collected if found.plan]))
    reports = [_report(found, next(estimates) if found.plan else None) for found in collected]
    others = [(r, with_other_method(f.plan)) for r, f in zip(reports, collected, strict=True) if f.plan]
    switched = [(report, plan) for report, plan in others if plan]
    for (report, plan), estimate in zip(switched, estimate_requests([p for _, p in switched]), strict=True):
        report.other_method, report.other_estimate = plan.judge.method, estimate
    return reports


def _report(found: Collected, estimate: Estimate | None) -> Report:
    plan = found.plan
    if plan is None:
        return Report(shown(found.path), error=found.error)
    setup, unusable, missing = plan.setup, _unusable_rows(plan), plan.missing()
    return Report(
        path=shown(found.path),
        name=setup.scenario_name,
        error=_error(plan, len(unusable)),
        mode=setup.mode,
        samples=setup.total_samples,
        metrics=setup.metric_names,
        judge_model=setup.judge_model,
        embedding_model=setup.embedding_model,
        judge_language=setup.judge_language,
        judge_method=setup.judge_method,
        fail_on=setup.fail_on,
        unusable_rows=unusable,
        warnings=[*setup.notes, *generation_warnings(plan.scenario)],
        missing=str(missing) if missing else None,
        estimate=estimate,
    )


def _unusable_rows(plan: Plan) -> list[dict[str, str]]:
    """The rows that cannot be read, and those that no weighted metric applies to."""
    weights = {metric.name: metric.weight for metric in plan.setup.metrics}
    rows = []
    for sample in plan.dataset.samples:
        settled = [settled_without_judge(metric, sample) for metric in plan.metrics if weights[metric.name]]
        lacks = [result.reason for result in settled if result and result.outcome == "not_applicable"]
        if sample.problem or (len(lacks) == len(settled) and not _is_scored_without_metrics(plan, sample)):
            idle = f"no weighted metric applies: {lacks[0]}." if lacks else "it expects nothing."
            rows.append({"sample_id": sample.sample_id, "problem": sample.problem or idle})
    return rows


def _is_scored_without_metrics(plan: Plan, sample: Sample) -> bool:
    expected = plan.expectations.of(sample)
    has_own = any(e.set_by == "row" or not plan.metrics for e in expected.values())
    return has_own or should_decline(plan, sample, expected)


def _error(plan: Plan, unusable: int) -> str | None:
    total, coverage = plan.setup.total_samples, plan.setup.thresholds.coverage
    if unusable == total or (total - unusable) / total < coverage.value:
        return (
            f"{unusable:,} of {counted(total, 'row')} cannot be scored, so the coverage of "
            f"{coverage.value:g} ({coverage.source}) cannot be met. Fix them, or lower thresholds.coverage."
        )
    try:
        check_output_dir(plan)
        comparison = foreseen_comparison(plan)
    except InputError as error:
        return str(error)
    if comparison and comparison.rejudging:
        return str(finding_phrase(not_rejudged(comparison.rejudging)))
    if comparison and comparison.finding in UNUSABLE:
        return str(ComparisonView(comparison).conclusion().text)
    return None


def _lines(report: Report) -> Iterator[str]:
    yield f"{report.path}: {'ERROR' if report.error else 'ok'}"
    if report.name:
        scored = ", ".join(report.metrics) or "expectations"
        yield f"{counted(report.samples, 'sample')}, {report.mode}; {scored}"
    if report.error:
        yield report.error
    for row in report.unusable_rows[:_MOST_ROWS_LISTED]:
        yield f"unusable: {clip(row['sample_id'], 60)}: {row['problem']}"
    if (hidden := len(report.unusable_rows) - _MOST_ROWS_LISTED) > 0:
        yield f"unusable: {hidden:,} more, which --json lists"
    for warning in report.warnings:
        yield f"warning: {warning}"
    if report.missing:
        yield f"needed for a run: {report.missing}"
    if report.estimate:
        yield estimate_line(report, report.estimate)
        yield from filter(None, [cost_line([report.estimate])])
    if report.other_estimate:
        requests = requests_phrase([report.other_estimate])
        cost = f", for {_about([report.other_estimate])}" if report.other_estimate.cost else ""
        yield f"with judge_method: {report.other_method} it would make {requests}{cost}"


def estimate_line(report: Report, estimate: Estimate) -> str:
    scores = estimate.scores_cached + estimate.scores_to_judge
    basis = ""
    if report.mode == "online" and (estimate.chat_requests or estimate.embedding_requests):
        basis = f", if every answer is new and has {ASSUMED_CONTEXTS} contexts"
        basis += "; more for each question that is asked again" * (report.fail_on == "regression")
    elif estimate.scores_cached:
        basis = f"; {estimate.scores_cached:,} of {counted(scores, 'score')} cached"
    return f"a run makes {requests_phrase([estimate])}{basis}"


def _total(reports: Sequence[Report]) -> str:
    broken = sum(bool(report.error) for report in reports)
    if broken:
        return f"{broken:,} of {counted(len(reports), 'scenario')} cannot pass."
    estimates = [report.estimate for report in reports if report.estimate]
    takes = f"A run makes {requests_phrase(estimates)}.{cost_sentence(estimates)}"
    return f"{counted(len(reports), 'scenario')} checked. {takes}"


def cost_line(estimates: Sequence[Estimate]) -> str:
    """It is empty where nothing is asked that could be counted."""
    read, written = sum(e.input_tokens for e in estimates), sum(e.output_tokens for e in estimates)
    tokens = f"about {round(read, -2):,} tokens in and {round(written, -1):,} out"
    if unpriced := dict.fromkeys(name for found in estimates for name in found.unpriced_models):
        return f"{tokens}; the cost is unknown, with no `prices` for {' and '.join(unpriced)}"
    return f"{tokens} cost {_about(estimates)}; a model's reasoning comes on top" if read else ""


def cost_sentence(estimates: Sequence[Estimate]) -> str:
    cost = total_cost(estimates)
    return " Its cost is unknown." if cost is None else f" It costs {_about(estimates)}." if cost else ""


def _about(estimates: Sequence[Estimate]) -> str:
    word = "more than" if any(found.uncounted_metrics for found in estimates) else "about"
    # A scenario's own prices may be in any currency, so dollars are not added to them.
    sums = {c: sum(e.cost or 0 for e in estimates if e.currency == c) for c in (CURRENCY, "")}
    listed, own = (plain_number(cost, 2) for cost in sums.values())
    if not sums[CURRENCY]:
        return f"{word} {own}"
    return f"{word} {listed} {CURRENCY}" + f", and {own} at the scenarios' own prices" * bool(sums[""])


def requests_phrase(estimates: Sequence[Estimate]) -> str:
    chats = sum(estimate.chat_requests for estimate in estimates)
    embeddings = sum(estimate.embedding_requests for estimate in estimates)
    parts = [f"up to {counted(chats, 'chat request')}"] if chats else []
    parts += [f"about {counted(embeddings, 'embedding request')}"] if embeddings else []
    parts += dict.fromkeys(
        f"the requests of {name}" for found in estimates for name in found.uncounted_metrics
    )
    return " and ".join(parts) or "no judge request"
