"""The metrics of an answer's claims. Each splits a text, and verifies its statements against another."""

from collections.abc import Awaitable, Hashable, Sequence
from itertools import chain
from typing import Any, Literal

from ...core.results import Clue, MetricResult, Verdict
from ...core.samples import Sample
from ...core.util.awaiting import together
from ..evidence import Evidence
from ..facts import Facts, Subject, share_supported
from ..judge import RagasPrompts, Requests
from ..language.refusals import is_refusal
from ..outcomes import judged, worst
from .base import BuiltinMetric, RagasPrompt

_Against = Literal["contexts", "context", "ground_truth", "answer"]


class ClaimMetric(BuiltinMetric):
    """A metric of the answer's claims, of which a refusal has none."""

    def on_refusal(self, sample: Sample) -> MetricResult | None:
        # A judge may find "the documents do not say" faithful, and an app that always says so would pass.
        if sample.declines is not None:
            return worst(self, "claims") if sample.declines else None
        if is_refusal(sample.answer) and not is_refusal(sample.ground_truth):
            return worst(self, "claims")
        return None


class Faithfulness(ClaimMetric):
    """The share of the answer's claims that the contexts back."""

    facts = ("answer_support",)
    sees = ("support",)
    prompts = (
        RagasPrompt("statement_generator_prompt", "StatementGeneratorPrompt"),
        RagasPrompt("nli_statement_prompt", "NLIStatementPrompt"),
    )

    def planned_requests(self, sample: Sample) -> Requests:
        text = sample.question_in_context, sample.answer
        return Requests(_split_and_verify_requests(self.name, text, tuple(sample.context_texts)))

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        ragas, answer = prompts.metric, sample.answer
        claims = await prompts.split_answer(
            ragas.statement_generator_prompt, answer, question=sample.question_in_context, answer=answer
        )
        contexts = "\n".join(sample.context_texts)
        return await _verify(prompts, ragas.nli_statement_prompt, claims, contexts, "answer", "contexts")

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        verdicts = await facts.support("answer")
        return judged(self, share_supported(verdicts), verdicts=verdicts)

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        return share_supported(verdicts)

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.before_the_answer() or evidence.unsupported() or Clue("unsupported")


FAITHFULNESS = Faithfulness(
    "faithfulness", ragas="Faithfulness", needs=("question", "answer", "contexts"), uses=("llm",), version="1"
)
# Other metrics have copies of these two prompts.
_SPLITTING = FAITHFULNESS.name, "statement_generator_prompt"
_VERIFYING = FAITHFULNESS.name, "nli_statement_prompt"


class FactualCorrectness(ClaimMetric):
    """The F1 score of the answer's claims against the ground truth's."""

    facts = ("agreement",)
    sees = ("correctness",)
    prompts = (
        RagasPrompt("prompt", "ClaimDecompositionPrompt"),
        RagasPrompt("nli_prompt", "NLIStatementPrompt", copy_of=_VERIFYING),
    )

    def planned_requests(self, sample: Sample) -> Requests:
        of_answer = _split_and_verify_requests(self.name, sample.answer, sample.ground_truth)
        return Requests(of_answer + _split_and_verify_requests(self.name, sample.ground_truth, sample.answer))

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        ragas, answer, truth = prompts.metric, sample.answer, sample.ground_truth
        detail = {"atomicity": ragas.atomicity, "coverage": ragas.coverage}

        async def of_answer() -> list[Verdict]:
            claims = await prompts.split_answer(ragas.prompt, answer, response=answer, **detail)
            return await _verify(prompts, ragas.nli_prompt, claims, truth, "answer", "ground_truth")

        async def of_truth() -> list[Verdict]:
            claims = await prompts.split_ground_truth(ragas.prompt, truth, response=truth, **detail)
            return await _verify(prompts, ragas.nli_prompt, claims, answer, "ground_truth", "answer")

        return await _all_verdicts(of_answer(), of_truth())

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        of_answer, of_truth = await facts.agreement()
        verdicts = [*of_answer, *of_truth]
        return judged(self, self.from_verdicts(verdicts), verdicts=verdicts)

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        of_answer = [verdict for verdict in verdicts if verdict.subject == "answer"]
        right = sum(verdict.supported for verdict in of_answer)
        missed = sum(not verdict.supported for verdict in verdicts if verdict.subject == "ground_truth")
        f1 = 2 * right / (right + len(of_answer) + missed) if right else 0.0
        # RAGAS rounds to two places, as numpy does.
        return round(100 * f1) / 100

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.before_the_answer() or evidence.wrong_answer()


