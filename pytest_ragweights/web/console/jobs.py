"""Runs and generations that the console starts: one process at a time, each with its progress and its log."""

import json
import os
import secrets
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, ClassVar, Literal

from pydantic_core import to_json

from ...core.errors import InputError
from ...core.results import Run
from ...core.util.files import write_atomically
from ...plugin.driver import pytest_command
from ...run.events import Event, EventReader
from ...store.runs import read_run
from ...views.run_view import RunView
from ...views.words import Line
from ..roots import RUNS_FOLDER, Roots
from .history import History
from .listing import ScenarioDetails, as_argument
from .problems import Rejection

MOST_WAITING = 20
MOST_LOG_LINES = 2000
LONGEST_LOG_LINE = 1000

_UNSTORED_FILE = "console-jobs.json"
_LOG_LINES_KEPT = 200
_SECONDS_TO_STOP = 20
_POLL_SECONDS = 0.2
_READ_BYTES = 2**16
_FLAGS = ("--verbosity=1", "--color=no", "-o", "console_output_style=count")
_OUTPUT_SETTINGS = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "COLUMNS": "110"}

# Of the process, and never a verdict. error: it left no result, or failed though its result shows no reason.
State = Literal["queued", "running", "stopping", "finished", "cancelled", "error"]


class Job(ABC):
    kind: ClassVar[str]

    def __init__(self, name: str, roots: Roots, hide_keys: Callable[[str], str]) -> None:
        self.id = secrets.token_hex(8)
        self.name = name
        self.state: State = "queued"
        self._roots, self._hide_keys = roots, hide_keys
        self._started_at = datetime.now(UTC)
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: deque[str] = deque(maxlen=MOST_LOG_LINES)
        self._line_count = 0
        self._progress = (0, 0)
        self._exit_code: int | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running", "stopping")

    @property
    def is_untold(self) -> bool:
        """Whether the scenario's history would pass over how it ended."""
        return False

    def status(self) -> dict[str, Any]:
        with self._lock:
            done, total = self._progress
            names = {"id": self.id, "path": self.name, "kind": self.kind, "started_at": self._started_at}
            state = {"state": self.state, "is_active": self.is_active, "exit_code": self._exit_code}
            return names | state | {"done": done, "total": total}

    def log(self, seen: int) -> dict[str, Any]:
        """The lines after the first `seen`, as far as they are still kept."""
        with self._lock:
            dropped = self._line_count - len(self._lines)
            lines = list(self._lines)[max(0, seen - dropped) :]
            return {"lines": lines, "seen": self._line_count, "dropped": dropped}

    def cancel(self) -> None:
        """Stop the job.

        SIGTERM makes the plugin write an interrupted run. A process that will not stop is killed.
        """
        with self._lock:
            if self.state == "queued":
                self.state = "cancelled"
            elif self.state == "running" and self._process:
                self.state = "stopping"
                self._process.terminate()
                deadline = threading.Timer(_SECONDS_TO_STOP, self._process.kill)
                deadline.daemon = True
                deadline.start()

    def run(self) -> None:
        outcome: State = "error"
        try:
            with TemporaryDirectory() as scratch:
                outcome = self._run_process(EventReader(Path(scratch, "events.jsonl")))
        except OSError as error:
            self._add(f"Python could not be started: {error}")
        finally:
            with self._lock:
                self.state = outcome

    def _run_process(self, events: EventReader) -> State:
        command = self._command(as_argument(self._roots.served / self.name, self._roots.start), events)
        with self._lock:
            if self.state != "queued":
                return self.state
            process = self._process = subprocess.Popen(
                command,
                cwd=self._roots.start,
                env=os.environ | _OUTPUT_SETTINGS,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C reaches the server alone, which then cancels once
            )
            self.state = "running"
        reader = threading.Thread(target=self._follow, args=[process.stdout], daemon=True)
        reader.start()
        exit_code = None
        while exit_code is None:
            with suppress(subprocess.TimeoutExpired):
                exit_code = process.wait(_POLL_SECONDS)
            for event in events.news():
                self._hear(event)
        reader.join(timeout=2)  # a process that the app left behind may keep the pipe open
        self._exit_code = exit_code
        return self._outcome(exit_code)

    @abstractmethod
    def _command(self, scenario: str, events: EventReader) -> list[str]: ...

    def _hear(self, event: Event) -> None:
        self._progress = max(self._progress, (event.done, event.total))

    @abstractmethod
    def _outcome(self, exit_code: int) -> State: ...

    def _follow(self, output: IO[bytes]) -> None:
        with output:
            is_line_start = True
            while piece := output.readline(_READ_BYTES):
                if is_line_start:
                    self._add(piece.decode(errors="replace").rstrip())
                is_line_start = piece.endswith(b"\n")

    def _add(self, line: str) -> None:
        line = self._hide_keys(line)  # before it is cut, or half a key would show
        line = line if len(line) <= LONGEST_LOG_LINE else line[: LONGEST_LOG_LINE - 1] + "…"
        with self._lock:
            self._lines.append(line)
            self._line_count += 1


