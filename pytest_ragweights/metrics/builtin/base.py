"""The base of built-in metrics, which add prompts in every language and explanations for the advisor."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

from ...core.results import TOLERANCE, Clue, MetricResult, Verdict
from ...core.samples import Sample
from ..evidence import UNEXPLAINED, Evidence
from ..facts import Facts
from ..judge import FullJudge
from ..metric import Metric

# retrieval: whether the right passages came. source: whether the expected document or chunk came.
# support: whether the contexts back the answer. correctness: whether the ground truth does.
# topic: whether the answer is about the question.
Aspect = Literal["retrieval", "source", "support", "correctness", "topic"]


class RagasPrompt(NamedTuple):
    """One prompt of a RAGAS metric, which a prompt file can replace."""

    attr: str  # of the RAGAS metric
    ragas_class: str
    owner: str = ""  # the metric whose prompt and file it is, if that is another
    # The metric and attribute of a prompt with the same text. Built from its parts, both make one request.
    copy_of: tuple[str, str] | None = None


class BuiltinMetric(Metric):
    """A built-in metric. It runs on the scheduler's event loop, so it must not block."""

    prompts: ClassVar[tuple[RagasPrompt, ...]] = ()
    sees: ClassVar[tuple[Aspect, ...]] = ()
    reads_refusals: ClassVar[bool] = False

    async def measure(self, sample: Sample, judge: FullJudge) -> MetricResult:
        if self.facts is not None and (facts := judge.facts(sample)):
            return await self.from_facts(sample, facts)
        return await super().measure(sample, judge)

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        """The score by RAGAS's formula, from the facts that `self.facts` lists."""
        raise NotImplementedError

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        """The score that one judgement's verdicts give. With it, a reviewer can overrule a single claim."""
        return None

    def explain(self, evidence: Evidence) -> Clue:
        """Why this metric lost score on a sample."""
        return UNEXPLAINED

    def shows_missing_context(self, value: float) -> bool:
        """For a metric of the retriever alone: whether `value` means that a passage never came."""
        return value < TOLERANCE
