"""Cells that wrap their text or their passages, as in `{"text": "..."}` or `c("first", "second")`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ...core.contexts import to_context
from ...core.turns import is_message
from ...core.util.text import clip
from .cells import decoded
from .table import MAX_DEPTH, is_blank

_TEXT_ROLES = ("question", "answer", "ground_truth")
_LABEL_ROLES = ("source_chunk_ids", "retrieved_doc_names", "retrieved_chunk_ids")
# Beside numbers, a text is the whole meaning only under such a key: {"item": "lid", "kg": 2} needs both.
_TEXT_KEYS = {
    *("text", "content", "question", "query", "input", "prompt", "answer", "output", "response", "result"),
    *("reply", "message", "问题", "回答", "答案", "内容"),
}
_KIND_KEYS = ("role", "type")
_MOST_PATHS = 3

Leaf = tuple[tuple[str, ...], object]

_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.|'')*+'"""
_NULL = r"(?:NULL|NA(?:_character_)?|nil|null|None)(?=\s*[,)\]}])"
_ITEMS = rf"\s*+(?:(?:{_QUOTED}|{_NULL})\s*+(?:,\s*+|(?=[)\]}}])))*+"
_WRAPPED = re.compile(
    rf"(?:c|list|array|List(?:\.of)?|Seq|Vector|listOf|arrayOf|Arrays\.asList|@)\((?P<round>{_ITEMS})\)"
    rf"|(?:array ?|vec!|(?-i:String))\[(?P<square>{_ITEMS})\](?:::\w+\[\])?"
    rf"|(?:\[\]string|new ?(?:string)?\[\] ?)?\{{(?P<curly>{_ITEMS})\}}"
    r"|character\(0\)",
    re.DOTALL | re.IGNORECASE,
)
_ITEM = re.compile(rf"{_QUOTED}|{_NULL}", re.DOTALL | re.IGNORECASE)
# Postgres quotes only the items that have spaces or marks, so ids and Chinese passages come bare.
_POSTGRES_ITEM = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^ \t\r\n",{}\\]++', re.DOTALL)
_POSTGRES = re.compile(rf"\{{(?:(?:{_POSTGRES_ITEM.pattern})(?:,|(?=\}})))++\}}", re.DOTALL)
_PHP = re.compile(r"Array\s*\(\s*\[0\] => (.*)\)", re.DOTALL)
_PHP_KEY = re.compile(r"\s\[\d+\] => ")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class CellUnwrapper:
    """Unwraps the cells of one table. `notes` says, once for a column, which stay as JSON and why."""

    def __init__(self, *, keeps_json_answers: bool) -> None:
        self._keeps_json_answers = keeps_json_answers
        self.notes: dict[str, str] = {}

    def unwrap(self, role: str, column: str, value: object) -> object:
        if isinstance(value, str) and not value.rstrip().endswith(("}", "]", ")")):
            return value
        if isinstance(value, str) and role in ("contexts", "ground_truth", *_LABEL_ROLES):
            is_variable = role == "contexts" and value.isascii() and not set(value) & set(",\"'(")
            items = printed_list(value, bare_items=role != "ground_truth" and not is_variable)
            if items is not None:
                return items
        if role == "contexts":
            return titled_passages(value) or self._passages(column, value)
        if role == "ground_truth" and not (self._keeps_json_answers and isinstance(value, str)):
            value = first_aliases(value) or value
        if role in _TEXT_ROLES and not (self._keeps_json_answers and role != "question"):
            return self._text(role, column, value)
        return value

    def _text(self, role: str, column: str, value: object) -> object:
        data = decoded(value)
        if role == "question" and isinstance(data, dict) and list(data) == ["messages"]:
            return data["messages"]
        if not isinstance(data, dict | list):
            return value
        if isinstance(data, list) and (len(data) != 1 or (role == "question" and is_message(data[0]))):
            return value
        leaves = list(_leaves(data))
        texts: list[Leaf] = [(path, leaf) for path, leaf in leaves if isinstance(leaf, str)]
        if text := _only_text(leaves):
            return text
        if not texts and _is_empty_reply(data):
            return ""
        return self._with_offer(role, column, value, texts)

    def _passages(self, column: str, value: object) -> object:
        data = decoded(value) if isinstance(value, str) and value.lstrip().startswith("{") else value
        if not isinstance(data, dict):
            return value
        if _are_passages([data]):
            return [data]
        lists = [item for item in data.values() if isinstance(item, list)]
        others = [item for item in data.values() if isinstance(item, str | dict) and item]
        if len(lists) == 1 and not others and _are_passages(lists[0]):
            return lists[0]
        if text := _only_text(list(_leaves(data))):
            return text
        choices: list[Leaf] = [((key,), item) for key, item in data.items() if isinstance(item, str | list)]
        return self._with_offer("contexts", column, value, choices)

    def _with_offer(self, role: str, column: str, value: object, choices: list[Leaf]) -> object:
        """Refuse or keep a cell with several parts, and tell the user how to name the one that is meant.

        Which part is meant would be a guess. A record stays whole, since an app may well answer in JSON.

        An object with a key such as `text` is an envelope. Judged whole, its other values could earn a pass.
        """
        if not choices:
            return value
        choices.sort(key=lambda choice: (choice[0][-1] not in _TEXT_KEYS, -len(str(choice[1]))))
        paths = [clip(".".join((column, *path)), 80) for path, _ in choices[:_MOST_PATHS]]
        offer = f"To read one part, name it in dataset.columns, as in `columns: {{{role}: {paths[0]}}}`"
        offer += f" (or {', '.join(paths[1:])})" if paths[1:] else ""
        if not isinstance(value, str):
            raise ValueError(f"found an object with several values, not text. {offer}")
        if choices[0][0][-1] in _TEXT_KEYS:
            keeping = (
                "" if role in ("question", "contexts") else ". To judge it whole, set `expect: {json: true}`"
            )
            raise ValueError(f"found JSON with several values, not one text. {offer}{keeping}")
        note = f"the column {column!r} holds JSON with several values, and the whole of it is the {role}."
        self.notes.setdefault(column, f"{note} {offer}.")
        return value


