"""Filling the slots of a plan, in rounds: what one round drops, the next replaces."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..core.errors import JudgeError, JudgeStoppedError
from ..core.util.awaiting import together
from ..models.client import ModelClient
from .drafts import AskedQuestions, Draft, Dropped, draft_from
from .languages import Language, language_named
from .ledger import LOOKUP
from .lexical import LexicalWriter
from .passages import Passage
from .picking import Pick
from .prompts import REPLIES, checking_prompt, findings_for, writing_prompt
from .work import Work

REQUESTS_A_QUESTION = 2
QUESTIONS_A_CHECK = 5

Progress = Callable[[int, int], None]  # the questions that are written, and those that are wanted


@dataclass
class Written:
    drafts: list[Draft] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    is_out_of_requests: bool = False


def requests_for(questions: int, unanswerable: int) -> int:
    return questions + math.ceil(unanswerable / QUESTIONS_A_CHECK)


def write_lexically(work: Work) -> Written:
    keeper = _DraftCollector(work)
    writer = LexicalWriter(work.audit.corpus, work.picker, keeper.asked)
    while picks := keeper.next_round():
        for pick in picks:
            try:
                keeper.keep(writer.write(pick))
            except Dropped as reason:
                keeper.drop(pick, str(reason))
    return keeper.written


async def find_answerable(
    client: ModelClient, questions: Sequence[tuple[str, Sequence[Passage]]]
) -> list[bool]:
    """Whether its passages answer each question."""

    async def check(start: int) -> list[bool]:
        some = questions[start : start + QUESTIONS_A_CHECK]
        reply = await client.ask(checking_prompt(some), findings_for(len(some)), order=start)
        return [finding.answerable for finding in reply.findings]

    batches = await together(*map(check, range(0, len(questions), QUESTIONS_A_CHECK)))
    return [verdict for batch in batches for verdict in batch]


class ModelWriter:
    def __init__(self, work: Work, client: ModelClient, progress: Progress) -> None:
        self._work, self._client, self._progress = work, client, progress
        self._keeper = _DraftCollector(work)
        self._allowance = REQUESTS_A_QUESTION * len(work.slots)
        self._done = 0
        self._fault: JudgeError | None = None

    async def write(self) -> Written:
        """Write the rows.

        Replies are screened in the order of their picks, so the set does not depend on their timing.
        """
        keeper = self._keeper
        while picks := keeper.next_round():
            if not (picks := self._affordable(picks)):
                keeper.written.is_out_of_requests = True
                break
            self._done = len(keeper.written.drafts)
            drafts = await together(*(self._ask(pick, order) for order, pick in enumerate(picks)))
            for draft in await self._without_answerable([draft for draft in drafts if draft]):
                keeper.keep(draft)
        if self._fault and len(keeper.written.drafts) < len(self._work.slots):
            raise self._fault  # the documents are not to blame for this shortfall
        return keeper.written

    def _affordable(self, picks: list[Pick]) -> list[Pick]:
        unanswerable = cost = size = 0
        for number, pick in enumerate(picks, 1):
            unanswerable += pick.kind == "unanswerable"
            if requests_for(number, unanswerable) <= self._allowance:
                size, cost = number, requests_for(number, unanswerable)
        self._allowance -= cost
        self._keeper.waiting += [pick.slot for pick in picks[size:]]
        return picks[:size]

    async def _ask(self, pick: Pick, order: int) -> Draft | None:
        language, name = self._language(pick.doc_name)
        asked = [
            passage.quote(span).text
            for passage in pick.passages
            for span in passage.sentences
            if span not in self._work.picker.free_sentences(passage)
        ]
        prompt = writing_prompt(pick.kind, pick.passages, name, asked)
        try:
            reply = await self._client.ask(prompt, REPLIES[pick.kind], order=order)
            draft = draft_from(pick, reply.model_dump(), language)
        except JudgeStoppedError:
            raise
        except JudgeError as error:  # such as a content filter that refuses this one passage
            self._fault = error
            self._keeper.drop(pick, "no usable reply")
        except Dropped as reason:
            self._keeper.drop(pick, str(reason))
        else:
            self._done += 1
            self._progress(self._done, len(self._work.slots))
            return draft
        return None

    async def _without_answerable(self, drafts: list[Draft]) -> list[Draft]:
        doubtful = [draft for draft in drafts if draft.row.kind == "unanswerable"]
        closest = self._work.audit.corpus.closest([draft.row for draft in doubtful])
        questions = [
            (draft.row.question, list(dict.fromkeys([*draft.pick.passages, *passages])))
            for draft, passages in zip(doubtful, closest, strict=True)
        ]
        reason = "the documents answer it"
        try:
            verdicts = await find_answerable(self._client, questions)
        except JudgeStoppedError:
            raise
        except JudgeError as error:
            self._fault, reason, verdicts = error, "no usable reply", [True] * len(questions)
        passed = [draft for draft in drafts if draft.row.kind != "unanswerable"]
        for draft, (_, passages), is_answerable in zip(doubtful, questions, verdicts, strict=True):
            if is_answerable:
                self._keeper.drop(draft.pick, reason)
            else:
                checked = tuple(passage.key for passage in passages)
                passed.append(replace(draft, row=draft.row.model_copy(update={"checked": checked})))
        return passed

    def _language(self, doc_name: str) -> tuple[Language, str]:
        """The language that a question is checked for, and its name in the prompt, if it needs one."""
        if named := self._work.audit.settings.language:
            return language_named(named)
        language = self._work.audit.corpus.language(doc_name)
        return language, "zh" if language == "zh" else ""


class _DraftCollector:
    """Keeps the drafts that repeat no other row, and knows which slots are still empty."""

    def __init__(self, work: Work) -> None:
        self.written = Written()
        self.waiting = list(work.slots)
        self.asked = AskedQuestions()
        self._picker = work.picker
        audit, staying = work.audit, work.staying
        self._ids = {entry.cells["sample_id"] for entry in staying}
        for entry in staying:
            self.asked.add(entry.cells["question"], entry.cells["ground_truth"])
        for row in (*audit.deleted, *audit.ledger.deleted, *(e.generated for e in staying if e.generated)):
            self.asked.add(" ".join((*row.history[:1], row.question)), row.ground_truth)

    def next_round(self) -> list[Pick]:
        """The next round's picks.

        Slots come back in the order of the replies, which must not shape the next requests.
        """
        in_order = sorted(self.waiting, key=lambda s: (s.number or 0, s.doc_name, s.kind))
        is_first = not self.written.drafts and not self.written.dropped
        picks, self.waiting = self._picker.round(self.waiting if is_first else in_order)
        return picks

    def keep(self, draft: Draft) -> None:
        row = draft.row
        question = " ".join((*row.history[:1], row.question))
        answer = "" if row.kind in ("unanswerable", LOOKUP) else row.ground_truth
        sentences = [
            sentence
            for passage in draft.pick.passages
            for sentence in passage.sentences
            if any(left <= sentence[0] and sentence[1] <= right for left, right in draft.spans)
        ]
        is_new = any(not self._picker.is_taken(row.doc_name, span) for span in sentences or draft.spans)
        if not is_new or self.asked.has(question, answer) or row.sample_id in self._ids:
            self.drop(draft.pick, "duplicate")
            return
        self.asked.add(question, answer)
        self._ids.add(row.sample_id)
        self._picker.take(row.doc_name, draft.spans)
        self._picker.held[row.doc_name] += 1
        self.written.drafts.append(draft)

    def drop(self, pick: Pick, reason: str) -> None:
        self.written.dropped[reason] += 1
        self._picker.fruitless.add(pick.key)
        self.waiting.append(pick.slot)
