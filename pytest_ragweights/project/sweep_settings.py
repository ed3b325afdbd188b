"""The settings of a sweep: reading `KEY=V1,V2`, and putting one value into a scenario's YAML."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.util.text import clip, normal_name
from .yaml_file import Document, Unquoted, parse_yaml, typed

MAX_VARIANTS = 64
ENV = "env."

# A variant's settings: each key with its value as YAML text.
Settings = Mapping[str, str]


def combinations(arguments: Sequence[str]) -> list[Settings]:
    """Every combination of the values of some `KEY=V1,V2`."""
    choices: dict[str, list[str]] = {}
    for argument in arguments:
        key, equals, values = (part.strip() for part in argument.partition("="))
        if not equals or not all(key.split(".")):
            remedy = "Write KEY=V1,V2, as in app_adapter.static_kwargs.top_k=3,5 or env.CHUNK_SIZE=200,400."
            raise InputError(f"found {clip(key, 80)!r}.", place="--set", remedy=remedy)
        key = normal_name(key)
        if other := next((k for k in choices if _contains(k, key) or _contains(key, k)), None):
            raise setting_error(key, f"{other} is set already.", "Give all its values in one --set.")
        choices[key] = _split(key, values)
    if (count := math.prod(map(len, choices.values()))) > MAX_VARIANTS:
        problem = f"these make {count:,} combinations, and the limit is {MAX_VARIANTS}."
        raise InputError(problem, place="--set", remedy="Give fewer values, or sweep one key at a time.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def values_of(settings: Settings) -> dict[str, Any]:
    """The settings as JSON holds them."""
    return {key: _value(key, text) for key, text in settings.items()}


def variables_of(settings: Settings) -> dict[str, str | None]:
    """The environment variables that the settings name. None unsets one."""
    values = {key.removeprefix(ENV): _parsed(text) for key, text in settings.items() if key.startswith(ENV)}
    return {
        name: json.dumps(typed(value), ensure_ascii=False) if isinstance(value, list | dict) else value
        for name, value in values.items()
    }


def with_settings(document: Document, settings: Settings) -> Document:
    """The scenario with these values in place of its own. Validating it then finds a wrong key."""
    data = document.data
    if isinstance(data, dict):
        for key, text in settings.items():
            if not key.startswith(ENV):
                data = _put(data, (), key, _parsed(text))
    return Document(data, document.lines)


def setting_error(key: str, problem: str, remedy: str = "") -> InputError:
    return InputError(problem, place=f"--set {clip(key, 120)}", remedy=remedy)


def _contains(outer: str, inner: str) -> bool:
    return f"{inner}.".startswith(f"{outer}.")


def _split(key: str, text: str) -> list[str]:
    """Split a list of values at its commas, except inside quotes or brackets."""
    if key.startswith(ENV) and not re.fullmatch(r"[A-Za-z_]\w*", key.removeprefix(ENV), re.ASCII):
        raise setting_error(key, "that is no variable's name.", "Write env.NAME, with letters, digits and _.")
    values: dict[str, str] = {}
    pending: list[str] = []
    for piece in text.split(","):
        pending.append(piece)
        written = ",".join(pending).strip()
        if not written:
            raise setting_error(key, "a value is missing.", "Write '' for empty text, or null for none.")
        try:
            value = _parsed(written)
        except InputError:
            continue
        if isinstance(value, Unquoted) and "，" in value:
            raise setting_error(key, "it has a full-width comma.", "Type the ASCII one, or quote the value.")
        if (identity := json.dumps(_value(key, written))) in values:
            raise setting_error(key, "a value is repeated.", "Give each once.")
        values[identity], pending = written, []
    if pending:
        remedy = (
            "Close every quote and bracket, and put quotes around text that has ': ' or starts with a sign."
        )
        raise setting_error(key, f"value {len(values) + 1} is not valid YAML.", remedy)
    return list(values.values())


def _parsed(text: str) -> Any:
    return parse_yaml(text.encode(errors="surrogateescape"), Path("--set")).data


def _value(key: str, text: str) -> Any:
    parsed = _parsed(text)
    value = typed(parsed)
    # A variable gets the text as typed, so 4.10 must not show as 4.1.
    is_respelled = key.startswith(ENV) and isinstance(value, float) and str(value) != parsed
    return str(parsed) if is_respelled else value


def _put(holder: Any, reached: tuple[str, ...], path: str, value: Any) -> Any:
    """A copy of `holder` with the value at the path. YAML's aliases may share the original."""
    if not path:
        return value
    key = ".".join([*reached, path])
    if reached == ("dataset",) and isinstance(holder, str | list):
        holder = {"path" if isinstance(holder, str) else "samples": holder}
    if holder is None or isinstance(holder, dict):
        table = holder or {}
        step = _next_key(table, reached, path)
        return table | {step: _put(table.get(step), (*reached, step), path[len(step) + 1 :], value)}
    step, _, rest = path.partition(".")
    if not isinstance(holder, list):
        raise setting_error(key, f"{'.'.join(reached)} is one value, with no key {step!r} in it.")
    if step not in map(str, range(len(holder))):
        remedy = "Pick one by its number, from 0, or set the whole list, as in KEY='[a,b],[a]'."
        raise setting_error(key, f"{'.'.join(reached)} is a list of {len(holder)} items.", remedy)
    index = int(step)
    return [*holder[:index], _put(holder[index], (*reached, step), rest, value), *holder[index + 1 :]]


def _next_key(table: Mapping[str, Any], reached: tuple[str, ...], path: str) -> str:
    """The next key of a dotted path. A key may have dots of its own, as a document's name does."""
    if reached == ("doc_weights",):
        return path
    if written := [name for name in table if _contains(name, path)]:
        return max(written, key=len)
    return path.rsplit(".", 1)[0] if reached == ("thresholds", "docs") else path.partition(".")[0]
