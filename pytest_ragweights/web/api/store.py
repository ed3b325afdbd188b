"""Jobs and sessions on disk. A change is committed before any caller hears of it."""

import sqlite3
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ...core.frozen import Frozen
from ...core.results import SampleResult, Setup, Usage
from ...core.samples import Sample
from .bodies import Score, SessionEntry
from .database import IS_UNJUDGED, Database
from .errors import FieldError, NotFoundError

JOB_DAYS = 7
MAX_SESSION_SAMPLES = 10_000

# The ids of a session's samples, with those of the calls whose callers still wait.
_SAMPLE_IDS = """SELECT sample_id FROM samples WHERE session_id = ?1
    UNION SELECT sample_id FROM awaited WHERE session_id = ?1"""


class Work(Frozen):
    """A job that has yet to end."""

    job_id: str
    session_id: str | None
    setup: Setup
    sample: Sample
    # Its caller waits for the score. It joins its session only when it ends, and a restart drops it.
    is_awaited: bool = False
    # The sample is stored with its secrets hidden, so after a restart it is not quite what was sent.
    lacks_secrets: bool = False


class IdempotencyRecord(NamedTuple):
    """An Idempotency-Key, and a digest of the request that it came with."""

    key: str
    digest: str


class SessionHead(Frozen):
    setup: Setup
    snapshot: str
    run_id: str
    started_at: datetime
    duration: float = 0.0
    usage: Usage = Usage()
    requested: tuple[str, ...] = ()  # the metrics that someone named, as against the usual ones


class StoredSession(Frozen):
    head: SessionHead
    results: tuple[SampleResult, ...]
    pending: int
    changes: int


