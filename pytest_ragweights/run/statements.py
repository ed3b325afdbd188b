"""Deciding each sample's wrong statements against the baseline, by drawing its suspects again."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from ..compare.baselines import differences
from ..compare.pairing import FEW_CHANGES, Pairing, is_varied
from ..compare.statements import (
    HALF_SHARE,
    Tally,
    confirm,
    evidence_needed,
    has_next_to_no_contradictions,
    with_outcomes,
)
from ..core.draws import Draw
from ..core.results import SampleResult, Setup
from ..core.samples import Sample
from ..core.statements import ShownStatement, Standing
from ..metrics.statements import is_alike, may_be_new
from .redraws import FIRST_RECHECK, Ask, draw_again

# Tells the known statements from the new in each draw, which comes with its number and the baseline's draws.
Match = Callable[[Sequence[tuple[SampleResult, int, Sequence[Draw]]]], Sequence[SampleResult]]

_PROBES = 6  # other samples, which are asked again to see whether the app only repeats itself


class StatementGate:
    def __init__(self, pairing: Pairing, setup: Setup) -> None:
        """`pairing` has the baseline and the whole dataset. One that cannot be compared holds no row."""
        self._setup = setup
        keys = () if any(differences(*pairing.sides)) else pairing.same_rows
        self._earlier = {key: old.every_draw for key in keys if (old := pairing.old[key]).wrong is not None}
        wrong = ([draw.wrong or () for draw in draws] for draws in self._earlier.values())
        self._needed = evidence_needed(wrong, setup.regression.alpha * HALF_SHARE)

    def is_suspect(self, result: SampleResult) -> bool:
        """Whether its outcome may depend on the judge, on more draws, or on the other samples."""
        earlier = self._earlier.get(result.sample.sample_id)
        return bool(earlier and not result.error and may_be_new(result, earlier))

    def decide(self, results: Sequence[SampleResult], ask: Ask, match: Match) -> list[SampleResult]:
        """The first draws' results, with the standing of each wrong statement. A confirmed one fails."""
        by_id = {r.sample.sample_id: r for r in self._matched(results, [1] * len(results), match)}
        suspects = {key: new for key, result in by_id.items() if (new := _new_in(result))}
        if suspects and self._setup.mode == "online":
            self._redraw(by_id, suspects, ask, match)
        elif suspects:
            self._decide_alone(by_id, suspects)
        return with_outcomes(by_id.values())

    def _redraw(
        self,
        results: dict[str, SampleResult],
        suspects: Mapping[str, Sequence[ShownStatement]],
        ask: Ask,
        match: Match,
    ) -> None:
        drawn: dict[tuple[str, int], SampleResult] = {}

        def ask_and_match(draws: Sequence[tuple[Sample, int]]) -> Sequence[SampleResult]:
            new = [(sample, number) for sample, number in draws if (sample.sample_id, number) not in drawn]
            matched = self._matched(ask(new), [number for _, number in new], match)
            drawn.update(zip(((sample.sample_id, number) for sample, number in new), matched, strict=True))
            return [drawn[sample.sample_id, number] for sample, number in draws]

        tallies = {key: Tally(len(self._earlier[key]), 1, 0) for key in suspects}
        confirmed, wanted = confirm(tallies, self._needed, lambda key: results[key].sample.family)
        while wanted:
            counts = {key: len(results[key].rechecks) + more for key, more in wanted.items()}
            again = draw_again([results[key] for key in counts], counts, ask_and_match, "rechecks")
            results.update((result.sample.sample_id, result) for result in again)
            hits = Counter(key for (key, _), draw in drawn.items() if self._repeats(suspects[key], draw))
            tallies = {
                key: Tally(tally.clean, 1 + hits[key], len(results[key].rechecks) - hits[key])
                for key, tally in tallies.items()
                if not results[key].error
            }
            confirmed, wanted = confirm(tallies, self._needed, lambda key: results[key].sample.family)
        copied = {key: suspects[key] for key in confirmed if self._is_copied(results[key])}
        unsure = copied.keys() - self._standing_alone(results, copied)
        if unsure and self._caches_answers(results, suspects, ask):
            tallies = {key: tally for key, tally in tallies.items() if key not in unsure}
        for key, (_, made, missed) in tallies.items():
            standing: Standing = "confirmed" if key in confirmed else "flaky"
            results[key] = _with_standing(results[key], suspects[key], standing, (made, made + missed))

    def _repeats(self, suspected: Sequence[ShownStatement], draw: SampleResult) -> bool:
        """Whether a draw bears the suspicion out. Any new fault does, in a sample that never had one."""
        is_prone = any(earlier.wrong for earlier in self._earlier[draw.sample.sample_id])
        return any(not is_prone or any(is_alike(s, found) for s in suspected) for found in _new_in(draw))

    def _decide_alone(
        self, results: dict[str, SampleResult], suspects: Mapping[str, Sequence[ShownStatement]]
    ) -> None:
        for key in self._standing_alone(results, suspects):
            contradictions = [found for found in suspects[key] if found.fault != "unbacked"]
            results[key] = _with_standing(results[key], contradictions, "confirmed", (1, 1))

    def _standing_alone(
        self, results: Mapping[str, SampleResult], suspects: Mapping[str, Sequence[ShownStatement]]
    ) -> set[str]:
        """The suspects that fail with no other draw: by a contradiction, where those are no noise."""
        keys = {key for key, found in suspects.items() if any(s.fault != "unbacked" for s in found)}
        if not keys or self._setup.keyless_version:
            return keys
        sides = [
            (
                earlier[0].wrong or (),
                results[key].wrong_statements if key in results else earlier[0].wrong or (),
            )
            for key, earlier in self._earlier.items()
        ]
        return keys if has_next_to_no_contradictions(sides, len(self._changed(results))) else set()

    def _caches_answers(
        self, results: Mapping[str, SampleResult], suspects: Collection[str], ask: Ask
    ) -> bool:
        """Whether answers differ from run to run but not within one, so that a redraw confirms nothing."""
        others = [results[key] for key in self._changed(results) if key not in suspects]
        if len(others) <= FEW_CHANGES or not all(self._is_copied(results[key]) for key in suspects):
            return False
        again = ask([(result.sample, FIRST_RECHECK) for result in others[:_PROBES]])
        return not any(is_varied([a.as_draw(), b.as_draw()]) for a, b in zip(others, again, strict=False))

    def _changed(self, results: Mapping[str, SampleResult]) -> list[str]:
        scored = (key for key, result in results.items() if key in self._earlier and not result.error)
        return [key for key in scored if is_varied([self._earlier[key][0], results[key].as_draw()])]

    @staticmethod
    def _is_copied(result: SampleResult) -> bool:
        return not is_varied([result.as_draw(), *result.rechecks])

    def _matched(
        self, results: Sequence[SampleResult], numbers: Sequence[int], match: Match
    ) -> list[SampleResult]:
        asked = {
            index: (result, numbers[index], self._earlier[result.sample.sample_id])
            for index, result in enumerate(results)
            if self.is_suspect(result)
        }
        matched = dict(zip(asked, match(list(asked.values())), strict=True))
        return [matched.get(index, result) for index, result in enumerate(results)]


def _new_in(result: SampleResult) -> list[ShownStatement]:
    return [] if result.error else [found for found in result.wrong_statements if found.standing == "new"]


def _with_standing(
    result: SampleResult, decided: Collection[ShownStatement], standing: Standing, draws: tuple[int, int]
) -> SampleResult:
    update = {"standing": standing, "draws": draws}
    wrong = tuple(s.model_copy(update=update) if s in decided else s for s in result.wrong or ())
    return result.model_copy(update={"wrong": wrong})
