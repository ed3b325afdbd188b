"""Apps in the test's own process: an importable function, or a fixture."""

import inspect
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...core.errors import InputError, Message
from ...core.scenario import Name, Section
from ...core.user_code import TARGET, import_function
from ..app_type import Ask, EmptyIfNull, OptionError


def _target(target: str) -> str:
    if not TARGET.fullmatch(target):
        raise ValueError('expected "module:function", such as "myapp.rag:answer" for myapp/rag.py')
    return target


class PythonOptions(Section):
    target: Annotated[str, AfterValidator(_target)] = Field(description="module:function")
    static_kwargs: Annotated[dict[str, Any], EmptyIfNull] = Field(
        {}, description="Passed with each question."
    )


class FixtureOptions(Section):
    fixture: Name = Field(description="The fixture that gives a function of the question.")


def fixture_name(options: FixtureOptions) -> str:
    return options.fixture


def build(options: PythonOptions) -> Ask:
    try:
        found = import_function(options.target)
    except InputError as error:
        raise OptionError("target", error.problem) from None
    _check_arguments(found, options)
    return partial(found, **options.static_kwargs)


def _check_arguments(function: Any, options: PythonOptions) -> None:
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:
        return  # a compiled function may not state its signature
    try:
        signature.bind_partial("question", **options.static_kwargs)  # the dataset may give the rest
    except TypeError as error:
        raise OptionError(
            "static_kwargs" if options.static_kwargs else "target",
            Message(
                "{0} is called with the question and static_kwargs: {1}. Its parameters: {2}.",
                options.target,
                error,
                ", ".join(signature.parameters) or "none",
            ),
        ) from None
