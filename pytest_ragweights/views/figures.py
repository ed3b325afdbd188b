"""Thresholds, budgets and the app's latency, tokens and money, as every view words them."""

import json
from collections.abc import Iterator

from ..core.app_usage import AppFigures
from ..core.prices import CURRENCY
from ..core.results import TOLERANCE, Check, Totals, Usage
from ..core.util.text import plain_number
from .words import MetricName, Phrase, Score, Words, short

APP_FIGURES = ("latency_p50", "latency_p95", "tokens", "output_tokens", "cost")
_NOTICEABLE_SECONDS = 0.1


def check_phrase(check: Check) -> Phrase:
    subject: Words = MetricName(check.name)
    if check.doc_name:
        subject = Phrase("ofDocument", subject, short(check.doc_name))
    value, limit = check.value, check.threshold.value
    bound = f"{limit:.10g}", check.threshold.source
    if check.thin:
        return Phrase("thinThreshold", subject, *bound, *check.thin, check.name)
    if value is None:
        return Phrase("noValue", subject, *bound)
    if check.baseline is not None and (lower := check.lower_threshold) is not None:
        names = [] if check.doc_name is None else check.doc_name.split("=", int(check.is_group))
        scope = "groups" if check.is_group else "docs" if names else "scenario"
        keys = ["thresholds", scope, *(json.dumps(name, ensure_ascii=False) for name in names), check.name]
        line = f"{': {'.join(keys)}: {lower:g}" + "}" * (len(keys) - 1)
        return Phrase("baselineMisses", subject, Score(check.baseline), *bound, line)
    if check.outcome == "passed" and check.margin(value) < -TOLERANCE:
        return Phrase("missesByNoise", subject, Score(value), *bound)
    if check.outcome == "passed" or (value >= limit and not check.is_ceiling):
        return Phrase("meets", subject, Score(value), *bound)
    # Never "0.700 is below 0.7".
    digits = next((d for d in range(3, 10) if round(value, d) != round(limit, d)), 10)
    shown = Score(value) if digits == 3 else f"{value:.{digits}f}"
    return Phrase("above" if check.is_ceiling else "below", subject, shown, *bound)


def budget_phrase(check: Check, figures: AppFigures | None) -> Phrase:
    figures = figures or AppFigures()
    name, value, limit = check.name, check.value, check.threshold.value
    budget = plain_number(limit, 10), check.threshold.source
    if value is None:
        return Phrase("budgetUnknown", name, _why_unknown(name, figures), *budget)
    shown = amount(name, value, figures)
    if check.outcome == "passed":
        return Phrase("withinBudget", name, shown, *budget)
    if float(str(shown).split()[0].replace(",", "")) <= limit:  # never "2 s is over 2"
        shown = plain_number(value, 10)
    return Phrase("overBudget", name, shown, *budget)


def app_phrase(figures: AppFigures) -> Phrase:
    parts = [
        Phrase("namedFigure", Phrase(f"figure_{name}"), amount(name, value, figures), _share(name, figures))
        for name in APP_FIGURES
        if (value := getattr(figures, name)) is not None
    ]
    return Phrase("appFigures", parts)


def app_change(before: AppFigures | None, after: AppFigures | None) -> Phrase | None:
    """How the app's figures changed, if both sides asked an app. Negligible latencies are left out."""
    if before is None or after is None:
        return None
    parts = []
    for name in APP_FIGURES:
        old, new = getattr(before, name), getattr(after, name)
        is_latency = name.startswith("latency")
        is_instant = is_latency and max(old or 0, new or 0) < _NOTICEABLE_SECONDS
        if is_instant or (old is None and new is None):
            continue
        # A ratio of a few milliseconds would only show noise.
        has_ratio = old and new is not None and before.currency == after.currency and not is_latency
        moved = Phrase("fromTo", amount(name, old, before), amount(name, new, after))
        ratio = f" ({new / old - 1:+z.0%})" if has_ratio else ""
        parts.append(Phrase("namedFigure", Phrase(f"figure_{name}"), moved, ratio))
    return Phrase("appChange", parts) if parts else None


def amount(name: str, value: float | None, figures: AppFigures | None) -> Words:
    if value is None:
        return Phrase("notReported")
    if name.endswith("tokens"):
        return f"{value:,.0f}"
    if name == "cost":
        return money(value, figures.currency if figures else "")
    return Phrase("seconds", f"{value:.3f}" if value < 1 else f"{value:.2f}")


def money(cost: float, currency: str) -> str:
    return f"{plain_number(cost, 3)} {currency}".strip()


def judge_cost(usage: Usage) -> str:
    """Of the requests whose price is known."""
    if usage.cost is None:
        return ""
    shown = f"{usage.cost:.4f}" if usage.cost >= 0.001 else plain_number(usage.cost, 2)
    return f"{shown} {CURRENCY}" if usage.listed_requests else shown


def tally_phrases(totals: Totals) -> Iterator[Phrase]:
    """The two refusal rates, and how many expectations were met. A run may have neither."""
    if rates := totals.refusals:
        yield Phrase("wronglyAnswered", _rate(rates.answered, rates.should_decline))
        yield Phrase("wronglyDeclined", _rate(rates.declined, rates.should_answer))
    if counts := totals.expectations:
        met, total = sum(c.met for c in counts.values()), sum(c.total for c in counts.values())
        missed = [f"expect_{name} {c.total - c.met:,}" for name, c in counts.items() if c.met < c.total]
        yield Phrase("expectationsMetOf", met, total, Phrase("unmetAmong", missed) if missed else "")


def _rate(count: int, total: int) -> Phrase:
    if not total:
        return Phrase("noSuchRow")
    return Phrase("labelAndCount", Phrase("someOf", count, total), f"{count / total:.1%}")


def _share(name: str, figures: AppFigures) -> Words:
    reported = getattr(figures, f"with_{name}", figures.answers)
    return Phrase("someReported", reported, figures.answers) if reported < figures.answers else ""


def _why_unknown(name: str, figures: AppFigures) -> Phrase:
    if name.startswith("latency") or not figures.answers:
        return Phrase("tooManyLate" if figures.latency_p50 else "no_answer")
    missing = figures.answers - getattr(figures, f"with_{name}")
    if not missing:
        return Phrase("severalCurrencies", figures.currency)
    if name == "tokens" and figures.output_tokens is not None:
        return Phrase("onlyOutputTokens")
    return Phrase(f"unreported_{name}", figures.answers, missing)
