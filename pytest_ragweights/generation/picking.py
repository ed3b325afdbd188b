"""Sharing the questions among documents, and choosing the passages that they are written from."""

import heapq
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from .corpus import Corpus, likeness, tokens
from .ledger import digest
from .passages import Passage, Span, overlaps

_GOLDEN_RATIO = 0.6180339887498949
_PARTNERS_TRIED = 40
_PASSAGES_SEARCHED = 500
_LIKE_ITS_OLD_QUOTE = 0.4


def chance(*seeds: object) -> float:
    """A number between 0 and 1 that depends only on `seeds`."""
    return (int(digest(*seeds), 16) + 1) / (16**12 + 1)


class Shares:
    """Says whose turn it is, so that each name's count follows its weight (the Sainte-Laguë method)."""

    def __init__(
        self, weights: Mapping[str, float], held: Mapping[str, int], total: int, seed: int | None = None
    ) -> None:
        """`held` is what each has already, and `total` what all will have in the end.

        If that is enough for every name, each gets one first. If not, and there is a `seed`, a name's chance
        follows its weight: the heaviest would otherwise get them all.
        """
        top = max(weights.values(), default=1) or 1
        self._weights = {name: weight / top for name, weight in weights.items() if weight / top > 0}
        self._covers_all = total >= len(self._weights)
        self._seed = None if self._covers_all else seed
        self._queue = [self._entry(name, held.get(name, 0)) for name in self._weights]
        heapq.heapify(self._queue)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        while self._queue and self._queue[0][2] not in self._weights:
            heapq.heappop(self._queue)
        if not self._queue:
            raise StopIteration
        *_, name, held = self._queue[0]
        heapq.heapreplace(self._queue, self._entry(name, held + 1))
        return name

    def drop(self, name: str) -> None:
        """Give this name no more turns."""
        self._weights.pop(name, None)

    def _entry(self, name: str, held: int) -> tuple[bool, float, str, int]:
        offset = 0.5 if self._seed is None else chance(self._seed, name)
        return bool(held and self._covers_all), (held + offset) / self._weights[name], name, held


@dataclass(frozen=True)
class Slot:
    """A row that is wanted."""

    kind: str
    doc_name: str = ""  # empty for whichever document's turn it is
    old_quote: str = ""  # of the row that it replaces, so that the changed fact is asked about again
    old_location: str = ""
    number: int | None = None  # of the row whose place in the file it takes


@dataclass(frozen=True)
class Pick:
    slot: Slot
    kind: str
    passages: tuple[Passage, ...]

    @property
    def doc_name(self) -> str:
        return self.passages[0].document.name

    @property
    def key(self) -> str:
        return f"{self.passages[0].key} {self.kind}"


