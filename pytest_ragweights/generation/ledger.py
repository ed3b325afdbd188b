"""A generated row, and the ledger beside a dataset that records each, so that later edits are recognised."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from ..core.errors import InputError
from ..core.frozen import Frozen
from ..core.util.files import save_file

LOOKUP = "lookup"  # the kind that `lexical` makes
# The columns, in their order. One that no row needs is left out, unless every row could have it.
COMMON_FIELDS = ("sample_id", "question", "ground_truth", "doc_name", "kind", "quote", "location")
FIELDS = (*COMMON_FIELDS, "quote_2", "location_2", "history", "expect_refusal")
QUOTE_FIELDS = (("quote", "location"), ("quote_2", "location_2"))

# Of the names of planted instructions' files, so that no other question is written from them.
PLANTED_PREFIX = "planted-instruction-"

LEDGER_FORMAT = 2  # which adds `files` and `derived`
_REMEDY = "Restore it from version control. If you delete it instead, rows that people deleted may come back."


class Quote(Frozen):
    text: str
    location: str


class Row(Frozen):
    question: str
    ground_truth: str
    doc_name: str
    kind: str
    quotes: tuple[Quote, ...]
    history: tuple[str, ...] = ()  # the user's turn, and then the app's
    # Of an unanswerable question: more words to search by, and the passages known not to answer it.
    keywords: str = ""
    checked: tuple[str, ...] = ()

    @property
    def sample_id(self) -> str:
        """An id made from the content, so that a baseline never compares two different questions."""
        stem = "-".join(re.findall(r"\w+", PurePosixPath(self.doc_name).stem.lower()))[:24].strip("-")
        quotes = [quote.text for quote in self.quotes]
        return f"{stem or 'q'}-{digest(self.doc_name, self.question, self.ground_truth, *quotes)[:8]}"

    def cells(self) -> dict[str, object]:
        """The row's cells by field. A cell that the row does not need is empty."""
        cells: dict[str, object] = dict.fromkeys(FIELDS, "")
        cells |= {name: getattr(self, name) for name in COMMON_FIELDS[:5]}
        for (text, location), quote in zip(QUOTE_FIELDS, self.quotes, strict=False):
            cells |= {text: quote.text, location: quote.location}
        if self.history:
            turns = zip(("user", "assistant"), self.history, strict=True)
            cells["history"] = [{"role": role, "content": content} for role, content in turns]
        if self.kind == "unanswerable":
            cells["expect_refusal"] = True
        return cells


def fields_in_use(rows: Iterable[Row]) -> list[str]:
    used = {name for row in rows for name, value in row.cells().items() if value}
    return [name for name in FIELDS if name in used or name in COMMON_FIELDS]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


class Derived(Frozen):
    """A variation, or the row of a planted instruction, as it was generated."""

    question: str
    original: str = ""  # the question that it varies

    def is_of(self, question: str) -> bool:
        return self.original.split() == question.split()


class Ledger(Frozen):
    count: int = 0  # the scenario's, when this was written
    documents: dict[str, str] = {}  # noqa: RUF012 - the digest of each one's text
    # The digest of each cited file that is slow to read, as it was when its quotes were last found in it.
    files: dict[str, str] = {}  # noqa: RUF012
    # Each row as it was generated. One that the dataset lacks was deleted, and still counts.
    rows: tuple[Row, ...] = ()
    # Every row that people have deleted, whether it still counts or not, so that none comes back.
    deleted: tuple[Row, ...] = ()
    # "passage kind" for each request that gave no row, and the model and language that it was made with.
    fruitless: tuple[str, ...] = ()
    writer: str = ""
    derived: dict[str, Derived] = {}  # noqa: RUF012 - by id. One that the dataset lacks was deleted.


def ledger_path(dataset: Path) -> Path:
    return dataset.with_name(f"{dataset.name}.generated.json")


def read_ledger(dataset: Path) -> Ledger:
    path = ledger_path(dataset)
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and (found := data.pop("format", None)) not in range(1, LEDGER_FORMAT + 1):
            raise InputError(
                f"it has format {found!r}, and this release reads format {LEDGER_FORMAT}.",
                file=path,
                remedy="Upgrade pytest-ragweights.",
            )
        return Ledger.model_validate(data)
    except FileNotFoundError:
        return Ledger()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.", file=path) from None
    except (ValidationError, json.JSONDecodeError, UnicodeError, RecursionError):
        raise InputError("it is damaged, perhaps by a merge.", file=path, remedy=_REMEDY) from None


def write_ledger(dataset: Path, ledger: Ledger) -> None:
    data = {"format": LEDGER_FORMAT} | ledger.model_dump(mode="json", exclude_defaults=True)
    save_file(ledger_path(dataset), json.dumps(data, ensure_ascii=False, indent=1) + "\n")