class Store:
    """The API's jobs and sessions. Any thread may call it, and the file appears with the first job."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self._rows = self._database.rows

    def accept(
        self,
        work: Work,
        receipt: IdempotencyRecord | None,
        head: SessionHead | None,
        kept: Sequence[SampleResult],
    ) -> None:
        """Store a new job.

        `head` opens the work's session, or gives it new settings. `kept` are its results under those.
        """
        with self._database.transaction() as db:
            db.execute("DELETE FROM jobs WHERE ended_at < ?", (time.time() - JOB_DAYS * 86_400,))
            db.execute("INSERT INTO jobs VALUES (?, ?, NULL, NULL)", (work.job_id, work.model_dump_json()))
            if receipt:
                db.execute("REPLACE INTO idempotency_keys VALUES (?, ?, ?)", (*receipt, work.job_id))
            if head:
                db.execute(
                    "INSERT INTO sessions VALUES (?, ?, 0, 0) ON CONFLICT DO UPDATE SET head = excluded.head",
                    (work.session_id, head.model_dump_json()),
                )
            db.executemany(
                "UPDATE samples SET result = ? WHERE session_id = ? AND sample_id = ?",
                [(result.model_dump_json(), work.session_id, result.sample.sample_id) for result in kept],
            )
            _reserve_sample(db, work)

    def finish(self, work: Work, score: Score, result: SampleResult, setup: Setup) -> None:
        """Store a job's result, unless the job has been deleted meanwhile."""
        with self._database.transaction() as db:
            ended = db.execute(
                "UPDATE jobs SET work = NULL, score = ?, ended_at = ? WHERE job_id = ?",
                (score.model_dump_json(), time.time(), work.job_id),
            ).rowcount
            db.execute("DELETE FROM awaited WHERE job_id = ?", (work.job_id,))
            if ended and work.session_id:
                _put_sample(db, work, result)
                head = _after_call(_head(db, work.session_id), setup, score.usage)
                db.execute(
                    "UPDATE sessions SET head = ?, changes = changes + 1 WHERE session_id = ?",
                    (head.model_dump_json(), work.session_id),
                )

    def score(self, job_id: str) -> Score | None:
        """A job's score, or None while it is pending."""
        rows = self._rows("SELECT score FROM jobs WHERE job_id = ?", job_id)
        if not rows:
            raise NotFoundError(f"There is no such job. One that has ended is kept for {JOB_DAYS} days.")
        with self._database.faults():
            return Score.model_validate_json(rows[0][0]) if rows[0][0] else None

    def job_of(self, key: str) -> tuple[str, str] | None:
        """The job that an Idempotency-Key started, and the digest of its request."""
        rows = self._rows("SELECT job_id, digest FROM idempotency_keys WHERE key = ?", key)
        return rows[0] if rows else None

    def unfinished(self) -> list[Work]:
        rows = self._rows("SELECT work FROM jobs WHERE ended_at IS NULL ORDER BY rowid")
        with self._database.faults():
            return [Work.model_validate_json(work) for (work,) in rows]

    def withdraw(self, job_id: str) -> str | None:
        """Forget a call whose caller will get no score, unless it has ended. Returns the call's session."""
        rows = self._rows("SELECT session_id FROM awaited WHERE job_id = ?", job_id)
        session_id: str | None = rows[0][0] if rows else None
        if rows:
            with self._database.transaction() as db:
                db.execute("DELETE FROM jobs WHERE job_id = ?", (job_id,))
                _mark_changed(db, session_id)
        return session_id

    def delete_calls(self, session_id: str, sample_id: str | None) -> list[str]:
        """Delete one sample of a session, or all of them. It returns their jobs, replaced ones included."""
        query = """SELECT DISTINCT job_id FROM (
            SELECT job_id, session_id, sample_id FROM samples UNION ALL SELECT * FROM awaited
            UNION ALL
            SELECT job_id, json_extract(work, '$.session_id'), json_extract(work, '$.sample.sample_id')
            FROM jobs WHERE ended_at IS NULL
            UNION ALL
            SELECT job_id, json_extract(score, '$.session_id'), json_extract(score, '$.sample_id')
            FROM jobs WHERE ended_at IS NOT NULL
        ) WHERE session_id = ?1 AND (?2 IS NULL OR normal_name(sample_id) = normal_name(?2))"""
        with self._database.transaction() as db:
            jobs = db.execute(query, (session_id, sample_id)).fetchall()
            if sample_id is not None and not jobs:
                raise NotFoundError("This session has no call with this sample_id.")
            for table in ("jobs", "samples"):
                db.executemany(f"DELETE FROM {table} WHERE job_id = ?", jobs)
            _mark_changed(db, session_id)
        return [job_id for (job_id,) in jobs]

    def drop_if_empty(self, session_id: str) -> bool:
        query = f"DELETE FROM sessions WHERE session_id = ?1 AND NOT EXISTS ({_SAMPLE_IDS})"
        with self._database.transaction() as db:
            return bool(db.execute(query, (session_id,)).rowcount)

    def head(self, session_id: str) -> SessionHead | None:
        rows = self._rows("SELECT head FROM sessions WHERE session_id = ?", session_id)
        with self._database.faults():
            return SessionHead.model_validate_json(rows[0][0]) if rows else None

    def has_dotted_id(self, session_id: str) -> bool:
        """Whether a sample's id has a part `..`, which earlier releases allowed."""
        query = "SELECT 1 FROM samples WHERE session_id = ? AND instr('/' || sample_id || '/', '/../')"
        return bool(self._rows(query, session_id))

    def unjudged(self, session_id: str) -> list[SampleResult]:
        """The session's calls that ended in an error."""
        rows = self._rows(f"SELECT result FROM samples WHERE session_id = ? AND {IS_UNJUDGED}", session_id)
        with self._database.faults():
            return [SampleResult.model_validate_json(result) for (result,) in rows]

    def session(self, session_id: str) -> StoredSession:
        if not self._database.exists():
            raise NotFoundError("There is no such session.")
        with self._database.transaction() as db:
            head = _head(db, session_id)
            [(changes,)] = db.execute("SELECT changes FROM sessions WHERE session_id = ?", (session_id,))
            query = """SELECT result FROM samples WHERE session_id = ?1 AND result IS NOT NULL
                AND sample_id NOT IN (SELECT sample_id FROM awaited WHERE session_id = ?1) ORDER BY rowid"""
            rows = db.execute(query, (session_id,)).fetchall()
            pending = _size(db, session_id) - len(rows)
        with self._database.faults():
            results = tuple(SampleResult.model_validate_json(result) for (result,) in rows)
        return StoredSession(head=head, results=results, pending=pending, changes=changes)

    def sessions(self, most: int) -> list[SessionEntry]:
        query = """SELECT session_id, json_extract(head, '$.started_at'),
            (SELECT count(*) FROM samples WHERE samples.session_id = sessions.session_id)
            FROM sessions ORDER BY rowid DESC LIMIT ?"""
        rows = self._rows(query, most)
        return [SessionEntry(session_id=name, started_at=start, samples=count) for name, start, count in rows]

    def unwritten(self) -> list[str]:
        """The sessions that have changed since their run's folder was written."""
        return [name for (name,) in self._rows("SELECT session_id FROM sessions WHERE written != changes")]

    def mark_written(self, session_id: str, changes: int) -> None:
        self._rows("UPDATE sessions SET written = ? WHERE session_id = ?", changes, session_id)

    def close(self) -> None:
        self._database.close()


