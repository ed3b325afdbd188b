"""Telling which sentences are new in an answer, and which passage a sentence came from."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse, islice

from .sentences import split_sentences

_PIECE = 3  # characters, so that Chinese needs no word boundaries
_LEAST_OVERLAP = 0.5
_WORDING = re.compile(r"((?:(?<!\w)[-−])?\d+(?:[^\w\s]\d+)*)|([^\W\d_]+|[%‰°$¢-¥₠-₿￥<>≤≥=≠±+])")
_SIGNS = re.compile(r"[\W_]+")
_ASCII_SIGNS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MOST_WEIGHED, _MOST_ROUNDS = 3000, 200


def letters(text: str) -> str:
    """The text without its case, spacing and punctuation."""
    rest = text.casefold().encode(errors="replace").translate(None, _ASCII_SIGNS).decode()
    return rest if rest.isascii() else _SIGNS.sub("", rest)


def wording(text: str) -> str:
    """Its letters, with each number whole and each sign, as these make another statement: 2.5 is not 25."""
    return "".join(f"({number})" if number else other for number, other in _WORDING.findall(text.casefold()))


def added_sentences(old: str, new: str) -> list[str]:
    """The sentences of `new` that `old` lacks."""
    known = wording(old)
    return [sentence for sentence in split_sentences(new) if wording(sentence) not in known]


def source_passages(text: str, passages: Sequence[str]) -> set[int]:
    """The numbers, from 1, of the passages that hold most of the text's wording. Empty if none holds half."""
    wanted = _pieces(text)
    is_short = len(next(iter(wanted))) < _PIECE  # then only the same text holds it
    fewest, lacking = int((1 - _LEAST_OVERLAP) * len(wanted)), []
    for plain in map(letters, passages):
        # A piece that is not there costs a whole search, so counting stops once the passage has lost.
        absent = filterfalse(plain.__eq__ if is_short else plain.__contains__, wanted)
        lacking.append(len([*islice(absent, fewest + 1)]))
        fewest = min(fewest, lacking[-1])
    return {number for number, count in enumerate(lacking, 1) if count == fewest}


def resemblance(one: str, other: str) -> float:
    """How much of their wording two texts share, from 0 to 1."""
    return _shared(_pieces(one), _pieces(other))


def varied(texts: Sequence[str], count: int, known: Sequence[str]) -> list[int]:
    """The places of `count` texts, each the least like the known ones and those chosen before it.

    Of equals the first is chosen. Of very many texts, only an even spread is weighed.
    """
    step = max(len(texts) // max(_MOST_WEIGHED, count), 1)
    pool = {place: _pieces(texts[place][:300]) for place in range(0, len(texts), step)}
    nearest = dict.fromkeys(pool, 0.0)

    def keep_away_from(pieces: frozenset[str]) -> None:
        for place, share in nearest.items():
            nearest[place] = max(share, _shared(pieces, pool[place]))

    for text in known[-_MOST_ROUNDS:]:
        keep_away_from(_pieces(text[:300]))
    chosen: list[int] = []
    while nearest and len(chosen) < min(count, _MOST_ROUNDS):
        chosen.append(place := min(nearest, key=nearest.__getitem__))
        del nearest[place]
        keep_away_from(pool[place])
    return [*chosen, *sorted(nearest, key=nearest.__getitem__)][: max(count, 0)]


def _shared(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second))


@lru_cache(maxsize=512)
def _pieces(text: str) -> frozenset[str]:
    plain = letters(text)
    return frozenset([plain[start : start + _PIECE] for start in range(len(plain) - _PIECE + 1)] or [plain])
