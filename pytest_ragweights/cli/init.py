"""`ragweights init DATASET`: write a first scenario for a dataset."""

import argparse
import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from ..core.errors import InputError, shown, suggest
from ..core.samples import Dataset
from ..core.scenario import Role, Scenario
from ..core.util.files import save_file
from ..core.util.text import clip, counted
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.expectations.columns import expectation_of, folded
from ..metrics.expectations.reading import ExpectationReader
from ..metrics.outcomes import APP_PARTS, has
from ..metrics.retrieval import is_traceable
from ..project.datasets import load_dataset
from ..project.datasets.arranging import ROW_PER_CONTEXT_NOTE
from ..project.datasets.columns import may_be_gold, role_of
from ..project.discovery import SUFFIXES
from ..run.fit import check_expectations, check_fit
from .app_probe import adapter_for, needed_keys
from .init_scenario import (
    as_yaml,
    checked_scenario,
    judge_lines,
    next_steps,
    on_one_line,
    refuse_existing,
    replace_judge,
)

# The first group of which the dataset can serve any metric is written. None of them needs a key.
_METRIC_GROUPS = (
    ("faithfulness", "context_recall", "context_precision", "factual_correctness"),
    ("quote_recall", "hit_rate", "mrr"),
)
_FLAGS = {
    "dataset.columns": "--column ROLE=NAME",
    "dataset.sheet": "--sheet NAME",
    "dataset.encoding": "--encoding NAME",
}
_MOST_PROBLEMS_SHOWN = 3
_GATE = """
# Thresholds decide until you store a baseline with --rag-update-baseline. Then only a fall fails.
fail_on: regression
"""
_THRESHOLDS = """# The defaults, for each sample and for the mean over all:
# thresholds: {sample: {weighted_score: 0.5}, scenario: {weighted_score: 0.7}}
"""
# A wrong answer that is faithful to good contexts scores 1 on every other metric, and would pass on the mean.
_THRESHOLDS_WITH_TRUTH = """thresholds:
  sample: {factual_correctness: 0.1}  # an answer that has next to nothing of its ground truth fails
# weighted_score has defaults: 0.5 under `sample`, and 0.7 under `scenario`, for the mean over all.
"""

# In a benchmark these hold the right answers, and the app's stand beside them as `prediction`.
_AMBIGUOUS_ANSWERS = ("answer", "答案")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset",
        metavar="DATASET",
        type=Path,
        help="a CSV, XLSX, JSON or Parquet file, or a folder of documents",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=Path, help="by default scenarios/<the dataset's name>.yaml"
    )
    parser.add_argument(
        "--column",
        metavar="ROLE=NAME",
        type=_role_and_column,
        action="append",
        default=[],
        help="the column for a role, such as question=Frage; repeatable",
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8")
    parser.add_argument(
        "--app", metavar="MODULE:FUNCTION", help="the app to ask: a function, or an endpoint's URL"
    )
    parser.add_argument(
        "--judge-model", metavar="NAME", help="an LLM judge; by default the keyless `lexical`"
    )


def run(args: argparse.Namespace) -> int:
    is_folder = args.dataset.is_dir()
    name = (args.dataset.resolve().name or "documents") if is_folder else args.dataset.stem
    file = (args.output or Path("scenarios", f"{name}.yaml")).resolve()
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"--output: {shown(file)} is not a scenario's name. End it in .yaml.")
    if args.judge_model and file.is_file() and replace_judge(file, args.judge_model):
        print(f"Named the judge in {shown(file)}", *next_steps(args, file), sep="\n")
        return 0
    if is_folder:
        from . import init_folder

        return init_folder.run(args, file)
    if not args.dataset.is_file():
        raise InputError(
            f"{shown(args.dataset)} is not a file.",
            file=args.dataset,
            remedy="Give the path of a dataset, or of a folder of documents.",
        )
    source, dataset = _with_implied_keys(_source(args, file), file)
    fitting = [name for name in BUILTIN_METRICS if _fits(name, dataset, online=bool(args.app))]
    metrics = next(
        filter(None, ([name for name in group if name in fitting] for group in _METRIC_GROUPS)), []
    )
    if not metrics and not _expecting_columns(dataset):
        raise InputError(_nothing_fits(dataset), file=args.dataset)
    others = [name for name in fitting if name not in metrics]
    text = _scenario_text(source, dataset, metrics, others, args.judge_model)
    scenario = checked_scenario(text, file)
    check_fit(scenario, dataset, [BUILTIN_METRICS[name] for name in metrics])
    check_expectations(scenario, dataset, ExpectationReader(scenario))
    findings = _findings(dataset, metrics, online=bool(args.app))
    refuse_existing(file)
    if args.app:
        keys, seen = needed_keys(scenario, dataset)
        source["app_adapter"] |= keys
        text, findings = _scenario_text(source, dataset, metrics, others, args.judge_model), findings + seen
    save_file(file, text)
    print(f"Wrote {shown(file)}", *findings, sep="\n  ")
    is_judged = any(BUILTIN_METRICS[name].is_judged for name in metrics)
    print(*next_steps(args, file, is_judged), sep="\n")
    return 0


