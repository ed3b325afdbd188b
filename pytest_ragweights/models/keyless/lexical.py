"""The `lexical` judge: are a statement's words and numbers in the text? It understands nothing."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ...core.citation import Citation
from ...metrics.language.claims import split_claims
from ...metrics.language.sentences import is_mostly_chinese
from .near_copies import contradiction
from .terms import Terms, terms_and_runs, terms_of

_MOST_LISTED = 8

_REASONS = {
    "covered": ("The text has {share:.0%} of its words.", "文本中能找到该陈述 {share:.0%} 的字词。"),
    "uncovered": (
        "The text has only {share:.0%} of its words.",
        "文本中只能找到该陈述 {share:.0%} 的字词。",
    ),
    "unrelated": ("The text has none of its words.", "文本中找不到该陈述的任何字词。"),
    "missing_words": ("Words not found: {terms}.", "未找到的字词：{terms}。"),
    "missing_numbers": ("Numbers not found: {terms}.", "未找到的数字：{terms}。"),
    "swapped": (
        "It says {claimed} where the text says {stated}.",
        "该陈述写的是“{claimed}”，文本写的是“{stated}”。",
    ),
    "negated": ("It negates what the text says.", "该陈述否定了文本的说法。"),
    "affirmed": ("The text negates it.", "文本否定了该陈述。"),
    "no_content": ("It has no word or number that could be checked.", "该陈述没有可核对的字词或数字。"),
    "copied": ("The text says this word for word.", "文本中有完全相同的表述。"),
    "useful": ("This context has part of the answer: {terms}.", "该上下文含有答案的内容：{terms}。"),
    "useless": ("This context has too little of the answer.", "该上下文几乎不含答案的内容。"),
    "off_topic": ("This context has too little of the question.", "该上下文与问题几乎无关。"),
    "entailed": (
        "The model finds that the text entails it (entailment {entailment:.2f}).",
        "模型判定文本蕴含该陈述（蕴含概率 {entailment:.2f}）。",
    ),
    "contradicted": (
        "The model finds that the text contradicts it (contradiction {contradiction:.2f}).",
        "模型判定文本与该陈述矛盾（矛盾概率 {contradiction:.2f}）。",
    ),
    "not_entailed": (
        "The model finds that the text does not entail it (entailment {entailment:.2f}).",
        "模型判定文本不蕴含该陈述（蕴含概率 {entailment:.2f}）。",
    ),
    "english_only": (
        "(A lexical verdict: the default local model reads English only.)",
        "（此为 lexical 字面比对的结论：默认的本地模型只支持英文。）",
    ),
}


class Reasons:
    def __init__(self, language: str) -> None:
        self._is_chinese = language == "zh"

    def say(self, name: str, **values: float | str) -> str:
        return _REASONS[name][self._is_chinese].format(**values)

    def listing(self, name: str, terms: Sequence[str]) -> str:
        """The reason with its terms, or nothing if there are none."""
        listed = [*terms[:_MOST_LISTED], "…"] if len(terms) > _MOST_LISTED else terms
        joined = ("、" if self._is_chinese else ", ").join(listed)
        return _REASONS[name][self._is_chinese].format(terms=joined) if terms else ""

    def join(self, *reasons: str) -> str:
        return ("" if self._is_chinese else " ").join(filter(None, reasons))


# Part of the cache key: raise it with any change to the keyless rules, or to what is a claim.
RULES_VERSION = "4"

_ENOUGH_WORDS = 0.6
_ENOUGH_TO_HELP = 0.5
_ENOUGH_OF_QUESTION = 0.2
_ENOUGH_TO_RETELL = 0.25


class Finding(NamedTuple):
    supported: bool
    reason: str
    contradicts: Citation | None = None


class Overlap(NamedTuple):
    """How much of a statement a text has, in the statement's own spelling."""

    found: list[str]
    missing_words: list[str]
    missing_numbers: list[str]

    @property
    def size(self) -> int:
        return len(self.found) + len(self.missing_words) + len(self.missing_numbers)

    @property
    def share(self) -> float:
        return len(self.found) / self.size if self.found else 0.0


def overlap(statement: Terms, *texts: str) -> Overlap:
    words, numbers, runs = _vocabulary(*texts)
    found, missing_words, missing_numbers = result = Overlap([], [], [])
    for value, spelling in statement.numbers.items():
        (found if value in numbers else missing_numbers).append(spelling)
    for stem, spelling in statement.words.items():
        if stem in words or stem.isascii():
            is_found = stem in words
        else:
            is_found = stem in runs if len(stem) > 1 else f" {stem} " in runs or stem in "".join(texts)
        (found if is_found else missing_words).append(spelling)
    return result


