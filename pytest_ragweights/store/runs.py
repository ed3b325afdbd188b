"""A run's folder: storing a run, and reading it back."""

import json
import subprocess
from pathlib import Path
from typing import Any

from msgspec import DecodeError
from pydantic import ValidationError

from ..core.errors import InputError, Message
from ..core.results import RUN_FORMAT, Run
from ..core.util.files import write_atomically
from .migrations import migrated_head, migrated_run, read_result

RUN_FILE = "run.json"
EVIDENCE_FILE = "evidence.jsonl"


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
    file = path / RUN_FILE if path.is_dir() else path
    try:
        head = json.loads(file.read_bytes())
        found: Any = head.get("format") if isinstance(head, dict) else None
        if found not in range(1, RUN_FORMAT + 1):
            raise InputError(
                f"has format {found!r}; this release reads runs up to format {RUN_FORMAT}.",
                file=file,
                remedy="Give a run's folder, or upgrade pytest-ragweights.",
            )
        run = Run.model_validate(migrated_head(head))
        if not with_samples:
            return run
        file = file.with_name(EVIDENCE_FILE)
        with file.open("rb") as lines:
            samples = tuple(read_result(line, found) for line in lines if line.strip())
    except OSError as error:
        raise InputError(
            f"cannot be read: {error.strerror}.", file=file, remedy="Give a run's folder."
        ) from None
    except (ValidationError, DecodeError, json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(
            Message("is damaged, or is not a run's file."), file=file, remedy="Run the scenario again."
        ) from None
    expected = run.counts.valid_samples + run.counts.invalid_samples
    if len(samples) != expected:
        raise InputError(
            f"has {len(samples)} of {expected} samples.", file=file, remedy="Run the scenario again."
        )
    return migrated_run(run.model_copy(update={"samples": samples}), found)
