"""Gathers the events of this process or of its workers, and writes each scenario's run."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import nullcontext
from pathlib import Path

import pytest

from ..core.baseline import Baseline
from ..core.errors import InputError, shown
from ..core.findings import Outcome, worst_outcome
from ..core.results import Run
from ..core.util.ci_commands import disarm
from ..core.util.threads import interrupt_on_sigterm
from ..run.events import Event, Record
from ..run.verdict import Test
from ..store.baseline import baseline_path, read_baseline, read_replaced_baseline, write_baseline
from ..store.runs import git_commit
from ..views.folder import write_run_folder, write_summary
from ..views.text.renewal import renewal_lines
from .pytest_internals import capture_disabled
from .selection import Selection
from .summary_file import SUMMARY
from .terminal import failures_in_brief, show_runs
from .xdist.channel import controller_for

_PROGRESS_SECONDS = 10


def log_event(config: pytest.Config, event: Event) -> None:
    """Add the event to the file that a sweep or the console follows."""
    if config.option.rag_events:
        with Path(config.option.rag_events).open("a", encoding="utf-8") as file:
            file.write(event.as_line())


class Recorder:
    """The pytest plugin that gathers results, and writes the runs when the session ends."""

    def __init__(self, config: pytest.Config, selection: Selection | None = None) -> None:
        self._config = config
        self._selection = selection or Selection()
        self._lock = threading.Lock()  # each xdist worker's events arrive on a thread of its own
        self._records: dict[str, Record] = defaultdict(Record)
        self._outcomes: dict[str, dict[Test, Outcome]] = defaultdict(dict)  # as pytest reported them
        self._calls: dict[str, list[tuple[str, Test]]] = defaultdict(list)  # of `rag_judge`, by node id
        self._runs: list[tuple[Run, Path | None]] = []
        self._crashes: list[pytest.TestReport] = []
        self._problems: list[str] = []
        self._remarks: list[str] = []
        self._is_interrupted = False
        self._last_shown = time.monotonic()
        self._session: pytest.Session | None = None
        controller_for(config).recorder = self
        config.pluginmanager.register(self, "ragweights-recorder")
        interrupt_on_sigterm(config.add_cleanup)

    def receive(self, event: Event) -> None:
        with self._lock:
            self._records[event.key].add(event)
            if event.start and event.start.node_id:
                self._calls[event.start.node_id].append((event.key, ("sample", event.start.sample_ids[0])))
            log_event(self._config, event)
            if event.kind == "progress" and time.monotonic() > self._last_shown + _PROGRESS_SECONDS:
                self._show_progress(event)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._last_shown = time.monotonic()
        if report.failed and report.when not in ("setup", "call", "teardown"):
            self._crashes.append(report)  # xdist makes such a report for the item of a worker that died
        if report.failed and (problem := getattr(report, "rag_problem", "")):
            self._problems.append(problem)
        tests = self._calls.get(report.nodeid, [])
        if key := getattr(report, "rag_scenario", ""):
            tests = [(key, report.__dict__["rag_test"])]
        outcome: Outcome = "passed" if not report.failed else "failed" if report.when == "call" else "error"
        for key, test in tests:
            if key in self._records:
                earlier = "passed" if report.when == "setup" else self._outcomes[key].get(test, "passed")
                self._outcomes[key][test] = worst_outcome([earlier, outcome])

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist raise subclasses of it for -x and for collection errors.
        self._is_interrupted = excinfo.type is KeyboardInterrupt
        controller_for(self._config).cancel_workers()

    @pytest.hookimpl(tryfirst=True)
    def pytest_internalerror(self) -> None:
        """Note that the run was cut short, as when it writes to a terminal or pipe that has closed."""
        self._is_interrupted = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._session = session
        commit = git_commit(self._config.rootpath) if self._records else None
        with self._lock:
            finished = [(key, record, self._run_of(key, commit)) for key, record in self._records.items()]
        for key, record, run in finished:
            if not record.start.snapshot:
                self._runs.append((run, None))
                continue
            folder = (self._config.rootpath / record.start.runs_folder / run.run_id).resolve()
            try:
                run = write_run_folder(run, folder, record.start.snapshot)
                stored = Event(kind="stored", key=key, folder=folder, status=run.status, verdict=run.verdict)
                log_event(self._config, stored)
                if not self._config.getoption("no_summary", False):
                    write_summary(run, folder)
                if self._config.option.rag_update_baseline:
                    self._store_baseline(run, record.replaced)
            except (OSError, InputError) as error:
                self._fail(f"{run.scenario_name}: {error}")
            self._runs.append((run, folder))
        self._fill_summary()
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            sys.stderr.writelines(disarm(f"ERROR: {problem}\n") for problem in self._problems)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_around(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, object, object]:
        with failures_in_brief(terminalreporter, self._runs) as remarks:
            self._remarks += remarks
            return (yield)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (left_alone := self._selection.left_alone) and not self._config.option.collectonly:
            self._remarks.append(f"not scenarios, so left alone: {', '.join(map(shown, left_alone[:10]))}")
        self._remarks += self._selection.unsearched_note()
        show_runs(terminalreporter, self._runs, self._remarks, self._problems)

    def _show_progress(self, event: Event) -> None:
        """pytest's dots move only when an item ends."""
        self._last_shown, record = time.monotonic(), self._records[event.key]
        terminal, usage = self._config.pluginmanager.get_plugin("terminalreporter"), record.usage
        if terminal and record.start.item_count:
            retries = f", {usage.retries:,} of them retries" if usage.retries else ""
            again = f", {event.redrawn:,} asked again" if event.redrawn else ""
            line = (
                f"{record.setup.scenario_name}: {event.done:,} of {event.total:,} samples judged{again}, "
                f"{usage.chat_requests + usage.embedding_requests:,} requests{retries}"
            )
            # An xdist controller runs no test, so it captures no output.
            is_controller = controller_for(self._config).has_workers
            with nullcontext() if is_controller else capture_disabled(self._config):
                terminal.write(f"\n{disarm(line)} ", flush=True)

    def _run_of(self, key: str, commit: str | None) -> Run:
        crashes = [report.longreprtext for report in self._crashes if _is_item_of(report.nodeid, key)]
        return self._records[key].run(commit, self._outcomes[key], crashes, self._is_interrupted)

    def _store_baseline(self, run: Run, judged_again: Baseline | None) -> None:
        path = baseline_path((self._config.rootpath / run.scenario_file).absolute())
        old, remark = read_replaced_baseline(path)
        write_baseline(run, path, judged_again or old, accepts=bool(self._config.option.rag_accept_baseline))
        lines = filter(None, (remark, *renewal_lines(old, read_baseline(path))))
        self._remarks += [f"baseline stored: {shown(path)}", *(f"  {line}" for line in lines)]

    def _fill_summary(self) -> None:
        if summary := self._config.stash.get(SUMMARY, None):
            summary.runs = [run for run, _ in self._runs]
            ran = {(self._config.rootpath / run.scenario_file).resolve() for run in summary.runs}
            summary.not_run = [shown(file) for file in self._selection.files if file.resolve() not in ran]
            summary.problems += [
                *self._problems,
                *(["The run was interrupted."] if self._is_interrupted else []),
            ]
            summary.remarks = self._selection.unsearched_note()
            self._remarks.append(f"summary: {shown(summary.path)}")

    def _fail(self, problem: str) -> None:
        self._problems.append(problem)
        log_event(self._config, Event(kind="problem", problem=problem))
        if self._session and self._session.exitstatus == pytest.ExitCode.OK:
            self._session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _is_item_of(nodeid: str, scenario_file: str) -> bool:
    """Whether a node id belongs to this scenario file.

    Outside the rootdir, a node id has only the end of the file's path.
    """
    path = nodeid.partition("::")[0]
    return path == scenario_file or (scenario_file.startswith("../") and scenario_file.endswith(path))
