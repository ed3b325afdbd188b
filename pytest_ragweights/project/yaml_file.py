"""Reading YAML as people mean it: `007` and `no` stay text, and every key knows its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..core.errors import InputError, Message
from ..core.scenario import KeyPath
from ..core.util.files import read_start
from ..core.util.json_data import map_text
from ..core.util.text import normal_name

MAX_BYTES = 5 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_CHARACTERS = 50 * 2**20

# libyaml, which PyYAML's wheels carry, also takes `{question: Why?}` and a tab after a colon.
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULL = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?", re.ASCII)
_SYNTAX_ADVICE = (
    "Indent with spaces, close every bracket, and put single quotes around text that has ': ', '*' or a "
    "backslash."
)
_LOOKALIKES = {
    "\u00a0": "a no-break space",
    "\u3000": "a full-width space",
    "：": "a full-width colon",
    "，": "a full-width comma",
}


class Unquoted(str):
    """A scalar written without quotes. Only its reader knows whether it is a number, a flag or text."""


@dataclass(frozen=True)
class Document:
    """A YAML file's data, and the line of each key."""

    data: Any
    lines: dict[KeyPath, int]


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_start(path, MAX_BYTES + 1), path)


def parse_yaml(content: bytes, path: Path) -> Document:
    if len(content) > MAX_BYTES:
        raise InputError(
            f"is over {MAX_BYTES >> 20} MB.", file=path, remedy="Move its samples to a dataset file."
        )
    try:
        return _Builder(path, content).document()
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a key pasted by mistake.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        advice = _SYNTAX_ADVICE + _lookalike_near(content, error)
        raise InputError(
            Message("is not valid YAML: {0}.", f"{error.problem}{begun}"), file=path, line=line, remedy=advice
        ) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(
            f"is not plain UTF-8 text ({error.reason}).", file=path, line=line, remedy="Save it as UTF-8."
        ) from None


def lookalike_advice(text: str) -> str:
    """Advice that names a look-alike character, such as a full-width colon, where YAML needs a plain one."""
    found = next((character for character in text if character in _LOOKALIKES), None)
    return f"It has {_LOOKALIKES[found]} (U+{ord(found):04X}); type the ASCII one." if found else ""


def _lookalike_near(content: bytes, error: yaml.MarkedYAMLError) -> str:
    """Advice on a look-alike character near the error. PyYAML often notices one only on the next line."""
    lines = content.decode(errors="replace").splitlines()
    last = error.problem_mark.line if error.problem_mark else 0
    for index in (last, last - 1):
        # Only up to the value: further on, such characters are somebody's text.
        key = re.split(r": |#|['\"]", lines[index])[0] if 0 <= index < len(lines) else ""
        if advice := lookalike_advice(key):
            return f" See line {index + 1}. {advice}"
    return ""


def typed(value: Any) -> Any:
    """Free-form data, its unquoted numbers and true or false read as JSON would read them."""

    def read(text: str) -> Any:
        if not isinstance(text, Unquoted):
            return text
        return json.loads(text) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text.lower(), str(text))

    return map_text(value, lambda text, _: read(text))


def as_text(value: Any) -> Any:
    """The same data with every scalar a plain string."""
    return map_text(value, lambda text, _: str(text))


class _Builder:
    """Builds data from parser events, so that limits apply before a deep or exploding file is expanded."""

    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        self._events: Iterator[Any] = yaml.parse(content, _PARSER)
        self._tokens: Iterator[Any] = yaml.scan(content, _PARSER)
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Document:
        data = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if data is not None and value is not None:
                    raise self._error(event, "a second document starts here. Put each in a file of its own.")
                data = data if value is None else value
        return Document(data, self._lines)

    def _value(self, event: Any, keys: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(
                    event, f"*{event.anchor} has no anchor before it. Quote text that starts with *."
                )
            value, values, characters, height = self._anchors[event.anchor]
            self._count(event, values, characters, len(keys) + height)
            return value
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._error(event, f"the tag {event.tag} is not supported. Write the plain value.")
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(event, 1, len(getattr(event, "value", "")), len(keys))
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(keys)
        else:
            value = self._mapping(keys, in_braces=event.flow_style)
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - len(keys))
            self._anchors[event.anchor] = (value, *size)
        self._deepest = max(self._deepest, deepest)
        return value

    def _scalar(self, event: Any) -> str | None:
        if event.style or event.tag:
            return str(event.value)
        return None if event.value in _NULL else Unquoted(event.value)

    def _sequence(self, keys: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._lines[*keys, len(items)] = event.start_mark.line + 1
            items.append(self._value(event, (*keys, len(items))))
        return items

    def _mapping(self, keys: KeyPath, in_braces: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._key(event)
            if key in own:
                first = self._lines[*keys, key]
                raise self._error(
                    event,
                    Message("the key {0} is repeated; it is also on line {1}. Keep one.", repr(key), first),
                )
            self._lines[*keys, key] = event.start_mark.line + 1
            start = next(self._events)
            if in_braces and start.start_mark.index == start.end_mark.index and not self._has_colon(event):
                # {answer: Yes, twice} would otherwise be the answer "Yes".
                raise self._error(
                    event,
                    "an entry in braces has no value. Put a space after each colon, and quotes around text "
                    "that has a comma.",
                )
            own[key] = self._value(start, (*keys, key))
        inherited = own.pop("<<", [])
        for source in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(source, dict):
                raise self._error(event, "<< takes a mapping or a list of mappings.")
            own = source | own
        return own

    def _has_colon(self, key: Any) -> bool:
        """Whether a colon follows the key.

        `{a: }` and `{a}` are the same events. Keys come in order, so the tokens are read once at most.
        """
        following = (token for token in self._tokens if token.start_mark.index >= key.end_mark.index)
        return isinstance(next(following, None), yaml.ValueToken)

    def _key(self, event: Any) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._error(event, "a key must be plain text. Quote text that starts with {, [ or *.")
        return normal_name(event.value)

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(event, f"is nested more than {MAX_DEPTH} levels deep, which is the limit.")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._error(
                event,
                f"with its aliases expanded it passes the limit of {MAX_VALUES:,} values "
                f"or {MAX_CHARACTERS >> 20} MB of text.",
            )

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(problem, file=self._path, line=event.start_mark.line + 1)
