"""Writing a run's files."""

from itertools import chain
from pathlib import Path

from ..compare.advisor.diagnosis import with_clues
from ..core.results import Run
from ..core.util.files import write_atomically
from ..project.overrules_file import overrules_path, write_decisions
from ..store.runs import store_run
from .html.page import REPORT_FILE, report_parts
from .scores_csv import score_lines
from .text.advice import render_advice
from .text.overrules import overrule_lines
from .text.summary import render_summary

SNAPSHOT_FILE = "scenario.snapshot.yaml"


def write_run_folder(run: Run, folder: Path, snapshot: str) -> Run:
    """Write all of a run's files except summary.md, and return the run as it is stored."""
    run = with_clues(run)
    write_atomically(folder / "scores.csv", score_lines(run))
    _write_snapshot(run, folder / SNAPSHOT_FILE, snapshot)
    write_atomically(folder / REPORT_FILE, report_parts(run))
    if run.optimization_advisor:
        write_atomically(folder / "advice.md", render_advice(run))
    store_run(run, folder)
    return run


def write_summary(run: Run, folder: Path) -> None:
    write_atomically(folder / "summary.md", render_summary(run))


def _write_snapshot(run: Run, path: Path, snapshot: str) -> None:
    """Write the snapshot with the overrules beside it, so that it runs again to the same scores."""
    if run.decisions:
        write_decisions(overrules_path(path), chain(*run.decisions.values()))
        lines = [f"reviewers' decisions are in {overrules_path(path).name}", *overrule_lines(run)]
        first, _, rest = snapshot.partition("\n")
        snapshot = "\n".join([first, *(f"# {line}" for line in lines), rest])
    write_atomically(path, snapshot)
