"""What `fail_on: regression` found for single samples, and what it asked again."""

from collections.abc import Sequence
from statistics import fmean

from ...core.draws import NO_ANSWER, SampleChange
from ...core.errors import first_few
from ...core.results import Run, SampleResult
from ...core.util.text import clip
from ..run_view import RunView

_MOST_NAMED = 10
_MOST_DRAWS_SHOWN = 6


def redraw_lines(run: Run) -> list[str]:
    """The lines on what was asked again. There are none where no sample was in doubt."""
    lines = [f"asked again: {asked}"] if (asked := RunView(run).asked_again) else []
    for status, label in (("fell", "confirmed worse than the baseline"), ("flaky", "flaky")):
        found = [(r, r.change) for r in run.samples if r.change and r.change.status == status]
        names = [f"{clip(r.sample.sample_id, 60)} ({_draws(r, change)})" for r, change in found]
        if names:
            lines.append(f"{label}: {first_few(names, _MOST_NAMED)}")
    return lines


def _draws(result: SampleResult, change: SampleChange) -> str:
    if change.status == "flaky" and result.unmet:
        return f"missed {result.unmet[0].column} in some draws"
    if change.status == "flaky":
        was = f"was {fmean(change.before):.2f}, now " if change.before else ""
        return was + _listed(change.after)
    if unmet := [name for name in change.new_misses if name != NO_ANSWER]:
        return f"{unmet[0].partition(':')[0]} is not met"
    return f"{fmean(change.before):.2f} → {fmean(change.after):.2f}"


def _listed(scores: Sequence[float]) -> str:
    if len(scores) > _MOST_DRAWS_SHOWN:
        return f"{min(scores):.2f} to {max(scores):.2f} in {len(scores)} draws"
    return " / ".join(f"{score:.2f}" for score in scores)
