"""Everything that the HTML report shows, worked out here so that its scripts only draw.

Users' names are values in lists, never keys, since a JavaScript object gives some keys a meaning of its own.
A list of `values` or `means` follows `columns`: the weighted score, then each metric.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...compare.advisor.diagnosis import Diagnosis, Loss, category_columns, groups_of
from ...core.comparison import Fall
from ...core.results import DEFAULT_SOURCE, TOLERANCE, WEIGHTED_SCORE, Run, Threshold
from ...metrics.expectations.columns import expectation_of
from ...metrics.weights import weighted_mean
from ..comparison_view import ComparisonView
from ..figures import judge_cost
from ..run_view import RunView
from ..sample_view import SampleView, lapse_phrase, ruling_of
from ..text.advice import EXAMPLES
from ..words import Line, Phrase, Words, language_of
from .sample_data import Data, Texts, sample_data

_BINS = 10
_MOST_GROUPS = 200
_OF_THE_RUN = {"scenario_name", "started_at", "status", "judge_model", "keyless_version", "counts"}
_USAGE = (
    *("chat_requests", "embedding_requests", "retries", "cache_hits"),
    *("input_tokens", "output_tokens", "embedding_tokens", "cached_tokens"),
)


def report_data(run: Run) -> Data:
    view = RunView(run)
    diagnosis = view.diagnosis
    names = [WEIGHTED_SCORE, *run.metric_names]
    results = sorted(run.samples, key=lambda r: -1 if r.weighted_score is None else r.weighted_score)
    places = {id(result): place for place, result in enumerate(results)}
    clues = {id(finding.result): finding.clue for finding in diagnosis.findings}
    falls: dict[str, dict[str, Fall]] = defaultdict(dict)
    for name, comparison in view.comparisons.items():
        for fall in comparison.falls:
            falls[fall.sample_id][name] = fall
    texts, kinds = Texts(), Texts()
    return {
        "run": run.model_dump(mode="json", include=_OF_THE_RUN),
        "language": language_of(run.judge_language),
        "columns": [_column(view, name) for name in names],
        "errors": Counter(result.error for result in results if result.error).most_common(),
        "headline": view.headline,
        "reasons": [*view.statements, *view.reasons],
        "caveats": [*view.caveats],
        "lead": view.lead,
        "tally": view.tally,
        "cards": {"expectations": [*view.expectation_cards], "app": [*view.app_cards]},
        "subsets": [(key, *subset) for key, subset in view.subsets.items()],
        "comparisons": [
            {"name": name, "isProvisional": comparison is run.provisional}
            | ComparisonView(comparison).for_pages(run.lower_is_better)
            for name, comparison in view.comparisons.items()
        ],
        "notes": [*dict.fromkeys(filter(None, (*run.notes, *(prompt.problem for prompt in run.prompts))))],
        "overrules": [*_overrules(run)],
        "details": _details(view),
        "advice": _advice(diagnosis, places),
        "documents": _documents(run, diagnosis, names),
        "groupings": _groupings(run, diagnosis, names),
        # Made one by one while they are written as JSON, which is when `texts` fills. Keep this order.
        "samples": (
            sample_data(SampleView(run, r), clues.get(id(r)), falls.get(r.sample.sample_id, {}), texts, kinds)
            for r in results
        ),
        "texts": texts.in_the_end(),
        "rulings": (ruling_of(kind, run.repeats) for kind in kinds.in_the_end()),
    }


def _column(view: RunView, name: str) -> Data:
    run, bins = view.run, [0] * _BINS
    for result in run.samples:
        if (value := result.value(name)) is not None:
            bins[max(0, min(int((value + TOLERANCE) * _BINS), _BINS - 1))] += 1
    threshold = run.scenario_thresholds.get(name)
    return {
        "name": name,
        "mean": run.weighted_score if name == WEIGHTED_SCORE else run.metric_means[name],
        "weight": next((metric.weight for metric in run.metrics if metric.name == name), None),
        "lowerIsBetter": name in run.lower_is_better,
        "threshold": threshold and threshold.value,
        "source": threshold and _source(threshold),
        "needs": Phrase("needs", _bound(threshold, name in run.lower_is_better))
        if threshold
        else Phrase("noThreshold"),
        "outcome": next((c.outcome for c in run.checks if (c.name, c.doc_name) == (name, None)), None),
        "rubric": run.rubrics.get(name),
        "changes": [*view.score_changes(name)],
        "remarks": view.score_remarks(name),
        "bins": bins,
    }


def _bound(threshold: Threshold, is_ceiling: bool) -> str:
    return f"{'≤' if is_ceiling else '≥'} {threshold.value:.10g}"


def _source(threshold: Threshold) -> Phrase:
    return Phrase("byDefault") if threshold.source == DEFAULT_SOURCE else Phrase("source", threshold.source)


def _overrules(run: Run) -> Iterator[Data]:
    for lapse in run.lapsed:
        yield {"id": lapse.sample_id, "text": lapse_phrase(lapse), "hasLapsed": True}
    for score in run.overruled:
        yield {"id": score.sample_id, "text": score.note} | score.model_dump(exclude={"sample_id", "note"})


def _details(view: RunView) -> list[tuple[Phrase, list[tuple[Words, object]]]]:
    """The run's own facts, under three headings."""
    run, usage = view.run, view.run.usage
    facts: dict[str, dict[str, object]] = {
        "run": {
            "scenarioFile": run.scenario_file,
            "runId": run.run_id,
            "status": Phrase(run.status),
            "mode": Phrase(run.mode),
            "failOn": Phrase(f"failOn_{run.fail_on}"),
            "askedAgain": view.asked_again,
            "duration": Phrase("seconds", f"{run.duration:.1f}"),
            "commit": (run.git_commit or "")[:12],
        },
        "judge": {
            "judge": run.judge_model or Phrase("noJudge"),
            "judgeMethod": run.judge_model and not run.keyless_version and run.judge_method,
            "rules": run.keyless_version,
            "embeddings": run.embedding_model,
            "promptLanguage": run.judge_language,
            "repeats": run.repeats > 1 and run.repeats,
            **run.versions,
        },
        "usage": {
            **{key: f"{getattr(usage, key):,}" for key in _USAGE},
            "unpriced_requests": usage.unpriced_requests,
            "price": judge_cost(usage),
        },
    }
    return [
        (Phrase(title), [(Phrase(key), value) for key, value in listed.items() if value])
        for title, listed in facts.items()
    ]


