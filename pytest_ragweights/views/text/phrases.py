"""Lines that the terminal, the failures and the Markdown summaries share."""

from collections.abc import Sequence
from statistics import fmean

from ...core.draws import NO_ANSWER, SampleChange
from ...core.errors import first_few
from ...core.results import Run, SampleResult, Setup, Totals, Usage
from ...core.util.text import clip, counted
from ..figures import judge_cost, tally_phrases
from ..run_view import RunView, caveat_marks
from ..words import Phrase

SIGNS = {"passed": "✅", "failed": "❌", "error": "⚠️", "warn": "⚠️"}
NO_BASELINE = "no baseline yet, so the thresholds decide: store one with --rag-update-baseline"
_TALLIED = {"error": "not scored", "deselected": "deselected or skipped", "notRun": "not run"}
_MOST_NAMED = 10
_MOST_DRAWS_SHOWN = 6


def judge_phrase(setup: Setup) -> str:
    parts = []
    if setup.judge_model:
        method = "compact " if setup.judge_method == "compact" else ""
        in_english = sum(use.status == "skipped" for use in setup.prompts)
        prompts = f"{method}{setup.judge_language} prompts" + f", {in_english} in English" * bool(in_english)
        kind = "a smoke check, not an LLM" if setup.keyless_version else prompts
        repeats = f", {setup.repeats} repeats" if setup.repeats > 1 else ""
        parts.append(f"judge {setup.judge_model} ({kind}{repeats})")
    if setup.embedding_model:
        parts.append(f"embeddings {setup.embedding_model}")
    return ", ".join(parts) or "no judge needed"


def verdict_phrase(run: Run) -> str:
    view = RunView(run)
    return f"{view.headline.brief}" + f" ({NO_BASELINE})" * view.lacks_baseline


def headline(run: Run) -> str:
    """A run's verdict, with its caveats."""
    return "; ".join([verdict_phrase(run), *caveat_phrases([run])])


def caveat_phrases(runs: Sequence[Run]) -> list[str]:
    marks = [*caveat_marks(runs)]
    overruled, lapsed = sum(len(run.overruled) for run in runs), sum(len(run.lapsed) for run in runs)
    marks += [Phrase(key, n) for key, n in (("overruledCount", overruled), ("lapsedCount", lapsed)) if n]
    return [*map(str, marks)]


def caveat_lines(run: Run) -> list[str]:
    """The samples that the headline only counts."""
    return [str(line.text) for line in RunView(run).caveats if line.subset.startswith("caveat:failing")]


def counts_phrase(run: Run) -> str:
    samples = counted(run.counts.total_samples, "sample")
    if run.slice:
        samples += f" of {run.slice.dataset_samples:,}, where {clip(', '.join(run.slice.where), 200)}"
    return f"{samples}: " + ", ".join(f"{n:,} {_TALLIED.get(name, name)}" for name, n in RunView(run).tally)


def tally_lines(totals: Totals) -> list[str]:
    return [*map(str, tally_phrases(totals))]


def usage_phrase(usage: Usage) -> str:
    parts = [counted(usage.chat_requests, "chat request")]
    if usage.embedding_requests:
        parts.append(counted(usage.embedding_requests, "embedding request"))
    if usage.retries:
        parts.append(f"{usage.retries:,} of them retries")
    parts.append(counted(usage.cache_hits, "cache hit"))
    if usage.input_tokens or usage.output_tokens or usage.embedding_tokens:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        read = usage.input_tokens + usage.embedding_tokens
        parts.append(f"{read:,} tokens in{cached}, {usage.output_tokens:,} out")
    if usage.cost is not None or usage.unpriced_requests:
        parts.append(f"cost {cost_phrase(usage)}")
    return ", ".join(parts)


def cost_phrase(usage: Usage) -> str:
    if usage.cost is None:
        return "unknown" if usage.unpriced_requests else "nothing"
    rest = f" and {counted(usage.unpriced_requests, 'request')} at an unknown price"
    return judge_cost(usage) + rest * bool(usage.unpriced_requests)


def prompts_phrase(setup: Setup) -> str:
    """A phrase on the prompts in use. It is empty where each is the method's own English one, as asked."""
    names: dict[str, list[str]] = {"applied": [], "stale": [], "skipped": []}
    for use in setup.prompts:
        names.get(use.status, []).append(f"{use.metric}__{use.prompt_attr}")
    if not any(names.values()):
        return ""
    parts = [f"{setup.judge_language} prompts: {len(names['applied']) + len(names['stale'])} applied"]
    for status, label in (("stale", "stale"), ("skipped", "skipped, so in English")):
        if names[status]:
            parts.append(f"{len(names[status])} {label} ({', '.join(names[status])})")
    return "; ".join(parts)


def redraw_lines(run: Run) -> list[str]:
    """The lines on what was asked again. There are none where no sample was in doubt."""
    lines = [f"asked again: {asked}"] if (asked := RunView(run).asked_again) else []
    for status, label in (("fell", "confirmed worse than the baseline"), ("flaky", "flaky")):
        found = [(r, r.change) for r in run.samples if r.change and r.change.status == status]
        names = [f"{clip(r.sample.sample_id, 60)} ({_draws(r, change)})" for r, change in found]
        if names:
            lines.append(f"{label}: {first_few(names, _MOST_NAMED)}")
    return lines


def _draws(result: SampleResult, change: SampleChange) -> str:
    if change.status == "flaky" and result.unmet:
        return f"missed {result.unmet[0].column} in some draws"
    if change.status == "flaky":
        was = f"was {fmean(change.before):.2f}, now " if change.before else ""
        # The count of flaky samples leaves out those that met their thresholds.
        return (
            was
            + _listed(change.after)
            + ("" if result.outcome == "flaky" else f"; counts as {result.outcome}")
        )
    if unmet := [name for name in change.new_misses if name != NO_ANSWER]:
        return f"{unmet[0].partition(':')[0]} is not met"
    return f"{fmean(change.before):.2f} → {fmean(change.after):.2f}"


def _listed(scores: Sequence[float]) -> str:
    if len(scores) > _MOST_DRAWS_SHOWN:
        return f"{min(scores):.2f} to {max(scores):.2f} in {len(scores)} draws"
    return " / ".join(f"{score:.2f}" for score in scores)
