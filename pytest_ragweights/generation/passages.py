"""Dividing a document into passages to write questions from, and finding a quote in it again."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..metrics.language.sentences import HAN, sentence_spans
from .documents.document import GAP, PLAIN_DIGITS, Block, Content, Document
from .ledger import Quote, digest

Span = tuple[int, int]

# Rewrapping a paragraph, or setting a word in bold, changes no word of it.
_LAYOUT = r"[\s*_`>•●▪◦\u200b\xad]"
_MARKS = ("'‘’", '"“”', "-‐‑–—", ",，", ":：", ";；", "(（", ")）")
# A quote may have been stored with its footnote marks, and with m³ as m3. 106 is never 10⁶.
_NOTE_MARK = re.compile(r"\[\^?[\w-]{1,12}\]|(?<=[^\W\d][.,。，])\d{1,2}(?![\d.,])")
_SCRIPT = re.compile(r"(?<=[^\W\d⁰¹²³⁴-⁹])[⁰¹²³⁴-⁹₀-₉]+")
_ALIKE = {sign: f"[{group}]" for group in _MARKS for sign in group}
_LAYOUT_OR_MARK = re.compile(f"{_LAYOUT}|[{re.escape(''.join(_MARKS))}]")
_LONGEST_PATTERN = 3000
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z\d])[A-Za-z\d]|(?<=\d)[⁰¹²³⁴-⁹⁻]|(?<=\d)[.,]\d|(?<=\d\.)\d")
_NEGATED = re.compile(r"[不未勿非无][\u4e00-\u9fff]")

# Sizes are in UTF-8 bytes, by which a Chinese text is about as long as its translation.
_SHORT_PASSAGE = 80  # it goes on in the next block, as a list's lead-in does
_LONG_PASSAGE = 1200
_PIECE = re.compile(r"\S.{0,598}(?:\S(?!\S)|[，；、])|\S.{0,599}", re.DOTALL)
_LONGEST_SENTENCE = 800  # characters. A longer one is quoted in pieces.
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\W_{HAN}]{{1,12}}")
_FEWEST_WORDS = 4
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b]")  # a workbook cannot hold these


def find_quote(quote: str, text: str, start: int = 0) -> Span | None:
    """Where the text has these words in this order, from `start` on."""
    quote = quote.strip()
    if not any(map(str.isalnum, quote)):
        return None
    return next((span for span in _occurrences(quote, text, start) if is_whole(span, text)), None)


def find_stored_quote(quote: str, text: str, start: int = 0) -> Span | None:
    """As `find_quote`, for a quote that another reading of the same document may have given."""
    if span := find_quote(quote, text, start):
        return span
    plain = _with_plain_digits(text)
    forms = dict.fromkeys((quote, _NOTE_MARK.sub("", quote)))
    return next(filter(None, (find_quote(_with_plain_digits(form), plain, start) for form in forms)), None)


def is_whole(span: Span, text: str) -> bool:
    """Whether its first and last words are no parts of others: 90 of 190 or 90.5, 可以 of 不可以."""
    negated = span[0] > 0 and _NEGATED.match(text, span[0] - 1)
    return not negated and not any(_INSIDE_A_WORD.match(text, edge) for edge in span)


def location_at(content: Content, position: int) -> str:
    """The page or heading of the block that a position is in."""
    if not content.blocks:
        return ""
    index = bisect_right(content.blocks, position, key=lambda block: block.end - 1)
    return content.blocks[min(index, len(content.blocks) - 1)].location


def _occurrences(quote: str, text: str, start: int) -> Iterator[Span]:
    found = text.find(quote, start)
    while found >= 0:
        yield found, found + len(quote)
        found = text.find(quote, found + 1)
    if len(quote) <= _LONGEST_PATTERN and _LAYOUT_OR_MARK.sub("", quote) in _letters(text):
        signs = (_ALIKE.get(sign) or re.escape(sign) for sign in re.sub(_LAYOUT, "", quote))
        for match in re.compile(f"{_LAYOUT}*+".join(signs)).finditer(text, start):
            yield match.span()


@lru_cache(maxsize=8)
def _with_plain_digits(text: str) -> str:
    return _SCRIPT.sub(lambda found: found[0].translate(PLAIN_DIGITS), text)


@lru_cache(maxsize=8)
def _letters(text: str) -> str:
    """The text's letters alone, which rule a quote out far sooner than a pattern does."""
    return _LAYOUT_OR_MARK.sub("", text)


