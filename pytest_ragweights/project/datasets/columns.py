"""Which column fills which role, by its usual names or by other tools'."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from ...core.errors import Message, suggest
from ...core.samples import HISTORY_COLUMN, RESULT_COLUMNS, SAMPLE_COLUMNS, SOURCE_COLUMNS
from ...core.turns import is_message
from ...core.util.text import clip
from ...metrics.expectations.columns import folded
from .cells import decoded, is_found, lookup
from .table import FileProblem, Table

_GOLD = r"(?:gold(?:en)?|gt|true|correct|expected|ideal|reference|ref|target|groundtruth|desired)"
_REPLY = r"(?:answer|response|output|reply|result)s?"
# These match names as `folded` spells them.
_OTHER_NAMES = {
    "question": r"q|prompt|request|user(?:question|query|message)|(?:question|query)text",
    "contexts": r"(?:retrieved)?(?:passage|chunk)s?(?:text)?|retrieved(?:contents|doc(?:ument)?s|texts)"
    r"|(?:检索|召回)(?:片段|段落|文档)|片段|段落",
    "answer": r"generated(?:texts?|response|output)|predictions?|(?:predicted|llm|bot|rag|app|system)"
    rf"{_REPLY}|model(?:responses?|output)|(?:模型|系统|机器人|实际)(?:输出|回复)|(?:系统|机器人)回答",
    "ground_truth": rf"truth|gt|gold(?:en)?|ideal|expected|generationgt|{_GOLD}{_REPLY}|{_REPLY}(?:gt|gold)"
    r"|expectations\.expectedresponse|(?:expectations\.)?expectedfacts|(?:possible|acceptable|accepted)answers"
    r"|(?:标准|参考|期望|预期|正确|理想|真实|黄金)(?:答案|回答|回复|结果)|标答",
    "source_chunk_ids": r"retrievalgt",
    "retrieved_chunk_ids": r"retrievedids",
}
_OTHER_ROLES = {role: re.compile(pattern) for role, pattern in _OTHER_NAMES.items()}
_MAYBE_GOLD = re.compile(
    rf"{_GOLD}|.*(?:truth|gold|expected|reference)|labels?$|answers$|answerkey|solution|a$"
    r"|(?:human|expert|right|best|standard|annotated)|标准|参考|期望|预期|正确|理想|黄金|人工|专家"
)
# Their cells list answers of which any one is right. Joined, they would all be demanded.
ALTERNATIVES = (
    "generationgt",
    "goldenanswers",
    "goldanswers",
    "possibleanswers",
    "acceptableanswers",
    "acceptedanswers",
)
# They give way to any other name for their role.
LAST_RESORTS = ("request", "expectedfacts", "expectations.expectedfacts", *ALTERNATIVES[-3:])
# Azure AI's results have a dataset's columns under `inputs.`, and what the app gave under `outputs.`.
PREFIXES = ("outputs.", "", "inputs.")

_NAMES = {
    role: (role, *others.split())
    for role, others in {
        "sample_id": "id question_id query_id qid case_id 编号 样本编号 问题编号 用例编号 样本ID 问题ID",
        "question": "user_input input query questions 问题 用户问题 提问 测试问题 用户输入",
        "contexts": "retrieved_contexts retrieval_context retrieved_context context "
        "上下文 检索上下文 检索内容 检索结果 召回内容",
        "answer": "response actual_output actual_answer generated_answer "
        "实际回答 实际答案 回答 答案 模型回答 生成答案 实际输出",
        "ground_truth": "reference expected_output ground_truths reference_answer expected_answer "
        "gold_answer 标准答案 参考答案 期望答案 预期答案 正确答案 期望输出 预期输出",
        "doc_name": "document_name source_file file_name 文档名 文档名称 文件名 来源文档",
        "source_chunk_ids": "reference_context_ids",
        "retrieved_doc_names": "",
        "retrieved_chunk_ids": "retrieved_context_ids",
    }.items()
}
# In online mode the app gives these, so a file's columns for them are only metadata.
APP_ROLES = ("contexts", "answer", "retrieved_doc_names", "retrieved_chunk_ids")
_COMPARED = ("question", "history", "contexts", "answer", "ground_truth")
_DEEPEVAL = ("retrieval_context", "actual_output", "expected_output")
_ROWS_SEARCHED = 5
_DEEPEST_PATH = 5


def other_role(name: str, beside: Sequence[str] = ()) -> str | None:
    """The role of a folded name. FastGPT's `a` is the ground truth only beside its `q`."""
    if name == "a" and "q" in beside:
        return "ground_truth"
    return next((role for role, pattern in _OTHER_ROLES.items() if pattern.fullmatch(name)), None)


