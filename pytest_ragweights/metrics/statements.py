"""Finding an answer's wrong statements, and telling which of them the baseline made too."""

import math
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, Protocol, get_args

from msgspec.structs import replace

from ..core.citation import Citation
from ..core.draws import Draw, Source
from ..core.results import MetricResult, SampleResult, Verdict
from ..core.samples import Context, Sample
from ..core.statements import Fault, ShownStatement
from .language.overlap import source_passages, wording
from .language.sentences import split_sentences

# The first that any part of the passages gives stands for them all.
Ruling = Literal["backed", "courtesy", "contradicted", "unbacked"]
RULINGS: tuple[Ruling, ...] = get_args(Ruling)

MOST_LOOKS = 10  # at one draw's statements
_UNBACKED_LEAD = 2
_VOTES: dict[Ruling, int] = {"backed": -1, "courtesy": -2, "contradicted": 1, "unbacked": 1}


class Look(NamedTuple):
    """One more judgement of a suspect statement."""

    ruling: Ruling
    sentence: Citation | None = None


class Match(NamedTuple):
    """The earlier lines that make a statement, and the one on the same point, by their index."""

    same: tuple[int, ...]
    nearest: int | None


class StatementJudge(Protocol):
    @property
    def is_sure(self) -> bool:
        """True for a keyless judge, which takes no second look and reports only its contradictions."""

    @property
    def tells_contradictions(self) -> bool:
        """Whether its first verdicts already do, which RAGAS's do not."""

    async def look(
        self, sample: Sample, statements: Sequence[str], passages: Sequence[str], number: int
    ) -> list[Look]:
        """A look at each statement. Another `number` gives a new judgement."""

    async def match(
        self, sample: Sample, statements: Sequence[ShownStatement], earlier: Sequence[str], number: int
    ) -> list[Match]:
        """Where `earlier` made each statement."""


async def find_wrong(
    sample: Sample, faithfulness: MetricResult, judge: StatementJudge, rows: int
) -> tuple[MetricResult, tuple[ShownStatement, ...]]:
    """The result with its contradictions marked, and the answer's wrong statements. No score changes.

    `sample` is as `faithfulness` read it, and `rows` is the size of its suite.
    """
    doubted = _doubted(faithfulness, is_sure=judge.is_sure)
    if not doubted:
        return faithfulness, ()
    upheld = await _upheld(sample, doubted, sample.context_texts, judge, rows)

    def marked(verdict: Verdict) -> Verdict:
        look = upheld.get(verdict.statement)
        if verdict.supported or not (look and look.sentence) or look.ruling != "contradicted":
            return verdict
        return replace(verdict, contradicted=True, citations=(look.sentence,))

    def shown(statement: str, look: Look) -> ShownStatement:
        if look.ruling != "contradicted":
            return ShownStatement(statement=statement, fault="unbacked")
        return _contradicting(
            statement, "contradicted", look, sample, look.sentence.context if look.sentence else None
        )

    result = replace(faithfulness, verdicts=tuple(map(marked, faithfulness.verdicts)))
    return result, tuple(shown(statement, look) for statement, look in upheld.items())


def with_first_verdicts(result: SampleResult, *, is_sure: bool) -> SampleResult:
    """The result, with every claim that the judge doubted as a wrong statement if it never looked again."""
    if result.wrong is not None or result.error or "faithfulness" not in result.metrics:
        return result
    wrong = {
        ShownStatement(statement=v.statement, fault="contradicted" if v.contradicted else "unbacked"): None
        for v in _doubted(result.metrics["faithfulness"], is_sure=is_sure)
    }
    return result.model_copy(update={"wrong": tuple(wrong)})


def may_be_new(result: SampleResult, earlier: Sequence[Draw]) -> bool:
    """Whether `with_standing` has anything to find out."""
    return bool(result.wrong_statements or _doubted_by_truth(result, earlier))


async def with_standing(
    result: SampleResult, earlier: Sequence[Draw], allowed: Collection[str], judge: StatementJudge, rows: int
) -> SampleResult:
    """The result, with each wrong statement marked as known or new against the baseline's draws.

    `allowed` has the statements that a reviewer has cleared in this sample's other answers.
    """
    sample, found = result.sample, [s for s in result.wrong or () if s.fault != "against_truth"]
    doubted = [
        v for v in _doubted_by_truth(result, earlier) if v.contradicted or not judge.tells_contradictions
    ]
    if doubted:
        upheld = await _upheld(sample, doubted, [sample.ground_truth], judge, rows, takes_unbacked=False)
        twice = [s.statement for s in found if s.fault == "contradicted"]
        found += [
            _contradicting(statement, "against_truth", look, sample, min(sources, default=None))
            for statement, look in upheld.items()
            for sources in [source_passages(statement, sample.context_texts)]
            if not source_passages(statement, twice)
        ]
    known = dict.fromkeys([*(s.statement for draw in earlier for s in draw.wrong or ()), *allowed])
    said = {sentence: None for draw in earlier for sentence in split_sentences(draw.answer)}
    lines = list(said | known)

    def is_excused(statement: ShownStatement, line: str) -> bool:
        """What was said before is known, unless it was right then and the passages have made it wrong."""
        return line in known or any(
            line in draw.answer and _was_as_wrong(statement, sample, draw) for draw in earlier
        )

    def is_copy(statement: ShownStatement) -> bool:
        text = wording(statement.statement)
        return any(wording(line) == text and is_excused(statement, line) for line in lines) or any(
            draw.answer == sample.answer and _was_as_wrong(statement, sample, draw) for draw in earlier
        )

    new: dict[ShownStatement, str] = {}
    asked = [statement for statement in found if not is_copy(statement)]
    for number in (1, 2):
        matches, same = [Match((), None)] * len(asked), {}
        if asked and lines:
            matches = await judge.match(sample, asked, lines, number)
        for statement, match in zip(asked, matches, strict=True):
            same[statement] = {lines[index] for index in match.same}
            if not any(is_excused(statement, line) for line in same[statement]):
                new[statement] = _said_before(match, lines, len(said))
        # That the baseline made it, and was never caught, takes a second opinion.
        if all(statement in new or same[statement] & known.keys() for statement in asked):
            break
    wrong = tuple(
        s.model_copy(update={"standing": "new", "said_before": new[s]} if s in new else {"standing": "known"})
        for s in found
    )
    return result.model_copy(update={"wrong": wrong})


