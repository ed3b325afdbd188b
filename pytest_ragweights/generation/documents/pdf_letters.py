"""A PDF page's letters as PDFium gives them, against which a sentence is confirmed."""

import ctypes
import re
import unicodedata
from collections import Counter
from contextlib import closing
from typing import Any

from pypdfium2 import raw

from ...core.util.text import whole_characters
from .document import (
    GAP,
    LOWERED,
    MAX_PAGES,
    MAX_TEXT_BYTES,
    PLAIN_DIGITS,
    RAISED,
    UnreadableError,
    check_size,
)

# Fonts often map a Chinese character to the radical that looks the same, and "fi" to one ligature.
_LOOKALIKES = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0b\x0e-\x1f\ue000-\uf8ff\ufffd]")
_NO_LETTER = re.compile(rf"[^\w.%。{GAP}]|_")
ENDED = re.compile(r"[.!?:。！？：][”’\"')）」\]]*(?: ?(?:\d{1,2}|\[\d+\]))?$(?<!\d\.\d)(?<!\d[.:]\d\d)")
_PAGE_NUMBER_CHARACTERS = 20  # a scan may have a page number or a stamp as real text
_GUTTER = "\ufffa"  # between two columns, where a page is drawn row by row
_LINE_END = re.compile(f"[\n{_GUTTER}]")
_SHORTEST_WRAPPED_LINE = 20


