"""Other tools' layouts as plain columns: the nested rows of Bedrock, Azure AI, DeepEval and MLflow, and
promptfoo's assertions.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.turns import is_message, to_turns
from ...core.util.text import clip
from .cells import as_text, decoded, is_found, lookup
from .columns import role_of, roles_among
from .table import MAX_ROWS, FileProblem, Row, Table, check_limit, is_blank, table_of

Cells = dict[str, object]

_ASSERTION = re.compile(r"([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
_EXPECTATIONS = {
    **dict.fromkeys(("contains", "icontains", "contains-all", "icontains-all"), "contains"),
    **dict.fromkeys(("contains-any", "icontains-any"), "contains_any"),
    **dict.fromkeys(
        ("not-contains", "not-icontains", "not-contains-any", "not-icontains-any"), "not_contains"
    ),
    **dict.fromkeys(("is-refusal", "not-is-refusal"), "refusal"),
    **dict.fromkeys(("llm-rubric", "grade"), "rubric"),
    "regex": "matches",
    "is-json": "json",
    "latency": "max_latency",
}


class _Layout(NamedTuple):
    column: str
    path: str  # to the list of turns or messages
    read: Callable[[list[Any]], Iterator[Cells]]


def _first(value: object, *paths: str) -> Any:
    """The value at the first of these paths that has one. An empty list is a value: nothing was retrieved."""
    found = (lookup(value, path) for path in paths)
    return next((item for item in found if item is not None and (is_found(item) or item == [])), None)


def _bedrock_turns(turns: list[Any]) -> Iterator[Cells]:
    """The turns of a Bedrock job's input, or of its results, where each stands under `inputRecord`."""
    said: list[object] = []
    for turn in turns:
        asked = _first(turn, "inputRecord") or turn
        truth = _first(asked, "referenceResponses.0.content.text", "referenceContexts.0.content.text")
        answer = _first(turn, "output.text")
        passages = _first(
            turn, "output.retrievedPassages.retrievalResults", "output.retrievedResults.retrievalResults"
        )
        said.append({"role": "user", "content": _first(asked, "prompt.content") or ""})
        yield {"question": list(said), "answer": answer, "contexts": passages, "ground_truth": truth}
        said.append({"role": "assistant", "content": answer or truth or ""})


def _role(message: object) -> object:
    """Who speaks. A message that cannot be read counts as a question, so that its row says what is wrong."""
    try:
        return next((turn.role for turn in to_turns([message])), _first(message, "role"))
    except ValueError:
        return "user"


def _chat_turns(messages: list[Any]) -> Iterator[Cells]:
    """Each message of the user's, with the last reply to it and that reply's `context`."""
    starts = [index for index, message in enumerate(messages) if _role(message) == "user"]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        replies = [m for m in messages[start:end] if _role(m) == "assistant"]
        reply = replies[-1] if replies else {}
        yield {
            "question": messages[: start + 1],
            "answer": "\n".join(turn.content for turn in to_turns([reply])) if reply else None,
            "contexts": _first(reply, "retrieval_context", "context"),
        }


_LAYOUTS = (
    _Layout("conversationTurns", "conversationTurns", _bedrock_turns),
    _Layout("conversation", "conversation.messages", _chat_turns),
    _Layout("inputs.conversation", "inputs.conversation.messages", _chat_turns),
    _Layout("messages", "messages", _chat_turns),
    _Layout("turns", "turns", _chat_turns),
)
_MOST_TURNS = 200
_MLFLOW_KEYS = {"messages": "question", "output": "answer"}


