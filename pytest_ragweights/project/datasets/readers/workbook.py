"""Excel workbooks, read as their cells look."""

import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from ....core.errors import Message, suggest
from ..table import (
    MAX_COLUMNS,
    MAX_DEPTH,
    MAX_ROWS,
    MAX_VALUES,
    FileProblem,
    MergedDown,
    Table,
    Unreadable,
    check_bytes,
    check_limit,
    check_shape,
    is_blank,
)
from .grid import HEADER_SEARCH, Line, filled, find_header, grid_table

_CONTROL_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_UNCALCULATED = Unreadable("it is a formula with no stored result. Open the workbook in Excel and save it")
_COVERED = Unreadable(
    "it is merged with the cell on its left. Unmerge them, or delete the row if it is a heading"
)

_LAST_EXCEL_ROW = 2**20
_MOST_PARTS = 10_000
# openpyxl streams rows and strings one by one, but keeps every other element as a large object.
_STREAMED = ("row", "si")
_MOST_IN_ONE_STREAMED = 100_000
_MOST_OTHER_ELEMENTS = 1_000_000


@dataclass
class SheetLayout:
    rows: set[int] = field(default_factory=set)
    width: int = 0
    merged: list[str] = field(default_factory=list)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)


def read_workbook(path: Path, sheet_name: str | None, mapped: Mapping[str, str]) -> Table:
    try:
        with ZipFile(path) as archive:
            layouts = scan(archive)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions, which are not read
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
            sheet = sheets[_choose(sheets, layouts, sheet_name, mapped)]
            check_layout(layouts[sheet._worksheet_path])
            return grid_table(_lines(sheet, layouts), mapped)
    except (FileProblem, PermissionError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parts raise on a damaged file
        raise FileProblem(
            Message(
                "it is not an .xlsx workbook, or it is damaged or has a password ({0}).", type(error).__name__
            ),
            remedy="Open it and save it as Excel Workbook, with no password.",
        ) from error


def check_sheet_name(name: str, sheets: Collection[str]) -> None:
    if name not in sheets:
        raise FileProblem(
            f"dataset.sheet names {name!r}, which is not a sheet.",
            remedy=suggest(name, sheets),
            setting="dataset.sheet",
        )


def check_one_sheet(titles: Sequence[str]) -> None:
    """Raise if several sheets could hold the samples."""
    if len(titles) > 1:
        raise FileProblem(
            f"the sheets {' and '.join(map(repr, titles))} could each hold the samples.",
            remedy=f"Choose one in dataset.sheet, as in `dataset: {{path: FILE, sheet: {titles[0]}}}`.",
            setting="dataset.sheet",
        )


def _choose(
    sheets: Mapping[str, Any], layouts: Mapping[str, SheetLayout], name: str | None, mapped: Mapping[str, str]
) -> str:
    if name is not None:
        check_sheet_name(name, sheets)
        return name
    tops = {
        title: top
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
        and (top := list(islice(filled(_lines(sheet, layouts)), HEADER_SEARCH)))
    }
    found = [title for title, top in tops.items() if "question" in find_header(top, mapped)[1]] or list(tops)
    check_one_sheet(found)
    return found[0] if found else next(iter(sheets))


def _lines(sheet: Any, layouts: Mapping[str, SheetLayout]) -> Iterator[Line]:
    layout = layouts[sheet._worksheet_path]
    if not layout.rows:
        return
    width = min(layout.width, MAX_COLUMNS)
    merges = _Merges(layout.merged)
    # The size that a sheet declares is often wrong: too small from some writers, vast after formatting.
    rows = sheet.iter_rows(
        min_row=1, min_col=1, max_row=min(max(layout.rows), _LAST_EXCEL_ROW), max_col=width
    )
    for number, cells in enumerate(rows, 1):
        if number in layout.rows:
            values = [
                _UNCALCULATED if (number, column) in layout.uncalculated else _shown(cell)
                for column, cell in enumerate(cells, 1)
            ]
            if not all(map(is_blank, values)):
                merges.fill(number, values)
                yield number, values


class _Merges:
    """A sheet's merged ranges. A range's value belongs to each of its rows."""

    def __init__(self, ranges: list[str]) -> None:
        self._starting: dict[int, list[Any]] = defaultdict(list)
        for left, top, right, bottom in map(range_boundaries, ranges):
            self._starting[top or 0].append((left, right, bottom))
        self._open: list[tuple[int, int, int, object]] = []
        self._filled = 0

    def fill(self, number: int, values: list[object]) -> None:
        self._open = [
            (left, right, bottom, MergedDown(value) if type(value) is str else value)
            for left, right, bottom, value in self._open
            if bottom >= number
        ] + [
            (left, min(right, len(values)), bottom, values[left - 1])
            for left, right, bottom in self._starting.get(number, ())
            if left <= len(values) and not is_blank(values[left - 1])
        ]
        for left, right, _, value in self._open:
            values[left - 1 : right] = [value, *[_COVERED] * (right - left)]
            self._filled += 1 + right - left
        check_limit(self._filled, MAX_VALUES, "merged cells")


def _shown(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return _CONTROL_ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    # An id shown as 007 or 1.10, or a ground truth shown as 15%, is stored as 7, 1.1 or 0.15.
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return f"{value:0{len(cell.number_format)}d}"
    if re.fullmatch(r"0\.0+", cell.number_format):
        padded = f"{value:.{len(cell.number_format) - 2}f}"
        if float(padded) == value:  # digits that the format hides are kept
            return padded
    if cell.number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def scan(archive: ZipFile) -> dict[str, SheetLayout]:
    """The layout of each part, by its name in the archive, in one quick pass before openpyxl builds anything.

    It holds the limits, and finds what openpyxl's streaming mode does not tell: merged cells, formulas
    with no stored result, and where the content ends, as opposed to the formatting.
    """
    parts = archive.infolist()
    check_limit(len(parts), _MOST_PARTS, "parts")
    # zipfile never unpacks more than a part declares.
    check_bytes(sum(part.file_size for part in parts), "unpacked")
    scanner = _Scanner()
    return {part.filename: scanner.read(archive, part.filename) for part in parts}


def check_layout(layout: SheetLayout) -> None:
    check_limit(max(layout.rows, default=0), _LAST_EXCEL_ROW, "rows")
    check_shape(len(layout.rows) - HEADER_SEARCH, layout.width)


class _Scanner:
    def __init__(self) -> None:
        self._elements = self._others = 0

    def read(self, archive: ZipFile, name: str) -> SheetLayout:
        self._layout = SheetLayout()
        self._depth = self._row = self._column = self._streamed = 0
        self._reference, self._is_text = "", False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = _refuse_entities
        # Pictures are not XML; and openpyxl reports a damaged part, if it needs that part.
        with archive.open(name) as part, suppress(expat.ExpatError):
            self._parser.ParseFile(part)
        return self._layout

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self._count(tag)
        if tag == "c":
            self._reference = attributes.get("r", "")
            self._column += 1
            self._is_text = attributes.get("t") == "str"
        elif tag in ("v", "is", "f") and self._streamed and self._row:
            self._content(tag)
        elif tag == "row":
            self._row, self._column = int(float(attributes.get("r", self._row + 1))), 0
            check_limit(len(self._layout.rows) - HEADER_SEARCH, MAX_ROWS, "rows", "a sheet")
        elif tag == "mergeCell":
            self._layout.merged.append(attributes["ref"])

    def _content(self, tag: str) -> None:
        if self._reference:
            self._column = coordinate_to_tuple(self._reference)[1]
        self._layout.rows.add(self._row)
        self._layout.width = max(self._layout.width, self._column)
        if tag == "f":
            self._layout.uncalculated.add((self._row, self._column))
        elif (self._row, self._column) in self._layout.uncalculated:
            self._parser.CharacterDataHandler = self._result
            if self._is_text:  # a formula's result may be empty text
                self._result("")

    def _result(self, _: str) -> None:
        self._layout.uncalculated.discard((self._row, self._column))

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._parser.CharacterDataHandler = None
        if name.rpartition(":")[2] in _STREAMED:
            self._streamed = 0

    def _count(self, tag: str) -> None:
        self._depth += 1
        self._elements += 1
        if self._streamed or tag in _STREAMED:
            self._streamed += 1
        else:
            self._others += 1
        if (
            self._depth > MAX_DEPTH
            or self._elements > MAX_VALUES
            or self._streamed > _MOST_IN_ONE_STREAMED
            or self._others > _MOST_OTHER_ELEMENTS
        ):
            raise FileProblem(
                "its cells, formatting or nesting pass the limit for a workbook. "
                "Copy the samples, as values, into a new one, or save them as CSV UTF-8."
            )


def _refuse_entities(*_: object) -> None:
    raise FileProblem(
        "it declares XML entities, which no spreadsheet program does.", remedy="Save it again from one."
    )
