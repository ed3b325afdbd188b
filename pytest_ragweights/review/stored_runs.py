"""Finding, among a scenario's stored runs, the one to review and the answers that were reviewed."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError, shown
from ..core.overrules import Decisions
from ..core.results import Run
from ..core.samples import Sample
from ..core.scenario import Scenario
from ..run.plan import Plan
from ..store.run_folders import folder_apart, owner_of
from ..store.runs import RUN_FILE, RunLabel, read_label, read_run


def run_to_review(scenario: Scenario, rootdir: Path, sample_id: str | None = None) -> Run:
    """The newest that has the sample. With no sample, the newest complete one. Failing that, the newest."""
    heads = _heads(scenario, rootdir)
    heads = [(folder, head) for folder, head in heads if not head.settings] or heads  # a sweep's come last
    if not heads:
        file = scenario.path
        raise InputError(
            "has no stored run to review.", file=file, remedy=f"Run it first: pytest {shown(file)}"
        )
    for folder, head in heads:
        if head.status == "complete":
            return read_run(folder)
        if sample_id:
            run = read_run(folder)
            if any(result.sample.sample_id == sample_id for result in run.samples):
                return run
    return read_run(heads[0][0])


def latest_run(plan: Plan) -> Run | None:
    place = plan.scenario, plan.options.rootdir
    return run_to_review(*place) if _heads(*place) else None


def reviewed_samples(plan: Plan) -> list[Sample]:
    """For each reviewed row of an online scenario, the answer that was reviewed last, if its run is kept."""
    wanted = {d.run_id for decisions in plan.setup.decisions.values() for d in decisions}
    found: dict[str, Sample] = {}
    for place, (folder, head) in enumerate(_heads(plan.scenario, plan.options.rootdir)):
        if place == 0 or head.run_id in wanted:
            for sample in _reviewed_in(read_run(folder), plan.setup.decisions):
                found.setdefault(sample.sample_id, sample)
    return list(found.values())


def _reviewed_in(run: Run, decisions: Decisions) -> Iterator[Sample]:
    for sample in (result.sample for result in run.samples):
        if any(
            not decision.changed_in(sample, run.rubrics) for decision in decisions.get(sample.sample_id, ())
        ):
            yield sample


def _heads(scenario: Scenario, rootdir: Path) -> list[tuple[Path, RunLabel]]:
    """The runs' labels, newest first. A file that was only moved keeps its runs."""
    heads, own = [], scenario.file_in(rootdir)
    home = scenario.output_dir_in(rootdir) / scenario.scenario_name
    # The runs of a namesake that is gone are not this file's earlier ones.
    is_at_home = not folder_apart(home, own).exists() and owner_of(home, rootdir) in (None, own)
    # The name of a folder of runs that are kept apart goes on.
    for file in home.parent.glob(f"{glob.escape(home.name)}*/*/{RUN_FILE}"):
        with suppress(InputError):
            head = read_label(file)
            is_moved = is_at_home and file.parents[1] == home and not (rootdir / head.scenario_file).exists()
            if is_moved or head.scenario_file == own:
                heads.append((file.parent, head))
    return sorted(heads, key=lambda pair: pair[1].started_at, reverse=True)
