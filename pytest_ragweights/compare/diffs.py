"""What changed in one sample since the baseline: its statements, its facts, its passages, steps and words."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from statistics import median_low
from typing import Any

from ..core.baseline import StoredSample
from ..core.comparison import Fall, PassageMove, SampleDiff
from ..core.draws import Draw, Source
from ..core.results import SampleResult
from ..metrics.language.overlap import added_sentences, resemblance
from .pairing import Pairing

_ALIKE = 0.7  # two judgements word one claim a little differently
_MOST_SENTENCES = 3
_MOST_QUOTED = 300  # answers whose changed sentences are named
_SHOWN = attrgetter("wrong", "unstated", "sources", "steps", "tokens")
_BY_GRAVITY = (
    *("made", "tools_new", "facts_lost", "tools_gone", "steps"),
    *("mended", "facts_gained", "passages", "tokens"),
)
_TOKENS_APART = 1.5  # times; an answer in other words takes a few more or fewer


def sample_diffs(
    pairing: Pairing, results: Sequence[SampleResult], falls: Sequence[Fall]
) -> tuple[SampleDiff, ...]:
    by_id = {result.sample.sample_id: result for result in results}
    sides = {
        key: (old, new)
        for key in sorted(pairing.same_rows)
        if (old := pairing.old[key]).scores and (new := pairing.new[key]).scores
    }
    changes = {key: _changes(*both, by_id.get(key)) for key, both in sides.items()}
    # Splitting an answer takes longer than all the rest, so it is done for those that are shown first.
    gravest = sorted(filter(changes.get, sides), key=lambda key: _gravest_first(changes[key]))
    quoted = 0
    for key in dict.fromkeys(
        [*gravest[: _MOST_QUOTED // 3], *(f.sample_id for f in falls), *gravest, *sides]
    ):
        if _is_reworded(*sides[key]):
            changes[key] |= _sentences(*sides[key]) if quoted < _MOST_QUOTED else {"is_reworded": True}
            quoted += "is_reworded" in changes[key]
    return tuple(
        SampleDiff(sample_id=key, question=sides[key][1].question, **changes[key])
        for key in sorted(filter(changes.get, sides), key=lambda key: _gravest_first(changes[key]))
    )


def _changes(old: StoredSample, new: StoredSample, result: SampleResult | None) -> dict[str, Any]:
    """The fields of a SampleDiff that say what holds for every draw on one side, and for none on the other.

    `result` is the newer side's, whose judge may have told which statements are known in other words.
    """
    if not (old.draws or new.draws or new.wrong or (result and result.wrong)) and _SHOWN(old) == _SHOWN(new):
        return {}
    before, after = old.every_draw, new.every_draw
    made, mended = _differences(*([_texts(draw) for draw in side] for side in (before, after)))
    if result and any(found.standing != "found" for found in result.wrong_statements):
        made = tuple(s.statement for s in result.wrong_statements if s.standing in ("new", "confirmed"))
        mended = () if any(s.standing == "known" for s in result.wrong_statements) else mended
    lost, gained = _differences(*([draw.unstated for draw in side] for side in (before, after)))
    changes = {
        "made": made,
        "mended": mended,
        "facts_lost": lost,
        "facts_gained": gained,
        "passages": tuple(_passage_moves(before, after)),
        **step_changes(before, after),
    }
    return {name: change for name, change in changes.items() if change}


def _is_reworded(old: StoredSample, new: StoredSample) -> bool:
    """An LLM words every draw anew, so only a steady answer's sentences say anything."""
    if old.answer == new.answer or old.sources is None:
        return False
    return all(draw.answer == side.answer for side in (old, new) for draw in side.draws)


def _sentences(old: StoredSample, new: StoredSample) -> dict[str, Any]:
    gone, came = (added_sentences(a.answer, b.answer)[:_MOST_SENTENCES] for a, b in ((new, old), (old, new)))
    return {"is_reworded": True, "sentences_gone": gone, "sentences_new": came} if gone or came else {}


def _gravest_first(changes: Collection[str]) -> list[bool]:
    return [name not in changes for name in _BY_GRAVITY]