class DrawnPage:
    """A page's letters in the order in which they are drawn, with raised and lowered digits as such."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._places = [index for index, sign in enumerate(text) if not _NO_LETTER.match(sign)]
        self._letters = letters_of(text)
        self._plain = _plain_digits(self._letters)

    @property
    def is_drawn_by_rows(self) -> bool:
        return self.text.count(_GUTTER) > 2

    def only_place(self, text: str, otherwise: int) -> int:
        letters = _plain_digits(letters_of(text))
        return self._plain.find(letters) if self._plain.count(letters) == 1 else otherwise

    def has_line(self, text: str) -> bool:
        """Whether the page has these letters in a row, within one column."""
        own = letters_of(text)
        start = self._letters.find(own)
        return not own or (start >= 0 and _GUTTER not in self._between(start, start + len(own)))

    def confirm(self, text: str) -> str | None:
        """The text with its digits raised or lowered as the page has them, if the page has its letters."""
        start = self._plain.find(_plain_digits(letters_of(text)))
        return None if start < 0 else self._as_drawn(text, start)

    def sentence(self, text: str, starts: bool, ends: bool) -> str | None:
        """As `confirm`, where the page's sentence also `starts` and `ends` with it.

        If LiteParse has dropped or moved a character or two, these are the page's own words.
        """
        letters = _plain_digits(letters_of(text))
        if not letters:
            return text
        start, end = (place := self._plain.find(letters)), place + len(letters)
        if place < 0:
            middle = f".{{{len(letters) - 8},{len(letters) - 6}}}"
            pattern = re.escape(letters[:4]) + middle + re.escape(letters[-4:])
            found = re.search(pattern, self._plain) if len(letters) >= 10 else None
            if not found or Counter(letters) - Counter(found[0]):
                return None
            start, end = found.span()
        left, right = self._places[start], self._places[end - 1] + 1
        lines = self.text[self.text.rfind("\n", 0, left) + 1 : right] + self.text[right:].partition("\n")[0]
        is_cut = (starts and not self._is_break(left)) or (
            ends and not ENDED.search(text) and not self._is_break(right)
        )
        if is_cut or _GUTTER in lines:
            return None
        if place >= 0:
            return self._as_drawn(text, start)
        last = max(index for index, sign in enumerate(text) if not _NO_LETTER.match(sign))
        return self.text[left:right] + text[last + 1 :]

    def _is_break(self, place: int) -> bool:
        """Whether no sentence runs across this place, as one does from a full line to the next."""
        before = re.sub(r"[\s“‘\"(（\[《「]+$", "", self.text[max(0, place - 600) : place])
        if not before or ENDED.search(before):
            return True
        *earlier, line = _LINE_END.split(before)
        rest = _LINE_END.split(self.text[max(0, place - 600) + len(before) : place + 600])
        if letters_of(rest[0]):
            return not any(map(str.isalpha, line))  # after a bullet or a number
        beside = max(map(width_of, (*earlier[-1:], *rest[1:2], "")))
        return (
            len(rest) < 2 or not max(_SHORTEST_WRAPPED_LINE, 0.85 * beside) <= width_of(line) <= 1.3 * beside
        )

    def _between(self, start: int, end: int) -> str:
        return self.text[self._places[start] : self._places[end - 1]]

    def _as_drawn(self, text: str, start: int) -> str:
        drawn = iter(self._letters[start : start + len(text)])
        return "".join(sign if _NO_LETTER.match(sign) else next(drawn) for sign in text)


def width_of(line: str) -> int:
    """In half the width of a Chinese character."""
    return len(line.strip()) + sum(sign >= "\u2e80" for sign in line)


def letters_of(text: str) -> str:
    return _NO_LETTER.sub("", text)


def _plain_digits(text: str) -> str:
    return text.translate(PLAIN_DIGITS)


def without_lookalikes(text: str) -> str:
    return _LOOKALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def drawn_pages(pdf: Any) -> tuple[dict[int, DrawnPage], list[str]]:
    """The pages that have text, by number, and the numbers of those whose text cannot be read."""
    if len(pdf) > MAX_PAGES:
        raise UnreadableError(f"it has more than {MAX_PAGES:,} pages, which is the limit. Split it.")
    pages, unread, size = {}, [], 0
    for number in range(1, len(pdf) + 1):
        with closing(pdf[number - 1]) as page:
            letters = page.get_textpage()
            signs = [chr(raw.FPDFText_GetUnicode(letters.raw, i)) for i in range(letters.count_chars())]
            text = "".join(signs).strip()
            is_scan = len(text) < _PAGE_NUMBER_CHARACTERS and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            if is_scan or 4 * len(_UNMAPPED.findall(text)) > len(text):
                unread.append(str(number))
                continue
            gutters = _mark_places(letters, signs)
            _mark_struck(page, letters, signs)
            _mark_unseen(page, letters, signs)
            for index in gutters:
                signs[index] = _GUTTER + signs[index]
        text = whole_characters("".join(signs))
        check_size(size := size + len(text.encode()), MAX_TEXT_BYTES, "of text")
        pages[number] = DrawnPage(
            without_lookalikes(text.replace("\x02", "").replace("\ufffe", ""))
        )  # a line's last hyphen
    return pages, unread


def _mark_places(letters: Any, signs: list[str]) -> list[int]:
    """Raise and lower the digits that stand off their line. Anything else in an exponent makes a gap.

    Returns the letters that start a column in the middle of a line.
    """
    x, y, handle = ctypes.c_double(), ctypes.c_double(), letters.raw
    base, last, line, previous_x, in_line = -1, -1, 0.0, 0.0, 0
    indents: list[tuple[int, float, float]] = []
    for index, sign in enumerate(signs):
        if sign.isspace():
            continue
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        shift = y.value - line
        if base >= 0 and 0.5 < abs(shift) < 30:
            own, beside, before = (letters.get_charbox(i, loose=True) for i in (index, base, last))
            height, own_height = beside[3] - beside[1], own[3] - own[1]
            is_small = own_height < height * (1.02 if sign.isdigit() else 0.9)
            if is_small and 0.1 < abs(shift) / (height or 1) < 0.6 and abs(own[0] - before[2]) < height / 2:
                is_ordinal = re.match("st|nd|rd|th", "".join(signs[base + 1 : base + 6]).strip())
                if sign.isdigit():
                    signs[index] = sign.translate(RAISED if shift > 0 else LOWERED)
                elif shift > 0 and (sign in "-−–" or (signs[base].isdigit() and not is_ordinal)):
                    signs[index] = GAP
                last = index
                continue
        in_line = in_line + 1 if abs(shift) < 3 and x.value > previous_x else 0
        if in_line > 8 and x.value - previous_x > 7:
            own, before = (letters.get_charbox(i, loose=True) for i in (index, last))
            if own[0] - before[2] > 0.55 * (own[3] - own[1]):
                indents.append((index, x.value, y.value))
        base, last, line, previous_x = index, index, y.value, x.value
    return [
        index
        for number, (index, left, top) in enumerate(indents)
        if sum(
            abs(left - x) < 0.5 and abs(top - y) < 50
            for _, x, y in indents[max(0, number - 12) : number + 12]
        )
        > 2
    ]


def _mark_unseen(page: Any, letters: Any, signs: list[str]) -> None:
    """Make a gap of the letters that are white on white paper, or that an annotation strikes out."""
    kinds = [raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_SHADING, raw.FPDF_PAGEOBJ_FORM]
    backdrops = [shape.get_bounds() for shape in page.get_objects(kinds, max_depth=1)]
    struck, box = [], raw.FS_RECTF()
    for number in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        note = raw.FPDFPage_GetAnnot(page.raw, number)
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT and raw.FPDFAnnot_GetRect(note, box):
            struck.append((box.left, min(box.bottom, box.top), box.right, max(box.bottom, box.top)))
        raw.FPDFPage_CloseAnnot(note)
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))

    def is_inside(index: int, boxes: list[Any]) -> bool:
        left, low, right, high = letters.get_charbox(index)
        return any(x <= (left + right) / 2 <= x2 and y <= (low + high) / 2 <= y2 for x, y, x2, y2 in boxes)

    for index in (index for index, sign in enumerate(signs) if sign.isalnum()):
        has_colour = raw.FPDFText_GetFillColor(letters.raw, index, red, green, blue, alpha)
        is_white = has_colour and min(red.value, green.value, blue.value) > 250
        if (is_white and not is_inside(index, backdrops)) or (struck and is_inside(index, struck)):
            signs[index] = GAP


def _mark_struck(page: Any, letters: Any, signs: list[str]) -> None:
    """Make a gap of the letters that a line runs through."""
    for shape in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = shape.get_bounds()
        if top - bottom > 2.5 or right - left < 3:
            continue
        middle = (top + bottom) / 2
        for x in (left + 2, (left + right) / 2, right - 2):
            if (index := letters.get_index(x, middle, 1, 0)) is not None and index >= 0:
                _, low, _, high = letters.get_charbox(index, loose=True)
                if 0.3 < (middle - low) / (high - low or 1) < 0.7 and signs[index].isalnum():
                    signs[index] = GAP
