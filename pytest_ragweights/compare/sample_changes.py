"""Deciding each sample against the baseline, under `fail_on: regression`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

from ..core.baseline import StoredSample
from ..core.draws import Draw, SampleChange
from ..core.expectations import FORBIDDING
from ..core.results import ROUNDING, TOLERANCE, WEIGHTED_SCORE, SampleResult, Setup
from ..core.util.text import clip
from .baselines import baseline_of_rows, differences
from .budget import SAMPLES_SHARE, alpha_for_scores
from .identity import aligned
from .levels import for_single_samples
from .pairing import FEW_CHANGES, Draws, Pair, Pairing, Weighing, has_noise, is_varied
from .rules import untouched_by_rules
from .sample_falls import (
    MOST_DRAWS,
    draws_to_confirm,
    group_bar,
    is_beyond_own_noise,
    is_still_low,
    lows_in_baseline,
    noise_bar,
    own_bar,
)

_LONGEST_ANSWER = 500
_PROBES = (4, 20)  # the draws of other samples that show an app to cache its answers: at first, and in all


class _Evidence(NamedTuple):
    result: SampleResult
    pair: Pair  # its later draws are the first one and the rechecks
    was_suspect: bool  # by its first draw
    is_low: bool
    faults: dict[str, int]  # those of all these draws, each with the few draws of the baseline that had it
    forbidden: tuple[str, ...]  # faults that fail it though only one draw has them
    is_known: bool  # the baseline had every fault of its first draw


class _Standing(NamedTuple):
    found: dict[str, _Evidence]
    fell: set[str]
    noise: set[str]
    undecided: set[str]
    wanted: dict[str, int]


class Faults:
    """Names what a draw fails by: its misses, and the scores that are under their sample thresholds."""

    def __init__(self, setup: Setup) -> None:
        self.limits = {name: threshold.value for name, threshold in setup.thresholds.sample.items()}
        self.weighing = Weighing.of(baseline_of_rows(setup, ()))

    def of(self, draw: Draw) -> tuple[str, ...]:
        return *draw.misses, *[name for name in self.limits if (self.margin(name, draw) or 0) < -ROUNDING]

    def margin(self, name: str, draw: Draw) -> float | None:
        value = self.weighing.score(draw.scores) if name == WEIGHTED_SCORE else draw.scores.get(name)
        return None if value is None else (value - self.limits[name]) * self.weighing.direction(name)

    def disagree(self, draws: Sequence[Draw], drop: float) -> bool:
        values = [score for draw in draws if (score := self.weighing.score(draw.scores)) is not None] or [0.0]
        return max(values) - min(values) >= drop - TOLERANCE or len({draw.misses for draw in draws}) > 1

    def fields(self, names: Iterable[str], draws: Sequence[Draw]) -> dict[str, Any]:
        """The fields of a SampleChange that name the faults which fail it."""
        found = dict.fromkeys(names)
        faulty = [draw for draw in draws if not found.keys().isdisjoint(self.of(draw))]
        return {
            "new_misses": tuple(name for name in found if name not in self.limits),
            "new_shortfalls": tuple(name for name in found if name in self.limits),
            "faulty_draws": (len(faulty), len(draws)) if faulty else None,
            "faulty_answer": clip(faulty[0].answer, _LONGEST_ANSWER)
            if faulty and faulty[0] != draws[0]
            else "",
        }


class SampleComparer:
    """Compares each result with the baseline. It asks the app nothing, but says which need more draws."""

    def __init__(self, paired: Pairing, setup: Setup) -> None:
        """`paired` has the baseline and the whole dataset: as rows, or as the very results to compare."""
        self._setup, self._faults = setup, Faults(setup)
        self._drop = setup.regression.sample_drop
        baseline, now = paired.sides
        is_alike = not any(differences(untouched_by_rules(baseline, now), now))
        lines = for_single_samples(baseline if is_alike else baseline_of_rows(setup, ()), now)
        self._pairing = pairing = paired if lines is baseline else Pairing.of(lines, now)
        self._alpha = SAMPLES_SHARE * alpha_for_scores(
            setup.regression.alpha,
            has_statements=pairing.has_statements,
            can_ask_again=setup.mode == "online",
        )
        earlier = [pairing.old[key].every_draw for key in pairing.same_rows if pairing.old[key].draws]
        self._flaky = sum(self._faults.disagree(draws, self._drop) for draws in earlier)
        self._wavering = sum(len(set(map(self._faults.of, draws))) > 1 for draws in earlier)
        # Scores by other rules are not compared, but they still say what failed then.
        self._as_stored = aligned(lines, now).samples if lines.rules != now.rules else {}
        self._seen: dict[str, _Evidence] = {}

    def is_suspect(self, result: SampleResult) -> bool:
        """Whether the sample's outcome depends on more draws, or on the other samples."""
        evidence = self._evidence(result)
        return bool(evidence and (evidence.is_low or evidence.faults))

    def wanted(self, results: Sequence[SampleResult]) -> dict[str, int]:
        """By sample id, the rechecks that it should have next."""
        return self._standing(results).wanted

    def _standing(self, results: Sequence[SampleResult]) -> _Standing:
        found = {r.sample.sample_id: evidence for r in results if (evidence := self._evidence(r))}
        suspects = {key: e for key, e in found.items() if (e.is_low or e.faults) and not e.forbidden}
        wanted: dict[str, int] = {}
        probes: dict[str, int] = {}
        noise: set[str] = set()
        if self._setup.mode == "online":
            families = len({e.result.sample.family for e in suspects.values()})
            needs = {key: self._rechecks_wanted(e, families) for key, e in suspects.items()}
            wanted = {key: count for key, count in needs.items() if count}
            fell = {key for key, count in needs.items() if count == 0}
            if fell and not wanted:
                noise, probes = self._if_answers_are_cached(found, fell)
        else:
            fell = set(suspects)
            noise = self._within_noise(suspects, [e.pair for e in found.values()], found)
        fell = (fell - noise) | {key for key, e in found.items() if e.forbidden}
        return _Standing(found, fell, noise, set(wanted), wanted | probes)

    def compare(self, results: Sequence[SampleResult]) -> list[SampleResult]:
        """The results, each with its `change` and the outcome that follows from it."""
        found, fell, noise, undecided, _ = self._standing(results)
        limits = self._setup.thresholds

        def changed(result: SampleResult) -> SampleResult:
            key = result.sample.sample_id
            if key not in found:
                return result if result.error else self._unpaired(result)
            evidence = found[key]
            pair = evidence.pair
            fields: dict[str, Any] = {"status": "noise" if key in noise else "held"}
            if key in fell or key in undecided:
                fields = self._faults.fields(evidence.forbidden or evidence.faults, _draws_of(result))
                fields["status"] = "fell" if key in fell else "suspect"
                fields["answer_before"] = clip(pair.old.answer, _LONGEST_ANSWER)
            elif evidence.was_suspect and key not in noise:
                fields["status"] = "flaky"
            parts = self._setup.parts_of(result.sample) if limits.docs else ()
            gated = {*limits.scenario}.union(*[limits.docs.get(p, ()) for p in parts]) & pair.shared.keys()
            fields["metrics_before"] = {name: pair.shared[name][0] for name in sorted(gated)}
            change = SampleChange(before=pair.draws[0], after=pair.draws[1], **fields)
            return _with_change(self._setup, result, change, is_known=evidence.is_known)

        return list(map(changed, results))

    def forbid(self, results: Sequence[SampleResult]) -> list[SampleResult]:
        """Under `fail_on: thresholds`: the results, failed where any draw shows what must never happen."""

        def checked(result: SampleResult) -> SampleResult:
            evidence = self._evidence(result) if _may_hide_a_fault(result) else None
            return self.compare([result])[0] if evidence and evidence.forbidden else result

        return list(map(checked, results))

    def _unpaired(self, result: SampleResult) -> SampleResult:
        key, change = result.sample.sample_id, SampleChange(status="unpaired")
        if key in self._pairing.rescored:
            had = {name for draw in self._as_stored[key].every_draw for name in self._faults.of(draw)}
            if had.issuperset(self._faults.of(result.as_draw())):
                return _with_change(self._setup, result, change, is_known=True)
        return result.model_copy(update={"change": change})

    def _evidence(self, result: SampleResult) -> _Evidence | None:
        key = result.sample.sample_id
        if key in self._seen and self._seen[key].result is result:
            return self._seen[key]
        pair = self._pairing.by_id.get(key)
        if not pair or result.draws or result.rechecks:
            new = StoredSample(**result.draw_fields(), draws=result.rechecks, doc_name=result.sample.doc_name)
            pair = self._pairing.pair(key, new)
        if result.error or pair is None:
            return None
        before, after = pair.draws
        first, *again = map(self._faults.of, pair.new.every_draw)
        later = [*again, *map(self._faults.of, result.draws)]
        found = [name for draw in (first, *later) for name in draw]
        earlier = [*map(self._faults.of, self._as_stored.get(key, pair.old).every_draw)] if found else []
        had = {name: sum(name in draw for draw in earlier) for name in found}
        # The scenario says what a threshold means for such a sample, whatever the baseline had.
        is_listed = key in self._setup.known_failures or key in self._setup.must_pass
        unusual = [
            name
            for name in first
            if 2 * had[name] < len(earlier) and not (is_listed and name in self._faults.limits)
        ]
        forbidden = [name for name, count in had.items() if name.startswith(FORBIDDING) and not count]
        if key in self._setup.must_pass and not first:
            forbidden = list(had)
        was_low = after[0] <= pair.before - self._drop + TOLERANCE
        self._seen[key] = _Evidence(
            result,
            pair,
            was_suspect=was_low or bool(unusual),
            is_low=was_low and is_still_low(before, after, self._drop),
            faults={name: had[name] for name in unusual if all(name in draw for draw in again)},
            forbidden=tuple(forbidden),
            is_known=all(had[name] for name in first),
        )
        return self._seen[key]

    def _rechecks_wanted(self, evidence: _Evidence, suspects: int) -> int | None:
        """How many rechecks a suspect needs: 0 once its draws confirm it, and None if they never will.

        The batches grow, since most suspects are cleared by one.
        """
        before, after = evidence.pair.draws
        # Each way to confirm it: the baseline's draws that were as bad, its unsteady samples, and the scores.
        ways: list[tuple[int, int, Draws | None]] = [
            (lows, self._wavering, self._margins(name, evidence.pair))
            for name, lows in evidence.faults.items()
        ]
        if evidence.is_low:
            ways.append((lows_in_baseline(before, after), self._flaky, (before, after)))
        needed, have, level = (
            MOST_DRAWS + 1,
            len(after),
            self._alpha * suspects / len(self._pairing.same_rows),
        )
        for lows, unsteady, scores in ways:
            enough = draws_to_confirm(len(before), lows, unsteady, suspects, self._alpha)
            if have < enough or scores is None or is_beyond_own_noise(*scores, level):
                needed = min(needed, enough)
        if have >= min(needed, MOST_DRAWS):
            return 0 if have >= needed else None
        return min(needed, MOST_DRAWS, have + 1 if have < 3 else 2 * have) - 1

    def _if_answers_are_cached(
        self, found: Mapping[str, _Evidence], fell: set[str]
    ) -> tuple[set[str], dict[str, int]]:
        """Copies confirm nothing, so the rule for stored answers holds for an app that caches its own.

        Returns the falls that this rule takes for noise, or else the other samples to ask before it applies:
        an app that is broken for one question may repeat itself on that one alone.
        """
        changed = {key for key, e in found.items() if e.pair.old.reading != e.pair.new.reading}
        others = [key for key in found if key in changed and key not in fell]
        if len(others) < FEW_CHANGES or any(is_varied(e.pair.new.every_draw) for e in found.values()):
            return set(), {}
        # The draws have already shown how far the judge alone moves a score.
        pairs = [
            e.pair if key in changed else e.pair._replace(new=e.pair.old, after=e.pair.before)
            for key, e in found.items()
        ]
        noise = self._within_noise({key: found[key] for key in fell}, pairs, found)
        probed = sum(len(found[key].result.rechecks) for key in others)
        if not noise or (total := next((count for count in _PROBES if count > probed), None)) is None:
            return noise, {}
        each = math.ceil(total / len(others))
        return set(), {key: max(each, len(found[key].result.rechecks)) for key in others[:total]}

    def _within_noise(
        self, suspects: Mapping[str, _Evidence], pairs: Sequence[Pair], found: Mapping[str, _Evidence]
    ) -> set[str]:
        """The suspects whose fall does not stand out from the other samples' moves."""
        if not suspects or not has_noise(pairs, self._pairing.weighing):
            return set()
        bar = self._noise_bar([(pair.before, pair.after) for pair in pairs], self._drop, self._alpha)
        limits = self._faults.limits
        verdicts = {key: sum(len(m.verdicts) for m in e.result.metrics.values()) for key, e in found.items()}
        usual = median(verdicts.values())
        noise = {
            key
            for key, e in suspects.items()
            if e.faults.keys() <= limits.keys()
            and not (e.is_low and e.pair.before - e.pair.after >= own_bar(bar, verdicts[key], usual))
        }
        for name in limits:
            if under := [key for key in noise if name in suspects[key].faults]:
                margins = ((pair.sample_id, self._margins(name, pair)) for pair in pairs)
                moves = {key: (fmean(both[0]), fmean(both[1])) for key, both in margins if both}
                falls = {key: moves[key][0] - moves[key][1] if key in moves else math.inf for key in under}
                least = min(self._drop, *falls.values())
                bar = self._noise_bar(list(moves.values()), least, self._alpha / len(limits))
                noise -= {key for key, fall in falls.items() if fall >= bar}
        return noise

    def _margins(self, name: str, pair: Pair) -> Draws | None:
        """How far each draw is above a sample threshold. None for a miss, or if a side has no such score."""
        if name not in self._faults.limits:
            return None
        margin = self._faults.margin
        old = [found for draw in pair.old.every_draw if (found := margin(name, draw)) is not None]
        new = [found for draw in pair.new.every_draw if (found := margin(name, draw)) is not None]
        return (old, new) if old and new else None

    @staticmethod
    def _noise_bar(scores: Sequence[tuple[float, float]], drop: float, alpha: float) -> float:
        alone = noise_bar([after - before for before, after in scores], drop, alpha)
        return min(alone, group_bar(scores, alpha)) - TOLERANCE


