"""Testing the weighted score, each metric, each document and each rate of misses for a drop."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from ..core.comparison import Change
from ..core.draws import ANSWERED, NO_ANSWER
from ..core.results import TOLERANCE, WEIGHTED_SCORE
from ..core.scenario import RegressionSettings
from .budget import Look, alpha_for_scores, levels
from .pairing import Draws, Pair, Pairing, has_noise
from .significance import (
    Floats,
    NoisePool,
    permutation_error,
    permutation_p,
    sign_flip_p,
    standard_error,
    t_quantile,
)

# The p-values up to which a rate is worth another draw: if the baseline had such misses, and if it had none.
_UNCLEAR_RATE = (0.1, 0.35)
_MISSED = 0.2  # the chance of missing the "detectable" drop
_COLLAPSE = 0.25  # a fall that is hardly noise; a suite that could miss it is too small
_ONE_WAY = 0.1  # a document moved one way if its rises are under this share of its falls


class Series(NamedTuple):
    """One quantity over the pairs that have it."""

    before: Floats
    after: Floats
    weights: Floats
    direction: int = 1  # -1 where lower is better
    counts: bool = True  # false for a metric or document that weighs 0
    draws: Sequence[Draws] = ()  # the values behind `before` and `after`; empty if each is one draw

    @classmethod
    def of(cls, rows: Sequence[tuple[Draws, float]], direction: int = 1, counts: bool = True) -> "Series":
        """From each sample's draws and its weight."""
        draws, weights = [both for both, _ in rows], np.array([weight for _, weight in rows])
        sides = [old for old, _ in draws], [new for _, new in draws]
        counted = [np.fromiter(map(len, side), int) for side in sides]
        before, after = (
            np.fromiter(map(math.fsum, side), float) / n for side, n in zip(sides, counted, strict=True)
        )
        has_redraws = max(map(np.max, counted)) > 1
        return cls(before, after, weights / weights.max(), direction, counts, draws if has_redraws else [])

    @classmethod
    def over(
        cls, rows: Iterable[tuple[Pair, Draws, float]], direction: int = 1, counts: bool = True
    ) -> "Series":
        """As `of`. An original and its variations fall together, so their mean is one sample."""
        rows, families = list(rows), defaultdict(list)
        if not any(pair.new.variation_of for pair, _, _ in rows):
            return cls.of([row[1:] for row in rows], direction, counts)
        for pair, draws, weight in rows:
            families[pair.new.variation_of or pair.sample_id].append((draws, weight))
        return cls.of([_as_one(members) for members in families.values()], direction, counts)

    @property
    def gains(self) -> Floats:
        gains = (self.after - self.before) * self.direction
        return np.where(np.abs(gains) > TOLERANCE, gains, 0.0)

    def p_value(self) -> float:
        """The chance of so bad a change from this series' own noise."""
        if self.draws:
            return permutation_p(self.draws, self.weights * self.direction)
        return sign_flip_p(self.gains * self.weights)


def _as_one(members: Sequence[tuple[Draws, float]]) -> tuple[Draws, float]:
    if len(members) == 1:
        return members[0]
    old, new = ([*map(fmean, zip(*(both[side] for both, _ in members), strict=False))] for side in (0, 1))
    return (old, new), fmean(weight for _, weight in members)


