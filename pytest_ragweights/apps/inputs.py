"""What a dataset gives an app beside each question: its columns, and a conversation's earlier turns."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from inspect import Parameter
from typing import Any, Self

from pydantic import TypeAdapter

from ..core.errors import InputError, Message, suggest
from ..core.samples import ColumnReader, Dataset, Sample, column_readers
from ..core.turns import as_messages
from ..core.util.text import clip

_GATHERING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
# A cell is text, which would break a parameter such as `top_k=3` or `is_admin=False`.
_KINDS: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a JSON list",
    tuple: "a JSON list",
    dict: "a JSON object",
}


@dataclass(frozen=True)
class Inputs:
    columns: Mapping[str, ColumnReader] = field(default_factory=dict)
    # The columns that say what is right, or that fill another role. An app gets them only if it insists.
    withheld: Collection[str] = ()
    follow_up: str = ""  # the id of the first sample that has earlier turns
    samples: Sequence[Sample] = ()

    @classmethod
    def of(cls, dataset: Dataset, withheld: Collection[str] = ()) -> Self:
        follow_up = next((sample.sample_id for sample in dataset.samples if sample.history), "")
        return cls(
            column_readers(dataset), withheld, follow_up, [s for s in dataset.samples if not s.problem]
        )

    def turns_lost(self, remedy: str) -> str:
        return f"sample {self.follow_up!r} has earlier turns, which the app would not get. {remedy}"


class Arguments:
    """Matches a function's parameters with the dataset, by name. A mismatch is an InputError."""

    def __init__(self, function: Callable[..., Any], inputs: Inputs) -> None:
        self._inputs = inputs
        parameters = _open_parameters(function)
        self._history = parameters.pop("history", None)
        if inputs.follow_up and not self._history:
            raise InputError(inputs.turns_lost("Give its function a `history` parameter."))
        self._columns = [parameter for parameter in parameters.values() if self._takes_column(parameter)]

    def check_cells(self) -> None:
        if any(type(parameter.default) in _KINDS for parameter in self._columns):
            for sample in self._inputs.samples:
                self.of(sample)

    def of(self, sample: Sample) -> dict[str, Any]:
        """The arguments for one sample.

        A parameter keeps its default if its cell is empty. So does `history`, in a dataset with no
        conversations.
        """
        cells = ((parameter, self._inputs.columns[parameter.name](sample)) for parameter in self._columns)
        given: dict[str, Any] = {
            p.name: _like_default(p, cell, sample) for p, cell in cells if cell or _is_required(p)
        }
        if self._history and (self._inputs.follow_up or _is_required(self._history)):
            given["history"] = as_messages(sample.history)
        return given

    def _takes_column(self, parameter: Parameter) -> bool:
        name, columns = parameter.name, self._inputs.columns
        if not _is_required(parameter):
            default = parameter.default
            takes_cell = default is None or isinstance(default, str) or type(default) in _KINDS
            return takes_cell and name in columns and name not in self._inputs.withheld
        if name not in columns:
            raise InputError(
                Message(
                    "the app's parameter {0} gets no value. Give it a default, a value in static_kwargs, "
                    "or a column of that name. {1}",
                    repr(name),
                    suggest(name, columns),
                )
            )
        return True


def _like_default(parameter: Parameter, cell: str, sample: Sample) -> Any:
    """The cell as a value of the type of the parameter's default."""
    if (kind := type(parameter.default)) not in _KINDS:
        return cell
    try:
        if kind in (list, tuple, dict):
            return TypeAdapter(kind).validate_json(cell)
        return TypeAdapter(kind).validate_python({"是": "yes", "否": "no"}.get(cell, cell.strip()))
    except ValueError:
        raise InputError(
            f"sample {sample.sample_id!r} has {clip(cell, 60)!r} as {parameter.name}. "
            f"Expected {_KINDS[kind]}, like the default of the app's parameter of that name. "
            "Correct the cell, or rename the column."
        ) from None


def _open_parameters(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters after the question that can be given by name, and that have no value yet."""
    fixed = function.keywords if isinstance(function, partial) else {}
    with suppress(ValueError, TypeError):  # a compiled function may not state its signature
        own = inspect.signature(function, follow_wrapped=False).parameters
        parameters = list(own.values())[1:]
        if any(p.kind is Parameter.VAR_KEYWORD for p in own.values()):
            # A decorator passes them on. It may supply some itself, so none is known to be required.
            inner = list(inspect.signature(function).parameters.values())[1:]
            parameters += [_optional(p) for p in inner if p.name not in own and p.kind not in _GATHERING]
        unnamed = (*_GATHERING, Parameter.POSITIONAL_ONLY)
        return {p.name: p for p in parameters if p.kind not in unnamed and p.name not in fixed}
    return {}


def _optional(parameter: Parameter) -> Parameter:
    return parameter.replace(default=None) if _is_required(parameter) else parameter


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty
