"""Pairing the samples of two sides. Every comparison, of a sample, a suite or a ranking, starts here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, Self

from ..core.baseline import Baseline, StoredSample
from ..core.comparison import TOLERANCE
from ..core.draws import ANSWERED, NO_ANSWER, OWN_SCORES, REFUSAL_SCORE, Draw
from ..core.overrules import Decisions
from ..metrics.overrules import earlier_side
from ..metrics.weights import Weights, resolve_weight
from .identity import aligned, is_edited
from .rules import touched_rows, untouched_by_rules

Draws = tuple[Sequence[float], Sequence[float]]  # one sample's, before and after

# An app that changed no more answers than this repeats itself from run to run, so those changes are real.
FEW_CHANGES = 3
_MANY_VARIED = 10  # samples, which do not all stop varying by chance


@dataclass(frozen=True)
class Weighing:
    """The weights for both sides of a comparison. `metrics` names every metric to compare."""

    metrics: Weights
    documents: Weights | None
    lower_is_better: Collection[str]

    @classmethod
    def of(cls, side: Baseline, among: Collection[str] | None = None) -> Self:
        names = (name for name in side.metrics if among is None or name in among)
        weights = {name: resolve_weight(side.metric_weights, name) for name in names}
        return cls(weights | dict.fromkeys(OWN_SCORES, 1.0), side.doc_weights, side.lower_is_better)

    def score(self, scores: Mapping[str, float], names: Collection[str] | None = None) -> float | None:
        """One draw's weighted score, over `names` or every metric."""
        weights, inverted = self.metrics, self.lower_is_better
        names = weights if names is None else names
        # A large comparison asks for 100,000 of these, so they are not `weighted_mean`'s.
        heaviest, total, weight = self._heaviest, 0.0, 0.0
        for name, value in scores.items():
            if name in names and name != REFUSAL_SCORE:
                own = weights[name] / heaviest
                total += own * (1 - value if name in inverted else value)
                weight += own
        mean = total / weight if weight else None
        if REFUSAL_SCORE in scores and REFUSAL_SCORE in names:
            return scores[REFUSAL_SCORE] * (1.0 if mean is None else mean)
        return mean

    @cached_property
    def _heaviest(self) -> float:
        return max(self.metrics.values(), default=0) or 1.0

    def direction(self, name: str) -> int:
        return -1 if name in self.lower_is_better else 1


class Pair(NamedTuple):
    """One sample on both sides."""

    sample_id: str
    old: StoredSample
    new: StoredSample
    shared: dict[str, Draws]  # the values of each metric that has one on both sides
    draws: Draws  # the weighted scores over those metrics
    before: float  # their means
    after: float
    weight: float

    def met(self, miss: str) -> Draws:
        """1 for each draw that is without this miss, and 0 for each that has it."""
        miss = NO_ANSWER if miss == ANSWERED else miss
        old, new = ([float(miss not in d.misses) for d in side.every_draw] for side in (self.old, self.new))
        return old, new