FACTUAL_CORRECTNESS = FactualCorrectness(
    "factual_correctness",
    ragas="FactualCorrectness",
    needs=("answer", "ground_truth"),
    uses=("llm",),
    version="1",
)


class NoiseSensitivity(ClaimMetric):
    """The share of the answer's claims that are wrong, and taken from a relevant context."""

    facts = ("answer_support", "truth_support", "agreement")
    sees = ("retrieval", "support", "correctness")
    prompts = (
        RagasPrompt("statement_prompt", "StatementGeneratorPrompt", copy_of=_SPLITTING),
        RagasPrompt("faithfulness_prompt", "StatementFaithfulnessPrompt", copy_of=_VERIFYING),
    )

    def planned_requests(self, sample: Sample) -> Requests:
        question, contexts, truth = sample.question_in_context, sample.context_texts, sample.ground_truth
        of_answer = _split_and_verify_requests(self.name, (question, sample.answer), *contexts, truth)
        return Requests(of_answer + _split_and_verify_requests(self.name, (question, truth), *contexts))

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        splitting, verifying = prompts.metric.statement_prompt, prompts.metric.faithfulness_prompt
        question, answer, truth = sample.question_in_context, sample.answer, sample.ground_truth

        def in_each_context(statements: list[str], subject: Subject) -> list[Awaitable[list[Verdict]]]:
            return [
                _verify(prompts, verifying, statements, context, subject, "context", number)
                for number, context in enumerate(sample.context_texts, 1)
            ]

        async def of_answer() -> list[Verdict]:
            claims = await prompts.split_answer(splitting, answer, question=question, text=answer)
            in_truth = _verify(prompts, verifying, claims, truth, "answer", "ground_truth")
            return await _all_verdicts(*in_each_context(claims, "answer"), in_truth)

        async def of_truth() -> list[Verdict]:
            statements = await prompts.split_ground_truth(splitting, truth, question=question, text=truth)
            return await _all_verdicts(*in_each_context(statements, "ground_truth"))

        return await _all_verdicts(of_answer(), of_truth())

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        found: list[Any] = await together(
            facts.support_by_context("answer"), facts.agreement(), facts.support_by_context("ground_truth")
        )
        verdicts = [*found[0], *found[1].of_answer, *found[2]]
        return judged(self, self.from_verdicts(verdicts), verdicts=verdicts)

    def from_verdicts(self, verdicts: Sequence[Verdict]) -> float | None:
        backed = [v for v in verdicts if v.against == "context" and v.supported]
        relevant = {v.context for v in backed if v.subject == "ground_truth"}
        taken = {v.statement for v in backed if v.subject == "answer" and v.context in relevant}
        claims = [v for v in verdicts if v.against == "ground_truth"]
        return sum(not v.supported and v.statement in taken for v in claims) / len(claims) if claims else None

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.before_the_answer() or evidence.misled() or Clue("misled")


NOISE_SENSITIVITY = NoiseSensitivity(
    "noise_sensitivity",
    ragas="NoiseSensitivity",
    needs=("question", "answer", "contexts", "ground_truth"),
    uses=("llm",),
    higher_is_better=False,
    version="1",
)


async def _verify(
    prompts: RagasPrompts,
    prompt: Any,
    statements: list[str],
    text: str,
    subject: Subject,
    against: _Against,
    context: int | None = None,
) -> list[Verdict]:
    """Whether `text` backs each of the statements, which come from `subject`."""
    reply = await prompts.ask(prompt, context=text, statements=statements)
    return [
        Verdict(
            subject=subject,
            against=against,
            statement=statement,
            supported=bool(item.verdict),
            reason=item.reason,
            context=context,
        )
        for statement, item in zip(statements, reply.statements, strict=True)
    ]


async def _all_verdicts(*work: Awaitable[list[Verdict]]) -> list[Verdict]:
    return list(chain.from_iterable(await together(*work)))


def _split_and_verify_requests(metric: str, text: Hashable, *sources: Hashable) -> list[Hashable]:
    """Names for the request that splits `text`, and for one that verifies it against each source."""
    return [(metric, text), *((metric, text, source) for source in sources)]
