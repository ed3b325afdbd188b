"""Wrong statements, and what else changed in a sample since the baseline, in no language and no layout."""

from collections.abc import Iterator, Mapping, Sequence

from ..core.comparison import PassageMove, SampleDiff
from ..core.statements import ShownStatement
from ..core.util.text import clip
from .words import Line, Phrase, Words, listed, short

MOST_STATEMENTS = 3
_MOST_PASSAGES = 5
_LONGEST_QUOTE = 300


def statement_lines(
    by_sample: Mapping[str, Sequence[ShownStatement]], most: int = MOST_STATEMENTS
) -> list[Line]:
    """The first wrong statement of a few samples, contradictions first, and how many more have one."""
    firsts = {key: min(found, key=_is_unbacked) for key, found in by_sample.items()}
    keys = sorted(firsts, key=lambda key: _is_unbacked(firsts[key]))
    most = max(1, min(most, MOST_STATEMENTS))
    lines = [statement_line(firsts[key], key) for key in keys[:most]]
    if rest := [*map(short, keys[most:])]:
        lines.append(Line("failed", Phrase("moreWrong", len(rest), listed(rest, 5)), subset="wrong"))
    return lines


def statement_line(found: ShownStatement, sample_id: str = "") -> Line:
    """The statement, the sentence that it contradicts with its document, and what the answer used to say."""
    source: Words = short(found.doc_name) or Phrase("passageNumber", found.passage or 1)
    details = [Phrase(f"fault_{found.fault}", source, _quoted(found.sentence))]
    if found.said_before:
        details.append(Phrase("usedToSay", _quoted(found.said_before)))
    elif found.standing != "known":
        details.append(Phrase("neverSaid"))
    if found.fault == "against_truth":
        details += [Phrase("takenFrom", source)] * bool(found.passage) + [Phrase("truthMayBeOld")]
    details += [Phrase("madeInDraws", *found.draws)] * (found.draws[1] > 1)
    if sample_id:
        text = Phrase("wrongIn", short(sample_id), _quoted(found.statement))
        return Line("failed", text, details=details, subset="wrong")
    text = Phrase(f"wrong_{found.standing}", _quoted(found.statement))
    return Line("failed" if found.standing == "confirmed" else "warn", text, details=details)


def diff_phrases(diff: SampleDiff, *, shows_answers: bool = False) -> Iterator[Phrase]:
    """A layout that shows both answers needs no list of their sentences."""
    sentences = () if shows_answers else ("sentences_gone", "sentences_new")
    for part in ("made", "mended", "facts_lost", "facts_gained", *sentences):
        if texts := getattr(diff, part):
            yield Phrase(f"diff_{part}", len(texts), listed([*map(_quoted, texts)], MOST_STATEMENTS))
    for part in ("tools_new", "tools_gone"):
        if names := getattr(diff, part):
            yield Phrase(f"diff_{part}", listed([*map(short, names)], _MOST_PASSAGES))
    for part in ("steps", "tokens"):
        if counts := getattr(diff, part):
            yield Phrase(f"diff_{part}", *counts)
    if diff.passages:
        yield Phrase("diff_passages", listed([*map(_move, diff.passages)], _MOST_PASSAGES))


def diff_tally(diffs: Sequence[SampleDiff]) -> Phrase:
    parts: tuple[str, ...] = ("made", "mended", "facts_lost", "facts_gained", "tools_new", "tools_gone")
    parts += ("steps", "tokens", "passages")
    counts = {part: sum(bool(getattr(diff, part)) for diff in diffs) for part in parts}
    counts["words"] = sum(
        bool(diff.is_reworded or diff.sentences_gone or diff.sentences_new) for diff in diffs
    )
    return Phrase("diffTally", len(diffs), [Phrase(f"tally_{part}", n) for part, n in counts.items() if n])


def _move(move: PassageMove) -> Phrase:
    name: Words = short(" #".join(filter(None, (move.doc_name, move.chunk_id)))) or Phrase("aPassage")
    kind = "came" if move.before is None else "went" if move.after is None else "moved"
    return Phrase(f"passage_{'edited' if move.is_edited else kind}", name, move.before or 0, move.after or 0)


def _quoted(text: str) -> Phrase:
    return Phrase("quoted", clip(text, _LONGEST_QUOTE))


def _is_unbacked(found: ShownStatement) -> bool:
    return found.fault == "unbacked"
