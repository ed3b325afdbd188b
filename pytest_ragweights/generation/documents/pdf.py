"""PDF files. LiteParse finds the columns, paragraphs and tables, and PDFium confirms each sentence."""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

import pypdfium2
from liteparse import LiteParse, ParseError
from liteparse.types import LayoutBlock, ParsedPage, TextItem
from pypdfium2 import raw

from ...core.util.text import clip
from ...metrics.language.sentences import HAN, sentence_spans
from .document import (
    GAP,
    MAX_PAGES,
    REFERENCES,
    Content,
    ContentBuilder,
    UnreadableError,
    could_be_header,
)
from .pdf_letters import ENDED, DrawnPage, drawn_pages, letters_of, width_of, without_lookalikes

_PDFIUM = threading.Lock()  # the library is not thread-safe
_MARKDOWN = re.compile(r"\\([^\w\s])|\\(_)|</?su[pb]>|\*++|`++|~~")
_WIDE = rf"{HAN}\u3000-\u303f\uff00-\uffef"
_STRAY_SPACE = re.compile(rf"(?<=[{_WIDE}]) (?=[{_WIDE}])| (?=[⁰¹²³⁴-⁹₀-₉])|(?<=\d) (?=(?:st|nd|rd|th)\b)")
_NOTE_MARK = re.compile(r"(?:^|(?<=[.,;:!?。，；：！？”]))[⁰¹²³⁴-⁹]+")
_DOT_LEADER = re.compile(r"(?:[.·…] ?){8}")  # of a table of contents
_FULL_LINE = 0.75  # of its column's width. A shorter line ends its paragraph.
_NARROWEST_COLUMN = 15  # in the height of its letters


def read_pdf(path: Path) -> Content:
    try:
        with _PDFIUM:
            with closing(pypdfium2.PdfDocument(path)) as pdf:
                drawn, unread = drawn_pages(pdf)
            parser = LiteParse(
                ocr_enabled=False,  # it would download a model
                output_format="markdown",
                extract_blocks=True,
                extract_links=False,
                keep_headers_footers=True,  # it takes lines that differ in any figure for them
                max_pages=MAX_PAGES,
                quiet=True,
            )
            pages = parser.parse(path).pages if drawn else []
    except (pypdfium2.PdfiumError, ParseError) as error:
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is encrypted. Save a copy with no password.") from None
        raise UnreadableError("it is broken, or it is not a PDF. Export it again.") from None
    running = _running_lines(pages)
    read = (page for page in pages if page.page_num in drawn)
    pieces = [piece for page in read for piece in _pieces(page, drawn[page.page_num], running)]
    builder = _Reader(pieces).builder
    if not unread:
        return builder.content()
    cause = "scanned, or set in a font whose letters cannot be read. Run OCR on it."
    content = builder.content(f"page {clip(', '.join(unread), 80)} was not read: it is {cause}")
    if not content.blocks:
        raise UnreadableError(f"it is {cause}")
    return content


@dataclass
class _Piece:
    """One of LiteParse's blocks."""

    block: LayoutBlock
    page: int
    drawn: DrawnPage
    lines: list[list[TextItem]]  # from the top, and each from the left
    text: str

    @property
    def height(self) -> float:
        """Of its letters."""
        longest = max((item for line in self.lines for item in line), key=lambda item: len(item.text))
        return longest.font_size if longest.font_size and longest.font_size > 1 else longest.height

    @property
    def widths(self) -> list[float]:
        return [line[-1].x + line[-1].width - line[0].x for line in self.lines]

    @property
    def has_cells(self) -> bool:
        """Whether it is a table or several columns that were taken for one paragraph."""
        pairs = (pair for line in self.lines for pair in pairwise(line[self.block.kind == "list_item" :]))
        return any(
            right.x - left.x - left.width > 1.5 * max(left.height, right.height) for left, right in pairs
        )

    @cached_property
    def joins_columns(self) -> bool:
        """Whether its lines run across the gutter between two columns of prose."""
        lines = [*map(_text_of, self.lines)] if self.drawn.is_drawn_by_rows else []
        return sum(width_of(line) > 60 and not self.drawn.has_line(line) for line in lines) > max(
            1, len(lines) / 3
        )

    @property
    def is_whole_lines(self) -> bool:
        """Whether it is lines of one column, each of which the page has, though not one after another."""
        lines = [*map(_text_of, self.lines)]
        is_whole = letters_of(self.text) == letters_of("".join(lines))
        is_apart = self.drawn.is_drawn_by_rows or self.drawn.confirm(self.text) is None
        return is_whole and is_apart and len(lines) > 1 and all(map(self.drawn.has_line, lines))


