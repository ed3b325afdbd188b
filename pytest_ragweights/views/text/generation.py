"""What `ragweights generate` says it will do, and what it did."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from ...core.errors import shown
from ...core.prices import CURRENCY
from ...core.scenario import Scenario
from ...core.util.text import clip, counted, plain_number
from ...generation.audit import STALE_REASONS, listed
from ...generation.derived import Derivation
from ...generation.ledger import ledger_path
from ...generation.planted_instructions import planted_folder
from ...generation.update import Outcome, writing_model
from ...generation.work import Work
from ...generation.writing import QUESTIONS_A_CHECK, REQUESTS_A_QUESTION, requests_for
from .phrases import usage_phrase

_MOST_DOCUMENTS_LISTED = 20
_USUAL_TOKENS = 500, 100  # of a request, and of its reply
_SMOKE_SET = (
    "These look-up questions are a smoke set for the retrieval metrics. They repeat the documents' own "
    "words, so they are easy. Name a chat model in generation.model for real ones."
)


def plan_lines(work: Work, by_document: Counter[str]) -> Iterator[str]:
    """What the generator is about to do. `by_document` has the questions that each document is to get."""
    audit, questions = work.audit, by_document.total()
    yield f"Plan for {shown(audit.file.path)}, from {counted(len(audit.corpus.weights), 'document')}:"
    if audit.entries:
        yield f"  keep {counted(len(audit.entries) - len(work.removed), 'row')}"
    for entry, reason in work.removed:
        yield f"  remove {clip(entry.label, 60)} ({clip(entry.doc_name, 200)}): {reason}"
    kinds = Counter(slot.kind for slot in work.slots[:questions])
    yield f"  write {counted(questions, 'question')}" + (f": {_tally(kinds)}" if questions else "")
    for name, number in by_document.most_common(_MOST_DOCUMENTS_LISTED):
        yield f"    {number:>4}  {clip(name, 200)}"
    if (hidden := len(by_document) - _MOST_DOCUMENTS_LISTED) > 0:
        yield f"          and {counted(hidden, 'more document')}"
    checks = 0 if work.is_lexical else math.ceil(len(audit.unchecked) / QUESTIONS_A_CHECK)
    if checks:
        yield f"  check {counted(len(audit.unchecked), 'unanswerable question')} against new text"
    if work.is_lexical or not questions + checks:
        yield "It makes 0 requests."
    else:
        least, most = requests_for(questions, kinds["unanswerable"]), REQUESTS_A_QUESTION * len(work.slots)
        yield (
            f"It makes {counted(least + checks, 'request')} to {audit.settings.model}, and at most "
            f"{most + checks:,} if questions are dropped. Replies that are cached are not asked for again."
        )
        yield _cost_line(audit.scenario, least + checks)
    yield from _excess(work, questions)
    if questions < len(work.slots):
        yield f"warning: {_too_few(work, questions)}"


def _cost_line(scenario: Scenario, requests: int) -> str:
    model = writing_model(scenario)
    if (each := model.cost(*_USUAL_TOKENS)) is None:
        return f"Its cost is unknown, with no `prices` for {model.name}."
    return f"It costs about {plain_number(each * requests, 2)}{'' if model.prices else f' {CURRENCY}'}."


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    work, drafts, audit = outcome.work, outcome.written.drafts, outcome.work.audit
    path, total = shown(audit.file.path), len(audit.entries) - len(work.removed) + len(drafts)
    if outcome.is_saved:
        documents = counted(len({draft.row.doc_name for draft in drafts}), "document")
        yield f"Wrote {path}: {counted(total, 'row')}, {len(drafts):,} of them new, from {documents}."
    elif audit.entries:
        yield f"{path} is unchanged: {counted(len(audit.entries), 'row')}."
    if drafts:
        yield f"  kinds: {_tally(Counter(draft.row.kind for draft in drafts))}"
    successors = {draft.pick.slot.number: draft.row.sample_id for draft in drafts}
    for entry, reason in work.removed if outcome.is_saved else ():
        verb, new = (
            ("replaced", f" by {new_id}") if (new_id := successors.get(entry.number)) else ("removed", "")
        )
        yield f"  {verb} {clip(entry.label, 60)}{new} ({clip(entry.doc_name, 200)}): {reason}"
    if given := [name for name in work.new_documents if work.picker.held[name]]:
        yield f"  new documents: {listed([f'{name} ({work.picker.held[name]})' for name in given])}"
    if outcome.written.dropped and not work.is_lexical:
        yield f"  dropped: {_tally(outcome.written.dropped)}"
    if outcome.usage:
        yield f"  {usage_phrase(outcome.usage)}"
    yield from (f"  {note}" for note in _notes(outcome))
    yield from (f"warning: {warning}" for warning in _warnings(outcome))
    if outcome.is_saved:
        yield f"Review it, and commit it with {shown(ledger_path(audit.file.path))}."


def derivation_plan_lines(work: Derivation, new_questions: int) -> Iterator[str]:
    settings = work.scenario.generation
    assert settings
    if settings.variations or work.removed:
        yield f"Write {counted(len(work.wanted), 'variation')}, and remove or replace {len(work.removed):,}."
        later = new_questions * len(settings.variations)
        requests = len(work.for_model) + later * (not settings.is_lexical)
        yield from [f"The new questions get up to {later:,} more."] * bool(later)
        yield f"The variations take at most {counted(requests, 'request')}."
        yield from [_cost_line(work.scenario, requests)] if requests else ()
    if settings.plants:
        yield f"Write {counted(len(work.planted), 'planted instruction')}, with no request."


def derivation_lines(work: Derivation) -> Iterator[str]:
    path = work.file.path
    if work.written:
        yield f"Wrote {counted(work.written.total(), 'row')} to {shown(path)}: {_tally(work.written)}."
    if work.removed:
        yield f"Removed or replaced {counted(len(work.removed), 'variation')} of what has changed."
    if work.usage:
        yield f"  {usage_phrase(work.usage)}"
    if work.planted:
        yield f"Add the documents in {shown(planted_folder(path))} to your test index, and to no other."
    if work.dropped:
        yield (
            f"warning: not written, for want of a new wording with the same numbers in the right language: "
            f"{listed(work.dropped)}."
        )
    if work.without_model:
        questions = counted(work.without_model, "Chinese question")
        yield f"warning: {questions} got no typos. Name a chat model in generation.model for those."
    if work.outdated:
        yield (
            f"warning: the original has changed or is gone: {listed(work.outdated)}. "
            "Someone edited these variations, so they are kept. Check them, or delete them."
        )
    if work.written or work.removed:
        yield f"Review it, and commit it with {shown(ledger_path(path))}."
    elif work.scenario.generation and not work.scenario.generation.sources:
        yield f"{shown(path)} is unchanged."


def failure_of(outcome: Outcome) -> str:
    """Why the run did not do its job, or nothing. Documents that are merely too short are no failure."""
    work, written = outcome.work, outcome.written
    if written.is_out_of_requests:
        other_passages = "Run it again" if outcome.is_saved else "Nothing was written. Change generation.seed"
        return (
            f"only {len(written.drafts):,} of {counted(len(work.slots), 'question')} could be written in "
            f"{REQUESTS_A_QUESTION} requests a question. Dropped: {_tally(written.dropped)}. "
            f"{other_passages} to try other passages, or name a stronger model."
        )
    if not (written.drafts or work.kept or work.deleted):
        dropped = f" Dropped: {_tally(written.dropped)}." if written.dropped and not work.is_lexical else ""
        return f"{_too_few(work, 0)}{dropped} Nothing was written."
    return ""


def _notes(outcome: Outcome) -> Iterator[str]:
    work = outcome.work
    if work.deleted:
        yield f"Someone deleted {counted(len(work.deleted), 'row')}. Raise generation.count to get others."
    if added := sum(entry.origin == "added" for entry in work.audit.entries):
        yield f"Someone added {counted(added, 'row')}, which generation.count does not include."
    yield from _excess(work, len(outcome.written.drafts))
    if work.is_lexical and outcome.written.drafts:
        yield _SMOKE_SET


def _excess(work: Work, written: int) -> Iterator[str]:
    size, count = len(work.kept) + len(work.deleted) + written, work.audit.settings.count
    if size - len(work.deleted) > count:
        yield (
            f"That is {size - count:,} above generation.count, as no row that still holds is removed to make "
            f"room. Set the count to {size:,} to keep them all, or to another number to get exactly that."
        )


def _warnings(outcome: Outcome) -> Iterator[str]:
    work, audit = outcome.work, outcome.work.audit
    reasons = {entry.number: STALE_REASONS[entry.stale] for entry in audit.entries if entry.stale}
    reasons |= {entry.number: "the documents now answer it" for entry in outcome.answered}
    for entry in audit.entries:
        if entry.number in reasons and entry.origin != "generated":
            yield (
                f"{clip(entry.label, 60)} ({clip(entry.doc_name, 200)}) is stale: {reasons[entry.number]}. "
                "Someone edited that row, so it is kept. Fix it, or delete it."
            )
    if len(outcome.written.drafts) < len(work.slots) and not failure_of(outcome):
        yield _too_few(work, len(outcome.written.drafts))
    unused = {"kinds", "language"} if audit.settings.shares else {"language"}
    if work.is_lexical and (ignored := sorted(audit.settings.model_fields_set & unused)):
        yield f"`lexical` only makes look-up questions, and does not translate: it ignores {listed(ignored)}."


def _too_few(work: Work, written: int) -> str:
    corpus = work.audit.corpus
    if not corpus.weights:
        cause = (
            "every document weighs 0 in doc_weights" if any(corpus.all_passages()) else "none has any text"
        )
        return f"the documents give no question: {cause}."
    given = work.size - len(work.slots) + written
    passages = [passage for name in corpus.weights for passage in corpus.passages(name)]
    sentences = counted(sum(len(passage.sentences) for passage in passages), "sentence")
    is_only_pairs = list(work.kinds) == ["two_passages"]
    needs_two = " A two_passages question needs two passages of one document." if is_only_pairs else ""
    return (
        f"the documents give only {given:,} of {counted(work.size, 'question')}. "
        f"They have {sentences} to quote, and each is used, repeats another or gave no good question."
        f"{needs_two} Add documents, or lower generation.count."
    )


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in Counter(counts).most_common())
