"""An opened sample, packed for the report's script. A number that stands for words is a place in `Texts`."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from ...core.comparison import Fall
from ...core.results import WEIGHTED_SCORE, Clue, SampleResult, Verdict
from ...core.util.dotted_paths import cell_items
from ...metrics.expectations.columns import expectation_of
from ..sample_view import MetricRow, SampleView, clue_phrases, kind_of
from ..words import Phrase

Data = dict[str, Any]

_MOST_STEPS = 100  # the run's own files have them all


class Texts(dict[Hashable, int]):
    """Numbers each distinct text: contexts, statements and reasons repeat across metrics and samples."""

    def __missing__(self, text: Hashable) -> int:
        self[text] = len(self)
        return self[text]

    def in_the_end(self) -> Iterator[Any]:
        yield from self


def sample_data(
    view: SampleView, clue: Clue | None, falls: Mapping[str, Fall], texts: Texts, kinds: Texts
) -> Data:
    """`clue` is why it is weak, `falls` are its own by comparison, and `kinds` numbers `kind_of` verdicts."""
    result, sample = view.result, view.sample
    faults = (*view.statements(), *view.faults(), *view.shortfalls())
    occasional: Data = {
        "error": result.error,
        "history": sample.history and [(turn.role, texts[turn.content]) for turn in sample.history],
        "reasoning": sample.reasoning,
        "tags": [texts[tag] for tag in view.tags()],
        "faults": faults and [(line.tone, line.text, *line.details) for line in faults],
        "notices": [*view.notices()],
        "expectations": [*view.expectations()],
        "scoredBy": result.scored_by != "metrics" and Phrase(f"scoredBy_{result.scored_by}"),
    }
    if sample.metadata:
        occasional |= _metadata(result)
    if clue:
        occasional |= {"cause": clue.cause, "clue": clue_phrases(clue.cause, clue.statement, clue.context)}
    if result.change or result.draws or falls:
        occasional |= _against_baseline(view, falls, texts)
    if sample.steps:
        steps = [
            (texts[s.name], [texts[f] for f in s.figures], *map(texts.__getitem__, s[2:]))
            for s in view.steps(_MOST_STEPS)
        ]
        occasional |= {"steps": steps, "moreSteps": len(sample.steps) - len(steps)}
    # As the judge numbered them. A passage with no text, known only by its source, has no number.
    numbers = iter(range(1, len(sample.contexts) + 1))
    return {
        "id": sample.sample_id,
        "question": sample.question,
        "answer": sample.answer,
        "truth": sample.ground_truth,
        "document": sample.doc_name,
        "outcome": result.outcome,
        "values": [result.value(name) for name in (WEIGHTED_SCORE, *view.setup.metric_names)],
        "contexts": [
            (next(numbers) if c.text.strip() else 0, texts[c.text], c.doc_name, c.chunk_id)
            for c in sample.contexts
        ],
        "metrics": [_metric(row, texts, kinds) for row in view.metrics()],
        **{key: value for key, value in occasional.items() if value},
    }


def _metadata(result: SampleResult) -> Data:
    """Its columns as tags, but for its expectations. `lists` has what a filter reads, where that differs."""
    cells, expected = result.sample.metadata, {expectation.name for expectation in result.expectations}
    tags = {c: cell for c, cell in cells.items() if cell and not (expected and expectation_of(c) in expected)}
    lists = [(c, items) for c, cell in cells.items() if (items := cell_items(cell)) != [tags.get(c, "")]]
    return {"metadata": [*tags.items()], "lists": lists}


def _against_baseline(view: SampleView, falls: Mapping[str, Fall], texts: Texts) -> Data:
    standing, draws = view.against_baseline(falls.get("baseline"))
    return {
        "standing": standing and [texts[standing]],
        "draws": [(texts[label], text) for label, text in draws],
        "fallMark": view.fall_mark(),
        "remark": view.remark,
        # A fall shows its own cause. Another would be that of an older weakness.
        "hidesCause": any(fall.cause for fall in falls.values()),
    }


def _metric(row: MetricRow, texts: Texts, kinds: Texts) -> tuple[object, ...]:
    verdicts = [
        _with_evidence(v, texts, kinds)
        if v.citations or v.overrule_note
        else (kinds[kind_of(v)], texts[v.statement], texts[v.reason])
        for v in row.result.verdicts
    ]
    remarks = [texts[r] for r in (row.rubric, *row.remarks) if r] if row.rubric or row.remarks else ()
    # Faithfulness is what most readers come for.
    is_open = not row.is_perfect or bool(row.result.overrule) or row.info.name == "faithfulness"
    return texts[row.info.name], row.result.value, int(is_open), remarks, verdicts


def _with_evidence(verdict: Verdict, texts: Texts, kinds: Texts) -> tuple[object, ...]:
    citations = [(cited.context or 0, cited.start, texts[cited.text]) for cited in verdict.citations]
    usual = kinds[kind_of(verdict)], texts[verdict.statement], texts[verdict.reason]
    return *usual, citations, texts[verdict.overrule_note]