def _lines(items: Iterable[TextItem]) -> list[list[TextItem]]:
    """The items by line from the top, and each line from the left."""
    lines: list[list[TextItem]] = []
    for item in sorted(items, key=lambda item: item.y):
        if not lines or item.y > max(other.y + 0.6 * other.height for other in lines[-1]):
            lines.append([])
        lines[-1].append(item)
    return [sorted(line, key=lambda item: item.x) for line in lines]


def _text_of(line: list[TextItem]) -> str:
    return " ".join(without_lookalikes(" ".join(item.text for item in line)).split())


def _running_lines(pages: list[ParsedPage]) -> set[int]:
    """The ids of the items in headers and footers that many pages repeat, but for the page's number."""
    margins = []
    for page in pages:
        lines = _lines(page.text_items)
        for line in lines if len(lines) < 4 else (*lines[:2], *lines[-2:]):
            if not (text := _text_of(line)).endswith((".", "。")):
                numbers = re.finditer(r"\d{1,4}", text)
                forms = {(text[: n.start()], int(n[0]) - page.page_num, text[n.end() :]) for n in numbers}
                margins.append((line, {text, *forms}))
    repeats = Counter(form for _, forms in margins for form in forms)
    least = min(3, max(2, len(pages) / 3))
    return {id(item) for line, forms in margins if any(repeats[f] >= least for f in forms) for item in line}


def _pieces(page: ParsedPage, drawn: DrawnPage, running: set[int]) -> list[_Piece]:
    """The page's blocks in the order of drawing, in which a column is followed by the next."""
    pieces = []
    for block in page.blocks or ():
        lines = _lines(page.text_items[index] for index in block.text_item_indices)
        piece = _Piece(
            block, page.page_num, drawn, lines, _cleaned(block.text or " ".join(block.lines or ()))
        )
        if not (piece.has_cells and len(lines) == 1 and len(lines[0]) > 2):  # else it may head a table
            for line in [line for line in lines if id(line[0]) in running]:
                piece.text = piece.text.replace(_text_of(line), "", 1).strip()
                lines.remove(line)
        if (lines or block.kind == "table") and not _DOT_LEADER.search(piece.text):
            pieces.append(piece)
    found = [
        None if p.has_cells else drawn.confirm(p.text[start:end])
        for p in pieces
        for start, end in sentence_spans(p.text)
    ]
    if found.count(None) > max(5, len(found) / 6) and not drawn.is_drawn_by_rows:
        return _pieces_as_drawn(page, drawn, running)
    starts = [0]
    for piece in pieces:  # one that is not found just once keeps its turn
        starts.append(drawn.only_place(piece.text[:40], otherwise=starts[-1]))
    return [piece for _, piece in sorted(zip(starts[1:], pieces, strict=True), key=lambda pair: pair[0])]


