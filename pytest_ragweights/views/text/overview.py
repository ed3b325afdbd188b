"""--rag-summary: one Markdown summary of all runs, for a pull request."""

from collections.abc import Sequence

from ...core.findings import worst_outcome
from ...core.results import Run
from ...core.util.text import clip, counted
from ..run_view import RunView
from .comparison import comparison_brief
from .markup import escape, markdown_lines, markdown_table, number
from .overrules import overrule_lines
from .phrases import SIGNS, caveat_phrases, headline, redraw_lines, verdict_phrase
from .summary import mean_lines, note_lines, regression_section, sample_table

# GitHub takes 65,536 characters in a comment, and more in a step summary.
MAX_SUMMARY_BYTES = 60_000
_MOST_LISTED = 10
_MOST_SCENARIOS = 100


def render_overview(
    runs: Sequence[Run],
    problems: Sequence[str] = (),
    not_run: Sequence[str] = (),
    exit_code: int = 0,
    remarks: Sequence[str] = (),
) -> str:
    """The summary: verdict and change first, then the red scenarios' details for as long as there is room."""
    verdict = _overall_verdict(runs, problems, exit_code)
    is_partial = any(run.status != "complete" or not_run for run in runs)
    caveats = "; ".join([*(["partial run"] if is_partial else []), *caveat_phrases(runs)])
    sign = SIGNS.get(verdict, SIGNS["warn"])
    qualified = [line for run in runs if (line := RunView(run).headline).tone == "warn"]
    if verdict == "passed" and (qualified or is_partial):
        # "passed with gaps" says more than "passed a smoke check", and sorts after it.
        sign, verdict = SIGNS["warn"], verdict if is_partial else max(str(line.brief) for line in qualified)
    title = f"{verdict} ({caveats})" if caveats else verdict
    lines = [f"## {sign} RAG evaluation: {escape(title)}", ""]
    ordered = sorted(runs, key=lambda run: run.verdict == "passed")
    if runs:
        header = ("scenario", "verdict", "weighted_score", "change", "judge")
        lines += [*markdown_table(header, map(_overview_row, ordered[:_MOST_SCENARIOS])), ""]
    else:
        lines += ["Nothing was judged.", ""]
    lines += [f"- {escape(clip(problem, 600))}" for problem in problems[:_MOST_LISTED]]
    lines += [f"- {escape(clip(remark, 600))}" for remark in remarks]
    if runs and not_run:
        lines.append(f"- Not run: {escape(clip(', '.join(not_run), 600))}")
    text = "\n".join(lines)
    if len(text.encode()) > MAX_SUMMARY_BYTES:
        text = text.encode()[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0].decode()
    for shown, run in enumerate(ordered):
        section = "\n".join(["", *_details(run), ""])
        if len((text + section).encode()) > MAX_SUMMARY_BYTES:
            return (
                f"{text}\n\nNo room for {counted(len(runs) - shown, 'more scenario')}: see each summary.md.\n"
            )
        text += section
    return text + "\n"


def _overall_verdict(runs: Sequence[Run], problems: Sequence[str], exit_code: int) -> str:
    """The verdict over all runs.

    Never better than pytest's exit code, where 1 means failed tests and anything higher an error.
    """
    if problems or exit_code not in (0, 1):
        return "error"
    if not runs:
        return "error" if exit_code else "not run"
    return worst_outcome([*(run.verdict for run in runs), "failed" if exit_code else "passed"])


def _overview_row(run: Run) -> list[str]:
    change = comparison_brief(run.comparison) if run.comparison else "no baseline compared"
    if run.reference:
        change = f"{comparison_brief(run.reference)}; accepted"
    return [
        escape(clip(run.scenario_name, 60)),
        f"{SIGNS[RunView(run).headline.tone]} {verdict_phrase(run)}",
        number(run.weighted_score),
        escape(clip(change, 200)),
        escape(clip(run.judge_model or "none", 40)) + (" (smoke check)" if run.keyless_version else ""),
    ]


def _details(run: Run) -> list[str]:
    lines = [f"### {escape(run.scenario_name)}: {escape(headline(run))}", ""]
    view = RunView(run)
    red = [line for line in view.reasons if line.tone in ("failed", "error") and not line.section]
    lines += markdown_lines(view.statements)
    lines += [f"- **{escape(line.brief or line.text)}**" for line in red[:_MOST_LISTED]]
    lines += mean_lines(run)
    lines += [f"- {escape(line)}" for line in (*overrule_lines(run), *redraw_lines(run))]
    if section := regression_section(run):
        lines += ["", section]
    waived = set(run.caveat_ids("failing_deselected"))
    if failed := [
        r for r in run.samples if r.outcome in ("failed", "error") and r.sample.sample_id not in waived
    ]:
        lowest = sorted(failed, key=lambda result: result.weighted_score or 0)[:_MOST_LISTED]
        lines += [
            "",
            f"Samples that did not pass ({len(lowest)} of {len(failed):,}):",
            "",
            *sample_table(run, lowest),
        ]
    return [
        *lines,
        "",
        "<details><summary>Notes</summary>",
        "",
        *note_lines(run)[:_MOST_LISTED],
        "",
        "</details>",
    ]
