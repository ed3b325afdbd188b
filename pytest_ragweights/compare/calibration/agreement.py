"""A dataset's pass/fail labels, and how well a judge's scores agree with them."""

import math
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from ...core.errors import InputError, Location, error_at, suggest
from ...core.frozen import Frozen
from ...core.overrules import Decisions
from ...core.results import TOLERANCE, WEIGHTED_SCORE, Run
from ...core.samples import Sample
from ...core.util.text import clip, counted
from ..significance import Floats

FOLDS = 5
_SHUFFLES = 20  # of the folds: one split alone moves the result by several points
_DRAWS = 20_000
_TAIL = 0.025  # of a 95% interval
_CUT_OFF = 0.5
_NO_RANDOM_SAMPLE = (
    "{:,} of the {:,} labels are reviewers' decisions, which are not a random sample: the queue leads with "
    "failures and close calls, and the reviewer saw the judge's verdict. The figures hold for these samples, "
    "not for the whole dataset."
)

FEWEST_OF_EACH = 2  # one to hold out, one to learn from
_MOST_ROWS_NAMED = 10
_SPELLINGS = (
    ("1", "0"),
    ("1.0", "0.0"),
    ("pass", "fail"),
    ("passed", "failed"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("good", "bad"),
    ("correct", "incorrect"),
    ("通过", "不通过"),
    ("通过", "未通过"),
    ("合格", "不合格"),
    ("正确", "错误"),
    ("正确", "不正确"),
    ("是", "否"),
    ("对", "错"),
)
_LABELS = {word: word == good for good, bad in _SPELLINGS for word in (good, bad)}


class Estimate(Frozen):
    value: float
    interval: tuple[float, float]


class Agreement(Frozen):
    """How well the labels agree with what a threshold passes."""

    threshold: float
    balanced_accuracy: Estimate
    kappa: Estimate


class ScoreCalibration(Frozen):
    name: str  # weighted_score or a metric
    is_ceiling: bool
    passes: int  # samples that have this score, by label
    fails: int
    # All None where too few samples of either label have this score.
    auc: Estimate | None = None
    current: Agreement | None = None  # at the sample threshold in force, else at 0.5
    suggested: Agreement | None = None  # measured on held-out samples; None if the score never varies


class Calibration(Frozen):
    scenario_name: str
    judge_model: str | None
    embedding_model: str | None
    judge_language: str
    judge_method: str
    passes: int
    fails: int
    unlabelled: int
    from_reviews: int = 0  # the labels that reviewers' decisions gave
    caution: str = ""  # that those are not a random sample
    errors: dict[str, str]  # by the id of a sample that could not be scored
    scores: tuple[ScoreCalibration, ...]


def calibrate(
    run: Run, labels: Mapping[str, bool], rows: int, reviewed: Decisions | None = None
) -> Calibration:
    """Compare a run's scores with the labels.

    `rows` is the dataset's size. Each sample counts once: a weight says nothing about the judge.

    `reviewed` has the decisions behind those labels that come from a review.
    """
    reviewed = reviewed or {}
    scores = []
    for name in (WEIGHTED_SCORE, *run.metric_names):
        threshold = run.thresholds.sample.get(name)
        # A floor of 0 or a ceiling of 1 is turned off: it passes everything, which measures nothing.
        is_ceiling = name in run.lower_is_better
        cut_off = threshold.value if threshold and threshold.value != float(is_ceiling) else _CUT_OFF
        # A reviewer's own score for a metric says more about it than the label of the whole sample.
        own = dict(labels) | {
            key: (cut_off - d.score if is_ceiling else d.score - cut_off) >= -TOLERANCE
            for key, decisions in reviewed.items()
            for d in decisions
            if d.metric == name
        }
        pairs = [
            (value, own[r.sample.sample_id]) for r in run.samples if (value := r.value(name)) is not None
        ]
        scores.append(calibrate_score(name, pairs, cut_off, is_ceiling))
    return Calibration(
        scenario_name=run.scenario_name,
        judge_model=run.judge_model,
        embedding_model=run.embedding_model,
        judge_language=run.judge_language,
        judge_method=run.judge_method,
        passes=sum(labels.values()),
        fails=len(labels) - sum(labels.values()),
        unlabelled=rows - len(run.samples),
        from_reviews=len(reviewed),
        caution=_NO_RANDOM_SAMPLE.format(len(reviewed), len(labels)) if reviewed else "",
        errors={result.sample.sample_id: result.error for result in run.samples if result.error},
        scores=tuple(scores),
    )


def calibrate_score(
    name: str, pairs: Collection[tuple[float, bool]], threshold: float, is_ceiling: bool = False
) -> ScoreCalibration:
    """Compare one score with the labels. Each of `pairs` is (score, label)."""
    sign = -1 if is_ceiling else 1  # from here on, higher is better
    # RAGAS's 0.9999999999 is a tie with 1.
    good, bad = (
        np.sort([round(sign * value, 8) for value, label in pairs if label == wanted])
        for wanted in (True, False)
    )
    found = ScoreCalibration(name=name, is_ceiling=is_ceiling, passes=good.size, fails=bad.size)
    if min(good.size, bad.size) < FEWEST_OF_EACH:
        return found
    cut_off = sign * threshold - TOLERANCE
    accepted, rejected = float(np.sum(good >= cut_off)), float(np.sum(bad < cut_off))
    figures = {
        "auc": _auc(good, bad),
        "current": _agreement(threshold, accepted, good.size, rejected, bad.size),
    }
    if math.isfinite(best := _best_threshold(good, bad)):
        accepted, rejected = _cross_validate(good, bad)
        figures["suggested"] = _agreement(abs(best), accepted, good.size, rejected, bad.size)
    return found.model_copy(update=figures)


def _auc(good: Floats, bad: Floats) -> Estimate:
    """How often a good sample outscores a bad one, with a score interval on Hanley and McNeil's variance.

    A bootstrap would claim certainty from a handful of samples that happen to be in order.
    """
    beaten = np.searchsorted(bad, good, "left") + np.searchsorted(bad, good, "right")
    auc = float(beaten.sum() / (2 * good.size * bad.size))
    true = np.linspace(0, 1, 10_001)
    spread = 1 + ((good.size + bad.size) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    error = np.sqrt(true * (1 - true) * spread / (good.size * bad.size))
    plausible = np.append(true[np.abs(true - auc) <= NormalDist().inv_cdf(1 - _TAIL) * error], auc)
    return Estimate(value=auc, interval=(plausible.min(), plausible.max()))


def _agreement(threshold: float, accepted: float, passes: int, rejected: float, fails: int) -> Agreement:
    """The agreement at a threshold, with Jeffreys intervals.

    It is computed from the good samples accepted and the bad ones rejected.
    """
    random = np.random.default_rng(0)
    # The observed rate first, then draws of what the true one may be.
    sensitivity, specificity = (
        np.append(hits / size, random.beta(hits + 0.5, size - hits + 0.5, _DRAWS))
        for hits, size in ((accepted, passes), (rejected, fails))
    )
    labelled_pass = passes / (passes + fails)
    judged_pass = labelled_pass * sensitivity + (1 - labelled_pass) * (1 - specificity)
    observed = labelled_pass * sensitivity + (1 - labelled_pass) * specificity
    by_chance = labelled_pass * judged_pass + (1 - labelled_pass) * (1 - judged_pass)
    return Agreement(
        threshold=threshold,
        balanced_accuracy=_estimate((sensitivity + specificity) / 2),
        kappa=_estimate((observed - by_chance) / (1 - by_chance)),
    )


def _estimate(values: Floats) -> Estimate:
    low, high = np.quantile(values[1:], [_TAIL, 1 - _TAIL])
    return Estimate(value=values[0], interval=(min(low, values[0]), max(high, values[0])))


def _best_threshold(good: Floats, bad: Floats) -> float:
    """The floor with the best balanced accuracy, in as few digits as will do. Both are sorted."""
    levels = np.unique(np.concatenate([good, bad]))
    if levels.size < 2:
        return -math.inf
    # Balanced accuracy, in whole numbers so that ties are exact.
    merit = np.searchsorted(bad, levels[1:]) * good.size - np.searchsorted(good, levels[1:]) * bad.size
    best = np.flatnonzero(merit == merit.max())
    index = best[best.size // 2]
    below, above = float(levels[index]), float(levels[index + 1])
    middles = (round((below + above) / 2, digits) for digits in range(2, 11))
    return next(middle for middle in middles if below < middle < above)


def _cross_validate(good: Floats, bad: Floats) -> tuple[float, float]:
    """The good samples accepted and the bad ones rejected, each by a threshold chosen without it."""
    random = np.random.default_rng(0)
    accepted = rejected = 0
    for _ in range(_SHUFFLES):
        good_folds, bad_folds = (random.permutation(scores.size) % FOLDS for scores in (good, bad))
        for fold in range(FOLDS):
            threshold = _best_threshold(good[good_folds != fold], bad[bad_folds != fold])
            accepted += int(np.sum(good[good_folds == fold] >= threshold))
            rejected += int(np.sum(bad[bad_folds == fold] < threshold))
    return accepted / _SHUFFLES, rejected / _SHUFFLES


def has_column(samples: Sequence[Sample], column: str) -> bool:
    return any(column in sample.metadata for sample in samples)


def reviewed_among(samples: Sequence[Sample], decisions: Decisions, rubrics: Mapping[str, str]) -> Decisions:
    """The reviewers' decisions that were made on these very samples."""
    found = {
        sample.sample_id: tuple(
            d for d in decisions.get(sample.sample_id, ()) if not d.changed_in(sample, rubrics)
        )
        for sample in samples
    }
    return {key: own for key, own in found.items() if own}


def read_labels(samples: Sequence[Sample], column: str, where: Location) -> dict[str, bool]:
    """Each labelled sample's label, by id. An empty cell is a row that nobody has labelled yet."""
    columns = list(dict.fromkeys(name for sample in samples for name in sample.metadata))
    if column not in columns:
        raise error_at(
            where, "", f"has no column {column!r}; name it with --label-column.", suggest(column, columns)
        )
    labels, refused = {}, []
    for sample in samples:
        cell = sample.metadata.get(column, "").strip()
        label = _LABELS.get(unicodedata.normalize("NFKC", cell).casefold())
        if label is not None:
            labels[sample.sample_id] = label
        elif cell:
            refused.append(
                error_at(where, f"sample {clip(sample.sample_id, 60)}", f"{column} is {clip(cell, 40)!r}.")
            )
    if refused:
        allowed = ", ".join(f"{good}/{bad}" for good, bad in _SPELLINGS)
        summary = f"{counted(len(refused), 'label')} cannot be read. Allowed: {allowed}, or an empty cell."
        raise refused[0].replace(others=(*refused[1:_MOST_ROWS_NAMED], InputError(summary)))
    return labels


def check_enough(labels: Mapping[str, bool], source: str, where: Location) -> None:
    """Raise if there are too few labels to calibrate with. `source` says where they came from."""
    passes = sum(labels.values())
    if min(passes, len(labels) - passes) < FEWEST_OF_EACH:
        raise error_at(
            where,
            "",
            f"{source} has {passes} pass and {len(labels) - passes} fail labels.",
            f"Calibrating takes at least {FEWEST_OF_EACH} of each, and about 50 of each to be reliable.",
        )