def first_aliases(value: object) -> list[str] | None:
    """One wording of each fact, where a ground truth lists several of which any one is right."""
    data = decoded(value)
    match data:
        case {"value": str(first), "aliases": list()} | {"text": [str(first), *_], "answer_start": list()}:
            return [first]  # TriviaQA's and SQuAD's
        case list() if any(isinstance(fact, list) for fact in data):
            facts = [fact if isinstance(fact, list) else [fact] for fact in data]
            if all(isinstance(alias, str) for fact in facts for alias in fact):
                return [fact[0] for fact in facts if fact]
    return None


def titled_passages(value: object) -> list[dict[str, str]] | None:
    """HotpotQA's contexts: pairs of a title and its sentences, or a list of each as Hugging Face has them."""
    if isinstance(value, str) and not re.match(
        r"""\s*(?:\[\s*[\[(]|\{\s*["'](?:title|sentences)\b)""", value
    ):
        return None
    data = decoded(value)
    match data:
        case {"title": list(titles), "sentences": list(texts)} if len(titles) == len(texts):
            data = list(zip(titles, texts, strict=True))
    passages = []
    for pair in data if isinstance(data, list) else ():
        match pair:
            case [str(title), list(sentences)] if all(isinstance(sentence, str) for sentence in sentences):
                passages.append({"text": " ".join(map(str.strip, sentences)), "doc_name": title})
            case _:
                return None
    return passages


def _leaves(value: object, path: tuple[str, ...] = ()) -> Iterator[Leaf]:
    """The filled values with their paths, but for those that say what kind of message this is."""
    if isinstance(value, dict | list) and len(path) < MAX_DEPTH:
        has_text = isinstance(value, dict) and not _TEXT_KEYS.isdisjoint(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not (has_text and key in _KIND_KEYS):
                yield from _leaves(item, (*path, str(key)))
    elif not is_blank(value):
        yield path, value


def _only_text(leaves: list[Leaf]) -> str | None:
    texts = [(path, leaf) for path, leaf in leaves if isinstance(leaf, str)]
    if len(texts) == 1 and (len(leaves) == 1 or texts[0][0][-1] in _TEXT_KEYS):
        return texts[0][1]
    return None


def _is_empty_reply(data: object) -> bool:
    return isinstance(data, Mapping) and any(is_blank(data[key]) for key in _TEXT_KEYS & data.keys())


def _are_passages(items: list[object]) -> bool:
    with suppress(ValueError):
        return len([to_context(item) for item in items]) == len(items)
    return False


def printed_list(text: str, *, bare_items: bool = True) -> list[str] | None:
    """The items, if the whole text is such a list. `bare_items` allows Postgres's unquoted ones."""
    text = text.strip()
    if match := _WRAPPED.fullmatch(text):
        items = _ITEM.findall(text, match.start(match.lastgroup)) if match.lastgroup else []
        return [_unquoted(item) if item[0] in "\"'" else "" for item in items]
    if bare_items and _POSTGRES.fullmatch(text):
        items = _POSTGRES_ITEM.findall(text)
        return [_unquoted(item) if item[0] == '"' else "" if item == "NULL" else item for item in items]
    if match := _PHP.fullmatch(text):
        return [item.strip() for item in _PHP_KEY.split(match[1])]
    return None


def _unquoted(item: str) -> str:
    if item[0] == '"':
        with suppress(ValueError):
            return str(json.loads(item, strict=False))
    inside = item[1:-1].replace("''", "'") if item[0] == "'" else item[1:-1]
    return re.sub(r"""\\([ntr\\"'])""", lambda escape: _ESCAPES.get(escape[1], escape[1]), inside)
