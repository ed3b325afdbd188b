"""One scenario's judge: it runs each metric, unless the cache has the finished result."""

import json
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cache, cached_property, partial
from importlib.metadata import version
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.structs import replace
from pydantic import BaseModel

from ..core.results import MetricResult, PromptUse
from ..core.samples import Sample
from ..core.util.awaiting import together
from ..metrics.facts import Fact
from ..metrics.judge import Requests
from ..metrics.metric import Metric
from ..metrics.outcomes import LATENCY, settled_without_judge
from ..metrics.rubric import Rubric, rubric_prompt
from ..metrics.statements import MOST_LOOKS, StatementJudge
from .cache import cache_key
from .compact.gathering import FactGatherer, planned_requests
from .compact.questions import preview, steps_of
from .embeddings import Embedder
from .engine import Engine
from .judgement import Judgement
from .memo import Meter, Requester
from .prompts.stock import digest
from .question import Answerer, Question
from .second_look import KeylessStatementJudge, LlmStatementJudge
from .spec import JudgeSpec

if TYPE_CHECKING:
    from .ragas_adapter import RagasScorer

M = TypeVar("M", bound=BaseModel)

# Raise it when the same inputs would get another request, score or evidence.
JUDGING_VERSION = 2

_RESULTS = msgspec.json.Decoder(MetricResult)


