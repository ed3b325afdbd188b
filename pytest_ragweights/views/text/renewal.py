"""What --rag-update-baseline changed, old against new."""

from collections.abc import Iterator
from statistics import fmean

from ...compare.baselines import changed_endpoints, differences
from ...compare.identity import aligned, is_edited
from ...compare.levels import new_misses
from ...compare.pairing import Pairing
from ...core.baseline import Baseline, StoredSample
from ...core.errors import first_few
from ...core.results import ROUNDING, WEIGHTED_SCORE
from ...core.util.text import clip, counted
from ...metrics.overrules import overruled_pairs
from ...metrics.weights import resolve_weight, weighted_score
from .markup import number, text_table

_MOST_LISTED = 5


def renewal_lines(old: Baseline | None, new: Baseline) -> list[str]:
    """What renewing a baseline changed.

    Both sides are weighed with the new weights. Each side's means are over all of its own samples.
    """
    if old is None:
        score = number(_mean(new, WEIGHTED_SCORE, new))
        leaks = [
            f"{clip(key, 40)} ({name})" for key, line in new.samples.items() for name in new_misses(line)
        ]
        known = (
            [f"known from now on, though it must never happen: {first_few(leaks, _MOST_LISTED)}"]
            if leaks
            else []
        )
        return [f"new: {counted(len(new.samples), 'sample')}, {WEIGHTED_SCORE} {score}", *known]
    if old.model_dump() == new.model_dump():
        return [f"unchanged: {WEIGHTED_SCORE} {number(_mean(new, WEIGHTED_SCORE, new))}", *_level(new)]
    pairs = Pairing.of(old, new).pairs
    overruled = [found for pair in pairs for found in overruled_pairs(pair.sample_id, pair.old, pair.new)]
    old = aligned(old, new)
    old = old.model_copy(
        update={"samples": old.samples | {p.sample_id: p.old for p in pairs if old.rules == new.rules}}
    )
    rows = [
        (clip(name, 60), *_old_and_new(_mean(old, name, new), _mean(new, name, new)))
        for name in dict.fromkeys((WEIGHTED_SCORE, *new.metrics, *old.metrics))
    ]
    rows.append(("samples", f"{len(old.samples):,}", "→", f"{len(new.samples):,}", ""))
    table = text_table(("", "old", "", "new", "change"), rows, right={1, 3, 4})
    overruled = [pair for pair in overruled if pair.side != "before"]
    if overruled:
        names = [
            f"{clip(pair.sample_id, 40)} {clip(pair.metric, 40)} (judge {_brief(pair.judged[1])})"
            for pair in overruled
        ]
        where = ", on both sides" * all(pair.side == "both" for pair in overruled)
        table.append(f"{len(names):,} overruled{where}: {first_few(names, _MOST_LISTED)}")
    return [*table, *_sample_changes(old, new), *_setting_changes(old, new), *_level(new)]


def _level(new: Baseline) -> Iterator[str]:
    level = _mean(new.at_level() or new, WEIGHTED_SCORE, new)
    if level is not None and level > (_mean(new, WEIGHTED_SCORE, new) or 0) + ROUNDING:
        yield (
            f"the accepted level stays at {number(level)}, and a fall from there fails. "
            "To set it anew, add --rag-accept-baseline."
        )


def _sample_changes(old: Baseline, new: Baseline) -> Iterator[str]:
    before, after = (
        {key: _value(side, sample, WEIGHTED_SCORE, new) for key, sample in sorted(side.samples.items())}
        for side in (old, new)
    )
    common = [key for key in after if key in before]
    edited = {key: None for key in common if is_edited(old.samples[key], new.samples[key])}
    moves = {key: (after[key] or 0) - (before[key] or 0) for key in common if key not in edited}
    largest_first = sorted(moves, key=lambda key: -abs(moves[key]))

    def moved(key: str) -> str:
        return f"{clip(key, 40)} {_brief(before[key])} → {_brief(after[key])}"

    removed = sorted((key for key in before if key not in after), key=lambda key: before[key] or 0)
    for label, names in (
        ("fell", [moved(key) for key in largest_first if round(moves[key], 6) < 0]),
        ("rose", [moved(key) for key in largest_first if round(moves[key], 6) > 0]),
        ("edited", [moved(key) for key in edited]),
        ("removed", [f"{clip(key, 40)} (was {_brief(before[key])})" for key in removed]),
        ("added", [f"{clip(key, 40)} ({_brief(after[key])})" for key in after if key not in before]),
    ):
        if names:
            yield f"{len(names):,} {label}: {first_few(names, _MOST_LISTED)}"


def _setting_changes(old: Baseline, new: Baseline) -> Iterator[str]:
    yield from differences(old, new)
    yield from (f"the {key} endpoint has changed" for key in changed_endpoints(old, new))
    for key in ("metric_weights", "doc_weights", "regression", "fail_on", "coverage"):
        if getattr(old, key) not in (None, getattr(new, key)):
            yield f"changed: {key}"


def _value(side: Baseline, sample: StoredSample, name: str, new: Baseline) -> float | None:
    """The mean over the sample's draws."""
    values = [
        weighted_score(scores, new.metric_weights, side.lower_is_better)
        if name == WEIGHTED_SCORE
        else scores.get(name)
        for scores in (sample.scores, *(draw.scores for draw in sample.draws))
    ]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _mean(side: Baseline, name: str, new: Baseline) -> float | None:
    weighed = [
        (value, resolve_weight(new.doc_weights, sample.doc_name))
        for sample in side.samples.values()
        if (value := _value(side, sample, name, new)) is not None
    ]
    total = sum(weight for _, weight in weighed)
    return sum(value * weight for value, weight in weighed) / total if total else None


def _old_and_new(before: float | None, after: float | None) -> tuple[str, ...]:
    change = "" if before is None or after is None else f"{after - before:+z.4f}"
    return number(before), "→", number(after), change


def _brief(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"
