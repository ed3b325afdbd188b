"""The metrics that compare embeddings."""

from typing import Any

from ...core.results import Clue, MetricResult, Verdict
from ...core.samples import Sample
from ...core.util.awaiting import together
from ..evidence import Evidence
from ..facts import Facts, cosine
from ..judge import FullJudge, RagasPrompts, Requests
from ..outcomes import judged_by_cosine
from .base import BuiltinMetric, RagasPrompt


class AnswerRelevancy(BuiltinMetric):
    """How near the question is to one that the judge writes from the answer alone."""

    facts = ("reading",)
    sees = ("topic",)
    prompts = (RagasPrompt("prompt", "AnswerRelevancePrompt"),)

    @property
    def needs_chat_model(self) -> bool:
        return True

    def read(self, sample: Sample, need: str) -> Any:
        if need != "question":
            return super().read(sample, need)
        # It is embedded, and a whole conversation would drown the question. The last one names the subject.
        before = [turn.content for turn in sample.history if turn.role == "user"][-1:]
        return " ".join([*before, sample.question])

    def planned_requests(self, sample: Sample) -> Requests:
        guess = self.name, sample.answer
        return Requests([guess], texts=[self.read(sample, "question")], written_texts=[guess])

    async def prefetch(self, sample: Sample, prompts: RagasPrompts) -> list[Verdict]:
        async def guess_question() -> Any:
            reply = await prompts.ask(prompts.metric.prompt, response=sample.answer)
            if reply.question:
                await prompts.embed(reply.question)
            return reply

        reply: Any = (await together(guess_question(), prompts.embed(self.read(sample, "question"))))[0]
        is_direct = not reply.noncommittal
        return [Verdict(subject="question", against="answer", statement=reply.question, supported=is_direct)]

    async def from_facts(self, sample: Sample, facts: Facts) -> MetricResult:
        async def guess_question() -> Any:
            reading = await facts.reading()
            return reading, [] if reading.is_evasive else await facts.embed(reading.question)

        found: list[Any] = await together(guess_question(), facts.embed(self.read(sample, "question")))
        (reading, guessed), asked = found
        verdict = Verdict(
            subject="question", against="answer", statement=reading.question, supported=bool(guessed)
        )
        return judged_by_cosine(self, cosine(*guessed, *asked) if guessed else 0.0, [verdict])

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.before_the_answer() or evidence.wrong_answer()


ANSWER_RELEVANCY = AnswerRelevancy(
    "answer_relevancy",
    ragas="AnswerRelevancy",
    needs=("question", "answer"),
    uses=("llm", "embeddings"),
    version="1",
)


class SemanticSimilarity(BuiltinMetric):
    """The cosine of the answer's and the ground truth's embeddings."""

    facts = ()

    def planned_requests(self, sample: Sample) -> Requests:
        return Requests(texts=[sample.answer, sample.ground_truth])

    async def measure(self, sample: Sample, judge: FullJudge) -> MetricResult:
        return judged_by_cosine(self, cosine(*await judge.embed(sample.ground_truth, sample.answer)))

    def explain(self, evidence: Evidence) -> Clue:
        return evidence.before_the_answer() or evidence.wrong_answer()


SEMANTIC_SIMILARITY = SemanticSimilarity(
    "semantic_similarity",
    ragas="SemanticSimilarity",
    needs=("answer", "ground_truth"),
    uses=("embeddings",),
    version="1",
)
