"""A run for the terminal: what failed, in at most a screen, and its figures in a few lines."""

from collections.abc import Iterator

from ...core.results import WEIGHTED_SCORE, Run
from ...core.util.text import clip, counted, plain_number
from ..figures import app_phrase
from ..run_view import CauseGroup, RunView
from ..sample_view import clue_phrases
from ..statements import statement_lines
from ..words import say, short
from .advice import advice_headline
from .comparison import comparison_headline, comparison_lines
from .markup import number, text_lines, text_table
from .overrules import overrule_lines
from .phrases import (
    caveat_lines,
    counts_phrase,
    judge_phrase,
    prompts_phrase,
    redraw_lines,
    tally_lines,
    usage_phrase,
)

_MOST_DOCUMENTS = 5
_MOST_EXAMPLES = 3
_CHECKED = {"passed": "ok", "failed": "FAILED", "error": "ERROR"}


def failure_lines(run: Run, room: int) -> list[str]:
    """Why the run is red, then its samples by cause with as many examples as fit in `room` lines."""
    view = RunView(run)
    reasons = [str(line.brief or line.text) for line in view.reasons if line.tone in ("failed", "error")]
    lines = text_lines(statement_lines(view.wrong, room // (8 if view.causes else 6)))[: room - 1]
    room -= len(lines)
    reasons = _cut(reasons, max(1, room // 3 if view.causes else room), "reason")
    lines, room = lines + reasons, room - len(reasons)
    for examples in range(_MOST_EXAMPLES, -1, -1):
        causes = [line for group in view.causes for line in _cause_lines(view, group, examples)]
        if len(causes) <= room:
            break
    return lines + (_cut(causes, room, "cause") if room > 0 else [])


def run_lines(run: Run) -> list[str]:
    lines = [f"{counts_phrase(run)}; {judge_phrase(run)}", *_table(run), *tally_lines(run)]
    for line in RunView(run).variations:
        lines += [str(line.text), *(f"  {question}" for question in line.details)]
    if run.app:
        lines.append(str(app_phrase(run.app)))
    if run.budget_checks:
        checks = [
            f"{c.name} <= {plain_number(c.threshold.value, 10)} {_CHECKED[c.outcome]}"
            for c in run.budget_checks
        ]
        lines.append(f"budgets: {', '.join(checks)}")
    if run.reference or run.reference_error:
        change = comparison_headline(run.reference) if run.reference else clip(run.reference_error, 600)
        lines.append(f"accepted change from {short(run.baseline_source)}: {change}")
    if run.comparison:
        headline, *notes = comparison_lines(run.comparison)
        lines += [f"baseline: {headline}", *(f"  {note}" for note in notes)]
    lines += [*caveat_lines(run), *overrule_lines(run), *redraw_lines(run)]
    if run.optimization_advisor and (advice := advice_headline(run)):
        lines.append(f"advice: {advice}")
    return [*lines, *filter(None, (prompts_phrase(run), usage_phrase(run.usage)))]


def _cause_lines(view: RunView, group: CauseGroup, examples: int) -> Iterator[str]:
    title, action = (say(f"cause_{group.cause}_{part}") for part in ("title", "action"))
    is_as_before = view.were_compared(example.result for example in group.examples)
    how = " fell" if group.has_fallen else ", with no fall since the baseline" * is_as_before
    yield f"{title}: {counted(len(group.examples), 'sample')}{how}. {action}."
    for result, fall, statement in group.examples[:examples]:
        score = f"{fall.before:.2f} → {fall.after:.2f}" if fall else f"{result.weighted_score:.2f}"
        yield f"  {clip(result.sample.sample_id, 40)} ({score}): {clip(result.sample.question, 70)}"
        yield from (f"    {phrase}" for phrase in clue_phrases(group.cause, statement, longest=120))


def _cut(lines: list[str], room: int, noun: str) -> list[str]:
    if len(lines) <= room or room == 1:
        return lines[:room]
    return [*lines[: room - 1], f"and {counted(len(lines) - room + 1, f'more {noun}')}"]


def _table(run: Run) -> list[str]:
    limits = {
        (check.doc_name, check.name): f"{'<=' if check.is_ceiling else '>='} {check.threshold.value:g} "
        + _CHECKED[check.outcome]
        for check in run.checks
    }
    rows = [
        [
            m.name,
            number(run.metric_means[m.name]),
            f"{m.weight:g}",
            limits.get((None, m.name), ""),
            ", ".join(map(str, RunView(run).score_remarks(m.name))),
        ]
        for m in run.metrics
    ]
    rows.append([WEIGHTED_SCORE, number(run.weighted_score), "", limits.get((None, WEIGHTED_SCORE), ""), ""])
    documents = sorted((d for d in run.documents if d.doc_name), key=lambda d: d.means[WEIGHTED_SCORE] or 0)
    groups = sorted(run.group_means, key=lambda group: group.means[WEIGHTED_SCORE] or 0)
    shown = [*groups[:_MOST_DOCUMENTS], *documents[:_MOST_DOCUMENTS]]
    rows += [
        [
            f"  {clip(document.doc_name, 40)}",
            number(document.means[WEIGHTED_SCORE]),
            f"{document.weight:g}",
            limits.get((document.doc_name, WEIGHTED_SCORE), ""),
            "",
        ]
        for document in shown
    ]
    lines = text_table(("", "mean", "weight", "gate", ""), rows, right={1, 2})
    hidden = len(documents) + len(groups) - len(shown)
    return [*lines, f"  and {hidden:,} more, scoring no lower"] if hidden > 0 else lines