def may_be_gold(name: str) -> bool:
    """Whether a folded name suggests what is expected of an app, and so not what the app gave."""
    return bool(_MAYBE_GOLD.match(name)) or other_role(name) == "ground_truth"


def column_names(role: str) -> Sequence[str]:
    """The names that are recognised for a role, in any letter case."""
    return _NAMES.get(role, ())


_ROLES = {folded(name): role for role, names in _NAMES.items() for name in names}


def role_of(name: str, *, loosely: bool = False) -> str | None:
    """The role that a column's name suggests. `loosely` takes other tools' names too."""
    return _ROLES.get(folded(name)) or (other_role(folded(name)) if loosely else None)


def roles_among(names: Iterable[object], mapped: Mapping[str, str], *, loosely: bool = False) -> set[str]:
    """The roles that these names would fill as a header. `loosely` takes other tools' names too."""
    known = _ROLES | {folded(column): role for role, column in mapped.items()} if mapped else _ROLES
    texts = [name for name in names if isinstance(name, str)]
    roles = {role for name in texts if (role := known.get(folded(name)))}
    return roles | {role for role, _, _ in _other_matches(texts)} if loosely else roles


def other_columns(table: Table, roles: Mapping[str, str]) -> dict[str, str]:
    """For each role that is still open, the one column that has another tool's name for it."""
    found: dict[str, dict[int, list[str]]] = {}
    for role, rank, column in _other_matches(table.columns):
        if role not in roles and column not in roles.values():
            found.setdefault(role, {}).setdefault(rank, []).append(column)
    best = {role: ranks[min(ranks)] for role, ranks in found.items()}
    return {role: columns[0] for role, columns in best.items() if len(columns) == 1}


def _other_matches(columns: Sequence[str]) -> Iterator[tuple[str, int, str]]:
    """Each role with a column that may fill it. The column of the lowest rank is the likeliest."""
    names = [folded(column) for column in columns]
    for column, name in zip(columns, names, strict=True):
        for rank, prefix in enumerate(PREFIXES):
            if not name.startswith(prefix):
                continue
            rest = name.removeprefix(prefix)
            role = (_ROLES.get(rest) if prefix else None) or other_role(rest, names)
            # An id or a document's name would change the ids and weights of a suite that has neither.
            if role and (role not in ("sample_id", "doc_name") or "question" not in map(_ROLES.get, names)):
                yield role, 2 * rank + (rest in LAST_RESORTS), column


def find_roles(table: Table, mapped: Mapping[str, str], online: bool) -> dict[str, str]:
    """The column, or dotted path, for each role that is mapped or has one of its usual names."""
    wanted = [role for role in _NAMES if not (online and role in APP_ROLES)]
    roles = {role: _mapped_column(table, role, name) for role, name in mapped.items() if role in wanted}
    if history := mapped.get("history") or (
        table.is_ours and HISTORY_COLUMN in table.columns and HISTORY_COLUMN
    ):
        roles["history"] = _mapped_column(table, "history", history)
    if "steps" in mapped and not online:
        roles["steps"] = _mapped_column(table, "steps", mapped["steps"])
    for one, other in combinations(_COMPARED, 2):
        if one in roles and roles[one] == roles.get(other):
            raise FileProblem(
                f"dataset.columns gives {roles[one]!r} as both {one} and {other}, so it would be "
                "judged against itself.",
                remedy="Give each its own column.",
                setting="dataset.columns",
            )
    free = [column for column in table.columns if column not in roles.values()]
    if set(map(folded, _DEEPEVAL)) & set(map(folded, table.columns)):
        # DeepEval's `context` is the ideal one, not what was retrieved.
        free = [column for column in free if folded(column) != "context"]
    for role in (role for role in wanted if role not in roles):
        found = [c for c in free if (c == role if table.is_ours else _ROLES.get(folded(c)) == role)]
        if len(found) > 1:
            raise FileProblem(
                f"the columns {' and '.join(map(repr, found))} could each be the {role}.",
                remedy=f"Choose one in dataset.columns, as in `dataset: {{path: FILE, columns: {{{role}: "
                f"{found[-1]}}}}}`.",
                setting="dataset.columns",
            )
        if found:
            roles[role] = found[0]
    return roles


