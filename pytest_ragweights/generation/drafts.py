"""From a model's reply to a row, or to the reason why it is dropped. No check makes a request."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.util.text import whole_characters
from ..metrics.language.sentences import HAN
from ..models.keyless.terms import terms_of
from .corpus import likeness
from .languages import Language, answers_in_kind, is_in_language
from .ledger import Row
from .passages import Passage, Span, find_quote, is_whole, overlaps, whole_sentences
from .picking import Pick

_DECLINES = {"zh": "文档中没有这个问题的答案。", "en": "The documents do not answer this question."}
_FEWEST_QUOTED_BYTES = 8

_SOURCE = "passages?|texts?|excerpts?|snippets?|extracts?|paragraphs?|context|documents?|articles?|sections?"
_GIVEN = "(?:given|provided|above|following|preceding|first|second|two)"
_SAYS = (
    "(?:say|said|state|mention|describe|discuss|suggest|list|refer|explain|impl[yi]|indicate|talk|recommend)"
)
# Not "the passage of the Act", "the text size" or "in the context of".
_ALONE = (
    r"(?=\s*(?:[,.?:;]|$)| (?:above|below|provided|given|what|which|who|how|when|where|why|about|is|are)\b)"
)
_LEANS = re.compile(
    rf"\b(?:the|this|these|both|each) (?:{_GIVEN} )?(?:passage|excerpt|snippet)s?\b"
    r"(?! (?:of|through|between)\b)"
    rf"|\b(?:according to|based on|in|from|per|of) (?:the|this|these) (?:{_GIVEN} )?(?:{_SOURCE}){_ALONE}"
    rf"|\b(?:the|this|these) (?:{_GIVEN} )?(?:{_SOURCE}|author|table) {_SAYS}"
    r"|\b(?:this|the (?:given|provided|above)) "
    r"(?:text|document|article|paragraph|section|context|information)\b"
    r"|\b(?:mentioned|described|stated|discussed|listed|shown) (?:above|below|here|earlier)\b"
    r"|\b(?:aforementioned|above-mentioned)\b|\b(?:is|are|was|were) (?:mentioned|discussed)\?"
    r"|(?<![英中论条正公散德法日俄韩拉丁腊语经铭碑课])文中|(?<![以线网上])[上下]文(?![件化字档本章学明])|本文(?![件化])"
    r"|(?:这|该|本|此|上述|以上)[一两]?(?:段(?:落|话|文字|文本|内容|材料|中)|篇?文[章档]|[章节]中)|上述|前文"
    r"|(?:根据|依据|按照)(?:所给|给定|提供|以上)?的?(?:段落|文本|材料|文档|文章|原文|上下文(?!窗口|长度)|资料|内容)"
    r"|(?:段落|文本|材料|文档|文章)[中里]?(?:所?提到|提及|所?描述|所说|所述)",
    re.IGNORECASE,
)
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_PARTICLES = set("的了是吗呢为在有对会要能可以")
_QUESTION_WORD = re.compile(r"\b(?:when|where|who|why|before|after)\b", re.IGNORECASE)
_NEAR_DUPLICATE = 0.6
_LONGEST_TEXT = 1500


class Dropped(Exception):
    """Why a pick gave no row."""


@dataclass(frozen=True)
class Draft:
    pick: Pick
    row: Row
    spans: tuple[Span, ...]


def draft_from(pick: Pick, reply: Mapping[str, str], language: Language) -> Draft:
    """Make a draft from a model's reply, or raise Dropped. `language` is the one that was asked for."""
    said = {name: " ".join(whole_characters(text).split()) for name, text in reply.items()}
    question, answer = said["question"], said.get("answer", "")
    history = (said["first_question"], said["first_answer"]) if pick.kind == "follow_up" else ()
    if not all((question, answer or pick.kind == "unanswerable", *history)):
        raise Dropped("nothing to ask")
    quoted = zip(pick.passages, ("quote", "quote_2"), strict=False)
    spans = tuple(_span_of(said[name], passage) for passage, name in quoted)
    if len(spans) == 2 and overlaps(*spans):
        raise Dropped("needs only one passage")
    if fault := fault_of(question, answer, said.get("key_fact", ""), " ".join(history)):
        raise Dropped(fault)
    first = pick.passages[0]
    quotes = tuple(first.quote(span) for span in spans)
    asked = " ".join((*history[:1], question))
    answers = filter(None, (answer, *history[1:]))
    shown = " ".join(passage.text for passage in pick.passages)
    if not is_in_language(asked, language) or not all(
        answers_in_kind(a, asked, language, shown) for a in answers
    ):
        raise Dropped("wrong language")
    around = (first.document.name, first.document.content.title, first.location, first.table_header)
    source = " ".join((*around, first.lead_in, first.text, quotes[0].text, question))
    if len(spans) == 1 and invents_a_number(answer, source):  # two passages may give a sum
        raise Dropped("has a number that the passage lacks")
    row = Row(
        question=question,
        ground_truth=answer or _DECLINES["zh" if language == "zh" else "en"],
        doc_name=pick.doc_name,
        kind=pick.kind,
        quotes=quotes,
        history=history,
        keywords=said.get("keywords", ""),
    )
    return Draft(pick, row, spans)


