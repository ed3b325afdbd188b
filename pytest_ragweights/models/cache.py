"""The store of validated replies and finished metric results. Losing it costs requests, and nothing else."""

import hashlib
import json
import sqlite3
import threading
import time
import zlib
from array import array
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from ..core.errors import InputError, shown

CacheMode = Literal["use", "refresh", "off", "only"]

CACHE_FOLDER = ".ragweights"
CACHE_FILE = "cache-v1.sqlite"  # the format's version is in the name, so releases can share a folder
_LOCK_SECONDS = 10
_BATCH = 200  # entries in one statement, within the 999 values that any SQLite takes
_ENCODER = json.JSONEncoder(sort_keys=True)
_TABLE = """CREATE TABLE IF NOT EXISTS entries (
    key TEXT PRIMARY KEY, used_at REAL NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL)"""


def cache_key(kind: str, *parts: Any) -> str:
    return f"{kind}:{hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()}"


class Cache:
    """The SQLite cache. In every mode it remembers this run's own entries, so that nothing is asked twice.

    Any thread may call it, and waits for the disk. The event loop uses BackgroundCache.
    """

    def __init__(self, folder: Path, mode: CacheMode) -> None:
        self._path = folder / CACHE_FILE
        self._mode = mode
        self._connection: sqlite3.Connection | None = None
        self._written: set[str] = set()
        self._read = array("q")  # row ids, which take a fifteenth of the keys' memory
        self._is_on_disk = mode != "off"
        self.is_off = mode == "off"
        self._was_replaced = False
        self._lock = threading.RLock()
        self.problem = ""

    def get(self, key: str) -> bytes | None:
        return self.get_all([key]).get(key)

    def put(self, key: str, value: bytes) -> None:
        self.put_all({key: value})

    def get_all(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The entries that are there and intact."""
        wanted = [key for key in keys if self._mode != "refresh" or key in self._written]
        found = {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            marks = ", ".join("?" * len(batch))
            query = f"SELECT rowid, key, value, checksum FROM entries WHERE key IN ({marks})"
            for row, key, value, checksum in self._execute(query, *batch):
                if isinstance(value, bytes) and checksum == _checksum(key, value):
                    found[key] = value
                    if key not in self._written:
                        self._read.append(row)
        return found

    def put_all(self, entries: Mapping[str, bytes]) -> None:
        """Store the entries and commit at once, so that a killed run keeps them."""
        self._written.update(entries)
        rows = [(key, time.time(), _checksum(key, value), value) for key, value in entries.items()]
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            statement = f"REPLACE INTO entries VALUES {', '.join(['(?, ?, ?, ?)'] * len(batch))}"
            self._execute(statement, *(value for row in batch for value in row))

    def close(self) -> None:
        with self._lock:
            if self._connection is None:
                return
            now = time.time()
            with closing(self._connection) as connection, suppress(sqlite3.Error):
                connection.execute("BEGIN IMMEDIATE")
                touch = "UPDATE entries SET used_at = ? WHERE rowid = ?"
                connection.executemany(touch, ((now, row) for row in sorted(set(self._read))))
                connection.execute("COMMIT")
            self._connection = None

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with self._lock:
            try:
                self._connection = self._connection or _connect(self._path if self._is_on_disk else None)
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                if not self._is_on_disk:
                    raise
                self._recover(error)
                return self._execute(statement, *values)

    def _recover(self, error: Exception) -> None:
        """Start a damaged file afresh, once. Otherwise go on without one."""
        if self._connection:
            self._connection.close()
        self._connection = None
        if _is_damage(error) and not self._was_replaced:
            self._was_replaced = True
            self.problem = f"{shown(self._path)} was damaged ({error}), and has been started afresh."
            with suppress(OSError):
                _remove(self._path)
        else:
            self._is_on_disk = False
            self.problem = (
                f"{shown(self._path)} cannot be used ({error}), so this run's verdicts are not kept."
            )


def cache_contents(folder: Path) -> list[tuple[str, int, int, float]]:
    """For each kind of entry: its name, count, bytes and earliest last use."""
    query = """SELECT substr(key, 1, instr(key, ':') - 1), count(*), sum(length(value)), min(used_at)
        FROM entries GROUP BY 1 ORDER BY 1"""
    return _maintain(folder, (query, ()))


def prune_cache(folder: Path, unused_since: float) -> None:
    _maintain(folder, ("DELETE FROM entries WHERE used_at <= ?", (unused_since,)), ("VACUUM", ()))


def absorb_cache(folder: Path, other: Path) -> None:
    """Copies the entries of the `other` folder's cache that this one lacks."""
    if other != folder and (other / CACHE_FILE).is_file():
        with suppress(sqlite3.Error, OSError), closing(_connect(folder / CACHE_FILE)) as connection:
            connection.execute("ATTACH ? AS other", (str(other / CACHE_FILE),))
            connection.execute("INSERT OR IGNORE INTO entries SELECT * FROM other.entries")


def _maintain(folder: Path, *statements: tuple[str, tuple[Any, ...]]) -> list[Any]:
    path = folder / CACHE_FILE
    if not path.exists():
        return []
    try:
        with closing(_connect(path)) as connection:
            return [row for statement in statements for row in connection.execute(*statement).fetchall()]
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        advice = "Delete it, and the next run makes a new one." if _is_damage(error) else "Try again later."
        raise InputError(f"cannot be used: {error}.", file=path, remedy=advice) from None


def _connect(path: Path | None) -> sqlite3.Connection:
    if path and not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
    # An empty name is SQLite's private temporary database.
    connection = sqlite3.connect(
        path or "", timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(_TABLE)
    except BaseException:
        connection.close()
        raise
    return connection


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch to WAL mode, with retries.

    SQLite does not wait for this one lock, and workers that start together all want it.
    """
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def _is_damage(error: Exception) -> bool:
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return not isinstance(error, OSError) and _code(error) in damage


def _remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
