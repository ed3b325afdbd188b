"""What has changed in a scenario since one of its runs, other than its weights."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...core.results import Run, Setup
from ...core.samples import Sample
from ...core.scenario import Scenario
from ...metrics.language.reasoning import without_reasoning
from ...views.folder import SNAPSHOT_FILE
from .listing import ScenarioDetails

Inputs = tuple[str, Mapping[str, Any] | None]  # the digest of a run's rows, and its snapshot

_ONLY_IN_THE_SNAPSHOT = {"expect", "app_adapter"}
_FROM_THE_APP = {"answer", "contexts", "steps", "extra"}


def rows_digest(samples: Iterable[Sample], mode: str) -> str:
    """A digest of the rows as the dataset has them, in any order. A dataset and a run of it give the same."""
    # A problem names its file from the current folder, and its row's number.
    left_out = {"problem", "reasoning", *(_FROM_THE_APP if mode == "online" else ())}
    rows = sorted(without_reasoning(sample).model_dump_json(exclude=left_out) for sample in samples)
    return hashlib.sha256("\n".join(rows).encode()).hexdigest()


def snapshot_settings(scenario: Scenario) -> dict[str, Any]:
    return scenario.model_dump(mode="json", include=_ONLY_IN_THE_SNAPSHOT)


def changes_since(run: Run, inputs: Inputs, ready: ScenarioDetails) -> list[str]:
    """What has changed since the run, among: dataset, metrics, thresholds, judge, expectations, app."""
    digest, settings = inputs
    now = _rules(ready.setup)
    changes = ["dataset"] * (digest != ready.rows_digest)
    changes += [name for name, rules in _rules(run).items() if rules != now[name]]
    if settings is not None:
        changes += ["expectations"] * ((settings.get("expect") or {}) != ready.snapshot_settings["expect"])
        old, new = settings.get("app_adapter") or {}, ready.snapshot_settings["app_adapter"] or {}
        keys = old.keys() | {"static_kwargs"}  # an option that the snapshot lacks came after it
        changes += ["app"] * any(old.get(key) != new.get(key) for key in keys)
    moved = any(ready.setup.endpoints.get(key, url) != url for key, url in run.endpoints.items())
    return list(dict.fromkeys(changes + ["judge"] * moved + ["app"] * (run.mode != ready.setup.mode)))


def has_other_weights(run: Run, ready: ScenarioDetails) -> bool:
    weights, today = ({m.name: m.weight for m in setup.metrics} for setup in (run, ready.setup))
    is_reweighed = any(today.get(name, weight) != weight for name, weight in weights.items())
    return is_reweighed or run.doc_weights != ready.setup.doc_weights


def recorded_inputs(run: Run, folder: Path) -> Inputs:
    try:
        settings = yaml.safe_load((folder / SNAPSHOT_FILE).read_bytes())
    except (OSError, yaml.YAMLError):
        settings = None
    digest = rows_digest((result.sample for result in run.samples), run.mode)
    return digest, settings if isinstance(settings, dict) else None


def _rules(setup: Setup) -> dict[str, Any]:
    """The thresholds without their sources, which have line numbers that may move."""
    limits = setup.thresholds
    tables = {"sample": limits.sample, "scenario": limits.scenario, "budgets": setup.budgets} | {
        f"docs {name}": table for name, table in limits.docs.items()
    }
    values = {(scope, name): limit.value for scope, table in tables.items() for name, limit in table.items()}
    models = (setup.judge_model, setup.embedding_model, setup.judge_parameters, setup.embedding_parameters)
    return {
        "metrics": (set(setup.metric_names), setup.rubrics),
        "thresholds": (values, limits.coverage.value, setup.known_failures, setup.fail_on, setup.must_pass),
        "judge": (models, setup.judge_language, setup.judge_method, setup.keyless_version, setup.repeats),
    }
