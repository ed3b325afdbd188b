"""What the keyless judges compare: a text's words, Chinese character pairs and numbers."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from operator import add
from typing import NamedTuple

from ...core.util.text import plain_forms
from ...metrics.language.sentences import han_runs, other_words

_FUNCTION_WORDS = """
    a about above according additionally after also although am an and any are as at based be because been
    before being below both but by can certainly context could course did do document documents does during
    each either finally following for from further furthermore had has have having he hence her here hers him
    his how however i if in indeed into is it its itself just may me might moreover must my of ok okay on one
    or our out over overall provided s shall she should so some such summary sure than that the their them
    then there therefore these they this those through thus to too under up us very was we were what when
    where whether which while who whom whose why will with within would yes you your
"""
_IGNORED_WORDS = frozenset(_FUNCTION_WORDS.split())
_IGNORED_CHINESE = re.compile(
    "根据(?:提供的)?(?:文档|资料|上下文)|总的来说|综上所述|总之|此外|另外|同时|首先|其次|最后|因此|所以|然而|但是"
    "|而且|并且|以及|例如|比如|如下|什么|多少|多久|哪些|哪里|如何|怎么|是否|[的了是吗呢]"
)
_NEGATED = re.compile(r"\bcan(?:no|['’])t\b|\bwon['’]t\b|n['’]t\b", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ments?|ions?|ings?|ie[sd]|e[sd]|ly|(?<!s)s)$")

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_SMALL += " sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "january february march april may june july august september october november december"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    **{"〇": 0, "两": 2},
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
# Words that can back a number up, but that mostly are not meant as one.
_IMPLIED = {
    **{word: value for words in (_ORDINALS, _MONTHS) for value, word in enumerate(words.split(), 1)},
    **{"once": 1, "single": 1, "twice": 2, "both": 2, "dozen": 12, "may": 5},
}
_SPELLED = "|".join([*_SMALL.split(), *_TENS.split()])
_UNITS = "|".join(_SMALL.split()[1:10])
_SCALE = "hundred|thousand|million|billion"
_NUMBER = re.compile(
    r"(?<![\d.,])(?P<base>10|2)\^\+?(?P<power>-?\d\d?)(?!\d)"
    r"|(?P<digits>(?:(?<![\w%)°.-])-)?(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++)(?:\.\d++)*+)"
    rf"(?: ?(?P<scale>(?:{_SCALE})\b|[百千]?[万亿]|千(?![克米瓦卡伏帕焦赫])))?"
    rf"|\b(?P<english>(?:(?:{_TENS.replace(' ', '|')})[ -](?:{_UNITS})|{_SPELLED}|{_SCALE})"
    rf"(?: (?:{_SCALE})(?: (?:and )?(?:{_SPELLED})(?:-(?:{_SPELLED}))?)?){{0,4}})\b"
    r"|(?P<chinese>[零〇一二两三四五六七八九十](?:[零〇一二两三四五六七八九十百万亿]|千(?![克米瓦])){0,15}"
    r"(?:点[零一二三四五六七八九]++(?![十刻分]))?)",
    re.IGNORECASE,
)
# Trying that pattern at every character would take most of a run's time, so these find where it may match.
_NUMERAL = re.compile(r"[-\d零〇一二两三四五六七八九十](?:(?<=\d)\d*+|)")
_BEFORE_SPELLED = re.compile(f" (?:{_SPELLED}|{_SCALE})".encode())
_LOWER_OR_SPACE = b"".join(b.lower() if b.isalpha() else b" " for b in (bytes([n]) for n in range(256)))
# Without one of these or a number in words, each run of digits is a number, as in most texts.
_MORE_THAN_DIGITS = re.compile(r"[-.,^零〇一二两三四五六七八九十百千万亿](?:(?<![-.,])|\d)")
_DIGITS = re.compile(r"(\d\d*+)")
_CHINESE_UNIT = re.compile(
    "[年月日天周岁个次元米倍人名位台件条张层度吨秒片粒袋瓶盒份克升%]|小时|分钟|公[里斤]|毫[米升克]|千[克米瓦]"
)
# "One" is a quantity only before a span of time: "one year", but not "one day, he", "这一年" or "每一天".
_ONE_SPAN = re.compile(
    r"one[ -](?:year|month|week|hour|minute)\b"
    r"|(?<![这那每同上下前后新的某哪之])一(?:[年周天]|个?(?:月|小时)|分钟)",
    re.IGNORECASE,
)
_A_SPAN = re.compile(r" (?:(?<=\ba )|(?<=\ban ))(?:year|month|week|day|hour|minute)\b", re.IGNORECASE)
# Other ways to write the same number: .5, 9:00, 百分之二十.
_BARE_DECIMAL = re.compile(r"\.(?=\d)(?<![^\s($€£¥]\.)")
_FULL_HOUR = re.compile(r":00(?<=\d:00)(?![\d:])")
_CHINESE_PERCENT = re.compile(r"百分之([零一二三四五六七八九十百点]++|\d++(?:\.\d++)?)")


class Terms(NamedTuple):
    """A text's terms. Each table maps a normal form to the text's own spelling, in the text's order."""

    words: dict[str, str]
    numbers: dict[str, str]
    # The numbers, and those that words such as "one", "March" or "两" may stand for.
    possible_numbers: frozenset[str]


@lru_cache(maxsize=256)
def terms_of(text: str) -> Terms:
    """Chinese has no spaces, and most of its words are two characters long, so each pair is a word here."""
    terms, runs = terms_and_runs(text)
    pairs = [pair for run in runs for pair in (map(add, run, run[1:]) if len(run) > 1 else run)]
    return terms._replace(words=terms.words | dict(zip(pairs, pairs, strict=True))) if runs else terms


