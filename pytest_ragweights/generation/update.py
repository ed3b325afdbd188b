"""Bringing a scenario's dataset and its ledger up to date with its documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.results import Usage
from ..core.scenario import Scenario
from ..models.cache import CacheMode
from ..models.choice import JudgeConfig
from ..models.client import ModelClient
from ..models.spec import Hosted
from .audit import Audit, Entry
from .documents import file_digest
from .drafts import Draft
from .ledger import QUOTE_FIELDS, Ledger, Row, fields_in_use, write_ledger
from .passages import location_at
from .work import Work, plan_work
from .writing import ModelWriter, Progress, Written, find_answerable, write_lexically


@dataclass(frozen=True)
class ClientOptions:
    cache_folder: Path | None = None
    cache_mode: CacheMode = "use"
    max_calls: int | None = None
    concurrency: int | None = None
    max_cost: float | None = None

    def client(self, scenario: Scenario) -> ModelClient:
        model = writing_model(scenario, self.concurrency)
        if problem := model.missing("generation"):
            raise scenario.error(("generation", "model"), str(problem))
        return ModelClient(
            model,
            cache_folder=self.cache_folder,
            cache_mode=self.cache_mode,
            max_calls=self.max_calls,
            max_cost=self.max_cost,
        )

    def after(self, usage: Usage) -> "ClientOptions":
        """The options with what is left of the budgets."""
        calls = self.max_calls and self.max_calls - usage.chat_requests
        cost = self.max_cost and max(0.0, self.max_cost - (usage.cost or 0))
        return replace(self, max_calls=calls, max_cost=cost)


@dataclass(repr=False)  # asyncio.run formats its result, which would repeat a document for each of its rows
class Outcome:
    work: Work
    written: Written = field(default_factory=Written)
    answered: list[Entry] = field(default_factory=list)  # unanswerable rows that the documents now answer
    usage: Usage | None = None
    is_saved: bool = False


async def update_dataset(audit: Audit, options: ClientOptions, progress: Progress) -> Outcome:
    """Bring the dataset up to date. Nothing is written unless the work gets to its end.

    Replies are cached as they come, so a second try resumes.
    """
    outcome = Outcome(work := plan_work(audit))
    checked: dict[int, tuple[str, ...]] = {}
    if work.slots or work.removed:
        audit.file.check_can_be_saved()
    if work.is_lexical:
        outcome.written = write_lexically(work)
    elif audit.unchecked or work.picker.round(work.slots)[0]:
        async with options.client(audit.scenario) as client:
            questions = [(entry.cells["question"], passages) for entry, passages in audit.unchecked]
            verdicts = await find_answerable(client, questions)
            for (entry, passages), is_answerable in zip(audit.unchecked, verdicts, strict=True):
                if is_answerable:
                    outcome.answered.append(entry)
                else:
                    checked[entry.number] = tuple(passage.key for passage in passages)
            if outcome.answered:
                audit.file.check_can_be_saved()
                outcome.work = plan_work(audit, frozenset(entry.number for entry in outcome.answered))
            outcome.written = await ModelWriter(outcome.work, client, progress).write()
            outcome.usage = client.usage()
    work, written = outcome.work, outcome.written
    # A model that gives nothing, or documents that all came out empty, must cost no row and no passage.
    if written.drafts or (not written.is_out_of_requests and (work.kept or work.deleted)):
        outcome.is_saved = save(work, written.drafts, checked)
    return outcome


def writing_model(scenario: Scenario, concurrency: int | None = None) -> Hosted:
    """The model of `generation`. What that section leaves out is the judge's."""
    settings = scenario.generation
    assert settings
    if settings.model.casefold().partition(":")[0] == "local":
        problem = "`local` judges, but cannot write. Name a chat model, or `lexical`."
        raise scenario.error(("generation", "model"), problem)
    limits = {key: getattr(settings, key) for key in settings.model_fields_set & {"concurrency", "timeout"}}
    config = JudgeConfig.of(
        scenario.model_copy(update={"judge": scenario.judge.model_copy(update=limits)}), concurrency
    )
    if settings.model == scenario.judge_model and config.shares_endpoint(settings):
        unset = {"extra_body", "prices"} - settings.model_fields_set
        settings = settings.model_copy(update={key: getattr(scenario.judge, key) for key in unset})
    return config.hosted_model(settings.model, settings)


