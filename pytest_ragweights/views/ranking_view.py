"""What a ranking shows, concludes and warns of, in no language and no layout."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..core.ranking import Ranking, Variant, settings_text
from ..core.results import WEIGHTED_SCORE, MetricInfo
from ..core.util.text import clip, plain_number
from .figures import money
from .words import Line, MetricName, Phrase, Score, Words, listed

_MOST_NAMED = 8


class Column(NamedTuple):
    """A figure of each variant."""

    name: str  # for text, where a page has `title`
    title: Words
    cells: list[Words | Score]  # empty where a variant has none


def columns(ranking: Ranking, *, has_remarks: bool = False) -> list[Column]:
    """The figures that some variant has. A layout that shows `remarks_on` has the interval there."""

    def column(name: str, title: Words, cell: Callable[[Variant], Words | Score]) -> Column:
        return Column(name, title, [*map(cell, ranking.variants)])

    def metric(info: MetricInfo) -> Column:
        arrow = "" if info.higher_is_better else " ↓"
        title = Phrase("{0}{1}", MetricName(info.name), arrow)
        return column(info.name + arrow, title, lambda variant: _score(variant.metrics.get(info.name)))

    differs = any(v.paired_score not in (None, v.weighted_score) for v in ranking.variants)
    every = [
        column(WEIGHTED_SCORE, MetricName(WEIGHTED_SCORE), lambda v: _score(v.weighted_score)),
        column("paired_score", Phrase("pairedScore"), lambda v: _score(v.paired_score) if differs else ""),
        column("vs best", Phrase("fromBest"), lambda v: _score(v.difference, is_change=True)),
        column("interval", Phrase("interval"), lambda v: "" if has_remarks else _interval(v)),
        *map(metric, ranking.metrics),
        column(
            "unmet expectations",
            Phrase("unmetColumn"),
            lambda v: "" if v.unmet_expectations is None else f"{v.unmet_expectations:,}",
        ),
        column("latency", Phrase("app_latency_p50"), lambda v: duration(v.latency_p50)),
        column("cost", Phrase("app_cost"), _cost_of),
    ]
    return [column for column in every if any(column.cells)]


def remarks_on(ranking: Ranking, place: int) -> dict[str, list[Phrase]]:
    """What a page, which has the room, says under one variant's cells. By the column's name."""
    variant = ranking.variants[place]
    overruled = Phrase("overruledIn", variant.overruled, Score(variant.judge_weighted_score))
    lapsed = Phrase("lapsedCount", variant.lapsed_overrules)
    ends = [Score(end, is_change=True) for end in variant.interval or ()]
    return {
        "vs best": [Phrase("{0} … {1}", *ends)] * bool(ends),
        WEIGHTED_SCORE: [overruled] * bool(variant.overruled) + [lapsed] * bool(variant.lapsed_overrules),
        "latency": [Phrase("quickest")] * (place == ranking.quickest),
        "cost": [Phrase("cheapest")] * (place == ranking.cheapest),
    }


def conclusion(ranking: Ranking) -> Line:
    """What to choose, or why nothing can be. `brief` and `details` say in two parts what `text` says."""
    variants, best = ranking.variants, variant_name(ranking, 0)
    tied = [f"#{place + 1}" for place, variant in enumerate(variants) if variant.standing == "tied"]
    if ranking.not_ranked:
        why = Phrase(ranking.not_ranked, clip("; ".join(ranking.judge_differences), 600))
        return Line("warn", Phrase("notRankedBecause", why), Phrase("standing_unranked"), [why])
    if variants[0].standing == "failed":
        return Line("error", Phrase("noneRanked"), Phrase("allFailed"))
    if ranking.winner is not None:
        brief, why = Phrase("winner", best), Phrase("winnerWhy")
        return Line("passed", Phrase("{0}. {1}", brief, why), brief, [why])
    if not tied:
        return Line("warn", Phrase("aloneWhy", best), Phrase("alone"), [Phrase("aloneWhy", best)])
    why = Phrase("noWinnerWhy", listed(tied, _MOST_NAMED), best)
    return Line("warn", Phrase("titled", Phrase("noWinner"), why), Phrase("noWinner"), [why])


def tie_breaks(ranking: Ranking) -> Iterator[Phrase]:
    if (place := ranking.quickest) is not None:
        yield Phrase(
            "quickestOf", variant_name(ranking, place), duration(ranking.variants[place].latency_p50)
        )
    if (place := ranking.cheapest) is not None:
        yield Phrase("cheapestOf", variant_name(ranking, place), _cost_of(ranking.variants[place]))


def warnings(ranking: Ranking) -> Iterator[Line]:
    for place, variant in enumerate(ranking.variants):
        if variant.standing == "failed":
            yield Line(
                "error", Phrase("variantFailed", variant_name(ranking, place), clip(variant.error, 600))
            )
        if variant.overruled:
            own = Score(variant.judge_weighted_score)
            yield Line("warn", Phrase("variantOverruled", variant.overruled, place + 1, own))
        if variant.lapsed_overrules:
            yield Line("warn", Phrase("variantLapsed", variant.lapsed_overrules, place + 1))
    flags = (
        (
            ranking.paired_samples < ranking.fewest_differences,
            Phrase("tooFewToTell", ranking.fewest_differences),
        ),
        *((True, Phrase("idleSetting", clip(key, 120))) for key in ranking.idle_settings),
        (ranking.left_out_samples, Phrase("leftOutOfRanking", ranking.left_out_samples)),
        (ranking.reweighed, Phrase("reweighed")),
        (ranking.endpoints_differ, Phrase("endpointsDiffer")),
        (ranking.smoke_check, Phrase("smokeJudge")),
    )
    yield from (Line("warn", words) for applies, words in flags if applies)


def method(ranking: Ranking) -> Iterator[Phrase]:
    if ranking.fewest_differences:
        yield Phrase("rankingMethod", ranking.paired_samples, f"{100 * (1 - ranking.alpha):g}")


def duration(seconds: float | None) -> Words:
    if seconds is None:
        return ""
    if seconds >= 1:
        return Phrase("seconds", f"{seconds:.2f}")
    return Phrase("milliseconds", plain_number(1000 * seconds, 3))


def _score(value: float | None, *, is_change: bool = False) -> Score | str:
    return "" if value is None else Score(value, is_change)


def _interval(variant: Variant) -> str:
    return f"[{variant.interval[0]:+z.3f}, {variant.interval[1]:+z.3f}]" if variant.interval else ""


def _cost_of(variant: Variant) -> Words:
    if variant.cost is not None:
        return clip(money(variant.cost, variant.currency), 40)
    return "" if variant.tokens is None else Phrase("someTokens", round(variant.tokens))


def variant_name(ranking: Ranking, place: int) -> str:
    variant = ranking.variants[place]
    return f"#{place + 1} ({clip(settings_text(variant.settings) or variant.run_id or '', 200)})"
