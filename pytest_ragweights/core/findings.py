"""The reasons for a run's verdict, the verdict that follows from them, and what must be said beside it."""

from collections.abc import Iterable
from operator import not_
from typing import Literal

from pydantic import Field

from .frozen import Frozen

Outcome = Literal["passed", "failed", "error"]
# The test that shows a finding: each of its samples', `::gate` or `::regression`. `run` is none of them.
Item = Literal["sample", "gate", "regression", "run"]

FindingCode = Literal[
    # Of samples.
    "sample_threshold",  # `name` misses its `threshold`
    "unmet_expectation",  # `name` is the expectation's column
    "empty_answer",
    "wrong_statement",  # that the baseline did not make
    "sample_fell",  # since the baseline
    "must_pass",  # a draw after its first fell short
    "unscored",
    # Of the gate. Each has a `value` and a `threshold`, and the `source` that set it.
    "coverage",
    "mean_threshold",  # of `name`, over the scenario or over `doc_name`
    "baseline_threshold",  # the same, and the `baseline` misses it too. It would meet a `lower` one.
    "thin_threshold",  # `name` applies to only `rows` of `all_rows`
    "budget",
    # Of the comparison with the baseline.
    "mean_fell",  # `name`, over the scenario or over `doc_name`: `before`, `after` and `p_value`
    "misses_rose",  # the share of draws that meet `name`, with the same figures
    "samples_fell",
    "wrong_statements",
    "statements_rose",  # the share of answers with a wrong one: `before`, `after` and `p_value`
    "statements_not_compared",
    "not_compared",  # for a `reason`
    "nothing_compared",
    "metric_lost",  # `name` has `lost` the values of most of the rows that `had` one
    "stale",
    "too_small",
    "not_rejudged",  # the judge changed, and these rows of the baseline could not be judged again
    "too_old_to_rejudge",
    # Of a branch's changes since the `source` that --rag-baseline names, until they are accepted.
    "goals_moved",  # it fails as the source judges, for the three reasons below
    "ref_samples",
    "ref_threshold",
    "ref_fall",
    "goals_unusable",
    "rows_deleted",
    "baseline_deleted",
    "level_lowered",  # of `name`, from `before` to `after`
    "misses_stored",  # the branch's baseline would make these rows' misses of `name` known
    # Of the run.
    "nothing_judged",
    "interrupted",
    "test_failed",  # for a reason that no score shows, such as a fixture's
]
# No score explains these, so they stand when a stored run is decided again.
NOT_FROM_SCORES: tuple[FindingCode, ...] = (
    *("interrupted", "test_failed", "goals_moved", "ref_samples", "ref_threshold", "ref_fall"),
    *("goals_unusable", "rows_deleted", "baseline_deleted", "level_lowered", "misses_stored"),
)

CaveatKind = Literal[
    "failing_deselected",  # samples that did not pass, but whose items were deselected or skipped
    "not_compared",  # there is a baseline, but the run stopped short of the comparison
    "no_reference",  # the ref or folder of --rag-baseline has no baseline for this scenario
    "failing_removed",  # rows that were under a threshold in the baseline, and have been deleted
    "failing_edited",  # the same, edited, and so not compared
    "coverage_lowered",  # `sample_ids` are the samples that went unscored
    "endpoint_changed",  # the judge or the embeddings are reached at another URL than for the baseline
]


class Finding(Frozen):
    """One reason for a verdict. It has no words of ours, which are the views' to choose."""

    code: FindingCode
    item: Item
    outcome: Outcome  # what it makes of the run. One that is `passed` is shown, and fails nothing.
    name: str = Field("", exclude_if=not_)
    doc_name: str | None = Field(None, exclude_if=not_)
    sample_ids: tuple[str, ...] = Field((), exclude_if=not_)
    figures: dict[str, float] = Field(default_factory=dict, exclude_if=not_)
    texts: dict[str, str] = Field(default_factory=dict, exclude_if=not_)


class Caveat(Frozen):
    """What a run's headline must say beside its verdict."""

    kind: CaveatKind
    sample_ids: tuple[str, ...] = ()


def decide(findings: Iterable[Finding]) -> Outcome:
    """The verdict of a run, or of the part of it that these findings are about."""
    return worst_outcome(finding.outcome for finding in findings)


def worst_outcome(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=("passed", "failed", "error").index, default="passed")
