"""A session as a run: begun by its first call, and written to a run's folder as it grows."""

import asyncio
import logging
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import yaml

from ...core.errors import RagweightsError, shown
from ...core.results import Run, Setup, Threshold
from ...core.scenario import DatasetSource
from ...core.util.text import normal_name
from ...run.plan import Plan
from ...run.verdict import assemble_run, new_run_id
from ...store.runs import EVIDENCE_FILE
from ...views.folder import write_run_folder, write_summary
from ...views.snapshot import render_snapshot
from .errors import NotFoundError
from .store import SessionHead, Store, StoredSession

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_WRITES = 1


class Sessions:
    def __init__(self, store: Store, output_dir: Path) -> None:
        self._store = store
        self._output_dir = output_dir
        self._writing = threading.Lock()
        self.changed = asyncio.Event()

    def begin(
        self, session_id: str, plan: Plan, requested: tuple[str, ...], old: SessionHead | None
    ) -> SessionHead:
        """A new session's head, or with `old` the head of one whose settings change."""
        name, now = f"session-{session_id}", datetime.now(UTC)
        # With the session's own scores.csv as its dataset, the snapshot judges the same answers again.
        dataset = DatasetSource(path=self._output_dir / name / "run" / "scores.csv")
        scenario = plan.scenario.model_copy(
            update={"scenario_name": name, "dataset": dataset, "output_dir": self._output_dir}
        )
        head = SessionHead(
            setup=plan.setup.model_copy(update={"scenario_name": name, "scenario_file": ""}),
            snapshot=render_snapshot(replace(plan, scenario=scenario)),
            run_id=new_run_id(now),
            started_at=now,
            requested=tuple(name for name in requested if name in plan.setup.metric_names),
        )
        kept = ("run_id", "started_at", "usage")
        return head.model_copy(update={key: getattr(old, key) for key in kept}) if old else head

    def withdraw(self, job_id: str) -> None:
        """Take a call out of its session, unless it has ended. It blocks."""
        if session_id := self._store.withdraw(job_id):
            self._drop_if_empty(session_id)

    def delete(self, session_id: str, sample_id: str | None) -> list[str]:
        """Delete one call or all of them, and return their jobs. It blocks."""
        session_id = normal_name(session_id)
        if self._store.head(session_id) is None:
            raise NotFoundError("There is no such session.")
        jobs = self._store.delete_calls(session_id, sample_id)
        self._drop_if_empty(session_id)
        return jobs

    def _drop_if_empty(self, session_id: str) -> None:
        with self._writing:
            if (head := self._store.head(session_id)) and self._store.drop_if_empty(session_id):
                folder = self._output_dir / head.setup.scenario_name / head.run_id
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):  # it may hold pytest's runs of the same answers
                    folder.parent.rmdir()

    def folder(self, run: Run) -> Path:
        return self._output_dir / run.scenario_name / run.run_id

    def written(self, session_id: str) -> Run:
        """The session's run, once its folder says the same. It blocks."""
        with self._writing:
            session_id = normal_name(session_id)
            stored = self._store.session(session_id)
            run = _as_run(stored)
            folder = self.folder(run)
            if session_id in self._store.unwritten() or not (folder / EVIDENCE_FILE).exists():
                try:
                    run = write_run_folder(run, folder, _without_idle_metrics(stored.head.snapshot, run))
                    write_summary(run, folder)
                except OSError as error:
                    raise RagweightsError(f"{shown(folder)}: cannot be written: {error.strerror}.") from None
                self._store.mark_written(session_id, stored.changes)
            return run

    def write_changed(self) -> None:
        for session_id in self._store.unwritten():
            try:
                self.written(session_id)
            except NotFoundError:
                continue  # it was deleted meanwhile
            except RagweightsError as error:
                _log.error("%s", error)

    async def keep_writing(self) -> None:
        """Write changed sessions in the background.

        A large one is slow, so this takes a tenth of the time at most.
        """
        while True:
            await self.changed.wait()
            self.changed.clear()
            started = time.monotonic()
            try:
                await asyncio.to_thread(self.write_changed)
            except RagweightsError as error:
                _log.error("%s", error)
            await asyncio.sleep(max(_SECONDS_BETWEEN_WRITES, 9 * (time.monotonic() - started)))


def _without_idle_metrics(snapshot: str, run: Run) -> str:
    """The snapshot without the metrics that apply to no row, which pytest would refuse.

    One with a threshold on its mean stays, as an error.
    """
    idle = {name for name, rows in run.counts.not_applicable.items() if rows == len(run.samples)}
    idle -= run.thresholds.scenario.keys()
    if not idle:
        return snapshot
    heading, _, body = snapshot.partition("\n")
    data = yaml.safe_load(body)
    data["metrics"] = [name for name in data["metrics"] if name not in idle]
    for name in idle:
        data["metric_weights"].pop(name, None)
        data["thresholds"]["sample"].pop(name, None)
    return f"{heading}\n{yaml.safe_dump(data, allow_unicode=True, sort_keys=False)}"


def _needing_requested(stored: StoredSession) -> Setup:
    """Add a threshold on the mean of each requested metric that applied to no call, to make that an error."""
    setup = stored.head.setup
    judged = [result for result in stored.results if not result.error and result.scored_by == "metrics"]
    idle = [name for name in stored.head.requested if judged and all(r.value(name) is None for r in judged)]
    limits = {
        name: Threshold(value=float(name in setup.lower_is_better), source="the request") for name in idle
    }
    notes = [
        f"{name} was requested and applied to no call: {judged[0].metrics[name].reason}" for name in idle
    ]
    thresholds = setup.thresholds.model_copy(update={"scenario": limits | setup.thresholds.scenario})
    return setup.model_copy(update={"thresholds": thresholds, "notes": (*setup.notes, *notes)})


def _as_run(stored: StoredSession) -> Run:
    head = stored.head
    sparse = frozenset(head.setup.metric_names)  # each call says what applies to it
    return assemble_run(
        _needing_requested(stored).model_copy(
            update={"total_samples": len(stored.results) + stored.pending, "sparse_metrics": sparse}
        ),
        stored.results,
        run_id=head.run_id,
        started_at=head.started_at,
        duration=head.duration,
        usage=head.usage,
    )
