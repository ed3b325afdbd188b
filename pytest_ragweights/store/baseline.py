"""A scenario's baseline: JSON beside its file, one sample a line, that later runs are compared with."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..compare.baselines import as_baseline, differences, why_not_whole
from ..compare.identity import aligned
from ..compare.levels import new_misses
from ..compare.renewal import merged, renewed
from ..compare.rules import untouched_by_rules
from ..core.baseline import BASELINE_FORMAT, Baseline, StoredSample
from ..core.draws import OWN_SCORES
from ..core.errors import InputError, Location, shown
from ..core.results import Run, Setup
from ..core.util.files import write_atomically
from ..core.util.json_data import load_unique
from ..core.util.text import clip
from ..project.validation import validate
from .migrations import migrated_baseline
from .runs import RUN_FILE

_HOW_TO_RENEW = "run the scenario with --rag-update-baseline, and commit the file."
_RENEW = f"Renew it: {_HOW_TO_RENEW}"
BASELINE_SUFFIX = ".baseline.json"
_SAID = ("answer", "sources", "unstated", "steps", "tokens")
_CONFLICT_MARK = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


def baseline_path(scenario_file: Path) -> Path:
    return scenario_file.with_name(scenario_file.stem + BASELINE_SUFFIX)


def orphan_warning(scenario_file: Path) -> str:
    """A warning for a scenario with no baseline, if one may have been left behind by a rename."""
    files = sorted(scenario_file.parent.iterdir())
    owned = {baseline_path(file) for file in files if file.suffix.lower() in (".yaml", ".yml")}
    for file in files:
        if file.name.endswith(BASELINE_SUFFIX) and file not in owned:
            return (
                f"{shown(scenario_file)} has no baseline, and {shown(file)} has no scenario. "
                f"If they belong together, rename the baseline to {baseline_path(scenario_file).name}."
            )
    return ""


def write_baseline(run: Run, path: Path, old: Baseline | None = None, *, accepts: bool = False) -> None:
    """Store a run that is whole and free of errors over `old`. One that only failed will do."""
    if problem := _why_unfit(run):
        raise InputError(f"{shown(path)} was not written: {problem}", file=path)
    baseline = as_baseline(run, run.samples)
    if old and not accepts and (leaks := ", ".join(_new_leaks(old, baseline))):
        raise InputError(
            f"{shown(path)} was not written: it would make known what must never happen, in "
            f"{clip(leaks, 300)}. Fix the app or, if that is intended, add --rag-accept-baseline.",
            file=path,
        )
    if old:
        app = baseline.app and baseline.app.for_baseline(old.app)
        baseline = renewed(old, baseline, run, accepts=accepts).model_copy(update={"app": app})
    head = baseline.model_dump(mode="json", exclude={"samples"})
    lines = [f"  {_json(key)}: {_json(value)}," for key, value in head.items()]
    samples = ",\n".join(
        f"    {_json(key)}: {_json(_without_repeats(baseline.samples[key]))}"
        for key in sorted(baseline.samples)
    )
    try:
        write_atomically(path, "\n".join(["{", *lines, '  "samples": {', samples, "  }", "}", ""]))
    except OSError as error:
        raise InputError(f"{shown(path)} was not written: {error.strerror}.", file=path) from None


def read_baseline(path: Path) -> Baseline:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", file=path) from None
    return parse_baseline(content, path)


def read_replaced_baseline(path: Path) -> tuple[Baseline | None, str]:
    """The baseline that a renewal is about to replace, if it can be read, and a remark on its state."""
    if not path.exists():
        return None, ""
    try:
        content = path.read_bytes()
        if not _CONFLICT.search(content):
            return parse_baseline(content, path), ""
        ours, theirs = (
            parse_baseline(_mended(_CONFLICT.sub(side, content)), path) for side in (rb"\1", rb"\2")
        )
        return merged(ours, theirs), "the old file had merge conflicts; `old` has both sides' rows and levels"
    except (OSError, InputError):
        return None, "the old file could not be read, so this run sets the accepted level"


def _mended(content: bytes) -> bytes:
    """One side of a merge, which may have given the last sample's line a comma, or another's none."""
    content = re.sub(rb"(?m)^(    \".*\}),?(\r?)$", rb"\1,\2", content)
    return re.sub(rb",(\s*\}\s*\}\s*)\Z", rb"\1", content)


def parse_baseline(content: bytes, path: Path) -> Baseline:
    """Read a baseline from its content. `path` only names it in messages."""
    baseline = _parsed(content, path).model_copy()
    baseline._name, baseline._digest = shown(path), baseline_digest(content)
    return baseline


def baseline_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@lru_cache(maxsize=1)  # a review reads it to plan, and again after each decision
def _parsed(content: bytes, path: Path) -> Baseline:
    if mark := _CONFLICT_MARK.search(content):
        line = content.count(b"\n", 0, mark.start()) + 1
        raise InputError(
            "has the marks of a merge conflict.",
            file=path,
            line=line,
            remedy=f"Keep one side, or renew it: {_HOW_TO_RENEW}",
        )
    try:
        data = load_unique(content)
    except UnicodeDecodeError:
        raise InputError(
            "is not UTF-8, so an editor may have re-encoded it.", file=path, remedy=_RENEW
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"is damaged: {error}.", file=path, remedy=_RENEW) from None
    found = data.get("format") if isinstance(data, dict) else None
    if found is None:
        raise InputError("is not a baseline: it has no `format`.", file=path, remedy=_RENEW)
    if "run_id" in data:
        raise InputError(
            f"is a run's {RUN_FILE}, not a baseline.", file=path, remedy="Give the run's folder instead."
        )
    if found not in range(1, BASELINE_FORMAT + 1):
        is_newer = isinstance(found, int) and found > BASELINE_FORMAT
        raise InputError(
            f"has format {found!r}; this release reads baselines up to format {BASELINE_FORMAT}.",
            file=path,
            remedy="Upgrade pytest-ragweights." if is_newer else _RENEW,
        )
    try:
        baseline = validate(Baseline, _with_repeats(migrated_baseline(data)), lambda _: Location(path))
    except InputError as error:
        raise error.replace(
            problem=f"{error.detail} The baseline is damaged.", remedy=_RENEW, others=()
        ) from None
    for key, sample in baseline.samples.items():
        # A merge can take the head from one side and the samples from the other.
        scored = {name for draw in (sample, *sample.draws) for name in draw.scores}
        if unlisted := sorted(scored - {*baseline.metrics, *OWN_SCORES}):
            problem = f"sample {key!r} has a score for {unlisted[0]!r}, which is not among its `metrics`"
            raise InputError(f"is damaged: {problem}.", file=path, remedy=_RENEW)
    return baseline


def check_comparable(baseline: Baseline, setup: Setup) -> None:
    now = as_baseline(setup, ())
    if found := "; ".join(differences(untouched_by_rules(baseline, now), now)):
        raise InputError(
            f"{baseline._name} cannot be compared with this run: {found}.",
            file=Path(baseline._name),
            remedy=f"{_RENEW} Then pass --rag-accept-baseline." if baseline._source else _RENEW,
        )


def _new_leaks(old: Baseline, new: Baseline) -> Iterator[str]:
    for key, line in aligned(old, new).samples.items():
        if key in new.samples and (columns := new_misses(new.samples[key], [line])):
            yield f"{key} ({', '.join(columns)})"


def _why_unfit(run: Run) -> str:
    if reason := why_not_whole(run):
        return reason
    if run.status != "complete":
        return "the run was partial: some of the scenario's items did not run. Run the whole scenario."
    if any(finding.code == "not_rejudged" for finding in run.findings):
        return (
            "the judge has changed, and the accepted level could not be judged again. "
            "Change the judge in a pull request of its own, or add --rag-accept-baseline."
        )
    if run.gate == "error" or run.verdict == "error":
        return "the run ended in an error. Fix it first."
    return ""


def _without_repeats(sample: StoredSample) -> dict[str, Any]:
    """A sample's line, in which a further draw has only what it said otherwise than the first."""
    line = sample.model_dump(mode="json", exclude_defaults=True)
    for draw, written in zip(sample.draws, line.get("draws", ()), strict=True):
        for name in _SAID:
            if getattr(draw, name) == getattr(sample, name):
                written.pop(name, None)
            else:
                written.setdefault(name, getattr(draw, name))
    return line


def _with_repeats(data: dict[str, Any]) -> dict[str, Any]:
    with suppress(AttributeError, KeyError, TypeError):  # validation then says what is wrong
        for line in data["samples"].values():
            said = {name: line[name] for name in _SAID if name in line}
            line["draws"] = [said | draw for draw in line.get("draws", ())]
    return data


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
