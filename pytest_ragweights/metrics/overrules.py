"""Putting reviewers' overrules in place of the judge's scores, and finding those that have lapsed.

Both sides of a comparison get them, so that they make neither a gain nor a regression.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import Any, TypeVar

from msgspec.structs import replace

from ..core.baseline import StoredSample
from ..core.comparison import TOLERANCE, OverruledPair
from ..core.draws import Draw
from ..core.overrules import Lapse, Overrule, OverruledScore, ReviewDecision, same_spacing
from ..core.results import MetricResult, SampleResult, Setup, Verdict
from ..core.samples import Sample
from .builtin import BUILTIN_METRICS
from .weights import weighted_mean, weighted_score

ClaimKey = tuple[str, str]  # where the claim came from, and its text
D = TypeVar("D", bound=Draw)
_Sides = tuple[float, float]

_SAME_SCORE = 1e-6


def can_overrule(result: MetricResult) -> bool:
    """Whether a result is a judgement.

    An error, an empty answer or an empty retrieval cannot be overruled.
    """
    return result.outcome == "judged" or (result.outcome == "worst" and result.missing == "claims")


def with_overrules(
    setup: Setup, sample: Sample, metrics: Mapping[str, MetricResult], *, is_error: bool
) -> dict[str, MetricResult]:
    """The metrics under the setup's overrules, and under no earlier ones. None applies to an error."""
    own = {name: judges_own(result) for name, result in metrics.items()}
    decisions = setup.decisions.get(sample.sample_id)
    if is_error or not decisions:
        return own
    holding = [d for d in decisions if d.is_overrule and not d.changed_in(sample, setup.rubrics)]
    return {name: _overruled(name, r, [d for d in holding if d.metric == name]) for name, r in own.items()}


def decisions_on_row(setup: Setup, row: Sample) -> tuple[ReviewDecision, ...]:
    """The decisions that hold for the row as it is now, whatever its answer."""
    own = setup.decisions.get(row.sample_id, ())
    return tuple(d for d in own if set(d.changed_in(row, setup.rubrics)) <= {"answer", "contexts", "sources"})


def judges_own(result: MetricResult) -> MetricResult:
    if not result.overrule:
        return result
    verdicts = tuple(
        replace(v, supported=not v.supported, overrule_note="") if v.overrule_note else v
        for v in result.verdicts
    )
    refusal = {"outcome": "worst", "missing": "claims"} if result.overrule.was_refusal else {}
    return replace(result, value=result.overrule.judge_value, verdicts=verdicts, overrule=None, **refusal)


def claims_of(name: str, result: MetricResult) -> dict[ClaimKey, list[Verdict]]:
    """The claims that can be overruled one by one, each with its verdict in every repeat.

    There are none unless the metric's value follows from its verdicts.
    """
    if name not in BUILTIN_METRICS or result.value is None:
        return {}
    value = _from_verdicts(name, result.verdicts)
    if value is None or abs(value - result.value) > _SAME_SCORE:
        return {}
    claims = defaultdict(list)
    for verdict in filter(_is_claim, result.verdicts):
        claims[_key(verdict)].append(verdict)
    return dict(claims)


def claim_key(decision: ReviewDecision) -> ClaimKey:
    return decision.claim_of or "", same_spacing(decision.claim)


def overruled_scores(results: Sequence[SampleResult]) -> Iterator[OverruledScore]:
    for result in results:
        for name, metric in result.metrics.items():
            if metric.overrule and metric.value is not None:
                yield OverruledScore(
                    sample_id=result.sample.sample_id,
                    metric=name,
                    judge_value=metric.overrule.judge_value,
                    value=metric.value,
                    note=metric.overrule.note,
                )


def judge_weighted_score(setup: Setup, result: SampleResult) -> float | None:
    """The sample's weighted score by the judge alone."""
    if result.error or not result.is_overruled:
        return result.weighted_score
    values = {name: metric.judge_value for name, metric in result.metrics.items()}
    return weighted_score(values, setup.metric_weights, setup.lower_is_better)


