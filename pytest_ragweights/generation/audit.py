"""How a generated dataset stands against its documents, and what people have done to it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Literal

from ..core.errors import InputError, first_few, shown
from ..core.samples import VARIATION
from ..core.scenario import GenerationSettings, Scenario
from ..core.util.text import clip, counted, normal_name
from ..project.datasets.cells import as_text
from ..project.datasets.editing import EditableFile, Record, open_editable
from .corpus import Corpus, read_corpus
from .ledger import FIELDS, QUOTE_FIELDS, Ledger, Quote, Row, read_ledger
from .passages import Passage, Span, find_stored_quote, location_at, whole_sentences

Origin = Literal["generated", "edited", "added"]
Staleness = Literal["", "quote", "document"]  # what is gone

STALE_REASONS = {"quote": "its quote is gone", "document": "its document is gone"}
# People may remove these columns, and the row is still the generator's.
_BOOKKEEPING = ("kind", "quote", "location", "quote_2", "location_2")
_MOST_NAMES = 10
_LONGEST_LINE = 400
_AMOUNT = re.compile(r"([$€£¥￥]?)([+-]?\d[\d,]*(?:\.\d+)?)(%?)")
# A heading that a spreadsheet takes for a number, a date or a time, and saves in its own format.
_NUMBER_OR_DATE = re.compile(
    r"(?:[\W\d年月日]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+|[ap]m|e(?=[+-]?\d))++", re.I
)


@dataclass(frozen=True)
class Entry:
    """A row of the dataset."""

    number: int
    cells: dict[str, str]  # by field
    origin: Origin
    generated: Row | None  # as the generator wrote it
    stale: Staleness
    spans: tuple[Span, ...]  # where its quotes stand

    @property
    def label(self) -> str:
        return self.cells["sample_id"] or f"row {self.number}"

    @property
    def kind(self) -> str:
        return self.cells["kind"] or (self.generated.kind if self.generated else "")

    @property
    def history(self) -> tuple[str, ...]:
        return _row_of(self.cells).history

    @property
    def doc_name(self) -> str:
        return normal_name(self.cells["doc_name"])


@dataclass
class Audit:
    """A generated dataset's rows, checked against the ledger and today's documents."""

    scenario: Scenario
    settings: GenerationSettings
    file: EditableFile
    ledger: Ledger
    corpus: Corpus
    entries: list[Entry] = field(default_factory=list)
    deleted: list[Row] = field(default_factory=list)  # the ledger's rows that the dataset lacks

    def locate(self, doc_name: str, quotes: list[Quote]) -> tuple[Staleness, tuple[Span, ...]]:
        """Whether the quotes are gone, and where they stand. An unreadable document's are not gone."""
        if doc_name in self.corpus.unreadable:
            return "", ()
        if doc_name not in self.corpus.documents:
            return "document", ()
        aside = self.corpus.documents[doc_name].content.aside
        found = [(quote, self._find(doc_name, quote)) for quote in quotes]
        is_gone = any(not span and not find_stored_quote(quote.text, aside) for quote, span in found)
        return "quote" if is_gone else "", tuple(span for _, span in found if span)

    def cuts_a_sentence(self, doc_name: str, spans: tuple[Span, ...]) -> bool:
        """Whether a PDF's quote is a line of a column, which may say the opposite of its sentence."""
        for start, end in spans if doc_name.lower().endswith(".pdf") else ():
            content = self.corpus.documents[doc_name].content
            left, right = whole_sentences(content, (start, end))
            rest = content.text[left:start] + content.text[end:right]
            if end - start < _LONGEST_LINE and any(map(str.isalpha, rest)):
                return True
        return False

    @cached_property
    def unchecked(self) -> list[tuple[Entry, list[Passage]]]:
        """The unanswerable rows that have new passages close to them, with those passages."""
        if self.corpus.digests.items() <= self.ledger.documents.items():
            return []
        entries = [
            (entry, entry.generated)
            for entry in self.entries
            if entry.generated
            and entry.kind == "unanswerable"
            and not entry.stale
            and entry.cells["expect_refusal"].lower() == "true"
        ]
        asked = [row.model_copy(update={"question": entry.cells["question"]}) for entry, row in entries]
        digests, known = self.corpus.digests, self.ledger.documents
        found = []
        for (entry, row), closest in zip(entries, self.corpus.closest(asked), strict=True):
            changed = [p for p in closest if digests[p.document.name] != known.get(p.document.name)]
            if new := [passage for passage in changed if passage.key not in row.checked]:
                found.append((entry, new))
        return found

    def uncovered(self) -> list[str]:
        covered = {entry.doc_name for entry in self.entries if not entry.stale}
        return [name for name in self.corpus.weights if name not in covered]

    def warnings(self) -> Iterator[str]:
        """Warnings about whatever would make a changed document look like a worse app."""
        yield from self.corpus.warnings
        command = f"`ragweights generate {shown(self.scenario.path)}`"
        stale = [entry for entry in self.entries if entry.stale]
        for entries, remedy in (
            ([e for e in stale if e.origin == "generated"], f"{command} replaces such rows."),
            ([e for e in stale if e.origin != "generated"], "Someone edited them: fix or delete them."),
        ):
            if entries:
                names = listed([f"{e.label} ({e.doc_name}: {STALE_REASONS[e.stale]})" for e in entries])
                rows = counted(len(entries), "stale row")
                yield f"{rows}: {names}. {remedy}"
        if self.unchecked:
            names = listed([entry.label for entry, _ in self.unchecked])
            yield f"new text may answer rows that expect a refusal: {names}. {command} checks them again."
        if names_left := self.uncovered():
            is_new = any(name not in self.ledger.documents for name in names_left)
            remedy = f"Run {command}." if is_new else "Raise generation.count, or add a row."
            yield f"no question covers {counted(len(names_left), 'document')}: {listed(names_left)}. {remedy}"

    def _find(self, doc_name: str, quote: Quote) -> Span | None:
        """Where a quote is in its document.

        Of several places, it is the one under the quote's page or heading.
        """
        content = self.corpus.documents[doc_name].content
        span = first = find_stored_quote(quote.text, content.text)
        while span and location_at(content, span[0]) != quote.location:
            span = find_stored_quote(quote.text, content.text, span[1])
        return span or first


