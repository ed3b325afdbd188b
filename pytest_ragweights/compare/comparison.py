"""The one comparison: of a run or a baseline with an earlier one."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean

from ..core.baseline import Baseline
from ..core.comparison import TOLERANCE, Comparison, Fall
from ..core.errors import InputError, Message
from ..core.results import Run, SampleResult, Setup
from ..core.scenario import RegressionSettings
from ..core.util.text import clip
from ..metrics.overrules import overruled_pairs
from .advisor.falls import with_causes
from .baselines import as_baseline, changed_endpoints, differences, whole
from .budget import ONLINE_LOOKS, ONLY_LOOK, Look
from .diffs import sample_diffs
from .pairing import Pair, Pairing, Weighing, has_turned, is_varied
from .rules import touched_metrics, untouched_by_rules
from .sample_changes import with_changes
from .statements import with_outcomes, with_statements

_LONGEST_ANSWER = 4000


def compare(
    before: Baseline | Run,
    after: Baseline | Setup,
    results: Sequence[SampleResult] | None = None,
    *,
    settings: RegressionSettings | None = None,
) -> Comparison:
    """Compare the metrics that both sides have, under the weights and the `fail_on` of `after`.

    `after` is a baseline, a stored run, or the setup of `results` that are already decided against `before`.
    Only results have the evidence that explains a fall. Raises InputError if the sides cannot be compared.
    """
    old = as_baseline(whole(before), before.samples) if isinstance(before, Run) else before
    settings, is_decided = settings or after.regression, results is not None
    if results is None:
        results = whole(after).samples if isinstance(after, Run) else ()
    new = after if isinstance(after, Baseline) else as_baseline(after, results)
    if found := "; ".join(differences(untouched_by_rules(old, new), new)):
        raise InputError(Message("the two cannot be compared: {0}. Score both with the same judge.", found))
    pairing = Pairing.of(old, new)
    if isinstance(after, Run) and not is_decided:
        setup = after.model_copy(update={"regression": settings})
        results = with_outcomes(with_changes(pairing, setup, results), pairing)
    return compare_paired(pairing, after, results, settings, explains=True)


def compare_paired(
    pairing: Pairing,
    after: Baseline | Setup,
    results: Sequence[SampleResult],
    settings: RegressionSettings,
    *,
    explains: bool,
) -> Comparison:
    """As `compare`, of sides that are alike. `explains` adds the causes and diffs, which no verdict needs."""
    old, new = pairing.sides
    comparison = _compared(pairing, after, results, settings)
    # A fall from the accepted level fails like any other. One from the latest renewal says more.
    if (level := old.at_level()) and not _has_mean_fallen(comparison):
        from_level = _compared(Pairing.of(level, new), after, results, settings)
        has_level = any(old.samples[key].accepted for key in from_level.fallen_samples if key in old.samples)
        if has_level or _has_mean_fallen(from_level):
            comparison = from_level.model_copy(update={"from_accepted": True})
        elif not comparison.regressed:
            wanted = max(comparison.draws_wanted, from_level.draws_wanted)
            comparison = comparison.model_copy(update={"draws_wanted": wanted})
    if explains:
        comparison = with_causes(comparison, after, results) if isinstance(after, Setup) else comparison
        comparison = comparison.model_copy(update={"diffs": sample_diffs(pairing, results, comparison.falls)})
    pairing, look = _as_drawn(pairing, after, results)
    return with_statements(comparison, pairing, results, look)


def _as_drawn(
    pairing: Pairing, after: Baseline | Setup, results: Sequence[SampleResult]
) -> tuple[Pairing, Look]:
    """The draws that count, which an app's copies do not, and which look at the suite this is."""
    draws = 1 + max((len(result.draws) for result in results), default=0)
    is_online = isinstance(after, Setup) and after.mode == "online"
    look = ONLINE_LOOKS.get(draws, ONLY_LOOK) if is_online else ONLY_LOOK
    if any(is_varied((r.as_draw(), *r.rechecks)) for r in results if r.rechecks):
        return pairing, look
    counted = pairing.without_copies()
    return counted, Look(1.0, None) if counted is not pairing and draws > 1 else look


