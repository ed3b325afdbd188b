"""A sample as a reviewer reads it: the judge's own claims, each with the decision that holds on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.overrules import ReviewDecision
from ..core.results import MetricResult, SampleResult, Setup
from ..metrics.overrules import ClaimKey, claim_key, claims_of, judges_own, lapses_of
from ..review.deciding import holding, reviewable_metrics, revision_of
from ..review.queue import progress_of
from .sample_view import Ruling, SampleView, kind_of, lapse_phrase, reason_of, ruling_of
from .words import Phrase, Words


@dataclass(frozen=True)
class Claim:
    key: ClaimKey
    text: Words
    rulings: list[Ruling]  # the judge's, each once however many repeats gave it
    reason: str
    decision: ReviewDecision | None
    words: tuple[Phrase, Phrase]  # for a reviewer who rejects it, and for one who accepts it


def decisions_on(setup: Setup, result: SampleResult) -> list[ReviewDecision]:
    return holding(result, setup.decisions.get(result.sample.sample_id, ()), setup.rubrics)


def claims_under_review(name: str, metric: MetricResult, decisions: Sequence[ReviewDecision]) -> list[Claim]:
    made = {claim_key(decision): decision for decision in decisions if decision.metric == name}
    claims = []
    for key, verdicts in claims_of(name, judges_own(metric)).items():
        rulings = [*{ruling.word: ruling for ruling in map(ruling_of, map(kind_of, verdicts))}.values()]
        first = rulings[0]
        text = Phrase("context", first.passage) if first.passage else key[1]
        words = (first.opposite, first.word) if first.tone == "passed" else (first.word, first.opposite)
        claims.append(Claim(key, text, rulings, verdicts[0].reason, made.get(key), words))
    return claims


def sample_for_review(setup: Setup, result: SampleResult) -> dict[str, Any]:
    """For the console's page."""
    sample, view, decisions = result.sample, SampleView(setup, result), decisions_on(setup, result)
    reviewable, whole = reviewable_metrics(result), {d.metric: d for d in decisions if not d.claim}
    metrics = [
        {
            "name": name,
            "value": metric.value,
            "judge_value": metric.judge_value if metric.overrule else None,
            "reason": reason_of(metric),
            "decision": whole.get(name),
            "claims": claims_under_review(name, metric, decisions),
            "can_overrule": name in reviewable,
            "lowerIsBetter": name in setup.lower_is_better,
        }
        for name, metric in result.metrics.items()
    ]
    return sample.model_dump(include={"sample_id", "question", "answer", "ground_truth", "doc_name"}) | {
        "history": [(turn.role, turn.content) for turn in sample.history],
        "contexts": sample.context_texts,
        "score": result.weighted_score,
        "faults": view.missed_thresholds(),
        "progress": progress_of(decisions),
        "has_agreement": not all(decision.is_overrule for decision in decisions),
        "revision": revision_of(setup.decisions.get(sample.sample_id, ())),
        "lapsed": [{"lapse": lapse, "text": lapse_phrase(lapse)} for lapse in lapses_of(setup, result)],
        "metrics": metrics,
    }
