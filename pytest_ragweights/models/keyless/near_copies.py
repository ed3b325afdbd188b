"""The contradictions that a keyless judge is sure of.

A claim contradicts a sentence that it nearly copies, where a number, a unit, a name or a negation differs in
the same place. Anything less certain is left alone, because one of these fails a run.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from operator import itemgetter
from typing import Literal, NamedTuple

from ...core.citation import Citation
from ...metrics.language.sentences import (
    HAN,
    han_runs,
    is_mostly_chinese,
    other_words,
    plain_line,
    sentence_spans,
)
from .names import are_aliases, chinese_names, opens_with_name
from .terms import around_numbers, stem_of

Kind = Literal["word", "number", "unit", "name", "negation"]

# Each group is one unit. A spelling that two groups have, such as "m", agrees with both.
_UNITS = """
    ms millisecond 毫秒 | s sec second 秒钟 秒 | m min minute 分钟 | h hr hour hourly 小时 钟头 | day
    daily 天 日 | wk week weekly 星期 周 | mo month monthly 月 | quarterly 季度 | decade | century
    centuries 世纪 | yr year yearly annually annum 年 岁 | am | pm | mcg μg microgram 微克 | mg
    milligram 毫克 | g gram 克 | kg kilo kilogram 千克 公斤 | 斤 | ton tonne 吨 | oz ounce 盎司 | lb
    pound 磅 | ml millilitre milliliter 毫升 | l litre liter 升 | gallon 加仑 | cup | tsp teaspoon
    茶匙 | tbsp tablespoon 汤匙 | mm millimetre millimeter 毫米 | cm centimetre centimeter 厘米 | m
    metre meter 米 | km kilometre kilometer 千米 公里 | inch inches 英寸 | ft foot feet 英尺 | mi
    mile 英里 | mph | kph | w watt 瓦 | kw kilowatt 千瓦 | mw megawatt | wh | kwh | v volt 伏 | kv
    | ma | mah | hz | khz | mhz | ghz | byte | kb kilobyte | mb megabyte | g gb gigabyte |
    tb terabyte | mbps | gbps | psi | bar | °c celsius 摄氏度 | °f fahrenheit 华氏度 | % percent |
    $ usd dollar 美元 | € eur euro 欧元 | £ gbp pound 英镑 | ¥ cny rmb yuan 人民币 元 | ¥ jpy yen 日元 |
    cent
"""
_GROUPS = [group.split() for group in _UNITS.split("|")]
_UNIT_OF = {name: {group[-1] for group in _GROUPS if name in group} for group in _GROUPS for name in group}
# These change no fact. Prepositions do: "within 30 days" is not "after 30 days".
_FILLER = """
    a an the is are was were be been being do does did has have had can could may might will would shall
    should must need it its this that these those you your we our they their there s of and also please yes
    any still
    的 了 是 请 可以 能够 可 能 会 得 要 需要 需 应 应该 应当 须 必须 个 为 有 也 都 您 你