def _reserve_sample(db: sqlite3.Connection, work: Work) -> None:
    if work.is_awaited:
        db.execute(
            "INSERT INTO awaited VALUES (?, ?, ?)", (work.job_id, work.session_id, work.sample.sample_id)
        )
    elif work.session_id:
        _put_sample(db, work, None)
    if work.session_id:
        if _size(db, work.session_id) > MAX_SESSION_SAMPLES:
            raise FieldError("session_id", f"A session holds {MAX_SESSION_SAMPLES:,} samples. Start another.")
        _mark_changed(db, work.session_id)


def _put_sample(db: sqlite3.Connection, work: Work, result: SampleResult | None) -> None:
    """Store a sample's result in its session.

    Of two calls with one sample_id, the one that was accepted later counts, whichever ends last.
    """
    db.execute(
        """INSERT INTO samples VALUES (?, ?, ?, ?)
        ON CONFLICT (session_id, sample_id) DO UPDATE SET job_id = excluded.job_id, result = excluded.result
        WHERE coalesce((SELECT rowid FROM jobs WHERE job_id = samples.job_id), 0)
            <= (SELECT rowid FROM jobs WHERE job_id = excluded.job_id)""",
        (work.session_id, work.sample.sample_id, work.job_id, result and result.model_dump_json()),
    )


def _size(db: sqlite3.Connection, session_id: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM ({_SAMPLE_IDS})", (session_id,)).fetchone()[0])


def _mark_changed(db: sqlite3.Connection, session_id: str | None) -> None:
    db.execute("UPDATE sessions SET changes = changes + 1 WHERE session_id = ?", (session_id,))


def _head(db: sqlite3.Connection, session_id: str) -> SessionHead:
    row = db.execute("SELECT head FROM sessions WHERE session_id = ?", (session_id,)).fetchone()
    if row is None:
        raise NotFoundError("There is no such session.")
    return SessionHead.model_validate_json(row[0])


def _after_call(head: SessionHead, setup: Setup, usage: Usage) -> SessionHead:
    total = {name: (spent or 0) + more for name, spent in head.usage if (more := getattr(usage, name))}
    notes = tuple(dict.fromkeys((*head.setup.notes, *setup.notes)))
    return head.model_copy(
        update={
            "setup": head.setup.model_copy(update={"prompts": setup.prompts, "notes": notes}),
            "usage": head.usage.model_copy(update=total),
            "duration": time.time() - head.started_at.timestamp(),
        }
    )
