"""A run's folder: storing a run, and reading it back."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any

from msgspec import DecodeError
from pydantic import Field, ValidationError

from ..compare.baselines import as_baseline, whole
from ..core.baseline import Baseline
from ..core.errors import InputError, Message
from ..core.frozen import Frozen
from ..core.results import RUN_FORMAT, Run, RunStatus, SampleResult
from ..core.util.files import write_atomically
from .migrations import migrated_head, migrated_run, read_result

RUN_FILE = "run.json"
EVIDENCE_FILE = "evidence.jsonl"

_BUFFER_BYTES = 2**20  # a line is longer than the usual buffer


def git_commit(folder: Path) -> str | None:
    try:
        found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return found.stdout.decode().strip() if found.returncode == 0 else None


def store_run(run: Run, folder: Path) -> None:
    """Write the run. run.json comes last, so that a folder which has it can be read."""
    write_atomically(folder / EVIDENCE_FILE, (r.model_dump_json() + "\n" for r in run.samples))
    head = {"format": run.format} | run.model_dump(mode="json", exclude={"samples"})
    write_atomically(folder / RUN_FILE, json.dumps(head, ensure_ascii=False, indent=2) + "\n")


def read_run(path: Path, *, with_samples: bool = True) -> Run:
    """Read a run from its folder, or from its run.json."""
    run, found = _read_head(path)
    if not with_samples:
        return run
    return migrated_run(run.model_copy(update={"samples": tuple(_read_results(path, run, found))}), found)


class RunLabel(Frozen):
    """What tells one stored run from another. The rest of run.json can have many megabytes."""

    run_id: str
    scenario_name: str
    scenario_file: str
    started_at: datetime
    status: RunStatus
    settings: dict[str, Any] = Field(default_factory=dict)


def read_label(file: Path) -> RunLabel:
    with _reading(file):
        return RunLabel.model_validate_json(file.read_text("utf-8-sig"))


def read_scores(path: Path) -> Baseline:
    """A run as the earlier side of a comparison, which keeps none of its evidence in memory."""
    run, found = _read_head(path)
    return as_baseline(whole(run), _read_results(path, run, found))


def _read_head(path: Path) -> tuple[Run, int]:
    """The run without its samples, and the format that it is stored in."""
    file = path / RUN_FILE if path.is_dir() else path
    with _reading(file):
        head = json.loads(file.read_bytes())
        found: Any = head.get("format") if isinstance(head, dict) else None
        if found not in range(1, RUN_FORMAT + 1):
            raise InputError(
                f"has format {found!r}; this release reads runs up to format {RUN_FORMAT}.",
                file=file,
                remedy="Give a run's folder, or upgrade pytest-ragweights.",
            )
        return Run.model_validate(migrated_head(head)), found


def _read_results(path: Path, run: Run, found: int) -> Iterator[SampleResult]:
    file, count = (path if path.is_dir() else path.parent) / EVIDENCE_FILE, 0
    with _reading(file), file.open("rb", buffering=_BUFFER_BYTES) as lines:
        for line in filterfalse(bytes.isspace, lines):
            count += 1
            yield read_result(line, found)
    if count != (expected := run.counts.valid_samples + run.counts.invalid_samples):
        raise InputError(f"has {count} of {expected} samples.", file=file, remedy="Run the scenario again.")


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be read: {error.strerror}.", file=file, remedy="Give a run's folder."
        ) from None
    except (ValidationError, DecodeError, json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(
            Message("is damaged, or is not a run's file."), file=file, remedy="Run the scenario again."
        ) from None
