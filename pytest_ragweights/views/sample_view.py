"""What an opened sample shows, in no language and no layout: why it fails, and the evidence for each score.

A large run has half a million verdicts, but few kinds of them, so each kind is worded once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from ..core.citation import Citation
from ..core.comparison import Fall
from ..core.draws import NO_ANSWER, OWN_SCORES, Draw, SampleChange
from ..core.expectations import ExpectationResult
from ..core.overrules import Lapse
from ..core.results import WEIGHTED_SCORE, MetricInfo, MetricResult, SampleResult, Setup, Verdict
from ..core.steps import Step, as_text
from ..core.util.json_data import first_field
from ..core.util.text import clip
from ..metrics.overrules import lapses_of
from ..metrics.weights import weighted_score
from .figures import check_phrase, money
from .statements import statement_line
from .words import Line, MetricName, Phrase, Score, Tone, Words, has_words, listed

_LONGEST_STEP = 600  # the run's own files have them whole
_STANDINGS = ("confirmed", "new", "flaky", "known")  # of the wrong statements that are shown, in order
_EXPECTATION_TONES: dict[str, Tone] = {"met": "passed", "unmet": "failed", "error": "error"}
# By a verdict's subject: the message for a rejection, and for the opposite.
_WORDS = {"context": ("useless", "useful"), "question": ("evasive", "committal")}
_FALL_MARKS = {"fell": "confirmedFall", "flaky": "flaky"} | dict.fromkeys(
    ("noise", "suspect"), "unconfirmedFall"
)


class Expected(NamedTuple):
    tone: Tone
    outcome: Phrase
    column: str
    source: Words  # where the row did not set it
    wanted: Phrase
    found: Words


class MetricRow(Struct):
    info: MetricInfo
    result: MetricResult
    rubric: str
    remarks: list[Words]
    is_perfect: bool  # so whatever the judge rejected cost nothing


@dataclass(frozen=True)
class Ruling:
    """What a verdict says, whatever its statement."""

    heading: Phrase  # of the verdicts that are listed together
    tone: Tone
    word: Phrase
    opposite: Phrase  # what the judge said, if it is overruled
    passage: int  # the context that it is about in place of a statement, from 1
    held_to: int  # the one context that its statement was held to. Such verdicts make one entry,
    rank: int  # which takes the ruling of the highest rank: one context that supports it is enough.
    against: str  # the text that it cites, where a citation names no context


class StepRow(NamedTuple):
    name: str
    figures: list[Phrase]
    input: str
    output: str
    error: str


class SampleView:
    def __init__(self, setup: Setup, result: SampleResult) -> None:
        self.setup, self.result, self.sample = setup, result, result.sample

    @property
    def remark(self) -> Words:
        """What a list says of it besides its outcome."""
        change = self.result.change
        return Phrase("flaky") if change and change.status == "flaky" != self.result.outcome else ""

    def tags(self) -> Iterator[Phrase]:
        """Its weight, and what the app spent on it."""
        result, usage = self.result, self.result.app_usage
        if result.sample_weight != 1:
            yield Phrase("weighs", f"{result.sample_weight:g}")
        for key, seconds in (("latency", result.latency), ("waited", result.waited)):
            if seconds is not None:
                yield Phrase(key, f"{seconds:.2f}")
        if usage is None:
            return
        if usage.tokens is not None:
            yield Phrase("someTokens", usage.tokens)
        for key in ("input_tokens", "output_tokens"):
            if (tokens := getattr(usage, key)) is not None:
                yield Phrase("namedFigure", Phrase(key), tokens, "")
        if usage.cost is not None:
            yield Phrase("namedFigure", Phrase("price"), money(usage.cost, usage.currency), "")

    def statements(self) -> Iterator[Line]:
        """Its wrong statements, which every layout shows first."""
        wrong = [found for found in self.result.wrong_statements if found.standing in _STANDINGS]
        return map(statement_line, sorted(wrong, key=lambda found: _STANDINGS.index(found.standing)))

    def faults(self) -> Iterator[Line]:
        """What else fails it whatever its thresholds, which comes before its expectations."""
        result, refusal = self.result, self.result.refusal
        is_told = any(expectation.name == "refusal" for expectation in result.expectations)
        if result.change and result.change.status == "fell":
            yield from self._why_not_excused(result.change)
        if result.empty_answer:
            yield Line("failed", Phrase("no_answer"))
        elif refusal and refusal.should_decline and not (refusal.declined or is_told or result.error):
            text = Phrase("answeredAnyway", clip(self.sample.ground_truth, 200))
            yield Line("failed", text, details=[clip(refusal.reason, 400)] * bool(refusal.reason))

    def missed_thresholds(self) -> list[Line]:
        return [
            Line("failed", check_phrase(check)) for check in self.result.checks if check.outcome != "passed"
        ]

    def shortfalls(self) -> Iterator[Line]:
        """The thresholds that it misses, and why they apply."""
        yield from self.missed_thresholds()
        if (change := self.result.change) and change.status != "fell":
            yield from self._why_not_excused(change)

    def expectations(self) -> Iterator[Expected]:
        return map(_expected, self.result.expectations)

    @property
    def judged_part(self) -> str:
        """Of an answer that declines in part."""
        refusal = self.result.refusal
        return refusal.rest if refusal and self.result.scored_by == "metrics" else ""

    @property
    def earlier_answer(self) -> str:
        change = self.result.change
        return (
            change.answer_before if change and change.answer_before != clip(self.sample.answer, 500) else ""
        )

    def lapses(self) -> list[Phrase]:
        return [*map(lapse_phrase, lapses_of(self.setup, self.result))] if self.setup.decisions else []

    def notices(self) -> Iterator[Line]:
        """What else bears on its scores. Each has its title as `brief`."""
        result, refusal = self.result, self.result.refusal
        for name, metric in result.metrics.items():
            if mark := metric.overrule:
                own = Phrase("judgeAlone", _rounded(mark.judge_value))
                text = Phrase(
                    "dotted", Phrase("namedFigure", MetricName(name), _rounded(metric.value), ""), own
                )
                yield Line("overruled", text, Phrase("overruledBadge"), [mark.note])
        yield from (Line("warn", lapse, Phrase("lapsedBadge")) for lapse in self.lapses())
        if not refusal or result.error or result.empty_answer:
            return
        if refusal.declined:
            title = Phrase("rightlyDeclined" if refusal.should_decline else "declinedToAnswer")
            yield Line("passed" if refusal.should_decline else "warn", refusal.reason, title)
        elif refusal.kind == "partial" and not refusal.should_decline:
            part = [Phrase("titled", Phrase("judgedPart"), self.judged_part)] * bool(self.judged_part)
            yield Line("warn", refusal.reason, Phrase("partlyDeclined"), part)

    def metrics(self) -> list[MetricRow]:
        """None where the row should be declined, and so no metric applies."""
        result, rubrics = self.result, self.setup.rubrics
        if result.should_decline and all(
            metric.outcome == "not_applicable" for metric in result.metrics.values()
        ):
            return []
        return [
            MetricRow(info, metric, rubrics.get(info.name, ""), _remarks(info, metric), is_perfect)
            for info in self.setup.metrics
            if (metric := result.metrics.get(info.name))
            for is_perfect in [metric.value == float(info.higher_is_better)]
        ]

    def steps(self, most: int) -> list[StepRow]:
        return [*map(_step, (self.sample.steps or ())[:most])]

    def against_baseline(self, fall: Fall | None) -> tuple[Words, list[tuple[Phrase, str]]]:
        """How it stands against the baseline, and the draws that say so. `fall` is shown beside these."""
        result, change = self.result, self.result.change
        standing: Words = ""
        facts = {"furtherDraws": _scores([self._score_of(draw) for draw in result.draws])}
        # Beside a wrong statement, that its score held would read as an excuse.
        if change and not (change.status == "held" and result.confirmed_statements):
            is_said = change.status == "unpaired" and result.outcome == "failed"
            standing = "" if is_said else Phrase(f"change_{change.status}")
            if not (fall and len(change.before) == len(change.after) == 1):
                after = "askedAgainScores" if len(change.after) > 1 else "after"
                facts = {"before": _scores(change.before), after: _scores(change.after), **facts}
            facts["earlierAnswer"] = "" if fall else self.earlier_answer
        return standing, [(Phrase(key), text) for key, text in facts.items() if text]

    def fall_mark(self) -> Line | None:
        """What asking again made of its fall from the baseline, and what it newly misses."""
        change = self.result.change
        if change is None:
            return None
        word = _FALL_MARKS.get(change.status)
        misses = [Phrase("newFaults", "", _new_faults(change))] * bool(change.new_misses)
        if not (word or misses):
            return None
        tone: Tone = "flaky" if word and change.status != "fell" else "failed"
        return Line(tone, Phrase(word) if word else "", details=misses)

    def _why_not_excused(self, change: SampleChange) -> Iterator[Line]:
        if self.result.outcome != "failed":
            return
        is_listed = self.sample.sample_id in self.setup.must_pass
        if change.status == "unpaired":
            yield Line("failed", Phrase("change_unpaired"))
        elif faults := _new_faults(change):
            faulty, draws = change.faulty_draws or (1, 1)
            how = (
                Phrase("inEachDraw" if faulty == draws else "inSomeDraws", draws, faulty) if draws > 1 else ""
            )
            text = Phrase("mustPassFaults" if is_listed else "newFaults", how, faults)
            answer = [Phrase("faultyAnswer", change.faulty_answer)] * bool(change.faulty_answer)
            yield Line("failed", text, details=answer)
        elif change.status == "fell":
            draws = len(change.after)
            proof = Phrase("inEachDraw", draws) if draws > 1 else Phrase("beyondNoise")
            scores = Score(fmean(change.before)), Score(fmean(change.after))
            limit = f"{self.setup.regression.sample_drop:g}"
            yield Line("failed", Phrase("sampleFell", MetricName(WEIGHTED_SCORE), *scores, proof, limit))
        elif is_listed:
            yield Line("failed", Phrase("mustPass"))

    def _score_of(self, draw: Draw) -> float | None:
        own = [draw.scores[name] for name in OWN_SCORES if name in draw.scores]
        by_metrics = {name: value for name, value in draw.scores.items() if name not in OWN_SCORES}
        score = weighted_score(by_metrics, self.setup.metric_weights, self.setup.lower_is_better)
        return own[0] * (1.0 if score is None else score) if own else score


# All that a verdict's ruling depends on.
kind_of = attrgetter("subject", "against", "supported", "contradicted", "context", "repeat")


@cache
def ruling_of(kind: tuple[str, str, bool, bool, int | None, int], repeats: int = 1) -> Ruling:
    """`kind` is `kind_of` a verdict, and `repeats` how often the run judges each sample."""
    subject, against, is_good, is_contradicted, context, repeat = kind
    heading = Phrase(f"{subject}/{against}")
    words = _WORDS.get(subject, ("contradicted" if is_contradicted else "unsupported", "supported"))
    return Ruling(
        heading=Phrase("dotted", heading, Phrase("repeat", repeat)) if repeats > 1 else heading,
        tone="passed" if is_good else "failed",
        word=Phrase(words[is_good]),
        opposite=Phrase(words[not is_good]),
        passage=(context or 1) if subject == "context" else 0,
        held_to=(context or 1) if against == "context" else 0,
        rank=2 if is_good else int(is_contradicted),
        against=against,
    )


def origins(claim: Verdict, verdicts: Sequence[Verdict]) -> list[Citation]:
    """The contexts' sentences that a claim was taken from."""
    key = claim.subject, claim.statement, claim.repeat
    held = (v for v in verdicts if v.against == "context" and (v.subject, v.statement, v.repeat) == key)
    return [citation for verdict in held for citation in verdict.citations]


