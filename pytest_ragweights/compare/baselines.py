"""Putting a run's scores in the form of a baseline, and telling whether two are alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..core.baseline import Baseline, StoredSample
from ..core.draws import row_digest
from ..core.errors import InputError, Message
from ..core.results import DEFAULT_SOURCE, WEIGHTED_SCORE, Run, SampleResult, Setup, Threshold
from ..core.samples import Sample
from ..core.scenario import ThresholdTable
from ..core.util.text import clip, counted
from ..metrics.budgets import Spent, app_figures
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.overrules import decisions_on_row
from ..metrics.statements import with_first_verdicts
from ..metrics.thresholds import by_part
from .rules import touched_metrics, without_metrics

_LONGEST_QUESTION = 120


def as_baseline(setup: Setup, results: Iterable[SampleResult]) -> Baseline:
    """A run's scores as a baseline.

    Both sides of a comparison take this form, so rounding is never a change.
    """
    baseline, spent = baseline_of(setup, {}), []
    baseline._decisions = {}
    for result in results:  # they may be read one by one, and are not kept
        key = result.sample.sample_id
        baseline.samples[key] = _stored(setup, result)
        if key in setup.decisions:
            baseline._decisions[key] = decisions_on_row(setup, result.sample)
        spent.append(Spent(result.latency, result.waited, result.app_usage))
    figures = app_figures(spent)
    return baseline.model_copy(update={"app": figures and figures.for_baseline(None)})


def baseline_of(setup: Setup, samples: dict[str, StoredSample]) -> Baseline:
    prompts: dict[str, dict[str, str]] = {}
    for use in sorted(setup.prompts, key=lambda use: (use.metric, use.prompt_attr)):
        prompts.setdefault(use.metric, {})[use.prompt_attr] = use.digest
    return Baseline(
        rules=setup.rules,
        judge_model=setup.judge_model,
        embedding_model=setup.embedding_model,
        judge_language=setup.judge_language,
        judge_method=setup.judge_method,
        keyless_version=setup.keyless_version,
        judge_parameters=setup.judge_parameters,
        embedding_parameters=setup.embedding_parameters,
        endpoints=setup.endpoints,
        coverage=setup.thresholds.coverage.value,
        prompts=prompts,
        metrics=tuple(setup.metric_names),
        lower_is_better=tuple(sorted(setup.lower_is_better)),
        metric_weights=dict(sorted(setup.metric_weights.items())),
        doc_weights=setup.doc_weights,
        groups=setup.groups,
        regression=setup.regression,
        fail_on=setup.fail_on,
        thresholds=_written(setup),
        known_failures=tuple(sorted(setup.known_failures)),
        must_pass=tuple(sorted(setup.must_pass)),
        samples=samples,
    )


def _written(setup: Setup) -> ThresholdTable:
    """The thresholds as a scenario would write them. One of 0 is off, and so is not among those in force."""
    thresholds = setup.thresholds

    def values(limits: dict[str, Threshold]) -> dict[str, float]:
        own = {name: limit.value for name, limit in limits.items() if limit.source != DEFAULT_SOURCE}
        return own if WEIGHTED_SCORE in limits else {WEIGHTED_SCORE: 0} | own

    return ThresholdTable.model_construct(
        sample=values(thresholds.sample),
        scenario=values(thresholds.scenario),
        **by_part(setup, values),
        coverage=thresholds.coverage.value,
    )


def run_as_baseline(run: Run) -> Baseline:
    """A run that had no baseline took no second look, so its first verdicts tell its wrong statements."""
    is_sure = bool(run.keyless_version)
    return as_baseline(whole(run), [with_first_verdicts(result, is_sure=is_sure) for result in run.samples])


def whole(run: Run) -> Run:
    if reason := why_not_whole(run):
        raise InputError(Message("run {0} cannot be compared: {1}", run.run_id, reason))
    return run


def why_not_whole(run: Run) -> str:
    """Why a run is too incomplete to compare, or empty if it is not.

    Samples never reached would look deleted, and the few that a failing judge scored prove nothing.
    """
    counts = run.counts
    if run.status == "interrupted":
        return Message("the run was interrupted. Let the whole scenario finish.")
    if run.slice:
        return Message("the run was a slice, chosen with --rag-where. Run the whole scenario.")
    if counts.not_run:
        ran = counts.total_samples - counts.not_run
        return Message(
            "the run was partial ({0} of {1} samples). Run the whole scenario.",
            f"{ran:,}",
            f"{counts.total_samples:,}",
        )
    if any(check.name == "coverage" and check.outcome == "error" for check in run.checks):
        return Message(
            "{0} could not be scored. Fix the errors first.", counted(counts.invalid_samples, "sample")
        )
    return ""


def baseline_of_rows(setup: Setup, rows: Sequence[Sample]) -> Baseline:
    """A baseline that identifies these rows, before any is scored."""
    baseline = baseline_of(setup, {row.sample_id: stored_row(row) for row in rows})
    reviewed = (row for row in rows if row.sample_id in setup.decisions)
    baseline._decisions = {row.sample_id: decisions_on_row(setup, row) for row in reviewed}
    return baseline


def stored_row(sample: Sample) -> StoredSample:
    """What identifies a row, with no answer or score."""
    return StoredSample(scores={}, digest=row_digest(sample), **_names(sample))


def _stored(setup: Setup, result: SampleResult) -> StoredSample:
    return StoredSample(
        digest=result.digests.row,
        draws=() if result.error else result.draws,
        groups=result.sample.groups(setup.groups) if setup.groups else (),
        **_names(result.sample),
        **result.draw_fields(),
    )


def _names(sample: Sample) -> dict[str, Any]:
    question = clip(sample.question, _LONGEST_QUESTION)
    return {"doc_name": sample.doc_name, "variation_of": sample.variation_of, "question": question}


def _shared_metrics(before: Baseline, after: Baseline) -> list[str]:
    return [name for name in after.metrics if name in before.metrics]


def changed_endpoints(before: Baseline, after: Baseline) -> tuple[str, ...]:
    return tuple(
        key for key, digest in after.endpoints.items() if before.endpoints.get(key, digest) != digest
    )


def judge_changes(before: Baseline, after: Baseline) -> tuple[str, ...]:
    """The settings of the judge that differ, among those that the metrics of both sides depend on."""
    endpoints = (f"{key}.base_url" for key in changed_endpoints(before, after))
    return *_judge_differences(before, after), *endpoints


def differences(before: Baseline, after: Baseline) -> Iterator[str]:
    """What keeps two sides from being compared as they are. One model may well have several URLs."""
    shared = _shared_metrics(before, after)
    if touched := touched_metrics(before, after):
        yield f"{', '.join(touched)} had other scoring rules, those of another release"
        return
    if not shared and (before.metrics or after.metrics) and before.rules == after.rules:
        old, new = (", ".join(side.metrics) or "none" for side in (before, after))
        yield f"it has no metric in common ({old}, now {new})"
    yield from _judge_differences(before, after).values()
    for name in shared:
        if (name in before.lower_is_better) != (name in after.lower_is_better):
            yield f"higher_is_better has changed for {name}"


def _judge_differences(before: Baseline, after: Baseline) -> dict[str, str]:
    """Each setting that differs, with a sentence that says how."""
    shared = _shared_metrics(before, after)
    used = {model for name in shared if name in BUILTIN_METRICS for model in BUILTIN_METRICS[name].uses}
    if any(name not in BUILTIN_METRICS for name in shared) or not (before.metrics or after.metrics):
        # A custom metric or an expectation may use any model that both runs had.
        used |= {"llm"} if before.judge_model and after.judge_model else set()
        used |= {"embeddings"} if before.embedding_model and after.embedding_model else set()
    keys = ["judge_model"] if "llm" in used else []
    # A keyless judge's language only words its reasons.
    keys += ["judge_language"] if "llm" in used and not after.keyless_version else []
    is_method_used = any(BUILTIN_METRICS[name].facts for name in shared if name in BUILTIN_METRICS)
    keys += ["judge_method"] if is_method_used else []
    keys += ["embedding_model"] if "embeddings" in used else []
    sides = {key: (getattr(before, key), getattr(after, key)) for key in keys}
    if found := {
        key: f"{key} was {old!r} and is now {new!r}" for key, (old, new) in sides.items() if old != new
    }:
        return found
    if "llm" in used:
        if before.keyless_version != after.keyless_version:
            found["keyless_version"] = (
                f"the {after.judge_model} judge was at version {before.keyless_version!r} "
                f"and is now at {after.keyless_version!r}"
            )
        if before.judge_parameters != after.judge_parameters:
            found["judge.extra_body"] = "judge.extra_body has changed"
        if reworded := [name for name in shared if before.prompts.get(name) != after.prompts.get(name)]:
            found["prompts"] = f"the judge's prompts for {', '.join(reworded)} have changed"
    if "embeddings" in used and before.embedding_parameters != after.embedding_parameters:
        found["embeddings.extra_body"] = "embeddings.extra_body has changed"
    return found


def without_judged(baseline: Baseline) -> Baseline:
    """The baseline with only the metrics that are known to need no judge."""
    judged = [name for name in baseline.metrics if name not in BUILTIN_METRICS or BUILTIN_METRICS[name].uses]
    return without_metrics(baseline, judged)
