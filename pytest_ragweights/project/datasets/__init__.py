"""Reading a scenario's samples, from the files that users keep them in."""

import io
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

from ...core.errors import Location, Message, shown, suggest
from ...core.samples import Dataset
from ...core.scenario import DatasetSource, Scenario
from ...core.util.text import unguard_cell
from ...metrics.builtin import BUILTIN_METRICS
from ...metrics.expectations.columns import expectation_of, folded
from .arranging import arrange, has_custom_metric
from .columns import metadata_names
from .exports import is_export, is_json_export, records_in, table_of_traces
from .readers.delimited import read_delimited
from .readers.json_file import read_json
from .readers.json_stream import stream_json
from .readers.text_file import read_text
from .samples import SampleReader, with_ids, with_originals
from .table import JSON_SUFFIXES, FileProblem, Row, Table, check_bytes, table_of
from .wrapped_cells import CellUnwrapper

TRACE_COLUMN = "trace_id"  # where `import` keeps it
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_WORKBOOKS = (".xlsx", ".xlsm")
_SUFFIXES = (*_SEPARATORS, *JSON_SUFFIXES, *_WORKBOOKS, ".parquet")


def load_dataset(scenario: Scenario, metric_names: Collection[str]) -> Dataset:
    """Every row as a sample. An unusable row has a `problem`; a fault of the whole file is an InputError."""
    path = scenario.dataset.path
    where = dataset_location(scenario)
    locate = partial(row_location, scenario)

    def place(number: int) -> str:
        return f"{locate(number)}: row {number}"

    try:
        table = _read(scenario)
        if not table.rows:
            raise FileProblem(Message("it has no samples."), remedy=Message("Add a row with a question."))
        if not table.columns:
            first = table.rows[0]
            raise FileProblem(f"no row can be read. Row {first.number}: {first.problem or 'it is empty'}.")
        mapped = _mapped(scenario.dataset)
        is_written_by_us = scenario.generation or TRACE_COLUMN in table.columns
        if is_written_by_us and path and path.suffix.lower() in _SEPARATORS:
            for row in table.rows:  # we guard cells against being taken for formulas
                row.cells |= {
                    name: unguard_cell(cell) for name, cell in row.cells.items() if type(cell) is str
                }
        file_notes = table.notes
        table, roles, also_metadata, notes = arrange(table, scenario, mapped)
        notes += file_notes
        _check_gold_answer(scenario, table, roles)
        only_roles = {role: column for role, column in roles.items() if column not in also_metadata}
        unwrapper = None if table.is_ours else _unwrapper(scenario, table)
        reader = SampleReader(table, roles, metadata_names(table, only_roles, metric_names), place, unwrapper)
        samples = [reader.read(row) for row in table.rows]
    except FileProblem as problem:
        raise problem.at(where) from None
    written = [reader.written_question(row) for row in table.rows]
    numbers = [row.number for row in table.rows]
    samples = with_ids(samples, numbers, locate, written)
    samples = [*with_originals(samples, lambda index: place(numbers[index]))]
    notes += tuple(unwrapper.notes.values()) if unwrapper else ()
    return Dataset(
        samples=tuple(samples),
        columns=roles,
        notes=tuple(f"{where}: {note}" for note in notes),
        row_numbers=tuple(numbers),
    )


def dataset_location(scenario: Scenario) -> Location:
    return Location(scenario.dataset.path) if scenario.dataset.path else scenario.location("dataset")


def row_location(scenario: Scenario, number: int) -> Location:
    """The dataset's file, or the line of a sample that is written in the scenario."""
    if scenario.dataset.path:
        return Location(scenario.dataset.path)
    where = scenario.location("dataset")
    # Of the two ways to write samples inline, the one not in use gives the line of `dataset`.
    lines = scenario.location("dataset", number - 1), scenario.location("dataset", "samples", number - 1)
    return next((line for line in lines if line != where), where)


def _unwrapper(scenario: Scenario, table: Table) -> CellUnwrapper:
    """The CellUnwrapper for a table. An answer stays JSON where something may check its form."""
    expects_json = "json" in (*scenario.expect, *map(expectation_of, table.columns))
    return CellUnwrapper(keeps_json_answers=expects_json or has_custom_metric(scenario))


