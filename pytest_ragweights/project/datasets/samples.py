"""From a table's rows to samples, each with an id that no other has."""

import difflib
import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ...core.contexts import to_context
from ...core.errors import Location, Message, error_at
from ...core.samples import LATENCY_COLUMN, VARIATION_OF, Context, Sample
from ...core.turns import Turn
from ...core.util.text import counted, normal_name
from ...metrics.expectations.columns import folded
from .cells import MISSING, as_labels, as_list, as_text, joined_text, lookup, one_text
from .conversations import read_conversation, read_history, steps_in
from .table import MAX_BYTES, MAX_CELL_CHARACTERS, MAX_CONTEXTS, MAX_DEPTH, Row, Table, check_limit
from .wrapped_cells import CellUnwrapper

T = TypeVar("T")

_SLUG_BYTES = 40
_INHERITED = ("ground_truth", "doc_name", "source_chunk_ids", "history")


class SampleReader:
    """Reads the rows of one table. A sample without an id of its own gets an empty one."""

    def __init__(
        self,
        table: Table,
        roles: Mapping[str, str],
        metadata: Mapping[str, str],
        place: Callable[[int], str],
        unwrapper: CellUnwrapper | None,
    ) -> None:
        self._unwrapper = unwrapper
        self._roles = roles
        self._metadata = metadata
        self._place = place
        self._is_ours = table.is_ours
        self._misspellings = _misspellings(table, roles, metadata)
        self._characters = self._items = 0

    def read(self, row: Row) -> Sample:
        self._measure(row)
        metadata = {name: as_text(row.cells.get(column)) for column, name in self._metadata.items()}
        try:
            self._check(row)
            history, question = self._conversation(row)
            answer = self._cell(row, "answer", one_text)
            return Sample(
                sample_id=self._name(row, "sample_id"),
                question=question,
                history=history,
                contexts=self._contexts(row),
                answer=answer,
                steps=self._cell(row, "steps", partial(steps_in, self._roles.get("steps", ""), answer)),
                ground_truth=self._cell(row, "ground_truth", one_text if self._is_ours else joined_text),
                doc_name=self._name(row, "doc_name"),
                source_chunk_ids=tuple(filter(None, self._list(row, "source_chunk_ids", as_labels))),
                metadata=metadata,
            )
        except ValueError as error:
            problem = f"{self._place(row.number)}: {str(error).removesuffix('.')}."
        names = {"sample_id": "", "doc_name": ""}
        for role in names:
            with suppress(ValueError):
                names[role] = self._name(row, role)
        return Sample(
            sample_id=names["sample_id"],
            question="",
            doc_name=names["doc_name"],
            metadata=metadata,
            problem=problem,
        )

    def written_question(self, row: Row) -> str | None:
        """The question's cell, where it is text that holds an object or a list of one text."""
        cell = lookup(row.cells, self._roles["question"])
        return cell if isinstance(cell, str) and cell.lstrip().startswith(("{", '["', "['")) else None

    def _measure(self, row: Row) -> None:
        """Count a row's text against the limits.

        Compressed files and shared strings can stand for far more text than their size shows.
        """
        holder = f"row {row.number}"
        for value in row.cells.values():
            size = _size(value, holder)
            check_limit(size, MAX_CELL_CHARACTERS, "characters in one cell", holder)
            self._characters += size
        check_limit(self._characters, MAX_BYTES, "characters")

    def _check(self, row: Row) -> None:
        if row.problem:
            raise ValueError(row.problem)
        # Its empty answer is not the app's, and must not be scored as if it were.
        app_failed = self._is_ours and not as_text(row.cells.get(LATENCY_COLUMN, "offline"))
        if app_failed and "answer" in self._roles and row.cells.get("error"):
            raise ValueError(f"it got no answer in its run: {row.cells['error']}")
        for typo, column in self._misspellings.items():
            if typo in row.cells:
                raise ValueError(f"it has {typo!r} where other rows have {column!r}. Spell them alike")

    def _cell(self, row: Row, role: str, read: Callable[[object], T]) -> T:
        column = self._roles.get(role)
        value = None if column is None else lookup(row.cells, column)
        try:
            if self._unwrapper and column and isinstance(value, str | dict | list):
                value = self._unwrapper.unwrap(role, column, value)
            return read(None if value is MISSING else value)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None

    def _list(self, row: Row, role: str, read: Callable[[object], list[T]]) -> list[T]:
        items = self._cell(row, role, read) if role in self._roles else []
        self._items += len(items)
        check_limit(self._items, MAX_CONTEXTS, "contexts and source labels")
        return items

    def _name(self, row: Row, role: str) -> str:
        return normal_name(self._cell(row, role, one_text).strip())

    def _conversation(self, row: Row) -> tuple[tuple[Turn, ...], str]:
        history = self._cell(row, "history", read_history)
        messages = partial(read_conversation, answer=self._cell(row, "answer", as_text))
        earlier, question = self._cell(row, "question", messages) or ((), self._question(row))
        if history[-1:] == (Turn(role="user", content=question),):  # a log's history may hold the question
            history = history[:-1]
        if history and earlier and history != earlier:
            raise ValueError(f"{self._roles['history']} and {self._roles['question']} hold different turns")
        return history or earlier, question

    def _question(self, row: Row) -> str:
        question = self._cell(row, "question", one_text)
        if question.strip():
            return question
        earlier = as_text(row.cells.get("error")) if self._is_ours else ""
        raise ValueError(f"it was unusable in its run: {earlier}" if earlier else "it has no question")

    def _contexts(self, row: Row) -> tuple[Context, ...]:
        items = self._list(row, "contexts", as_list)
        try:
            contexts = [to_context(item) for item in items]
        except ValueError as error:
            raise ValueError(f"{self._roles['contexts']}: {error}") from None
        for role, field in (("retrieved_doc_names", "doc_name"), ("retrieved_chunk_ids", "chunk_id")):
            labels = self._list(row, role, as_labels)
            if labels and "contexts" not in self._roles:  # sources whose text was not kept
                contexts = contexts or [Context(text="")] * len(labels)
            if labels and len(labels) != len(contexts):
                raise ValueError(
                    f"{self._roles[role]}: it has {counted(len(labels), 'item')} for "
                    f"{counted(len(contexts), 'context')}. Give a list with one for each"
                )
            for index, label in enumerate(labels):
                if label:
                    contexts[index] = Context(**vars(contexts[index]) | {field: label})
        return tuple(contexts)


