"""`--rag-where`: the rows of a dataset whose columns have given values."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..compare.baselines import baseline_of_rows
from ..compare.identity import aligned
from ..core.baseline import Baseline
from ..core.errors import suggest
from ..core.results import Setup, Slice, Threshold
from ..core.samples import Dataset, Sample, column_readers
from ..core.util.dotted_paths import cell_items
from ..core.util.text import clip
from ..metrics.outcomes import settled_without_judge
from .expecting import should_decline
from .plan import Plan


class Condition(NamedTuple):
    column: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}={self.value}"


def slice_of(plan: Plan, conditions: Sequence[Condition]) -> Plan | None:
    """The plan for the rows that match, or None if none does. Its gate holds those rows alone."""
    samples = matching(plan.dataset, conditions)
    if not samples:
        return None
    thresholds = plan.setup.thresholds
    by_document = {name: [s for s in samples if name in plan.setup.parts_of(s)] for name in thresholds.docs}
    kept = {
        "scenario": _applying(thresholds.scenario, plan, samples),
        "docs": {
            name: _applying(thresholds.docs[name], plan, its) for name, its in by_document.items() if its
        },
    }
    sliced = {
        "total_samples": len(samples),
        "thresholds": thresholds.model_copy(update=kept),
        "slice": Slice(where=tuple(map(str, conditions)), dataset_samples=len(plan.dataset.samples)),
    }
    dataset = plan.dataset.model_copy(update={"samples": tuple(samples)})
    setup = plan.setup.model_copy(update=sliced)
    baseline = plan.baseline and _within(plan.baseline, setup, samples)
    goalposts = plan.goalposts
    if goalposts and goalposts.plan:
        goalposts = replace(goalposts, plan=slice_of(goalposts.plan, conditions))
    return replace(plan, dataset=dataset, setup=setup, baseline=baseline, goalposts=goalposts)


def _within(baseline: Baseline, setup: Setup, rows: Sequence[Sample]) -> Baseline | None:
    """The baseline of a slice's rows, so that the others are not taken for removed ones."""
    now = baseline_of_rows(setup, rows)
    samples = {key: old for key, old in aligned(baseline, now).samples.items() if key in now.samples}
    return baseline.model_copy(update={"samples": samples, "app": None}) if samples else None


def matching(dataset: Dataset, conditions: Iterable[Condition]) -> list[Sample]:
    """The rows that have one of the values given for each column."""
    wanted: dict[str, set[str]] = {}
    for column, value in conditions:
        wanted.setdefault(column, set()).add(_folded(value))
    readers = column_readers(dataset)
    if not wanted.keys() <= readers.keys():
        return []
    return [
        sample
        for sample in dataset.samples
        if all(values & _values(readers[column](sample)) for column, values in wanted.items())
    ]


def why_nothing_matches(datasets: Sequence[Dataset], conditions: Sequence[Condition]) -> str:
    """Why the conditions select nothing, or empty if they are sound.

    A condition that matches no row is reported even among others that do, since it may be a typo.
    """
    for condition in conditions:
        if any(matching(dataset, [condition]) for dataset in datasets):
            continue
        column, start = condition.column, f"--rag-where {clip(str(condition), 200)}:"
        readers = [(dataset, column_readers(dataset)) for dataset in datasets]
        cells = [its[column](s) for dataset, its in readers if column in its for s in dataset.samples]
        if not cells:
            names = [name for _, its in readers for name in its]
            return f"{start} no dataset has the column {column!r}. {suggest(column, names)}"
        values = [clip(cell, 60) for cell in dict.fromkeys(cells) if cell.strip()]
        return f"{start} no row has that value. {suggest(condition.value, values)}"
    if any(matching(dataset, conditions) for dataset in datasets):
        return ""
    return f"--rag-where: no row has all of {', '.join(map(str, conditions))}."


def _values(cell: str) -> set[str]:
    """The cell, and each item if it is a list such as one of tags."""
    return {_folded(item) for item in (cell, *cell_items(cell))}


def _folded(text: str) -> str:
    """A value in the form in which it is compared.

    A spreadsheet writes true as TRUE, and pandas writes 1 as 1.0 where the column has a gap.
    """
    folded = unicodedata.normalize("NFKC", text).strip().casefold()
    return folded[:-2] if folded.endswith(".0") and folded[:-2].isdigit() else folded


def _applying(limits: Mapping[str, Threshold], plan: Plan, samples: Sequence[Sample]) -> dict[str, Threshold]:
    """The thresholds, without those on metrics that apply to none of these rows."""
    rows = [(s, not s.problem and should_decline(plan, s, plan.expectations.of(s))) for s in samples]
    idle = {
        metric.name
        for metric in plan.metrics
        if all((r := settled_without_judge(metric, *row)) and r.outcome == "not_applicable" for row in rows)
    }
    return {name: limit for name, limit in limits.items() if name not in idle}
