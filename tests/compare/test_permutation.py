import math
from itertools import combinations, product
from statistics import fmean

import numpy as np
import pytest

from pytest_ragweights.compare.significance import permutation_error, permutation_p


def differences(before, after):
    values = [*before, *after]
    for pick in combinations(range(len(values)), len(before)):
        rest = [value for index, value in enumerate(values) if index not in pick]
        yield fmean(rest) - fmean(values[index] for index in pick)


@pytest.mark.parametrize("seed", range(20))
def test_it_matches_counting_every_shuffle(seed):
    random = np.random.default_rng(seed)
    samples = [(random.random(random.integers(1, 4)), random.random(random.integers(1, 3))) for _ in range(4)]
    weights = random.random(4) * random.choice([1, -1])
    sums = np.array(list(product(*(differences(*sample) for sample in samples)))) @ weights
    assert permutation_error(samples, weights) == pytest.approx(sums.std())
    rounding = 0.05 * sums.std()
    p_value = permutation_p(samples, weights)
    assert np.mean(sums <= sums[0] - rounding) - 1e-9 <= p_value <= np.mean(sums <= sums[0] + rounding) + 1e-9


def test_draws_that_all_agree_show_nothing_and_a_steady_fall_is_exact():
    assert permutation_p([([0.5] * 3, [0.5])] * 9, np.ones(9)) == 1
    assert permutation_p([([0.9] * 3, [0.8])] * 5, np.ones(5)) == pytest.approx(0.25**5)
    assert permutation_p([([0.9] * 3, [0.8])] * 5000, np.ones(5000)) < 1e-9


def test_rare_lucky_draws_raise_no_more_false_alarms_than_the_level():
    """Here most differences are small falls, which random signs would take for a drop."""
    random = np.random.default_rng(0)
    trials = (random.random((300, 40, 4)) < 0.06).astype(float)
    found = [permutation_p([(row[:3], row[3:]) for row in trial], np.ones(40)) for trial in trials]
    assert fmean(p <= 0.05 for p in found) <= 0.05


def test_many_samples_give_the_binomial_tail():
    """Each has a chance of one in four to have its only 0 last, and they span several batches of rows."""
    samples = [([1, 1, 1], [0])] * 35 + [([0, 1, 1], [1])] * 65
    tail = sum(math.comb(100, k) * 0.25**k * 0.75 ** (100 - k) for k in range(35, 101))
    assert permutation_p(samples, np.ones(100)) == pytest.approx(tail)
