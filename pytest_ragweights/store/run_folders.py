"""Which folder holds a scenario's runs. Two scenarios with one name must not share one."""

import hashlib
from pathlib import Path

from ..core.errors import InputError
from ..project.yaml_file import read_yaml
from .runs import RUN_FILE, read_label

SNAPSHOT_SUFFIX = ".snapshot.yaml"


def folder_apart(folder: Path, scenario_file: str) -> Path:
    """Where a scenario's runs go if `folder` belongs to another. `scenario_file` is from the rootdir."""
    digest = hashlib.sha256(scenario_file.encode(errors="replace")).hexdigest()[:6]
    return folder.with_name(f"{folder.name}-{digest}")


def owner_of(folder: Path, rootdir: Path) -> str | None:
    """The scenario file of the oldest run in this folder, among the files that still have its name."""
    ruled_out = set()
    for file in sorted(folder.glob(f"*/{RUN_FILE}")):
        try:
            scenario_file = read_label(file).scenario_file
        except InputError:
            continue
        if scenario_file not in ruled_out and _is_named(rootdir / scenario_file, folder.name):
            return scenario_file
        ruled_out.add(scenario_file)
    return None


def _is_named(scenario_file: Path, name: str) -> bool:
    if not scenario_file.is_file() or scenario_file.name.endswith(SNAPSHOT_SUFFIX):
        return False
    try:
        data = read_yaml(scenario_file).data
    except InputError:
        return True  # a typo in a file does not hand its runs to another
    own_name = isinstance(data, dict) and data.get("scenario_name")
    return str(own_name or scenario_file.stem).casefold() == name.casefold()