def audit_dataset(scenario: Scenario) -> Audit:
    if scenario.generation is None:
        raise scenario.error(
            ("generation",),
            "the scenario has no such section.",
            remedy="Add `generation: {sources: FOLDER, count: 50, model: NAME}`.",
        )
    if scenario.dataset.path is None:
        raise scenario.error(
            ("dataset",), "a generated dataset is a file.", remedy="Name one, such as questions.csv."
        )
    file, ledger = open_editable(scenario.dataset), read_ledger(scenario.dataset.path)
    if ledger.rows and not file.exists:  # deleting the dataset starts it afresh
        ledger = Ledger(deleted=ledger.deleted)
    audit = Audit(scenario, scenario.generation, file, ledger, read_corpus(scenario))
    columns = {name: file.column_for(name) for name in FIELDS}
    unseen = {row.sample_id: row for row in ledger.rows}
    audit.entries = [_entry(audit, record, columns, unseen) for record in file.records]
    for index, record in enumerate(file.records):
        entry = audit.entries[index]
        if derived := ledger.derived.get(entry.cells["sample_id"]):
            origin: Origin = "generated" if derived.question == entry.cells["question"] else "edited"
            kind = record.cells.get(file.column_for(VARIATION), entry.kind)
            audit.entries[index] = Entry(entry.number, entry.cells | {"kind": kind}, origin, None, "", ())
    audit.deleted = list(unseen.values())
    return audit


def generation_warnings(scenario: Scenario) -> list[str]:
    """The warnings for `ragweights check`.

    A run does not need the documents, so their absence is no error.
    """
    try:
        return list(audit_dataset(scenario).warnings()) if scenario.generation else []
    except InputError as error:
        return [f"the rows were not checked against the documents: {error}"]


def listed(names: list[str]) -> str:
    return first_few([clip(name, 200) for name in names], _MOST_NAMES)


def _entry(audit: Audit, record: Record, columns: dict[str, str], unseen: dict[str, Row]) -> Entry:
    cells = {name: record.cells.get(column, "").replace("\r\n", "\n") for name, column in columns.items()}
    row = _row_of(cells)
    # An id is a digest of its row, so a row that is unchanged is known even if the ledger has lost it.
    generated = unseen.pop(cells["sample_id"], row if row.sample_id == cells["sample_id"] else None)
    origin: Origin = "added"
    if generated:
        is_same = all(
            _is_unedited(name, cells[name], as_text(value))
            for name, value in generated.cells().items()
            if cells[name] or name not in _BOOKKEEPING
        )
        origin = "generated" if is_same and not record.has_more_than(columns.values()) else "edited"
    doc_name = normal_name(row.doc_name)
    quotes = list(generated.quotes if generated and origin == "generated" else row.quotes)
    # A row of people's own may be about a document that is no source.
    is_traced = audit.settings.sources and doc_name and (quotes or doc_name in audit.ledger.documents)
    stale, spans = audit.locate(doc_name, quotes) if is_traced else ("", ())
    if origin == "generated" and audit.cuts_a_sentence(doc_name, spans):
        stale = "quote"
    return Entry(record.number, cells, origin, generated, stale, spans)


def _row_of(cells: dict[str, str]) -> Row:
    history: tuple[str, ...] = ()
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        asked, answered = (str(turn["content"]) for turn in json.loads(cells["history"]))
        history = asked, answered
    return Row(
        question=cells["question"],
        ground_truth=cells["ground_truth"],
        doc_name=cells["doc_name"],
        kind=cells["kind"],
        quotes=tuple(Quote(text=cells[q], location=cells[at]) for q, at in QUOTE_FIELDS if cells[q]),
        history=history,
    )


def _is_unedited(name: str, found: str, written: str) -> bool:
    """Whether they differ at most in what a spreadsheet changes by itself when it saves."""
    if name.startswith("location") and all(map(_NUMBER_OR_DATE.fullmatch, (found, written))):
        return True
    return _value_of(found) == _value_of(written)


def _value_of(cell: str) -> object:
    if amount := _AMOUNT.fullmatch(cell):
        return amount[1], Decimal(amount[2].replace(",", "")), amount[3]
    return cell.lower() if cell.lower() in ("true", "false") else cell.split()
