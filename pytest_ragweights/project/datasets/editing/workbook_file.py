"""Editing a workbook. openpyxl reads it, but never saves one that exists: it drops what it does not know."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import chain, count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.styles import Alignment, Font
from openpyxl.utils.cell import get_column_letter

from ....core.errors import InputError, shown
from ....core.scenario import DatasetSource
from ..cells import as_text
from ..readers.grid import HEADER_SEARCH, Line, filled, find_header
from ..readers.workbook import check_layout, check_one_sheet, check_sheet_name, scan
from ..table import FileProblem
from .editable import Cells, EditableFile
from .sheet_xml import NotEditable, SheetXml

_WIDE_COLUMNS = ("question", "ground_truth", "quote", "quote_2", "history")


class WorkbookFile(EditableFile):
    def __init__(self, path: Path, source: DatasetSource) -> None:
        super().__init__(path, source)
        self._parts: dict[str, str] = {}  # each sheet's file in the archive
        self._book: Any = self._load() if self.exists else openpyxl.Workbook()
        if not self.exists:
            self._book.worksheets[0].title = source.sheet or "questions"
        self._sheet = self._choose(source.sheet)
        self._header = self._find_header(self._sheet)[0]
        rows: dict[int, list[Any]] = {}
        for cell in _cells(self._sheet):
            if cell.row >= self._header and (cell.value is not None or cell.comment):
                rows.setdefault(cell.row, []).append(cell)
        width = max((cell.column for cell in chain(*rows.values())), default=0)

        def texts(cells: list[Any]) -> list[str]:
            by_column = {cell.column: as_text(cell.value) for cell in cells}
            return [by_column.get(column, "") for column in range(1, width + 1)]

        self._read_grid(
            texts(rows.pop(self._header, [])),
            ((n, texts(cells), any(cell.comment for cell in cells)) for n, cells in sorted(rows.items())),
        )

    def _load(self) -> Any:
        try:
            with ZipFile(io.BytesIO(self._content)) as archive:
                for layout in scan(archive).values():
                    check_layout(layout)
            with warnings.catch_warnings(action="ignore"):  # about what it would drop, but it saves nothing
                with closing(openpyxl.load_workbook(io.BytesIO(self._content), read_only=True)) as book:
                    sheets: list[Any] = book.worksheets
                    self._parts = {sheet.title: sheet._worksheet_path for sheet in sheets}
                return openpyxl.load_workbook(io.BytesIO(self._content))
        except FileProblem:
            raise
        except Exception as error:  # openpyxl lets through whatever its parts raise on a damaged file
            raise FileProblem("it is not an .xlsx workbook, or it is damaged or has a password.") from error

    def _choose(self, name: str | None) -> Any:
        sheets = {sheet.title: sheet for sheet in self._book.worksheets}
        if name is not None:
            check_sheet_name(name, sheets)
            return sheets[name]
        visible = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
        found = [sheet for sheet in visible if "question" in self._find_header(sheet)[1]]
        check_one_sheet([sheet.title for sheet in found])
        return [*found, *visible, *sheets.values()][0]

    def _find_header(self, sheet: Any) -> tuple[int, set[str]]:
        top = sheet.iter_rows(max_row=min(sheet.max_row, 2 * HEADER_SEARCH), values_only=True)
        lines: list[Line] = list(filled((n, [*map(as_text, row)]) for n, row in enumerate(top, 1)))
        if not lines:
            return 1, set()
        index, roles = find_header(lines, self._mapped)
        return lines[index][0], roles

    def _edited(
        self, changed: Mapping[int, Cells | None], added: Sequence[Cells], new_columns: list[str]
    ) -> bytes:
        places = self._places(new_columns)
        if not self.exists:
            return _new_workbook(self._sheet.title, new_columns, added)
        end = self.records[-1].number if self.records else self._header
        rows = {
            self._header: {name: name for name in new_columns},
            **changed,
            **dict(enumerate(added, end + 1)),
        }
        texts = {
            number: {
                places[name] + 1: _storable(value)
                for name, value in (dict.fromkeys(places, "") if cells is None else cells).items()
                if name in places
            }
            for number, cells in rows.items()
        }
        try:
            sheet = SheetXml(self._content, self._parts[self._sheet.title], self._header, end)
            return sheet.edited(texts, [number for number, cells in changed.items() if cells is None])
        except NotEditable as cause:
            raise self._written_beside(str(cause), changed, added, new_columns) from None

    def _written_beside(
        self, cause: str, changed: Mapping[int, Cells | None], added: Sequence[Cells], new_columns: list[str]
    ) -> InputError:
        """Write the new rows to a workbook of their own, and return the error that says so."""
        question = self.column_for("question")
        replaced = {number: cells for number, cells in changed.items() if cells is None or question in cells}
        steps = [f"Delete its rows {', '.join(map(str, sorted(replaced)))}."] if replaced else []
        if rows := [*filter(None, replaced.values()), *added]:
            names = (self.path.with_stem(f"{self.path.stem}.new-rows{n or ''}") for n in count())
            beside = next(path for path in names if not path.exists())
            self._write(beside, _new_workbook(self._sheet.title, [*self.columns, *new_columns], rows))
            steps.append(f"The new rows are in {shown(beside)}: copy them in, with any new column.")
        return InputError(f"it has {cause}, so it is left as it is.", file=self.path, remedy=" ".join(steps))


def _new_workbook(title: str, columns: list[str], rows: Sequence[Cells]) -> bytes:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = title, "A2"
    for column, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(column)].width = 50 if name in _WIDE_COLUMNS else 20
        for number, text in enumerate((name, *(_storable(row.get(name)) for row in rows)), 1):
            if text:
                cell = sheet.cell(number, column, text)
                cell.data_type = "s"  # never a formula
                cell.alignment = Alignment(wrap_text=True, vertical="top")
        sheet.cell(1, column).font = Font(bold=True)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _storable(value: object) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", as_text(value))


def _cells(sheet: Any) -> list[Any]:
    """The cells that the file has.

    `iter_rows` would make one for every place up to the last formatted one.
    """
    return list(sheet._cells.values())
