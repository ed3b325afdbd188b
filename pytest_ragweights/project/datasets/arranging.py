"""Arranging a table so that each sample has one row, and each role one column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...core.contexts import to_context
from ...core.expectations import WITHOUT_ANSWER
from ...core.scenario import Scenario
from ...metrics.builtin import BUILTIN_METRICS
from ...metrics.expectations.columns import folded
from .cells import MISSING, as_labels, as_list, as_text, joined_text, lookup, one_text
from .columns import ALTERNATIVES, APP_ROLES, find_roles, no_question, other_columns, role_of, roles_among
from .conversations import history_column, steps_column
from .layouts import flattened, from_mlflow, with_assertions, with_facts_as_truth
from .table import FileProblem, Row, Table, Unreadable, is_blank
from .wrapped_cells import first_aliases, titled_passages

ROW_PER_CONTEXT_NOTE = (
    "rows repeat a question with another context, and each is judged as a sample. If they are the passages "
    "of one answer, add `row_per_context: true` under `dataset`."
)
_HOTPOT_NOTE = (
    "in HotpotQA's layout `answer` is the right answer, and here it is judged as the app's. Use "
    "`mode: online`, or add the app's answers as a column named `prediction`."
)
_NO_ANSWERS = {"", "true", "false", "0", "1", "pass", "fail"}

_NUMBERED = re.compile(r"(.+?)[\s_\-./#\[(]*(\d{1,4})[\])]?(?:[\s_./]*(?:text|content))?", re.IGNORECASE)
_NUMBERED_ONLY = ("doc", "document", "ctx", "retrieved", "文档")
_FOR_EACH_CONTEXT = ("contexts", "retrieved_doc_names", "retrieved_chunk_ids")
_RANKS = ("rank", "排名")


class Arranged(NamedTuple):
    table: Table
    roles: dict[str, str]
    # Columns that fill a role under another tool's name, and are metadata as well.
    also_metadata: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def arrange(table: Table, scenario: Scenario, mapped: Mapping[str, str]) -> Arranged:
    online = scenario.mode == "online"
    table = with_facts_as_truth(with_assertions(table, mapped), mapped)
    if "question" not in roles_among(table.columns, {}, loosely=True) | set(mapped):
        table = flattened(from_mlflow(table, mapped, online), mapped)
    # In HotpotQA and its like, `answer` is the right one.
    is_hotpot = {"supporting_facts", "answer"} <= set(table.columns) and "answer" not in mapped.values()
    others_have = roles_among((c for c in table.columns if c != "answer"), mapped, loosely=True)
    if is_hotpot and "ground_truth" not in {*others_have, *mapped} and (online or "answer" in others_have):
        mapped, is_hotpot = {**mapped, "ground_truth": "answer"}, False
    # A custom metric may read any column from the metadata.
    keeps_columns = has_custom_metric(scenario)
    parts = [] if online or table.is_ours else _numbered_columns(table.columns, mapped.get("contexts"))
    has_other = "contexts" in roles_among((c for c in table.columns if c not in parts), {})
    if parts and ("contexts" in mapped or not has_other):
        table, name = _with_joined_columns(table, parts, keeps_parts=keeps_columns)
        mapped = {**mapped, "contexts": name}
    roles = find_roles(table, mapped, online)
    others = dict(_other_roles(table, roles, scenario))
    if "history" not in roles and (history := history_column(table)) and history not in roles.values():
        others["history"] = history
    if not online and "steps" not in roles and (steps := steps_column(table)) and steps not in roles.values():
        others["steps"] = steps
    roles |= others
    if "question" not in roles:
        raise no_question(table)
    kept = tuple(others.values()) if keeps_columns else ()
    if table.is_ours:
        return Arranged(table, roles, kept)
    notes = (_HOTPOT_NOTE,) if is_hotpot and roles.get("answer") == "answer" else ()
    return _with_a_row_each(Arranged(table, roles, kept, notes), mapped, scenario.dataset.row_per_context)


def has_custom_metric(scenario: Scenario) -> bool:
    return any(name not in BUILTIN_METRICS and name not in scenario.rubrics for name in scenario.metrics)


def _other_roles(table: Table, roles: Mapping[str, str], scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Roles under other tools' names. One that no metric needs must never make a row unusable."""
    needed = {"question"}.union(*(BUILTIN_METRICS[m].needs for m in scenario.metrics if m in BUILTIN_METRICS))
    if scenario.rubrics or scenario.expect.keys() - WITHOUT_ANSWER:
        needed.add("answer")
    if "source" in needed and not {"doc_name", "source_chunk_ids"} & roles.keys():
        needed |= {"source_chunk_ids", "retrieved_chunk_ids"}
    found = {} if table.is_ours else other_columns(table, roles)
    for role, column in found.items():
        if scenario.mode == "online" and role in APP_ROLES:
            continue
        if role == "retrieved_chunk_ids" and "contexts" not in found:
            continue  # they may be the ids of other passages than the mapped ones
        if role == "ground_truth" and _holds_flags(table, column):
            continue
        if role in needed or _is_readable(table, role, column):
            yield role, _path_into(table, column)


