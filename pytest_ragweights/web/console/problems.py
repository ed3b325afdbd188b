"""Why the console declines a request or cannot load a file, in a form that the page can word."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.errors import InputError, Message, location
from ...views.words import Phrase, say
from ..roots import is_within

Json = dict[str, Any]


class Rejection(InputError):
    """A request that the console declines, for the reason in the message `code`, which takes the `values`."""

    def __init__(self, code: str, *values: str | int, status: int = 422, cause: Json | None = None) -> None:
        super().__init__(say(code, *values) + (f"\n{cause['detail']}" if cause else ""))
        self.status, self.code, self.values = status, code, values
        self.cause = cause  # another problem, which follows the message


def confined(path: Path, served: Path) -> Path:
    if not is_within(path, served):
        raise Rejection("linkOutside", path.name)
    return path


def problem_of(error: Exception | str, hide: Callable[[str], str] = str) -> Json:
    """An error as the page gets it.

    A rejection's `code` names the page's own phrase for it. Any other error has `leads`, which hold only what
    was raised as a `Message`: no text is ever taken for ours because of its words.
    """
    problem: Json
    if isinstance(error, Rejection):
        problem = {"code": error.code, "values": error.values, "cause": error.cause}
    else:
        known = error if isinstance(error, InputError) else InputError(error)
        problem = {"code": "", "leads": [_lead(one) for one in (known, *known.others)]}
    return with_texts({"detail": str(error), **problem}, hide)  # type: ignore[no-any-return]


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A problem as JSON, with each of its texts changed. Messages' ids stay."""
    if isinstance(value, Message):
        value = Phrase(value.id, *value.values)
    if isinstance(value, Phrase | dict):
        parts = value if isinstance(value, dict) else vars(value)
        return {name: v if name in ("key", "code") else with_texts(v, change) for name, v in parts.items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _lead(error: InputError) -> Phrase:
    what: Phrase | str = error.problem if isinstance(error.problem, Message) else Phrase("seeEnglish")
    lead = Phrase("problemAndRemedy", what, error.remedy if isinstance(error.remedy, Message) else "")
    if error.place:
        lead = Phrase("titled", error.place, lead)
    if error.file:
        file = location(error.file)
        lead = Phrase("titled", Phrase("lineOf", file, str(error.line)) if error.line else file, lead)
    return lead