def flattened(table: Table, mapped: Mapping[str, str]) -> Table:
    """The table with a column for each role that its conversations hold. It is for one with no question."""
    layout = next((layout for layout in _LAYOUTS if layout.column in table.columns), None)
    if layout is None or not any(_turns(row, layout) for row in table.rows):
        return table
    if layout.column == "turns" and "context" in table.columns and "context" not in mapped.values():
        # DeepEval's `context` is the ideal one, not what was retrieved.
        table = table_of(
            replace(row, cells={"ideal_context" if k == "context" else k: v for k, v in row.cells.items()})
            for row in table.rows
        )
    # A row's own `answer` or `contexts` column comes before what its conversation holds.
    taken = roles_among(table.columns, mapped) | set(mapped)
    is_used = any(path.startswith(layout.column) for path in mapped.values())
    id_column = next((name for name in table.columns if roles_among([name], mapped) == {"sample_id"}), None)
    rows = []
    for row in table.rows:
        if row.problem or not (turns := _turns(row, layout)):
            rows.append(row)
            continue
        check_limit(len(turns), _MOST_TURNS, "turns", f"row {row.number}")
        *earlier, last = list(layout.read(turns)) or [{}]
        own = {name: cell for name, cell in row.cells.items() if is_used or name != layout.column}
        shared = {name: cell for name, cell in own.items() if roles_among([name], mapped) <= {"doc_name"}}
        for number, cells in enumerate(earlier, 1):
            # An earlier turn with its own retrieval is a sample too. Any other is only history.
            if cells["contexts"] is not None and not {"answer", "contexts"} & taken:
                name = row.cells.get(id_column or "")
                named = {} if is_blank(name) else {str(id_column): f"{name}-turn-{number}"}
                rows.append(Row(row.number, shared | named | _filled(cells, taken)))
        rows.append(Row(row.number, own | _filled(last, taken)))
        check_limit(len(rows), MAX_ROWS, "rows")
    return table_of(rows)


def from_mlflow(table: Table, mapped: Mapping[str, str], online: bool) -> Table:
    """The table with a column for each role that its `inputs`, `outputs` and `expectations` hold."""
    found = [_mlflow_cells(row) for row in table.rows] if "inputs" in table.columns else []
    if not any("question" in cells for cells in found):
        return table
    # LangSmith's examples look the same, but their `outputs` are the right answers.
    is_mlflows = "expectations" in table.columns or any("contexts" in cells for cells in found)
    if not is_mlflows and "outputs" in table.columns and not {"answer", "ground_truth"} & mapped.keys():
        return table
    taken = roles_among(table.columns, mapped) | set(mapped)
    if online or (not is_mlflows and "answer" not in mapped):
        taken |= {"answer", "contexts"}
    return table_of(
        replace(row, cells=row.cells | _filled(cells, taken))
        for row, cells in zip(table.rows, found, strict=True)
    )


def with_facts_as_truth(table: Table, mapped: Mapping[str, str]) -> Table:
    """MLflow gives a row `expected_response` or `expected_facts`, and both make one column here."""
    for prefix in ("", "expectations."):
        response, facts = f"{prefix}expected_response", f"{prefix}expected_facts"
        if {response, facts} <= set(table.columns) and mapped.get("ground_truth", response) == response:
            for row in table.rows:
                if is_blank(row.cells.get(response)):
                    row.cells[response] = row.cells.get(facts)
                row.cells[f"input.{facts}"] = row.cells.pop(facts, None)
            return replace(table_of(table.rows), is_ours=table.is_ours)
    return table


def _mlflow_cells(row: Row) -> Cells:
    cells: Cells = {}
    for column, own, others in (
        ("outputs", "answer", ("contexts",)),
        ("inputs", "question", ("contexts",)),
        ("expectations", "ground_truth", ()),
    ):
        value = row.cells.get(column)
        fields = decoded(value)
        if not isinstance(fields, dict):
            cells |= {own: value} if column == "outputs" and not is_blank(value) else {}
            continue
        for key, item in sorted(fields.items(), key=lambda field: field[0] == "expected_facts"):
            role = role_of(key, loosely=True) or _MLFLOW_KEYS.get(key)
            role = own if (own, role) == ("ground_truth", "answer") else role
            if (
                (role == own or role in others)
                and item is not None
                and (role != "ground_truth" or item != "")
            ):
                cells.setdefault(str(role), item)
            elif column == "inputs" and role is None and key not in row.cells:
                cells.setdefault(key, item)  # such as `history`, or what the app takes beside the question
        if own not in cells and column != "expectations":
            only = next(iter(fields.values())) if len(fields) == 1 else None
            if isinstance(text := _first(fields, "choices.0.message.content") or only, str):
                cells[own] = text
    return cells