def no_question(table: Table) -> FileProblem:
    remedy = (
        f"Name one {', '.join(_NAMES['question'])}; or map yours in dataset.columns, as "
        "in `dataset: {path: FILE, columns: {question: NAME}}`."
    )
    cells = (cell for row in table.rows[:_ROWS_SEARCHED] for cell in row.cells.items())
    texts = {path: text for column, cell in cells for path, text in _nested_texts(cell, column)}
    if any("." in path and path not in table.columns for path in texts):
        fitting = ", ".join(f"{role}: {path}" for role, path in _fitting_paths(texts).items())
        remedy = f"These paths fit: `dataset: {{path: FILE, columns: {{{fitting}}}}}`. " * bool(fitting)
        remedy += "If that answer is the right one, name it as ground_truth. " * ("answer: " in fitting)
        remedy += f"dataset.columns can name any of {clip(', '.join(texts), 600)}."
    return FileProblem(
        Message("no column holds the question. Found: {0}.", clip(", ".join(table.columns), 300)),
        remedy=remedy,
        setting="dataset.columns",
    )


def _nested_texts(cell: object, path: str) -> Iterator[tuple[str, str]]:
    """The path to each text or list of texts in a cell, with the text. A list's first item stands for all."""
    value = decoded(cell)
    is_passages = role_of(path.rpartition(".")[2], loosely=True) == "contexts"
    if (
        isinstance(value, list)
        and value
        and (is_passages or isinstance(value[0], str) or is_message(value[0]))
    ):
        yield path, "?" if is_message(value[0]) else ""
    elif isinstance(value, dict | list) and path.count(".") < _DEEPEST_PATH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
            yield from _nested_texts(item, f"{path}.{key}")
    elif isinstance(value, str):
        yield path, value


def _fitting_paths(texts: Mapping[str, str]) -> dict[str, str]:
    """For each role, the first path that has one of its names. Failing that, a question ends like one."""
    found: dict[str, str] = {}
    for path in texts:
        *outer, _ = steps = path.split(".")
        role = next(filter(None, (role_of(step, loosely=True) for step in reversed(steps))), None)
        if role == "answer" and any(may_be_gold(folded(step)) for step in outer):
            role = "ground_truth"
        if role in _COMPARED:
            found.setdefault(role, path)
    asking = (path for path, text in texts.items() if text.rstrip().endswith(("?", "？")))
    question = found.get("question") or next(asking, None)
    return (
        {"question": question} | {role: path for role, path in found.items() if path != question}
        if question
        else {}
    )


def _mapped_column(table: Table, role: str, name: str) -> str:
    if name in table.columns:
        return name
    values = [lookup(row.cells, name) for row in table.rows if not row.problem]
    if any(map(is_found, values)) or all(value == [] for value in values):
        return name
    alike = [column for column in table.columns if folded(column) == folded(name)]
    if len(alike) == 1 and not re.search(r"\.\d+$", name):
        return alike[0]
    nested = [
        f"{column}.{key}"
        for column, value in table.rows[0].cells.items()
        for item in (value[:1] if isinstance(value, list) else [value])
        if isinstance(item, dict)
        for key in item
    ]
    raise FileProblem(
        f"dataset.columns.{role} names {name!r}, which is not a column.",
        remedy=suggest(name, [clip(column, 60) for column in (*table.columns, *nested)]),
        setting="dataset.columns",
    )


def metadata_names(table: Table, roles: Mapping[str, str], metric_names: Collection[str]) -> dict[str, str]:
    """The name under which each other column is carried into the results."""
    reserved = {*SAMPLE_COLUMNS, *SOURCE_COLUMNS, *RESULT_COLUMNS, *metric_names}
    others = [c for c in table.columns if c not in roles.values() and not _is_filler(table, c)]
    taken = reserved | set(others)
    names = {}
    for column in others:
        name = column
        while column in reserved and name in taken:
            name = f"input.{name}"
        taken.add(name)
        names[column] = name
    return names


def _is_filler(table: Table, column: str) -> bool:
    """Whether a column has no name, and is empty or holds the row numbers that pandas writes first."""
    if not re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_0__", column):
        return False
    values = (str(row.cells.get(column) or "") for row in table.rows if not row.problem)
    is_index = column.startswith(("Unnamed: 0", "__"))
    return all(not value or (is_index and value.isdigit()) for value in values)
