"""The level that someone last accepted, which small falls must not wear away, and a branch's new rows."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from ..core.baseline import Baseline, StoredSample
from ..core.expectations import FORBIDDING
from ..core.results import ROUNDING
from .baselines import differences, judge_changes, without_judged
from .identity import aligned, is_edited
from .pairing import Pairing, Weighing
from .rules import untouched_by_rules


def new_misses(
    line: StoredSample, earlier: Iterable[StoredSample] = (), kinds: tuple[str, ...] = FORBIDDING
) -> list[str]:
    """The expectations of these kinds that some draw of the line misses in a way that no earlier one did."""
    had = {name for old in earlier for draw in old.every_draw for name in draw.misses}
    names = {name for draw in line.every_draw for name in draw.misses if name.startswith(kinds)}
    return sorted({name.partition(":")[0] for name in names - had})


def fall_from_level(line: StoredSample, weighing: Weighing) -> float:
    """How far the line's weighted score lies under the one that was accepted."""
    if not line.accepted:
        return 0.0
    level, own = (
        [score for draw in draws if (score := weighing.score(draw.scores)) is not None]
        for draws in (line.accepted, line.every_draw)
    )
    return fmean(level) - fmean(own or [0]) if level else 0.0


def for_single_samples(baseline: Baseline, now: Baseline) -> Baseline:
    """What each sample is held to: the higher of its line and its level, or a new row's line on the branch.

    A new row's misses are left out, since its expectations hold until someone accepts them.
    """
    if not (baseline._on_branch or any(line.accepted for line in baseline.samples.values())):
        return baseline
    weighing = Weighing.of(now, among=baseline.metrics)
    lines = {
        key: line.at_level() if fall_from_level(line, weighing) > 0 else line
        for key, line in aligned(baseline, now).samples.items()
    }
    own = baseline._on_branch
    if own and own.rules == now.rules and not any(differences(own, now)):
        for key, line in aligned(own, now).samples.items():
            if key in now.samples and (key not in lines or is_edited(lines[key], now.samples[key])):
                lines[key] = line.with_draws([d.model_copy(update={"misses": ()}) for d in line.every_draw])
    return baseline.with_samples(lines)


def lowered_levels(earlier: Baseline, own: Baseline) -> Iterator[tuple[str, float, float]]:
    """Each metric whose accepted level is lower in `own`, with both levels. Two judges' do not compare."""
    earlier = untouched_by_rules(earlier, own)
    earlier = without_judged(earlier) if judge_changes(earlier, own) else earlier
    pairing = Pairing.of(earlier.at_level() or earlier, own.at_level() or own)
    for name, weight in pairing.weighing.metrics.items():
        if weight and (sides := [pair.shared[name] for pair in pairing.pairs if name in pair.shared]):
            before, after = (fmean(fmean(side[place]) for side in sides) for place in (0, 1))
            if (before - after) * pairing.weighing.direction(name) > ROUNDING:
                yield name, before, after
