"""Reading a cell as text, or as a list. A cell that cannot be read so raises ValueError."""

import ast
import json
import re
import warnings
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from ...core.util.dotted_paths import DeadEnd, follow
from ...core.util.text import clip, whole_characters
from .table import Unreadable, is_blank

MISSING = object()

_MOST_TOKENS = 100_000
_STRING = r"""u?(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
# `[1] See the manual` and `[Warning] Hot` are passages; these openings can only be lists.
_LIST_OPENING = re.compile(
    rf"""(?:array\()? (?:\[\s*)++ (?:
        u?["'“”‘’{{(]                    # text, an object or a pair
        | \] [\s\]]* $                   # nothing
        | [A-Za-z_][\w.]*\((?:\w+=|["'])  # Document(page_content=...
        | (?:None|null|nan) \s* [,\]]
    )
    | \( (?:{_STRING},\s*)++ (?:{_STRING})? \)$  # a whole tuple of texts
    | [【［] \s* ["'“‘] .* ["'”’] \s* [】］]$  # a list typed with a Chinese input method
    """,
    re.VERBOSE | re.DOTALL,
)
_PRINTED_TEXTS = re.compile(rf"\[\s*(?:(?:{_STRING}|None|null|nan)[\s,]*)*+\]", re.DOTALL)
_TOKEN = re.compile(rf"(?P<string>{_STRING})|[\w.+-]+|\S", re.DOTALL)
# Python's parser raises all four.
_PARSE_ERRORS = (ValueError, SyntaxError, RecursionError, MemoryError)
_CONSTANTS = {"nan": None, "null": None, "true": True, "false": False}


class _TooLongError(ValueError):
    """A list that is past the limit, and may be well formed."""


def decoded(cell: object) -> Any:
    """The object or list that a text holds, as JSON or Python writes it. Else the cell as it is."""
    stripped = cell.strip() if isinstance(cell, str) else ""
    if stripped[:1] + stripped[-1:] in ("{}", "[]"):
        with suppress(*_PARSE_ERRORS):
            return _parse(stripped)
    return cell


def lookup(value: object, path: str) -> object:
    """A field by its name or dotted path, or MISSING. A value of another shape gives an Unreadable."""
    found = follow(value, path, decoded)
    if not isinstance(found, DeadEnd):
        return found
    if isinstance(found.value, Unreadable):
        return found.value
    if found.is_absence:
        return MISSING
    # Taken for an absent field, a row of another shape would switch its metrics off.
    return Unreadable(f"found {clip(str(found.value), 40)!r}, with no `{found.step}`")


def is_found(value: object) -> bool:
    """Whether `lookup` reached a field. An empty list proves nothing: every path gives it back."""
    return value is not MISSING and value != [] and not isinstance(value, Unreadable)


def as_text(value: object) -> str:
    """Any value as text. This never fails, so it serves for metadata."""
    if isinstance(value, str):
        return whole_characters(value)
    if is_blank(value):
        return ""
    if isinstance(value, list | dict | bool):
        return whole_characters(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, datetime) and value.timetz() == time():
        return value.date().isoformat()
    return str(value)


def one_text(value: object) -> str:
    if isinstance(value, list) and len(value) <= 1:
        return one_text(value[0]) if value else ""
    if isinstance(value, Unreadable):
        raise ValueError(value.reason)
    if isinstance(value, list | dict | bytes):
        found = {list: "a list", dict: "an object", bytes: "binary data"}[type(value)]
        raise ValueError(
            f"found {found}, not text. dataset.columns can name a part of it, as in `a.b` or `a.0`"
        )
    return as_text(value)


def joined_text(value: object) -> str:
    """Text, or a list of texts, a line each."""
    if isinstance(value, str) and _PRINTED_TEXTS.fullmatch(value):
        value = as_list(value)
    return "\n".join(filter(None, map(one_text, value))) if isinstance(value, list) else one_text(value)


def as_labels(value: object) -> list[str]:
    """Ids or names: a list, or text with commas, semicolons or line breaks between them."""
    if isinstance(value, str) and not _LIST_OPENING.match(value.strip()):
        if re.fullmatch(r"\[[\d\s]*\]", value):  # numpy's
            return value[1:-1].split()
        inside = value[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", value) else value
        return [label for part in re.split(r"[,;，；、\n]", inside) if (label := part.strip().strip("\"'"))]
    # AutoRAG groups the ids of which any one will do.
    groups = [item if isinstance(item, list) and item else [item] for item in as_list(value)]
    return [one_text(item).strip() for group in groups for item in group]


def as_list(value: object) -> list[object]:
    """A list, or one as JSON, Python or numpy prints it. Any other value is a list of one."""
    if isinstance(value, Unreadable):
        raise ValueError(value.reason)
    if isinstance(value, str) and _LIST_OPENING.match(text := value.strip()):
        try:
            value = _parse(text)
        except _TooLongError:
            raise ValueError(
                f"the list has more than {_MOST_TOKENS // 2:,} items, or {_MOST_TOKENS:,} values and marks, "
                "which is the limit for a list that is not valid JSON. Write it as JSON, or trim it"
            ) from None
        except _PARSE_ERRORS:
            raise ValueError(
                f"{clip(text, 40)!r} starts like a list, but is cut short or wrongly quoted. "
                'Write ["first", "second"], with straight quotes'
            ) from None
    return value if isinstance(value, list) else [] if is_blank(value) else [value]


def _parse(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d, which stay as typed
            return _literal(ast.parse(_with_commas(text), mode="eval").body)


def _with_commas(text: str) -> str:
    """Put commas into a list that numpy printed. Python would otherwise join its items into one."""
    tokens: list[str] = []
    after_item = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if len(tokens) > _MOST_TOKENS:
            raise _TooLongError
        if token in ("#", '"', "'"):
            raise ValueError(token)
        if after_item and (match["string"] or token in "[{") and text[match.start() - 1].isspace():
            tokens.append(",")
        elif after_item and match["string"]:  # 'it''s'
            raise ValueError(token)
        tokens.append(token.replace("\r", "\\r").replace("\n", "\\n"))
        after_item = bool(match["string"]) or token in "]})"
    return " ".join(tokens)


def _literal(node: ast.expr | None) -> object:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_literal(key)): _literal(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(args=[argument]):  # np.str_('text'), array([...], dtype=object)
            return _literal(argument)
        case ast.Call(args=[], keywords=fields):  # Document(page_content='text'); nothing is ever called
            return {field.arg: _literal(field.value) for field in fields}
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Constant(str() | int() | float() | None as constant):
            return constant
    raise ValueError("not a literal")
