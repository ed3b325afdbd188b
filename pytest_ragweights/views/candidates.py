"""Stored runs as candidates for a ranking, each named by the settings in which it differs from the others."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..compare.baselines import why_not_whole
from ..compare.ranking import Candidate, Ranked, rank
from ..core.errors import InputError
from ..core.results import Run
from ..core.util.text import clip
from ..project.sweep_settings import ENV, MAX_VARIANTS
from ..project.yaml_file import read_yaml, typed
from ..review.comparing import under_same_overrules
from .folder import SNAPSHOT_FILE

_MOST_KEYS = 8  # runs of unrelated scenarios differ in everything
# These change neither the answers nor the scores.
_NOT_SETTINGS = (
    *("scenario_name", "output_dir", "thresholds", "budgets", "known_failures", "must_pass", "fail_on"),
    *("regression", "optimization_advisor", "generation", "dataset.samples"),
)


def candidate(settings: dict[str, Any], run: Run, folder: Path) -> Candidate:
    error = why_not_whole(run)
    if error and (first := next((result.error for result in run.samples if result.error), "")):
        error = (
            f"{run.counts.invalid_samples:,} of {run.total_samples:,} samples could not be scored: {first}"
        )
    elif not error and run.weighted_score is None:
        error = "no sample was scored."
    return Candidate(settings, run, str(folder), clip(error, 1000))


def rank_stored(stored: Sequence[tuple[Run, Path]], alpha: float, overrules: Path | None) -> Ranked:
    """Rank runs, each given with its folder, under the overrules in this file or else the last run's."""
    seen = set()
    for run, folder in stored:
        if run.run_id in seen:
            raise InputError(f"the run {run.run_id} is given twice.", file=folder, remedy="Give each once.")
        seen.add(run.run_id)
    written = [_settings(folder) | run.settings for run, folder in stored]
    swept = [key for run, _ in stored for key in run.settings]
    others = [key for found in written for key in found if not any(_is_under(key, name) for name in swept)]
    keys = [key for key in dict.fromkeys([*swept, *others]) if _differs(key, written, key in swept)]
    keys = keys[: max(_MOST_KEYS, len(set(swept)))]
    runs = under_same_overrules([run for run, _ in stored], overrules)
    candidates = [
        candidate({key: found[key] for key in keys if key in found}, run, folder)
        for found, run, (_, folder) in zip(written, runs, stored, strict=True)
    ]
    return rank(", ".join(dict.fromkeys(run.scenario_name for run, _ in stored)), candidates, alpha)


def check_count(runs: int) -> None:
    if not 2 <= runs <= MAX_VARIANTS:
        raise InputError(f"a comparison takes 2 to {MAX_VARIANTS} runs, not {runs:,}.")


def _differs(key: str, written: Sequence[dict[str, Any]], is_swept: bool) -> bool:
    # Another release's snapshot lacks some keys. Only an app's own are missing because someone left them out.
    may_be_absent = is_swept or key.startswith((ENV, "app_adapter.", "metric_weights.", "doc_weights."))
    return len({json.dumps(found.get(key)) for found in written if may_be_absent or key in found}) > 1


def _settings(folder: Path) -> dict[str, Any]:
    try:
        return dict(_flat(typed(read_yaml(folder / SNAPSHOT_FILE).data), ""))
    except InputError:
        return {}  # the run's id still names it


def _flat(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if key in _NOT_SETTINGS:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flat(item, f"{key}.{name}" if key else name)
    elif key == "dataset.path":  # it starts from the run's folder
        yield key, re.sub(r"^(\.\./)+", "", str(value))
    elif key:  # a snapshot has 120 for a default, and 120.0 for the same value as written
        yield key, int(value) if isinstance(value, float) and value.is_integer() else value


def _is_under(key: str, other: str) -> bool:
    return f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.")