def _mapped(source: DatasetSource) -> dict[str, str]:
    return {str(role): column for role, column in source.columns.items()}


def _read(scenario: Scenario) -> Table:
    source, path = scenario.dataset, scenario.dataset.path
    if path is None:
        return table_of(Row(number, sample) for number, sample in enumerate(source.samples or (), 1))
    try:
        generation = scenario.generation
        if generation and (generation.sources or generation.plants) and not path.exists():
            remedy = f"pytest never generates it. Run `ragweights generate {shown(scenario.path)}`."
            raise scenario.error(("dataset", "path"), f"{shown(path)} does not exist yet.", remedy)
        if not path.is_file():
            raise scenario.error(("dataset", "path"), _missing(path))
        check_bytes(path.stat().st_size)
        reads_contexts = has_custom_metric(scenario) or any(
            {"contexts", "source"} & {*BUILTIN_METRICS[name].needs}
            for name in scenario.metrics
            if name in BUILTIN_METRICS
        )
        of_traces = partial(
            table_of_traces, is_offline=scenario.mode != "online", needs_contexts=reads_contexts
        )
        # Someone who maps the columns of an export means its records to be the rows.
        table = read_table(path, source, None if source.columns else of_traces)
        has_spans = not source.columns and table.rows and is_export(table.rows[0].cells)
        return of_traces(records_in(table)) if has_spans else table
    except OSError as error:
        raise FileProblem(f"it cannot be read: {error.strerror or error}.") from None


def read_table(
    path: Path, source: DatasetSource, of_traces: Callable[[Iterable[object]], Table] | None = None
) -> Table:
    suffix, mapped = path.suffix.lower(), _mapped(source)
    if suffix not in _SUFFIXES:
        raise FileProblem(
            Message("this kind of file is not read."),
            remedy=Message("Save it as one of {0}.", ", ".join(_SUFFIXES)),
        )
    with path.open("rb") as file:
        if file.read(30).startswith(b"version https://git-lfs"):
            raise FileProblem("it is a Git LFS pointer, not the data.", remedy="Run `git lfs pull`.")
    if suffix in _WORKBOOKS:
        from .readers.workbook import read_workbook

        return read_workbook(path, source.sheet, mapped)
    if source.sheet:
        raise FileProblem(
            "dataset.sheet is set, but only a workbook has sheets.",
            remedy="Remove it.",
            setting="dataset.sheet",
        )
    if suffix == ".parquet":
        from .readers.parquet import read_parquet

        return read_parquet(path)
    text = read_text(path, source.encoding)
    if suffix not in JSON_SUFFIXES:
        return read_delimited(text, mapped, _SEPARATORS[suffix])
    if of_traces and is_json_export(text):
        return of_traces(stream_json(io.StringIO(text)))
    return read_json(text, mapped)


def _missing(path: Path) -> str:
    if path.is_dir():
        return f"{shown(path)} is a folder. Name a file in it."
    nearby = sorted(file.name for file in path.parent.glob("*") if file.suffix.lower() in _SUFFIXES)
    hint = Message(" {0}", suggest(path.name, nearby)) if nearby else ""
    return Message("{0} does not exist. Paths are relative to the scenario file.{1}", shown(path), hint)


def _check_gold_answer(scenario: Scenario, table: Table, roles: Mapping[str, str]) -> None:
    """Raise if a ground truth is needed, and an unused `answer` column may hold it.

    In a sheet of questions that is often the right answer, but it may as well be an old reply.
    """
    if scenario.mode != "online" or "ground_truth" in roles:
        return
    column = next(
        (name for name in table.columns if folded(name) in ("answer", "answers", "答案", "回答")), None
    )
    needing = [
        m for m in scenario.metrics if m in BUILTIN_METRICS and "ground_truth" in BUILTIN_METRICS[m].needs
    ]
    if column and needing:
        raise FileProblem(
            f"{needing[0]} needs a ground truth, and no column has one. In online mode the "
            f"app answers, so {column!r} is not used. If it holds the right answers, say so "
            "in dataset.columns, as in `dataset: {path: FILE, columns: {ground_truth: "
            f"{column}}}}}`.",
            setting="dataset.columns",
        )