def _pieces_as_drawn(page: ParsedPage, drawn: DrawnPage, running: set[int]) -> list[_Piece]:
    """The page's paragraphs from PDFium's lines, where LiteParse took close columns for one."""
    margins = {letters_of(_text_of(line)) for line in _lines(page.text_items) if id(line[0]) in running}
    texts = [
        " ".join(line.split()) for line in drawn.text.splitlines() if letters_of(line) not in {*margins, ""}
    ]
    full = median(map(width_of, texts or [""]))
    size = median(item.font_size or item.height for item in page.text_items)
    scale = median(item.height for item in page.text_items) / 2
    pieces: list[_Piece] = []
    goes_on = False
    for text in texts:
        if not goes_on:
            pieces.append(_Piece(LayoutBlock("paragraph"), page.page_num, drawn, [], ""))
        pieces[-1].lines.append([TextItem(text, 0, 0, width_of(text) * scale, 2 * scale, font_size=size)])
        pieces[-1].text = f"{pieces[-1].text} {text}".strip()
        goes_on = width_of(text) > _FULL_LINE * full
    return [
        piece for piece in pieces if len(piece.lines) > 1 or ENDED.search(piece.text) or piece is pieces[-1]
    ]


def _cleaned(markdown: str) -> str:
    return " ".join(without_lookalikes(_MARKDOWN.sub(r"\1\2", markdown)).split())


class _Reader:
    def __init__(self, pieces: list[_Piece]) -> None:
        self.builder = ContentBuilder()
        self._header: list[str] = []
        self._doubted: set[int] = set()  # pages
        taken: set[int] = set()
        for number, piece in enumerate(pieces):
            self.builder.location = f"page {piece.page}"
            before = pieces[number - 1] if number else None
            if piece.block.kind == "table":
                self._add_table(piece, before)
            elif number not in taken:
                chain = [number]
                while (following := _continuation(pieces, chain[-1])) is not None:
                    chain.append(following)
                taken.update(chain)
                self._add_paragraph([pieces[index] for index in chain], before)

    def _add_paragraph(self, chain: list[_Piece], before: _Piece | None) -> None:
        first, last, builder = chain[0], chain[-1], self.builder
        is_title = len(chain) == 1 and not ENDED.search(first.text) and first.block.kind == "heading"
        if is_title or first.text.isdigit() or REFERENCES.fullmatch(first.text):
            if not first.text.isdigit():
                builder.is_in_references = bool(REFERENCES.fullmatch(first.text))
            builder.append(first.text)
            return
        text = " ".join(piece.text for piece in chain)
        ends = [len(" ".join(piece.text for piece in chain[: n + 1])) for n in range(len(chain))]
        # Where columns were taken for one, this may be the rest of a sentence from them.
        may_go_on = before and before.joins_columns
        runs: list[tuple[int, list[str]]] = []
        for start, end in sentence_spans(text):
            parts = [
                (piece, text[max(start, stop - len(piece.text)) : min(end, stop)])
                for piece, stop in zip(chain, ends, strict=True)
                if start < stop and end > stop - len(piece.text)
            ]
            sentence, page = _confirmed(parts), parts[0][0].page
            is_unended = end == len(text) and not ENDED.search(text) and first.block.kind == "paragraph"
            is_cut_off = is_unended and (
                start > 0 or len(last.lines) > 2 or (len(last.lines) > 1 and _is_open(last, last))
            )
            is_a_rest = start == 0 and re.match(r"[a-z]+\b", text) and first.block.kind != "list_item"
            if sentence is None or is_cut_off or is_a_rest or (start == 0 and may_go_on):
                self._doubt(parts[0][0])
                sentence = GAP
            if not runs or runs[-1][0] != page or GAP in (sentence, runs[-1][1][-1]):
                runs.append((page, []))
            runs[-1][1].append(sentence)
        for page, sentences in runs:
            builder.location = f"page {page}"
            builder.add(_tidy(" ".join(sentences)), is_prose=first.block.kind != "code")

    def _add_table(self, piece: _Piece, before: _Piece | None) -> None:
        block = piece.block
        rows = [
            [_cleaned(cell.text) for cell in row] for row in filter(None, (block.header, *(block.rows or ())))
        ]
        if not rows:
            return
        above = [_cleaned(item.text) for item in before.lines[-1]] if before and before.has_cells else []
        if (
            before
            and before.block.kind == "table"
            and before.page < piece.page
            and len(self._header) == len(rows[0])
        ):
            rows = rows[rows[0] == self._header :]  # it goes on from the page before
        elif before and before.block.kind != "table" and len(above) == len(rows[0]) and not block.header:
            self._header = above if could_be_header(above) else []
        else:
            self._header = rows.pop(0) if could_be_header(rows[0]) and all(rows[0][1:]) else []
        whole = []
        for row in rows:
            # Columns of prose may pass for a table, but their first lines make no short header.
            is_prose = not (self._header and max(map(width_of, self._header)) < 30) and any(
                width_of(cell) > 30 and not ENDED.search(cell) for cell in row
            )
            if (
                (self._header or len(row) == 2)
                and not is_prose
                and (line := piece.drawn.confirm("\t".join(row)))
            ):
                whole.append([_tidy(cell) for cell in line.split("\t")])
            else:
                self._doubt(piece)
        self.builder.add_table([_tidy(name) for name in self._header], whole)

    def _doubt(self, piece: _Piece) -> None:
        self.builder.left_out += not self.builder.is_in_references
        if piece.page not in self._doubted:
            self._doubted.add(piece.page)
            self.builder.aside.append(piece.drawn.text)