def overrule_phrase(metric: MetricResult) -> Words:
    mark = metric.overrule
    return Phrase("overruledWith", Score(mark.judge_value), clip(mark.note, 200)) if mark else ""


def lapse_phrase(lapse: Lapse) -> Phrase:
    what: Words = MetricName(lapse.metric)
    if lapse.claim:
        what = Phrase("claimOf", what, clip(lapse.claim, 80))
    why = reduce(lambda *two: Phrase("both", *two), (Phrase(f"lapse_{cause}") for cause in lapse.causes))
    return Phrase("lapseOf", what, why, lapse.note)


def clue_phrases(cause: str, statement: str, context: int | None = None, longest: int = 400) -> list[Phrase]:
    """The statement and the context that show a cause, where it has words to introduce them."""
    phrases = []
    if statement and has_words(key := f"cause_{cause}_statement"):
        phrases.append(Phrase("titled", Phrase(key), clip(statement, longest)))
    if context and has_words(key := f"cause_{cause}_context"):
        phrases.append(Phrase(key, context))
    return phrases


def _remarks(info: MetricInfo, metric: MetricResult) -> list[Words]:
    remarks: list[Words] = [] if info.higher_is_better else [Phrase("lowerIsBetter")]
    if metric.repeats:
        values = Phrase("repeatScores", _scores(metric.repeats))
        remarks.append(Phrase("withSpread", values, Score(metric.spread)) if metric.spread else values)
    if metric.overrule:
        remarks.append(overrule_phrase(metric))
    if metric.outcome != "judged":
        remarks.append(Phrase("titled", Phrase(metric.outcome), reason_of(metric)))
    elif metric.reason:
        remarks.append(metric.reason)
    return remarks


