"""Reading each row's expectations and their values: its own columns first, then the scenario's `expect:`."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from ...core.errors import InputError, suggest
from ...core.expectations import EXPECTATION_NAMES, ExpectationName, ExpectationResult, Found
from ...core.samples import Sample
from ...core.scenario import Scenario
from ...core.util.text import clip, plain_number, whole_characters
from .actions import read_calls
from .columns import expectation_of, key_of, unread
from .formats import read_pattern, read_schema
from .texts import comparable, quoted, read_texts

_TRUE = ("true", "yes", "y", "1", "1.0", "是", "真", "对")
_FALSE = ("false", "no", "n", "0", "0.0", "否", "假", "不")
_SECONDS = re.compile(r"(\d*[.]?\d+(?:e-?\d+)?)\s*(?:s|secs?|seconds?|秒|(ms|毫秒))?")
_LONGEST_CELL = 100_000

ARGUMENTS = ("expect", *(f"expect_{name}" for name in EXPECTATION_NAMES))


class Value(NamedTuple):
    """An expectation's value.

    `shown` is for messages. `held` is a bool, texts, a pattern, a validator, seconds or a sentence.
    """

    shown: str
    held: Any


def as_cell(value: object) -> str:
    """A value from YAML, JSON or Python as a spreadsheet's cell would hold it."""
    if value is None or isinstance(value, str):
        return whole_characters(value or "")
    try:
        value = sorted(value) if isinstance(value, set | frozenset) else value
        return whole_characters(json.dumps(value, ensure_ascii=False, default=_fields))
    except (TypeError, RecursionError):
        raise ValueError(f"found a {type(value).__name__}; expected text, a number or a list") from None


@lru_cache(maxsize=4096)
def read_value(name: ExpectationName, cell: str) -> Value | None:
    """An expectation's value, or None for an empty cell or an empty list. Raises ValueError."""
    if len(cell) > _LONGEST_CELL:
        raise ValueError(f"it has {len(cell):,} characters, and the limit is {_LONGEST_CELL:,}")
    word, cell = comparable(cell), cell.strip()
    if not word or word == "[]":
        return None
    flag = True if word in _TRUE else False if word in _FALSE else None
    if flag is not None and name in ("refusal", "json", "citation", "no_tools", "retrieval"):
        return Value(str(flag).lower(), flag)
    match name:
        case "refusal" | "retrieval":
            raise ValueError(f"found {clip(cell, 60)!r}; expected true or false (or yes, no, 是, 否)")
        case "matches":
            return Value(cell, read_pattern(cell))
        case "json":
            return Value(cell, read_schema(cell))
        case "max_latency":
            seconds = _seconds(cell)
            return Value(f"{plain_number(seconds, 6)} s", seconds)
        case "max_steps":
            if not (count := re.fullmatch(r"([0-9]{1,9})(?:\.0+)?", word)):
                raise ValueError(f"found {clip(cell, 60)!r}; expected a whole number, such as 4")
            return Value(count[1], int(count[1]))
        case "tools" | "not_retrieved" if word in ("true", "false", "yes", "no", "是", "否"):
            raise ValueError(f"found {cell!r}; expected names, or an empty cell")
        case "tools" | "no_tools":
            calls = read_calls(name, cell)
            return Value(", ".join(map(str, calls)), calls)
        case "rubric":
            if flag is not None or cell.startswith(('["', '{"')):
                raise ValueError(f"found {clip(cell, 60)!r}; expected a sentence that the answer must meet")
            return Value(cell, cell)
    texts = read_texts(name, cell)
    return Value(quoted(texts), texts)


def _fields(value: object) -> dict[str, Any]:
    """A model's fields, such as those of DeepEval's ToolCall."""
    if not isinstance(value, BaseModel):
        raise TypeError
    return value.model_dump(exclude_none=True)


def _seconds(cell: str) -> float:
    found = _SECONDS.fullmatch(unicodedata.normalize("NFKC", cell).lower())
    seconds = float(found[1]) / (1000 if found[2] else 1) if found else 0
    if not 0 < seconds < math.inf:
        raise ValueError(f"found {clip(cell, 60)!r}; expected a number of seconds above 0, such as 2.5")
    return seconds