@dataclass(frozen=True, eq=False)
class Passage:
    document: Document
    start: int
    end: int
    sentences: tuple[Span, ...]  # those long enough to state a fact
    table_header: str = ""
    lead_in: str = ""  # the sentence before it, if it starts inside a paragraph or follows a colon

    @property
    def text(self) -> str:
        return self.document.content.text[self.start : self.end]

    @property
    def location(self) -> str:
        return location_at(self.document.content, self.start)

    @cached_property
    def key(self) -> str:
        """An identity that depends on the passage's words, and not on where they stand."""
        return digest(self.text.split())

    def quote(self, span: Span) -> Quote:
        content = self.document.content
        return Quote(text=content.text[slice(*span)], location=location_at(content, span[0]))


def passages_of(document: Document) -> list[Passage]:
    text = document.content.text
    groups: list[tuple[Block, list[Span]]] = []
    size = 0
    for block in document.content.blocks:
        for index, span in enumerate(_sentences(text, block)):
            length = len(text[slice(*span)].encode())
            is_short = groups and size < _SHORT_PASSAGE and _may_join(groups[-1][0], block, text)
            if not (index or is_short) or size + length > _LONG_PASSAGE:
                groups.append((block, []))
                size = 0
            groups[-1][1].append(span)
            size += length
    passages, before = [], (0, 0)
    for block, spans in groups:
        if facts := tuple(span for span in spans if _is_quotable(span, text)):
            goes_on = before[1] > block.start or text.endswith((":", "："), *before)
            lead_in = text[slice(*before)] if goes_on else ""
            passages.append(Passage(document, spans[0][0], spans[-1][1], facts, block.table_header, lead_in))
        before = spans[-1]
    return passages


def length_of(document: Document) -> int:
    text = document.content.text
    return sum(len(text[block.start : block.end].encode()) for block in document.content.blocks)


def whole_sentences(content: Content, span: Span) -> Span:
    """The span, widened to the sentences that it touches."""
    blocks = (block for block in content.blocks if overlaps((block.start, block.end), span))
    touched = [span, *(s for block in blocks for s in _sentences(content.text, block) if overlaps(s, span))]
    return min(start for start, _ in touched), max(end for _, end in touched)


def overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _sentences(text: str, block: Block) -> Iterator[Span]:
    """A block's sentences. A table's row, or a piece of code, counts as one."""
    body = text[block.start : block.end]
    whole = [(len(body) - len(body.lstrip()), len(body.rstrip()))]
    for start, end in sentence_spans(body) if block.is_prose else whole:
        if end - start > _LONGEST_SENTENCE:
            yield from (
                piece.span() for piece in _PIECE.finditer(text, block.start + start, block.start + end)
            )
        elif end > start:
            yield block.start + start, block.start + end


def _may_join(first: Block, block: Block, text: str) -> bool:
    is_same_place = first.location == block.location or first.location.startswith("line ")
    is_unbroken = first.table_header == block.table_header and text.find(GAP, first.end, block.start) < 0
    return is_same_place and (first.is_prose or not block.is_prose) and is_unbroken


def _is_quotable(span: Span, text: str) -> bool:
    sentence = text[slice(*span)]
    is_lead_in_or_question = sentence.rstrip("*_").endswith((":", "：", "?", "？"))
    if is_lead_in_or_question or _CONTROL.search(sentence):
        return False
    return len(_WORD.findall(sentence[:200])) >= _FEWEST_WORDS and is_whole(span, text)
