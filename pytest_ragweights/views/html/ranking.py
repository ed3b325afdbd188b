"""The page of a sweep, or of several compared runs: the ranking, its plots, and every sample's answers."""

from collections.abc import Sequence
from html import escape
from typing import Any

from ...compare.ranking import Ranked
from ...core.ranking import short_names, value_text
from ...core.results import Run, SampleResult
from ...metrics.language.sentences import is_mostly_chinese
from ..ranking_view import (
    columns,
    conclusion,
    duration,
    method,
    remarks_on,
    tie_breaks,
    variant_name,
    warnings,
)
from ..text.ranking import ranking_text
from .page import offline_page
from .sample_data import Texts

MOST_SAMPLES = 1000

_STYLES = ("theme.css", "parts.css", "report.css", "ranking.css")
_SCRIPTS = (
    "parts.js",
    "drawer.js",
    "ranking-plots.js",
    "ranking-grid.js",
    "ranking.js",
)


def render_ranking(ranked: Ranked, reports: Sequence[str | None]) -> str:
    """The ranking's page. `reports` has the address of each variant's own report."""
    ranking = ranked.ranking
    names = short_names(ranking.keys)
    rows = _rows(
        [
            None if v.standing == "failed" else run
            for v, run in zip(ranking.variants, ranked.runs, strict=True)
        ]
    )
    texts = Texts()  # variants share most answers and contexts
    samples = [_sample(results, texts) for results in rows[:MOST_SAMPLES]]
    data = {
        # A run's folder is a path of this machine, and the page gets passed around.
        "ranking": ranking.model_dump(mode="json", exclude={"variants": {"__all__": {"run"}}}),
        "keys": [{"key": key, "name": name} for key, name in names.items()],
        "values": [
            [value_text(variant.settings[key]) if key in variant.settings else None for key in names]
            for variant in ranking.variants
        ],
        "conclusion": conclusion(ranking),
        "tie_breaks": [*tie_breaks(ranking)],
        "warnings": [*warnings(ranking)],
        "method": [*method(ranking)],
        "columns": columns(ranking, has_remarks=True),
        "variants": [
            {"name": variant_name(ranking, place), "remarks": remarks_on(ranking, place)}
            for place in range(len(ranking.variants))
        ],
        "reports": reports,
        "samples": samples,
        "sample_count": len(rows),
        "texts": list(texts),
        "language": "zh" if is_mostly_chinese(" ".join(s["question"] for s in samples[:200])) else "en",
    }
    fallback = f'<pre class="scroller">{escape(ranking_text(ranking))}</pre>'
    return offline_page(ranking.scenario_name, fallback, data, _STYLES, _SCRIPTS)


def _rows(runs: Sequence[Run | None]) -> list[list[SampleResult | None]]:
    """Each sample's result in each run. Those whose scores differ most come first."""
    rows: dict[tuple[str, str], list[SampleResult | None]] = {}
    for place, run in enumerate(runs):
        for result in run.samples if run else ():
            key = result.sample.sample_id, "".join(result.sample.question.split())
            rows.setdefault(key, [None] * len(runs))[place] = result

    def order(results: list[SampleResult | None]) -> tuple[float, float]:
        scores = [r.weighted_score for r in results if r and r.weighted_score is not None] or [0]
        return min(scores) - max(scores), max(scores)

    return sorted(rows.values(), key=order)


def _sample(results: Sequence[SampleResult | None], texts: Texts) -> dict[str, Any]:
    def cell(result: SampleResult) -> dict[str, Any]:
        return {
            "score": result.weighted_score,
            "metrics": {name: result.value(name) for name in result.metrics},
            "error": result.error,
            "unmet": [expectation.column for expectation in result.unmet],
            "overruled": [
                [name, m.judge_value, m.overrule.note] for name, m in result.metrics.items() if m.overrule
            ],
            "latency": duration(result.latency),
            "answer": texts[result.sample.answer],
            "contexts": [[texts[c.doc_name], texts[c.text]] for c in result.sample.contexts],
        }

    sample = next(result.sample for result in results if result)
    return {
        "id": sample.sample_id,
        "question": sample.question,
        "history": [(turn.role, turn.content) for turn in sample.history],
        "ground_truth": sample.ground_truth,
        "doc_name": sample.doc_name,
        "cells": [result and cell(result) for result in results],
    }
