"""Naming the cause of each fall in a comparison, and of the regression as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...core.comparison import Comparison, Fall, Recurring
from ...core.results import Clue, SampleResult, Setup
from ...metrics.evidence import UNEXPLAINED
from ...metrics.language.overlap import added_sentences, letters
from .causes import find_cause_of_fall, off_topic_limit

# A cause is likely if it lost the most score, and at least this share of it.
_LEAST_SHARE = 1 / 3
_RECURRING_SHARE = 0.25


def with_causes(comparison: Comparison, setup: Setup, results: Sequence[SampleResult]) -> Comparison:
    """Explain each fall from the newer side's evidence, by the metrics that got worse."""
    if not comparison.falls:
        return comparison
    by_id = {result.sample.sample_id: result for result in results}
    compared = {change.name for change in comparison.metrics}
    blamed_metrics = {change.name for change in comparison.blamed if change.doc_name is None}
    off_topic = off_topic_limit(results)

    def explained(fall: Fall) -> Fall:
        # Noise in the other metrics must not explain a regression in one.
        names = blamed_metrics.intersection(fall.metrics) or fall.metrics.keys()
        worse = [metric for metric in setup.metrics if metric.name in names]
        clue = find_cause_of_fall(by_id[fall.sample_id], worse, compared, off_topic)
        if clue == UNEXPLAINED and fall.same_answer is False:
            clue = Clue("changed_answer")
        if clue == UNEXPLAINED:
            return fall
        return fall.model_copy(update={"cause": clue.cause, "statement": clue.statement})

    comparison = comparison.model_copy(update={"falls": tuple(map(explained, comparison.falls))})
    if not comparison.regressed:
        return comparison
    blamed = comparison.blamed_falls
    added = [_new_sentences(fall, by_id[fall.sample_id]) for fall in blamed]
    return comparison.model_copy(update={"cause": _likely_cause(blamed), "recurring": find_recurring(added)})


def falls_by_cause(falls: Sequence[Fall]) -> dict[str, list[Fall]]:
    """The falls grouped by cause, starting with the cause that lost the most score."""
    groups = defaultdict(list)
    for fall in falls:
        groups[fall.cause or UNEXPLAINED.cause].append(fall)
    return dict(sorted(groups.items(), key=lambda group: -sum(fall.lost for fall in group[1])))


def _likely_cause(falls: Sequence[Fall]) -> str:
    least = _LEAST_SHARE * sum(fall.lost for fall in falls)
    for cause, group in list(falls_by_cause(falls).items())[:1]:
        if cause != UNEXPLAINED.cause and sum(fall.lost for fall in group) >= least:
            return cause
    return ""


def _new_sentences(fall: Fall, result: SampleResult) -> list[str]:
    if fall.answer_before.endswith("…"):
        # The baseline has only the start, so only a claim that the judge rejected is sure to matter.
        return [fall.statement] if fall.cause == "unsupported" else []
    return added_sentences(fall.answer_before, result.sample.answer)


def find_recurring(sentences_by_sample: Sequence[Iterable[str]]) -> Recurring | None:
    """The sentence that most of these samples have, if at least two of them and a quarter do."""
    wordings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for sentences in sentences_by_sample:
        own = {letters(sentence): sentence for sentence in sentences}
        wordings |= own
        counts.update(filter(None, own))
    if not counts:
        return None
    key = max(counts, key=lambda key: (counts[key], len(key)))
    if counts[key] < max(2, _RECURRING_SHARE * len(sentences_by_sample)):
        return None
    return Recurring(sentence=wordings[key], samples=counts[key])
