"""A comparison of two runs laid out: in a line, for the terminal, as a failure message and as Markdown."""

import html
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from ...core.comparison import Change, Comparison, Fall, SampleDiff
from ...core.util.text import clip, counted
from ...metrics.language.overlap import added_sentences
from ...metrics.language.sentences import split_sentences
from ..comparison_view import LONGEST_SENTENCE, MOST_NAMES, ComparisonView, likeness, subject
from ..statements import diff_phrases, diff_tally
from ..words import listed, say, short
from .markup import escape, markdown_table, number, paragraphs, text_lines, text_table

_STEADY_DOCUMENTS = 3
_MOST_DOCUMENTS = 10
_MOST_METRICS = 20
_MOST_FALLS = 5
_MOST_DIFFS = 3
_MOST_WORSE = 7
_LONGEST_TEXT = 160
_LONGEST_SHARED_START = 120
_LEAD = 40


def comparison_headline(comparison: Comparison) -> str:
    """One plain line: the verdict, the change, and what was left out."""
    view = ComparisonView(comparison)
    line = str(view.conclusion().brief)
    if overall := comparison.overall:
        has_own_scores = comparison.blamed_samples or (comparison.blamed and not view.blames_its_only_metric)
        line += "; over all samples" * bool(comparison.finding == "regressed" and has_own_scores)
        line += (
            f": weighted_score {_both_scores(overall)} ({overall.delta:+z.4f}, "
            f"{_confidence(comparison)} {_interval(overall)}, {counted(overall.pairs, 'sample')})"
        )
    return "; ".join([line, *_tallies(comparison)])


def comparison_brief(comparison: Comparison) -> str:
    """The headline, short enough for a table's cell."""
    verdict = str(ComparisonView(comparison).conclusion(most_names=1).brief)
    change = verdict if comparison.delta is None else f"{comparison.delta:+z.4f}: {verdict}"
    return "; ".join([change, *_tallies(comparison)])


def comparison_lines(comparison: Comparison) -> list[str]:
    """The comparison for the terminal, where a green run shows nothing else of it."""
    view = ComparisonView(comparison)
    # A red run has shown its samples already.
    diffs = _diff_lines(comparison, comparison.diffs[: 0 if comparison.regressed else _MOST_DIFFS])
    notes = (*view.blame(), *diffs, *view.sensitivity(), *view.remarks(), *view.next_step())
    return [comparison_headline(comparison), *map(str, notes)]


def comparison_text(comparison: Comparison) -> str:
    view, diffs = ComparisonView(comparison), {diff.sample_id: diff for diff in comparison.diffs}
    blocks = [text_lines(view.statements), [comparison_headline(comparison), *map(str, view.blame())]]
    if comparison.overall:
        header, *rows = _change_table(comparison, str)
        blocks.append(text_table(header, rows, right=(1, 2, 3, 4, 6)))
    if comparison.falls:
        blocks.append([_moves(comparison)])
        for fall in comparison.falls[:_MOST_FALLS]:
            blocks[-1].append(f"  {_sample(fall)}  {_both_scores(fall)}")
            details = _details(fall, diffs.pop(fall.sample_id, None))
            blocks[-1] += [f"    {label + ':':<9} {text}" for label, text in details]
    blocks.append(_diff_lines(comparison, [*diffs.values()][:_MOST_FALLS]))
    blocks.append([*_notes(comparison)])
    return paragraphs(blocks)


def comparison_markdown(comparison: Comparison, *, is_accepted: bool = False) -> str:
    """The comparison as Markdown, whose size is bounded however large the suite is."""
    blocks = [
        [f"**{escape(comparison_headline(comparison))}**"],
        *([escape(line)] for line in ComparisonView(comparison).blame()),
    ]
    if comparison.overall:
        header, *rows = _change_table(comparison, escape)
        blocks.append(markdown_table(header, rows))
    notes = map(str, ComparisonView(comparison).remarks()) if is_accepted else _notes(comparison)
    blocks.append([f"- {escape(note)}" for note in notes])
    diffs = {diff.sample_id: diff for diff in comparison.diffs}
    if comparison.falls:
        falls = []
        for place, fall in enumerate(comparison.falls[:_MOST_FALLS], 1):
            falls.append(f"{place}. **{escape(_sample(fall))}** {_both_scores(fall)}")
            details = _details(fall, diffs.pop(fall.sample_id, None))
            falls += [f"   - {label}: {escape(text)}" for label, text in details]
        opening = (
            f"<details{' open' * comparison.regressed}><summary>{html.escape(_moves(comparison))}</summary>"
        )
        blocks += [[opening], falls, ["</details>"]]
    if diffs:
        blocks += [[escape(diff_tally(comparison.diffs))], []]
        for diff in [*diffs.values()][:_MOST_FALLS]:
            blocks[-1].append(f"- **{escape(short(diff.sample_id))}** {escape(diff.question)}")
            blocks[-1] += [f"  - {escape(phrase)}" for phrase in diff_phrases(diff)]
    return paragraphs(blocks) + "\n"


def differing_parts(old: str, new: str) -> tuple[str, str]:
    """Both answers, without most of a long start that they share."""
    parting = sum(takewhile(bool, map(str.__eq__, old, new)))
    if parting <= _LONGEST_SHARED_START:
        return old, new
    return f"…{old[parting - _LEAD :]}", f"…{new[parting - _LEAD :]}"


