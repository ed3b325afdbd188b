"""Is a set of paired differences more than noise? Randomisation tests, computed without random numbers.

If nothing changed, each difference is as likely to be a rise as a fall. The tests round the differences to a
fine grid, where the distribution of their sum under random signs is one inverse Fourier transform.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..core.comparison import TOLERANCE
from .pairing import Draws

Floats = NDArray[np.float64]

_STEPS_IN_A_SUM = 400  # grid steps in one standard deviation of a sum
_STEPS_IN_A_DRAW = 120  # grid steps in the largest difference of a pool
_FEWEST_STEPS = 50  # in one standard deviation of a sum of shuffled draws
_STEPS_A_SAMPLE = 4  # and in that of a typical sample
_ROWS_AT_ONCE = 32
_REACH = 9  # standard deviations beyond which a sum has no mass that a float can hold
_SMALLEST_P = 1e-12  # the transform's own rounding error is just below


def sign_flip_p(differences: Floats) -> float:
    """The chance of a sum this low if each difference had taken its sign from a coin."""
    moved = differences[differences != 0]
    if not moved.size:
        return 1.0
    moved = moved / np.abs(moved).max()
    # A few slight moves each keep their sign. Thousands, rounded up, would outweigh the real ones.
    least = int(moved.size <= _STEPS_IN_A_SUM // 4)
    steps = _on_grid(moved, math.sqrt(moved @ moved) / _STEPS_IN_A_SUM, least)
    angles = _angles(min(np.abs(steps).sum(), _REACH * math.sqrt(steps @ steps)))
    spectrum = np.ones_like(angles)
    for size, count in zip(*np.unique(np.abs(steps), return_counts=True), strict=True):
        spectrum *= np.cos(size * angles) ** int(count)
    return _at_most(_cumulative(spectrum), steps.sum())


class NoisePool:
    """A whole suite's differences, as the yardstick for groups too small to measure their own noise."""

    def __init__(self, differences: Floats) -> None:
        self._size = differences.size
        self._moved = np.abs(differences[differences != 0])
        self._step = self._moved.max(initial=0) / _STEPS_IN_A_DRAW
        self._cumulative: dict[int, Floats] = {}

    def p_value(self, group: Floats) -> float:
        """The chance of a sum this low from as many of the suite's samples, each with a random sign."""
        if not self._moved.size:
            return 1.0
        if group.size not in self._cumulative:
            self._cumulative[group.size] = _cumulative(self._spectrum(group.size))
        return _at_most(self._cumulative[group.size], _on_grid(group, self._step).sum())

    def _spectrum(self, draws: int) -> Floats:
        angles = _angles(_STEPS_IN_A_DRAW * min(draws, _REACH * math.sqrt(draws)))
        sizes = np.bincount(_on_grid(self._moved, self._step).astype(int)) / self._moved.size
        one_move = np.fft.rfft(sizes, 2 * (angles.size - 1)).real
        # How many of the draws moved at all is hypergeometric, which matters where most samples stood still.
        moved, still = self._moved.size, self._size - self._moved.size
        expected = draws * moved / self._size
        doubt = _REACH * (1 + math.sqrt(expected))
        fewest = max(0, draws - still, int(expected - doubt))
        spectrum = np.zeros_like(angles)
        for count in range(min(draws, moved, int(expected + doubt)), fewest - 1, -1):
            ways = _log_choose(moved, count) + _log_choose(still, draws - count)
            spectrum = spectrum * one_move + math.exp(ways - _log_choose(self._size, draws))
        return spectrum * one_move**fewest


def standard_error(differences: Floats, weights: Floats) -> tuple[float, float]:
    """The standard error of the weighted mean, and its degrees of freedom.

    It is infinite where one sample has all the weight.
    """
    shares = weights / weights.sum()
    if shares.max() > 1 - 1e-9:
        return math.inf, 1.0
    residuals = differences - shares @ differences
    # Each sample pulls the mean towards itself, so its residual understates its noise.
    variance = np.sum((shares * residuals) ** 2 / (1 - shares))
    return math.sqrt(variance), max(1.0, float(1 / (shares @ shares)) - 1)


@lru_cache(maxsize=256)
def t_quantile(tail: float, freedom: float) -> float:
    """The value that Student's t exceeds with probability `tail`. Importing scipy for it takes a second."""
    # With t = √freedom · tan(angle), the density is proportional to cos(angle) ** (freedom - 1).
    edges = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 4097)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    angle = np.interp(abs(1 - 2 * tail), np.append(0, mass / mass[-1]), edges)
    return math.copysign(math.sqrt(freedom) * math.tan(angle), 0.5 - tail)


