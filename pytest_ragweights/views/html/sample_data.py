"""One sample as the HTML report holds it."""

from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from ...compare.advisor.diagnosis import Finding
from ...core.draws import OWN_SCORES, Draw, SampleChange
from ...core.results import WEIGHTED_SCORE, MetricResult, Run, SampleResult, Verdict
from ...core.steps import Step, as_text
from ...core.util.dotted_paths import cell_items
from ...core.util.json_data import first_field
from ...core.util.text import clip
from ...metrics.weights import weighted_score
from ..figures import check_phrase
from ..statements import statement_line

Data = dict[str, Any]

_MOST_STEPS, _LONGEST_STEP = 100, 600  # the run's own files have them whole


class Texts(dict[str, int]):
    """Numbers each distinct text: contexts, statements and reasons repeat across metrics and samples."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]

    def in_the_end(self) -> Iterator[str]:
        yield from self


def sample_data(run: Run, result: SampleResult, finding: Finding | None, texts: Texts) -> Data:
    sample, names = result.sample, run.metric_names
    is_only_wrong = result.confirmed_statements and result.change and result.change.status == "held"
    occasional = {
        "history": [(turn.role, texts[turn.content]) for turn in sample.history],
        "lists": [
            (column, items)
            for column, cell in sample.metadata.items()
            if (items := cell_items(cell)) != [cell]
        ],
        "reasoning": sample.reasoning,
        "steps": [_step(step, texts) for step in (sample.steps or ())[:_MOST_STEPS]],
        "moreSteps": max(len(sample.steps or ()) - _MOST_STEPS, 0),
        "waited": result.waited,
        "appUsage": result.app_usage,
        "expectations": result.expectations,
        "wrong": [statement_line(found) for found in result.wrong_statements if found.standing != "found"],
        "refusal": result.refusal,
        "scoredBy": result.scored_by != "metrics" and result.scored_by,
        "change": result.change and not is_only_wrong and _change(result.change),
        "draws": [_score(run, draw) for draw in result.draws],
    }
    return {
        "id": sample.sample_id,
        "question": sample.question,
        "answer": sample.answer,
        "truth": sample.ground_truth,
        "document": sample.doc_name,
        "metadata": list(sample.metadata.items()),
        # As the judge numbered them. A passage with no text, known only by its source, has no number.
        "contexts": [
            (texts[c.text if c.text.strip() else ""], c.doc_name, c.chunk_id) for c in sample.contexts
        ],
        "outcome": result.outcome,
        "error": result.error,
        "emptyAnswer": result.empty_answer,
        "weight": result.sample_weight,
        "latency": result.latency,
        "values": [result.value(name) for name in (WEIGHTED_SCORE, *names)],
        "failedChecks": [check_phrase(check) for check in result.checks if check.outcome != "passed"],
        "clue": finding and to_builtins(finding.clue),
        "metrics": [_metric(result.metrics.get(name), texts) for name in names],
        **{key: value for key, value in occasional.items() if value},
    }


def _step(step: Step, texts: Texts) -> tuple[object, ...]:
    """A search shows how many passages it gave, and their names."""
    found = step.output if step.kind in ("retriever", "reranker") and isinstance(step.output, list) else None
    names = (
        first_field(item, "doc_name") or clip(as_text(first_field(item, "text") or item), 40)
        for item in found or ()
    )
    result = step.output if found is None else ", ".join(map(str, names))
    shown = (
        texts[clip(as_text(part), _LONGEST_STEP)] for part in (step.name, step.input, result, step.error)
    )
    return step.kind, *shown, step.seconds, step.tokens, None if found is None else len(found)


def _change(change: SampleChange) -> Data:
    return {
        "status": change.status,
        "before": change.before,
        "after": change.after,
        "newMisses": list(dict.fromkeys(name.partition(":")[0] for name in change.new_misses)),
        "newShortfalls": change.new_shortfalls,
        "faultyAnswer": change.faulty_answer,
        "answerBefore": change.answer_before,
    }


def _score(run: Run, draw: Draw) -> float | None:
    own = [draw.scores[name] for name in OWN_SCORES if name in draw.scores]
    by_metrics = {name: value for name, value in draw.scores.items() if name not in OWN_SCORES}
    score = weighted_score(by_metrics, run.metric_weights, run.lower_is_better)
    return own[0] * (1.0 if score is None else score) if own else score


def _metric(metric: MetricResult | None, texts: Texts) -> Data | None:
    if metric is None:
        return None
    return {
        "outcome": metric.outcome,
        "value": metric.value,
        "reason": texts[metric.reason],
        "missing": metric.missing,
        "repeats": metric.repeats,
        "verdicts": [_verdict(verdict, texts) for verdict in metric.verdicts],
    }


def _verdict(verdict: Verdict, texts: Texts) -> tuple[object, ...]:
    """A verdict as a list, which ends early without a note or a citation. A large run has half a million."""
    usual = (
        texts[f"{verdict.subject}/{verdict.against}"],
        texts[verdict.statement],
        1 if verdict.supported else -verdict.contradicted,
        texts[verdict.reason],
        verdict.context or 0,
        verdict.repeat,
    )
    if not (verdict.overrule_note or verdict.citations):
        return usual
    citations = [(cited.context or 0, cited.start, texts[cited.text]) for cited in verdict.citations]
    return *usual, texts[verdict.overrule_note], citations