def was_failing(setup: Setup, line: StoredSample) -> bool:
    """Whether a baseline's row is unscored or mostly fails, by sample thresholds or else the scenario's."""
    faults = Faults(setup)
    faults.limits = faults.limits or {name: limit.value for name, limit in setup.thresholds.scenario.items()}
    return not line.scores or 2 * sum(bool(faults.of(draw)) for draw in line.every_draw) >= len(
        line.every_draw
    )


def with_changes(pairing: Pairing, setup: Setup, results: Sequence[SampleResult]) -> Sequence[SampleResult]:
    """Results against the baseline that they are paired with, by the draws that they have."""
    if setup.fail_on != "regression" and not any(map(_may_hide_a_fault, results)):
        return results
    comparer = SampleComparer(pairing, setup)
    return comparer.compare(results) if setup.fail_on == "regression" else comparer.forbid(results)


def _may_hide_a_fault(result: SampleResult) -> bool:
    """Whether the thresholds, which read one draw and excuse `known_failures`, may have passed one over."""
    return result.outcome == "known" or (result.outcome == "passed" and bool(result.draws or result.rechecks))


def as_new_baseline(setup: Setup, results: Sequence[SampleResult]) -> list[SampleResult]:
    """The results of the run that is stored as the baseline, where nothing can have fallen."""
    faults = Faults(setup)

    def changed(result: SampleResult) -> SampleResult:
        draws = _draws_of(result)
        found = list(map(faults.of, draws))
        is_flaky = len(set(found)) > 1 or faults.disagree(draws, setup.regression.sample_drop)
        is_held = result.sample.sample_id in setup.must_pass and not found[0]
        change = SampleChange(
            status="flaky" if is_flaky else "held",
            after=tuple(s for draw in draws if (s := faults.weighing.score(draw.scores)) is not None),
            **faults.fields((name for names in found for name in names if is_held), draws),
        )
        return _with_change(setup, result, change, is_known=True)

    return [result if result.error else changed(result) for result in results]


def _draws_of(result: SampleResult) -> tuple[Draw, ...]:
    return result.as_draw(), *result.draws, *result.rechecks


def _with_change(setup: Setup, result: SampleResult, change: SampleChange, *, is_known: bool) -> SampleResult:
    """The result, with the outcome that `change` gives it."""
    key = result.sample.sample_id
    if change.status in ("fell", "suspect") or change.faulty_draws:
        outcome = "failed"
    elif not result.falls_short:
        outcome = "passed"
    elif key in setup.must_pass:
        outcome = "failed"
    else:
        is_known = is_known and change.status not in ("flaky", "noise")
        outcome = "known" if is_known or key in setup.known_failures else "flaky"
    return result.model_copy(update={"change": change, "outcome": outcome})
