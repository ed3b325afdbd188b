"""Which scenario files a pytest command asks for, and the plugins that run them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import pytest

from ..core.errors import InputError, first_few, shown
from ..project.discovery import SUFFIXES, is_scenario, yaml_files
from .flags import other_flags
from .xdist.internals import is_worker, may_spread

_MOST_LISTED = 10
# These hold no scenario of the project's own, and are too large to look through.
_NEVER_SEARCHED = (".git", ".hg", ".svn", ".tox", ".nox", ".*_cache", "node_modules", "site-packages")


@dataclass
class Selection:
    files: dict[Path, None] = field(default_factory=dict)
    roots: list[Path] = field(default_factory=list)
    left_alone: list[Path] = field(default_factory=list)  # YAML in a scenario folder that is no scenario
    unsearched: list[Path] = field(default_factory=list)  # scenarios in folders that norecursedirs names
    demanding_flag: str = ""  # a flag that makes a run with nothing to judge a usage error
    is_by_ini: bool = False  # the command names no path, so the ini key rag_scenarios decides
    whole_folders: list[Path] = field(default_factory=list)  # all of whose scenarios are asked for

    def covers(self, file: Path) -> bool:
        """Whether a scenario at this path would be selected."""
        if _is_inside(file.resolve(), (folder.resolve() for folder in self.whole_folders)):
            return True
        beside = {
            p.resolve() for p in file.parent.glob("*") if p.suffix.lower() in SUFFIXES and is_scenario(p)
        }
        return bool(beside) and beside <= {path.resolve() for path in self.files}

    def unsearched_note(self) -> list[str]:
        """A note on the paths that were not searched for scenarios, if there are any."""
        names = list(dict.fromkeys(shown(path) for path in self.unsearched if path not in self.files))
        listed = first_few(names, _MOST_LISTED)
        note = (
            f"scenarios left alone, in folders that are not searched: {listed}. "
            "To run them, name their folder or change the ini key norecursedirs."
        )
        return [note] if names else []


def activate(config: pytest.Config) -> None:
    """Register the working plugins, in the processes that need each."""
    if config.option.rag_variant:
        from .variant import VariantRun

        config.pluginmanager.register(VariantRun(config), "ragweights-variant")
    selection = _select(config)
    if not selection.files and not selection.demanding_flag:
        return
    from .collection import Collection
    from .recorder import Recorder
    from .safe_reports import guard_background_output, guard_reports
    from .settings import check_baseline_flags, run_options
    from .xdist.spreading import Scheduling, Spreading

    run_options(config)  # bad settings are a usage error, before any worker starts
    config.pluginmanager.register(Collection(config, selection), "ragweights-collection")
    guard_reports(config)
    guard_background_output(config)
    if not is_worker(config):
        check_baseline_flags(config, list(selection.files))
        _refuse_standing_acceptance(config)
        Recorder(config, selection)
        if selection.files:
            config.pluginmanager.register(Scheduling(), "ragweights-scheduling")
    elif may_spread(config):
        from .session import rag_session
        from .xdist.channel import WorkerChannel

        if isinstance(channel := rag_session(config).channel, WorkerChannel):
            config.pluginmanager.register(Spreading(channel), "ragweights-spreading")


def _refuse_standing_acceptance(config: pytest.Config) -> None:
    """A branch could otherwise accept its own changes, and every later branch's."""
    for flag in ("--rag-accept-baseline", "--rag-update-baseline") if config.option.rag_baseline else ():
        if flag in config.getini("addopts"):
            raise pytest.UsageError(
                f"addopts has {flag}, so no run would be held to --rag-baseline. "
                "Give it on the command line, when it is meant."
            )


def _select(config: pytest.Config) -> Selection:
    """Find which scenarios the command asks for, and add the ini key's paths to what pytest collects."""
    selection = Selection()
    has_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    flagged = _paths(config, config.option.rag_scenarios)
    given = _paths(config, config.args if has_paths else [])
    from_ini = [_normal(path) for path in config.getini("rag_scenarios")]
    # A flag in addopts is a default: it must not keep `pytest tests/test_x.py` from running.
    typed = {arg.partition("=")[0] for arg in map(str, config.invocation_params.args)}
    demanding = [flag for flag in other_flags(config) if flag in typed or not has_paths]
    selection.demanding_flag = demanding[0] if demanding else ""

    for path in flagged:
        _require(selection, config, path, "--rag-scenarios")
    for path in given:
        if (
            path.is_file()
            and path.suffix.lower() in SUFFIXES
            and (_is_inside(path, from_ini) or is_scenario(path))
        ):
            selection.files[path] = None
    searches_all = bool(demanding) and not selection.files
    named = list(selection.files)
    for path in given:
        if not path.is_dir() or path in flagged:
            continue
        if searches_all or _is_inside(path, from_ini) or _is_one_more(config, path, named):
            _search(selection, config, path)
    if not has_paths and not flagged:
        selection.is_by_ini = True
        selection.whole_folders.append(config.rootpath)
        for path in from_ini:
            _require(selection, config, path, "the ini key rag_scenarios")
        if demanding and not from_ini:
            usual = [folder / "scenarios" for folder in (config.invocation_params.dir, config.rootpath)]
            _search(selection, config, next(filter(Path.is_dir, usual), usual[0]))
    config.args += [str(path) for path in selection.roots if path not in given]
    return selection


def _is_one_more(config: pytest.Config, folder: Path, named: list[Path]) -> bool:
    """Whether a folder among the arguments continues the list of scenarios.

    As in `--rag-scenarios a b`, or `scenarios/*`. A folder with no tests is there for its scenarios.
    """
    if not named or any(path.is_relative_to(folder) for path in named):
        return False
    patterns = config.getini("python_files")
    return not any(fnmatch(path.name, pattern) for path in folder.rglob("*.py") for pattern in patterns)


def _require(selection: Selection, config: pytest.Config, path: Path, source: str) -> None:
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        selection.files[path] = None
        selection.roots.append(path)
    elif not _search(selection, config, path):
        problem = "holds no scenario" if path.exists() else "does not exist"
        error = InputError(
            f"{shown(path)} {problem}.",
            place=source,
            remedy="Give a .yaml file with `dataset` and `metrics`, or a folder of them. "
            "`ragweights init DATASET` writes one.",
        )
        raise pytest.UsageError("\n".join([str(error), *selection.unsearched_note()])) from error


def _search(selection: Selection, config: pytest.Config, folder: Path) -> bool:
    found = False
    selection.whole_folders.append(folder)
    searched = dict.fromkeys(yaml_files(folder, config.getini("norecursedirs")))
    others = (
        path for path in yaml_files(folder, _NEVER_SEARCHED, follow_links=False) if path not in searched
    )
    selection.unsearched += [path for path in others if path.is_file() and is_scenario(path)]
    for path in searched:
        if not path.exists():  # pytest would pass over it in silence
            raise pytest.UsageError(f"{shown(path)} is a link that leads nowhere. Fix it, or remove it.")
        if is_scenario(path):
            selection.files[path] = None
            found = True
        else:
            selection.left_alone.append(path)
    if found:
        selection.roots.append(folder)
    return found


def _paths(config: pytest.Config, arguments: Iterable[str]) -> list[Path]:
    return [_normal(config.invocation_params.dir / argument.partition("::")[0]) for argument in arguments]


def _normal(path: Path) -> Path:
    """The path as pytest spells it: with `..` resolved, but not links."""
    return Path(os.path.normpath(path))


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