def _confirmed(parts: list[tuple[_Piece, str]]) -> str | None:
    """A sentence as the pages have it, from its part in each block, or None if it is in doubt."""
    found = []
    first, last = parts[0][0], parts[-1][0]
    for page, group in groupby(parts, key=lambda part: part[0].page):
        pieces, texts = zip(*group, strict=True)
        text, drawn = " ".join(texts), pieces[0].drawn
        if any(
            piece.has_cells or piece.joins_columns or piece.block.kind == "grid_fallback" for piece in pieces
        ):
            return None
        if first.block.kind in ("list_item", "code") and not drawn.is_drawn_by_rows:
            own = drawn.confirm(text)
        else:
            own = drawn.sentence(text, starts=page == first.page, ends=page == last.page)
        if own is None and not all(piece.is_whole_lines for piece in pieces):
            return None
        found.append(own or text)
    return " ".join(found)


def _continuation(pieces: list[_Piece], number: int) -> int | None:
    """Which block a paragraph goes on in, past any footnotes, running headers and tables."""
    piece = pieces[number]
    if ENDED.search(piece.text) or piece.has_cells:
        return None
    for index, other in enumerate(pieces[number + 1 : number + 12], number + 1):
        if other.block.kind == "list_item" or other.page > piece.page + 1:
            break
        if (
            other.block.kind == "table"
            or other.has_cells
            or abs(other.height / (piece.height or 1) - 1) > 0.05
        ):
            continue
        is_rest = re.match(r"[a-z]+\b", other.text) and piece.block.kind != "code"
        if is_rest or len(other.lines) > 1 or ENDED.search(other.text):  # else it may be a running header
            may_be_rest = len(piece.lines) > 1 or (
                piece.block.kind != "heading" and not other.text[:1].isupper()
            )
            return index if is_rest or (may_be_rest and _is_open(piece, other)) else None
    return None


def _is_open(piece: _Piece, following: _Piece) -> bool:
    """Whether a block's last line fills its column and ends no sentence."""
    column = max(*piece.widths, *following.widths, _NARROWEST_COLUMN * piece.height)
    return (
        not ENDED.search(piece.text) and piece.block.kind != "code" and piece.widths[-1] > _FULL_LINE * column
    )


def _tidy(text: str) -> str:
    return " ".join(_NOTE_MARK.sub("", _STRAY_SPACE.sub("", " ".join(text.split()))).split())
