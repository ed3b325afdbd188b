"""A scenario's stored runs, under its name and those that it had before, and comparisons between them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import yaml

from ...compare.baselines import baseline_of, differences, why_not_whole
from ...compare.comparison import compare
from ...compare.ranking import Ranked
from ...core.errors import InputError
from ...core.overrules import Decisions, by_sample
from ...core.ranking import settings_text
from ...core.results import WEIGHTED_SCORE, Run
from ...project.overrules_file import overrules_path, read_decisions
from ...review.comparing import under_same_overrules
from ...store.run_folders import folder_apart
from ...store.runs import EVIDENCE_FILE, RUN_FILE, read_run
from ...views.candidates import check_count, rank_stored
from ...views.comparison_view import ComparisonView
from ...views.run_view import RunView
from ..roots import RUNS_FOLDER, find_roots, is_within
from .listing import ScenarioDetails
from .problems import Json, Rejection, confined, problem_of
from .staleness import Inputs, changes_since, recorded_inputs

MOST_RUNS_LISTED = 200

_SUMMARY_FIELDS = {"scenario_name", "judge_model", "judge_method", "git_commit", "slice"}
_STARTS_WITH_ITS_TIME = re.compile(r"\d{8}-\d{6}-")
_SETTING = re.compile(r"^(?:output_dir|scenario_name):.*", re.MULTILINE)


class Home(NamedTuple):
    """Where a scenario's runs are, and what they are known by."""

    served: Path
    rootdir: Path
    scenario_file: str  # from the rootdir
    runs_folder: Path
    metrics: frozenset[str] = frozenset()
    first_questions: frozenset[str] = frozenset()

    @classmethod
    def of(cls, ready: ScenarioDetails) -> Self:
        place = ready.served, ready.rootdir, ready.setup.scenario_file, ready.runs_folder
        return cls(*place, frozenset(ready.setup.metric_names), ready.first_questions)

    @classmethod
    def of_broken(cls, file: Path, served: Path) -> Self:
        """From the two lines that say where runs go, since the file as a whole cannot be read."""
        rootdir = find_roots(file.parent).rootdir
        settings: dict[str, str] = {}
        with suppress(OSError):
            for line in _SETTING.findall(file.read_text("utf-8-sig", errors="replace")):
                with suppress(yaml.YAMLError, TypeError):
                    settings |= {key: str(value) for key, value in dict.items(yaml.safe_load(line)) if value}
        named = settings.get("output_dir")
        output_dir = file.parent / Path(named).expanduser() if named else rootdir / RUNS_FOLDER
        runs_folder = Path(os.path.normpath(output_dir), Path(settings.get("scenario_name", file.stem)).name)
        return cls(served, rootdir, Path(os.path.relpath(file, rootdir)).as_posix(), runs_folder)

    @property
    def file(self) -> Path:
        return Path(os.path.normpath(self.rootdir / self.scenario_file))


class _Origin(NamedTuple):
    run_id: str
    scenario_file: str
    metrics: frozenset[str]
    first_question: str


class PreviewRun(NamedTuple):
    """The run that the weights preview starts from."""

    run: Run
    changes: list[str]  # of the scenario, since that run
    is_newest: bool  # of the complete runs


