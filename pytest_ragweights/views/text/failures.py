"""Why a sample or a gate is red, worded like a good assertion."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from ...compare.advisor.diagnosis import sample_costs
from ...core.results import Check, SampleResult, Setup, Totals, Verdict
from ...core.turns import Turn
from ...core.util.text import clip, counted
from ..figures import amount, budget_phrase, check_phrase
from ..sample_view import MetricRow, SampleView, kind_of, origins, ruling_of
from ..words import say
from .markup import number, text_lines, text_table
from .overrules import lapse_lines
from .phrases import judge_phrase, tally_lines

_MOST_LISTED = 5
_MOST_TURNS = 4
_MOST_REJECTIONS = 10
_MOST_QUOTED = 2
_LONGEST_QUOTE = 400
# The heading of the claims that the judge rejected, by their subject and what they were held to.
_REJECTED = {
    ("answer", "contexts"): "{} by the contexts",
    ("answer", "ground_truth"): "{} by the ground truth",
    ("ground_truth", "contexts"): "in the ground truth, but not in the contexts",
    ("ground_truth", "answer"): "in the ground truth, but not in the answer",
    ("context", "ground_truth"): "{} for the ground truth",
    ("context", "answer"): "{} for the answer",
    ("question", "answer"): "{}, as an answer to",
}


def sample_failure(setup: Setup, result: SampleResult) -> str:
    view, sample = SampleView(setup, result), result.sample
    lines = text_lines([*view.statements()][:_MOST_LISTED]) + text_lines(view.faults())
    for expected in view.expectations():
        if expected.tone == "failed":
            lines.append(f"{expected.column} is not met {expected.source}".rstrip())
            lines.append(f"  expected: {clip(str(expected.wanted), _LONGEST_QUOTE)}")
            lines.append(f"  found:    {clip(str(expected.found), _LONGEST_QUOTE)}")
    lines += [*text_lines(view.shortfalls()), *lapse_lines(view)]
    lines += ["", *_earlier_turns(sample.history), f"question: {clip(sample.question, 300)}"]
    lines.append(f"answer:   {clip(sample.answer, 500)}".rstrip())
    if view.earlier_answer:
        lines.append(f"before:   {view.earlier_answer}")
    if view.judged_part:
        lines.append(f"judged:   {clip(view.judged_part, 500)} (the rest declines)")
    if sample.reasoning:
        lines.append(f"reasoning, not judged: {clip(sample.reasoning, 200)}")
    if sample.doc_name:
        lines.append(f"document: {clip(sample.doc_name, 200)}")
    if metrics := view.metrics():
        rows = [(m.info.name, number(m.result.value), f"{m.info.weight:g}", _remarks(m)) for m in metrics]
        lines += ["", *text_table(("metric", "score", "weight", ""), rows, right={1, 2})]
    for row in (row for row in metrics if not row.is_perfect):
        lines += _rejections(row, sample.context_texts)
        if row.rubric and row.result.outcome == "judged":
            lines += ["", f"{row.info.name}, the rubric is not met: {clip(row.rubric, 400)}"]
            lines.append(f"  {clip(row.result.reason, 600)}")
    return "\n".join([*lines, "", judge_phrase(setup)])


def gate_failure(setup: Setup, totals: Totals, results: Sequence[SampleResult], told: Collection[str]) -> str:
    """The message of a failed gate. `told` holds the samples' errors that the user has already been shown."""
    coverage, *on_means = totals.checks
    if coverage.outcome != "passed":
        return _coverage_failure(coverage, results, told)
    failing = [check for check in on_means if check.outcome != "passed"]
    over_budget = _budget_failure(totals, results)
    if over_budget and not failing:
        return "\n".join(over_budget)
    lines = [*(str(check_phrase(check)) for check in failing), *over_budget]
    rows = [(m.name, number(totals.metric_means[m.name]), f"{m.weight:g}") for m in setup.metrics]
    lines += ["", *text_table(("metric", "mean", "weight"), rows, right={1, 2})] if rows else [""]
    lines += tally_lines(totals)
    for check in failing[:_MOST_LISTED]:
        if check.value is not None:
            lines += _costs(setup, check, results)
    return "\n".join([*lines, "", judge_phrase(setup)])


def _earlier_turns(history: Sequence[Turn]) -> list[str]:
    hidden = len(history) - _MOST_TURNS
    lines = [f"{counted(hidden, 'more turn')}, then"] if hidden > 0 else []
    lines += [f"{turn.role}: {clip(turn.content, 160)}" for turn in history[-_MOST_TURNS:]]
    return [f"{'' if number else 'earlier:':<10}{line}" for number, line in enumerate(lines)]


