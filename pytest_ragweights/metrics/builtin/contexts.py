"""The metrics for which a judge reads the contexts: whether they hold what is needed, and in what order."""

from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

from ...core.results import TOLERANCE, Clue, MetricResult, Verdict
from ...core.samples import Sample
from ...core.util.awaiting import together
from ..evidence import UNEXPLAINED, Evidence
from ..facts import Facts, Subject, share_supported
from ..judge import RagasPrompts, Requests
from ..outcomes import judged
from .base import BuiltinMetric, RagasPrompt


class ContextRecall(BuiltinMetric):
    """The share of the ground truth's statements that the contexts back."""

    facts = ("truth_support",)
    sees = ("retrieval",)
    prompts = (RagasPrompt("prompt", "ContextRecallPrompt"),)

    def planned_requests(self, sample: Sample) -> Requests:
        return Requests(
            [(self.name, sample.question_in_context, sample.ground_truth, tuple(sample.context_texts))]
        )

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        contexts = "\n".join(sample.context_texts)
        reply = await prompts.ask(
            prompts.metric.prompt,
            question=sample.question_in_context,
            context=contexts,
            answer=sample.ground_truth,
        )
        return [
            Verdict(
                subject="ground_truth",
                against="contexts",
                statement=item.statement,
                supported=bool(item.attributed),
                reason=item.reason,
            )
            for item in reply.classifications
        ]

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        verdicts = await facts.support("ground_truth")
        return judged(self, share_supported(verdicts), verdicts=verdicts)

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        return share_supported(verdicts)

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.missing() or UNEXPLAINED

    def shows_missing_context(self, value: float) -> bool:
        return value < 1 - TOLERANCE


CONTEXT_RECALL = ContextRecall(
    "context_recall",
    ragas="ContextRecall",
    needs=("question", "contexts", "ground_truth"),
    uses=("llm",),
    version="1",
)


class UsefulnessMetric(BuiltinMetric):
    """The average precision of the contexts, where a hit is one that is useful for the text `useful_for`."""

    useful_for: ClassVar[Subject]

    def planned_requests(self, sample: Sample) -> Requests:
        text = getattr(sample, self.useful_for)
        return Requests(
            [("useful", sample.question_in_context, text, context) for context in sample.context_texts]
        )

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        asked = {"question": sample.question_in_context, "answer": getattr(sample, self.useful_for)}
        replies = await together(
            *(prompts.ask(prompts.metric.prompt, context=text, **asked) for text in sample.context_texts)
        )
        return [
            Verdict(
                subject="context",
                against=self.useful_for,
                statement="",
                supported=bool(reply.verdict),
                reason=reply.reason,
                context=number,
            )
            for number, reply in enumerate(replies, 1)
        ]

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        verdicts = await facts.usefulness(self.useful_for)
        return judged(self, self.from_verdicts(verdicts), verdicts=verdicts)

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        ranks = [rank for rank, verdict in enumerate(verdicts, 1) if verdict.supported]
        precisions = [found / rank for found, rank in enumerate(ranks, 1)]
        return fmean(precisions) if ranks else 0.0


class ContextPrecision(UsefulnessMetric):
    """Whether the contexts that are useful for the ground truth come first."""

    useful_for = "ground_truth"
    facts = ("truth_support",)
    sees = ("retrieval",)
    prompts = (RagasPrompt("prompt", "ContextPrecisionPrompt"),)

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.late_context("ground_truth") or evidence.missing() or UNEXPLAINED


CONTEXT_PRECISION = ContextPrecision(
    "context_precision",
    ragas="ContextPrecision",
    needs=("question", "contexts", "ground_truth"),
    uses=("llm",),
    version="1",
)


class ContextUtilization(UsefulnessMetric):
    """Whether the contexts that are useful for the answer come first."""

    useful_for = "answer"
    facts = ("answer_support",)
    prompts = (CONTEXT_PRECISION.prompts[0]._replace(owner=CONTEXT_PRECISION.name),)

    def explain(self, evidence: Evidence) -> Clue:
        found = evidence.late_context("answer") or evidence.before_the_answer() or evidence.unsupported()
        return found or Clue("not_used")


CONTEXT_UTILIZATION = ContextUtilization(
    "context_utilization",
    ragas="ContextUtilization",
    needs=("question", "answer", "contexts"),
    uses=("llm",),
    version="1",
)
