"""Whether a dataset has what its scenario's metrics, keys and expectations need, found before any request."""

from collections.abc import Collection, Sequence

from ..core.errors import InputError, Message, shown, suggest
from ..core.expectations import JUDGED_EXPECTATIONS, WITHOUT_ANSWER, ExpectationName
from ..core.samples import SAMPLE_COLUMNS, Dataset, Sample
from ..core.scenario import Scenario
from ..generation import STAND_IN
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.expectations.actions import lack_of
from ..metrics.expectations.checks import stored_latency
from ..metrics.expectations.reading import ExpectationReader
from ..metrics.metric import Metric
from ..metrics.outcomes import APP_PARTS, LATENCY, has
from ..metrics.retrieval import is_traceable
from ..metrics.weights import matching_entry, resolve_weight
from ..models.spec import JudgeSpec
from ..project.datasets import dataset_location, row_location
from ..project.datasets.columns import column_names
from ..project.datasets.conversations import unmapped_history

_MOST_PROBLEMS = 10


def check_fit(scenario: Scenario, dataset: Dataset, metrics: Sequence[Metric]) -> list[str]:
    """Raise for what would make the run meaningless, and return warnings for the rest."""
    if all(sample.problem for sample in dataset.samples):
        raise scenario.error(("dataset",), f"no row can be used. The first: {dataset.samples[0].problem}")
    for index, metric in enumerate(metrics):
        if problem := _lack(scenario, dataset, metric):
            raise scenario.error(("metrics", index), Message("{0} {1}", metric.name, problem))
    names = [metric.name for metric in metrics]
    for index, name in enumerate(scenario.sparse_metrics):
        if name not in names:
            raise scenario.error(
                ("sparse_metrics", index), f"there is no metric {name!r}.", suggest(name, names)
            )
    _check_must_pass(scenario, dataset)
    _check_documents(scenario, dataset)
    _check_groups(scenario, dataset)
    return [
        *dataset.notes,
        *_check_known_failures(scenario, dataset),
        *_check_joined_contexts(scenario, dataset),
        *_check_history(scenario, dataset),
        *_check_stand_in(scenario),
    ]


def _lack(scenario: Scenario, dataset: Dataset, metric: Metric) -> str:
    where = shown(scenario.dataset.path) if scenario.dataset.path else "the dataset"
    is_offline = scenario.mode == "offline"
    for need in metric.needs:
        # An empty answer or contexts column is the app's failure, which is scored.
        if need in APP_PARTS:
            is_there = not is_offline or need in dataset.columns
        elif need == LATENCY and not is_offline:
            is_there = True
        else:
            is_there = any(has(sample, need) for sample in dataset.samples)
        if is_there:
            continue
        if need == "source":
            return f"needs doc_name or source_chunk_ids, and no row of {where} has either. Add one."
        if need == LATENCY:
            return f"needs the app's latency. Use `mode: online`, or give {where} a column named latency."
        if need in dataset.columns:
            return f"needs {need}, and the column {dataset.columns[need]!r} of {where} is empty. Fill it in."
        others = ", ".join(dict.fromkeys(name for sample in dataset.samples for name in sample.metadata))
        fix = f"Add a column named {need}"
        if need in SAMPLE_COLUMNS:
            fix = f"Name a column one of {', '.join(column_names(need))}; or set dataset.columns.{need}"
        unused = f" Its other columns: {others}." if others else ""
        return Message(
            "needs {0}, and {1} has no such column.{2}", need, where, f"{unused} {fix}; or remove the metric."
        )
    if is_offline and "source" in metric.needs and metric.name in BUILTIN_METRICS:
        retrieved = [sample for sample in dataset.samples if sample.contexts]
        if retrieved and not any(map(is_traceable, retrieved)):
            return (
                f"needs to know where each context came from, and {where} does not say. Give contexts as "
                "objects with doc_name or chunk_id, or add retrieved_doc_names or retrieved_chunk_ids."
            )
    return ""