def _span_of(quote: str, passage: Passage) -> Span:
    """The whole sentences that the quote is in, so that a change anywhere in them makes the row stale."""
    text = passage.document.content.text
    quote = quote.strip('"“”「」….。 ')
    start = max(0, passage.start - len(passage.lead_in) - 2)
    span = (
        find_quote(quote, text[start : passage.end]) if len(quote.encode()) >= _FEWEST_QUOTED_BYTES else None
    )
    if span is None:
        raise Dropped("quote not in the document")
    span = whole_sentences(passage.document.content, (start + span[0], start + span[1]))
    if not is_whole(span, text):
        raise Dropped("quote not in the document")
    return span


def fault_of(question: str, answer: str, key_fact: str, earlier: str = "") -> str:
    """Why a question cannot be used, or empty if it can. `earlier` is the conversation that it follows."""
    if max(len(question), len(answer)) > _LONGEST_TEXT:
        return "too long"
    if any(_LEANS.search(text) for text in (question, earlier)):
        return "leans on the passage"
    told = f"{earlier} {question}"
    if answer and (_content(answer) <= _content(told) or _is_in(key_fact, told)):
        return "gives away its answer"
    return ""


def invents_a_number(answer: str, source: str) -> bool:
    return not terms_of(answer).numbers.keys() <= terms_of(source).possible_numbers


class AskedQuestions:
    """Detects duplicates: the same question in another word order, or a similar one with the same answer."""

    def __init__(self) -> None:
        self._questions: set[frozenset[str]] = set()
        self._by_answer: dict[frozenset[str], list[set[str]]] = defaultdict(list)

    def add(self, question: str, answer: str) -> None:
        words = _question_terms(question)
        self._questions.add(frozenset(words))
        self._by_answer[_answer_key(question, answer)].append(words)

    def has(self, question: str, answer: str) -> bool:
        words = _question_terms(question)
        alike = self._by_answer.get(_answer_key(question, answer), []) if answer else []
        return frozenset(words) in self._questions or any(
            likeness(words, o) >= _NEAR_DUPLICATE for o in alike
        )


def _answer_key(question: str, answer: str) -> frozenset[str]:
    """The key by which two questions count as having the same answer.

    Questions about model 3 and model 4 differ, even where their answers do not.
    """
    return frozenset((*_content(answer), *(f"asks {number}" for number in terms_of(question).numbers)))


def _question_terms(question: str) -> set[str]:
    terms = terms_of(question)
    return {*terms.words, *terms.numbers, *_QUESTION_WORD.findall(question.lower())}


def _content(text: str) -> set[str]:
    """A text's words and numbers.

    Chinese goes by single characters, whose pairs change with the word order.
    """
    terms = terms_of(text)
    words = {part for word in terms.words for part in (word if _HAN_CHARACTER.match(word) else [word])}
    return {*words, *terms.numbers} - _PARTICLES


def _is_in(fact: str, text: str) -> bool:
    fact = " ".join(fact.casefold().split()).strip(".。")
    pattern = rf"(?<![a-z\d]){re.escape(fact)}(?![a-z\d])"
    return bool(fact and re.search(pattern, " ".join(text.casefold().split())))