class History:
    """A scenario's stored runs, each named by its folder."""

    def __init__(self, home: Home) -> None:
        self._home = home

    @classmethod
    def of(cls, ready: ScenarioDetails) -> Self:
        return cls(Home.of(ready))

    def is_overtaken(self, run: Run) -> bool:
        """Whether the scenario has run to its end since."""
        own = (head for _, head in self._heads() if isinstance(head, Run) and not head.settings)
        return next((head.run_id for head in own if head.status == "complete"), "") > run.run_id

    def summaries(self) -> list[Json]:
        return self._summaries(islice(self._heads(), MOST_RUNS_LISTED))

    def own_summaries(self, most: int) -> list[Json]:
        """Summaries of the runs of the scenario as it was saved, which leaves out a sweep's variants."""
        heads = (pair for pair in self._heads() if isinstance(pair[1], InputError) or not pair[1].settings)
        return self._summaries(islice(heads, most))

    def _summaries(self, heads: Iterable[tuple[str, Run | InputError]]) -> list[Json]:
        """A summary of each run.

        Runs that follow each other with the same judge have the same `series`, and a plot joins them.
        """
        rows: list[Json] = []
        series, later = 0, None
        for name, run in heads:
            if isinstance(run, InputError):
                rows.append({"id": name, "problem": str(run), "reason": problem_of(run)})
                continue
            if _is_plotted(run):
                series += bool(later and _have_other_judges(run, later))
                later = run
            rows.append(_summary(name, run) | {"series": series if _is_plotted(run) else None})
        return rows

    def preview_run(self, ready: ScenarioDetails) -> PreviewRun | None:
        """The latest run that scored its samples. One with gaps serves only if no whole one is up to date."""
        complete = []
        for name, head in self._heads():
            if isinstance(head, Run) and head.status == "complete" and not head.settings:
                complete.append((name, head))
                if not why_not_whole(head):
                    break
        whole = [name for name, head in complete if not why_not_whole(head)]
        scored = [name for name, head in complete if head.counts.valid_samples]
        found = []
        for name in dict.fromkeys(whole + scored[:1]) or [name for name, _ in complete[:1]]:
            run = self.read(name)
            changes = self.changes_since(name, ready)
            found.append(PreviewRun(run, changes, name == complete[0][0]))
            if not changes:
                return found[-1]
        return found[0] if found else None

    def changes_since(self, name: str, ready: ScenarioDetails) -> list[str]:
        return changes_since(self.read(name), _inputs(*self._version(name)), ready)

    def read(self, name: str) -> Run:
        return _whole_run(*self._version(name))

    def comparison(self, before_name: str, after_name: str) -> Json:
        """Two runs side by side. The paired test is added only for whole runs from the same judge."""
        before, after = self.read(before_name), self.read(after_name)
        sides = {
            "name": self._home.runs_folder.name,
            "before": _summary(before_name, before),
            "after": _summary(after_name, after),
            "means": _recorded_means(before, after),
        }
        try:
            [after] = under_same_overrules([after], self._overrules())
            comparison = compare(before, after)
        except InputError as error:
            return sides | {"problem": str(error), "reason": problem_of(error)}
        return sides | {"comparison": ComparisonView(comparison).for_pages(after.lower_is_better)}

    def ranking(self, names: Sequence[str]) -> Ranked:
        """Rank these runs, under the weights of the newest."""
        check_count(len(names))
        runs = sorted(
            ((self.read(name), self._folder(name)) for name in names), key=lambda pair: pair[0].run_id
        )
        return rank_stored(runs, runs[-1][0].regression.alpha, self._overrules())

    def _overrules(self) -> Path:
        return confined(overrules_path(self._home.file), self._home.served)

    def _heads(self) -> Iterator[tuple[str, Run | InputError]]:
        """Each run without its samples, or why it cannot be read."""
        for name, folder in run_folders(self._home).items():
            try:
                yield name, read_run(folder, with_samples=False)
            except InputError as error:
                yield name, error

    def _version(self, name: str) -> tuple[Path, int]:
        folder = self._folder(name)
        return folder, (folder / RUN_FILE).stat().st_mtime_ns

    def _folder(self, name: str) -> Path:
        if folder := run_folders(self._home).get(name):
            return folder
        raise Rejection("noRun", status=404)


def decisions_of(scenario_file: Path, served: Path) -> Decisions:
    """The overrules as they are now. The scenario is not collected again for each decision."""
    return by_sample(read_decisions(confined(overrules_path(scenario_file), served)))


def _is_scored(run: Run) -> bool:
    """Whether its score speaks for the scenario. The mean of the samples that escaped an error does not."""
    return run.status == "complete" and run.verdict != "error"


def _is_plotted(run: Run) -> bool:
    return _is_scored(run) and not run.settings