def _check_documents(scenario: Scenario, dataset: Dataset) -> None:
    documents = dict.fromkeys(sample.doc_name for sample in dataset.samples)
    names = [name for name in documents if name]
    for name in scenario.thresholds.docs:
        if name not in documents:
            problem = f"no sample has the doc_name {name!r}. {suggest(name, names)}"
            raise scenario.error(("thresholds", "docs", name), problem)
    if not any(resolve_weight(scenario.doc_weights, name) for name in documents):
        raise scenario.error(
            ("doc_weights",), "every document weighs 0.", remedy="Give at least one a weight above 0."
        )
    for entry in scenario.doc_weights:
        if entry not in documents and not any(matching_entry([entry], name) for name in names):
            problem = f"no sample's doc_name matches {entry!r}. {suggest(entry, names)}"
            raise scenario.error(("doc_weights", entry), problem)


def _check_groups(scenario: Scenario, dataset: Dataset) -> None:
    for column in scenario.group_columns:
        keys = ("groups",) if column in scenario.groups else ("thresholds", "groups", column)
        values = {group[len(column) + 1 :] for s in dataset.samples for group in s.groups([column])}
        if not values:
            columns = {name: None for s in dataset.samples for name, cell in s.metadata.items() if cell}
            raise scenario.error(
                keys, f"no row has a value in a column {column!r}. {suggest(column, columns)}"
            )
        for value in scenario.thresholds.groups.get(column, ()):
            if value not in values:
                problem = f"no row has the {column} {value!r}. {suggest(value, sorted(values))}"
                raise scenario.error(("thresholds", "groups", column, value), problem)


def _check_must_pass(scenario: Scenario, dataset: Dataset) -> None:
    """Raise for a mistyped id, since the row that was meant would be excused without a word."""
    ids = dict.fromkeys(sample.sample_id for sample in dataset.samples)
    for index, name in enumerate(scenario.must_pass):
        if name not in ids:
            raise scenario.error(
                ("must_pass", index), f"no sample has the id {name!r}.", remedy=suggest(name, ids)
            )
        if name in scenario.known_failures:
            raise scenario.error(
                ("must_pass", index), f"{name!r} is in known_failures too.", remedy="Keep it in one."
            )


def _check_stand_in(scenario: Scenario) -> list[str]:
    target = str(dict(scenario.app_adapter or {}).get("target"))
    if scenario.mode == "offline" or target != STAND_IN:
        return []
    return [
        f"{scenario.place('app_adapter', 'target')}: app_adapter.target: a keyword search stands in for your "
        "app, so this run says nothing about the app. Name your own function here."
    ]


def _check_known_failures(scenario: Scenario, dataset: Dataset) -> list[str]:
    ids = dict.fromkeys(sample.sample_id for sample in dataset.samples)
    return [
        f"{scenario.place('known_failures', index)}: known_failures: no sample has the id {name!r}. "
        + suggest(name, ids)
        for index, name in enumerate(scenario.known_failures)
        if name not in ids
    ]


def _check_history(scenario: Scenario, dataset: Dataset) -> list[str]:
    if (column := unmapped_history(dataset)) is None:
        return []
    return [
        f"{scenario.place('dataset')}: dataset: the column {column!r} is only metadata, so each question "
        "reaches the app and the judge alone. If it holds the earlier turns of a conversation, map it: "
        f"`dataset: {{path: FILE, columns: {{history: {column}}}}}`."
    ]


