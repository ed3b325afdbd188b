"""Overruled scores and lapsed overrules, as the terminal, the summaries and the tables word them."""

import json
from collections.abc import Sequence

from ...core.overrules import Lapse, OverruledScore
from ...core.results import WEIGHTED_SCORE, Run, SampleResult, Setup
from ...core.util.text import clip
from ...metrics.overrules import judge_weighted_score, lapses_of, overrule_fields
from ..sample_view import SampleView, lapse_phrase
from .markup import number

_MOST_LISTED = 10
_LONGEST_LAPSE = 500


def overrule_lines(run: Run, most: int = _MOST_LISTED) -> list[str]:
    lines = _some([f"overruled: {_overruled(score)}" for score in run.overruled], most)
    if run.overruled:
        lines.append(f"by the judge alone, {WEIGHTED_SCORE} is {number(run.judge_weighted_score)}")
    return lines + _some([f"lapsed: {clip(x.sample_id, 80)} {_lapse(x)}" for x in run.lapsed], most)


def score_cell(value: float | None, judge_value: float | None, is_overruled: bool) -> str:
    return f"{number(value)} (overruled; judge {number(judge_value)})" if is_overruled else number(value)


def lapse_lines(view: SampleView) -> list[str]:
    return [f"an overrule lapsed: {clip(str(lapse), _LONGEST_LAPSE)}" for lapse in view.lapses()]


def _lapse(lapse: Lapse) -> str:
    return clip(str(lapse_phrase(lapse)), _LONGEST_LAPSE)


def overrule_cells(setup: Setup, result: SampleResult) -> dict[str, str]:
    """A sample's cells in a table of scores. It has none unless it has an overrule or a lapse."""
    lapses = lapses_of(setup, result)
    cells = {"overrules_lapsed": "\n".join(map(_lapse, lapses))} if lapses else {}
    if marks := {name: metric.overrule for name, metric in result.metrics.items() if metric.overrule}:
        own = {name: mark.judge_value for name, mark in marks.items()}
        cells["overruled_metrics"] = ", ".join(marks)
        cells["overruled_from"] = json.dumps(
            own | {WEIGHTED_SCORE: judge_weighted_score(setup, result)}, ensure_ascii=False
        )
        cells["overrule_notes"] = "\n".join(f"{name}: {mark.note}" for name, mark in marks.items())
    return cells


def sample_properties(setup: Setup, result: SampleResult) -> dict[str, object]:
    """A sample's JUnit properties. Each of the judge's own scores is one, such as `judge_faithfulness`."""
    properties: dict[str, object] = {**overrule_cells(setup, result)}
    if properties.pop("overruled_from", None):
        properties |= {f"judge_{n}": m.judge_value for n, m in result.metrics.items() if m.overrule}
        properties[f"judge_{WEIGHTED_SCORE}"] = judge_weighted_score(setup, result)
    return properties


def gate_properties(setup: Setup, results: Sequence[SampleResult]) -> dict[str, object]:
    fields = overrule_fields(setup, results)
    return {
        "overruled_scores": len(fields.get("overruled", ())) or None,
        "overrules_lapsed": len(fields.get("lapsed", ())) or None,
        f"judge_{WEIGHTED_SCORE}": fields.get("judge_weighted_score"),
    }


def _overruled(score: OverruledScore) -> str:
    return (
        f"{clip(score.sample_id, 80)} {clip(score.metric, 80)} {number(score.value)} "
        f"(judge {number(score.judge_value)}): {clip(score.note, 200)}"
    )


def _some(lines: list[str], most: int) -> list[str]:
    hidden = len(lines) - most
    return [*lines[:most], f"and {hidden:,} more, in the run's report"] if hidden > 0 else lines
