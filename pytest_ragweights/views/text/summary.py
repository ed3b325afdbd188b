"""A run's summary.md."""

from collections.abc import Sequence

from ...core.results import WEIGHTED_SCORE, Run, SampleResult
from ...core.util.text import clip, counted
from ...metrics.overrules import judge_weighted_score
from ..figures import app_phrase, budget_phrase, check_phrase
from ..run_view import RunView
from ..words import short
from .comparison import comparison_markdown
from .markup import code, escape, markdown_lines, markdown_table, number
from .overrules import overrule_lines, score_cell
from .phrases import (
    NO_BASELINE,
    caveat_lines,
    counts_phrase,
    headline,
    judge_phrase,
    prompts_phrase,
    redraw_lines,
    tally_lines,
    usage_phrase,
)

_MOST_GROUPS = 20


def render_summary(run: Run) -> str:
    facts = {
        "run_id": run.run_id,
        "mode": run.mode,
        "total_samples": run.counts.total_samples,
        "valid_samples": run.counts.valid_samples,
        "invalid_samples": run.counts.invalid_samples,
        "judge_model": run.judge_model or "n/a",
        "embedding_model": run.embedding_model or "n/a",
        "judge_language": run.judge_language,
        **({"judge_method": run.judge_method} if run.judge_method != "ragas" else {}),
        "status": run.status,
        "verdict": run.verdict,
    }
    lines = [f"# {escape(run.scenario_name)}", ""]
    if (said := headline(run)) != run.verdict:
        lines += [f"**{escape(said)}**", ""]
    lines += [*found, ""] if (found := markdown_lines(RunView(run).statements)) else []
    lines += [f"- {name}: {code(str(value))}" for name, value in facts.items()]
    lines += ["", "## Metric Means", "", *mean_lines(run), "", "## Gate", ""]
    lines += [f"**{run.gate}**" if run.gate else "Not decided: some samples were not run.", ""]
    lines += [f"- {check.outcome}: {escape(check_phrase(check))}" for check in run.checks]
    lines += [f"- {check.outcome}: {escape(budget_phrase(check, run.app))}" for check in run.budget_checks]
    if section := regression_section(run):
        lines += ["", "## Regression", "", section]
    if found := [NO_BASELINE] if RunView(run).lacks_baseline else redraw_lines(run):
        lines += ["", "## Samples against the Baseline", "", *(f"- {escape(line)}" for line in found)]
    if found := overrule_lines(run, len(run.overruled) + len(run.lapsed)):
        lines += ["", "## Overrules", "", *(f"- {escape(line)}" for line in found)]
    lines += [
        "",
        "## Notes",
        "",
        *note_lines(run),
        "",
        "## Per-sample Scores",
        "",
        *sample_table(run, run.samples),
    ]
    return "\n".join(lines) + "\n"


def mean_lines(run: Run) -> list[str]:
    lines = []
    for metric in run.metrics:
        weight = f"  (w={metric.weight:.2f})" if run.metric_weights else ""
        lines.append(f"- {metric.name}: `{number(run.metric_means[metric.name])}`{weight}")
    is_weighted = run.metric_weights or run.doc_weights
    label = f"{WEIGHTED_SCORE} (加权)" if run.judge_language == "zh" and is_weighted else WEIGHTED_SCORE
    lines.append(f"- **{label}: `{number(run.weighted_score)}`**")
    for group in sorted(run.group_means, key=lambda group: group.means[WEIGHTED_SCORE] or 0)[:_MOST_GROUPS]:
        mean, samples = number(group.means[WEIGHTED_SCORE]), counted(group.samples, "sample")
        lines.append(f"  - {escape(clip(group.doc_name, 100))}: `{mean}` ({samples})")
    lines += [f"- {escape(line)}" for line in tally_lines(run)]
    for line in RunView(run).variations:
        lines += [f"- {escape(line.text)}", *(f"  - {escape(question)}" for question in line.details)]
    return [*lines, f"- {escape(app_phrase(run.app))}"] if run.app else lines


def regression_section(run: Run) -> str:
    """The accepted change from --rag-baseline comes before the one that decided. It may be empty."""
    blocks = []
    if run.reference or run.reference_error:
        change = (
            comparison_markdown(run.reference, is_accepted=True)
            if run.reference
            else escape(run.reference_error)
        )
        blocks += [
            f"The change from {escape(short(run.baseline_source))}, which was accepted:",
            change.rstrip(),
        ]
        blocks += ["Against its own baseline:"] if run.comparison else []
    blocks.append(
        comparison_markdown(run.comparison).rstrip() if run.comparison else escape(run.baseline_error)
    )
    return "\n\n".join(filter(None, (*blocks, *map(escape, caveat_lines(run)))))


def note_lines(run: Run) -> list[str]:
    notes = [counts_phrase(run), judge_phrase(run), prompts_phrase(run), usage_phrase(run.usage)]
    notes += [f"{name}: lower is better, so it counts as 1 − score" for name in sorted(run.lower_is_better)]
    notes += [
        f"{name} does not apply to {counted(n, 'sample')}" for name, n in run.counts.not_applicable.items()
    ]
    notes += [f"{name}: repeats spread by {number(spread)}" for name, spread in run.metric_spreads.items()]
    return [f"- {escape(clip(note, 600))}" for note in (*notes, *run.notes) if note]


def sample_table(run: Run, results: Sequence[SampleResult]) -> list[str]:
    header = ["sample_id", "doc_name", *run.metric_names, WEIGHTED_SCORE, "sample_weight", "outcome"]
    rows = (
        [
            escape(clip(result.sample.sample_id, 100)),
            escape(clip(result.sample.doc_name, 100)),
            *(
                score_cell(m.value, m.judge_value, bool(m.overrule))
                for m in map(result.metrics.__getitem__, run.metric_names)
            ),
            score_cell(result.weighted_score, judge_weighted_score(run, result), result.is_overruled),
            f"{result.sample_weight:g}",
            escape(_outcome(result)),
        ]
        for result in results
    )
    return markdown_table(header, rows)


def _outcome(result: SampleResult) -> str:
    if result.error:
        return f"error: {clip(result.error, 200)}"
    if unmet := ", ".join(expectation.column for expectation in result.unmet):
        return f"{result.outcome}: {unmet}"
    return result.outcome
