"""The requests that a run would make and their cost, worked out with no judge, no key and no RAGAS.

Each metric names its requests by what goes into them, so that those which a run sends once are counted once.
The texts in those names give the size of each prompt.
"""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from ..core.prices import CURRENCY, rough_tokens
from ..core.samples import Context, Sample
from ..metrics.builtin.base import BuiltinMetric
from ..metrics.judge import Requests
from ..metrics.language.reasoning import without_reasoning
from ..metrics.metric import Metric
from ..metrics.outcomes import settled_without_judge
from ..models.cache import cache_key
from ..models.embeddings import BATCH_SIZE
from ..models.engine import Engine, Model
from ..models.hosted.limits import SlotKeeper
from ..models.hosted.remote import Remote
from ..models.question import Question
from ..models.scenario_judge import ScenarioJudge
from .expecting import as_claims, planned_questions, refusal_by_rules
from .plan import Plan

ASSUMED_CONTEXTS = 5  # in online mode, where only the app knows
# It stands for ten tokens in the answer and the contexts that an app has yet to give.
_UNKNOWN_TEXT = "\ue000"
_ASSUMED_ANSWER, _ASSUMED_CONTEXT = _UNKNOWN_TEXT * 12, _UNKNOWN_TEXT * 25

# Tokens, as benchmarks/estimate.py measures them.
_INSTRUCTIONS = {"ragas": 700, "compact": 330}  # with their examples
_SHORT_REPLY = 40
_REPLY_TO_TEXT = {"ragas": 2.2, "compact": 0.7}  # for a reply that goes through a text claim by claim
_CLAIMS_OF = {
    **dict.fromkeys(("faithfulness", "factual_correctness", "noise_sensitivity"), "answer"),
    "context_recall": "ground_truth",
}


@dataclass(frozen=True)
class Estimate:
    """A scenario's requests, as upper bounds before retries.

    A run may find more replies in the cache than finished scores show.
    """

    chat_requests: int
    embedding_texts: int
    embedding_requests: int  # with every batch full; at worst, each text travels alone
    scores_to_judge: int
    scores_cached: int
    uncounted_metrics: list[str]  # custom ones that do not say what they ask for
    # What is likely, and no bound. A model's reasoning comes on top.
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0  # None where a model has no price, or none of its requests can be counted
    currency: str = ""  # empty where all prices are the scenario's own
    unpriced_models: Sequence[str] = ()


def total_cost(estimates: Sequence[Estimate]) -> float | None:
    costs = [estimate.cost for estimate in estimates]
    return None if None in costs else sum(filter(None, costs))


def estimate_requests(plans: Sequence[Plan], also: Sequence[str] = ()) -> list[Estimate]:
    """An estimate for each of the plans that share a run.

    A request that several need counts for the first. `also` has further prompts for the chat model.
    """
    counted: set[int] = set()
    return [_estimate(plan, counted, also) for plan in plans]


def with_other_method(plan: Plan) -> Plan | None:
    """The plan under the other `judge_method`, or None if that would change no request."""
    if plan.judge.is_keyless or not any(metric.facts for metric in plan.metrics):
        return None
    is_compact = plan.judge.method == "compact"
    return replace(plan, judge=replace(plan.judge, method="ragas" if is_compact else "compact"))


