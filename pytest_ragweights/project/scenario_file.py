"""Loading a scenario from its YAML file."""

import os
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import InputError, Message, suggest
from ..core.results import WEIGHTED_SCORE
from ..core.scenario import KeyPath, Scenario, place_of
from ..core.util.json_data import field
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.expectations.columns import expectation_of, key_of
from ..metrics.expectations.reading import ExpectationReader
from ..metrics.rubric import Rubric
from ..metrics.thresholds import named_scores
from .validation import validate
from .yaml_file import Document, as_text, read_yaml, typed

# Sections that mean the same left empty, as when every line under them is commented out.
MAY_BE_EMPTY = (
    *("metric_weights", "doc_weights", "thresholds", "known_failures", "regression", "judge", "embeddings"),
    *("sample", "scenario", "docs", "columns", "extra_body", "budgets", "must_pass", "expect", "rubrics"),
    "groups",
)
_SECTIONS = ("thresholds", "dataset", "judge", "embeddings", "generation")


def load_scenario(path: str | os.PathLike[str], *, extra_metrics: Iterable[str] = ()) -> Scenario:
    """Read and check a scenario, without opening its dataset. `extra_metrics` names custom metrics."""
    file = Path(os.path.abspath(path))  # noqa: PTH100 - a linked scenario's paths start beside the link
    return build_scenario(read_yaml(file), file, [*BUILTIN_METRICS, *extra_metrics])


def load_without_conftests(path: Path) -> Scenario:
    """Load a scenario and take any name for a metric, since only conftests know the custom ones."""
    named = field(read_yaml(path).data, "metrics")
    return load_scenario(path, extra_metrics=map(str, named if isinstance(named, list) else ()))


def build_scenario(document: Document, file: Path, known_metrics: Collection[str]) -> Scenario:
    if not isinstance(document.data, dict):
        found = (
            "nothing" if document.data is None else "a list" if isinstance(document.data, list) else "text"
        )
        raise InputError(
            f"found {found}; a scenario is a mapping with at least `dataset: FILE` and "
            "`metrics: [NAME]`, each with an ASCII colon and a space after it.",
            file=file,
            line=1,
        )
    scenario = validate(Scenario, _plain(document.data), partial(place_of, file, document.lines))
    scenario._path, scenario._lines = file, document.lines
    _check_sections(scenario)
    ExpectationReader(scenario)  # it raises for a bad value
    _check_rubrics(scenario)
    unlisted = [name for name in scenario.rubrics if name not in scenario.metrics]
    scenario = scenario.model_copy(update={"metrics": (*scenario.metrics, *unlisted)})
    _check_metrics(scenario, [*known_metrics, *scenario.rubrics])
    dataset = scenario.dataset.model_copy(update={"path": _beside(file, scenario.dataset.path)})
    return scenario.model_copy(
        update={
            "scenario_name": scenario.scenario_name or file.stem,
            "dataset": dataset,
            "output_dir": _beside(file, scenario.output_dir),
        }
    )


def _plain(data: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """The YAML as plain data.

    Scalars stay text, for the model to convert, except where the content is free-form.
    """
    plain = {}
    for key, value in data.items():
        if value is None and key in MAY_BE_EMPTY:
            continue
        if key in ("app_adapter", "extra_body"):
            plain[key] = typed(value)
        elif key == "expect" and isinstance(value, dict):
            names = {name: key_of(str(name)) or name for name in value}
            plain[key] = {names[k]: typed(v) if names[k] == "json" else as_text(v) for k, v in value.items()}
        elif key in ("dataset", "samples") and isinstance(value, list):
            plain[key] = [_plain_row(row) for row in value]
        elif depth == 0 and key in _SECTIONS and isinstance(value, dict):
            plain[key] = _plain(value, 1)
        else:
            plain[key] = as_text(value)
    return plain


def _plain_row(row: Any) -> Any:
    """A sample as plain data. A JSON Schema in it keeps its numbers."""
    if not isinstance(row, dict):
        return as_text(row)
    return {k: typed(v) if expectation_of(str(k)) == "json" else as_text(v) for k, v in row.items()}


def _beside(file: Path, path: Path | None) -> Path | None:
    """A path from the scenario's folder. Backslashes are separators, so that a Windows path runs in CI."""
    if path is None:
        return None
    return Path(os.path.normpath(file.parent / os.path.expanduser(str(path).replace("\\", "/"))))  # noqa: PTH111


def _check_sections(scenario: Scenario) -> None:
    if (scenario.dataset.path is None) == (scenario.dataset.samples is None):
        raise scenario.error(("dataset",), "give either `path` or `samples`.")
    if scenario.mode == "online" and scenario.app_adapter is None:
        raise scenario.error(
            ("mode",),
            Message("online mode needs an `app_adapter` to ask."),
            remedy="Add one, or use offline.",
        )
    if scenario.mode == "offline" and scenario.app_adapter and "mode" not in scenario.model_fields_set:
        raise scenario.error(
            ("app_adapter",),
            "the app is asked only with `mode: online`.",
            remedy="Add that, or `mode: offline` for stored answers.",
        )


def _check_rubrics(scenario: Scenario) -> None:
    for name, sentence in scenario.rubrics.items():
        if not sentence.strip():
            raise scenario.error(("rubrics", name), "it is blank.", remedy="Say what the answer must do.")
        try:
            Rubric.of(name, sentence)
        except InputError as error:
            raise scenario.error(("rubrics", name), error.problem.partition(": ")[2]) from None


def _check_metrics(scenario: Scenario, known: Collection[str]) -> None:
    def require_known(keys: KeyPath, name: str, allowed: Collection[str]) -> None:
        if name not in allowed:
            problem = Message("unknown metric {0}.", repr(name))
            if name in known:
                problem = Message("this scenario does not run {0}.", repr(name))
            raise scenario.error(keys, problem, remedy=suggest(name, allowed))

    for index, name in enumerate(scenario.metrics):
        require_known(("metrics", index), name, known)
        if name in scenario.metrics[:index]:
            raise scenario.error(
                ("metrics", index), f"{name!r} is repeated.", remedy="Use metric_weights to stress it."
            )
    for name in scenario.metric_weights:
        require_known(("metric_weights", name), name, scenario.metrics)
    for keys, name in named_scores(scenario.thresholds):
        require_known(("thresholds", *keys), name, (WEIGHTED_SCORE, *scenario.metrics))
    if scenario.metrics and not any(scenario.metric_weights.get(name, 1) for name in scenario.metrics):
        raise scenario.error(
            ("metric_weights",),
            Message("every metric weighs 0."),
            remedy=Message("Give at least one a weight above 0."),
        )