@lru_cache(maxsize=256)
def _vocabulary(*texts: str) -> tuple[set[str], set[str], str]:
    """The texts' stems, their numbers, and their runs of Chinese between spaces, to look for a pair in."""
    words: set[str] = set()
    numbers: set[str] = set()
    chinese = []
    for terms, runs in map(terms_and_runs, texts):
        words.update(terms.words)
        numbers.update(terms.possible_numbers)
        chinese += runs
    return words, numbers, f" {' '.join(chinese)} "


_is_chinese = lru_cache(maxsize=2**12)(is_mostly_chinese)


def phrases(terms: Sequence[str], statement: str) -> list[str]:
    """The terms for display, with overlapping Chinese pairs put back together into words."""
    merged: list[str] = []
    for term in terms:
        is_linked = len(term) == 2 and merged and merged[-1][-1] == term[0]
        if is_linked and merged[-1][-2:] + term[1] in statement and _is_chinese(term):
            merged[-1] += term[1]
        else:
            merged.append(term)
    return merged


class LexicalChecker:
    def __init__(self, language: str = "en") -> None:
        self._reasons = Reasons(language)

    async def supports(self, statements: Sequence[str], texts: Sequence[str]) -> list[Finding]:
        return [await self._support(statement, texts) for statement in statements]

    async def _support(self, statement: str, texts: Sequence[str]) -> Finding:
        if found := contradiction(statement, texts):
            kind, claimed, stated = found.difference
            name = "swapped" if kind != "negation" else "negated" if claimed else "affirmed"
            return Finding(False, self._reasons.say(name, claimed=claimed, stated=stated), found.sentence)
        return await self._weigh(statement, texts)

    async def _weigh(self, statement: str, texts: Sequence[str]) -> Finding:
        return self.check(statement, *texts)

    def check(self, statement: str, *texts: str) -> Finding:
        reasons = self._reasons
        shared = overlap(terms_of(statement), *texts)
        if not shared.size:
            return Finding(False, reasons.say("no_content"))
        is_covered = shared.share >= _ENOUGH_WORDS
        finding = "covered" if is_covered else "uncovered" if shared.found else "unrelated"
        reason = reasons.join(
            reasons.listing("missing_numbers", shared.missing_numbers),
            reasons.say(finding, share=shared.share),
            reasons.listing("missing_words", phrases(shared.missing_words, statement)),
        )
        return Finding(is_covered and not shared.missing_numbers, reason)

    def is_retold(self, question: str, statement: str, text: str) -> bool:
        """Whether the text has some of what the statement adds to the question; more if a number is new."""
        shared = overlap(_beyond(terms_of(statement), terms_of(question)), text)
        fewest = (5 if shared.missing_numbers else 2) * (2 if is_mostly_chinese(statement) else 1)
        return len(shared.found) >= fewest and shared.share >= _ENOUGH_TO_RETELL

    def is_useful(self, question: str, context: str, answer: str) -> Finding:
        """Whether the context has much of what some sentence of the answer adds to the question."""
        reasons = self._reasons
        candidates = [overlap(terms, context) for terms in _added(question, answer)]
        best = max(candidates, key=lambda shared: (shared.share, shared.size))
        if best.share < _ENOUGH_TO_HELP:
            missing = [*best.missing_numbers, *phrases(best.missing_words, answer)]
            return Finding(
                False, reasons.join(reasons.say("useless"), reasons.listing("missing_words", missing))
            )
        topic = overlap(terms_of(question), context) if len(best.found) < 4 else None
        if topic and topic.size and topic.share < _ENOUGH_OF_QUESTION:
            missing = phrases(topic.missing_words, question)
            return Finding(
                False, reasons.join(reasons.say("off_topic"), reasons.listing("missing_words", missing))
            )
        return Finding(True, reasons.listing("useful", phrases(best.found, answer)))


@lru_cache(maxsize=64)  # it is asked for each context
def _added(question: str, answer: str) -> list[Terms]:
    """What each sentence adds to the question. "Yes." adds no word, so the question's own have to do."""
    asked = terms_of(question)
    added = [_beyond(terms_of(sentence), asked) for sentence in split_claims(answer)]
    return [terms for terms in added if terms.words or terms.numbers] or [asked]


def _beyond(terms: Terms, asked: Terms) -> Terms:
    return Terms(
        {stem: word for stem, word in terms.words.items() if stem not in asked.words},
        {value: number for value, number in terms.numbers.items() if value not in asked.numbers},
        terms.possible_numbers,
    )
