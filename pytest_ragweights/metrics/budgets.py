"""The app's latency, tokens and money over a run, held to the scenario's `budgets`."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from ..core.app_usage import AppFigures, AppUsage
from ..core.results import Check, Outcome, SampleResult, Setup, Threshold
from ..core.scenario import Scenario

# Money a question can be smaller than any fixed tolerance.
_RELATIVE_TOLERANCE = 1e-9


def budgets_of(scenario: Scenario) -> dict[str, Threshold]:
    budgets = {
        name: Threshold(value=limit, source=scenario.place("budgets", name))
        for name, limit in scenario.budgets
        if limit is not None
    }
    if budgets and scenario.mode != "online":
        problem = "no app is asked in offline mode, so nothing is measured. Set `mode: online`, or remove it."
        raise scenario.error(("budgets",), problem)
    return budgets


class Spent(NamedTuple):
    """The fields of a SampleResult that say what the app spent."""

    latency: float | None
    waited: float | None
    app_usage: AppUsage | None


def app_figures(results: Sequence[SampleResult | Spent]) -> AppFigures | None:
    """The app's latency, tokens and cost, or None if no app was asked.

    Every question counts alike, whatever its document weighs.
    """
    answered = [result for result in results if result.latency is not None]
    # Left out, a question that timed out would make the app look faster.
    seconds = sorted(s for r in results if (s := r.waited if r.latency is None else r.latency) is not None)
    if not seconds:
        return None
    usages = [result.app_usage for result in answered if result.app_usage]
    tokens = [usage.tokens for usage in usages if usage.tokens is not None]
    written = [usage.output_tokens for usage in usages if usage.output_tokens is not None]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    currencies = sorted({usage.currency.upper() for usage in usages} - {""})
    return AppFigures(
        latency_p50=median(seconds),
        latency_p95=seconds[math.ceil(len(seconds) * 95 / 100) - 1],
        tokens=fmean(tokens) if tokens else None,
        output_tokens=fmean(written) if written and not tokens else None,
        cost=fmean(costs) if costs and len(currencies) < 2 else None,
        currency=", ".join(currencies),
        answers=len(answered),
        with_tokens=len(tokens),
        with_cost=len(costs),
    )


def check_budgets(setup: Setup, results: Sequence[SampleResult]) -> tuple[Check, ...]:
    """Check each budget. It is an error unless every answer came with its figure."""
    figures = app_figures(results) or AppFigures()
    reported = {"tokens": figures.with_tokens, "cost": figures.with_cost}
    checks = []
    for name, budget in setup.budgets.items():
        value = getattr(figures, name) if reported.get(name, figures.answers) == figures.answers else None
        outcome: Outcome = "error"
        if value is not None:
            outcome = "passed" if value <= budget.value * (1 + _RELATIVE_TOLERANCE) else "failed"
        if outcome == "passed" and name not in reported and _rests_on_a_timeout(name, results):
            value, outcome = None, "error"
        checks.append(Check(name=name, value=value, threshold=budget, is_ceiling=True, outcome=outcome))
    return tuple(checks)


def _rests_on_a_timeout(name: str, results: Sequence[SampleResult]) -> bool:
    """Whether a figure includes a time-out, and so is only a lower bound."""
    late = sum(result.waited is not None for result in results)
    asked = late + sum(result.latency is not None for result in results)
    return late * 2 >= asked if name == "latency_p50" else late * 20 > asked