def _check_joined_contexts(scenario: Scenario, dataset: Dataset) -> list[str]:
    """Warn of contexts joined with `|`, as DeepEval saves them.

    Tables hold that mark too, so splitting at it would be a guess. It raises where the guess moves a score.
    """
    is_deepevals = dataset.columns.get("contexts") == "retrieval_context"
    if not is_deepevals or any(len(sample.contexts) > 1 for sample in dataset.samples):
        return []
    if not any("|" in text for sample in dataset.samples for text in sample.context_texts):
        return []
    problem = "retrieval_context seems to hold passages joined with `|`, as DeepEval saves CSV."
    remedy = "Save the dataset as JSON or, if each cell is one passage, name the column contexts."
    if "context_precision" in scenario.metrics:
        raise scenario.error(("dataset",), f"{problem} That would flatter context_precision.", remedy=remedy)
    return [f"{scenario.place('dataset')}: dataset: {problem} Each cell is judged as one context. {remedy}"]


def check_expectations(
    scenario: Scenario, dataset: Dataset, reader: ExpectationReader
) -> frozenset[ExpectationName]:
    """The kinds of expectation in use. Raises InputError for each value that is bad."""
    where = dataset_location(scenario)
    try:
        reader.check_columns(dataset.samples)
    except InputError as error:
        raise error.replace(**where._asdict()) from None
    names: set[ExpectationName] = set()
    errors = []
    for index, sample in enumerate(dataset.samples):
        try:
            names.update(() if sample.problem else _names(scenario, sample, reader))
        except InputError as error:
            if dataset.row_numbers:
                number = dataset.row_numbers[index]
                where, error = (
                    row_location(scenario, number),
                    error.replace(place=f"row {number}: {error.place}"),
                )
            errors.append(error.replace(**where._asdict()))
            if len(errors) == _MOST_PROBLEMS:
                break
    if errors:
        raise errors[0].replace(others=tuple(errors[1:]))
    _check_parts(scenario, dataset, names)
    return frozenset(names)


def check_expectations_judge(
    scenario: Scenario, names: Collection[ExpectationName], judge: JudgeSpec
) -> None:
    if (judged := [name for name in JUDGED_EXPECTATIONS if name in names]) and judge.is_keyless:
        raise scenario.error(
            ("judge_model",),
            Message("{0} needs an LLM, and the judge is `{1}`.", f"expect_{judged[0]}", scenario.judge_model),
            remedy="Name a chat model as judge_model, or remove the expectation.",
        )


def _names(scenario: Scenario, sample: Sample, reader: ExpectationReader) -> Collection[ExpectationName]:
    expected = reader.of(sample)
    if "max_latency" in expected and scenario.mode == "offline":
        try:
            stored_latency(sample)
        except ValueError as error:
            remedy = "Give it one, or use `mode: online`."
            raise InputError(f"{error}.", place="expect_max_latency", remedy=remedy) from None
    for name in expected if scenario.mode == "offline" else ():
        if lack := lack_of(name, sample):
            raise InputError(f"{lack}.", place=f"expect_{name}")
    return expected


def _check_parts(scenario: Scenario, dataset: Dataset, names: Collection[ExpectationName]) -> None:
    if not scenario.metrics and not names and not all(sample.problem for sample in dataset.samples):
        raise scenario.error(
            ("metrics",),
            Message("there is none, and no row has an expectation, so nothing would be checked."),
            remedy="Add one, as in `metrics: [faithfulness]`, or a column such as expect_contains.",
        ).replace(setting="metrics")
    reading = sorted(set(names) - WITHOUT_ANSWER)
    if reading and scenario.mode == "offline" and "answer" not in dataset.columns:
        raise scenario.error(
            ("dataset",),
            f"expect_{reading[0]} needs the app's answers, and no column has them.",
            remedy="Name one answer, set dataset.columns.answer, or use `mode: online`.",
        )
    searching = sorted({"not_retrieved", "retrieval"} & set(names))
    has_passages = {"contexts", "retrieved_doc_names"} & dataset.columns.keys()
    has_steps = any(sample.steps is not None for sample in dataset.samples)
    if searching and scenario.mode == "offline" and not (has_passages or has_steps):
        raise scenario.error(
            ("dataset",),
            f"expect_{searching[0]} needs what the app retrieved, and no column has it.",
            remedy="Name one contexts, set dataset.columns.contexts, or use `mode: online`.",
        )
