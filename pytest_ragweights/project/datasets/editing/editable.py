"""What the formats that can be edited share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ....core.errors import InputError, shown
from ....core.scenario import DatasetSource
from ....core.util.files import save_file
from ....core.util.text import clip
from ....metrics.expectations.columns import folded
from ..columns import roles_among
from ..table import FileProblem

Cells = Mapping[str, object]  # by column


@dataclass(frozen=True)
class Record:
    number: int  # its row, or its line
    cells: dict[str, str]  # those that are not empty, by column
    has_extras: bool = False  # a cell under no column, or a comment

    def has_more_than(self, columns: Iterable[str]) -> bool:
        """Whether people have added anything beside these columns."""
        return self.has_extras or not self.cells.keys() <= set(columns)


class EditableFile(ABC):
    """The rows of a file as it was when it was opened."""

    def __init__(self, path: Path, source: DatasetSource) -> None:
        self.path = path
        self.columns: list[str] = []
        self.records: list[Record] = []
        self._mapped = {str(role): column for role, column in source.columns.items()}
        self._content = self._on_disk()

    @property
    def exists(self) -> bool:
        return bool(self._content.strip())

    def column_for(self, field: str) -> str:
        """The column that holds a role or another field, whatever people have renamed it to."""
        name = self._mapped.get(field, field)
        alike = (
            column
            for column in self.columns
            if folded(column) == folded(name) or roles_among([column], self._mapped) == {field}
        )
        return name if name in self.columns else next(alike, name)

    def check_can_be_saved(self) -> None:
        """Raise if a spreadsheet has the file open: saving that copy would undo the new rows."""
        name = self.path.name
        # Excel's, LibreOffice's and WPS's
        for lock in map(self.path.with_name, (f"~${name}", f".~lock.{name}#", f".~{name}")):
            if lock.exists():
                raise InputError(
                    "it is open in a spreadsheet, whose next save would undo the changes.",
                    file=self.path,
                    remedy=f"Close it and try again. If nothing has it open, delete {shown(lock)}.",
                )

    def save(
        self, changed: Mapping[int, Cells | None], added: Sequence[Cells], columns: Iterable[str]
    ) -> None:
        """Write the changes to the file.

        `changed` has a row's new cells, or None to remove it. `columns` are added if they are missing.
        """
        content = self._edited(changed, added, [name for name in columns if name not in self.columns])
        if self._on_disk() != self._content:
            raise InputError(
                "it was changed meanwhile, so it is left as it is.",
                file=self.path,
                remedy="Run the command again.",
            )
        self._write(self.path, content)

    def _write(self, path: Path, content: bytes) -> None:
        save_file(path, content, remedy="Close any program that has it open, and run the command again.")

    @abstractmethod
    def _edited(
        self, changed: Mapping[int, Cells | None], added: Sequence[Cells], new_columns: list[str]
    ) -> bytes: ...

    def _on_disk(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _encoded(self, text: str, encoding: str) -> bytes:
        try:
            return text.encode(encoding)
        except (UnicodeError, LookupError):
            raise InputError(
                f"the questions cannot be written in {encoding!r}.",
                file=self.path,
                remedy="Save it as UTF-8, and remove dataset.encoding.",
            ) from None

    def _require_questions(self) -> None:
        if self.columns and self.column_for("question") not in self.columns:
            raise FileProblem(
                f"no column holds the question. Found: {clip(', '.join(self.columns), 300)}. Map "
                "it in dataset.columns, or name another file as the dataset.",
                setting="dataset.columns",
            )

    def _read_grid(self, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str], bool]]) -> None:
        """Read the records from a sheet's header, and from each row's number, cells and comment flag."""
        self.columns = [name.strip() for name in header]
        self._require_questions()
        places = self._places()
        for number, texts, has_comment in rows:
            filled = {index: text.strip() for index, text in enumerate(texts) if text.strip()}
            cells = {name: filled[index] for name, index in places.items() if index in filled}
            if filled:
                self.records.append(Record(number, cells, has_comment or len(cells) < len(filled)))

    def _places(self, new_columns: Sequence[str] = ()) -> dict[str, int]:
        """The index of each named column. Of two with one name, the first counts."""
        named = [(name, index) for index, name in enumerate([*self.columns, *new_columns]) if name]
        return dict(reversed(named))