def _path_into(table: Table, column: str) -> str:
    """The column, or the path to the text in it where its tool writes a list."""
    if folded(column) == "modelresponses":  # Bedrock's
        return f"{column}.0.response"
    if folded(column) in ALTERNATIVES:
        with suppress(ValueError):
            firsts = [as_list(row.cells.get(column))[:1] for row in table.rows]
            for row, first in zip(table.rows, firsts, strict=True):
                row.cells[f"{column}.0"] = first
            return f"{column}.0"
    return column


def _holds_flags(table: Table, column: str) -> bool:
    """Whether a column holds only flags. One named `expected` or `truth` may hold a test's outcome."""
    cells = {as_text(row.cells.get(column)).lower() for row in table.rows}
    return folded(column) in ("truth", "gt", "gold", "golden", "ideal", "expected") and cells <= _NO_ANSWERS


def _is_readable(table: Table, role: str, column: str) -> bool:
    path = _path_into(table, column)
    try:
        for row in table.rows:
            if (value := lookup(row.cells, path)) is MISSING:
                continue
            if role == "contexts":
                list(map(to_context, as_list(titled_passages(value) or value)))
            else:
                value = first_aliases(value) or value if role == "ground_truth" else value
                {"answer": one_text, "ground_truth": joined_text}.get(role, as_labels)(value)
    except ValueError:
        return False
    return True


def _with_a_row_each(arranged: Arranged, mapped: Mapping[str, str], by_question: bool) -> Arranged:
    table, roles = arranged.table, dict(arranged.roles)
    if "contexts" not in roles:  # in online mode the passages are metadata, but their rows are one sample's
        with suppress(FileProblem):
            offline = find_roles(table, mapped, online=False)
            roles = other_columns(table, offline) | offline | roles
    if "contexts" not in roles:
        if by_question:
            raise FileProblem(
                "dataset.row_per_context is set, but no column holds the contexts.", remedy="Remove it."
            )
        return arranged
    table = _with_joined_rows(table, roles, by_question=by_question)
    notes = arranged.notes
    if not by_question and "sample_id" not in roles and "contexts" in arranged.roles:
        fewer = len(_with_joined_rows(table, roles, by_question=True).rows)
        if fewer <= 0.75 * len(table.rows):
            notes += (ROW_PER_CONTEXT_NOTE,)
    return arranged._replace(table=table, notes=notes)


def _numbered_columns(columns: Sequence[str], stem: str | None = None) -> list[str]:
    """Columns such as `context_1` and `context_2`, by their numbers. `stem` is the name that was mapped."""
    families: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for column in columns:
        if match := _NUMBERED.fullmatch(unicodedata.normalize("NFKC", column[:200])):
            families[folded(match[1])].append((int(match[2]), column))
    if stem is not None:
        names = [] if stem in columns else [name for name in families if name == folded(stem)]
    else:
        names = [name for name in families if role_of(name, loosely=True) == "contexts"]
        names = names or [name for name in families if name in _NUMBERED_ONLY]
    if len(names) != 1:
        return []
    family = sorted(families[names[0]])
    # The first may have no number, as in `context, context_2` or under a repeated header.
    bare = [c for c in columns if folded(c) == names[0] and not _NUMBERED.fullmatch(c)]
    if bare and family[0][0] < 2 and family[0][1] != f"{bare[0]}.1":
        return []  # the bare one may be the others, joined
    return [*bare[:1], *(column for _, column in family)]


def _with_joined_columns(table: Table, columns: Sequence[str], *, keeps_parts: bool) -> tuple[Table, str]:
    """The table with one more column, which lists the filled cells of these, and that column's name."""
    name = f"{columns[0]} to {columns[-1]}"
    for row in table.rows:
        row.cells[name] = _joined(row.cells.get(column) for column in columns)
    kept = [column for column in table.columns if keeps_parts or column not in columns]
    return replace(table, columns=[*kept, name]), name