@lru_cache(maxsize=256)
def terms_and_runs(text: str) -> tuple[Terms, list[str]]:
    """The text's terms without the Chinese pairs, and the runs of characters that they are cut from."""
    text = _one_spelling(text)
    pieces, others = _cut(text, _is_quantity)
    numbers: dict[str, str] = {}
    for spelling in pieces[1::2]:
        numbers.setdefault(_value(spelling), spelling)
    possible = {*numbers, *map(_value, others), *(["1"] if _A_SPAN.search(text) else [])}
    text = _with_not(" ".join(pieces[::2]))
    words: dict[str, str] = {}
    for word in dict.fromkeys(other_words(text)):
        stem, implied = _meaning(word)
        if stem and stem not in words:
            words[stem] = word
        if implied:
            possible.add(implied)
    runs = han_runs(text) and han_runs(_IGNORED_CHINESE.sub(" ", text))
    return Terms(words, numbers, frozenset(possible)), runs


def around_numbers(text: str) -> list[tuple[str, str, str]]:
    """The text in order: what stands before each number, its spelling and its value. The last has neither."""
    pieces, _ = _cut(_with_not(_one_spelling(text)), _counts_something)
    spellings = pieces[1::2]
    return list(zip(pieces[::2], [*spellings, ""], [*map(_value, spellings), ""], strict=True))


def _cut(text: str, is_number: Callable[[re.Match[str]], bool]) -> tuple[list[str], list[str]]:
    """The text's parts and its numbers in turn, and the numerals that `is_number` left in those parts."""
    lower = f" {text}".encode("ascii", "replace").translate(_LOWER_OR_SPACE).rstrip()  # a byte a character
    starts = [found.start() for found in _BEFORE_SPELLED.finditer(lower)]
    if not (starts or _MORE_THAN_DIGITS.search(text)):
        return _DIGITS.split(text), []
    pieces, others, cut_to, read_to = [], [], 0, 0
    for start in sorted([*starts, *(found.start() for found in _NUMERAL.finditer(text))]):
        if start >= read_to and (match := _NUMBER.match(text, start)):
            read_to = match.end()
            if is_number(match):
                pieces += [text[cut_to:start], match[0]]
                cut_to = read_to
            else:
                others.append(match[0])
    return [*pieces, text[cut_to:]], others


def _one_spelling(text: str) -> str:
    text = _FULL_HOUR.sub("", _BARE_DECIMAL.sub("0.", plain_forms(text).replace("−", "-")))
    return _CHINESE_PERCENT.sub(r"\1%", text) if "百分之" in text else text


def _with_not(text: str) -> str:
    lower = text.lower()
    return _NEGATED.sub(" not", text) if "n't" in lower or "n’t" in lower or "cannot" in lower else text


@lru_cache(maxsize=2**14)
def _meaning(word: str) -> tuple[str, str]:
    """The word's stem, unless it is ignored, and any number that it may stand for."""
    folded = word.casefold()
    is_ignored = folded in _IGNORED_WORDS and not (word.isupper() and len(word) > 1)
    return "" if is_ignored else stem_of(folded), str(_IMPLIED.get(folded, ""))


@lru_cache(maxsize=2**14)
def stem_of(word: str) -> str:
    """A rough stem, which is the same for "charges", "charged" and "charging"."""
    stem = _SUFFIX.sub("", word)
    if len(stem) > 3 and (stem[-1] in "ey" or stem[-1] == stem[-2]):
        stem = stem[:-1]
    return stem[:7]


def _is_quantity(match: re.Match[str]) -> bool:
    """Whether numerals mean a quantity. They also make up ordinary words: "one of", "一般", "十分"."""
    if match[0].lower() in ("one", "一") and not match.string.startswith("%", match.end()):
        return bool(_ONE_SPAN.match(match.string, match.start()))
    return _counts_something(match)


def _counts_something(match: re.Match[str]) -> bool:
    return not match["chinese"] or bool(_CHINESE_UNIT.match(match.string, match.end()))


@lru_cache(maxsize=2**12)
def _value(spelling: str) -> str:
    if spelling.isascii() and spelling.isdigit() and spelling[0] != "0":
        return spelling
    match = _NUMBER.fullmatch(spelling)
    assert match
    if match["power"]:
        return f"{(Decimal(match['base']) ** int(match['power'])).normalize():f}"
    if match["english"]:
        return str(_spelled_value(re.findall(r"\w+", match[0].casefold().replace(" and ", " "))))
    if match["chinese"]:
        return ".".join(map(_chinese_value, match[0].split("点")))
    digits = match["digits"].replace(",", "")
    if digits.count(".") > 1 or len(digits) > 24:  # a version, an address or a serial number
        return digits
    value = Decimal(digits)
    scale = (match["scale"] or "").casefold()
    for name in [scale] if scale in _SCALES else scale:
        value *= _SCALES.get(name, 1)
    return f"{value.normalize():f}"


def _chinese_value(numerals: str) -> str:
    if _SCALES.keys().isdisjoint(numerals):
        return "".join(str(_VALUES[digit]) for digit in numerals)
    return str(_spelled_value(list(numerals)))


def _spelled_value(words: list[str]) -> int:
    """The value of a number in words.

    A scale multiplies all the smaller parts before it: two hundred five thousand, 三千五百万.
    """
    parts: list[int] = []
    for word in words:
        if word in _SCALES:
            smaller = sum(part for part in parts if part < _SCALES[word])
            parts = [*(part for part in parts if part >= _SCALES[word]), (smaller or 1) * _SCALES[word]]
        else:
            parts.append(_VALUES.get(word, 0))
    return sum(parts)