def reason_of(metric: MetricResult) -> Words:
    """Our own reasons have words. A judge's stays as it was given."""
    return Phrase(f"no_{metric.missing}") if has_words(f"no_{metric.missing}") else metric.reason


def _expected(expectation: ExpectationResult) -> Expected:
    key, value = f"wanted_{expectation.name}", expectation.expected
    if has_words(f"{key}_{value}"):  # true or false
        wanted = Phrase(f"{key}_{value}")
    elif expectation.name == "max_latency":
        wanted = Phrase(key, Phrase("seconds", value.removesuffix(" s")))
    else:
        wanted = Phrase(key, value)
    source = Phrase("setByScenario") if expectation.set_by == "scenario" else ""
    outcome = expectation.outcome
    return Expected(
        _EXPECTATION_TONES[outcome], Phrase(outcome), expectation.column, source, wanted, _found(expectation)
    )


def _found(expectation: ExpectationResult) -> Words:
    """What came instead. A judge's reason, and a parser's message, stay as they were given."""
    kind, detail = expectation.found_kind, expectation.found_detail
    if not kind:
        return expectation.found
    if kind in ("lacks", "has"):
        return Phrase(f"found_{kind}", listed([Phrase("quoted", text) for text in expectation.texts], 20))
    if expectation.name == "refusal" and detail:
        return Phrase("twoSentences", Phrase(f"found_{kind}"), detail)
    return Phrase(f"found_{kind}", detail)


