"""Weighting by metric and by document."""

import math
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from numbers import Real
from operator import mul
from typing import Any

from ..core.errors import InputError
from ..core.util.text import normal_name
from .builtin import BUILTIN_METRICS, LOWER_IS_BETTER

Weights = Mapping[str, float]
Row = Mapping[str, Any]

_HUGE = 1e100


def resolve_weight(weights: Weights | None, key: object, default: float = 1.0) -> float:
    """The weight of `key`: its exact entry, else the longest glob that matches it, else `default`."""
    if not weights:
        return default
    key = restored_name(key)
    if not isinstance(key, str) or not key:
        return default
    entry = matching_entry(weights, key)
    if entry is None:
        return default
    weight = float(weights[entry])
    if not math.isfinite(weight) or weight < 0:
        raise InputError(f"the weight of {entry!r} is {weight}; a weight is finite and not negative.")
    return weight


def matching_entry(entries: Collection[str], name: str) -> str | None:
    if name in entries:
        return name
    name = normal_name(name)
    globs = []
    for entry in entries:
        pattern = normal_name(entry)
        if pattern == name:
            return entry
        if any(sign in pattern for sign in "*?[") and fnmatchcase(name, pattern):
            globs.append(entry)
    return max(globs, key=len, default=None)


def compute_weighted_score(scores: Row, metric_weights: Weights | None) -> float | None:
    """Σw·s / Σw over the scores that have a value, or None. noise_sensitivity enters as 1 − s."""
    return weighted_score(scores, metric_weights, LOWER_IS_BETTER)


def weighted_score(
    scores: Row, metric_weights: Weights | None, lower_is_better: Collection[str]
) -> float | None:
    values = {name: value for name, raw in scores.items() if (value := score_value(raw)) is not None}
    return weighted_mean(
        (1 - value if name in lower_is_better else value, resolve_weight(metric_weights, name))
        for name, value in values.items()
    )


def weighted_metric_means(
    score_rows: Iterable[Row], metrics: Iterable[str], doc_weights: Weights | None
) -> dict[str, float | None]:
    """Each metric's mean over the rows, a row weighing what its `doc_name` does. None if it has no value."""
    rows = _with_weights(score_rows, doc_weights)
    return {
        metric: weighted_mean((score_value(row.get(metric)), weight) for row, weight in rows)
        for metric in metrics
    }


def compute_overall_weighted_score_mean(
    score_rows: Iterable[Row], metric_weights: Weights | None, doc_weights: Weights | None
) -> float | None:
    """The mean of the rows' weighted scores, over built-in metrics and those in `metric_weights`."""
    metrics = [*BUILTIN_METRICS, *(metric_weights or ())]
    return weighted_mean(
        (compute_weighted_score({name: row.get(name) for name in metrics}, metric_weights), weight)
        for row, weight in _with_weights(score_rows, doc_weights)
    )


def weighted_mean(values_and_weights: Iterable[tuple[float | None, float]]) -> float | None:
    pairs = [pair for pair in values_and_weights if pair[0] is not None and pair[1] > 0]
    if not pairs:
        return None
    values, weights = zip(*pairs, strict=True)
    if not 1 / _HUGE < (heaviest := max(weights)) < _HUGE:
        # Scaling by a power of two is exact, and keeps the sums within what a float can hold.
        weights = tuple(math.ldexp(weight, -math.frexp(heaviest)[1]) for weight in weights)
    return math.fsum(map(mul, values, weights)) / math.fsum(weights)


def score_value(raw: Any) -> float | None:
    """A score as a number. None, an empty cell, NaN, pandas's NA and infinity are no value."""
    if type(raw) is not float and (is_absent(raw) or (isinstance(raw, str) and not raw.strip())):
        return None
    value = float(raw)
    return value if math.isfinite(value) else None


def is_absent(cell: object) -> bool:
    """Whether a cell is None, or one of pandas's two marks for an empty cell."""
    return cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, Real) and math.isnan(cell))


def restored_name(cell: object) -> object:
    """A name that pandas read as a number, as it was written.

    pandas reads 322 as a number, and as 322.0 if its column has an empty cell.
    """
    return str(math.trunc(cell)) if isinstance(cell, Real) and float(cell).is_integer() else cell


def _with_weights(rows: Iterable[Row], doc_weights: Weights | None) -> list[tuple[Row, float]]:
    weight_of = cache(lambda name: resolve_weight(doc_weights, name))
    return [(row, weight_of(row.get("doc_name"))) for row in rows]
