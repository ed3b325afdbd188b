"""Which columns hold expectations, in English and Chinese, and which are likely misspellings."""

import difflib
import re
import unicodedata
from functools import lru_cache

from ...core.expectations import EXPECTATION_NAMES, ExpectationName

_CHINESE_PREFIXES = ("期望", "预期", "应当", "应该", "必须", "应")
# The first of each is the one that messages offer.
_CHINESE: dict[ExpectationName, str] = {
    "refusal": "拒答 拒绝 拒绝回答",
    "contains": "包含 包含全部 全部包含",
    "contains_any": "包含任一 包含任意 包含其一 包含任意一个 任一包含",
    "not_contains": "不包含 不含",
    "matches": "匹配 正则 匹配正则 正则匹配",
    "json": "JSON 为JSON JSON格式",
    "citation": "引用",
    "max_latency": "最大延迟 最长延迟 最大耗时 最长耗时 最大时延 延迟上限",
    "rubric": "评分标准 评判标准 评分细则 准则",
    "facts": "事实 要点",
    "tools": "调用 调用工具 工具",
    "no_tools": "不调用 不调用工具",
    "max_steps": "最大步数 最多步数",
    "not_retrieved": "不检索到 未检索到 不召回",
    "retrieval": "检索",
}
_FORBIDDING = ("不得包含", "不应包含", "不能包含", "禁止包含")
# Other tools' words, which are too far from ours to be found by their spelling.
_MEANT: dict[str, ExpectationName] = {
    **dict.fromkeys(("refuse", "decline", "declines", "拒绝作答"), "refusal"),
    **dict.fromkeys(("includes", "include", "icontains", "containsall"), "contains"),
    **dict.fromkeys(("excludes", "exclude", "doesnotcontain", "containsnone", "containsnot"), "not_contains"),
    **dict.fromkeys(("包括", "含有", "包涵"), "contains"),
    **dict.fromkeys(("不包括", "不含有", "排除"), "not_contains"),
    **dict.fromkeys(("regex", "regexp", "pattern", "matchesregex"), "matches"),
    **dict.fromkeys(("jsonschema", "schema", "validjson"), "json"),
    **dict.fromkeys(("cite", "cites", "cited", "引用文档", "引用来源"), "citation"),
    **dict.fromkeys(("call", "toolcall", "toolscalled", "usetool"), "tools"),
    **dict.fromkeys(("retrieve", "search"), "retrieval"),
    **dict.fromkeys(("latency", "latencymax", "latencyms", "延迟", "耗时"), "max_latency"),
}
# pandas reads a repeated header as `name.1`; forms mark a required one as `name*`.
_DECORATION = re.compile(r"\.\d+$|[\s_\-*:\u200b\ufeff]")
_PREFIX = re.compile(
    r"\s*(?:(?P<ours>(?i:expects?)(?:[\s_.:-]|(?=[A-Z][a-z])|$))"
    r"|(?i:expct|exepct|expet|excpet|except)[\s_.:-]|期望|预期)"
)
# A folded name such as `must_not_contain`, `expected_refusal` or `forbidden_words`.
_DEMAND = re.compile(
    r"(?:answer|response|output)?(?P<must>must|should|shall|expected|assert|required?|必须|应该|应当|需要?)?"
    r"(?P<not>not|n'?t|never|do(?:es)?not|forbid(?:den)?|banned|prohibited|disallowed|unexpected"
    r"|不[得应能可该要许]?|禁[止用]|违禁|屏蔽)?(?:to(?!ol)|be)?(?P<what>.+)"
)
_DEMANDED: dict[str, ExpectationName] = {
    r"(?:contain|include|mention|say|have|appear)s?(?:all|any)?(?:text|word|phrase|string)?s?"
    r"|(?:key)?words?|phrases?|terms?|(?:sub)?strings?|出现|提[到及]|关键[词字]|词": "contains",
    r"match|matche?s?pattern": "matches",
    r"abstain|abstention|refused?": "refusal",
}
_OPPOSITES: dict[ExpectationName, ExpectationName] = {
    **dict.fromkeys(("contains", "contains_any"), "not_contains"),
    "tools": "no_tools",
    "retrieval": "not_retrieved",
}
_BARE = ("contains", "icontains", "notcontains", "doesnotcontain", "不包含")
_LONGEST_NAME = 200
_NEAR = 0.75


def folded(name: str) -> str:
    """A name without case or separators, so that `Ground Truth`, `groundTruth` and `ground_truth` match."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold())


_KEYS = {folded(key): name for name in EXPECTATION_NAMES for key in (name, *_CHINESE[name].split())}
_COLUMNS: dict[str, ExpectationName] = {
    **{prefix + key: name for key, name in _KEYS.items() for prefix in ("expect", *_CHINESE_PREFIXES)},
    **dict.fromkeys(_FORBIDDING, "not_contains"),
    **dict.fromkeys(("禁止调用", "不得调用"), "no_tools"),
    "expectedtools": "tools",  # DeepEval's
}


@lru_cache(maxsize=4096)
def expectation_of(column: str) -> ExpectationName | None:
    """The expectation that a column holds. Case, width and separators do not matter."""
    return _COLUMNS.get(folded(column))


def key_of(key: str) -> ExpectationName | None:
    """The expectation that a key under `expect:` names."""
    return _KEYS.get(folded(key))


def unread(column: str) -> str | None:
    """What to say of a column that seems meant as an expectation, and is none."""
    column = unicodedata.normalize("NFKC", column[:_LONGEST_NAME])
    if expectation_of(column):
        return None
    known, name = _KEYS | _MEANT, folded(column)
    if prefix := _PREFIX.match(column):
        near = difflib.get_close_matches(folded(column[prefix.end() :]), known, n=1, cutoff=_NEAR)
        meant = known[near[0]] if near else None
    elif demand := _DEMAND.fullmatch(name):
        meant = known.get(demand["what"]) or known.get(demand["what"].removesuffix("s"))
        meant = meant or next(
            (to for words, to in _DEMANDED.items() if re.fullmatch(words, demand["what"])), None
        )
        is_document = demand["not"] and re.fullmatch(r"(?:doc|document|source|file)s?", demand["what"])
        meant = (
            "not_retrieved"
            if is_document
            else meant and (_OPPOSITES.get(meant, meant) if demand["not"] else meant)
        )
        # `rubric`, `citation` and their like may be labels, unless a word before them demands something.
        meant = meant if demand["must"] or demand["not"] or demand["what"].startswith(_BARE) else None
    else:
        meant = None
    if meant:
        spelt = f"expect_{meant}" if name.isascii() else f"期望{_CHINESE[meant].split()[0]}"
        return f"Did you mean {spelt!r}?"
    if prefix and prefix["ours"]:
        return f"There are {', '.join(f'expect_{name}' for name in EXPECTATION_NAMES)}."
    return None