def _estimate(plan: Plan, counted: set[int], also: Sequence[str]) -> Estimate:
    spec = plan.judge
    llm, embedder = _recipient(spec.llm, "chat", spec.language), _recipient(spec.embedder, "embedding")
    metrics = {metric.name: metric for metric in plan.metrics if metric.is_judged}
    # The tokens, read and written, by each request's hash. The requests themselves would fill the memory.
    chats: dict[int, tuple[float, float]] = {}
    texts: dict[int, tuple[float, float]] = {}
    uncounted: dict[str, None] = {}

    def count_chats(requests: Iterable[Hashable], written: float, instructions: int = 0) -> None:
        for request, repeat in product(requests, range(spec.repeats)) if llm else ():
            key, is_whole = hash((llm, repeat, request)), isinstance(request, Question)
            read, longest = chats.get(key) or (_tokens(request) + (0 if is_whole else instructions), 0)
            chats[key] = read, max(written, longest)

    def count(metric: Metric, sample: Sample, requests: Requests | None) -> None:
        if requests is None:
            if (llm and "llm" in metric.uses) or (embedder and "embeddings" in metric.uses):
                uncounted[metric.name] = None
            return
        claims = _tokens(getattr(sample, _CLAIMS_OF.get(metric.name, ""), ""))
        written = _SHORT_REPLY + _REPLY_TO_TEXT[spec.method] * claims
        count_chats(requests.chats, written, _INSTRUCTIONS[spec.method])
        if embedder:
            texts.update((hash((embedder, text)), (_tokens(text), 0)) for text in requests.texts)
            later = product(requests.written_texts, range(spec.repeats))
            texts.update((hash((embedder, llm, text)), (_SHORT_REPLY, 0)) for text in later)

    scores = to_judge = 0
    engine = _engine(plan)
    with closing(engine.cache):
        judge = ScenarioJudge(engine, spec, list(metrics.values()))
        for row in _samples(plan):
            questions = planned_questions(plan, row)
            count_chats((q for q, model in questions if not judge.is_reply_cached(q, model)), _SHORT_REPLY)
            for sample, unsettled in _unsettled(plan, row, metrics.values()):
                planned = judge.planned_requests(unsettled, sample)
                scores, to_judge = scores + len(unsettled), to_judge + len(planned)
                for name, requests in planned.items():
                    count(metrics[name], sample, requests)
    count_chats(also, _SHORT_REPLY)
    chats, texts = ({key: size for key, size in new.items() if key not in counted} for new in (chats, texts))
    counted.update(chats, texts)
    bills = [
        (model, _cost(model, list(sizes.values())))
        for model, sizes in ((spec.llm, chats), (spec.embedder, texts))
        if sizes
    ]
    unpriced = [_unpriced(model) for model, cost in bills if cost is None]
    return Estimate(
        chat_requests=len(chats),
        embedding_texts=len(texts),
        embedding_requests=math.ceil(len(texts) / BATCH_SIZE),
        scores_to_judge=to_judge,
        scores_cached=scores - to_judge,
        uncounted_metrics=list(uncounted),
        input_tokens=round(sum(read for read, _ in (*chats.values(), *texts.values()))),
        output_tokens=round(sum(written for _, written in chats.values())),
        cost=None if unpriced or (uncounted and not bills) else sum(cost or 0 for _, cost in bills),
        currency=CURRENCY if any(isinstance(m, Remote) and not m.prices for m, _ in bills) else "",
        unpriced_models=unpriced,
    )


def _cost(model: Model | None, sizes: Sequence[tuple[float, float]]) -> float | None:
    """By the mean request, since a very long one has a higher price."""
    each = model.cost(*map(fmean, zip(*sizes, strict=True))) if model else None
    return None if each is None else each * len(sizes)


def _unpriced(model: Model | None) -> str:
    if model is None:
        return "a model that is not named"
    return model.name if model.cost(1, 0) is None else f"the output of {model.name}"


def _unsettled(plan: Plan, row: Sample, metrics: Collection[Metric]) -> Iterator[tuple[Sample, list[Metric]]]:
    """The row as the built-in metrics read it, and as the others do, each with those that need a judge."""
    refusal = refusal_by_rules(plan, row, plan.expectations.of(row))
    should_decline = bool(refusal and refusal.should_decline)
    for sample, is_builtin in ((as_claims(row, refusal), True), (row, False)):
        own = (metric for metric in metrics if isinstance(metric, BuiltinMetric) == is_builtin)
        yield sample, [metric for metric in own if not settled_without_judge(metric, sample, should_decline)]


def _tokens(part: Hashable) -> float:
    if isinstance(part, str):
        return rough_tokens(part) + 9 * part.count(_UNKNOWN_TEXT)
    return sum(map(_tokens, part)) if isinstance(part, tuple) else 0


def _recipient(model: Model | None, *details: str) -> str | None:
    """Who gets a model's requests, or None if it gets none. One that is not named yet may well be hosted."""
    return None if model and model.is_keyless else cache_key("model", model and model.identity, details)


def _engine(plan: Plan) -> Engine:
    options = plan.options
    mode = options.existing_cache_mode()
    return Engine(options.cache_folder, mode, SlotKeeper(0), prompt_folder=options.prompt_folder)


def _samples(plan: Plan) -> Iterator[Sample]:
    for sample in plan.dataset.samples:
        if sample.problem:
            continue
        if plan.scenario.mode == "online":
            unknown = f"{plan.setup.scenario_file} {sample.sample_id}"
            contexts = tuple(
                Context(text=f"{unknown} {number} {_ASSUMED_CONTEXT}") for number in range(ASSUMED_CONTEXTS)
            )
            answer = f"{unknown} {_ASSUMED_ANSWER}"
            sample = sample.model_copy(update={"answer": answer, "contexts": contexts, "latency": 0.0})
        yield without_reasoning(sample)
