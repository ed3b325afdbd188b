"""What the app under test spent: on one answer, and over a run."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from .frozen import Frozen
from .prices import CURRENCY, listed_cost
from .util.json_data import field
from .util.text import clip

# The names that LLM libraries give the figures.
_INPUT = ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "promptTokenCount")
_OUTPUT = ("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "candidatesTokenCount")
_TOTAL = ("total_tokens", "tokens", "totalTokens", "totalTokenCount")
_COST = ("cost", "total_cost", "total_price", "totalCost")
_LARGEST = 1e15

# A latency that moved by less than this share, or these seconds, is taken for the same.
_NOISE_SHARE, _NOISE_SECONDS = 0.25, 0.1


class AppUsage(Frozen):
    """The tokens and money of one answer. A figure that the app did not report is None, never 0."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None  # in all
    cost: float | None = None
    currency: str = ""


class AppFigures(Frozen):
    """A run's latency in seconds, and its mean tokens and money a question. Budgets have the same names."""

    latency_p50: float | None = None
    latency_p95: float | None = None
    tokens: float | None = None
    output_tokens: float | None = None  # only where no total is reported, as by RAGFlow. It has no budget.
    cost: float | None = None
    currency: str = ""  # several, with commas between, if the costs cannot be added up
    answers: int = 0
    # How many of the answers came with each figure.
    with_tokens: int = 0
    with_cost: int = 0

    def for_baseline(self, stored: "AppFigures | None") -> Self:
        """These figures in few digits, and with the `stored` latencies where only noise moved them."""
        figures = {name: float(f"{value:.6g}") for name, value in self if isinstance(value, float)}
        for name in figures.keys() & {"latency_p50", "latency_p95"}:
            old, new = getattr(stored, name, None), round(figures[name], 3)
            is_noise = old is not None and abs(new - old) < max(_NOISE_SECONDS, _NOISE_SHARE * old)
            figures[name] = old if old is not None and is_noise else new
        return self.model_copy(update=figures)


def read_usage(*holders: Any) -> AppUsage | None:
    """Each figure from the first holder that has it. A bare number is the tokens in all."""
    sent, received, tokens = (_figure(holders, names) for names in (_INPUT, _OUTPUT, _TOTAL))
    if tokens is None:
        tokens = number(holders[0]) if sent is None or received is None else sent + received
    cost = _figure(holders, _COST)
    if all(figure is None for figure in (sent, received, tokens, cost)):
        return None
    currency = next((name for holder in holders if isinstance(name := field(holder, "currency"), str)), "")
    return AppUsage(
        input_tokens=_whole(sent),
        output_tokens=_whole(received),
        tokens=_whole(tokens),
        cost=cost,
        currency="" if cost is None else clip(currency, 12),
    )


def priced(usage: AppUsage | None, model: object) -> AppUsage | None:
    """The usage at the model's list price, unless the app gave a cost of its own."""
    if usage and usage.cost is None and isinstance(model, str):
        read, written = usage.input_tokens, usage.output_tokens
        if read and written is not None and (cost := listed_cost(model, "", read, written)):
            return usage.model_copy(update={"cost": cost, "currency": CURRENCY})
    return usage


def model_named_in(*holders: Any) -> object:
    names = (field(holder, key) for holder in holders for key in ("model", "model_name"))
    return next((name for name in names if isinstance(name, str)), None)


def number(value: Any) -> float | None:
    """An amount, which may be written as text. Anything else counts as not reported."""
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(found := float(value)) and 0 <= found < _LARGEST:
            return found
    return None


def _figure(holders: Sequence[Any], names: Sequence[str]) -> float | None:
    found = (number(field(holder, name)) for holder in holders for name in names)
    return next((figure for figure in found if figure is not None), None)


def _whole(figure: float | None) -> int | None:
    return None if figure is None else round(figure)
