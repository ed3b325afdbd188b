"""Asking again: for a baseline, for a suspect sample, and for an unclear drop."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ..compare.baselines import as_baseline
from ..compare.comparison import compare
from ..compare.pairing import Pairing, is_varied
from ..compare.sample_changes import SampleComparer, as_new_baseline, with_changes
from ..compare.statements import with_outcomes
from ..core.baseline import Baseline
from ..core.comparison import Comparison
from ..core.errors import InputError
from ..core.results import SampleResult, Setup
from ..core.samples import Sample

# Gives the result of each sample's draw with that number. The same number always gives the same result.
Ask = Callable[[Sequence[tuple[Sample, int]]], Sequence[SampleResult]]

FIRST_RECHECK = 101  # rechecks were picked for being low, so they share no number with the suite's draws
_DRAWS_IF_STEADY = 2
_SPARE_DRAWS = 2  # of one sample, in place of those that end in an error


def planned_draws(setup: Setup) -> int:
    """The draws that every sample gets, whatever they show."""
    return min(_DRAWS_IF_STEADY, _baseline_draws(setup))


def _baseline_draws(setup: Setup) -> int:
    is_of_use = setup.fails_on_regression or setup.finds_statements
    keeps_several = is_of_use and setup.baseline_use == "stored" and setup.mode == "online"
    return setup.regression.draws if keeps_several else 1


def draw_for_baseline(setup: Setup, results: Sequence[SampleResult], ask: Ask) -> list[SampleResult]:
    """The results with the further draws that a baseline keeps. An app that never varies is asked twice."""

    def drawn(results: Sequence[SampleResult], count: int) -> list[SampleResult]:
        return draw_again(
            results, {r.sample.sample_id: count - 1 for r in results if not r.error}, ask, "draws"
        )

    results = drawn(results, planned_draws(setup))
    if any(is_varied((result.as_draw(), *result.draws)) for result in results if result.draws):
        results = drawn(results, _baseline_draws(setup))
    decided = as_new_baseline(setup, results) if setup.fails_on_regression or setup.must_pass else results
    return [
        new if setup.fails_on_regression or (new.change and new.change.faulty_draws) else old
        for old, new in zip(results, decided, strict=True)
    ]


def recheck_suspects(
    comparer: SampleComparer, results: Sequence[SampleResult], ask: Ask
) -> list[SampleResult]:
    """The results, decided against the baseline. Each suspect is drawn until it is confirmed or cleared."""
    while wanted := comparer.wanted(results):
        results = draw_again(results, wanted, ask, "rechecks")
    return with_outcomes(comparer.compare(results))


def redraw_until_clear(
    baseline: Baseline, setup: Setup, results: Sequence[SampleResult], ask: Ask
) -> tuple[Comparison, Sequence[SampleResult]]:
    """Compare, and draw the whole suite again while its drop is unclear. Raises InputError if that fails."""
    while (comparison := compare(baseline, setup, results)).draws_wanted:
        unpaired = {*comparison.added, *comparison.edited, *comparison.unscored, *comparison.rescored}
        scored = [result for result in results if result.sample.sample_id not in unpaired]
        drawn = draw_again(
            scored, {r.sample.sample_id: comparison.draws_wanted - 1 for r in scored}, ask, "draws"
        )
        errors = [result for result in drawn if result.error]
        allowed = (1 - setup.thresholds.coverage.value) * len(results)
        if len(errors) > min(allowed, len(drawn) / 2) or any(result.judge_stopped for result in errors):
            raise InputError(
                f"not compared with the baseline: the change ({comparison.delta:+.4f}) is unclear, so the "
                f"suite was asked again, but {errors[0].sample.sample_id} {errors[0].error}"
            )
        by_id = {result.sample.sample_id: result for result in drawn if not result.error}
        results = [by_id.get(result.sample.sample_id, result) for result in results]
        # These draws may show what must never happen. Every other sample keeps the outcome that it has.
        pairing = Pairing.of(baseline, as_baseline(setup, results))
        again = zip(results, with_changes(pairing, setup, results), strict=True)
        results = [new if _has_fallen(new) and not _has_fallen(old) else old for old, new in again]
    return comparison, results


def _has_fallen(result: SampleResult) -> bool:
    return bool(result.change and result.change.status == "fell" and result.change.faulty_draws)


def draw_again(
    results: Sequence[SampleResult], counts: Mapping[str, int], ask: Ask, field: str
) -> list[SampleResult]:
    """The results, with `counts` draws in `field`. One that cannot be drawn so often becomes an error."""
    first = FIRST_RECHECK if field == "rechecks" else 2
    by_id = {result.sample.sample_id: result for result in results}
    drawn: dict[str, list[SampleResult]] = {key: [] for key in counts}

    def missing() -> Iterator[tuple[Sample, int]]:
        for key, so_far in drawn.items():
            errors = [draw for draw in so_far if draw.error]
            if len(errors) <= _SPARE_DRAWS and not any(draw.judge_stopped for draw in errors):
                numbers = range(first + len(so_far), first + counts[key] + len(errors))
                yield from ((by_id[key].sample, number) for number in numbers)

    while wanted := list(missing()):
        for draw in ask(wanted):
            drawn[draw.sample.sample_id].append(draw)
    for key, draws in drawn.items():
        scored = tuple(draw.as_draw() for draw in draws if not draw.error)
        is_whole = len(scored) == counts[key]
        by_id[key] = by_id[key].model_copy(update={field: scored}) if is_whole else _failed(by_id[key], draws)
    return list(by_id.values())


def _failed(result: SampleResult, draws: Sequence[SampleResult]) -> SampleResult:
    fault = max((draw for draw in draws if draw.error), key=lambda draw: draw.judge_stopped)
    error = f"could not be asked again: {fault.error}"
    update = {"outcome": "error", "error": error, "weighted_score": None, "checks": ()}
    return result.model_copy(update=update | {"judge_stopped": fault.judge_stopped})