def overrule_fields(setup: Setup, results: Sequence[SampleResult]) -> dict[str, Any]:
    """The fields of a Run that say what became of the overrules."""
    if not setup.decisions:
        return {}
    fields: dict[str, Any] = {"overruled": tuple(overruled_scores(results))}
    if fields["overruled"]:
        scores = ((judge_weighted_score(setup, r), r.sample_weight) for r in results)
        fields["judge_weighted_score"] = weighted_mean(scores)
    lapsed = [lapse for r in results for lapse in lapses_of(setup, r)]
    if len(results) == setup.total_samples and not setup.slice:
        gone = sorted(setup.decisions.keys() - {result.sample.sample_id for result in results})
        lapsed += [_lapse(d, ("row",)) for key in gone for d in setup.decisions[key] if d.is_overrule]
    return fields | {"lapsed": tuple(lapsed)}


def lapses_of(setup: Setup, result: SampleResult) -> list[Lapse]:
    """The sample's overrules that do not apply, unless the metric has been reviewed again since."""
    if result.error:
        return []
    own = [
        (d, lapse_causes(d, result, setup.rubrics)) for d in setup.decisions.get(result.sample.sample_id, ())
    ]
    renewed = {d.metric for d, causes in own if not causes}
    return [
        _lapse(d, causes)
        for d, causes in own
        if causes and d.is_overrule and (causes == ("claim",) or d.metric not in renewed)
    ]


def lapse_causes(
    decision: ReviewDecision, result: SampleResult, rubrics: Mapping[str, str]
) -> tuple[str, ...]:
    """Why the decision does not hold for this result. Empty if it does."""
    if decision.metric not in result.metrics:
        return ("metric",)
    if changed := decision.changed_in(result.sample, rubrics):
        return changed
    own = judges_own(result.metrics[decision.metric])
    if not can_overrule(own):
        return ("score",)
    return ("claim",) if decision.claim and claim_key(decision) not in claims_of(decision.metric, own) else ()


def _overruled(name: str, own: MetricResult, overrules: Sequence[ReviewDecision]) -> MetricResult:
    if not overrules or not can_overrule(own) or own.value is None:
        return own
    if whole := next((d for d in overrules if not d.claim), None):
        mark = Overrule(judge_value=own.value, note=whole.note, was_refusal=own.outcome == "worst")
        return replace(own, outcome="judged", missing="", value=whole.score, overrule=mark)
    claims = claims_of(name, own)
    by_claim = {claim_key(d): d for d in overrules if claim_key(d) in claims}

    def corrected(verdict: Verdict) -> Verdict:
        decision = by_claim.get(_key(verdict)) if _is_claim(verdict) else None
        if decision is None or decision.supported == verdict.supported:
            return verdict
        return replace(verdict, supported=not verdict.supported, overrule_note=decision.note)

    verdicts = tuple(map(corrected, own.verdicts))
    notes = dict.fromkeys(verdict.overrule_note for verdict in verdicts if verdict.overrule_note)
    if not notes:  # the judge has come to agree
        return own
    mark = Overrule(judge_value=own.value, note="; ".join(notes))
    return replace(own, value=_from_verdicts(name, verdicts), verdicts=verdicts, overrule=mark)


def _from_verdicts(name: str, verdicts: Sequence[Verdict]) -> float | None:
    metric = BUILTIN_METRICS[name]
    repeats = sorted({verdict.repeat for verdict in verdicts})
    values = [metric.from_verdicts([v for v in verdicts if v.repeat == repeat]) for repeat in repeats]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _is_claim(verdict: Verdict) -> bool:
    """Whether a verdict decides a claim. One against a single context only says where a claim came from."""
    return verdict.against != "context" and verdict.subject != "question"


def _key(verdict: Verdict) -> ClaimKey:
    text = f"context {verdict.context}" if verdict.subject == "context" else same_spacing(verdict.statement)
    return verdict.subject, text


def _lapse(decision: ReviewDecision, causes: tuple[str, ...]) -> Lapse:
    named = decision.model_dump(include={"sample_id", "metric", "claim", "note"})
    return Lapse.model_validate(named | {"causes": causes})


