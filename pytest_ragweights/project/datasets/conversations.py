"""The cells that tell what went before an answer: a conversation's turns, and an agent's steps."""

from contextlib import suppress

from ...core.samples import Dataset
from ...core.steps import Step, read_steps
from ...core.turns import Turn, from_transcript, is_message, split_question, to_turns
from ...metrics.expectations.columns import folded
from .cells import as_labels, as_list, as_text, decoded
from .table import Table, is_blank

# Columns' names, folded.
_HISTORY = {"history", "chathistory", "conversationhistory", "对话历史", "历史对话", "历史消息"}
_TOOL_CALLS = ("toolcalls", "toolscalled", "工具调用")
_STEPS = ("steps", "intermediatesteps")


def read_history(value: object) -> tuple[Turn, ...]:
    """A list of messages, or text in which each message starts a line with its speaker, as in `User: `."""
    items = as_list(value)
    if items and all(isinstance(item, str) for item in items):
        items = [message for item in items for message in from_transcript(str(item))]
    return to_turns(items)


def read_conversation(value: object, answer: str) -> tuple[tuple[Turn, ...], str] | None:
    """The earlier turns and the question, or None if the cell is no list of messages.

    A log may end with the app's `answer`, which is no part of the question.
    """
    items: list[object] = []
    if isinstance(value, list) or (isinstance(value, str) and value.lstrip().startswith("[")):
        with suppress(ValueError):  # a question may start with a bracket
            items = as_list(value)
    if not any(map(is_message, items)):
        return None
    if len(items) > 1 and to_turns(items)[-1:] == (Turn(role="assistant", content=answer),):
        items = items[:-1]
    return split_question(items)


def history_column(table: Table) -> str | None:
    """The column of earlier turns. Its name is not enough, since a `history` may be about anything."""

    def has_turns(cell: object) -> bool:
        try:
            return bool(read_history(cell))
        except ValueError:  # messages that cannot be read spoil their row, and are never passed over
            return any(map(is_message, turns)) if isinstance(turns := decoded(as_text(cell)), list) else False

    named = (column for column in table.columns if folded(column) in _HISTORY)
    return next((name for name in named if any(has_turns(row.cells.get(name)) for row in table.rows)), None)


def unmapped_history(dataset: Dataset) -> str | None:
    """A metadata column that is named for earlier turns, though none of its cells reads as such."""
    if "history" in dataset.columns:
        return None
    names = [name for name in dataset.samples[0].metadata if folded(name) in _HISTORY]
    cells = ((name, sample.metadata.get(name, "")) for name in names for sample in dataset.samples)
    return next((name for name, cell in cells if cell.strip() not in ("", "[]")), None)


def steps_in(column: str, answer: str, cell: object) -> tuple[Step, ...] | None:
    """A cell's steps, or None if it is empty. Text that is no list names tools."""
    if is_blank(cell):
        return None
    value = decoded(cell)
    items = as_labels(value) if isinstance(value, str) and "{" not in value else as_list(value)
    return read_steps(items, are_tools=folded(column) in _TOOL_CALLS, answer=answer)


def steps_column(table: Table) -> str | None:
    """A column of tool calls, or one of steps that holds objects, since `steps` may also be instructions."""
    for column in (name for name in table.columns if folded(name) in _STEPS):
        for row in table.rows:
            with suppress(ValueError):
                items = as_list(row.cells.get(column))
                if items and not isinstance(items[0], str) and read_steps(items):
                    return column
    return next((name for name in table.columns if folded(name) in _TOOL_CALLS), None)