def save(work: Work, drafts: Sequence[Draft], checked: Mapping[int, tuple[str, ...]]) -> bool:
    """Whether the dataset changed. `checked` has, by row, more passages known not to answer it."""
    audit, file = work.audit, work.audit.file
    changed: dict[int, Mapping[str, object] | None] = {entry.number: None for entry, _ in work.removed}
    rows = []
    for entry in work.kept:
        row, moved = _relocated(audit, entry)
        rows.append(row.model_copy(update={"checked": (*row.checked, *checked.get(entry.number, ()))}))
        if moved:
            changed[entry.number] = moved
    added = []
    for draft in sorted(drafts, key=lambda draft: (draft.row.doc_name, draft.spans)):
        rows.append(draft.row)
        if (number := draft.pick.slot.number) is None:
            added.append(draft.row.cells())
        else:
            changed[number] = draft.row.cells()

    def by_column(cells: Mapping[str, object]) -> dict[str, object]:
        return {columns[name]: value for name, value in cells.items()}

    if changed or added:
        columns = {
            name: file.column_for(name) for cells in (*changed.values(), *added) for name in cells or ()
        }
        file.check_can_be_saved()
        file.save(
            {number: cells and by_column(cells) for number, cells in changed.items()},
            [by_column(cells) for cells in added],
            [file.column_for(name) for name in fields_in_use(draft.row for draft in drafts)]
            if drafts
            else [],
        )
    # Second, because a kill in between then loses nothing: the new rows are known by their ids.
    if (ledger := _ledger(work, rows)) != audit.ledger:
        write_ledger(file.path, ledger)
    return bool(changed or added)


def _relocated(audit: Audit, entry: Entry) -> tuple[Row, dict[str, object]]:
    """The row with the pages or headings that its quotes have moved to, and the cells that this changes."""
    row = entry.generated
    assert row
    if entry.origin != "generated" or len(entry.spans) != len(row.quotes):
        return row, {}
    content = audit.corpus.documents[entry.doc_name].content
    places = [location_at(content, start) for start, _ in entry.spans]
    quotes = tuple(q.model_copy(update={"location": at}) for q, at in zip(row.quotes, places, strict=True))
    moved: dict[str, object] = {
        name: new.location
        for (_, name), old, new in zip(QUOTE_FIELDS, row.quotes, quotes, strict=False)
        if old != new and audit.file.column_for(name) in audit.file.columns
    }
    return row.model_copy(update={"quotes": quotes}), moved


def _ledger(work: Work, rows: list[Row]) -> Ledger:
    audit = work.audit
    deleted = {row.sample_id: row for row in (*audit.ledger.deleted, *audit.deleted)}
    restored = {row.sample_id for row in rows}
    unread = {
        name: known for name, known in audit.ledger.documents.items() if name in audit.corpus.unreadable
    }
    # A document that gives nothing yet is new on the day that it does.
    read = {name: audit.corpus.digests[name] for name in audit.corpus.weights}
    if work.is_lexical and audit.unchecked:  # they stay to be checked when a model is named again
        read = {name: audit.ledger.documents.get(name, "") for name in read}
    sound = {row.doc_name for row in rows} - {entry.doc_name for entry in work.kept if entry.stale}
    return Ledger(
        files={name: file_digest(path) for name, path in audit.corpus.converted.items() if name in sound},
        count=audit.settings.count,
        documents=dict(sorted((unread | read).items())),
        rows=tuple(sorted([*rows, *work.deleted], key=lambda row: row.sample_id)),
        deleted=tuple(row for name, row in deleted.items() if name not in restored),
        fruitless=tuple(sorted(work.picker.fruitless)),
        writer=work.writer,
        derived=audit.ledger.derived,
    )