def _notes(comparison: Comparison) -> Iterator[str]:
    view = ComparisonView(comparison)
    yield from map(str, view.sensitivity())
    if (hidden := sum(change.regressed for change in comparison.documents) - _MOST_DOCUMENTS) > 0:
        yield f"{counted(hidden, 'more document')} regressed."
    yield from map(str, (*view.remarks(), *view.next_step()))


def _tallies(comparison: Comparison) -> Iterator[str]:
    if comparison.source:
        yield f"against {short(comparison.source)}"
    for word in ("removed", "edited", "unscored", "added"):
        if ids := getattr(comparison, word):
            yield f"{len(ids):,} {word}"
    if overruled := sum(pair.side != "before" for pair in comparison.overruled):
        yield f"{counted(overruled, 'score')} overruled"
    if comparison.rescored:
        yield f"{len(comparison.rescored):,} not compared"
    if comparison.one_sided:
        yield f"{counted(sum(comparison.one_sided.values()), 'score')} on one side only"
    if comparison.metrics_dropped:
        yield f"{counted(len(comparison.metrics_dropped), 'metric')} dropped"


def _change_table(comparison: Comparison, quote: Callable[[str], str]) -> list[list[str]]:
    fallen = [change for change in comparison.documents if change.delta < 0]
    shown = max(_STEADY_DOCUMENTS, min(_MOST_DOCUMENTS, sum(change.regressed for change in fallen)))
    metrics = sorted(comparison.metrics, key=lambda change: not change.regressed)[:_MOST_METRICS]
    table = [["score", "samples", "before", "now", "change", _confidence(comparison), "p", "verdict"]]
    for change in filter(None, (comparison.overall, *metrics, *fallen[:shown])):
        table.append(
            [
                quote(str(subject(change))),
                f"{change.pairs:,}",
                number(change.before),
                number(change.after),
                f"{change.delta:+z.4f}",
                _interval(change),
                f"{change.p_value:.4f}" if change.p_value >= 0.0001 else quote("<0.0001"),
                "REGRESSED" if change.regressed else "" if change.counts else "weighs 0",
            ]
        )
    return table


def _sample(fall: Fall) -> str:
    return short(fall.sample_id) + (f" ({short(fall.doc_name)})" if fall.doc_name else "")


def _diff_lines(comparison: Comparison, shown: Sequence[SampleDiff]) -> list[str]:
    lines = [str(diff_tally(comparison.diffs))] if comparison.diffs else []
    for diff in shown:
        lines.append(f"  {short(diff.sample_id)}: {clip(diff.question, _LONGEST_TEXT)}")
        lines += [f"    {clip(str(phrase), LONGEST_SENTENCE)}" for phrase in diff_phrases(diff)]
    return lines


def _details(fall: Fall, diff: SampleDiff | None) -> list[tuple[str, str]]:
    worse = [f"{short(name)} {old:.2f} → {new:.2f}" for name, (old, new) in fall.metrics.items()]
    before, now = _both_answers(fall) if fall.answer_before or fall.answer_after else ("", "")
    # Both answers are shown, unless they are one and something else explains the fall.
    changes = [*diff_phrases(diff, shows_answers=True)] if diff else []
    before, now = ("", "") if changes and fall.same_answer else (before, now)
    details = {
        "question": clip(fall.question, _LONGEST_TEXT),
        "before": before,
        "now": now,
        "added": _added_text(fall, now),
        "worse": str(listed(worse, _MOST_WORSE)),
        "cause": say(f"cause_{fall.cause}_title").lower() if fall.cause else "",
    }
    question, *rest = details.items()
    lines = [question, *(("changed", clip(str(change), LONGEST_SENTENCE)) for change in changes), *rest]
    return [(label, text) for label, text in lines if text]


def _moves(comparison: Comparison) -> str:
    metrics = [short(change.name) for change in comparison.blamed if change.doc_name is None]
    where = f" in {listed(metrics, MOST_NAMES)}" if 0 < len(metrics) < len(comparison.metrics) else ""
    moves = f"{counted(comparison.fallen, 'sample')} fell and {comparison.risen:,} rose."
    return f"{moves} Those that fell most{where}:"


def _added_text(fall: Fall, shown: str) -> str:
    """What an answer gained beside its old sentences, where the cut answer would hide some of it."""
    added = [] if fall.answer_before.endswith("…") else added_sentences(fall.answer_before, fall.answer_after)
    if len(added) == len(split_sentences(fall.answer_after)) or not added:
        added = [fall.statement] if fall.cause == "unsupported" else []
    return clip(" ".join(sentence for sentence in added if sentence not in shown), LONGEST_SENTENCE)


def _both_answers(fall: Fall) -> tuple[str, str]:
    """The old and new answer, from shortly before where they part."""
    old, new = fall.answer_before, fall.answer_after
    if old == new:
        is_same = likeness(fall) == "sameAnswer"
        return clip(old, _LONGEST_TEXT), "(the same)" if is_same else "(starts the same)"
    old, new = differing_parts(old, new)
    return clip(old, _LONGEST_TEXT) or "(no answer)", clip(new, _LONGEST_TEXT) or "(no answer)"


def _both_scores(moved: Change | Fall) -> str:
    return f"{number(moved.before)} → {number(moved.after)}"


def _confidence(comparison: Comparison) -> str:
    return f"{100 * (1 - comparison.alpha):g}% interval"


def _interval(change: Change) -> str:
    return f"{change.interval[0]:+z.4f} to {change.interval[1]:+z.4f}"
