"""A project as pytest sees it, for other front ends: with its rootdir, ini keys and conftests."""

import io
import os
import shlex
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from ..core.errors import InputError, NoScenarioError, shown
from ..run.events import EventReader
from ..run.options import RunOptions
from ..run.plan import Plan
from . import running_tests
from .nodes import ScenarioFile
from .pytest_internals import configure_conftests, early_options, parsed_config, project_settings
from .settings import resolve_options

# A flag that has pytest look for scenarios when it gets no path. It has no other effect without a run.
_LOOK_FOR_SCENARIOS = "--rag-summary"
_NO_LANGSMITH = ("-p", "no:langsmith_plugin")  # RAGAS brings it, and it is slow to load
_ONE_AT_A_TIME = threading.RLock()  # pytest changes the process's imports and streams while it starts


@dataclass(frozen=True)
class Collected:
    path: Path
    plan: Plan | None
    error: str = ""
    cause: InputError | None = None  # of the error, with its fields


@dataclass(frozen=True)
class Project:
    rootdir: Path
    prompt_folder: Path | None  # it may not exist yet


def pytest_command(scenario: str, events: EventReader) -> list[str]:
    """The command that runs a scenario in a process of its own."""
    # With -P the current folder is not importable, just as under the `pytest` command.
    return [sys.executable, "-P", "-m", "pytest", scenario, *_NO_LANGSMITH, f"--rag-events={events.path}"]


def find_project(paths: Sequence[str | Path] = ()) -> Project:
    """What `pytest PATH...` would find from the current folder."""
    if absent := next((Path(path) for path in paths if not Path(path).exists()), None):
        raise InputError(f"{shown(absent)} does not exist.", file=absent)
    with _pytest_config([str(path) for path in paths]) as config:
        name = config.getini("rag_prompt_dir")
        return Project(config.rootpath, config.rootpath / name if name else None)


def project_options(start: Path, data: Path | None = None) -> RunOptions:
    """The settings that pytest would give a scenario of the project around `start`, for a run with no file.

    The conftests are those of the scenarios' folder, or of the folder of `data` if that lies in it.
    In a test of that project, they are the test's, and the command's flags apply too.
    """
    rootdir, ini, _ = project_settings(start)
    if test := next((item for config, item in running_tests.items() if config.rootpath == rootdir), None):
        return _for_no_file(resolve_options(test.config, test.ihook))
    named: Any = ini.get("rag_scenarios") or ["scenarios"]
    paths = [rootdir / name for name in (shlex.split(named) if isinstance(named, str) else named)]
    homes = [path if path.is_dir() else path.parent for path in paths if path.exists()]
    folder = Path(os.path.commonpath(homes)) if homes else start
    if data and data.is_file() and data.is_relative_to(folder):
        folder = data.parent
    arguments = [str(folder), f"--rootdir={rootdir}", "--assert=plain", "--capture=no"]
    for more in ((), ("-p", "ragweights")):  # the project may have turned this plugin off
        with _pytest_config([*arguments, *more]) as config:
            if hasattr(config.option, "rag_scenarios"):
                configure_conftests(config)
                options = _for_no_file(resolve_options(config, config.hook))
                break
    # pytest has taken these off again, and a metric may import from them later.
    sys.path += [str(path) for path in config.getini("pythonpath") if str(path) not in sys.path]
    return options


def _for_no_file(options: RunOptions) -> RunOptions:
    return replace(options, baseline_source=None, update_baseline=False, accept_baseline=False)


