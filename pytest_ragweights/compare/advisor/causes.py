"""Why one sample lost score, read from the evidence that its metrics left."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import quantiles

from ...core.contexts import to_context
from ...core.results import TOLERANCE, Cause, Clue, MetricInfo, SampleResult
from ...core.samples import Sample
from ...metrics.builtin import BUILTIN_METRICS, metrics_that_see
from ...metrics.builtin.base import Aspect
from ...metrics.evidence import UNEXPLAINED, Evidence
from ...metrics.language.overlap import letters, source_passages
from ...metrics.language.sentences import split_sentences
from ...metrics.retrieval import hit_ranks, is_traceable
from ...models.keyless.near_copies import contradiction

# Each embedding model has a scale of its own, so an answer is off topic below this share of the relevancy
# of its run's good answers, and in any run below _UNRELATED.
_OFF_TOPIC = 0.6
_UNRELATED = 0.25
# A fault behind less than this share of a sample's loss does not explain the sample.
_LEAST_EXPLAINED = 0.25


def off_topic_limit(results: Sequence[SampleResult]) -> float:
    """The relevancy below which an answer of this run misses its question."""
    values = [value for result in results for value in _values(result, "topic")]
    usual = quantiles(values, method="inclusive")[-1] if len(values) > 1 else 0.0
    return max(_UNRELATED, _OFF_TOPIC * usual)


def find_cause(
    result: SampleResult,
    metrics: Sequence[MetricInfo],
    off_topic: float = _UNRELATED,
    *,
    blames_retrieval: bool = True,
) -> Clue:
    """Trace each metric's loss to a cause, and name the cause that loses the most."""
    if result.refusal and result.should_decline and not result.refusal.declined:
        return Clue("refusal" if result.empty_answer else "answered")
    losses = [
        (metric, loss)
        for metric in metrics
        if (value := result.metrics[metric.name].value) is not None
        and (loss := 1 - value if metric.higher_is_better else value) > TOLERANCE
    ]
    reads_truth = (BUILTIN_METRICS[m.name].needs for m, _ in losses if m.name in BUILTIN_METRICS)
    if any("ground_truth" in needs for needs in reads_truth) and (outdated := _outdated_truth(result)):
        return outdated
    # A metric that weighs 0 can still fail its own threshold.
    weighted = [(m.name, loss * m.weight) for m, loss in losses if m.weight]
    evidence = Evidence(
        result,
        _values(result, "source"),
        is_off_topic=any(value < off_topic for value in _values(result, "topic")),
        blames_retrieval=blames_retrieval,
    )
    totals: dict[Cause, float] = defaultdict(float)
    clues: dict[Cause, Clue] = {}
    for name, loss in weighted or [(m.name, loss) for m, loss in losses]:
        clue = BUILTIN_METRICS[name].explain(evidence) if name in BUILTIN_METRICS else UNEXPLAINED
        totals[clue.cause] += loss
        clues[clue.cause] = max(clues.get(clue.cause, clue), clue, key=lambda c: bool(c.statement))
    least = _LEAST_EXPLAINED * sum(totals.values())
    known = [cause for cause, loss in totals.items() if cause != "unexplained" and loss >= least]
    clue = clues[max(known, key=totals.__getitem__)] if known else _without_metrics(result)
    if clue.cause == "not_retrieved" and _was_dropped(result.sample, clue.statement):
        return Clue("dropped", clue.statement, clue.context)
    return clue


def _was_dropped(sample: Sample, missing: str) -> bool:
    """Whether a search found what the contexts lack, so that it was lost on its way to the model."""
    used = [letters(text) for text in sample.context_texts]
    lost = []
    for step in sample.steps or ():
        for item in (
            step.output if step.kind in ("retriever", "reranker") and type(step.output) is list else ()
        ):
            with suppress(ValueError):
                if letters((found := to_context(item)).text) not in used:
                    lost.append(found)
    if not lost:
        return False
    candidates = sample.model_copy(update={"contexts": tuple(lost)})
    if is_traceable(candidates) and not (is_traceable(sample) and hit_ranks(sample)):
        is_hit = bool(hit_ranks(candidates))
        # Another passage of the right document may not hold what is missing.
        if not is_hit or sample.source_chunk_ids or not (missing or sample.ground_truth):
            return is_hit
    texts = [*sample.context_texts, *candidates.context_texts]
    return min(source_passages(missing or sample.ground_truth, texts), default=0) > len(used)


def _outdated_truth(result: SampleResult) -> Clue | None:
    """A part of the ground truth that the passages contradict, where they back the answer."""
    if result.clue:
        return result.clue if result.clue.cause == "outdated_truth" else None
    sample, passages = result.sample, result.sample.context_texts
    verdicts = [verdict for metric in result.metrics.values() for verdict in metric.verdicts]
    support = [v for v in verdicts if (v.subject, v.against) == ("answer", "contexts")]
    is_backed = 2 * sum(v.supported for v in support) > len(support) and not any(
        v.contradicted for v in support
    )
    if not (is_backed if support else source_passages(sample.answer, passages)):
        return None
    of_truth = [v for v in verdicts if v.subject == "ground_truth" and v.against in ("contexts", "context")]
    backed = {v.statement for v in of_truth if v.supported}
    lacking = [v for v in of_truth if v.statement not in backed]
    for verdict in lacking:
        if verdict.contradicted:
            return Clue(
                "outdated_truth", verdict.statement, next((c.context for c in verdict.citations), None)
            )
    # RAGAS's verdicts do not tell a contradiction from a gap.
    claims = [v.statement for v in lacking] if of_truth else split_sentences(sample.ground_truth)
    whole = letters(" ".join(passages)) if claims else ""
    absent = [claim for claim in dict.fromkeys(claims) if letters(claim) not in whole]
    for claim in absent:
        if found := contradiction(claim, passages):
            return Clue("outdated_truth", claim, found.sentence.context)
    cited = [found.sentence for found in result.wrong_statements if found.fault == "against_truth"]
    cited += [
        c.text for v in verdicts if v.contradicted and v.against == "ground_truth" for c in v.citations[:1]
    ]
    return Clue("outdated_truth", cited[0]) if cited and absent else None


def _without_metrics(result: SampleResult) -> Clue:
    if not result.unmet:
        return UNEXPLAINED
    if result.empty_answer or (result.refusal and result.refusal.declined and not result.should_decline):
        return Clue("refusal")
    return Clue("unmet", f"{result.unmet[0].column}: {result.unmet[0].expected}")


def find_cause_of_fall(
    result: SampleResult, worse: Sequence[MetricInfo], compared: Collection[str], off_topic: float
) -> Clue:
    """Why the metrics in `worse` fell. What the contexts already lacked before explains no fall."""
    retrieval = {
        name: m for name, m in BUILTIN_METRICS.items() if name in compared and "answer" not in m.needs
    }
    has_gap = any(
        (value := result.value(name)) is not None and metric.shows_missing_context(value)
        for name, metric in retrieval.items()
    )
    is_no_worse = bool(result.sample.context_texts) and not any(m.name in retrieval for m in worse)
    return find_cause(result, worse, off_topic, blames_retrieval=not (has_gap and is_no_worse))


def _values(result: SampleResult, aspect: Aspect) -> list[float]:
    """The sample's scores from the metrics that see `aspect`."""
    names = metrics_that_see(aspect)
    return [
        found.value for name, found in result.metrics.items() if name in names and found.value is not None
    ]
