"""Edited weights: checking them, and what a stored run would have come to under them."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StrictFloat, StringConstraints

from ...core.results import WEIGHTED_SCORE, Run, SampleResult, Setup
from ...metrics.weights import matching_entry, resolve_weight
from ...project.scenario_file import build_scenario
from ...project.yaml_file import Document
from ...review.standing import against_baseline, reassessed, setup_of, with_other_faults
from ...run.verdict import assemble_run
from ...store.baseline import baseline_path
from ...views.run_view import RunView
from .history import PreviewRun, decisions_of
from .listing import ScenarioDetails
from .problems import Rejection, confined, problem_of

_MOST_FLIPS = 5

_Name = Annotated[str, StringConstraints(max_length=1000)]  # YAML takes no longer key on one line


class Weights(BaseModel):
    metric_weights: dict[_Name, StrictFloat]
    doc_weights: dict[_Name, StrictFloat]


class EditedWeights(Weights):
    renamed: dict[_Name, _Name] = {}  # the documents' rows that got another name, by their saved name


def checked_weights(edited: EditedWeights, file: Path, ready: ScenarioDetails) -> Weights:
    """The edited weights, checked as a scenario's are.

    A metric that the file does not list stays unlisted at 1.
    """
    setup = ready.setup
    data = {"dataset": [], "metrics": setup.metric_names, **edited.model_dump(exclude={"renamed"})}
    scenario = build_scenario(Document(data, {}), Path(file.name), setup.metric_names)
    if len(scenario.doc_weights) < len(edited.doc_weights) or "" in scenario.doc_weights:
        raise Rejection("documentNames")
    if not any(resolve_weight(scenario.doc_weights, name) for name in ready.documents):
        raise Rejection("noDocumentCounts")
    listed = {
        name: w for name, w in scenario.metric_weights.items() if w != 1 or name in setup.metric_weights
    }
    # In the order that saving leaves them in, since the first of two equally long patterns wins.
    taken_over = set(edited.renamed.values()) - edited.renamed.keys()
    names = [edited.renamed.get(name, name) for name in setup.doc_weights if name not in taken_over]
    kept = {name: scenario.doc_weights[name] for name in names if name in scenario.doc_weights}
    return Weights(metric_weights=listed, doc_weights=kept | scenario.doc_weights)


def samples_by_entry(weights: Weights, ready: ScenarioDetails) -> dict[str, int]:
    """How many of the dataset's samples each document row decides."""
    counts = dict.fromkeys(weights.doc_weights, 0)
    for name, samples in ready.documents.items():
        if name and (entry := matching_entry(weights.doc_weights, name)):
            counts[entry] += samples
    return counts


def preview(
    preview_run: PreviewRun, weights: Weights, file: Path, ready: ScenarioDetails, served: Path
) -> dict[str, Any]:
    """A stored run's result under these weights. No judge is asked."""
    run = preview_run.run
    today = {"regression": ready.regression, "decisions": decisions_of(file, served)}
    setup = _reweighed(run, weights).model_copy(update=today)
    results = [reassessed(run, setup, result) for result in run.samples]
    again = with_other_faults(run, _against_baseline(setup, results, file, served))
    flips = [new for old, new in zip(run.samples, again.samples, strict=True) if old.outcome != new.outcome]
    changes = Counter(result.change.status for result in again.samples if result.change)
    view = RunView(again)
    return view.for_lists() | {
        "recorded": RunView(run).for_lists(),
        "reasons": [*view.statements, *view.reasons],
        "fails_on_regression": again.fails_on_regression,
        "unconfirmed": changes["suspect"],
        "first_error": next((problem_of(result.error) for result in again.samples if result.error), None),
        "is_outdated": bool(preview_run.changes),
        "changes": preview_run.changes,
        "is_newest": preview_run.is_newest,
        "is_smoke_check": run.keyless_version is not None,
        "is_short": any(
            c.name == WEIGHTED_SCORE and not c.doc_name and c.outcome != "passed" for c in again.checks
        ),
        "flipped": len(flips),
        "flips": [{"id": flip.sample.sample_id, "outcome": flip.outcome} for flip in flips[:_MOST_FLIPS]],
    }


def _reweighed(run: Run, weights: Weights) -> Setup:
    metrics = [
        metric.model_copy(update={"weight": resolve_weight(weights.metric_weights, metric.name)})
        for metric in run.metrics
    ]
    return setup_of(run, **dict(weights), metrics=metrics)


def _against_baseline(setup: Setup, results: list[SampleResult], file: Path, served: Path) -> Run:
    try:
        path = confined(baseline_path(file), served)
    except Rejection as error:
        return assemble_run(
            setup.model_copy(update={"baseline_use": "compared"}), results, baseline_error=str(error)
        )
    return against_baseline(setup, results, path)