def overruled_pairs(key: str, old: StoredSample, new: StoredSample) -> Iterator[OverruledPair]:
    """The scores of a sample that an overrule touches, on either side of a comparison."""
    for name in _overruled_metrics(old.every_draw, new.every_draw):
        if means := _means(name, old.every_draw, new.every_draw):
            overruled = {draw.reading for draw in new.every_draw if name in draw.judge_scores}
            is_shared = any(draw.reading in overruled for draw in old.every_draw)
            side: Any = "both" if is_shared else "after" if overruled else "before"
            yield OverruledPair(sample_id=key, metric=name, compared=means[0], judged=means[1], side=side)


def earlier_side(
    old: StoredSample, new: Sequence[Draw], decisions: Sequence[ReviewDecision] | None
) -> StoredSample:
    """A sample's earlier scores, fit to compare with the draws `new`.

    `decisions` are today's, of this sample. With None, the overrules that `old` was stored with stand.

    Where the two sides have different answers, an overrule holds for one of them only, and the judge may be
    wrong about the other in the same way. The change is then the smaller of the judge's and the overruled
    one, and none if they point different ways.
    """
    draws: list[Draw] = list(old.every_draw)
    if not decisions and not any(draw.judge_scores for draw in (*draws, *new)):
        return old
    if decisions is not None:
        draws = [draw_under(draw, decisions) for draw in draws]
    by_reading = {d.reading: {name: d.scores[name] for name in d.judge_scores} for d in new if d.judge_scores}
    draws = [_with_scores(draw, by_reading.get(draw.reading, {})) for draw in draws]
    for name in _overruled_metrics(draws, new):
        draws = _with_smaller_change(name, draws, new)
    scores = {"scores": draws[0].scores, "judge_scores": draws[0].judge_scores}
    return old.model_copy(update={**scores, "draws": tuple(draws[1:])})


def draw_under(draw: D, decisions: Sequence[ReviewDecision]) -> D:
    """A stored draw under these decisions of its sample, and under no earlier ones."""
    own = draw.model_copy(update={"scores": draw.scores | draw.judge_scores, "judge_scores": {}})
    return _with_scores(
        own, {d.metric: d.score for d in decisions if d.is_overrule and d.reading == draw.reading}
    )


def _with_scores(draw: D, scores: Mapping[str, float]) -> D:
    scores = {name: score for name, score in scores.items() if name in draw.scores}
    own = {name: draw.scores[name] for name in scores} | draw.judge_scores
    return draw.model_copy(update={"scores": draw.scores | scores, "judge_scores": own})


def _with_smaller_change(name: str, old: list[Draw], new: Sequence[Draw]) -> list[Draw]:
    if (means := _means(name, old, new)) is None:
        return old
    (before, after), (judged_before, judged_after) = means
    wanted = after - median([0, after - before, judged_after - judged_before])
    if abs(wanted - before) <= TOLERANCE:
        return old
    # Every draw goes the same share of its way to 0 or 1, so none leaves the scale.
    end = float(wanted > before)
    share = (wanted - before) / (end - before)
    return [
        _with_scores(draw, {name: score + share * (end - score)} if score is not None else {})
        for draw in old
        for score in [draw.scores.get(name)]
    ]


def _overruled_metrics(old: Sequence[Draw], new: Sequence[Draw]) -> list[str]:
    return sorted({name for draw in (*old, *new) for name in draw.judge_scores})


def _means(name: str, old: Sequence[Draw], new: Sequence[Draw]) -> tuple[_Sides, _Sides] | None:
    """Each side's mean, with the overrules and by the judge alone. None unless both sides have the metric."""
    sides = [[draw for draw in side if name in draw.scores] for side in (old, new)]
    if not all(sides):
        return None
    before, after = (fmean(draw.scores[name] for draw in side) for side in sides)
    judged_before, judged_after = (fmean(d.judge_scores.get(name, d.scores[name]) for d in s) for s in sides)
    return (before, after), (judged_before, judged_after)
