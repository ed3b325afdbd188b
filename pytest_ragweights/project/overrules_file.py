"""A scenario's overrules: JSON beside its file, with one block for each of the reviewers' decisions."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from ..core.errors import InputError, Location, Message, shown
from ..core.frozen import Frozen
from ..core.overrules import ReviewDecision, same_spacing
from ..core.util.files import read_start, save_file
from ..core.util.json_data import load_unique
from ..core.util.text import clip
from .discovery import SUFFIXES
from .validation import validate

OVERRULES_FORMAT = 1
OVERRULES_SUFFIX = ".overrules.json"
MAX_BYTES = 20 * 2**20

_LOCK_SECONDS = 30
_FIX = "Fix it by hand, or restore it from version control."


class _File(Frozen):
    model_config = ConfigDict(extra="forbid")

    format: int
    decisions: tuple[dict[str, Any], ...]


def overrules_path(scenario_file: Path) -> Path:
    return scenario_file.parent / (scenario_file.stem + OVERRULES_SUFFIX)


def read_decisions(path: Path) -> tuple[ReviewDecision, ...]:
    """The decisions in the file, or none if there is no such file."""
    if not os.path.lexists(path):
        return ()
    data = _read_json(path)
    found = data.get("format") if isinstance(data, dict) else None
    if found != OVERRULES_FORMAT:
        is_newer = isinstance(found, int) and found > OVERRULES_FORMAT
        raise InputError(
            f"has format {found!r}; this release reads overrules of format {OVERRULES_FORMAT}.",
            file=path,
            remedy="Upgrade pytest-ragweights." if is_newer else _FIX,
        )
    blocks = validate(_File, data, lambda _: Location(path)).decisions
    decisions = tuple(_decision(block, number, path) for number, block in enumerate(blocks, 1))
    _refuse_conflicts(decisions, path)
    return decisions


def write_decisions(path: Path, decisions: Iterable[ReviewDecision]) -> None:
    """Write the decisions in the order of their samples, so that two reviewers' changes seldom conflict."""
    ordered = sorted(decisions, key=lambda d: (d.sample_id, d.metric))
    data = {"format": OVERRULES_FORMAT, "decisions": [d.model_dump(exclude_defaults=True) for d in ordered]}
    content = (json.dumps(data, ensure_ascii=False, indent=2) + "\n").encode()
    if len(content) > MAX_BYTES:
        raise _too_large(path)
    save_file(path, content)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the file from reading it to writing it, so that no other process's decision is lost."""
    from filelock import SoftFileLock, Timeout  # unlike FileLock, it leaves no file behind

    target = path.resolve()
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(_LOCK_SECONDS)
    except Timeout:
        remedy = f"Try again. If nobody is saving one, delete {shown(Path(lock.lock_file))}."
        raise InputError("is locked by another review.", file=path, remedy=remedy) from None
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}.", file=path) from None
    try:
        yield
    finally:
        lock.release()


def orphan_warnings(scenario_file: Path) -> list[str]:
    """Warn of overrules that belong to no scenario, as after a rename."""
    own = overrules_path(scenario_file)
    if own.exists() or scenario_file.suffix.lower() not in SUFFIXES:
        return []
    files = sorted(own.parent.glob(f"*{OVERRULES_SUFFIX}"))
    owned = files and {overrules_path(f) for f in own.parent.iterdir() if f.suffix.lower() in SUFFIXES}
    return [
        f"{shown(file)} has no scenario, so its overrules apply to nothing. "
        f"If they belong to {shown(scenario_file)}, rename it to {own.name}."
        for file in files
        if file not in owned
    ]


def _decision(block: dict[str, Any], number: int, path: Path) -> ReviewDecision:
    try:
        return validate(ReviewDecision, block, lambda _: Location(path))
    except InputError as error:
        name = f"decision {number}, of sample {clip(str(block.get('sample_id')), 60)!r}"
        raise error.replace(place=": ".join(filter(None, (name, error.place))), others=()) from None


def _read_json(path: Path) -> Any:
    content = read_start(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise _too_large(path)
    try:
        return load_unique(content)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8.", file=path, remedy="Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        if error.doc.startswith(("<" * 7, "=" * 7, ">" * 7), error.pos):
            problem, remedy = "has the marks of a merge conflict.", "Keep the decisions of both sides."
        else:
            problem, remedy = Message("is not valid JSON: {0}.", error.msg), _FIX
        raise InputError(problem, file=path, line=error.lineno, remedy=remedy) from None
    except (ValueError, RecursionError) as error:
        raise InputError(Message("is damaged: {0}.", error), file=path, remedy=_FIX) from None


def _refuse_conflicts(decisions: Iterable[ReviewDecision], path: Path) -> None:
    """Raise for decisions that conflict.

    A metric of one answer may have one decision on its score, or one on each of some claims.
    """
    taken: dict[object, set[object]] = {}
    for number, d in enumerate(decisions, 1):
        claims = taken.setdefault((d.sample_id, d.metric, frozenset(d.read.items())), set())
        claim = (d.claim_of, same_spacing(d.claim)) if d.claim else None
        if claims and (claim is None or claim in claims or None in claims):
            raise InputError(
                f"{d.metric} of sample {d.sample_id!r} is decided twice, for the same answer.",
                file=path,
                place=f"decision {number}",
                remedy="Keep one of the two.",
            )
        claims.add(claim)


def _too_large(path: Path) -> InputError:
    return InputError(
        f"passes the limit of {MAX_BYTES >> 20} MB.",
        file=path,
        remedy="Remove the decisions that have lapsed.",
    )