class Expectation(NamedTuple):
    name: ExpectationName
    value: Value
    set_by: Literal["row", "scenario"]

    def ended(
        self, outcome: Literal["met", "unmet", "error"], found: Found | str = "", texts: tuple[str, ...] = ()
    ) -> ExpectationResult:
        found = Found("", found) if isinstance(found, str) else found
        return ExpectationResult(
            name=self.name,
            outcome=outcome,
            expected=self.value.shown,
            found=found.english,
            found_kind=found.kind,
            found_detail=found.detail if found.kind else "",
            texts=texts,
            set_by=self.set_by,
        )


Expected = Mapping[ExpectationName, Expectation]


class ExpectationReader:
    """Reads the expectations of one scenario's samples from their metadata."""

    def __init__(self, scenario: Scenario, taken: Collection[str] = ()) -> None:
        """`taken` has the columns that a custom metric needs, which are that metric's alone."""
        self._taken = frozenset(taken)
        self._common: dict[ExpectationName, Expectation] = {}
        for name, given in scenario.expect.items():
            try:
                if value := read_value(name, as_cell(given)):
                    self._common[name] = Expectation(name, value, "scenario")
            except ValueError as error:
                raise scenario.error(("expect", name), f"{error}.") from None

    def of(self, sample: Sample) -> Expected:
        """A sample's expectations, in the order of EXPECTATION_NAMES.

        Raises an InputError whose place is the column.
        """
        found, columns = dict(self._common), dict[str, str]()
        for column, cell in sample.metadata.items():
            if not cell or column in self._taken or not (name := expectation_of(column)):
                continue
            try:
                value = read_value(name, cell)
            except ValueError as error:
                raise InputError(f"{error}.", place=column) from None
            if value and columns.setdefault(name, column) != column:
                problem = f"{columns[name]!r} holds the same expectation."
                raise InputError(problem, place=column, remedy="Keep one of the two.")
            if value:
                found[name] = Expectation(name, value, "row")
        # `false` switches any other off, for a row that the scenario's `expect:` does not suit.
        return {
            name: found[name]
            for name in (EXPECTATION_NAMES if found else ())
            if name in found and (name in ("refusal", "retrieval") or found[name].value.held is not False)
        }

    def check_columns(self, samples: Iterable[Sample]) -> None:
        """Raise for a column that was meant as an expectation, and that nothing reads."""
        cells = {column: cell for s in samples for column, cell in s.metadata.items() if cell}
        for column, cell in cells.items():
            if column not in self._taken and (hint := _nested(column, cell) or unread(column)):
                raise InputError(
                    f"the column {column!r} is not an expectation, so nothing would check it.",
                    remedy=f"{hint} If it is only a label, give it another name. If a custom metric reads "
                    "it, list it in that metric's needs.",
                    setting="metadata",
                )


def as_metadata(given: Mapping[str, Any]) -> dict[str, str]:
    """The cells for a call's `expect_NAME=` arguments and its `expect={NAME: ...}`."""
    nested = given.get("expect") or {}
    if not isinstance(nested, Mapping):
        raise InputError('expected a mapping, such as {"contains": "24 months"}.', place="expect")
    values = {}
    for key, value in nested.items():
        if not (name := key_of(str(key))):
            raise InputError(
                f"unknown key {key!r}.", place="expect", remedy=suggest(str(key), EXPECTATION_NAMES)
            )
        values[name] = value
    values |= {name: v for name in EXPECTATION_NAMES if (v := given.get(f"expect_{name}")) is not None}
    if given.get("contexts") is None and given.get("steps") is None:
        for searching in values.keys() & {"not_retrieved", "retrieval"}:
            raise InputError(
                "it needs the contexts, which are [] if nothing was retrieved.", place=f"expect_{searching}"
            )
    cells = {}
    for name, value in values.items():
        try:
            if read_value(name, cell := as_cell(value)):
                cells[f"expect_{name}"] = cell
        except ValueError as error:
            raise InputError(f"{error}.", place=f"expect_{name}") from None
    return cells


def _nested(column: str, cell: str) -> str | None:
    """Which column was meant, if a row has copied the scenario's form, `expect: {contains: ...}`."""
    if column == "expect" and cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            names = filter(None, map(key_of, json.loads(cell)))
            return next((f"Did you mean 'expect_{name}'?" for name in names), None)
    return None