"""
_FILLERS = frozenset(_FILLER.split())
_NEGATIONS = frozenset(["not", "no", "never", "不", "没", "无法", "无", "未", "勿", "切勿", "禁止", "严禁"])
# With one of these in only one of two sentences, their negations cannot be compared.
_HEDGE = (
    "only unless except without if until than nor neither none unable fail avoid rarely 非 否 仅 只 除 如 若"
)
_HEDGES = frozenset(map(stem_of, _HEDGE.split()))
_ROUNDING = re.compile(
    "about|around|rough|approxi|near|almost|over|under|than|least|most|below|above|[约近超过逾余多少上下内]"
)
_PIECES = sorted(
    {w for w in (*_UNIT_OF, *_FILLERS, *_NEGATIONS) if re.fullmatch(f"[{HAN}]{{2,}}", w)}, key=len
)
_TOKEN = re.compile(
    rf"(?=[{''.join(piece[0] for piece in _PIECES)}])(?:{'|'.join(reversed(_PIECES))})"
    rf"|[{HAN}%$€£¥]|°[CF]\b|[^\W\d_{HAN}]+"
)
_ASCII_TOKEN = re.compile(r"[A-Za-z][A-Za-z]*+|[%$]")  # the same there, and four times as fast
_CURRENCY_FIRST = re.compile(r"([$€£¥￥]) ?(\d[\d,.]*(?<![,.])(?: ?(?:thousand|million|billion))?)")
_TIMES = re.compile(r"\b(?:(once)(?= (?:a|per|every|daily)\b)|twice)\b")
_NO_NEGATION = re.compile(
    r"^(?:No|不是?|不可以|不能|不行)[,.!，。！]|\b(?:not only|why not|No\.)|为什么不|不但|不过"
)
_PARAGRAPH = re.compile(r"[^\n]++(?:\n[a-z][^\n]*+)*+")  # a line that starts in lower case was only wrapped
_CLAUSE_END = re.compile(r"[;；，]|, (?:and|but|so|while|which) | (?:and|but) ")

_NEARLY = 0.75  # of the claim's other words are in the sentence
_MOST_OF_THE_CLAUSE = 0.6
_ROUNDED = 0.15
_ROUGHLY = 0.4
_LONGEST_NAME = 4  # tokens
_RUN_SIZES = sorted(product(range(1, _LONGEST_NAME + 1), repeat=2), key=sum)
_LONGEST_SENTENCE = 1200  # characters; a longer run with no full stop is a table or a list


class Token(NamedTuple):
    key: str
    kind: Kind
    text: str


class Difference(NamedTuple):
    kind: Kind
    claimed: str
    stated: str


class Contradiction(NamedTuple):
    sentence: Citation
    difference: Difference


class _Line(NamedTuple):
    tokens: tuple[Token, ...]
    keys: frozenset[str]
    order: str  # the keys, each between spaces
    kinds: tuple[Kind, ...]

    def key(self, place: int) -> str:
        return self.tokens[place].key if 0 <= place < len(self.tokens) else ""

    def around(self, place: int) -> tuple[str, str]:
        return self.key(place - 1), self.key(place + 1)

    def places(self, kind: Kind) -> list[int]:
        return [place for place, each in enumerate(self.kinds) if each == kind] if kind in self.kinds else []

    def has_run(self, *keys: str) -> bool:
        return f" {' '.join(keys)} " in self.order


def contradiction(claim: str, texts: Sequence[str]) -> Contradiction | None:
    """The sentence of the texts that the claim surely contradicts, if there is one."""
    if claim.endswith(("?", "？")):
        return None
    sentences = [found for number, text in enumerate(texts, 1) for found in _sentences(text, number)]
    if claim in map(itemgetter(2), sentences):
        return None
    clauses = _CLAUSE_END.split(claim)
    for part in [claim, *clauses] if len(clauses) > 1 else [claim]:
        # Most sentences are far from the claim, and are never tokenised.
        rough = _rough_words(part) - _FILLERS
        size = max(len(rough), 1)
        shares = [
            (share, number, start, text)
            for number, start, text, words in sentences
            if (share := len(rough & words) / size) >= _ROUGHLY
        ]
        near = sorted(shares, key=itemgetter(0), reverse=True)[:3]
        if not near:
            continue
        said = _line(part)
        if any(_line(text).order == said.order for *_, text in near):
            if part is claim:
                return None
            continue
        # A clause must say more than a sentence, as its subject may stand in another.
        fewest = (2 if part is claim else 4) * (1.5 if is_mostly_chinese(part) else 1)
        for _, number, start, text in near:
            if len(said.keys & _line(text).keys) < max(fewest, len(said.keys) / 2):
                continue
            difference = _difference(said, text, lambda: [_line(s[2]) for s in sentences], part is claim)
            if difference:
                return Contradiction(Citation(context=number, start=start, text=text), difference)
    return None


def _difference(
    said: _Line, text: str, passages: Callable[[], list[_Line]], is_whole: bool
) -> Difference | None:
    line = _line(text)
    swaps = [*_numbers(said, line), *_units(said, line)]
    # Other words may differ too, as long as no passage has what the claim put in.
    new = [(mine, its) for mine, its in swaps if said.key(mine) not in line.keys]
    if new and _is_near(said, line, new):  # tested twice, to spare reading every passage
        new = [(mine, its) for mine, its in new if not _occurs(said, mine, passages())]
        if new and _is_near(said, line, new):
            return _swapped(said, line, *new[0])
    found = _negation(said, line, text)
    for mine, its in _replaced_runs(said, line):
        if found:
            break
        if mine.stop - mine.start == its.stop - its.start == 1 and (mine.start, its.start) in swaps:
            found = _swapped(said, line, mine.start, its.start)
        elif names := _names(said, line, mine, its):
            # "Alice" and "Moreau" are one person where a passage has "Alice Moreau".
            one, another = said.key(mine.start), line.key(its.start)
            is_one = any(each.has_run(one, another) or each.has_run(another, one) for each in passages())
            is_sure = is_whole or not any(one in each.keys for each in passages())
            found = names if is_sure and not is_one else None
    return found if found and not _is_said_elsewhere(said, line, passages()) else None


def _is_near(said: _Line, line: _Line, swaps: Sequence[tuple[int, int]]) -> bool:
    others = said.keys - {said.key(mine) for mine, _ in swaps}
    return len(others & line.keys) >= _NEARLY * len(others)


def _swapped(said: _Line, line: _Line, mine: int, its: int) -> Difference:
    return Difference(said.tokens[mine].kind, said.tokens[mine].text, line.tokens[its].text)


def _numbers(said: _Line, line: _Line) -> Iterator[tuple[int, int]]:
    """The places of two numbers that count the same thing."""
    if "number" not in said.kinds or "number" not in line.kinds:
        return
    numbers = (
        [(at, *each.around(at), each.kinds[at + 1 : at + 2] == ("unit",)) for at in each.places("number")]
        for each in (said, line)
    )
    for (mine, before, after, has_unit), (its, its_before, its_after, its_has_unit) in product(*numbers):
        is_measured = has_unit or its_has_unit
        is_in_place = after == its_after if is_measured else before == its_before or "" != after == its_after
        if not is_in_place or said.key(mine) == line.key(its):
            continue
        if said.has_run(line.key(its), *filter(None, [its_after])):
            continue
        bounds = [key for key in (before, its_before) if _ROUNDING.fullmatch(key)]
        is_rounded = bounds and _is_close(said.key(mine), line.key(its))
        if not is_rounded and (before == its_before or not bounds):
            yield mine, its


def _is_close(first: str, second: str) -> bool:
    try:
        return abs(float(first) - float(second)) <= _ROUNDED * abs(float(second))
    except ValueError:  # a version
        return False


def _units(said: _Line, line: _Line) -> Iterator[tuple[int, int]]:
    """The places of two units of one amount."""
    for mine in said.places("unit"):
        for its in line.places("unit"):
            if not (amount := said.key(mine - 1)) or amount != line.key(its - 1):
                continue
            is_other = {*said.key(mine).split("/")}.isdisjoint(line.key(its).split("/"))
            is_kept = line.has_run(amount, said.key(mine)) or said.has_run(amount, line.key(its))
            if is_other and not is_kept:
                yield mine, its


def _occurs(said: _Line, place: int, lines: Sequence[_Line]) -> bool:
    """Whether any passage has this number or unit, with the unit or number that goes with it."""
    start = place - 1 if said.tokens[place].kind == "unit" else place
    has_unit = start + 1 in said.places("unit")
    run = [token.key for token in said.tokens[start : start + 1 + has_unit]]
    return any(run[0] in line.keys and line.has_run(*run) for line in lines)


def _replaced_runs(said: _Line, line: _Line) -> Iterator[tuple[slice, slice]]:
    """Each short run that the claim may have replaced, where its rest copies a part of the sentence."""
    mine, its = said.order.split(), line.order.split()
    if len(said.keys - line.keys) > _LONGEST_NAME or line.has_run(*mine):
        return
    # The run covers at least what lies between the longest start and the longest end that the sentence has.
    first = bisect_left(range(1, len(mine)), True, key=lambda end: not line.has_run(*mine[:end]))
    stop = bisect_left(range(len(mine)), True, key=lambda start: line.has_run(*mine[start:]))
    if stop - first > _LONGEST_NAME:
        return
    heads_end = {
        start: [at for at in range(start, len(its)) if its[at - start : at] == mine[:start]]
        for start in range(max(0, stop - _LONGEST_NAME), first + 1)
        if said.kinds[start] != "word" or not said.tokens[start].text.isascii()  # it may be a Chinese name
    }
    for size, its_size in _RUN_SIZES if heads_end else ():
        for start in range(max(0, stop - size), min(first, len(mine) - size) + 1):
            tail = mine[start + size :]
            for at in heads_end.get(start, ()) if start + len(tail) >= 2 else ():
                end = at + its_size
                if end <= len(its) and its[end : end + len(tail)] == tail:
                    yield slice(start, start + size), slice(at, end)


def _is_said_elsewhere(said: _Line, line: _Line, lines: Sequence[_Line]) -> bool:
    """Whether another sentence, with the one before it, has all of the claim, and negates as it does."""
    is_negated = "negation" in said.kinds
    return any(
        len(lacking := said.keys - other.keys) <= len(said.keys) / 2
        and (not lacking or (lacking <= before.keys and before != line))
        and other != line
        and ("negation" in other.kinds) == is_negated
        for before, other in zip([line, *lines], lines, strict=False)
    )


def _names(said: _Line, line: _Line, mine: slice, its: slice) -> Difference | None:
    claimed, stated = ([token.text for token in run] for run in (said.tokens[mine], line.tokens[its]))
    before = "".join(token.text for token in said.tokens[max(0, mine.start - 2) : mine.start])
    after = "".join(token.text for token in said.tokens[mine.stop : mine.stop + 2])
    if not claimed[0].isascii() and (
        names := chinese_names(before, "".join(claimed), "".join(stated), after)
    ):
        return Difference("name", *names)
    tokens = (*said.tokens[mine], *line.tokens[its])
    is_moved = said.key(mine.start) in line.keys or line.key(its.start) in said.keys
    beside = [place for place in line.places("name") if place in (its.start - 1, its.stop)]
    is_part = any(line.key(place) not in said.keys for place in beside)
    if all(token.kind == "name" for token in tokens) and not (
        is_moved or is_part or are_aliases(claimed, stated)
    ):
        return Difference("name", " ".join(claimed), " ".join(stated))
    return None


def _negation(said: _Line, line: _Line, text: str) -> Difference | None:
    """Whether one of the two negates what the other says in the same words."""
    if "negation" not in said.kinds + line.kinds:
        return None
    plain = said.keys - {"not"}
    if not plain <= line.keys or (said.keys ^ line.keys) & _HEDGES:
        return None
    for stated in [line, *map(_line, _CLAUSE_END.split(text))]:
        rest = stated.keys - {"not"}
        if not plain <= rest or len(plain) < _MOST_OF_THE_CLAUSE * len(rest):
            continue
        for negated, other in ((said, stated), (stated, said)):
            if len(negated.places("negation")) != len(other.places("negation")) + 1:
                continue
            for place in negated.places("negation"):
                before, after = negated.around(place)
                run = [before, after] if before in other.keys else [after, negated.key(place + 2)]
                # A sentence that has the word both with and without its negation may agree with either.
                both_ways = 0 < line.order.count(f" not {after} ") < line.order.count(f" {after} ")
                is_plain = after and other.has_run(*filter(None, run)) and not other.has_run("not", after)
                if is_plain and not both_ways:
                    word = negated.tokens[place].text
                    return Difference("negation", *((word, "") if negated is said else ("", word)))
    return None


@lru_cache(maxsize=256)
def _sentences(text: str, number: int) -> list[tuple[int, int, str, set[str]]]:
    """Each statement's passage, start, text and rough words. A question, as in an FAQ, states nothing."""
    return [
        (number, paragraph.start() + start, sentence, _rough_words(sentence))
        for paragraph in _PARAGRAPH.finditer(text)
        for start, end in sentence_spans(paragraph[0])
        if end - start <= _LONGEST_SENTENCE and (sentence := paragraph[0][start:end])[-1] not in "?？"
    ]