def find_drops(
    pairing: Pairing, settings: RegressionSettings, look: Look | None, expected: Mapping[str, Collection[str]]
) -> dict[str, object]:
    """Run every test on its share of alpha, and return the fields of a Comparison that they decide.

    With a `look`, the tests are those of `fail_on: regression`.
    """
    weighing, counted = pairing.weighing, [pair for pair in pairing.pairs if pair.weight]
    overall = Series.over((pair, pair.draws, pair.weight) for pair in counted)
    metrics = {
        name: Series.over(rows, weighing.direction(name), counts=weight > 0)
        for name, weight in weighing.metrics.items()
        if (rows := [(pair, pair.shared[name], pair.weight) for pair in counted if name in pair.shared])
    }
    by_name = _by_part(pairing.pairs, lambda pair: [pair.new.doc_name])
    groups = _by_part(counted, lambda pair: pair.new.groups)
    documents = [*by_name.values(), *groups.values()]  # they share the documents' part of alpha
    rates = _rates_met(pairing.pairs, expected) if look else {}
    level, metric_level, doc_level, rate_level = levels(
        alpha_for_scores(
            settings.alpha,
            has_statements=pairing.has_statements,
            can_ask_again=not look or look.can_ask_again,
        ),
        tests_samples=bool(look),
        metrics=sum(series.counts for series in metrics.values()),
        documents=sum(series.counts and series.before.size > 1 for series in documents),
        rates=len(rates),
    )

    def tested(name: str, series: Series) -> Change:
        return _change(
            name, None, series, series.p_value(), standard_error(series.gains, series.weights), settings
        )

    # Where nothing else moved, a drop is no noise. An app first has to show that in every draw.
    spreads = (max(side) - min(side) for pair in counted for side in pair.draws)
    is_still = bool(look) and not (overall.gains > 0).any() and max(spreads) <= TOLERANCE
    are_parts_still = is_still and not has_noise(counted, weighing)
    share, next_draws = (look.share, look.next_draws) if look else (1.0, None)
    unclear = []

    def decided(change: Change, level: float, is_certain: bool, direction: int = 1) -> Change:
        if not change.counts or -change.delta * direction <= settings.min_drop + TOLERANCE:
            return change
        if change.p_value <= level * share:
            return change.model_copy(update={"regressed": True})
        if is_certain and not next_draws:
            without_noise = {"p_value": 0.0, "interval": (change.delta, change.delta)}
            return change.model_copy(update={"regressed": True, **without_noise})
        if is_certain or change.p_value <= level or (change.name, change.doc_name) == (WEIGHTED_SCORE, None):
            unclear.append(change)
        return change

    whole = decided(tested(WEIGHTED_SCORE, overall), level, is_still)
    by_metric = [
        decided(tested(n, s), metric_level, are_parts_still, s.direction) for n, s in metrics.items()
    ]
    parts = _test_documents(overall, by_name, doc_level, settings)
    parts += [
        c.model_copy(update={"is_group": True}) for c in _test_documents(overall, groups, doc_level, settings)
    ]
    by_document = [
        decided(change, doc_level, are_parts_still and int(np.count_nonzero(series.gains)) > 1)
        for change, series in zip(parts, documents, strict=True)
    ]
    by_document.sort(key=lambda change: (not change.regressed, change.delta, change.doc_name))
    by_rate = []
    for name, series in rates.items():
        change = tested(name, series)
        by_rate.append(change.model_copy(update={"regressed": change.p_value <= rate_level * share}))
        if change.p_value <= _UNCLEAR_RATE[change.before >= 1 - TOLERANCE]:
            unclear.append(change)
    regressed = any(change.regressed for change in (whole, *by_metric, *by_document, *by_rate))
    needs_many = not (is_still or (look and look.can_ask_again))
    fewest_falls = _fewest_falls(level) if needs_many else 1
    detectable = _detectable_drop(overall, level, settings) if whole.pairs >= fewest_falls else None
    is_blind = detectable is None or detectable > max(_COLLAPSE, 2 * settings.min_drop)
    return {
        "regressed": regressed,
        "improved": not regressed and _is_significant_gain(overall, whole, settings),
        "delta": whole.delta,
        "overall": whole,
        "metrics": tuple(by_metric),
        "documents": tuple(by_document),
        "rates": tuple(by_rate),
        "detectable_drop": settings.min_drop if is_still else detectable,
        "fewest_falls": fewest_falls,
        "too_small": needs_many and is_blind and not regressed,
        "draws_wanted": next_draws if next_draws and unclear and not regressed else 0,
    }


def _by_part(pairs: Sequence[Pair], parts_of: Callable[[Pair], Sequence[str]]) -> dict[str, Series]:
    groups = defaultdict(list)
    for pair in pairs:
        for name in parts_of(pair):
            groups[name].append(pair)
    return {
        name: Series.over(((pair, pair.draws, 1.0) for pair in group), counts=group[0].weight > 0)
        for name, group in groups.items()
        if len(group) < len(pairs)  # or its test would be the overall one again
    }


def _rates_met(pairs: Sequence[Pair], expected: Mapping[str, Collection[str]]) -> dict[str, Series]:
    """How often the app answered, and met each kind of expectation, where that differs between draws."""
    names: set[str] = set()
    for pair in pairs:
        misses = {draw.misses for draw in (*pair.old.every_draw, *pair.new.every_draw)}
        if len(misses) > 1:
            names |= set.union(*map(set, misses)) - set.intersection(*map(set, misses))
    rates = {}
    for name in sorted({name.partition(":")[0] for name in names}):
        its = [p for p in pairs if name == NO_ANSWER or name in expected.get(p.sample_id, (name,))]
        if its:
            rates[ANSWERED if name == NO_ANSWER else name] = Series.over((p, p.met(name), 1.0) for p in its)
    return rates


