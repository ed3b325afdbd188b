"""Telling scenarios, even misspelt or broken ones, from other YAML files."""

import difflib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from ..core.errors import InputError
from ..core.scenario import Scenario
from ..core.util.files import is_worth_entering
from ..metrics.builtin import BUILTIN_METRICS
from .yaml_file import read_yaml

SUFFIXES = (".yaml", ".yml")

_MISTYPED_SUFFIX = re.compile(r"\.(yalm|ymal|yam|yaml\.txt|yml\.txt)$", re.IGNORECASE)
_REQUIRED_KEYS = {"dataset", "metrics"}
# Other tools' files have `mode`, `thresholds` or `embedding_model` too, but hardly these.
_TELLING_KEYS = {"judge_model", "judge_language", "metric_weights", "doc_weights", "app_adapter"}
_KEY_AT_MARGIN = re.compile(r"""^(?:# ?|[-{] ?)?["']?([A-Za-z][\w-]*)["']?\s*[:：=]""", re.MULTILINE)
_SNIFFED_CHARACTERS = 20_000


def yaml_files(
    folder: Path, skipped_folders: Sequence[str] = (".*", "node_modules"), *, follow_links: bool = True
) -> Iterator[Path]:
    """Every file that may be a scenario, but for runs' snapshots and virtual environments' files."""
    for parent, folders, files in os.walk(folder, followlinks=follow_links):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not any(fnmatch(name, pattern) for pattern in skipped_folders)
            and is_worth_entering(here, name)
        )
        for name in sorted(files):
            is_yaml = name.lower().endswith(SUFFIXES) or _MISTYPED_SUFFIX.search(name)
            if is_yaml and not name.startswith(".") and not name.endswith(".snapshot.yaml"):
                yield here / name


def is_scenario(path: Path) -> bool:
    """Whether a YAML file is a scenario. A doubtful one counts, so that it fails and is not skipped."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_SNIFFED_CHARACTERS)
    except OSError:
        return True
    keys = set(_KEY_AT_MARGIN.findall(head))
    if _are_scenario_keys(keys) or _lists_our_metrics(head):
        return True
    try:
        data = read_yaml(path).data
    except InputError:
        return not keys  # with keys, all foreign, it is another tool's template or dialect
    return (isinstance(data, dict) and _are_scenario_keys(data)) or _holds_a_scenario(data)


def _holds_a_scenario(data: object) -> bool:
    """Whether the data holds a scenario, even in a list or under a key such as `scenario:`."""
    if isinstance(data, dict):
        return data.keys() >= _REQUIRED_KEYS or any(map(_holds_a_scenario, data.values()))
    return isinstance(data, list) and any(map(_holds_a_scenario, data))


def _are_scenario_keys(keys: Collection[str]) -> bool:
    ours = _meant(keys)
    if ours >= _REQUIRED_KEYS or ours & _TELLING_KEYS:
        return True
    return bool(ours & {*_REQUIRED_KEYS, "scenario_name"}) and 2 * len(ours) >= len(keys)


def _meant(keys: Collection[str]) -> set[str]:
    """The scenario keys that these keys match or misspell. `model` is not taken for `mode`."""
    ours = [key for key in Scenario.model_fields if key != "mode"]
    near = {found for key in keys for found in difflib.get_close_matches(key.lower(), ours, 1, 0.8)}
    return near | ({"mode"} & set(keys))


def _lists_our_metrics(text: str) -> bool:
    judged = "|".join(name for name, metric in BUILTIN_METRICS.items() if metric.ragas)
    return bool(re.search(rf"^\w+:\s*(\[\s*|-\s+)({judged})\b", text, re.MULTILINE))