def _size(value: object, holder: str, depth: int = 0) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    if not isinstance(value, list | tuple | dict):
        return 0
    check_limit(depth + 1, MAX_DEPTH, "levels of nesting", holder)
    return sum(
        _size(item, holder, depth + 1) for item in (value.values() if isinstance(value, dict) else value)
    )


def _misspellings(table: Table, roles: Mapping[str, str], metadata: Mapping[str, str]) -> dict[str, str]:
    """Keys that some rows have in place of a role's. Unnoticed, `ground_truht` would switch metrics off."""
    used = {folded(column): column for column in roles.values()}
    typos = {}
    for name in metadata:
        for near in difflib.get_close_matches(folded(name), used, n=1, cutoff=0.8):
            if not any(name in row.cells and used[near] in row.cells for row in table.rows):
                typos[name] = used[near]
    return typos


def with_ids(
    samples: Sequence[Sample],
    numbers: Sequence[int],
    locate: Callable[[int], Location],
    written_questions: Sequence[str | None],
) -> list[Sample]:
    """The samples, with an id for each that has none. `numbers` are their rows.

    Where a cell wraps its question in JSON, the id is made from the cell as it is written.
    """
    owners: dict[str, int] = {}
    # Usable rows claim theirs first: an unusable row's id may be a fragment of some other cell.
    for index, sample in sorted(enumerate(samples), key=lambda pair: bool(pair[1].problem)):
        first = owners.setdefault(sample.sample_id, index) if sample.sample_id else index
        if first != index and not sample.problem:
            raise error_at(
                locate(numbers[index]),
                Message("row {0}", numbers[index]),
                Message(
                    "the id {0} is repeated; row {1} has it too.", repr(sample.sample_id), numbers[first]
                ),
                "Give each row its own, or rename the id column to have ids made from the questions. "
                "Rows with one id are joined only if they differ in nothing but their context.",
            )
    repeats: Counter[str] = Counter()
    named = []
    for index, sample in enumerate(samples):
        if owners.get(sample.sample_id) != index:
            question = written_questions[index] or sample.question
            stem = name = f"row-{numbers[index]}" if sample.problem else _derived_id(sample, question)
            while name in owners:
                repeats[stem] += 1
                name = f"{stem}-{repeats[stem] + 1}"
            owners[name] = index
            sample = sample.model_copy(update={"sample_id": name})
        named.append(sample)
    return named


def _derived_id(sample: Sample, question: str) -> str:
    """An id made from the sample's content.

    Baselines and known_failures hold these ids, so the formula must never change.
    """
    question = _spaced(question)
    turns = "".join(f"\n{_spaced(turn.content)}" for turn in sample.history)
    digest = hashlib.sha256(f"{question}\n{sample.doc_name}{turns}".encode()).hexdigest()[:8]
    words = "-".join(re.findall(r"\w+", question[: 4 * _SLUG_BYTES].lower()))
    slug = words.encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-")
    return f"{slug or 'q'}-{digest}"


def _spaced(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def with_originals(samples: Sequence[Sample], place: Callable[[int], str]) -> Iterator[Sample]:
    """The samples, with the original's cell wherever a variation's is empty. `place` takes an index.

    A variation's row holds only its question, so that it follows every change to the original.
    """
    originals = {sample.sample_id: sample for sample in samples if not sample.variation_of}
    for index, sample in enumerate(samples):
        original = originals.get(sample.variation_of)
        if not sample.variation_of or sample.problem or (sample.answer and not original):
            yield sample
        elif original is None or original.problem:
            problem = (
                f"{place(index)}: {VARIATION_OF}: no usable original has the id {sample.variation_of!r}. "
                "Run `ragweights generate`, or correct or delete the row."
            )
            yield sample.model_copy(update={"problem": problem})
        else:
            cells = {name: getattr(sample, name) or getattr(original, name) for name in _INHERITED}
            own = {name: cell for name, cell in sample.metadata.items() if cell.strip()}
            yield sample.model_copy(update=cells | {"metadata": original.metadata | own})