def _has_mean_fallen(comparison: Comparison) -> bool:
    return bool(comparison.blamed or (comparison.overall and comparison.overall.regressed))


def _compared(
    pairing: Pairing,
    after: Baseline | Setup,
    results: Sequence[SampleResult],
    settings: RegressionSettings,
) -> Comparison:
    old, new = pairing.sides
    is_redrawn = new.fail_on == "regression"
    pairing, look = _as_drawn(pairing, after, results) if is_redrawn else (pairing.first_draws(), None)
    fell = {r.sample.sample_id for r in results if r.change and r.change.status == "fell"}
    expected = {r.sample.sample_id: [e.column for e in r.expectations] for r in results}
    comparison = find_changes(pairing, settings, look, fell, expected)
    had_scores = {key for key, sample in pairing.old.items() if sample.scores and key not in pairing.rescored}
    is_stale = 2 * len(had_scores & {*comparison.removed, *comparison.edited}) > len(had_scores)
    lost_metrics = _lost_metrics(pairing, new.metrics)
    rescored_metrics = touched_metrics(old, new)
    return comparison.model_copy(
        update={
            "source": old._source,
            "rejudging": old._rejudging,
            "endpoints_changed": changed_endpoints(old, new),
            "other_rules": old.rules != new.rules,
            "metrics_rescored": rescored_metrics,
            "metrics_added": tuple(name for name in new.metrics if name not in old.metrics),
            "metrics_dropped": tuple(name for name in old.metrics if name not in new.metrics),
            "lost_metrics": lost_metrics,
            "stale": is_stale,
            "app_before": old.app,
            "app_after": new.app,
            "draws_wanted": 0 if lost_metrics or is_stale else comparison.draws_wanted,
        }
    )


def find_changes(
    pairing: Pairing,
    settings: RegressionSettings,
    look: Look | None = None,
    confirmed: Collection[str] = frozenset(),
    expected: Mapping[str, Collection[str]] | None = None,
) -> Comparison:
    """Test the pairs for a drop, and account for every sample that has no pair.

    The rest is for `fail_on: regression`: the samples that are `confirmed` to have fallen, and the columns
    of each sample's expectations.
    """
    pairs, weighing = pairing.pairs, pairing.weighing
    removed = pairing.old.keys() - pairing.new.keys()
    unscored = pairing.same_rows - {pair.sample_id for pair in pairs}
    had = {
        key: weighing.score(pairing.old[key].scores) for key in sorted({*removed, *pairing.edited, *unscored})
    }
    old_scores = {key: score for key, score in had.items() if score is not None}

    def lowest_first(keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(keys, key=lambda key: (old_scores.get(key, math.inf), key)))

    comparison = Comparison(
        regressed=False,
        delta=None,
        overall=None,
        min_drop=settings.min_drop,
        alpha=settings.alpha,
        added=tuple(sorted(pairing.new.keys() - pairing.old.keys())),
        removed=lowest_first(removed),
        edited=lowest_first(pairing.edited),
        unscored=lowest_first(unscored),
        rescored=tuple(sorted(pairing.rescored)),
        old_scores=old_scores,
        overruled=tuple(found for p in pairs for found in overruled_pairs(p.sample_id, p.old, p.new)),
        one_sided=Counter(
            name
            for p in pairs
            for name in weighing.metrics
            if name not in p.shared and (name in p.old.scores or name in p.new.scores)
        ),
    )
    if not any(pair.weight for pair in pairs):
        return comparison
    from .drops import find_drops  # numpy, which a run with no baseline never needs

    tested = find_drops(pairing, settings, look, expected or {})
    tested["draws"] = tuple(max(len(pair.draws[side]) for pair in pairs) for side in (0, 1))
    if fell := sorted((p for p in pairs if p.sample_id in confirmed), key=lambda p: p.after - p.before):
        ids = tuple(pair.sample_id for pair in fell)
        tested |= {"fallen_samples": ids, "regressed": True, "too_small": False, "draws_wanted": 0}
    comparison = comparison.model_copy(update=tested)
    moved = [pair for pair in pairs if pair.weight > 0 or pair.sample_id in confirmed]
    return comparison.model_copy(update=_moves(moved, weighing, comparison))


