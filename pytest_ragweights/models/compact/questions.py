"""The compact method's three requests. The constant part comes first, for providers' prefix discounts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, Literal, get_args

from ...metrics.facts import Fact
from ..question import Question, tagged
from ..replies import BadReplyError, Schema, object_schema
from .numbering import Sentences, number_text
from .prompts import Wording
from .replies import Claim, check_rulings, check_split, rulings_schema, split_schema

Step = Literal["split", "verify", "compare"]
STEPS: tuple[Step, ...] = get_args(Step)
_STEPS_OF: dict[Fact, tuple[Step, ...]] = {
    "reading": ("split",),
    "answer_support": ("split", "verify"),
    "truth_support": ("verify",),
    "agreement": ("split", "compare"),
}
# A bare "Yes." or "不可以。" joins the sentence that it introduces.
_SHORTEST_TO_SPLIT = 6
# Types stand in for values, so that a weak judge has no verdict to copy.
_SPLIT_FORM = '{"claims":{"1":[str],…},"question":str,"evasive":bool}'
_RULINGS_FORM = '{"1":str,…}'

# By the key of the reply that judges them: some claims, and the sentences that they are checked against.
_Groups = Mapping[str, tuple[Sequence[Claim], Sentences]]


def steps_of(facts: Iterable[Fact]) -> list[Step]:
    needed = {step for fact in facts for step in _STEPS_OF[fact]}
    return [step for step in STEPS if step in needed]


def sentences_to_split(text: str) -> Sentences:
    return number_text(text, shortest=_SHORTEST_TO_SPLIT)


def split_question(wording: Wording, text: str) -> Question:
    """The prompt that splits a text into claims.

    It shows no passage, which would bias the claims, and no question, which the judge has to guess.
    """
    head, sentences = [*wording.split, *wording.by_sentence], sentences_to_split(text)
    question = _question(
        wording,
        [*head, "", tagged("text", _sentence_lines(sentences))],
        _SPLIT_FORM,
        lambda reply: check_split(reply, text, sentences, "".join(head)),
        partial(split_schema, sentences),
    )
    question.has_sequel = True
    return question


def verify_question(
    wording: Wording,
    question: str,
    sentences: Sentences,
    claims: Sequence[Claim],
    other: Sequence[Claim] = (),
) -> Question:
    """The prompt that checks claims against the passages. `other` has a second text's claims."""
    blocks = [
        tagged("passage", _sentence_lines(dict(numbered)), f" {context}")
        for context, numbered in groupby(sentences.items(), lambda pair: pair[1].context)
    ]
    blocks += [tagged("question", _one_line(question)), tagged("claims", _claim_lines(claims))]
    groups, useful = {"verdicts": (claims, sentences)}, ["useful"]
    if other:
        blocks += [tagged("other_claims", _claim_lines(other)), wording.other_claims]
        groups["other_verdicts"] = other, sentences
        useful.append("other_useful")
    return _judging(wording, wording.verify, blocks, groups, useful)


def compare_question(
    wording: Wording,
    question: str,
    *,
    truth: Sentences,
    truth_claims: Sequence[Claim],
    answer: Sentences,
    answer_claims: Sequence[Claim],
) -> Question:
    blocks = [
        tagged("question", _one_line(question)),
        tagged("reference", _sentence_lines(truth)),
        tagged("answer", _sentence_lines(answer)),
        tagged("answer_claims", _claim_lines(answer_claims)),
        tagged("reference_claims", _claim_lines(truth_claims)),
    ]
    groups = {"answer_claims": (answer_claims, truth), "reference_claims": (truth_claims, answer)}
    return _judging(wording, wording.compare, blocks, groups)


@cache
def preview(wording: Wording, step: Step) -> str:
    """A prompt with every line that it can have, and the names of a sample's parts in place of them."""
    claims = [Claim("{claim}"), Claim("{sentence with no claim}", is_doubtful=True)]
    if step == "split":
        return split_question(wording, "{answer or ground truth}")
    if step == "verify":
        passage = number_text("{context}", context=1)
        return verify_question(wording, "{question}", passage, claims, [Claim("{ground truth}")])
    truth, answer = number_text("{ground truth}"), number_text("{answer}", 2)
    return compare_question(
        wording, "{question}", truth=truth, truth_claims=claims, answer=answer, answer_claims=claims
    )


def _judging(
    wording: Wording, task: Sequence[str], blocks: Sequence[str], groups: _Groups, useful: Sequence[str] = ()
) -> Question:
    """`useful` has the keys, one for each group, that list the useful passages."""
    passages = {sentence.context for _, sentences in groups.values() for sentence in sentences.values()}

    def check(reply: Any) -> None:
        for key, (claims, sentences) in groups.items():
            check_rulings(getattr(reply, key), claims, sentences)
        if any(not set(getattr(reply, key)) <= passages for key in useful):
            raise BadReplyError("citation")

    def schema() -> Schema:
        fields: Schema = {}
        definitions: Schema = {}
        for key, group in groups.items():
            fields[key], definition = rulings_schema("verdict" if useful else key, *group)
            definitions |= definition
        for key in useful:
            numbers = {"type": "integer", "enum": sorted(filter(None, passages))}
            fields[key] = {"type": "array", "items": numbers, "maxItems": len(passages)}
        return object_schema(fields) | {"$defs": definitions}

    has_doubts = any(claim.is_doubtful for claims, _ in groups.values() for claim in claims)
    lines = [
        *task,
        *wording.verdict,
        *wording.labels,
        "",
        *blocks,
        *([wording.doubtful] if has_doubts else []),
    ]
    form = [*(f'"{key}":{_RULINGS_FORM}' for key in groups), *(f'"{key}":[int]' for key in useful)]
    return _question(wording, lines, f"{{{','.join(form)}}}", check, schema)


def _question(
    wording: Wording,
    lines: Sequence[str],
    form: str,
    check: Callable[[Any], None],
    schema: Callable[[], Schema],
) -> Question:
    text = "\n".join([*lines, f"{wording.reply_with} json: {form}"])
    return Question.of(text, partial(_repair_note, wording), lambda _, reply: check(reply), schema=schema)


def _repair_note(wording: Wording, problem: str, **_: int) -> str:
    match problem:
        case "empty" | "copied" | "unnumbered":
            return wording.repair_claims
        case "count":
            return wording.repair_verdicts
        case "citation" | "uncited":
            return wording.repair_citations
    return wording.repair_form


def _sentence_lines(sentences: Sentences) -> str:
    return "\n".join(f"S{number} {_one_line(sentence.text)}" for number, sentence in sentences.items())


def _claim_lines(claims: Sequence[Claim]) -> str:
    return "\n".join(
        f"{number}. {'(?) ' if claim.is_doubtful else ''}{_one_line(claim.text)}"
        for number, claim in enumerate(claims, 1)
    )


def _one_line(text: str) -> str:
    """The text on one line, so that no part of it can pass for a numbered sentence."""
    return " ".join(text.split())
