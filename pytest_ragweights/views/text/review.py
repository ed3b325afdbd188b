"""`ragweights review` in the terminal: the queue, and one sample with its numbered claims."""

from ...core.results import WEIGHTED_SCORE, Run, SampleResult
from ...core.util.text import clip, counted
from ...review.queue import Entry, review_queue
from ..review_view import claims_under_review, decisions_on
from ..sample_view import SampleView, overrule_phrase
from ..words import say
from .markup import number, text_table
from .overrules import lapse_lines, overrule_lines

_MOST_LISTED = 20
_LONGEST_TEXT = 20_000


def standing_line(stored: Run, now: Run) -> str:
    """How the overrules change a run's result. `now` is the stored run under today's overrules."""
    line = f"run {stored.run_id}: {stored.verdict}, {WEIGHTED_SCORE} {number(stored.weighted_score)}"
    if (now.verdict, now.weighted_score) == (stored.verdict, stored.weighted_score):
        return line
    basis = "overrules" if now.baseline_use == "none" else "overrules and baseline"
    return f"{line}; with today's {basis}: {now.verdict}, {number(now.weighted_score)}"


def queue_lines(run: Run, *, is_whole: bool = False) -> list[str]:
    queue = review_queue(run)
    waiting = [entry for entry in queue if entry.progress == "open"]
    decisive = sum(entry.reason is not None for entry in waiting)
    lines = [
        f"{counted(len(waiting), 'sample')} to review, of which {decisive:,} could change the verdict; "
        f"{len(queue) - len(waiting):,} reviewed"
    ]
    if unjudged := len(run.samples) - len(queue):
        lines.append(f"{counted(unjudged, 'sample')} with an error or no judged score cannot be reviewed")
    shown = queue if is_whole else waiting[:_MOST_LISTED]
    if shown:
        lines += ["", *text_table(("sample", "score", "why", "question"), map(_row, shown), right={1})]
    if len(waiting) > len(shown):
        lines.append(f"and {len(waiting) - len(shown):,} more; --all lists them")
    overrules = overrule_lines(run, len(run.overruled) + len(run.lapsed) if is_whole else _MOST_LISTED)
    return [*lines, "", *overrules] if overrules else lines


def sample_lines(run: Run, result: SampleResult) -> list[str]:
    sample = result.sample
    texts: list[tuple[str, str]] = [(turn.role, turn.content) for turn in sample.history]
    texts += [("question", sample.question), ("answer", sample.answer), ("ground truth", sample.ground_truth)]
    texts += [(f"context {place}", text) for place, text in enumerate(sample.context_texts, 1)]
    lines = [outcome_line(result), ""]
    lines += [f"{label + ':':<14}{clip(text, _LONGEST_TEXT)}" for label, text in texts if text]
    decisions = decisions_on(run, result)
    agreed = {d.metric for d in decisions if not d.is_overrule}
    for name, metric in result.metrics.items():
        remark = overrule_phrase(metric) or ("agreed" if name in agreed else clip(metric.reason, 400))
        lines += ["", f"{name} {number(metric.value)}  {remark}".rstrip()]
        for place, claim in enumerate(claims_under_review(name, metric, decisions), 1):
            said = " / ".join(str(ruling.word).lower() for ruling in claim.rulings)
            source = "ground truth: " if claim.key[0] == "ground_truth" else ""
            lines.append(f"  {place:>2}. {said}: {source}{clip(claim.key[1], _LONGEST_TEXT)}")
            lines += [f"      {clip(claim.reason, 600)}"] if claim.reason else []
            if claim.decision:
                word = str(claim.words[bool(claim.decision.supported)]).lower()
                lines.append(f"      overruled to {word}: {clip(claim.decision.note, 600)}")
    lapses = lapse_lines(SampleView(run, result))
    return [*lines, "", *lapses] if lapses else lines


def outcome_line(result: SampleResult) -> str:
    name = clip(result.sample.sample_id, 200)
    if result.error:
        return f"{name}: error: {clip(result.error, 600)}"
    return f"{name}: {result.outcome}, {WEIGHTED_SCORE} {number(result.weighted_score)}"


def _row(entry: Entry) -> list[str]:
    reason = say(f"why_{entry.reason}").lower() if entry.reason else ""
    why = [reason, "overrule lapsed" * entry.has_lapsed, entry.progress.replace("open", "")]
    sample = entry.result.sample
    score = number(entry.result.weighted_score)
    return [clip(sample.sample_id, 200), score, ", ".join(filter(None, why)), clip(sample.question, 60)]