@dataclass(frozen=True)
class Pairing:
    """Two sides' samples, each row under one id."""

    old: Mapping[str, StoredSample]
    new: Mapping[str, StoredSample]
    weighing: Weighing
    edited: Collection[str] = frozenset()  # no longer the row that it was
    rescored: Collection[str] = frozenset()  # the two sides' rules score it differently
    decisions: Decisions | None = None  # today's. With None, the overrules that were stored stand.
    sides: tuple[Baseline, ...] = ()  # the two that `of` was given
    _doc_weights: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, before: Baseline, after: Baseline) -> Self:
        """The scores that both sides got by the same rules, under the weights and overrules of `after`."""
        alike = aligned(untouched_by_rules(before, after), after)
        old, new = alike.samples, after.samples
        common = old.keys() & new.keys()
        edited = {key for key, row in new.items() if key in old and is_edited(old[key], row)}
        turned = {key for key, row in new.items() if key in old and has_turned(old[key], row)} - edited
        rescored: set[str] = set()
        if before.rules != after.rules:
            rescored, turned = (turned | touched_rows(aligned(before, after), after)) & common - edited, set()
        weighing = Weighing.of(after, among=alike.metrics)
        return cls(old, new, weighing, edited | turned, rescored, after._decisions, (before, after))

    @cached_property
    def same_rows(self) -> set[str]:
        return (self.old.keys() & self.new.keys()) - {*self.edited, *self.rescored}

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for key in sorted(self.same_rows) if (pair := self.pair(key, self.new[key]))]

    @cached_property
    def by_id(self) -> dict[str, Pair]:
        return {pair.sample_id: pair for pair in self.pairs}

    @cached_property
    def has_redraws(self) -> bool:
        return any(sample.draws for side in (self.old, self.new) for sample in side.values())

    @cached_property
    def has_statements(self) -> bool:
        """Whether the earlier side looked for wrong statements, which then take a share of `alpha`."""
        return any(sample.wrong is not None for sample in self.old.values())

    def pair(self, key: str, new: StoredSample) -> Pair | None:
        """The row's earlier draws with those of `new`. None unless a weighted metric has both values."""
        if key not in self.same_rows or has_turned(old := self.old[key], new):
            return None
        decisions = None if self.decisions is None else self.decisions.get(key, ())
        if decisions or old.draws or new.draws or old.judge_scores or new.judge_scores:
            old = earlier_side(old, new.every_draw, decisions)
        score, shared = self.weighing.score, _shared(old, new, self.weighing.metrics)
        before = [value for draw in (old, *old.draws) if (value := score(draw.scores, shared)) is not None]
        after = [value for draw in (new, *new.draws) if (value := score(draw.scores, shared)) is not None]
        if not (before and after):
            return None
        if new.doc_name not in self._doc_weights:
            self._doc_weights[new.doc_name] = resolve_weight(self.weighing.documents, new.doc_name)
        weight = self._doc_weights[new.doc_name]
        return Pair(key, old, new, shared, (before, after), fmean(before), fmean(after), weight)

    def first_draws(self) -> Self:
        if not self.has_redraws:
            return self
        return replace(self, old=_first_draws(self.old, self.old), new=_first_draws(self.new, self.new))

    def without_copies(self) -> Self:
        """The pairing with one draw of each changed answer, if the app caches its answers. Otherwise itself.

        Copies of one lucky answer would count as that many lucky answers.
        """
        if not self.has_redraws:
            return self
        changed = {key for key in self.same_rows if self.old[key].reading != self.new[key].reading}
        varied, varies = (
            sum(is_varied(s.every_draw) for s in side.values()) for side in (self.old, self.new)
        )
        if varies or 0 < varied < _MANY_VARIED or len(changed) <= FEW_CHANGES:
            return self
        if varied and not any(sample.draws for sample in self.new.values()):
            return self
        old = self.old if varied else _first_draws(self.old, changed)
        return replace(self, old=old, new=_first_draws(self.new, changed))


def is_varied(draws: Iterable[Draw]) -> bool:
    """Whether the app said something else in one of these draws of a sample."""
    return len({draw.reading for draw in draws}) > 1


def has_noise(pairs: Iterable[Pair], weighing: Weighing) -> bool:
    """Whether any metric that counts rose anywhere, or differs between a sample's draws."""
    return any(
        (fmean(new) - fmean(old)) * weighing.direction(name) > TOLERANCE
        or max(max(old) - min(old), max(new) - min(new)) > TOLERANCE
        for pair in pairs
        for name, (old, new) in pair.shared.items()
        if weighing.metrics[name]
    )


def _shared(old: StoredSample, new: StoredSample, names: Iterable[str]) -> dict[str, Draws]:
    """The values of the metrics that both sides have. A low one that went would look like a rise."""
    if not (old.draws or new.draws):  # as in every offline suite, and four times as quick
        then, now = old.scores, new.scores
        return {name: ((then[name],), (now[name],)) for name in names if name in then and name in now}
    earlier, later = ([draw.scores for draw in side.every_draw] for side in (old, new))
    return {
        name: (had, has)
        for name in names
        if (had := tuple([scores[name] for scores in earlier if name in scores]))
        and (has := tuple([scores[name] for scores in later if name in scores]))
    }


def has_turned(old: StoredSample, new: StoredSample) -> bool:
    """Whether one side scored the row by whether the app declined, and the other side otherwise."""
    return bool(old.scores and new.scores) and (REFUSAL_SCORE in old.scores) != (REFUSAL_SCORE in new.scores)


def _first_draws(side: Mapping[str, StoredSample], keys: Collection[str]) -> dict[str, StoredSample]:
    return {k: s.model_copy(update={"draws": ()}) if s.draws and k in keys else s for k, s in side.items()}
