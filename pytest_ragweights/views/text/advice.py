"""advice.md: where a run lost its score, and what to try."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...compare.advisor.diagnosis import Diagnosis, Finding, Loss, diagnose
from ...compare.advisor.falls import falls_by_cause
from ...core.comparison import UNUSABLE, Comparison, Fall, Recurring
from ...core.results import Cause, Run
from ...core.util.text import clip
from ..run_view import RunView
from ..sample_view import clue_phrases
from ..words import has_words, language_of, say
from .comparison import differing_parts
from .markup import escape, markdown_table, number

EXAMPLES = 3
_MOST_ROWS = 10
_LONGEST_NAME = 120
_LONGEST_TEXT = 400


class CauseWords(NamedTuple):
    title: str
    meaning: str
    action: str  # the lever in a few words, for tables
    lever: str
    statement: str  # introduces the statement that shows the cause


def cause_words(cause: str, language: str = "en") -> CauseWords:
    keys = [f"cause_{cause}_{part}" for part in CauseWords._fields]
    return CauseWords(*(say(key, language=language) if has_words(key) else "" for key in keys))


def advice_headline(run: Run) -> str:
    """One plain line that names the main cause, of a regression if there is one. Empty if nothing is weak."""
    return _Advice(run).headline()


def render_advice(run: Run) -> str:
    return "\n\n".join(_Advice(run).blocks(diagnose(run))) + "\n"


def _name(text: str) -> str:
    return escape(clip(text, _LONGEST_NAME))


class _Advice:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._language = language_of(run.judge_language)
        self._colon = say("colon", language=self._language)

    def _say(self, key: str, *values: object) -> str:
        """In its own words, or else in the report's."""
        return say(f"advice_{key}" if has_words(f"advice_{key}") else key, *values, language=self._language)

    def _cause_words(self, cause: str) -> CauseWords:
        return cause_words(cause, self._language)

    def headline(self) -> str:
        comparison = self._run.comparison
        if comparison and comparison.regressed and (by_cause := falls_by_cause(comparison.blamed_falls)):
            cause, falls = next(iter(by_cause.items()))
            lost = number(sum(fall.lost for fall in falls))
            line = self._say("headline_change", self._cause_words(cause).title, lost, len(falls))
            documents = [change.doc_name for change in comparison.blamed if change.doc_name]
        elif causes := diagnose(self._run).causes:
            main = causes[0]
            line = self._say(
                "headline", self._cause_words(main.name).title, number(main.cost), len(main.findings)
            )
            group = RunView(self._run).weak_group
            documents = [group[0]] if group else [d.name or self._say("blank") for d in main.documents]
        else:
            return ""
        return line + "".join(self._say("aboveAll", clip(d, _LONGEST_NAME)) for d in documents[:1])

    def blocks(self, diagnosis: Diagnosis) -> list[str]:
        say = self._say
        blocks = [f"# {say('title', escape(self._run.scenario_name))}"]
        if self._run.comparison and (change := self._change(self._run.comparison)):
            blocks += [*change, f"## {say('all_weak')}"]
        blocks += self._opening(diagnosis)
        if diagnosis.causes:
            rows = [
                [words.title, number(loss.cost), str(len(loss.findings)), words.action]
                for loss in diagnosis.causes
                for words in [self._cause_words(loss.name)]
            ]
            blocks += [f"## {say('causes')}", self._table(["cause", "cost", "weak", "lever"], rows)]
        for place, loss in enumerate(diagnosis.causes, 1):
            blocks += self._cause(place, loss)
        blocks += self._ranking(
            "document", [(loss.name or say("blank"), loss) for loss in diagnosis.documents]
        )
        groups = [(f"{loss.name[0]} = {loss.name[1] or say('blank')}", loss) for loss in diagnosis.groups]
        blocks += self._ranking("group", groups)
        if diagnosis.blind_spots:
            spots = [f"- {self._say(f'blindSpot_{spot}')}" for spot in diagnosis.blind_spots]
            blocks += [f"## {say('blind_spots')}", "\n".join(spots)]
        return blocks

    def _change(self, comparison: Comparison) -> list[str]:
        """What this change did, which comes before the weaknesses that the baseline had too."""
        say, overall = self._say, comparison.overall
        if overall is None or comparison.finding in UNUSABLE:
            return []
        phrase = "regressed" if comparison.regressed else "not_regressed"
        blocks = [f"## {say('change')}", say(phrase, number(overall.before), number(overall.after))]
        if not comparison.regressed:
            return blocks
        for change in comparison.blamed[:EXAMPLES]:
            name = (
                change.name
                if change.doc_name is None
                else change.doc_name
                if change.is_group
                else say("of_document", change.doc_name or say("blank"))
            )
            blocks.append(say("regressed_in", _name(name), number(change.before), number(change.after)))
        causes = [
            (self._cause_words(c), falls) for c, falls in falls_by_cause(comparison.blamed_falls).items()
        ]
        rows = [
            [words.title, number(sum(fall.lost for fall in falls)), str(len(falls)), words.action]
            for words, falls in causes
        ]
        blocks += [
            self._table(["cause", "cost", "fallen", "lever"], rows),
            *self._recurring(comparison.recurring),
        ]
        for place, (words, falls) in enumerate(causes, 1):
            blocks += [
                *self._heading(place, words),
                "\n".join(self._fall(f, words) for f in falls[:EXAMPLES]),
            ]
        return blocks

    def _fall(self, fall: Fall, words: CauseWords) -> str:
        say, colon = self._say, self._colon
        label = say("fall", _name(fall.sample_id), number(fall.before), number(fall.after))
        details = {words.statement: fall.statement}
        if fall.answer_before != fall.answer_after:
            before, now = differing_parts(fall.answer_before, fall.answer_after)
            details |= {say("before"): before, say("now"): now}
        lines = [
            f"{name}{colon}{escape(clip(text, _LONGEST_TEXT))}"
            for name, text in details.items()
            if name and text
        ]
        return "\n  - ".join([f"- {label}{colon}{escape(clip(fall.question, 200))}", *lines])

    def _recurring(self, found: Recurring | None) -> list[str]:
        if found is None:
            return []
        return [self._say("recurring", found.samples, escape(clip(found.sentence, _LONGEST_TEXT)))]

    def _heading(self, place: int, words: CauseWords) -> list[str]:
        return [f"### {place}. {words.title}", words.meaning, self._labelled("lever", words.lever)]

    def _opening(self, diagnosis: Diagnosis) -> list[str]:
        run, say, counts = self._run, self._say, self._run.counts
        phrase = "summary" if diagnosis.findings else "no_score" if run.weighted_score is None else "no_weak"
        blocks = [
            say(
                phrase,
                number(run.weighted_score),
                len(diagnosis.findings),
                counts.valid_samples,
                number(diagnosis.cost),
            )
        ]
        if unscored := counts.total_samples - counts.valid_samples:
            blocks.append(f"> {say('unscored', unscored, counts.total_samples)}")
        if run.overruled:
            own = number(run.judge_weighted_score)
            blocks.append(f"> {say('overruled', len(run.overruled), own)}")
        if run.keyless_version:
            blocks.append(f"> {say('smoke', escape(run.judge_model or ''))}")
        return blocks

    def _cause(self, place: int, loss: Loss[Cause]) -> list[str]:
        blocks = [*self._heading(place, self._cause_words(loss.name)), *self._recurring(loss.recurring)]
        blank = self._say("blank")
        if documents := [f"{_name(d.name or blank)} ({number(d.cost)})" for d in loss.documents[:EXAMPLES]]:
            blocks.append(self._labelled("where", ", ".join(documents)))
        return [*blocks, "\n".join(self._example(finding) for finding in loss.findings[:EXAMPLES])]

    def _example(self, finding: Finding) -> str:
        sample, clue, colon = finding.result.sample, finding.clue, self._colon
        label = self._say("example", _name(sample.sample_id), number(finding.result.weighted_score))
        lines = [f"- {label}{colon}{escape(clip(sample.question, 200))}"]
        lines += [
            escape(say(p.key, *p.values, language=self._language))
            for p in clue_phrases(clue.cause, clue.statement, clue.context)
        ]
        if len(lines) == 1 and sample.answer.strip():
            lines.append(f"{self._say('answer')}{colon}{escape(clip(sample.answer, 300))}")
        return "\n  - ".join(lines)

    def _ranking(self, kind: str, losses: Sequence[tuple[str, Loss[Any]]]) -> list[str]:
        if not losses:
            return []
        rows = []
        for name, loss in losses[:_MOST_ROWS]:
            main = loss.main_cause
            words = self._cause_words(main.name)
            examples = ", ".join(_name(f.result.sample.sample_id) for f in main.findings[:EXAMPLES])
            rows.append(
                [_name(name), number(loss.cost), str(len(loss.findings)), words.title, examples, words.action]
            )
        header = [kind, "cost", "weak", "mainCause", "examples", "lever"]
        more = [self._say("more", len(losses) - _MOST_ROWS)] if len(losses) > _MOST_ROWS else []
        return [f"## {self._say(kind + 's')}", self._table(header, rows), *more]

    def _table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return "\n".join(markdown_table([self._say(key) for key in header], rows))

    def _labelled(self, label: str, text: str) -> str:
        return f"**{self._say(label)}**{self._colon}{text}"
