"""A scenario's documents as the generator sees them, and a keyword search over their passages."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from ..core.errors import InputError
from ..core.scenario import Scenario
from ..metrics.language.sentences import HAN
from ..metrics.weights import resolve_weight
from .documents import DocumentSet, find_files, read_documents
from .languages import Language, language_of
from .ledger import PLANTED_PREFIX, Row, digest, ledger_path
from .passages import Passage, length_of, passages_of

_WORD = re.compile(rf"[^\W_{HAN}]+")
_HAN_PAIR = re.compile(rf"(?=([{HAN}]{{2}}))")
_STEM_LETTERS = 6

_CLOSEST_PASSAGES = 5
_LANGUAGE_BLOCKS = 40


def tokens(text: str) -> set[str]:
    """Rough stems and pairs of Chinese characters. It is far quicker than the judges' `terms_of`."""
    words = _WORD.findall(text.casefold())
    stems = {(word.removesuffix("s") or word)[:_STEM_LETTERS] if word.isalpha() else word for word in words}
    return stems if text.isascii() else stems.union(_HAN_PAIR.findall(text))


def likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


class PassageIndex:
    """BM25, with each word counted once in a passage."""

    def __init__(self, passages: Iterable[Passage], only: Collection[str] | None = None) -> None:
        """`only` has the tokens that will be searched for, so that a large library takes little memory."""
        self._passages = list(passages)
        self._lengths: list[int] = []
        self._postings: dict[str, list[int]] = defaultdict(list)
        for number, passage in enumerate(self._passages):
            found = tokens(f"{passage.location} {passage.table_header} {passage.text}")
            self._lengths.append(len(found))
            for token in found if only is None else found.intersection(only):
                self._postings[token].append(number)
        self._mean_length = sum(self._lengths) / (len(self._lengths) or 1) or 1

    def closest(self, query: str, most: int) -> list[Passage]:
        """The passages nearest to the query, the best first.

        One that shares no word with it is never returned.
        """
        scores: dict[int, float] = defaultdict(float)
        for token in sorted(tokens(query)):  # a fixed order gives the same sums in every process
            numbers = self._postings.get(token, [])
            weight = rarity(len(numbers), len(self._passages))
            for number in numbers:
                scores[number] += weight

        def rank(number: int) -> tuple[float, int]:
            return -scores[number] / (1.3 + 0.9 * self._lengths[number] / self._mean_length), number

        return [self._passages[number] for number in heapq.nsmallest(most, scores, key=rank)]


def rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def token_counts(texts: Iterable[str]) -> Counter[str]:
    """How many of the texts have each token."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(tokens(text))
    return counts


class Corpus:
    """The documents and their passages. A document is divided only when its passages are needed."""

    def __init__(self, library: DocumentSet, doc_weights: dict[str, float]) -> None:
        self.documents = library.documents
        self.unreadable = library.unreadable
        self.converted = library.converted
        self.warnings = library.warnings
        self._doc_weights = doc_weights
        self._passages: dict[str, list[Passage]] = {}
        self._by_location: dict[str, dict[str, list[Passage]]] = {}
        self._languages: dict[str, Language] = {}

    @cached_property
    def weights(self) -> dict[str, float]:
        """The weight of each document that is to be asked about: its length times its doc_weight."""
        given = {name: resolve_weight(self._doc_weights, name) for name in self.documents}
        top = max(given.values(), default=1) or 1
        weights = {name: length_of(self.documents[name]) * (weight / top) for name, weight in given.items()}
        return {name: weight for name, weight in weights.items() if weight > 0}

    @cached_property
    def digests(self) -> dict[str, str]:
        return {name: digest(document.content.text) for name, document in self.documents.items()}

    def passages(self, name: str) -> list[Passage]:
        if name not in self._passages:
            self._passages[name] = passages_of(self.documents[name])
        return self._passages[name]

    def passages_at(self, name: str, location: str) -> list[Passage]:
        if name not in self._by_location:
            self._by_location[name] = defaultdict(list)
            for passage in self.passages(name):
                self._by_location[name][passage.location].append(passage)
        return self._by_location[name][location]

    def all_passages(self) -> Iterator[Passage]:
        return (passage for name in self.documents for passage in self.passages(name))

    def language(self, name: str) -> Language:
        """A document's language, judged by its prose. A Chinese manual may be mostly code."""
        if name not in self._languages:
            content = self.documents[name].content
            blocks = [block for block in content.blocks if block.is_prose] or content.blocks
            some = blocks[:: 1 + len(blocks) // _LANGUAGE_BLOCKS]
            texts = (content.text[block.start : min(block.end, block.start + 500)] for block in some)
            self._languages[name] = language_of(" ".join(texts))
        return self._languages[name]

    def closest(self, rows: Sequence[Row]) -> list[list[Passage]]:
        """For each row, the passages of any document that are most likely to answer its question."""
        if not rows:
            return []
        queries = [f"{row.question} {row.keywords}" for row in rows]
        index = PassageIndex(self.all_passages(), tokens(" ".join(queries)))
        return [index.closest(query, _CLOSEST_PASSAGES) for query in queries]


def read_corpus(scenario: Scenario) -> Corpus:
    assert scenario.generation and scenario.dataset.path
    ours = {scenario.path, scenario.dataset.path, ledger_path(scenario.dataset.path)}
    try:
        sources = scenario.generation.sources
        files = find_files(sources, scenario.path.parent) if sources else {}
        ours |= {path for path in files.values() if path.name.startswith(PLANTED_PREFIX)}
        library = read_documents({name: path for name, path in files.items() if path not in ours})
    except InputError as error:
        raise scenario.error(("generation", "sources"), error.problem, error.remedy) from None
    return Corpus(library, scenario.doc_weights)
