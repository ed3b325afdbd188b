"""How much weighted score a run's weak samples lose: by cause, by document and by metadata."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, get_args

from ...core.comparison import Recurring
from ...core.results import TOLERANCE, WEIGHTED_SCORE, Cause, Clue, Run, SampleResult, Setup
from ...core.util.dotted_paths import cell_items
from ...metrics.builtin import metrics_that_see
from .causes import find_cause, off_topic_limit
from .falls import find_recurring

Name = TypeVar("Name", bound=Hashable)
BlindSpot = Literal["retrieval", "support", "correctness"]

# Similarity is never 1, so a sample with no fault in its evidence is weak only below this.
_WEAK_SCORE = 0.7
# A column with more values than this holds notes or numbers rather than categories.
_MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Finding:
    """One weak sample."""

    result: SampleResult
    clue: Clue
    cost: float  # what the scenario's weighted score would gain if this sample were perfect


@dataclass(frozen=True)
class Loss(Generic[Name]):
    """The weak samples of one cause, document or metadata value. The one that loses most is first."""

    name: Name
    cost: float
    findings: tuple[Finding, ...]

    @property
    def main_cause(self) -> "Loss[Cause]":
        return _by_cause(self.findings)[0]

    @property
    def documents(self) -> "list[Loss[str]]":
        """The losses by document, or none if no document has a name. Samples without one form a group."""
        losses = _by_document(self.findings)
        return losses if any(loss.name for loss in losses) else []

    @property
    def recurring(self) -> Recurring | None:
        """A claim with no support that many of these answers make."""
        return find_recurring([_unsupported_claims(finding) for finding in self.findings])


@dataclass(frozen=True)
class Diagnosis:
    """A run's lost score, grouped in several ways. Every list starts with the entry that loses the most.

    Samples with a blank document or value form a group too.
    """

    findings: list[Finding]
    cost: float
    causes: list[Loss[Cause]]
    documents: list[Loss[str]]
    groups: list[Loss[tuple[str, str]]]  # named by column and value
    blind_spots: list[BlindSpot]  # what none of the scenario's metrics looks at

    def by_value(self, column: str) -> list[Loss[str]]:
        return _rank(self.findings, lambda finding: groups_of(finding.result, column))


def groups_of(result: SampleResult, column: str) -> list[str]:
    """The groups that a column puts a sample in. A list puts it in one for each item."""
    return cell_items(result.sample.metadata.get(column, ""))


def sample_costs(
    setup: Setup, results: Sequence[SampleResult], name: str = WEIGHTED_SCORE
) -> list[tuple[SampleResult, float]]:
    """How far each sample keeps the mean of `name` from perfect, costliest first."""
    values = [(result, value) for result in results if (value := result.value(name)) is not None]
    total_weight = sum(result.sample_weight for result, _ in values)
    best = 0.0 if name in setup.lower_is_better else 1.0
    # A document that weighs 0 can still have a threshold of its own, where its samples count alike.
    costs = [
        (
            result,
            abs(best - value) * (result.sample_weight / total_weight if total_weight else 1 / len(values)),
        )
        for result, value in values
    ]
    return sorted((pair for pair in costs if pair[1] > TOLERANCE), key=lambda pair: -pair[1])


def with_clues(run: Run) -> Run:
    """The run with the cause of each sample's loss, so that whoever reads it later need not find that."""
    off_topic = off_topic_limit(run.samples)

    def explained(result: SampleResult) -> SampleResult:
        if result.error or (result.weighted_score == 1 and not _has_failed(result)):
            return result
        return result.model_copy(update={"clue": result.clue or find_cause(result, run.metrics, off_topic)})

    return run.model_copy(update={"samples": tuple(map(explained, run.samples))})


def _has_failed(result: SampleResult) -> bool:
    return result.falls_short or result.outcome == "failed"


def diagnose(run: Run) -> Diagnosis:
    costs = {id(result): cost for result, cost in sample_costs(run, run.samples)}
    off_topic = off_topic_limit(run.samples)
    findings = []
    for result in run.samples:
        cost = costs.get(id(result), 0.0)
        has_failed = _has_failed(result)
        if result.weighted_score is None or not (cost or has_failed):
            continue
        clue = result.clue or find_cause(result, run.metrics, off_topic)
        if clue.cause != "unexplained" or has_failed or result.weighted_score < _WEAK_SCORE:
            findings.append(Finding(result, clue, cost))
    findings.sort(key=lambda finding: -finding.cost)
    columns = sorted(category_columns(run.samples))
    return Diagnosis(
        findings=findings,
        cost=sum(finding.cost for finding in findings),
        causes=_by_cause(findings),
        documents=_by_document(findings) if any(r.sample.doc_name for r in run.samples) else [],
        groups=_rank(findings, lambda f: [(c, name) for c in columns for name in groups_of(f.result, c)]),
        blind_spots=[
            spot for spot in get_args(BlindSpot) if metrics_that_see(spot).isdisjoint(run.metric_names)
        ],
    )


def category_columns(results: Sequence[SampleResult]) -> set[str]:
    """The metadata columns that divide the samples into a few groups."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for column, value in result.sample.metadata.items():
            if value and not column.startswith("input."):  # an earlier run's scores
                values[column].update(cell_items(value))
    return {
        column
        for column, counts in values.items()
        if len(counts) <= _MOST_CATEGORIES and 1 < max(counts.values()) < len(results)
    }


def _by_cause(findings: Sequence[Finding]) -> list[Loss[Cause]]:
    return _rank(findings, lambda finding: [finding.clue.cause])


def _by_document(findings: Sequence[Finding]) -> list[Loss[str]]:
    return _rank(findings, lambda finding: [finding.result.sample.doc_name])


def _unsupported_claims(finding: Finding) -> list[str]:
    verdicts = (verdict for metric in finding.result.metrics.values() for verdict in metric.verdicts)
    claims = [v for v in verdicts if (v.subject, v.against) == ("answer", "contexts") and not v.supported]
    is_invented = finding.clue.cause == "unsupported"
    return [finding.clue.statement, *(claim.statement for claim in claims)] if is_invented else []


def _rank(findings: Sequence[Finding], names: Callable[[Finding], Iterable[Name]]) -> list[Loss[Name]]:
    members = defaultdict(list)
    for finding in findings:
        for name in names(finding):
            members[name].append(finding)
    losses = [Loss(name, sum(f.cost for f in group), tuple(group)) for name, group in members.items()]
    return sorted(losses, key=lambda loss: -loss.cost)