def is_nested_sample(document: Cells) -> bool:
    """Whether a JSON document is one such row, and its list is of turns and not of samples."""
    row = Row(1, document)
    return any(layout.column in document and _turns(row, layout) for layout in _LAYOUTS)


def _turns(row: Row, layout: _Layout) -> list[Any]:
    turns = decoded(lookup(row.cells, layout.path))
    if not isinstance(turns, list) or (layout.read is _chat_turns and not any(map(is_message, turns))):
        return []
    return turns


def _filled(cells: Cells, taken: set[str]) -> Cells:
    return {role: cell for role, cell in cells.items() if cell is not None and role not in taken}


def with_assertions(table: Table, mapped: Mapping[str, str]) -> Table:
    """The table with each of promptfoo's assertions, in `__expected` or `assert`, as an expectation.

    Raises FileProblem for one that has none.
    """
    columns = [name for name in table.columns if name.strip().startswith("__expected") or name == "assert"]
    # A column of plain answers may be mapped as the ground truth.
    for column in set(columns) & set(mapped.values()):
        if not any(
            found["type"] in _EXPECTATIONS for row in table.rows for found in _assertions_in(row, column)
        ):
            columns.remove(column)
        else:
            problem = f"dataset.columns maps {column!r}, which holds promptfoo's assertions."
            raise FileProblem(problem, remedy="Remove that line, and they are read as expectations.")
    if not columns or table.is_ours:
        return table
    return table_of(row if row.problem else _with_expectations(row, columns) for row in table.rows)


def _assertions_in(row: Row, column: str) -> Iterator[dict[str, Any]]:
    cell = row.cells.get(column)
    if column == "assert" and isinstance(items := decoded(cell), list):
        yield from ({"type": "", **item} if isinstance(item, dict) else {"type": item} for item in items)
    elif not is_blank(cell):
        found = _ASSERTION.fullmatch(text := as_text(cell).strip())
        if found and (found[1] != text or "-" in text):
            yield {"type": found[1], "threshold": found[2], "value": (found[3] or "").strip()}
        else:
            yield {"type": "equals", "value": text}


def _with_expectations(row: Row, columns: list[str]) -> Row:
    cells: dict[str, Any] = {name: cell for name, cell in row.cells.items() if name not in columns}
    added: dict[str, Any] = {}
    for column in columns:
        for assertion in _assertions_in(row, column):
            try:
                name, value = _expectation(assertion)
                if not is_blank(cells.get(name)):
                    raise ValueError(f"and {name} say the same kind of thing. Keep one of the two")
                if name in added and name not in ("expect_contains", "expect_not_contains", "expect_rubric"):
                    raise ValueError("is the second of its kind, and a row can have one")
            except ValueError as error:
                kind = clip(str(assertion["type"]), 40)
                raise FileProblem(f"row {row.number}: {column}: promptfoo's `{kind}` {error}.") from None
            added[name] = added[name] + value if name in added else value
    return replace(row, cells=cells | added)


def _expectation(assertion: dict[str, Any]) -> tuple[str, Any]:
    kind, value = str(assertion["type"]), assertion.get("value")
    if (name := _EXPECTATIONS.get(kind)) is None:
        raise ValueError(
            "has no expectation like it, so nothing would check it. Put a right answer in a column named "
            f"ground_truth, use a column such as expect_matches, or keep to {', '.join(_EXPECTATIONS)}"
        )
    if re.search(r"\{\{.*\}\}|^(?:file://|package:)", text := as_text(value)):
        raise ValueError("has a template or a file as its value, which is not read. Write the value out")
    if name in ("refusal", "json"):
        return f"expect_{name}", text or json.dumps(not kind.startswith("not-"))
    if not (text := as_text(assertion.get("threshold")) if name == "max_latency" else text):
        raise ValueError("has no value")
    if "contains" not in name:
        return f"expect_{name}", text + {"max_latency": " ms", "rubric": "\n"}.get(name, "")
    if isinstance(value, list):
        return f"expect_{name}", value
    return f"expect_{name}", text.split(",") if kind.endswith(("-all", "-any")) else [text]