def collect_scenarios(
    paths: Sequence[str | Path],
    flags: Sequence[str] = (),
    warn: Callable[[str], None] = lambda _: None,
    on_plan: Callable[[Plan], None] = lambda _: None,
) -> list[Collected]:
    """Collect scenarios as pytest does. Nothing is judged, and nothing is written.

    With no path, they are the ini key's scenarios, or else those in scenarios/.

    `on_plan` is called while pytest's `pythonpath` and conftests are in force.
    """
    collector = _ScenarioCollector(on_plan)
    # The paths also stand alone, for pytest to find the rootdir and ini file that go with them.
    selection = [str(path) for path in paths if Path(path).exists()]
    selection += [f"--rag-scenarios={path}" for path in paths]
    with TemporaryDirectory() as scratch:  # what --lf remembers stays as it is
        quiet = ["--maxfail=0", f"--override-ini=cache_dir={scratch}"]
        arguments = [*quiet, f"{_LOOK_FOR_SCENARIOS}={scratch}/unused", *flags, *selection]
        try:
            with (
                redirect_stdout(io.StringIO()) as printed,
                redirect_stderr(printed),
                _pytest_config(arguments, collector) as config,
            ):
                config.hook.pytest_cmdline_main(config=config)
        except NoScenarioError:
            if not collector.found:
                raise NoScenarioError(
                    "there is no scenario here.",
                    remedy="Give a scenario file or folder, set the ini key rag_scenarios, "
                    "or put scenarios in scenarios/.",
                ) from None
            raise
        except InputError as error:
            # That flag is ours, not the user's.
            raise error.replace(place="") if error.place == "--rag-scenarios" else error from None
    if not collector.has_finished:
        raise InputError(f"pytest stopped:\n{printed.getvalue()}".strip())
    for note in collector.notes:
        warn(note)
    return list(collector.found.values())


def collect_plans(paths: Sequence[str | Path], flags: Sequence[str] = ()) -> list[Plan]:
    collected = collect_scenarios(paths, flags)
    if errors := [found.error for found in collected if found.error]:
        raise InputError("\n".join(errors))
    return [found.plan for found in collected if found.plan]


class _ScenarioCollector:
    def __init__(self, on_plan: Callable[[Plan], None]) -> None:
        self._on_plan = on_plan
        self.found: dict[Path, Collected] = {}
        self.notes: list[str] = []
        self.has_finished = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.verbose = -2  # as -qq, which is no option if addopts has `-p no:terminal`
        config.option.xmlpath = None  # a --junitxml in addopts would overwrite the last run's report
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args.clear()  # the scenarios' paths come next, and no other folder is worth a walk

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return collection_path.suffix == ".py" or None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.failed:
            self.found[collector.path] = Collected(collector.path, None, report.longreprtext)
        elif report.passed and isinstance(collector, ScenarioFile):
            self.found[collector.path] = Collected(collector.path, collector.plan)
            self._on_plan(collector.plan)
        return report

    def pytest_exception_interact(self, node: pytest.Collector, call: pytest.CallInfo[object]) -> None:
        cause = call.excinfo and call.excinfo.value.__context__
        if isinstance(cause, InputError) and node.path in self.found:
            self.found[node.path] = replace(self.found[node.path], cause=cause)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:
            raise KeyboardInterrupt

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        self.has_finished = bool(self.found)
        if collection := session.config.pluginmanager.get_plugin("ragweights-collection"):
            self.notes = collection.selection.unsearched_note()
        return result


class _NoCoverage:
    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, object, object]:
        """With --cov in addopts, pytest-cov would erase the project's data and trace this whole process."""
        early_options(early_config).cov_source = []
        return (yield)


@contextmanager
def _pytest_config(arguments: Sequence[str], *plugins: object) -> Iterator[pytest.Config]:
    """pytest's configuration in this process, with its usage errors raised as ours."""
    # No test runs, so the plugin that collects garbage at the end has nothing to find.
    arguments = ["--collect-only", *_NO_LANGSMITH, "-p", "no:unraisableexception", *arguments]
    try:
        with _ONE_AT_A_TIME, parsed_config(arguments, [*plugins, _NoCoverage()]) as config:
            yield config
    except pytest.UsageError as error:
        cause = error.__cause__
        raise cause if isinstance(cause, InputError) else InputError(" ".join(map(str, error.args))) from None