def _lost_metrics(pairing: Pairing, metrics: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The weighted metrics that have no value in most of the rows where the earlier side has one."""
    lost = {}
    both = ((old, pairing.new[key]) for key, old in pairing.old.items() if key in pairing.new)
    sides = [(old.scores, new.scores) for old, new in both if not has_turned(old, new)]
    for name in filter(pairing.weighing.metrics.get, metrics):
        rows = [name not in new for old, new in sides if name in old]
        if 2 * (count := sum(rows)) > len(rows):
            lost[name] = (count, len(rows))
    return lost


def _moves(pairs: Sequence[Pair], weighing: Weighing, tested: Comparison) -> dict[str, object]:
    # Noise in a heavy document or metric can lose more than a light one's collapse, and would crowd it out.
    documents = {change.doc_name for change in tested.blamed}
    rates = [change.name for change in tested.blamed if change in tested.rates]
    metrics = [change.name for change in tested.blamed if change in tested.metrics]
    confirmed = set(tested.fallen_samples)
    total = sum(pair.weight for pair in pairs)

    def lost(pair: Pair) -> float:
        fall = pair.before - pair.after
        if (metrics or rates) and pair.sample_id not in confirmed:
            means = {name: pair.shared[name] for name in metrics if name in pair.shared}
            fall = sum(
                (fmean(old) - fmean(new)) * weighing.direction(name) * weighing.metrics[name]
                for name, (old, new) in means.items()
            ) / sum(weighing.metrics[name] for name in pair.shared)
            fall = max([fall, *(fmean(old) - fmean(new) for old, new in map(pair.met, rates))])
        return fall * pair.weight / total if fall > TOLERANCE else 0.0

    def fell(pair: Pair) -> bool:
        # One that newly misses an expectation is confirmed whatever its score.
        return pair.after < pair.before - TOLERANCE or pair.sample_id in confirmed

    losses = ((pair, lost(pair)) for pair in pairs)
    falls = [_fall(p, weighing, loss) for p, loss in losses if loss or fell(p)]
    falls.sort(key=lambda f: (f.sample_id not in confirmed, not documents & {f.doc_name, *f.groups}, -f.lost))
    return {
        "falls": tuple(falls),
        "fallen": sum(map(fell, pairs)),
        "risen": sum(pair.after > pair.before + TOLERANCE and not fell(pair) for pair in pairs),
    }


def _fall(pair: Pair, weighing: Weighing, lost: float) -> Fall:
    old, new = pair.old, pair.new
    means = {name: (fmean(before), fmean(after)) for name, (before, after) in pair.shared.items()}
    answers = [" ".join(side.answer.split()) for side in (old, new)]
    same: bool | None = answers[0] == answers[1]
    start, whole = sorted(answers, key=len)
    if not same and start.endswith("…") and whole.startswith(start[:-1]):  # earlier releases cut long answers
        same, answers = None, [start, start]
    return Fall(
        sample_id=pair.sample_id,
        doc_name=new.doc_name,
        groups=new.groups,
        question=new.question,
        before=pair.before,
        after=pair.after,
        answer_before=clip(answers[0], _LONGEST_ANSWER),
        answer_after=clip(answers[1], _LONGEST_ANSWER),
        same_answer=same,
        lost=lost,
        metrics={
            name: (before, after)
            for name, (before, after) in means.items()
            if (before - after) * weighing.direction(name) > TOLERANCE
        },
    )
