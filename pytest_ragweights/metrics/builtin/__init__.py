"""The metrics that ship with the plugin. Their titles in the pages are in views/locales/."""

from functools import cache

from .base import Aspect, BuiltinMetric
from .claims import FACTUAL_CORRECTNESS, FAITHFULNESS, NOISE_SENSITIVITY
from .contexts import CONTEXT_PRECISION, CONTEXT_RECALL, CONTEXT_UTILIZATION
from .similarity import ANSWER_RELEVANCY, SEMANTIC_SIMILARITY
from .sources import HIT_RATE, MRR, NDCG, QUOTE_RECALL

_METRICS = (
    FAITHFULNESS,
    ANSWER_RELEVANCY,
    CONTEXT_RECALL,
    CONTEXT_PRECISION,
    CONTEXT_UTILIZATION,
    NOISE_SENSITIVITY,
    FACTUAL_CORRECTNESS,
    SEMANTIC_SIMILARITY,
    HIT_RATE,
    MRR,
    NDCG,
    QUOTE_RECALL,
)
BUILTIN_METRICS: dict[str, BuiltinMetric] = {metric.name: metric for metric in _METRICS}
LOWER_IS_BETTER = frozenset(name for name, metric in BUILTIN_METRICS.items() if not metric.higher_is_better)


@cache
def metrics_that_see(aspect: Aspect) -> frozenset[str]:
    return frozenset(name for name, metric in BUILTIN_METRICS.items() if aspect in metric.sees)
