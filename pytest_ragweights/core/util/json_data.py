"""JSON data: any value as such, of a bounded size; walking it; and reading it strictly."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Set
from enum import Enum
from itertools import islice
from typing import Any

from pydantic import BaseModel

from .text import whole_characters

CUT = "…"
_DEEPEST = 20
_LAST_WORD = re.compile(r"[!-~]{1,200}\Z")

Keys = tuple[str | int, ...]


def field(holder: object, name: str, default: Any = None) -> Any:
    """A mapping's item, or an object's attribute."""
    return holder.get(name, default) if isinstance(holder, Mapping) else getattr(holder, name, default)


def first_field(holder: object, *names: str) -> Any:
    return next((value for name in names if (value := field(holder, name)) is not None), None)


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The items of a mapping, or the fields of an object that is only a record."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {part.name: getattr(value, part.name, None) for part in dataclasses.fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def as_json_data(value: object, room: int) -> Any:
    """The value in about `room` characters, with CUT where it goes on. What JSON lacks becomes its text."""
    inside: set[int] = set()

    def convert(value: Any) -> Any:
        nonlocal room
        room -= 4
        if isinstance(value, Enum):
            value = value.value
        if value is None or isinstance(value, bool) or (isinstance(value, int) and value.bit_length() < 64):
            return value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else None
        if isinstance(value, str | bytes):
            text = _cut(value if isinstance(value, str) else value[: room + 1].decode(errors="replace"), room)
            room -= len(text)
            return text
        if id(value) in inside or len(inside) > _DEEPEST:
            return CUT
        inside.add(id(value))
        try:
            return convert_object(value)
        except Exception:  # the object's own code failed
            return f"<{type(value).__name__}>"
        finally:
            inside.remove(id(value))

    def convert_object(value: Any) -> Any:
        if (items := fields_of(value)) is not None:
            kept = {str(convert(key)): convert(item) for key, item in items.items() if room > 0}
            return kept if len(kept) == len(items) else kept | {CUT: CUT}
        if isinstance(value, list | tuple | Set):
            listed = [convert(item) for item in islice(value, max(room, 0)) if room > 0]
            return listed if len(listed) == len(value) else [*listed, CUT]
        is_small_array = hasattr(value, "tolist") and getattr(value, "size", 0) in range(room)
        return convert(value.tolist() if is_small_array else str(value))

    return convert(value)


def _cut(text: str, room: int) -> str:
    if len(text) > room:
        # The cut word goes too, since half of a key could not be recognised and hidden.
        kept = text[: max(room, 0)]
        text = kept[:-200] + _LAST_WORD.sub("", kept[-200:]) + CUT
    return str(whole_characters(text))


def map_text(value: Any, change: Callable[[str, Keys], Any], keys: Keys = ()) -> Any:
    """The same data, with each text value changed."""
    if isinstance(value, dict):
        return {key: map_text(item, change, (*keys, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change, (*keys, index)) for index, item in enumerate(value)]
    return change(value, keys) if isinstance(value, str) else value


def scalars(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Each text or number in the data, as text, with its place."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(item, (*keys, key))
    elif value is not None and not isinstance(value, bool):
        yield keys, str(value)


def load_unique(content: bytes | str) -> Any:
    """Like `json.loads`, but raises ValueError for a key that an object repeats.

    A merge that keeps both sides leaves such keys, and `json.loads` would keep only the last.
    """
    return json.loads(content, object_pairs_hook=_unique)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} appears twice, as after a bad merge")
        found[key] = value
    return found