class RunJob(Job):
    kind = "run"

    def __init__(
        self, name: str, roots: Roots, ready: ScenarioDetails, hide_keys: Callable[[str], str]
    ) -> None:
        super().__init__(name, roots, hide_keys)
        self._history = History.of(ready)
        self._key = ready.setup.scenario_file
        self._stored: Event | None = None
        # The scenario's newest run when this job ended. Once there is a newer one, the job is old news.
        self._newest_run = self._newest()
        self._run: Run | None = None  # without its samples

    @property
    def is_untold(self) -> bool:
        return not self._stored or self.state == "error"

    def status(self) -> dict[str, Any]:
        run = self._stored.folder.name if self._stored and self._stored.folder else None
        status = super().status() | {"run": run, "newest_run": self._newest_run}
        return status | {"verdict": self._run and self._run.verdict, "headline": self._headline()}

    def _command(self, scenario: str, events: EventReader) -> list[str]:
        return [*pytest_command(scenario, events), *_FLAGS]

    def _hear(self, event: Event) -> None:
        if event.key == self._key:  # the project's own options may add other scenarios
            super()._hear(event)
            self._stored = event if event.kind == "stored" else self._stored

    def _outcome(self, exit_code: int) -> State:
        self._newest_run = self._newest()
        if self._stored and self._stored.folder:
            with suppress(InputError):
                self._run = read_run(self._stored.folder, with_samples=False)
        if self.state == "stopping" and not (self._run and self._run.status == "complete"):
            return "cancelled"
        # pytest can fail after a run that passed, as where a hook sets the exit code.
        return "finished" if self._run and not (exit_code and self._run.verdict == "passed") else "error"

    def _headline(self) -> Line | None:
        """Its run's own. Beside a process that failed, a pass is not drawn in green."""
        if self._run is None or self.state not in ("finished", "error"):
            return None
        headline = RunView(self._run).headline
        return replace(headline, tone="warn") if self.state == "error" else headline

    def _newest(self) -> str | None:
        return next((str(summary["id"]) for summary in self._history.own_summaries(1)), None)


class GenerationJob(Job):
    kind = "generation"

    def _command(self, scenario: str, events: EventReader) -> list[str]:
        return [
            sys.executable,
            "-P",
            "-m",
            "pytest_ragweights",
            "generate",
            scenario,
            f"--events={events.path}",
        ]

    def _outcome(self, exit_code: int) -> State:
        return "finished" if exit_code == 0 else "cancelled" if self.state == "stopping" else "error"


class EarlierJob:
    """A run that an earlier server started, and that left no stored run to say how it ended."""

    is_active = False

    def __init__(self, status: dict[str, Any], lines: list[str]) -> None:
        self.id, self.name, self.state = status["id"], status["path"], status["state"]
        self._status, self._lines = status, lines

    def status(self) -> dict[str, Any]:
        return self._status

    def log(self, seen: int) -> dict[str, Any]:
        return {"lines": self._lines[seen:], "seen": len(self._lines), "dropped": 0}

    def cancel(self) -> None:
        pass


class Jobs:
    """Keeps each scenario's latest job. A run that its folder does not tell of is kept over a restart."""

    def __init__(self, roots: Roots) -> None:
        self._lock = threading.RLock()
        self._latest: dict[str, Job | EarlierJob] = {}
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="ragweights-run")
        self._file = roots.rootdir / RUNS_FOLDER / _UNSTORED_FILE
        self._served = Path(os.path.relpath(roots.served, roots.rootdir)).as_posix()
        with suppress(LookupError, TypeError):
            earlier = [EarlierJob(**job) for job in self._read().get(self._served, ())]
            self._latest = {job.name: job for job in earlier}

    def _read(self) -> dict[str, Any]:
        """The kept jobs, by served folder."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def _keep(self) -> None:
        def kept(job: Job | EarlierJob) -> dict[str, Any]:
            ended = {"state": "interrupted", "is_active": False} if job.is_active else {}
            return {"status": job.status() | ended, "lines": job.log(0)["lines"][-_LOG_LINES_KEPT:]}

        with self._lock, suppress(OSError):  # pytest says so where runs cannot be written
            untold = [job for job in self.all() if isinstance(job, EarlierJob) or job.is_untold]
            everyones = self._read() | {self._served: [*map(kept, untold)]}
            if any(everyones.values()):
                write_atomically(self._file, to_json(everyones))
            else:
                self._file.unlink(missing_ok=True)

    def all(self) -> list[Job | EarlierJob]:
        with self._lock:
            return list(self._latest.values())

    def find(self, job_id: str) -> Job | EarlierJob:
        if job := next((job for job in self.all() if job.id == job_id), None):
            return job
        raise Rejection("noJob", status=404)

    def add(self, job: Job) -> None:
        with self._lock:
            active = [other for other in self._latest.values() if other.is_active]
            if any(other.name == job.name for other in active):
                raise Rejection("alreadyRunning", status=409)
            if len(active) > MOST_WAITING:
                raise Rejection("queueFull", status=429)
            self._latest[job.name] = job
            self._keep()
            self._worker.submit(job.run).add_done_callback(lambda _: self._keep())

    def close(self) -> None:
        for job in sorted(self.all(), key=lambda job: job.state != "queued"):  # or the next one would start
            job.cancel()
        self._worker.shutdown()
