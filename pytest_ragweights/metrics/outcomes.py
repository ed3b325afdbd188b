"""The four ways in which a metric of a sample can end."""

from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any

from ..core.errors import JudgeError
from ..core.results import SHOULD_DECLINE, TOLERANCE, MetricResult, Verdict
from ..core.samples import Sample
from ..core.util.text import whole_characters

if TYPE_CHECKING:
    from .metric import Metric

# The parts that the app produces: their absence is its failure. Any other part is the dataset's.
APP_PARTS = ("answer", "contexts")
# The seconds that the app took. A dataset's own column of this name comes first.
LATENCY = "latency"

_WHY_WORST = {
    "answer": "the app gave no answer",
    "claims": "the answer makes no claim (a refusal)",
    "contexts": "nothing was retrieved",
}

_NOT_FOR_REFUSALS = MetricResult(
    outcome="not_applicable", reason="this row should be declined", missing=SHOULD_DECLINE
)
# For a metric of the contexts, on a row that is right to have none.
NO_SEARCH = MetricResult(outcome="not_applicable", reason="this row needs no search", missing="no search")


def needed_value(sample: Sample, need: str) -> Any:
    """The part of a sample that an entry of `Metric.needs` names."""
    if need == "contexts":
        return sample.context_texts
    if need == "source":
        return sample.source_chunk_ids or sample.doc_name
    if need in ("question", "answer", "ground_truth", "doc_name", "source_chunk_ids"):
        return getattr(sample, need)
    if need == LATENCY and need not in sample.metadata and sample.latency is not None:
        return str(sample.latency)
    return sample.metadata.get(need, "")


def has(sample: Sample, need: str) -> bool:
    if need == "contexts":
        return any(context.text.strip() for context in sample.contexts)
    value = needed_value(sample, need)
    return bool(value.strip() if isinstance(value, str) else value)


def settled_without_judge(
    metric: "Metric", sample: Sample, should_decline: bool = False
) -> MetricResult | None:
    """The result of a sample that lacks something which the metric needs, or that is a refusal."""
    lacking = [need for need in metric.needs if not has(sample, need)]
    if metric.allow_empty_contexts and "contexts" in lacking:
        lacking.remove("contexts")
    # Such a row is right to have no contexts and no ground truth.
    if should_decline and (not metric.reads_refusals or set(lacking) - {"answer"}):
        return _NOT_FOR_REFUSALS
    for need in lacking:
        if need not in APP_PARTS:
            what = "doc_name or source_chunk_ids" if need == "source" else need
            return MetricResult(outcome="not_applicable", reason=f"this row has no {what}", missing=need)
    if lacking:
        return worst(metric, "answer" if "answer" in lacking else "contexts")
    return metric.on_refusal(sample)


def worst(metric: "Metric", missing: str) -> MetricResult:
    return MetricResult(outcome="worst", value=metric.worst, reason=_WHY_WORST[missing], missing=missing)


def judged(metric: "Metric", raw: object, reason: str = "", verdicts: Iterable[Verdict] = ()) -> MetricResult:
    """A raw value on the scale of 0 to 1. Anything off the metric's own scale is a fault, never a score."""
    low, high = map(float, metric.scale)  # numpy's numbers cannot be stored
    if getattr(raw, "shape", None) == ():
        raw = raw.item()  # type: ignore[attr-defined]  # numpy's bool and torch's scalars are no `Real`
    if not isinstance(raw, Real) or not low - 1e-6 <= float(raw) <= high + 1e-6:
        raise JudgeError(f"the metric gave {raw!r}; expected a number from {low:g} to {high:g} (its scale).")
    value = max(0.0, (float(raw) - low) / (high - low))
    # RAGAS's perfect context_precision is 0.9999999999.
    value = 1.0 if value > 1 - TOLERANCE else value
    return MetricResult(outcome="judged", value=value, reason=_storable(reason), verdicts=tuple(verdicts))


def judged_by_cosine(metric: "Metric", cosine: float, verdicts: Iterable[Verdict] = ()) -> MetricResult:
    reason = f"the cosine was {cosine:.4f}, which counts as 0" if cosine < 0 else ""
    return judged(metric, max(cosine, 0.0), reason, verdicts)


def scored(metric: "Metric", returned: object) -> MetricResult:
    """What a `score=` function returned. A bare None is a fault: a forgotten `return` must excuse no row."""
    match returned:
        case None:
            raise JudgeError(
                'the metric gave None; return a number, or (None, "why") where it does not apply.'
            )
        case (None, str(reason)):
            return MetricResult(outcome="not_applicable", reason=_storable(reason))
        case (value, str(reason)):
            return judged(metric, value, reason)
    return judged(metric, returned)


def failed(reason: str) -> MetricResult:
    return MetricResult(outcome="error", reason=_storable(reason))


def _storable(reason: str) -> str:
    """A user's function may give a subclass of str, or half a character, which no file can hold."""
    return whole_characters(str.__str__(reason))