def _is_significant_gain(overall: Series, whole: Change, settings: RegressionSettings) -> bool:
    """Whether the score rose by more than noise.

    A gain fails nothing, so it is tested outside the false-alarm budget, at the interval's own level.
    """
    is_sizeable = whole.delta > settings.min_drop + TOLERANCE
    return is_sizeable and sign_flip_p(-overall.gains * overall.weights) <= settings.alpha / 2


def _fewest_falls(level: float) -> int:
    """The fewest samples that must fall before a sign-flip test can reach `level`."""
    return math.ceil(-math.log2(level))


def _test_documents(
    overall: Series, documents: Mapping[str, Series], level: float, settings: RegressionSettings
) -> list[Change]:
    pool = NoisePool(overall.gains)
    gains = {name: series.gains for name, series in documents.items()}
    freedom = sum(group.size - 1 for group in gains.values())
    pooled = sum(g.size * g.var() for g in gains.values()) / freedom if freedom else math.inf
    changes = []
    for name, group in gains.items():
        series = documents[name]
        needs_pool = series.counts and not overall.draws
        p_value = _document_p(group, pool, level, settings.alpha) if needs_pool else series.p_value()
        # A document that broke is noisier than the rest, and its interval should say so.
        variance = max(pooled, group.var(ddof=1)) if group.size > 1 else pooled
        error = math.sqrt(variance / group.size), max(freedom, 1)
        changes.append(_change(WEIGHTED_SCORE, name, series, p_value, error, settings))
    return changes


def _document_p(gains: Floats, pool: NoisePool, level: float, alpha: float) -> float:
    """A document's p-value against the whole suite's noise, since most have too few samples to measure their
    own.
    """
    p_value = pool.p_value(gains)
    if p_value <= level and not _shows_own_drop(gains, alpha):
        p_value = max(p_value, sign_flip_p(gains))
    if level and gains.size >= _fewest_falls(level / 2):
        # This one has enough, so that larger moves elsewhere cannot hide it. Two tests halve the budget.
        return min(1.0, 2 * min(p_value, sign_flip_p(gains)))
    return p_value


def _shows_own_drop(gains: Floats, alpha: float) -> bool:
    """Whether the document's own samples show the drop too.

    With a cache, it may be the only document that was judged anew.
    """
    falls, rises = -gains[gains < 0], gains[gains > 0]
    if falls.size < 2:
        return False
    has_collapsed = falls.mean() > _COLLAPSE - TOLERANCE and rises.sum() <= _ONE_WAY * falls.sum()
    return bool(has_collapsed or sign_flip_p(gains) <= alpha / 2)


def _change(
    name: str,
    doc_name: str | None,
    series: Series,
    p_value: float,
    error: tuple[float, float],
    settings: RegressionSettings,
) -> Change:
    shares = series.weights / series.weights.sum()
    gain = math.fsum(shares * series.gains)
    gain = gain if abs(gain) > TOLERANCE else 0.0
    delta = gain * series.direction or 0.0  # never -0.0
    margin = error[0] * t_quantile(settings.alpha / 2, error[1])
    if series.draws:
        # Student's t takes a real fall in a few samples for noise. Their draws show that it is none.
        normal_quantile = -NormalDist().inv_cdf(settings.alpha / 2)
        margin = min(margin, permutation_error(series.draws, shares) * normal_quantile)
    reach = max(1.0, abs(delta))
    return Change(
        name=name,
        doc_name=doc_name,
        pairs=shares.size,
        before=math.fsum(shares * series.before),
        after=math.fsum(shares * series.after),
        delta=delta,
        interval=(max(-reach, delta - margin), min(reach, delta + margin)),
        p_value=p_value,
        regressed=False,
        counts=series.counts,
    )


def _detectable_drop(overall: Series, level: float, settings: RegressionSettings) -> float | None:
    error, freedom = standard_error(overall.gains, overall.weights)
    bar = max(error * t_quantile(level, freedom), settings.min_drop)
    drop = bar + error * t_quantile(_MISSED, freedom)
    return drop if drop <= 1 else None