def _coverage_failure(coverage: Check, results: Sequence[SampleResult], told: Collection[str]) -> str:
    errors = Counter(result.error for result in results if result.error)
    why = str(check_phrase(coverage))
    if (coverage.value or 0) >= coverage.threshold.value:
        why = "the judge stopped" if coverage.value else "nothing was judged"
    lines = [f"{errors.total():,} of {counted(len(results), 'sample')} not scored: {why}"]
    untold = [(error, count) for error, count in errors.most_common() if error not in told]
    lines += [f"  {counted(count, 'sample')}: {clip(error, 600)}" for error, count in untold[:_MOST_LISTED]]
    return "\n".join(lines)


def _remarks(row: MetricRow) -> str:
    return "; ".join(clip(str(remark), 240) for remark in row.remarks)


def _rejections(row: MetricRow, passages: Sequence[str]) -> list[str]:
    """The rejected claims under their headings, each once however many repeats rejected it."""
    groups: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for verdict in row.result.verdicts:
        ruling, heading = ruling_of(kind_of(verdict)), _REJECTED.get((verdict.subject, verdict.against))
        if heading and ruling.tone == "failed":
            text = _quoted(verdict.statement)
            if ruling.passage:
                text = f"context {ruling.passage}: {_quoted(passages[ruling.passage - 1], 80)}"
            groups[heading.format(str(ruling.word).lower())].setdefault(text, verdict)
    lines = []
    for heading, verdicts in groups.items():
        lines += ["", f"{row.info.name}, {heading}:"]
        for text, verdict in list(verdicts.items())[:_MOST_REJECTIONS]:
            why = f"overruled: {verdict.overrule_note}" if verdict.overrule_note else verdict.reason
            lines += [f"  - {text}", *([f"    {clip(why, 400)}"] if why else [])]
            for cited in verdict.citations[:_MOST_QUOTED]:
                place = (
                    say("context", cited.context) if cited.context else say(f"the_{verdict.against}")
                ).lower()
                lines.append(f"    {place} says: {_quoted(cited.text)}")
            for cited in origins(verdict, row.result.verdicts)[:_MOST_QUOTED]:
                lines.append(f"    taken from context {cited.context}: {_quoted(cited.text)}")
        if len(verdicts) > _MOST_REJECTIONS:
            lines.append(f"  and {len(verdicts) - _MOST_REJECTIONS} more, in the run's report")
    return lines


def _quoted(text: str, longest: int = _LONGEST_QUOTE) -> str:
    return f'"{clip(text, longest)}"'


def _costs(setup: Setup, check: Check, results: Sequence[SampleResult]) -> list[str]:
    concerned = [r for r in results if check.doc_name is None or r.sample.doc_name == check.doc_name]
    costs = sample_costs(setup, concerned, check.name)
    subject = f"{check.name} of {clip(check.doc_name, 80)}" if check.doc_name else check.name
    lines = []
    by_document: dict[str, float] = defaultdict(float)
    for result, cost in costs:
        by_document[result.sample.doc_name] += cost
    if check.doc_name is None and any(by_document):
        costliest = sorted(by_document.items(), key=lambda pair: -pair[1])[:_MOST_LISTED]
        documents = [(clip(name, 60) or "(none)", number(cost)) for name, cost in costliest]
        lines += [
            "",
            f"documents that lower {subject} most:",
            *_indented(("document", "lost score"), documents, {1}),
        ]
    samples = [
        (clip(r.sample.sample_id, 40), number(r.value(check.name)), number(cost), clip(r.sample.question, 50))
        for r, cost in costs[:_MOST_LISTED]
    ]
    header = ("sample", "score", "lost score", "question")
    return [*lines, "", f"samples that lower {subject} most:", *_indented(header, samples, {1, 2})]


def _indented(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> list[str]:
    return [f"  {line}" for line in text_table(header, rows, right)]


def _budget_failure(totals: Totals, results: Sequence[SampleResult]) -> list[str]:
    """Each budget that was missed, with the samples that spent most."""
    missed = [check for check in totals.budget_checks if check.outcome != "passed"]
    lines = [str(budget_phrase(check, totals.app)) for check in missed]
    over = (check.name for check in missed if check.value is not None)
    for name in dict.fromkeys("latency" if name.startswith("latency") else name for name in over):
        spent = [(value, r.sample) for r in results if (value := _spent(name, r)) is not None]
        rows = [
            (clip(sample.sample_id, 40), str(amount(name, value, totals.app)), clip(sample.question, 50))
            for value, sample in sorted(spent, key=lambda pair: -pair[0])[:_MOST_LISTED]
        ]
        lines += ["", f"samples with the {'most' if name == 'tokens' else 'highest'} {name}:"]
        lines += _indented(("sample", name, "question"), rows, {1})
    return lines


def _spent(name: str, result: SampleResult) -> float | None:
    if name == "latency":
        return result.waited if result.latency is None else result.latency
    return getattr(result.app_usage, name, None)
