"""A run's check that each generated row's quote is still in its document.

With an outdated ground truth, an app with a stale index would pass, and the right one would fail.
"""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError, shown
from ..core.samples import Dataset, Sample
from ..core.scenario import Scenario
from ..core.util.text import clip, counted
from ..metrics.expectations.columns import folded
from .audit import listed
from .documents import file_digest, find_files, read_documents
from .ledger import QUOTE_FIELDS, Ledger, read_ledger
from .passages import find_stored_quote


def with_stale_rows(scenario: Scenario, dataset: Dataset) -> Dataset:
    """The dataset with a problem on each row that is out of date. Only the cited documents are read."""
    assert scenario.generation and scenario.dataset.path
    ledger = Ledger()
    with suppress(InputError):  # `generate` reports a damaged one, and the rows have their quotes too
        ledger = read_ledger(scenario.dataset.path)
    written = {row.sample_id: [quote.text for quote in row.quotes] for row in ledger.rows}
    cited: dict[str, dict[str, list[str]]] = defaultdict(dict)  # the quotes, by document and row
    for sample in dataset.samples:
        is_traced = scenario.generation.sources and sample.doc_name and not sample.is_planted
        if is_traced and not sample.problem and (quotes := _quotes(sample, written)):
            cited[sample.doc_name][sample.sample_id] = quotes
    files, has_every_source = _files(scenario) if cited else ({}, True)
    # A checkout may lack the documents, or those of one kind. Then one that is missing is not gone.
    kinds = {Path(name).suffix.lower() for name in files if name in cited or name in ledger.documents}
    problems: dict[str, str] = {}
    unchecked = []
    command = f"`ragweights generate {shown(scenario.path)}`"
    questions = {sample.sample_id: sample.question for sample in dataset.samples}
    for sample in dataset.samples:
        derived, original = ledger.derived.get(sample.sample_id), questions.get(sample.variation_of)
        if derived and original and not derived.is_of(original):
            problems[sample.sample_id] = f"the question that it varies has changed. Run {command}."
    for name, rows in cited.items():
        if name not in files:
            if has_every_source and Path(name).suffix.lower() in kinds:
                problems |= dict.fromkeys(rows, f"its document, {name}, is gone. {command} replaces the row.")
            else:
                unchecked.append(name)
            continue
        is_as_generated = all(written.get(row) == quotes for row, quotes in rows.items())
        if is_as_generated and name in ledger.files and ledger.files[name] == file_digest(files[name]):
            continue
        if not (document := read_documents({name: files[name]}).documents.get(name)):
            unchecked.append(name)
            continue
        texts = document.content.text, document.content.aside
        for row, quotes in rows.items():
            if gone := [
                quote for quote in quotes if not any(find_stored_quote(quote, text) for text in texts)
            ]:
                problems[row] = (
                    f"its ground truth may be out of date: {name} no longer says {clip(gone[0], 120)!r}. "
                    f"{command} replaces the row. If someone edited it, update its quote, or empty that cell."
                )
    where, numbers = shown(scenario.dataset.path), dataset.row_numbers
    samples = tuple(
        sample.model_copy(update={"problem": f"{where}: row {number}: {problems[sample.sample_id]}"})
        if sample.sample_id in problems
        else sample
        for sample, number in zip(dataset.samples, numbers, strict=True)
    )
    note = (
        f"{where}: the quotes from {counted(len(unchecked), 'document')} were not checked, as the run cannot "
        f"find or read them: {listed(unchecked)}."
    )
    return dataset.model_copy(update={"samples": samples, "notes": dataset.notes + (note,) * bool(unchecked)})


def _quotes(sample: Sample, written: dict[str, list[str]]) -> list[str]:
    """A row's quotes. The ledger has them where people have removed the column."""
    cells = {folded(name): cell.replace("\r\n", "\n").strip() for name, cell in sample.metadata.items()}
    if "quote" not in cells:
        return written.get(sample.sample_id, [])
    return [cell for name, _ in QUOTE_FIELDS if (cell := cells.get(folded(name)))]


def _files(scenario: Scenario) -> tuple[dict[str, Path], bool]:
    """The files of the sources that are here, and whether all are."""
    assert scenario.generation
    files: dict[str, Path] = {}
    found = 0
    for source in scenario.generation.sources:
        with suppress(InputError):
            files = find_files([source], scenario.path.parent) | files
            found += 1
    return files, found == len(scenario.generation.sources)
