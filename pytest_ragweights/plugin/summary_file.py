"""The file that --rag-summary names. It never says more than pytest's exit code.

As early as possible it is made to say that the run did not finish, so that an earlier run's result cannot
outlive a usage error, a broken conftest or a kill. The real summary is written once the exit code is final.
Every pytest run imports this module, so the reports load only when they are needed.
"""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..core.errors import first_few
from .flags import summary_name
from .pytest_internals import early_options
from .xdist.internals import is_worker

if TYPE_CHECKING:
    from ..core.results import Run

SUMMARY = pytest.StashKey["SummaryFile"]()

_UNFINISHED = (
    "## ⚠️ RAG evaluation: error\n\n"
    "pytest has not finished: it could not start, was killed, or is still running. See its output.\n"
)
# With any of these options pytest runs no test, so the last run's summary is left as it is.
_LISTING_OPTIONS = (
    *("collectonly", "help", "version", "markers"),
    *("showfixtures", "show_fixtures_per_test", "cacheshow"),
)
_MOST_TESTS_NAMED = 3


def invalidate_earlier_summary(config: pytest.Config) -> None:
    """Replace an earlier run's summary while the plugin loads.

    pytest may yet refuse its arguments, so they are read here.
    """
    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False, fromfile_prefix_chars="@"
    )
    parser.add_argument("--rag-summary", type=summary_name)
    # pytest itself reports each of these faults, a little later.
    with suppress(argparse.ArgumentError, pytest.UsageError, OSError, ValueError, SystemExit):
        arguments = [
            *config.getini("addopts"),
            *shlex.split(os.environ.get("PYTEST_ADDOPTS", "")),
            *map(str, config.invocation_params.args),
        ]
        name = parser.parse_known_args(arguments)[0].rag_summary
        if name and not _only_lists(early_options(config)):
            path = config.invocation_params.dir / name
            if path.is_file():
                path.write_text(_UNFINISHED, encoding="utf-8")


def summarise_command(config: pytest.Config) -> Generator[None, int, int]:
    """Wraps `pytest_cmdline_main`, the only hook that sees the final exit code."""
    if not config.option.rag_summary or is_worker(config) or _only_lists(config.option):
        return (yield)
    summary = config.stash[SUMMARY] = SummaryFile(config.invocation_params.dir / config.option.rag_summary)
    summary.start()
    config.pluginmanager.register(summary, "ragweights-summary")
    try:
        exit_code = yield
    except pytest.UsageError as error:
        summary.problems.append(" ".join(map(str, error.args)))
        summary.finish(pytest.ExitCode.USAGE_ERROR)
        raise
    except BaseException:
        summary.finish(pytest.ExitCode.INTERNAL_ERROR)
        raise
    return summary.finish(exit_code)


class SummaryFile:
    """Holds what the summary will say. The recorder fills in the public fields."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: Sequence[Run] = ()
        self.not_run: Sequence[str] = ()
        self.problems: list[str] = []
        self.remarks: Sequence[str] = ()
        self._other_failures: dict[str, None] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.problems.append(f"{report.nodeid} could not be collected: {report.longreprtext}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not hasattr(report, "rag_scenario"):
            self._other_failures[report.nodeid] = None

    def start(self) -> None:
        """Mark the summary as unfinished. A file that cannot be written is reported before any request."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.path.is_file() or not self.path.exists():  # a pipe would show both texts
                self.path.write_text(_UNFINISHED, encoding="utf-8")
        except OSError as error:
            raise pytest.UsageError(self._unwritable(error)) from None

    def finish(self, exit_code: int) -> int:
        """Write the summary, and return the exit code, which is not 0 if that failed."""
        from ..views.text.overview import render_overview

        remarks = [*filter(None, (self._exit_note(exit_code), *self.remarks))]
        text = render_overview(self.runs, self.problems, self.not_run, exit_code, remarks)
        try:
            self.path.write_text(text, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            sys.stderr.write(f"ERROR: {self._unwritable(error)}\n")
            return exit_code or pytest.ExitCode.TESTS_FAILED
        return exit_code

    def _exit_note(self, exit_code: int) -> str:
        """Why pytest failed, where the scenarios' own results may not show it."""
        names = list(self._other_failures)
        is_explained = self.problems or any(run.verdict != "passed" for run in self.runs)
        if not exit_code or (is_explained and not names):
            return ""
        if not names:
            return f"pytest exited with code {int(exit_code)}. See its output."
        listed = first_few(names, _MOST_TESTS_NAMED)
        return f"pytest exited with code {int(exit_code)}. These tests failed or crashed: {listed}."

    def _unwritable(self, error: OSError) -> str:
        return f"--rag-summary: {self.path} could not be written: {error.strerror}."


def _only_lists(options: argparse.Namespace) -> bool:
    return any(getattr(options, name, None) for name in _LISTING_OPTIONS)
