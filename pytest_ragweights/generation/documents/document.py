"""A document as every reader returns it, and the limits that the readers share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...metrics.language.sentences import sentence_spans

MB = 2**20
MAX_FILE_BYTES = 50 * MB  # of a PDF or a DOCX, which also holds pictures and fonts
MAX_TEXT_BYTES = 5 * MB  # of one document's text
MAX_PAGES = 2_000
MAX_FILES = 50_000
MAX_TOTAL_TEXT_BYTES = 200 * MB

GAP = "\ufffc"  # stands for what could not be read. A sentence that holds one is never quoted.
RAISED = str.maketrans("0123456789+-−()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿ")
LOWERED = str.maketrans("0123456789+-−()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")
PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
REFERENCES = re.compile(
    r"[\d.、\s]*(?:references|bibliography|works cited|citations|external links|further reading"
    r"|参考(?:文献|资料|链接)|參考(?:文獻|資料)|外部链接)[:：]?",
    re.IGNORECASE,
)
_BOILERPLATE = re.compile(
    r"(?:copyright\W+(?:c\W+)?|©\s*)\d{4}|版权所有|.{0,120}all rights reserved\.?$"
    r"|(?:(?:we|(?:this|our) (?:web)?site) uses?|by (?:continuing|clicking|using).{0,90}"
    r"|(?:本网?站|我们)使用)"
    r"[\w ]{0,20}cookie",
    re.IGNORECASE,
)
_UNREAD_LETTER = re.compile("[\ue000-\uf8ff\ufffd]")
_NOTE_MARK = re.compile(r"(?:\[[^\[\]]+\]|[*†‡①-⑳]|\s)*")
_AMOUNT = re.compile(r"[-−($€£¥￥]*(?!(?:19|20)\d\d(?!\d))\d[\d.,]*\s?(?:[%)]|[^\W\d]+)?")


class UnreadableError(Exception):
    """Why a file gives no text. The caller puts the file's name before it."""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, list item, table row or piece of code, as a span of its document's text."""

    start: int
    end: int
    location: str  # its heading, or its page
    is_prose: bool = True
    table_header: str = ""  # of the table that it is a row of


@dataclass(frozen=True, slots=True)
class Content:
    """The text that quotes are taken from. For Markdown and plain text it is the file's own."""

    text: str
    blocks: tuple[Block, ...]
    warning: str = ""  # about a part that could not be read
    title: str = ""  # its first heading
    is_markdown: bool = False
    left_out: int = 0  # the sentences and rows that could not be read with confidence
    aside: str = ""  # more of the document's words: none is asked about, but a quote of them is not gone


@dataclass(frozen=True, slots=True)
class Document:
    name: str  # its path below its source folder
    content: Content


class ContentBuilder:
    """Collects the content of a format that is not text, one block at a time."""

    def __init__(self) -> None:
        self.location = self.title = ""
        self.is_in_references = False
        self.left_out = 0
        self.aside: list[str] = []
        self._parts: list[str] = []
        self._blocks: list[Block] = []
        self._length = self._bytes = 0

    def add_heading(self, text: str) -> None:
        if heading := " ".join(_UNREAD_LETTER.sub("", text).replace(GAP, "").split()):
            self.location, self.title = heading, self.title or heading
            self.is_in_references = bool(REFERENCES.fullmatch(heading)) and heading != self.title
            self.append(heading)

    def add(self, text: str, *, is_prose: bool = True, table_header: str = "") -> None:
        text = _UNREAD_LETTER.sub(GAP, text).strip()
        if self.is_in_references or _BOILERPLATE.match(text):
            self.aside.append(text)
        elif text:
            whole = Block(0, len(text), self.location, is_prose, table_header)
            parts, lost = without_gaps(text, whole, self._length)
            self._blocks += parts
            self.left_out += lost
            self.append(text)

    def add_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if heading := " | ".join(header):
            self.append(heading)
        for cells in rows:
            if any(cells):
                self.add(" | ".join(cells), is_prose=False, table_header=heading.replace(GAP, ""))

    def append(self, text: str) -> None:
        """Add text that is in no block."""
        self._parts.append(text)
        self._length += len(text) + 2
        self._bytes += len(text.encode())
        check_size(self._bytes, MAX_TEXT_BYTES, "of text")

    def content(self, warning: str = "") -> Content:
        text, aside = "\n\n".join(self._parts), "\n\n".join(self.aside)
        return Content(text, tuple(self._blocks), warning, self.title, left_out=self.left_out, aside=aside)


def without_gaps(text: str, block: Block, offset: int = 0) -> tuple[list[Block], int]:
    """The block's runs of whole sentences, moved by `offset`, and how many sentences that leaves out."""
    body = text[block.start : block.end]
    spans = list(sentence_spans(body)) if block.is_prose and GAP in body else [(0, len(body))]
    broken = [(start, end) for start, end in spans if GAP in body[start:end]]

    def runs() -> Iterator[Block]:
        start, base = 0, block.start + offset
        for end, following in (*broken, (len(body), 0)):
            if run := body[start:end].strip():
                first = base + body.index(run, start)
                yield Block(first, first + len(run), block.location, block.is_prose, block.table_header)
            start = following

    return list(runs()), sum(any(map(str.isalnum, body[start:end])) for start, end in broken)


def superscript(text: str, before: str) -> str:
    """Raised text, kept apart from what stands before it. A footnote's mark is left out."""
    mark = text.strip()
    if _NOTE_MARK.fullmatch(mark) or (before.endswith((*".,;:!?。，；：！？”",)) and len(mark) < 9):
        return text[len(text.rstrip()) :]
    if re.fullmatch(r"st|nd|rd|th|e|er|[®™©°ºª]|TM|SM", mark):
        return text
    return text.translate(RAISED) if {*map(ord, mark)} <= RAISED.keys() else text.replace(mark, f"^({mark})")


def subscript(text: str) -> str:
    return text.translate(LOWERED) if {*map(ord, text.strip())} <= LOWERED.keys() else f"_{text}"


def could_be_header(cells: Sequence[str]) -> bool:
    """Whether a first row that is not marked as a header reads like one: it has names and years."""
    return any(cells) and not any(map(_AMOUNT.fullmatch, cells[1:]))


def check_size(size: int, limit: int, of_what: str) -> None:
    if size > limit:
        raise UnreadableError(f"it has more than {limit // MB} MB {of_what}, which is the limit. Split it.")