def _advice(diagnosis: Diagnosis, places: dict[int, int]) -> Data:
    return {
        "cost": diagnosis.cost,
        "weak": len(diagnosis.findings),
        "causes": [
            {
                "cause": loss.name,
                "cost": loss.cost,
                "weak": len(loss.findings),
                "documents": [document.name for document in loss.documents[:EXAMPLES]],
                "examples": [places[id(finding.result)] for finding in loss.findings[:EXAMPLES]],
            }
            for loss in diagnosis.causes
        ],
        "blindSpots": diagnosis.blind_spots,
    }


def _documents(run: Run, diagnosis: Diagnosis, names: Sequence[str]) -> list[Data]:
    losses, limits = {loss.name: loss for loss in diagnosis.documents}, _limits(run, names)
    rows = [
        _row(d.doc_name, d.samples, [d.means[name] for name in names], losses.get(d.doc_name))
        | {"weight": d.weight, "limits": limits.get(d.doc_name)}
        for d in run.documents
    ]
    return sorted(rows, key=_most_lost_first) if any(d.doc_name for d in run.documents) else []


def _groupings(run: Run, diagnosis: Diagnosis, names: Sequence[str]) -> list[Data]:
    """Every metadata column, those that look like categories first."""
    columns = dict.fromkeys(column for result in run.samples for column in result.sample.metadata)
    categories = category_columns(run.samples)
    groupings, limits = [], _limits(run, names)
    for column in sorted(columns, key=lambda column: (column not in run.groups, column not in categories)):
        members = defaultdict(list)
        for result in run.samples:
            for value in groups_of(result, column):
                members[value].append(result)
        losses = {loss.name: loss for loss in diagnosis.by_value(column)}
        shown = [*losses, *sorted(members.keys() - losses.keys(), key=lambda v: (-len(members[v]), v))]
        rows = [
            _row(
                value,
                sum(not result.error for result in group),
                [weighted_mean((r.value(name), r.sample_weight) for r in group) for name in names],
                losses.get(value),
            )
            for value in shown[:_MOST_GROUPS]
            for group in [members[value]]
        ]
        means = {group.doc_name: group.means for group in run.group_means}
        for row in rows:  # the means that its thresholds are held to
            if own := means.get(key := f"{column}={row['name']}"):
                row |= {"means": [own[name] for name in names], "limits": limits.get(key)}
        groupings.append(
            {"column": column, "rows": sorted(rows, key=_most_lost_first), "total": len(members)}
            | {"isExpectation": bool(expectation_of(column))}
        )
    return groupings


def _limits(run: Run, names: Sequence[str]) -> dict[str, list[Line | None]]:
    """The thresholds of each document and group that has some, by column."""
    limits: dict[str, list[Line | None]] = defaultdict(lambda: [None] * len(names))
    for check in run.checks:
        if check.doc_name is not None:
            limit = Line(check.outcome, _bound(check.threshold, check.is_ceiling))
            limits[check.doc_name][names.index(check.name)] = limit
    return limits


def _row(name: str, samples: int, means: list[float | None], loss: Loss[Any] | None) -> Data:
    return {
        "name": name,
        "samples": samples,
        "means": means,
        "cost": loss.cost if loss else None,
        "cause": loss.main_cause.name if loss else None,
    }


def _most_lost_first(row: Data) -> tuple[float, float]:
    mean = row["means"][0]
    return -(row["cost"] or 0), math.inf if mean is None else mean
