"""A stored run's result under other weights or overrules. No judge is asked."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..compare.baselines import as_baseline, why_not_whole
from ..compare.comparison import compare_paired
from ..compare.pairing import Pairing
from ..compare.sample_changes import with_changes
from ..compare.statements import with_outcomes
from ..core.errors import InputError
from ..core.findings import NOT_FROM_SCORES
from ..core.overrules import Decisions
from ..core.results import Run, SampleResult, Setup
from ..metrics.overrules import decisions_on_row, draw_under, overrule_fields
from ..run.gates import assess_sample
from ..run.verdict import assemble_run, with_findings
from ..store.baseline import baseline_digest, check_comparable, read_baseline


def under_decisions(run: Run, decisions: Decisions, baseline_file: Path | None = None) -> Run:
    """The run under these decisions in place of its own, and against this baseline if there is one."""
    setup = setup_of(run, decisions=decisions)
    if still_stands(run, decisions, baseline_file):
        return run.model_copy(update={"decisions": decisions, **overrule_fields(setup, run.samples)})
    reviewed = decisions.keys() | run.decisions.keys()
    results = [
        reassessed(run, setup, result) if result.sample.sample_id in reviewed else _uncompared(setup, result)
        for result in run.samples
    ]
    again = against_baseline(setup, results, None if why_not_whole(run) else baseline_file)
    kept = ("run_id", "started_at", "duration", "status", "usage", "versions", "git_commit")
    return with_other_faults(run, again).model_copy(update={name: getattr(run, name) for name in kept})


def still_stands(run: Run, decisions: Decisions, baseline_file: Path | None) -> bool:
    """Whether the run was decided under these very overrules and this very baseline."""
    then, now = (
        {key: own for key, made in side.items() if (own := [d for d in made if d.is_overrule])}
        for side in (run.decisions, decisions)
    )
    return then == now and not why_not_whole(run) and _was_held_to(run, baseline_file)


def _was_held_to(run: Run, baseline_file: Path | None) -> bool:
    if baseline_file is None or not baseline_file.exists():
        return run.baseline_use == "none"
    with suppress(OSError):  # reading it as a baseline will say what is wrong
        return baseline_digest(baseline_file.read_bytes()) == run.baseline_digest
    return False


def _uncompared(setup: Setup, result: SampleResult) -> SampleResult:
    """The result as its thresholds decided it, before it met a baseline."""
    outcome = "error" if result.error else "passed"
    if result.falls_short:
        outcome = "known" if result.sample.sample_id in setup.known_failures else "failed"
    return result.model_copy(update={"change": None, "outcome": outcome})


def has_other_baseline(run: Run, baseline_file: Path) -> bool:
    """Whether today's baseline is not the one that the run was held to."""
    exists, was_used = baseline_file.exists(), run.baseline_use != "none"
    if exists and baseline_file.stat().st_mtime > run.started_at.timestamp() + run.duration:
        if not was_used:
            return True
    elif exists == was_used and not run.baseline_source:
        return False

    def held_to(side: Run) -> tuple[object, ...]:
        overall = side.comparison.overall if side.comparison and run.comparison else None
        return side.verdict, overall and round(overall.before, 6)

    # A checkout renews the file's time too, and another branch's baseline may be the same.
    return held_to(under_decisions(run, run.decisions, baseline_file)) != held_to(run)


def setup_of(run: Run, **changes: Any) -> Setup:
    return Setup(**{name: getattr(run, name) for name in Setup.model_fields} | changes)


def with_other_faults(run: Run, again: Run) -> Run:
    """`again`, which is `run` decided anew, with the findings of `run` that no score explains."""
    return with_findings(again, (*again.findings, *(f for f in run.findings if f.code in NOT_FROM_SCORES)))


def reassessed(run: Setup, setup: Setup, result: SampleResult) -> SampleResult:
    """One of the run's results, under another setup."""
    # An error that the metrics alone explain may go with other weights. The app's or the row's stays.
    assess = partial(
        assess_sample, expectations=result.expectations, refusal=result.refusal, digests=result.digests
    )
    is_own_fault = result.error and result.error != assess(run, result.sample, result.metrics).error
    error = result.error if is_own_fault else ""
    again = assess(setup, result.sample, result.metrics, error=error, judge_stopped=result.judge_stopped)
    decisions = decisions_on_row(setup, result.sample)
    kept = {name: getattr(result, name) for name in ("latency", "waited", "app_usage", "wrong")}
    for name in ("draws", "rechecks"):
        kept[name] = tuple(draw_under(draw, decisions) for draw in getattr(result, name))
    return again.model_copy(update=kept)


def against_baseline(setup: Setup, results: Sequence[SampleResult], path: Path | None) -> Run:
    """The run under the baseline that is at `path` today. A sample that would be asked again fails."""
    if path is None or not path.exists():
        return assemble_run(setup.model_copy(update={"baseline_use": "none", "baseline_digest": ""}), results)
    setup = setup.model_copy(update={"baseline_use": "compared", "baseline_digest": ""})
    try:
        baseline = read_baseline(path)
        setup = setup.model_copy(update={"baseline_digest": baseline._digest})
        check_comparable(baseline, setup)
        pairing = Pairing.of(baseline, as_baseline(setup, results))
        compared = with_outcomes(with_changes(pairing, setup, results), pairing)
        comparison = compare_paired(pairing, setup, compared, setup.regression, explains=False)
    except InputError as error:
        return assemble_run(setup, results, baseline_error=str(error))
    return assemble_run(setup, compared, comparison=comparison)