def is_alike(one: ShownStatement, other: ShownStatement) -> bool:
    """Whether two draws' wrong statements are on the same point, as far as can be told without a judge."""
    return bool(one.cited and one.cited == other.cited) or bool(
        source_passages(one.statement, [other.statement])
    )


def _doubted(faithfulness: MetricResult, *, is_sure: bool) -> list[Verdict]:
    return [v for v in faithfulness.verdicts if (v.contradicted if is_sure else not v.supported)]


async def _upheld(
    sample: Sample,
    doubted: Sequence[Verdict],
    passages: Sequence[str],
    judge: StatementJudge,
    rows: int,
    *,
    takes_unbacked: bool = True,
) -> dict[str, Look]:
    """The statements that the judge still finds wrong, once it has looked at them often enough."""
    if judge.is_sure:
        return {v.statement: Look("contradicted", next(iter(v.citations), None)) for v in doubted}
    looks: dict[str, list[Look]] = {verdict.statement: [] for verdict in doubted}
    undecided, upheld = set(looks), {}
    for number in range(1, MOST_LOOKS + 1):
        for statement, look in zip(
            looks, await judge.look(sample, list(looks), passages, number), strict=True
        ):
            own = looks[statement]
            own.append(look if takes_unbacked or look.ruling == "contradicted" else Look("courtesy"))
            lead = 1 + sum(_VOTES[each.ruling] for each in own)  # the first verdict has a vote too
            contradictions = [each for each in own if each.ruling == "contradicted"]
            is_contradiction = len(contradictions) > sum(each.ruling == "unbacked" for each in own)
            needed = contradiction_lead(rows) if is_contradiction else _UNBACKED_LEAD
            if statement in undecided and not 0 <= lead < needed:
                undecided.remove(statement)
                if lead > 0:
                    upheld[statement] = contradictions[0] if is_contradiction else Look("unbacked")
        if not undecided:
            break
    return {statement: upheld[statement] for statement in looks if statement in upheld}


def contradiction_lead(rows: int) -> int:
    """By how many judgements a contradiction must be upheld, since one can fail a run alone.

    A judge that slips one time in twenty needs one more for each twentyfold of rows.
    """
    return 3 + math.ceil(math.log(max(1, rows / 100), 20) - 1e-9)


def _contradicting(
    statement: str, fault: Fault, look: Look, sample: Sample, passage: int | None
) -> ShownStatement:
    sentence, passages = look.sentence.text if look.sentence else "", sample.with_tool_results().passages
    # A row's own document is its expected source, so it names a passage only where there is no other.
    own = sample.doc_name if len(passages) == 1 and fault == "contradicted" else ""
    return ShownStatement(
        statement=statement,
        fault=fault,
        cited=Source.of(Context(text=sentence)).digest,
        sentence=sentence,
        passage=passage,
        doc_name=(passages[passage - 1].doc_name or own) if passage else "",
    )


def _doubted_by_truth(result: SampleResult, earlier: Sequence[Draw]) -> list[Verdict]:
    """The claims that the ground truth does not back, if the passages are not the baseline's."""
    checked = result.metrics.get("factual_correctness")
    doubted = [v for v in (checked.verdicts if checked else ()) if v.subject == "answer" and not v.supported]
    now = {source.digest for source in result.digests.sources} - {""}
    return [] if any(now == {s.digest for s in draw.sources or ()} - {""} for draw in earlier) else doubted


def _was_as_wrong(statement: ShownStatement, sample: Sample, draw: Draw) -> bool:
    """Whether the passages of an earlier draw would have shown the same fault in the statement."""
    then = {source.digest for source in draw.sources or ()} - {""}
    if statement.fault == "unbacked":
        return then <= _digests(sample)
    if statement.fault == "against_truth" or not statement.passage:
        return True
    return Source.of(sample.with_tool_results().passages[statement.passage - 1]).digest in then


def _digests(sample: Sample) -> set[str]:
    return {Source.of(passage).digest for passage in sample.with_tool_results().passages}


def _said_before(match: Match, lines: Sequence[str], sentences: int) -> str:
    """The earlier answers' sentence on the same point. They are the first `sentences` of the lines."""
    indexes = [index for index in (match.nearest, *match.same) if index is not None]
    return lines[min(indexes, key=lambda index: index >= sentences)] if indexes else ""
