"""The metrics that look for a row's expected sources or quotes among the contexts. They need no judge."""

import math

from ...core.results import TOLERANCE, Clue
from ...core.samples import Sample
from ...core.util.text import clip
from ..evidence import Evidence
from ..quotes import is_held, quotes_of
from ..retrieval import describe_retrieval, expected_sources, hit_ranks
from .base import BuiltinMetric


class SourceMetric(BuiltinMetric):
    sees = ("retrieval", "source")

    def explain(self, evidence: Evidence) -> Clue:
        ranks = hit_ranks(evidence.result.sample) if evidence.result.metrics[self.name].value else []
        late = [rank for place, rank in enumerate(ranks, 1) if rank > place]
        return Clue("ranked_low", context=late[0]) if late else Clue("not_retrieved")


def hit_rate(sample: Sample) -> tuple[float, str]:
    """Whether an expected source was retrieved at all."""
    value = 1.0 if hit_ranks(sample) else 0.0
    return value, describe_retrieval(sample, is_perfect=value >= 1)


HIT_RATE = SourceMetric("hit_rate", needs=("contexts", "source"), score=hit_rate)


def mrr(sample: Sample) -> tuple[float, str]:
    """One over the rank of the first expected source."""
    ranks = hit_ranks(sample)
    value = 1 / ranks[0] if ranks else 0.0
    return value, describe_retrieval(sample, is_perfect=value >= 1)


MRR = SourceMetric("mrr", needs=("contexts", "source"), score=mrr)


def ndcg(sample: Sample) -> tuple[float, str]:
    """The normalised discounted cumulative gain of the expected sources.

    The ideal ranking holds every expected source, so retrieving fewer passages never scores higher.
    """
    gain = sum(1 / math.log2(rank + 1) for rank in hit_ranks(sample))
    value = gain / sum(1 / math.log2(rank + 2) for rank in range(len(expected_sources(sample))))
    return value, describe_retrieval(sample, is_perfect=value >= 1)


NDCG = SourceMetric("ndcg", needs=("contexts", "source"), score=ndcg)


def _missing(sample: Sample) -> list[str]:
    return [quote for quote in quotes_of(sample) if not is_held(quote, sample.contexts)]


def quote_recall(sample: Sample) -> tuple[float | None, str]:
    """The share of a row's quotes that the retrieved passages hold."""
    if not (quotes := quotes_of(sample)):
        return None, "this row has no quote"
    missing = _missing(sample)
    return 1 - len(missing) / len(quotes), "; ".join(f"not retrieved: {clip(q, 200)}" for q in missing)


class QuoteRecall(BuiltinMetric):
    sees = ("retrieval",)

    def explain(self, evidence: Evidence) -> Clue:
        return Clue("not_retrieved", statement=next(iter(_missing(evidence.result.sample)), ""))

    def shows_missing_context(self, value: float) -> bool:
        return value < 1 - TOLERANCE


QUOTE_RECALL = QuoteRecall("quote_recall", needs=("contexts", "quote"), score=quote_recall)