def _rough_words(text: str) -> set[str]:
    return {word[:4] for word in other_words(text.lower())}.union(*han_runs(text))


@lru_cache(maxsize=1024)
def _line(sentence: str) -> _Line:
    sentence = plain_line(sentence)
    if "No" in sentence or "not" in sentence or "不" in sentence:
        sentence = _NO_NEGATION.sub(" ", sentence)
    if "once" in sentence or "twice" in sentence:
        sentence = _TIMES.sub(lambda match: "1 times" if match[1] else "2 times", sentence)
    tokens: list[Token | None] = []
    for before, spelling, value in around_numbers(_CURRENCY_FIRST.sub(_amount_first, sentence)):
        if words := (_ASCII_TOKEN if before.isascii() else _TOKEN).findall(before):
            first, *words = words
            tokens.append(_token(first, True) if tokens else _token(first, False, tuple(words[:1])))
            tokens += map(_token, words)
        if spelling:
            tokens.append(Token(value, "number", spelling))
    kept = tuple(filter(None, tokens))
    keys, kinds, _ = zip(*kept, strict=True) if kept else ((), (), ())
    return _Line(kept, frozenset(keys), f" {' '.join(keys)} ", kinds)


def _amount_first(price: re.Match[str]) -> str:
    return price[2] + price[1]


@lru_cache(maxsize=2**14)
def _token(
    word: str, follows_number: bool = False, after_first: tuple[str, ...] | None = None
) -> Token | None:
    folded = word.casefold()
    unit = _UNIT_OF.get(folded) or (_UNIT_OF.get(folded.removesuffix("s")) if len(word) > 2 else None)
    if unit and (follows_number or len(word) > 2 or not word.isascii()):
        return Token("/".join(sorted(unit)), "unit", word)
    if folded in _NEGATIONS:
        return Token("not", "negation", word)
    is_label = word.isupper() and (len(word) > 1 or after_first is None) and word != "I"  # plan A, the US
    if folded in _FILLERS and not is_label:
        return None
    is_name = word[0].isupper() and (after_first is None or is_label or opens_with_name(word, after_first))
    return Token(stem_of(folded), "name" if is_name else "word", word)