def _with_joined_rows(table: Table, roles: Mapping[str, str], *, by_question: bool) -> Table:
    """The table with one row for each sample. `roles` has the contexts' column, even in online mode.

    A row holds one more context of an earlier sample if it has the same id, or no question of its own, and
    differs in no other role. With `by_question`, the same question will do.
    """
    groups: list[list[Row]] = []
    by_key: dict[tuple[str, str], list[Row]] = {}
    for row in table.rows:
        key = _key(row, roles, by_question)
        group = by_key.get(key) if key else groups[-1] if groups and _has_no_question(row, roles) else None
        if group is not None and _goes_on(group, row, roles):
            group.append(row)
            continue
        groups.append([row])
        if key:
            by_key[key] = groups[-1]
    if len(groups) == len(table.rows):
        return table
    return replace(table, rows=[_as_one(group, table.columns, roles) for group in groups])


def _joined(cells: Iterable[object]) -> object:
    try:
        return [item for cell in cells for item in as_list(cell)]
    except ValueError as error:
        return Unreadable(str(error))


def _cell(row: Row, roles: Mapping[str, str], role: str) -> object:
    value = lookup(row.cells, roles[role]) if role in roles else None
    return None if value is MISSING else value


def _text(row: Row, roles: Mapping[str, str], role: str) -> str:
    return as_text(_cell(row, roles, role)).strip()


def _key(row: Row, roles: Mapping[str, str], by_question: bool) -> tuple[str, str] | None:
    if name := _text(row, roles, "sample_id"):
        return "id", name
    question = _text(row, roles, "question")
    return ("question", question) if by_question and question and not row.continues else None


def _has_no_question(row: Row, roles: Mapping[str, str]) -> bool:
    return row.continues or not _text(row, roles, "question")


def _goes_on(group: Sequence[Row], row: Row, roles: Mapping[str, str]) -> bool:
    first, passage = group[0], _cell(row, roles, "contexts")
    if first.problem or (row.problem and not row.continues) or is_blank(passage):
        return False
    if isinstance(passage, list) or passage == _cell(group[-1], roles, "contexts"):
        return False  # a whole sample, or one that stands twice
    # With neither an id nor a question, an answer shows that the row is a sample that lost its question.
    is_named = bool(_text(row, roles, "sample_id") or _text(row, roles, "question"))
    for role in roles.keys() - {*_FOR_EACH_CONTEXT, "doc_name"}:
        own, shared = _text(row, roles, role), _text(first, roles, role)
        if own and own != shared and (shared or not is_named):
            return False
    return True


def _as_one(group: list[Row], columns: Sequence[str], roles: Mapping[str, str]) -> Row:
    if len(group) == 1:
        return group[0]
    number = group[0].number
    rank = next((column for column in columns if folded(column) in _RANKS), "")
    if all(as_text(row.cells.get(rank)).isdecimal() for row in group):
        group = sorted(group, key=lambda row: float(as_text(row.cells[rank])))
    joined = Row(number, {})
    role_in = {column: role for role, column in roles.items()}
    for column in columns:
        cells = [row.cells.get(column) for row in group]
        distinct = list({as_text(cell): cell for cell in cells if not is_blank(cell)}.values())
        if len(distinct) > 1 and column in role_in and role_in[column] not in _FOR_EACH_CONTEXT:
            joined.problem = f"its rows differ in {column!r}, of which a sample has one"
            if role_in[column] == "doc_name":
                joined.problem += (
                    f". If it names each context's document, add `retrieved_doc_names: {column}` to "
                    "dataset.columns"
                )
        joined.cells[column] = distinct[0] if len(distinct) == 1 else cells if distinct else None
    filled = [row for row in group if not is_blank(_cell(row, roles, "contexts"))]
    for role, column in roles.items():  # a path is read before its rows are joined, and kept under its name
        if role in _FOR_EACH_CONTEXT:
            cells = [_cell(row, roles, role) for row in filled]
            joined.cells[column] = _joined(cells) if role == "contexts" else cells
        elif column not in columns:
            cells = [_cell(row, roles, role) for row in group]
            joined.cells[column] = next((cell for cell in cells if not is_blank(cell)), None)
    return joined
