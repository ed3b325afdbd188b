"""Deciding what a run of the generator has to change."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice

from .audit import STALE_REASONS, Audit, Entry
from .ledger import LOOKUP, Row, digest
from .picking import Picker, Shares, Slot, chance


@dataclass
class Work:
    """What one run of the generator is to keep, remove and write."""

    audit: Audit
    kinds: dict[str, float]
    writer: str  # stands for the model and the language
    picker: Picker
    slots: list[Slot] = field(default_factory=list)
    removed: list[tuple[Entry, str]] = field(default_factory=list)  # with the reason
    kept: list[Entry] = field(default_factory=list)  # generated rows, edited or not
    deleted: list[Row] = field(default_factory=list)  # by people, and still counted
    new_documents: list[str] = field(default_factory=list)

    @property
    def is_lexical(self) -> bool:
        return LOOKUP in self.kinds

    @property
    def staying(self) -> list[Entry]:
        """The dataset's rows that are not removed, people's own among them."""
        going = {entry.number for entry, _ in self.removed}
        return [entry for entry in self.audit.entries if entry.number not in going]

    @property
    def size(self) -> int:
        """The rows that count towards `count`, once every slot is filled."""
        return len(self.kept) + len(self.deleted) + len(self.slots)


def plan_work(audit: Audit, answered: frozenset[int] = frozenset()) -> Work:
    """Decide which rows to keep, remove and write.

    `answered` has the numbers of the unanswerable rows that the documents have come to answer.
    """
    settings, ledger = audit.settings, audit.ledger
    is_lexical = settings.is_lexical
    kinds = {LOOKUP: 1.0} if is_lexical else settings.shares
    writer = digest(settings.model, settings.language)
    fruitless = ledger.fruitless if ledger.writer == writer and ledger.rows else ()
    picker = Picker(audit.corpus, kinds, settings.seed, fruitless)
    work = Work(audit, kinds, writer, picker)
    for entry in (entry for entry in audit.entries if entry.generated):
        if entry.origin == "generated" and (reason := _why_it_goes(entry, is_lexical, answered)):
            work.removed.append((entry, reason))
            if entry.number in answered:  # its passage would only give the same question again
                picker.rule_out(entry.doc_name, entry.spans, "unanswerable")
        else:
            work.kept.append(entry)
    for row in audit.deleted:
        if not audit.locate(row.doc_name, list(row.quotes))[0] and (is_lexical or row.kind != LOOKUP):
            work.deleted.append(row)
    work.new_documents = _new_documents(work)
    share = _share_of_new_documents(work)
    if ledger.count and settings.count != ledger.count and work.size >= settings.count:
        _trim(work, settings.count - share)
    _note_what_is_taken(work)
    _add_slots(work, share)
    return work


def _why_it_goes(entry: Entry, is_lexical: bool, answered: frozenset[int]) -> str:
    if entry.stale:
        return STALE_REASONS[entry.stale]
    if entry.number in answered:
        return "the documents now answer it"
    return "a model writes the questions now" if entry.kind == LOOKUP and not is_lexical else ""


def _trim(work: Work, count: int) -> None:
    """Reduce the work to `count` rows. Deleted rows stop counting first, and edited ones always stay."""
    del work.deleted[max(0, count - len(work.kept)) :]
    spare: dict[str, list[Entry]] = {}
    for entry in reversed([entry for entry in work.kept if entry.origin == "generated"]):
        spare.setdefault(entry.doc_name, []).append(entry)
    staying = [entry for entry in work.kept if entry.origin != "generated"]
    weights = {name: work.audit.corpus.weights.get(name, 1e-9) for name in spare}
    shares = Shares(weights, Counter(entry.doc_name for entry in staying), count, work.audit.settings.seed)
    while len(staying) < count and (name := next(shares, None)):
        staying.append(spare[name].pop())
        if not spare[name]:
            shares.drop(name)
    work.removed += [
        (entry, "the new count has no room for it") for entries in spare.values() for entry in entries
    ]
    work.kept = sorted(staying, key=lambda entry: entry.number)


def _note_what_is_taken(work: Work) -> None:
    audit = work.audit
    for entry in work.staying:
        if entry.spans:
            work.picker.take(entry.doc_name, entry.spans)
    for row in (*audit.deleted, *audit.ledger.deleted):
        if spans := audit.locate(row.doc_name, list(row.quotes))[1]:
            work.picker.take(row.doc_name, spans)
        for quote in row.quotes:  # its document may have been renamed
            work.picker.avoid(quote.text)
    work.picker.held.update(entry.doc_name for entry in work.kept)
    work.picker.held.update(row.doc_name for row in work.deleted)


def _add_slots(work: Work, share: int) -> None:
    """Add a slot for each row that is wanted.

    A stale row's document keeps its place. The new documents' `share` may exceed the count.
    """
    audit, settings, weights = work.audit, work.audit.settings, work.audit.corpus.weights
    room = settings.count - work.size
    is_smoke = {e.number for e, _ in work.removed if e.kind == LOOKUP and not work.is_lexical}
    stale = [e for e, _ in work.removed if e.doc_name in weights and e.number not in is_smoke]
    slots = [Slot(e.kind, e.doc_name, e.cells["quote"], e.cells["location"], e.number) for e in stale]
    if audit.ledger.count and settings.count != audit.ledger.count:
        share = min(share, max(0, room))
        del slots[max(0, room - share) :]
    newcomers = Shares({name: weights[name] for name in work.new_documents}, {}, share, settings.seed)
    slots += [Slot("", name) for name in islice(newcomers, share)]
    slots += [Slot("")] * (room - len(slots))
    work.slots = _with_kinds(work, slots)


def _new_documents(work: Work) -> list[str]:
    ledger, corpus = work.audit.ledger, work.audit.corpus
    if not ledger.documents:
        return []
    known = {*ledger.documents, *(entry.doc_name for entry in work.audit.entries if entry.generated)}
    return [name for name in corpus.weights if name not in known and corpus.passages(name)]


def _share_of_new_documents(work: Work) -> int:
    weights, count, new = work.audit.corpus.weights, work.audit.settings.count, work.new_documents
    if not new:
        return 0
    share = round(count * sum(weights[name] for name in new) / sum(weights.values()))
    had_one_for_each = count >= len(weights) - len(new)
    return min(count, max(share, len(new) if had_one_for_each else 0))


def _with_kinds(work: Work, slots: list[Slot]) -> list[Slot]:
    held = Counter([*(e.kind for e in work.kept), *(row.kind for row in work.deleted)])
    held.update(slot.kind for slot in slots)
    open_places = [index for index, slot in enumerate(slots) if slot.kind not in work.kinds]
    kinds = islice(Shares(work.kinds, held, work.size + len(slots)), len(open_places))
    # Documents take turns too. In step with them, one document would get only one kind.
    open_places.sort(key=lambda index: chance(work.audit.settings.seed, "kind", index))
    for index, kind in zip(open_places, kinds, strict=True):
        slots[index] = replace(slots[index], kind=kind)
    return slots


def planned_counts(work: Work) -> Counter[str]:
    """The questions that each document would get if none were dropped. This uses up the plan's picker."""
    picker, waiting = work.picker, work.slots
    given: Counter[str] = Counter()
    while waiting:
        picks, waiting = picker.round(waiting)
        if not picks:
            break
        for pick in picks:
            spans = [span for passage in pick.passages for span in picker.free_sentences(passage)[:1]]
            picker.take(pick.doc_name, spans)
            picker.held[pick.doc_name] += 1
            given[pick.doc_name] += 1
    return given