class ScenarioJudge:
    """Scores a scenario's samples with its models and prompts, through the cache."""

    def __init__(self, engine: Engine, spec: JudgeSpec, metrics: Sequence[Metric]) -> None:
        self._engine = engine
        self._spec = spec
        self._metrics = metrics
        self._prompts = engine.prompts(spec.language) if spec.has_llm else None
        self._compact = engine.compact_prompts(spec.language) if spec.method == "compact" else None
        self._identities = {metric.name: self._identity(metric) for metric in metrics if metric.is_judged}
        self._kept = {  # the metrics whose finished results go through the cache
            m.name
            for m in metrics
            if m.is_judged and m.version is not None and not (self._is_instant(m) and engine.cache.is_off)
        }
        self._scorers: dict[str, RagasScorer] = {}
        self._draw = 1
        self.meter = Meter()
        self.language = spec.language

    def for_draw(self, draw: int) -> "ScenarioJudge":
        """The judge of a sample's later draw. An LLM's verdicts vary too, so each draw gets its own."""
        if draw == self._draw or not self._spec.has_llm:
            return self
        judge = copy(self)
        judge._draw = draw
        return judge

    async def score(self, metric: Metric, sample: Sample, order: int) -> MetricResult:
        """The metric's result for a sample. Raises JudgeError where the judge fails."""
        if not metric.is_judged:
            return await metric.measure(sample, Judgement(None, None, Requester(self.meter, order)))
        if metric.name not in self._kept:
            return await self._judge(metric, sample, order)
        if self._is_instant(metric):  # sharing the work, or looking for it again, would cost as much as it
            result = await self._judge(metric, sample, order)
            self._engine.memo.put(self.result_key(metric, sample), msgspec.json.encode(result))
            return result

        async def judge() -> bytes:
            return msgspec.json.encode(await self._judge(metric, sample, order))

        key = self.result_key(metric, sample)
        return _RESULTS.decode(await self._engine.memo.get(key, self.meter, judge))

    async def stored_results(self, metrics: Sequence[Metric], sample: Sample) -> dict[str, MetricResult]:
        """By name, what `score` would find in the cache. One read for all costs less than a task for each."""
        keys = self._result_keys(metrics, sample)
        values, found = await self._engine.memo.stored(list(keys.values())), {}
        for (name, key), value in zip(keys.items(), values, strict=True):
            if value:
                self.meter.count_hit(key)
                found[name] = _RESULTS.decode(value)
        return found

    async def ask(self, prompt: str, model: type[M], order: int) -> list[M]:
        """The chat model's reply to a question that belongs to no metric, for each of `judge.repeats`."""
        tickets = self._tickets(self._spec.repeats, order)
        return await together(*(Judgement(self._answerer, None, t).ask(prompt, model) for t in tickets))

    def for_statements(self, order: int) -> StatementJudge:
        """The judge of this draw's suspect statements."""
        if self._spec.is_keyless:
            return KeylessStatementJudge()

        async def reply(question: Question, model: type[M], number: int) -> M:
            ticket = Requester(self.meter, order, (self._draw - 1) * MOST_LOOKS + number)
            return await Judgement(self._answerer, None, ticket).reply(question, model)

        return LlmStatementJudge(self.language, reply, tells_contradictions=self._compact is not None)

    def is_reply_cached(self, prompt: str, model: type[BaseModel]) -> bool:
        return self._spec.has_llm and self._engine.cache.get(self._reply_key(prompt, model)) is not None

    def planned_requests(self, metrics: Sequence[Metric], sample: Sample) -> dict[str, Requests | None]:
        """By the name of each metric that is not cached, the most that it will ask for, if that is known."""
        keys = self._result_keys(metrics, sample)
        found = self._engine.cache.get_all(list(keys.values()))
        planned, by_fact = {}, cache(partial(self._compact_requests, sample))
        for metric in (m for m in metrics if keys.get(m.name) not in found):
            planned[metric.name] = requests = metric.planned_requests(sample)
            if requests and self._compact and metric.facts:
                planned[metric.name] = requests._replace(chats=[c for f in metric.facts for c in by_fact(f)])
        return planned

    def _compact_requests(self, sample: Sample, fact: Fact) -> list[Hashable]:
        assert self._compact
        llm, last, get = self._spec.llm, self._spec.repeats, self._engine.cache.get
        first, later = planned_requests(self._compact.wording, self._verifies_both(sample), fact, sample)
        return later + [q for q, model in first if not (llm and get(q.cache_key(llm.identity, model, last)))]

    async def prompt_uses(self) -> list[PromptUse]:
        """Which prompts apply."""
        ours = [
            PromptUse(
                metric=metric.name,
                prompt_attr=step,
                status=compact.status,
                file=compact.label,
                problem=compact.problem,
                digest=digest(preview(compact.wording, step)),
            )
            for metric in self._metrics
            if (compact := self._compact)
            for step in steps_of(metric.facts or ())
        ]
        ours += [metric.prompt_use(self.language) for metric in self._metrics if isinstance(metric, Rubric)]
        return [*ours, *await self._ragas_prompt_uses()]

    async def _ragas_prompt_uses(self) -> list[PromptUse]:
        """The RAGAS prompts that apply.

        Finding them imports RAGAS, so the answer is cached like a verdict.
        """
        prompts = self._prompts
        names = [m.name for m in self._metrics if m.ragas and "llm" in m.uses and not self._is_compact(m)]
        if prompts is None or not names:
            return []

        async def inspect() -> bytes:
            await self._engine.import_ragas()
            return json.dumps([use.model_dump() for name in names for use in prompts.uses(name)]).encode()

        key = cache_key("prompts", _versions(), [(name, prompts.fingerprint(name)) for name in names])
        return [PromptUse(**use) for use in json.loads(await self._engine.memo.get(key, Meter(), inspect))]

    def _is_compact(self, metric: Metric) -> bool:
        return self._compact is not None and metric.facts is not None

    def _is_instant(self, metric: Metric) -> bool:
        """Whether `lexical` alone scores it, which waits for nothing."""
        is_lexical = self._spec.llm is not None and self._spec.llm.name == "lexical"
        return is_lexical and bool(metric.facts) and "embeddings" not in metric.uses

    def _reads_facts(self, metric: Metric) -> bool:
        """Whether its score is computed here by RAGAS's formula, so that RAGAS need not be imported."""
        is_keyless = self._spec.is_keyless
        return metric.facts is not None and (self._compact is not None or is_keyless or not metric.facts)

    def _verifies_both(self, sample: Sample) -> bool:
        """Whether the answer and the ground truth will both be checked, against the same contexts."""
        asking = [m for m in self._metrics if m.facts and not settled_without_judge(m, sample)]
        facts = {fact for metric in asking for fact in metric.facts or ()}
        return {"answer_support", "truth_support"} <= facts and not sample.tool_results

    def _result_keys(self, metrics: Sequence[Metric], sample: Sample) -> dict[str, str]:
        return {m.name: self.result_key(m, sample) for m in metrics if m.name in self._kept}

    def result_key(self, metric: Metric, sample: Sample) -> str:
        read: Any = [metric.read(sample, need) for need in metric.needs]
        if metric.facts and self._reads_facts(metric):  # they depend on the question, whatever it needs
            read.append(sample.question_in_context)
        if isinstance(metric, Rubric):
            read = rubric_prompt(metric.sentence, sample, self.language)
        if metric.arguments or metric.score:  # a user's function may read any part of the sample
            read = sample.model_dump() | ({LATENCY: sample.latency} if LATENCY in metric.needs else {})
        later = [self._draw] if self._draw > 1 and "llm" in metric.uses else []
        return cache_key("result", self._identities[metric.name], read, *later)

    def _reply_key(self, prompt: str, model: type[BaseModel]) -> str:
        assert self._spec.llm
        return Question.from_plain(prompt, model).cache_key(
            self._spec.llm.identity, model, self._spec.repeats
        )

    def _tickets(self, repeats: int, order: int) -> list[Requester]:
        return [Requester(self.meter, order, (self._draw - 1) * repeats + n) for n in range(1, repeats + 1)]

    def _identity(self, metric: Metric) -> str:
        """Everything that shapes this metric's verdicts, except the sample."""
        spec = self._spec
        parts: list[Any] = [
            _versions(),
            metric.name,
            metric.version,
            metric.needs,
            metric.scale,
            metric.worst,
        ]
        if spec.llm and "llm" in metric.uses:
            parts += [spec.llm.identity, self._prompts_identity(metric), self._repeats(metric)]
        if spec.embedder and "embeddings" in metric.uses:
            parts.append(spec.embedder.identity)
        if metric.options:
            parts.append(metric.options)
        return cache_key("metric", *parts)

    def _prompts_identity(self, metric: Metric) -> object:
        if self._compact and metric.facts:
            return [preview(self._compact.wording, step) for step in steps_of(metric.facts)]
        if not metric.ragas:  # it writes its own prompts, and is told the language
            return self._spec.language
        return self._prompts.fingerprint(metric.name) if self._prompts else self._spec.language

    def _repeats(self, metric: Metric) -> int:
        return self._spec.repeats if "llm" in metric.uses else 1

    async def _judge(self, metric: Metric, sample: Sample, order: int) -> MetricResult:
        if metric.ragas and not self._reads_facts(metric):
            await self._engine.import_ragas()
        tickets = self._tickets(self._repeats(metric), order)
        results = await together(
            *(self._judgement(metric, sample, t).measure(metric, sample) for t in tickets)
        )
        return results[0] if len(results) == 1 else _averaged(results)

    def _judgement(self, metric: Metric, sample: Sample, requester: Requester) -> Judgement:
        answerer = self._answerer if "llm" in metric.uses else None
        embedder = self._embedder if "embeddings" in metric.uses else None
        gatherer = (
            partial(FactGatherer, self._compact.wording, self._verifies_both(sample))
            if self._compact
            else None
        )
        return Judgement(answerer, embedder, requester, self._spec.language, self._ragas_scorer, gatherer)

    def _ragas_scorer(self, metric: Metric) -> "RagasScorer":
        if metric.name not in self._scorers:
            from .ragas_adapter import RagasScorer

            self._scorers[metric.name] = RagasScorer(metric, self._prompts)
        return self._scorers[metric.name]

    @cached_property
    def _answerer(self) -> Answerer | None:
        return self._spec.llm.answerer(self._engine, self._spec.language) if self._spec.llm else None

    @cached_property
    def _embedder(self) -> Embedder | None:
        return self._engine.embedder(self._spec.embedder) if self._spec.embedder else None


def _averaged(results: Sequence[MetricResult]) -> MetricResult:
    values = tuple(result.value for result in results if result.value is not None)
    if len(values) < 2:  # the other judgements found that the metric does not apply
        return next((result for result in results if result.value is not None), results[0])
    verdicts = tuple(
        replace(verdict, repeat=repeat)
        for repeat, result in enumerate(results, 1)
        for verdict in result.verdicts
    )
    first = next((result for result in results if result.outcome == "judged"), results[0])
    return replace(first, value=fmean(values), verdicts=verdicts, repeats=values, spread=stdev(values))


@cache
def _versions() -> tuple[int, str]:
    return JUDGING_VERSION, version("ragas")
