"""Dotted paths into JSON values, such as `choices.0.text`. Datasets and apps' replies share this syntax.

- On an object, a step is a key. A key may have dots of its own.
- On a list, a number picks one item, and a negative number counts from the end.
- On a list, `*` follows the rest of the path in every item, and every item must have it.
- On a list, a name does the same, but an item that lacks it gives None.
- Text that holds a JSON object or list is entered like one.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

_INDEX = re.compile(r"-?\d{1,18}")
_MOST_LEVELS = 64

Decoder = Callable[[str], Any]
_QUOTED = "'[^']*'|\"[^\"]*\""


@dataclass(frozen=True, slots=True)
class DeadEnd:
    """Where a path stopped: `reached` leads to `value`, in which `step` could not be taken."""

    reached: str
    value: Any
    step: str
    # Other items of a list under `*` do have the field.
    is_uneven: bool = False

    @property
    def is_absence(self) -> bool:
        """Whether a field is merely left out. Otherwise the value has another shape than the path expects."""
        value = self.value
        is_empty = not value.strip() if isinstance(value, str) else value is None or value != value
        return not self.is_uneven and (is_empty or isinstance(value, Mapping | list))


def decode_json(value: Any) -> Any:
    """The object or list that a text holds. Any other text, and any other value, stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def cell_items(cell: str) -> list[str]:
    """The distinct items of a list such as one of tags, as JSON or pandas writes it. Else the cell alone."""
    if "[" not in cell:
        return [cell]
    items = decode_json(cell)
    if not isinstance(items, list):
        is_printed = cell[:1] == "[" and re.fullmatch(rf"\[(?:\s*(?:{_QUOTED}),?)+\]", cell)
        items = [quoted[1:-1] for quoted in re.findall(_QUOTED, cell)] if is_printed else [cell]
    return list(dict.fromkeys(map(str, items))) or [""]


def follow(value: Any, path: str, decode: Decoder = decode_json) -> Any:
    """The value at the path, or a DeadEnd. The empty path gives the value itself."""
    return _follow(value, path, (), decode)


def crosses_list(value: Any, path: str) -> bool:
    """Whether the path meets a list before its last step, so that `follow` may gather from its items."""
    steps = path.split(".")
    return any(isinstance(follow(value, ".".join(steps[:n])), list) for n in range(len(steps)))


def _follow(value: Any, path: str, reached: tuple[str, ...], decode: Decoder) -> Any:
    if not path:
        return value
    if isinstance(value, str):
        value = decode(value)
    step, _, rest = path.partition(".")
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        while step not in value and "." in rest:
            more, _, rest = rest.partition(".")
            step += f".{more}"
        if step in value:
            return _follow(value[step], rest, (*reached, step), decode)
    elif isinstance(value, list) and len(reached) < _MOST_LEVELS:
        if not _INDEX.fullmatch(step):
            return _gather(value, rest if step == "*" else path, reached, decode, needs_all=step == "*")
        if -len(value) <= int(step) < len(value):
            return _follow(value[int(step)], rest, (*reached, step), decode)
    return DeadEnd(".".join(reached), value, path.partition(".")[0])


def _gather(items: list[Any], path: str, reached: tuple[str, ...], decode: Decoder, needs_all: bool) -> Any:
    found = [_follow(item, path, (*reached, str(index)), decode) for index, item in enumerate(items)]
    ends = [item for item in found if isinstance(item, DeadEnd)]
    if misshapen := next((end for end in ends if not end.is_absence), None):
        return misshapen
    if ends and len(ends) == len(found):
        return ends[0]
    if ends and needs_all:
        return replace(ends[0], is_uneven=True)
    return [None if isinstance(item, DeadEnd) else item for item in found]
