"""How often a run is red under `fail_on: regression`, and how many more questions it asks.

python benchmarks/exit_code.py [--trials 1000] [--seed 0] [--metrics 4] [--only online|offline|causes]
    [--statements]

With --statements the tests have only the part of alpha that is left where wrong statements are compared.
Only the scores are simulated. Storing a baseline, asking again and deciding are the product's own code.
Prints Markdown tables, and exits with 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
from regression import DOC_WEIGHTS, METRICS, TRUTHS, simulate

from pytest_ragweights.compare.baselines import as_baseline, baseline_of_rows
from pytest_ragweights.compare.pairing import Pairing
from pytest_ragweights.compare.sample_changes import SampleComparer
from pytest_ragweights.core.baseline import Baseline
from pytest_ragweights.core.expectations import ExpectationResult
from pytest_ragweights.core.results import MetricInfo, MetricResult, SampleResult, Setup, Thresholds
from pytest_ragweights.core.samples import Sample
from pytest_ragweights.core.scenario import ThresholdTable
from pytest_ragweights.metrics.thresholds import Layer, merge_thresholds
from pytest_ragweights.run.gates import assess_sample
from pytest_ragweights.run.redraws import draw_for_baseline, recheck_suspects, redraw_until_clear
from pytest_ragweights.run.verdict import assemble_run

VERDICTS = 12
DOCUMENTS = 10
DROP = 0.05
FIRST_BROKEN = 7  # offline; it and the next are in light documents
MOST_MORE_QUESTIONS = 0.15  # with no change, in the first world

# A new draw of the sample at an index, by metric. One more value says whether it misses an expectation.
Scores = Callable[[int], Sequence[float]]


class World(NamedTuple):
    name: str
    samples: int
    targets: tuple[float, float, float]  # the shares of red runs for CHANGES: at most, at least, at least
    erratic: bool = False  # one sample in ten also scores 0 half the time
    steady: bool = False


WORLDS = [
    World("noisy, 100", 100, (0.05, 0.95, 0.95)),
    World("noisy, 30", 30, (0.05, 0.70, 0.95)),
    World("erratic, 100", 100, (0.05, 0.80, 0.95), erratic=True),
    World("steady, 35", 35, (0, 1, 1), steady=True),
]
# Offline, it has no target: one flip to 0 and no flip back looks exactly like a sample that broke.
FEW_FLIPS = World("erratic, 30", 30, (1, 0, 0), erratic=True)
CHANGES = ("no change", f"everything drops {DROP}", "one sample falls to 0")


class Cause(NamedTuple):
    name: str
    target: float  # the share of red runs: at most if it is under a half, and else at least
    is_cached: bool = False
    is_at_threshold: bool = False
    sample: float = 0.5  # the sample threshold
    misses: tuple[float | None, float | None] = (None, None)  # an expectation's rate, before and after


CAUSES = [
    Cause("no change, and the app caches its answers", 0.05, is_cached=True),
    Cause("no change, and the baseline just meets the scenario's threshold", 0.05, is_at_threshold=True),
    Cause("no change, and a sample threshold of 0.8", 0.05, sample=0.8),
    Cause("no change, and one answer in ten misses an expectation", 0.05, misses=(0.1, 0.1)),
    Cause("three answers in ten miss an expectation, where none did", 0.95, misses=(0, 0.3)),
]


class Suite:
    """A scenario whose app and judge are replaced by a function that gives scores."""

    has_statements = False

    def __init__(
        self, samples: int, metrics: int, mode: Literal["online", "offline"], **weights: float
    ) -> None:
        self.names = METRICS[:metrics]
        self.rows = [
            Sample(
                sample_id=f"q{n}",
                question=f"Question {n}?",
                answer="An answer.",
                doc_name=f"doc{n % DOCUMENTS}",
            )
            for n in range(samples)
        ]
        self.setup = Setup(
            scenario_name="simulated",
            scenario_file="simulated.yaml",
            mode=mode,
            judge_model=None,
            embedding_model=None,
            judge_language="en",
            metrics=tuple(MetricInfo(name=name, weight=1, higher_is_better=True) for name in self.names),
            metric_weights={},
            doc_weights=weights,
            thresholds=self.thresholds(),
            fail_on="regression",
            baseline_use="compared",
            total_samples=samples,
        )

    def thresholds(self, sample: float = 0.5, scenario: float = 0) -> Thresholds:
        table = ThresholdTable(sample={"weighted_score": sample}, scenario={"weighted_score": scenario})
        return merge_thresholds([Layer(table, str)], self.names, [], [])

    def store(self, scores: Scores) -> Baseline:
        setup = self.setup.model_copy(update={"baseline_use": "stored"})
        ask = Asker(self, scores)
        return as_baseline(setup, draw_for_baseline(setup, ask([(row, 1) for row in self.rows]), ask))

    def run(self, baseline: Baseline, scores: Scores) -> tuple[bool, float]:
        """Whether the run is red, and the share of questions that it asked beyond one a sample."""
        ask = Asker(self, scores)
        comparer = SampleComparer(Pairing.of(baseline, baseline_of_rows(self.setup, self.rows)), self.setup)
        compared = recheck_suspects(comparer, ask([(row, 1) for row in self.rows]), ask)
        comparison, results = redraw_until_clear(baseline, self.setup, compared, ask)
        run = assemble_run(self.setup, results, comparison=comparison)
        return run.verdict != "passed", len(ask.drawn) / len(self.rows) - 1


class Asker:
    def __init__(self, suite: Suite, scores: Scores) -> None:
        self._suite = suite
        self._scores = scores
        self.drawn: dict[tuple[str, int], SampleResult] = {}

    def __call__(self, draws: Sequence[tuple[Sample, int]]) -> list[SampleResult]:
        for row, number in draws:
            if (row.sample_id, number) not in self.drawn:
                index = int(row.sample_id[1:])
                self.drawn[row.sample_id, number] = assessed(self._suite, index, *self._scores(index))
        return [self.drawn[row.sample_id, number] for row, number in draws]


@lru_cache(maxsize=30_000)
def assessed(suite: Suite, index: int, *scores: float) -> SampleResult:
    metrics = {
        name: MetricResult(outcome="judged", value=v) for name, v in zip(suite.names, scores, strict=False)
    }
    expectations = [
        ExpectationResult(name="contains", outcome="unmet" if misses else "met", expected="a word")
        for misses in scores[len(metrics) :]
    ]
    row = suite.rows[index].model_copy(update={"answer": f"An answer that scores {scores}."})
    result = assess_sample(suite.setup, row, metrics, expectations=expectations)
    return result.model_copy(update={"wrong": () if suite.has_statements else None})


def trial(world: World, suite: Suite, random: np.random.Generator) -> Iterator[tuple[bool, float]]:
    """A new app and its baseline, and then a run for each of CHANGES."""
    chances, metrics = random.beta(8, 2, world.samples), len(suite.names)
    erratic = set(random.permutation(world.samples)[: world.samples // 10].tolist() if world.erratic else ())
    victim = random.choice([index for index in range(world.samples) if index not in erratic])

    def app(drop: float = 0.0, broken: int | None = None) -> Scores:
        def scores(index: int) -> Sequence[float]:
            if index == broken or (index in erratic and random.random() < 0.5):
                return [0.0] * metrics
            chance, each = max(0.0, float(chances[index]) - drop), VERDICTS // metrics
            return (
                [chance] * metrics
                if world.steady
                else (random.binomial(each, chance, metrics) / each).tolist()
            )

        return scores

    baseline = suite.store(app())
    return (suite.run(baseline, changed) for changed in (app(), app(drop=DROP), app(broken=victim)))


def print_online(trials: int, seed: int, metrics: int) -> bool:
    """Returns whether every target was met."""
    rows = {name: [] for name in (*CHANGES, *(f"more questions: {change}" for change in CHANGES))}
    are_met = True
    for number, world in enumerate(WORLDS):
        random, suite = np.random.default_rng([seed, number]), Suite(world.samples, metrics, "online")
        red, more = np.mean([list(trial(world, suite, random)) for _ in range(trials)], axis=0).T
        for index, change in enumerate(CHANGES):
            is_met = red[index] >= world.targets[index] if index else red[0] <= world.targets[0]
            is_cheap = bool(index or number) or more[0] <= MOST_MORE_QUESTIONS
            are_met &= is_met and is_cheap
            rows[change].append(f"{red[index]:.1%}{'' if is_met else ': MISSED'}")
            rows[f"more questions: {change}"].append(f"{more[index]:.0%}{'' if is_cheap else ': MISSED'}")
    print(f"| online | {' | '.join(world.name for world in WORLDS)} |\n|{' --- |' * (len(WORLDS) + 1)}")
    print("\n".join(f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items()), flush=True)
    return bool(are_met)


def print_offline(trials: int, seed: int) -> bool:
    """The truths of regression.py, on the same data; samples that fall to 0; and the worlds, unchanged."""
    print("\n| offline | red runs |\n| --- | --- |")
    are_met = True
    collapses = [(TRUTHS[0], 1), (TRUTHS[1], 1), (TRUTHS[0], 2), (TRUTHS[0], 3)]
    for truth, broken in (*((truth, 0) for truth in TRUTHS), *collapses):
        random = np.random.default_rng([seed, TRUTHS.index(truth)])
        suite = Suite(truth.samples, len(METRICS), "offline", **DOC_WEIGHTS)
        found = []
        for _ in range(trials):
            before, after = (
                [[row[name] for name in METRICS] for row in side] for side in simulate(truth, random)
            )
            after[FIRST_BROKEN : FIRST_BROKEN + broken] = [[0.0] * len(METRICS)] * broken
            found.append(suite.run(suite.store(before.__getitem__), after.__getitem__)[0])
        red = fmean(found)
        is_met = bool(broken) or (red >= truth.target if truth.drop else red <= truth.target)
        are_met &= is_met
        name = f"{broken} of {truth.samples} samples at 0" if broken else truth.name
        print(f"| {name} | {red:.1%}{'' if is_met else ': MISSED'} |", flush=True)
    for number, world in enumerate([*WORLDS[:3], FEW_FLIPS]):
        random, suite = np.random.default_rng([seed, number]), Suite(world.samples, len(METRICS), "offline")
        red = fmean(next(trial(world, suite, random))[0] for _ in range(trials))
        is_met = red <= world.targets[0]
        are_met &= is_met
        print(
            f"| no change, all answered anew: {world.name} | {red:.1%}{'' if is_met else ': MISSED'} |",
            flush=True,
        )
    return are_met


def print_causes(trials: int, seed: int) -> bool:
    """Noisy online apps of 30 samples, with what else may turn a run red."""
    print("\n| online, 30 noisy samples | red runs | more questions |\n| --- | --- | --- |")
    are_met = True
    for number, cause in enumerate(CAUSES):
        random = np.random.default_rng([seed, number])
        red, more = np.mean([cause_trial(cause, random) for _ in range(trials)], axis=0)
        is_met = red <= cause.target if cause.target < 0.5 else red >= cause.target
        are_met &= is_met
        print(f"| {cause.name} | {red:.1%}{'' if is_met else ': MISSED'} | {more:.0%} |", flush=True)
    return bool(are_met)


def cause_trial(cause: Cause, random: np.random.Generator) -> tuple[bool, float]:
    suite, chances = Suite(30, len(METRICS), "online"), random.beta(8, 2, 30)
    each = VERDICTS // len(METRICS)

    def app(misses: float | None) -> Scores:
        def scores(index: int) -> Sequence[float]:
            drawn = (random.binomial(each, chances[index], len(METRICS)) / each).tolist()
            return drawn if misses is None else [*drawn, random.random() < misses]

        return cache(scores) if cause.is_cached else scores

    baseline = suite.store(app(cause.misses[0]))
    level = fmean(fmean(d.scores.values()) for s in baseline.samples.values() for d in s.every_draw)
    thresholds = suite.thresholds(cause.sample, level - 1e-5 if cause.is_at_threshold else 0)
    suite.setup = suite.setup.model_copy(update={"thresholds": thresholds})
    assessed.cache_clear()
    return suite.run(baseline, app(cause.misses[1]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--metrics", type=int, choices=(1, 2, 3, 4), default=4, help="that share the verdicts"
    )
    parser.add_argument("--only", choices=("online", "offline", "causes"))
    parser.add_argument("--statements", action="store_true")
    args = parser.parse_args()
    Suite.has_statements = args.statements
    are_met = args.only not in (None, "online") or print_online(args.trials, args.seed, args.metrics)
    are_met &= args.only not in (None, "offline") or print_offline(args.trials, args.seed)
    are_met &= args.only not in (None, "causes") or print_causes(args.trials, args.seed)
    return int(not are_met)


if __name__ == "__main__":
    sys.exit(main())