def _role_and_column(text: str) -> tuple[str, str]:
    role, _, column = text.partition("=")
    if role not in get_args(Role) or not column:
        raise argparse.ArgumentTypeError(f"{text!r} is not ROLE=NAME. {suggest(role, get_args(Role))}")
    return role, column


def _source(args: argparse.Namespace, file: Path) -> dict[str, Any]:
    """The scenario's keys that say where the samples come from."""
    # Only the folder is resolved: a dataset that is a link keeps its own name and suffix.
    path = Path(os.path.relpath(args.dataset.parent.resolve() / args.dataset.name, file.parent)).as_posix()
    options = {"columns": dict(args.column), "sheet": args.sheet, "encoding": args.encoding}
    source: dict[str, Any] = {"dataset": {"path": path} | {key: v for key, v in options.items() if v}}
    if args.app:
        source |= {"mode": "online", "app_adapter": adapter_for(args.app)}
    return source


def _with_implied_keys(source: dict[str, Any], file: Path) -> tuple[dict[str, Any], Dataset]:
    """The source, with the keys that its rows imply, and its samples."""

    def read(keys: dict[str, Any]) -> Dataset:
        return _read(checked_scenario(as_yaml(keys | {"metrics": ["faithfulness"]}), file))

    dataset = read(source)
    if (keys := _implied_keys(source["dataset"], dataset)) != source["dataset"]:
        source = source | {"dataset": keys}
        dataset = read(source)
    return source, dataset


def _read(scenario: Scenario) -> Dataset:
    try:
        dataset = load_dataset(scenario, BUILTIN_METRICS)
    except InputError as error:
        if flag := _FLAGS.get(error.setting):
            raise error.replace(remedy=f"{error.remedy}\nWith init, {error.setting} is {flag}.") from None
        raise
    if all(sample.problem for sample in dataset.samples):
        raise InputError(f"no row can be used. The first: {dataset.samples[0].problem}")
    return dataset


def _fits(name: str, dataset: Dataset, online: bool) -> bool:
    needs = BUILTIN_METRICS[name].needs
    if "source" in needs and not any(map(is_traceable, dataset.samples)):
        return False
    return all(online and need in APP_PARTS for need in _lacking(dataset, needs))


def _lacking(dataset: Dataset, parts: Iterable[str]) -> list[str]:
    return [part for part in parts if not any(has(sample, part) for sample in dataset.samples)]


def _nothing_fits(dataset: Dataset) -> str:
    lacking = _lacking(dataset, APP_PARTS)
    problem = f"no row has {' or '.join(lacking)}, so there is nothing to judge without a key."
    return "\n".join([problem, *_ways_to_an_answer(dataset, lacking)])


def _scenario_text(
    source: dict[str, Any], dataset: Dataset, metrics: list[str], others: list[str], judge: str | None
) -> str:
    lines = [as_yaml(source).rstrip()]
    if "app_adapter" in source:
        lines.append(
            '# The app returns {"answer": text, "contexts": [text]}, or with `traces` only the text.'
        )
        lines.append("# The types: python, fixture, http, openai, dify, ragflow.")
    if "app_adapter" in source and any(sample.history for sample in dataset.samples):
        lines.append(
            '# It also takes `history`, the earlier turns: [{"role": "user", "content": text}, ...].'
        )
    if not metrics:
        return "\n".join(
            [*lines, "# With no metrics, a row scores the share of its expectations that is met.", _GATE, ""]
        )
    lines += ["", judge_lines(judge), f"metrics: [{', '.join(metrics)}]"]
    for label, names in (
        ("These also fit the dataset", [name for name in others if not _embeds(name)]),
        ("With an LLM and an embedding_model", [name for name in others if _embeds(name)]),
    ):
        lines += [f"# {label}: {', '.join(names)}"] if names else []
    has_truth = "factual_correctness" in metrics
    if has_truth and len(metrics) > 2:
        lines.append(
            "# Only factual_correctness compares the answer with the ground truth, so it weighs half."
        )
        lines.append(f"metric_weights: {{factual_correctness: {len(metrics) - 1}}}")
    else:
        lines.append(f"# metric_weights: {{{metrics[0]}: 2}}")
    document = next((sample.doc_name for sample in dataset.samples if sample.doc_name), "")
    if document and document.isprintable():
        lines.append(f"# doc_weights: {on_one_line({document: 2})}")
    return "\n".join([*lines, _GATE, _THRESHOLDS_WITH_TRUTH if has_truth else _THRESHOLDS])


