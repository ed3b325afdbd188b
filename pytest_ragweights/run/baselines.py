"""Which baseline a scenario's file is compared with."""

from dataclasses import replace
from pathlib import Path

from ..compare.baselines import baseline_of_rows
from ..compare.comparison import compare
from ..core.baseline import Baseline, ChosenBaselines
from ..core.comparison import Comparison, Rejudging
from ..core.draws import EXPECTATIONS_SCORE, REFUSAL_SCORE
from ..core.errors import InputError, shown
from ..core.samples import Sample
from ..metrics.outcomes import settled_without_judge
from ..store.baseline import baseline_path, check_comparable, orphan_warning, read_baseline
from ..store.baseline_sources import Earlier
from .expecting import should_decline
from .goalposts import goalposts_of
from .plan import Plan
from .rejudging import beyond_recovery, can_be_rejudged, changes_since, with_judge_of


def with_chosen_baselines(plan: Plan) -> Plan:
    options, file = plan.options, plan.scenario.path
    source, warnings = options.baseline_source, []
    name, earlier = source.name if source else "", Earlier()
    if source:
        earlier = source.find(file, options.rootdir, baseline_of_rows(plan.setup, plan.dataset.samples))
    plan, reference = replace(plan, origin=earlier.path), earlier.baseline
    if options.update_baseline:
        return plan.against(ChosenBaselines(reference=reference, source=name))
    if source and not reference:
        warnings.append(f"{name} has no baseline for {shown(file)}, so its change from there is not known.")
    own = _own_baseline(file)
    if reference and not options.accept_baseline:
        chosen = ChosenBaselines(deciding=reference.read_from(name, own), source=name)
    else:
        if reference and not own:
            raise InputError(
                f"--rag-accept-baseline lets {shown(baseline_path(file))} decide, but there is no such file.",
                remedy="Store it with --rag-update-baseline, and commit it.",
            )
        if not own and (warning := orphan_warning(file)):
            warnings.append(warning)
        is_missing = bool(source) and not reference
        chosen = ChosenBaselines(deciding=own, reference=reference, source=name, source_lacks_it=is_missing)
    plan = replace(plan.against(chosen), baseline_warnings=tuple(warnings))
    if source and not options.accept_baseline:
        return replace(plan, goalposts=goalposts_of(plan, source, earlier, own))
    return plan


def foreseen_comparison(plan: Plan) -> Comparison | None:
    """The comparison with the baseline if every score were 1, which shows the errors that no score can avoid.

    Raises InputError if the two cannot be compared.
    """
    if (stored := plan.baseline) is None:
        return None
    now = baseline_of_rows(plan.setup, plan.dataset.samples)
    stored = stored.model_copy(update={"prompts": now.prompts})  # only a run knows its own
    if changes := changes_since(stored, now):
        is_too_old, stored = not can_be_rejudged(stored), with_judge_of(stored, now)
        if lost := tuple(stored.samples) if is_too_old else beyond_recovery(stored, plan, changes):
            stored._rejudging = Rejudging(changes=changes, lost=lost, is_too_old=is_too_old)
    check_comparable(stored, plan.setup)

    def scores(row: Sample) -> dict[str, float]:
        declines = should_decline(plan, row, plan.expectations.of(row))
        settled = {metric.name: settled_without_judge(metric, row, declines) for metric in plan.metrics}
        applying = [name for name, found in settled.items() if not found or found.outcome != "not_applicable"]
        return dict.fromkeys((*applying, REFUSAL_SCORE if declines else EXPECTATIONS_SCORE), 1)

    lines = {
        row.sample_id: now.samples[row.sample_id].model_copy(update={"scores": scores(row)})
        for row in plan.dataset.samples
        if not row.problem
    }
    return compare(stored, now.with_samples(now.samples | lines))


def _own_baseline(file: Path) -> Baseline | None:
    path = baseline_path(file)
    return read_baseline(path) if path.exists() or path.is_symlink() else None