def _on_grid(values: Floats, step: float, least: int = 1) -> Floats:
    """The values rounded to whole steps. One that is not zero keeps a size of at least `least`."""
    steps: Floats = np.sign(values) * np.maximum(least, np.rint(np.abs(values) / step))
    return steps


def _angles(reach: float) -> Floats:
    """The frequencies of a grid that holds every sum from -reach to reach."""
    return np.linspace(0, math.pi, 2 ** int(reach).bit_length() + 1)


def _cumulative(spectrum: Floats) -> Floats:
    return np.cumsum(np.fft.fftshift(np.fft.irfft(spectrum)))


def _at_most(cumulative: Floats, total: float) -> float:
    """The chance of a sum up to `total`, on a grid that has 0 in its middle."""
    index = min(max(int(total) + cumulative.size // 2, 0), cumulative.size - 1)
    return min(1.0, max(_SMALLEST_P, float(f"{cumulative[index]:.9g}")))


def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)


def permutation_p(samples: Sequence[Draws], weights: Floats) -> float:
    """The chance of so low a weighted sum of differences, if each sample's draws were shuffled.

    A mean of three draws and a single draw do not differ symmetrically, so random signs would misjudge them.
    """
    tables = _possible_differences(samples, weights)
    if not tables:
        return 1.0
    steps = max(_FEWEST_STEPS, _STEPS_A_SAMPLE * math.sqrt(sum(map(len, tables))))
    step = math.sqrt(sum(table.var(axis=1).sum() for table in tables)) / steps
    grids = [np.rint(table / step).astype(int) for table in tables]
    size = 2 ** int(2 * _REACH * steps).bit_length()
    # Rounding moves the mean, which has to stay in the middle of the grid.
    centre = round(sum(grid.mean(axis=1).sum() for grid in grids))
    least = sum(grid.min(axis=1).sum() for grid in grids)
    spectrum = np.exp(2j * math.pi * ((centre - least) % size) * np.arange(size // 2 + 1) / size)
    for grid in grids:
        for start in range(0, len(grid), _ROWS_AT_ONCE):
            spectrum *= np.fft.rfft(_chances_of_sums(grid[start : start + _ROWS_AT_ONCE], size), size)
    observed = sum(grid[:, 0].sum() for grid in grids)
    return _at_most(np.cumsum(np.fft.fftshift(np.fft.irfft(spectrum))), observed - centre)


def _chances_of_sums(rows: NDArray[np.int64], size: int) -> Floats:
    """The chance of each sum of one value from every row, from the least sum up, and modulo `size`.

    A few rows reach only a small part of the whole grid, and their transforms need be no longer than that.
    """
    rows = rows - rows.min(axis=1, keepdims=True)
    width = min(size, 2 ** int(rows.max(axis=1).sum() + 1).bit_length())
    cells = (rows % width + width * np.arange(len(rows))[:, None]).ravel()
    chances = np.bincount(cells, minlength=len(rows) * width).reshape(-1, width) / rows.shape[1]
    return np.fft.irfft(np.fft.rfft(chances).prod(axis=0))


def permutation_error(samples: Sequence[Draws], shares: Floats) -> float:
    """The standard deviation of the weighted mean difference, over those shuffles."""
    variances = []
    for before, after in samples:
        values = (*before, *after)
        mean = sum(values) / len(values)
        spread = sum((value - mean) ** 2 for value in values) / (len(values) - 1)
        variances.append(spread * (1 / len(before) + 1 / len(after)))
    return math.sqrt(shares**2 @ variances)


def _possible_differences(samples: Sequence[Draws], weights: Floats) -> list[Floats]:
    """A table for each count of draws: a row for each sample that moved, its real difference first."""
    groups = defaultdict(list)
    for (before, after), weight in zip(samples, weights.tolist(), strict=True):
        groups[len(before), len(after)].append((weight, *before, *after))
    tables = []
    for counts, group in groups.items():
        rows = np.array(group)
        rows = rows[np.ptp(rows[:, 1:], axis=1) > TOLERANCE]
        if rows.size:
            tables.append(rows[:, :1] * (rows[:, 1:] @ _contrasts(*counts)))
    largest = max((np.abs(table).max() for table in tables), default=0)
    return [table / largest for table in tables] if largest else []


@cache
def _contrasts(before: int, after: int) -> Floats:
    """A column for each way to pick the earlier draws. It gives the later ones' mean minus theirs."""
    picks = combinations(range(before + after), before)
    return np.array(
        [[-1 / before if i in pick else 1 / after for i in range(before + after)] for pick in picks]
    ).T