class Picker:
    """Picks passages in rounds.

    A passage is used once in a round, since it is not yet known what will be quoted.
    """

    def __init__(
        self, corpus: Corpus, kinds: Mapping[str, float], seed: int, fruitless: Iterable[str]
    ) -> None:
        self.fruitless = set(fruitless)
        self.held: Counter[str] = Counter()  # rows, by document
        self._corpus = corpus
        self._kinds = sorted((kind for kind in kinds if kinds[kind]), key=lambda kind: -kinds[kind])
        self._seed = seed
        self._quoted: dict[str, bytearray] = {}  # a 1 for each quoted character of a document
        self._quoted_texts: set[str] = set()  # a notice that many documents repeat is asked about once
        self._free: dict[Passage, list[Span]] = {}
        self._queues: dict[str, deque[Passage]] = {}
        self._busy: set[str] = set()

    def take(self, doc_name: str, spans: Sequence[Span]) -> None:
        """Mark these parts of the document as used, so that no later question rests on them alone."""
        text = self._corpus.documents[doc_name].content.text
        if doc_name not in self._quoted:
            self._quoted[doc_name] = bytearray(len(text))
        for start, end in spans:
            self._quoted[doc_name][start:end] = b"\1" * (end - start)
            self._quoted_texts.add(text[start:end])
        self._free.clear()

    def avoid(self, quote: str) -> None:
        """Keep later questions off this sentence, in whichever document it stands."""
        self._quoted_texts.add(quote)

    def rule_out(self, doc_name: str, spans: Sequence[Span], kind: str) -> None:
        for passage in self._corpus.passages(doc_name) if spans else ():
            if any(overlaps(span, (passage.start, passage.end)) for span in spans):
                self.fruitless.add(f"{passage.key} {kind}")

    def is_taken(self, doc_name: str, span: Span) -> bool:
        is_repeated = self._corpus.documents[doc_name].content.text[slice(*span)] in self._quoted_texts
        return is_repeated or self._quoted.get(doc_name, b"").find(1, *span) >= 0

    def free_sentences(self, passage: Passage) -> list[Span]:
        if passage not in self._free:
            self._free[passage] = [
                s for s in passage.sentences if not self.is_taken(passage.document.name, s)
            ]
        return self._free[passage]

    def round(self, slots: Sequence[Slot]) -> tuple[list[Pick], list[Slot]]:
        """A pick for each slot that can have one now, and the slots that cannot."""
        self._queues, self._busy = {}, set()
        held = self.held.copy()
        picks, elsewhere, waiting = [], [], []
        for slot in slots:
            if pick := self._in_document(slot, slot.doc_name, [slot.kind, *self._kinds]):
                picks.append(pick)
                held[pick.doc_name] += 1
            elif self._has_more_later(slot.doc_name):
                waiting.append(slot)
                held[slot.doc_name] += 1
            else:
                elsewhere.append(slot)
        shares = Shares(self._corpus.weights, held, held.total() + len(elsewhere), self._seed)
        for slot in elsewhere:
            for name in shares:
                if pick := self._in_document(slot, name, [slot.kind, *self._kinds]):
                    picks.append(pick)
                    break
                if self._has_more_later(name):
                    waiting.append(slot)
                    break
                shares.drop(name)
            else:
                waiting.append(slot)
        return picks, waiting

    def _has_more_later(self, name: str) -> bool:
        """Whether a passage that is in use in this round may serve again in the next."""
        return name in self._queues and any(
            passage.key in self._busy and len(self.free_sentences(passage)) > 1
            for passage in self._corpus.passages(name)
        )

    def _in_document(self, slot: Slot, name: str, kinds: Collection[str]) -> Pick | None:
        """A pick from this document, for the first of `kinds` that it can give."""
        if name not in self._corpus.weights:
            return None
        queue = self._queue(name)
        while queue and queue[0].key in self._busy:
            queue.popleft()
        favourite = self._most_like(slot) if name == slot.doc_name else []
        for kind in dict.fromkeys(kinds):
            for candidates in (favourite, queue):
                usable = (p for p in candidates if p.key not in self._busy)
                passage = next((p for p in usable if f"{p.key} {kind}" not in self.fruitless), None)
                partner = self._partner(passage, queue) if passage and kind == "two_passages" else []
                if passage and (partner or kind != "two_passages"):
                    chosen = (passage, *partner)
                    self._busy |= {one.key for one in chosen}
                    return Pick(slot, kind, chosen)
        return None

    def _queue(self, name: str) -> deque[Passage]:
        """A document's passages that can still be used: the least used first, and each far from those before
        it.
        """
        if name not in self._queues:
            passages = self._corpus.passages(name)
            spread = [passages[i] for i in _spread(len(passages), chance(self._seed, "start", name))]
            usable = [passage for passage in spread if self.free_sentences(passage)]
            self._queues[name] = deque(sorted(usable, key=self._uses))
        return self._queues[name]

    def _uses(self, passage: Passage) -> int:
        failures = sum(f"{passage.key} {kind}" in self.fruitless for kind in self._kinds)
        return len(passage.sentences) - len(self.free_sentences(passage)) + failures

    def _most_like(self, slot: Slot) -> list[Passage]:
        """The passage that a replaced row's quote seems to have become. In a long document, a near one."""
        if not (old := tokens(slot.old_quote)):
            return []
        passages = self._corpus.passages(slot.doc_name)
        if len(passages) > _PASSAGES_SEARCHED:
            passages = self._corpus.passages_at(slot.doc_name, slot.old_location)[:_PASSAGES_SEARCHED]

        def closeness(passage: Passage) -> float:
            texts = (passage.document.content.text[start:end] for start, end in self.free_sentences(passage))
            return max((likeness(old, tokens(text)) for text in texts), default=0)

        best = max(passages, key=closeness, default=None)
        return [best] if best and closeness(best) >= _LIKE_ITS_OLD_QUOTE else []

    def _partner(self, passage: Passage, queue: Iterable[Passage]) -> list[Passage]:
        """Another passage on the same subject."""
        own = tokens(passage.text)
        others = (other for other in queue if other.key != passage.key and other.key not in self._busy)
        ranked = sorted(islice(others, _PARTNERS_TRIED), key=lambda other: -likeness(own, tokens(other.text)))
        return ranked[:1]


def _spread(count: int, start: float) -> list[int]:
    """The numbers below `count`, in an order of which every beginning covers the range evenly."""
    points = sorted(range(count), key=lambda turn: (start + turn * _GOLDEN_RATIO) % 1)
    return sorted(range(count), key=points.__getitem__)
