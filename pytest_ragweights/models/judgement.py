"""One judgement of one metric on one sample: the judge as that metric sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel

from ..core.errors import JudgeError
from ..core.results import MetricResult
from ..core.samples import Sample
from ..core.util.awaiting import together
from ..metrics.facts import Facts
from ..metrics.judge import NoClaimError
from ..metrics.metric import Metric
from ..metrics.outcomes import worst
from .embeddings import Embedder, Vector
from .keyless.answerer import KeylessAnswerer, KeylessFacts
from .memo import Requester
from .question import Answerer, Question

if TYPE_CHECKING:
    from .ragas_adapter import RagasScorer

M = TypeVar("M", bound=BaseModel)


@dataclass
class Judgement:
    """Implements `metrics.judge.FullJudge`, and remembers what was answered and whether anything failed."""

    answerer: Answerer | None
    embedder: Embedder | None
    requester: Requester
    language: str = "en"
    ragas_scorer: "Callable[[Metric], RagasScorer] | None" = None
    gather_facts: "Callable[[Judgement, Sample], Facts] | None" = None  # under the compact method
    replies: dict[Question, bytes] = field(default_factory=dict)
    vectors: dict[str, Vector] = field(default_factory=dict)
    failure: JudgeError | None = None

    async def measure(self, metric: Metric, sample: Sample) -> MetricResult:
        """The metric's result. A failed request is an error even if the metric caught it."""
        try:
            result = await metric.measure(sample, self)
        except NoClaimError:
            return worst(metric, "claims")
        except Exception as error:
            raise self.failure or error from None
        if self.failure:
            raise self.failure
        return result

    async def ask(self, prompt: str, model: type[M]) -> M:
        is_model = isinstance(model, type) and issubclass(model, BaseModel)
        if not isinstance(prompt, str) or not is_model or model.__pydantic_root_model__:
            raise JudgeError("judge.ask takes a prompt's text and a pydantic model class with named fields.")
        return await self.reply(Question.from_plain(prompt, model), model)

    async def embed(self, *texts: str) -> list[Vector]:
        if self.embedder is None:
            raise JudgeError('the metric asked for embeddings. Add "embeddings" to its uses=.')
        wanted = [text for text in dict.fromkeys(texts) if text not in self.vectors]
        try:
            vectors = await together(*(self.embedder.embed(text, self.requester) for text in wanted))
        except JudgeError as error:
            self.failure = error
            raise
        self.vectors.update(zip(wanted, vectors, strict=True))
        return [self.vectors[text] for text in texts]

    async def score_with_ragas(self, metric: Metric, sample: Sample) -> MetricResult:
        assert self.ragas_scorer
        return await self.ragas_scorer(metric).score(sample, self)

    def facts(self, sample: Sample) -> Facts | None:
        if isinstance(self.answerer, KeylessAnswerer):
            return KeylessFacts(self.answerer.checker, sample)
        return self.gather_facts(self, sample) if self.gather_facts else None

    async def reply(self, question: Question, model: type[M]) -> M:
        """The reply to a question, which is asked once however often this is called."""
        if self.answerer is None:
            raise JudgeError('the metric asked the chat model. Add "llm" to its uses=.')
        if question.needs_statements or question not in self.replies:
            try:
                self.replies[question] = await self.answerer.answer(question, model, self.requester)
            except JudgeError as error:
                self.failure = error
                raise
        return model.model_validate_json(self.replies[question])