def _new_faults(change: SampleChange) -> list[Words]:
    misses = dict.fromkeys(name.partition(":")[0] for name in change.new_misses)
    names: list[Words] = [Phrase("emptyAnswer") if name == NO_ANSWER else name for name in misses]
    return names or [Phrase("missesThreshold", MetricName(name)) for name in change.new_shortfalls]


def _step(step: Step) -> StepRow:
    """A search shows how many passages it gave, and their names."""
    figures, output = [Phrase(f"step_{step.kind}")], step.output
    if step.kind in ("retriever", "reranker") and isinstance(output, list):
        figures.append(Phrase("stepPassages", len(output)))
        names = (
            first_field(item, "doc_name") or clip(as_text(first_field(item, "text") or item), 40)
            for item in output
        )
        output = ", ".join(map(str, names))
    if step.seconds is not None:
        figures.append(Phrase("seconds", f"{step.seconds:.2f}"))
    if step.tokens is not None:
        figures.append(Phrase("someTokens", step.tokens))
    name, *parts = (
        clip(as_text(part), _LONGEST_STEP) for part in (step.name, step.input, output, step.error)
    )
    return StepRow(name, figures, *parts)


def _rounded(score: float | None) -> str:
    return "–" if score is None else f"{score:.2f}"


def _scores(scores: Sequence[float | None]) -> str:
    return " / ".join(map(_rounded, scores))