def _expecting_columns(dataset: Dataset) -> list[str]:
    columns = (name for sample in dataset.samples for name, cell in sample.metadata.items() if cell.strip())
    return [name for name in dict.fromkeys(columns) if expectation_of(name)]


def _embeds(name: str) -> bool:
    return "embeddings" in BUILTIN_METRICS[name].uses


def _findings(dataset: Dataset, metrics: list[str], online: bool) -> list[str]:
    columns = (
        role if role == name else f"{role} ({clip(name, 60)})" for role, name in dataset.columns.items()
    )
    lines = [f"{counted(len(dataset.samples), 'sample')}, with {', '.join(columns)}"]
    if metrics:
        lines.append(f"metrics: {', '.join(metrics)}")
    if expecting := _expecting_columns(dataset):
        lines.append(f"expectations: {clip(', '.join(expecting), 300)}")
    wanted = ("ground_truth", "doc_name") if online else (*APP_PARTS, "ground_truth", "doc_name")
    if lacking := _lacking(dataset, wanted):
        lines.append(f"no row has: {', '.join(lacking)}")
    if others := [name for name in _other_columns(dataset) if name not in expecting]:
        lines.append(f"kept as metadata: {clip(', '.join(others), 300)}")
    if role := next((role for role in lacking if _candidates(dataset, role)), None):
        lines.append(f"to use one of those, add under `dataset:` in the file: columns: {{{role}: NAME}}")
    lines += dataset.notes
    problems = [sample.problem for sample in dataset.samples if sample.problem]
    if problems:
        lines.append(f"{counted(len(problems), 'unusable row')}, which the run will report as errors:")
    return lines + [f"  {problem}" for problem in problems[:_MOST_PROBLEMS_SHOWN]]


def _implied_keys(keys: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """The keys under `dataset`, with those that its layout calls for. A run never assumes these."""
    columns = keys.get("columns", {})
    if any(note.endswith(ROW_PER_CONTEXT_NOTE) for note in dataset.notes):
        keys = keys | {"row_per_context": True}
    answer = dataset.columns.get("answer", "")
    outputs = [name for name in _other_columns(dataset) if role_of(name, loosely=True) == "answer"]
    is_open = "answer" not in columns and "ground_truth" not in dataset.columns
    if is_open and folded(answer) in _AMBIGUOUS_ANSWERS and len(outputs) == 1:
        keys = keys | {"columns": columns | {"answer": outputs[0], "ground_truth": answer}}
    return keys


def _other_columns(dataset: Dataset) -> list[str]:
    """The columns that fill no role, by their names in the file."""
    return [name.removeprefix("input.") for name in dataset.samples[0].metadata]


def _candidates(dataset: Dataset, role: str) -> list[str]:
    """The other columns that could fill a role. What is expected of an app is never offered as its output."""
    others = _other_columns(dataset)
    if role in ("answer", "contexts"):
        return [name for name in others if not may_be_gold(folded(name))]
    return others


def _ways_to_an_answer(dataset: Dataset, lacking: list[str]) -> list[str]:
    """What to do about a dataset that lacks the app's answers or contexts."""
    ask = "To ask your app each question, add --app myapp.rag:answer (a function in myapp/rag.py)."
    gold = [name for name in _other_columns(dataset) if may_be_gold(folded(name))]
    if truth := dataset.columns.get("ground_truth"):
        ask += f" Its answers are then compared with {truth!r}, which is the ground truth."
    elif column := dataset.columns.get("answer") if "answer" not in lacking else next(iter(gold), None):
        flag = shlex.quote(f"ground_truth={column}")
        ask += f" If {column!r} holds the right answers, also add --column {flag}."
    if others := clip(", ".join(_candidates(dataset, lacking[0])), 300):
        return [
            ask,
            f"If another column ({others}) holds what your app gave, add --column {lacking[0]}=NAME.",
        ]
    return [ask]