def step_changes(before: Sequence[Draw], after: Sequence[Draw]) -> dict[str, object]:
    """The fields of a SampleDiff that tell of steps. A tool is new if any draw calls it, and none did."""
    then, now = ([draw.steps for draw in side if draw.steps is not None] for side in (before, after))
    if not (then and now):
        return {}

    def tools(draws: list[dict[str, int]]) -> list[set[str]]:
        return [{name.removeprefix("tool:") for name in draw if name.startswith("tool:")} for draw in draws]

    old, new = tools(then), tools(now)
    changes: dict[str, object] = {
        "tools_new": tuple(sorted(set.union(*new).difference(*old))),
        "tools_gone": tuple(sorted(set.intersection(*old).difference(*new))),
        "steps": _apart(*([sum(draw.values()) for draw in side] for side in (then, now)), factor=1),
    }
    spent = ([draw.tokens for draw in side if draw.tokens] for side in (before, after))
    changes["tokens"] = _apart(*spent, factor=1 if any(changes.values()) else _TOKENS_APART)
    return {name: change for name, change in changes.items() if change}


def _apart(before: list[int], after: list[int], *, factor: float) -> tuple[int, int] | None:
    """Each side's median, if all of one side's counts are over `factor` times all of the other's."""
    if before and after and (min(after) > factor * max(before) or min(before) > factor * max(after)):
        return median_low(before), median_low(after)
    return None


def _texts(draw: Draw) -> tuple[str, ...] | None:
    return None if draw.wrong is None else tuple(found.statement for found in draw.wrong)


def _differences(
    before: Sequence[Sequence[str] | None], after: Sequence[Sequence[str] | None]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The texts that came, and those that went. There are none where a side did not look for them."""
    if None in before or None in after or before == after:
        return (), ()

    def only(own: Sequence[Sequence[str] | None], other: Sequence[Sequence[str] | None]) -> tuple[str, ...]:
        first = own[0] or ()
        return tuple(
            text
            for text in first
            if all(_has(draw or (), text, first) for draw in own[1:])
            and not any(_has(draw or (), text, first) for draw in other)
        )

    return only(after, before), only(before, after)


def _has(texts: Sequence[str], text: str, siblings: Sequence[str]) -> bool:
    """Whether `texts` has the text, in nearly the same words. One that is a sibling's copy is not it."""
    return text in texts or any(
        resemblance(text, other) >= _ALIKE for other in texts if other not in siblings
    )


def _passage_moves(before: Sequence[Draw], after: Sequence[Draw]) -> Iterator[PassageMove]:
    if any(draw.sources is None for draw in (*before, *after)) or before[0].sources == after[0].sources:
        return
    then, now = ([_ranks(draw) for draw in side] for side in (before, after))
    went = {key: place for key, place in then[0].items() if _is_only_in(key, then, now)}
    kept = [key for key in now[0] if all(key in ranks for ranks in (*then, *now))]
    # A passage that only moved up because another went has not changed places with any.
    orders = [[sorted(kept, key=lambda key: ranks[key][0]) for ranks in side] for side in (then, now)]
    for key, (rank, source) in now[0].items():
        label = {"doc_name": source.doc_name, "chunk_id": source.chunk_id}
        if _is_only_in(key, now, then):
            edited = next((k for k, (r, s) in went.items() if _is_namesake(s, source, r == rank)), None)
            earlier = went.pop(edited)[0] if edited else None
            yield PassageMove(**label, before=earlier, after=rank, is_edited=bool(edited))
        elif key in kept and then[0][key][0] != rank:
            places = [{order.index(key) for order in side} for side in orders]
            if places[0].isdisjoint(places[1]):
                yield PassageMove(**label, before=then[0][key][0], after=rank)
    for rank, source in went.values():
        yield PassageMove(doc_name=source.doc_name, chunk_id=source.chunk_id, before=rank, after=None)


_Ranks = dict[str, tuple[int, Source]]


def _ranks(draw: Draw) -> _Ranks:
    """The retrieved passages, by their text or else their name, each at its best rank."""
    ranks: _Ranks = {}
    for rank, source in enumerate(draw.sources or (), 1):
        if not source.is_tool:
            ranks.setdefault(source.digest or f"{source.doc_name} {source.chunk_id}", (rank, source))
    return ranks


def _is_only_in(key: str, own: Sequence[_Ranks], other: Sequence[_Ranks]) -> bool:
    return all(key in ranks for ranks in own) and not any(key in ranks for ranks in other)


def _is_namesake(old: Source, new: Source, has_same_rank: bool) -> bool:
    """Whether two passages are one whose text changed."""
    is_named = bool(old.chunk_id or (old.doc_name and has_same_rank))
    return is_named and (old.doc_name, old.chunk_id) == (new.doc_name, new.chunk_id)