def _have_other_judges(one: Run, other: Run) -> bool:
    return any(differences(baseline_of(one, {}), baseline_of(other, {})))


def _summary(name: str, run: Run) -> Json:
    own = {"id": name, "is_scored": _is_scored(run), "settings": settings_text(run.settings)}
    return RunView(run).for_lists() | run.model_dump(mode="json", include=_SUMMARY_FIELDS) | own


def _recorded_means(before: Run, after: Run) -> list[Json]:
    """For two runs that cannot be paired."""
    old, new = ({WEIGHTED_SCORE: run.weighted_score, **run.metric_means} for run in (before, after))
    return [
        {
            "name": name,
            "before": then,
            "after": now,
            "delta": None if then is None or now is None else now - then,
        }
        for name in new | old
        for then, now in [(old.get(name), new.get(name))]
    ]


@lru_cache(maxsize=2)  # each keystroke in the weights panel asks for the same run
def _whole_run(folder: Path, modified_at: int) -> Run:
    return read_run(folder)


@lru_cache(maxsize=2)
def _inputs(folder: Path, modified_at: int) -> Inputs:
    return recorded_inputs(_whole_run(folder, modified_at), folder)


def run_folders(home: Home) -> dict[str, Path]:
    """The runs' folders by name, newest first. Links that leave the output folder are not followed."""
    found = list(_runs_in(home.runs_folder.parent, home.rootdir, home))
    if home.runs_folder.parent == home.rootdir / RUNS_FOLDER and home.served != home.rootdir:
        # pytest's rootdir is the served folder when it is started there and finds no ini file.
        found += _runs_in(home.served / RUNS_FOLDER, home.served, home)
    return {folder.name: folder for folder in sorted(found, key=_run_id, reverse=True)}


def _runs_in(output_dir: Path, rootdir: Path, home: Home) -> Iterator[Path]:
    own_file, usual = home.file, output_dir / home.runs_folder.name
    # A scenario's runs are kept apart while another has its name.
    own_folders = (usual, folder_apart(usual, home.scenario_file))

    def is_own(folder: Path) -> bool:
        is_at_home = folder.parent in own_folders
        if not all(is_within(folder / name, output_dir) for name in (RUN_FILE, EVIDENCE_FILE)):
            return False
        if (origin := _origin(folder)) is None:
            return is_at_home
        file = Path(os.path.normpath(rootdir / origin.scenario_file))
        if file == own_file or file.exists():
            return file == own_file
        # Its file is gone. It was moved if the name is the same, and renamed if it checks the same things.
        is_alike = origin.metrics == home.metrics and file.suffix in (".yaml", ".yml")
        return is_at_home or (is_alike and origin.first_question in home.first_questions)

    for named in output_dir.glob("*/"):
        with suppress(OSError):
            # Of another name's folder, the oldest and the newest run say whether the rest is worth reading.
            names = sorted(entry.name for entry in os.scandir(named) if entry.is_dir())
            if named in own_folders or any(is_own(named / name) for name in {*names[:1], *names[-1:]}):
                yield from filter(is_own, (file.parent for file in named.glob(f"*/{RUN_FILE}")))


def _run_id(folder: Path) -> str:
    """A run's id, which sorts by time.

    A folder that was renamed, as to `release-1`, must not pass for the newest.
    """
    if _STARTS_WITH_ITS_TIME.match(folder.name):
        return folder.name
    origin = _origin(folder)
    return origin.run_id if origin else ""


def _origin(folder: Path) -> _Origin | None:
    try:
        return _read_origin(folder, (folder / RUN_FILE).stat().st_mtime_ns)
    except (OSError, InputError):
        return None


@lru_cache(maxsize=10_000)
def _read_origin(folder: Path, modified_at: int) -> _Origin:
    run, question = read_run(folder, with_samples=False), ""
    with suppress(OSError, ValueError, LookupError, TypeError), (folder / EVIDENCE_FILE).open("rb") as lines:
        question = str(json.loads(lines.readline())["sample"]["question"])
    return _Origin(run.run_id, run.scenario_file, frozenset(run.metric_names), question)
