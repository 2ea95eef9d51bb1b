"""The history's SQLite file: its tables, and opening one. docs/format.md describes the format."""

import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

from ...model.common.errors import UsageError

APPLICATION_ID = int.from_bytes(b"mcln")
VERSION = 1
HEARTBEAT_SECONDS = 5  # how often a listener notes that it is still running

# `began`, `ended`, `clock` and `seen` are milliseconds since 1970 UTC.
TABLES = """
CREATE TABLE events (
    id TEXT NOT NULL UNIQUE, source TEXT NOT NULL, label TEXT NOT NULL,
    began INTEGER, time REAL, duration REAL, score REAL, level_db REAL, clip TEXT, no_clip TEXT,
    clock INTEGER NOT NULL, run INTEGER NOT NULL, recording TEXT
);
CREATE INDEX events_by_time ON events (began, label, source, duration, level_db);
CREATE INDEX events_with_clips ON events (began) WHERE clip IS NOT NULL;
CREATE UNIQUE INDEX events_of_recordings ON events (recording, label, time)
    WHERE recording IS NOT NULL;
CREATE TABLE periods (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, state TEXT NOT NULL, detail TEXT NOT NULL,
    began INTEGER NOT NULL, ended INTEGER, recorded INTEGER NOT NULL, run INTEGER NOT NULL
);
CREATE TABLE runs (id INTEGER PRIMARY KEY, process INTEGER, seen INTEGER NOT NULL);
CREATE TABLE names (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;
CREATE TABLE retention (deleted_before INTEGER NOT NULL)
"""


def check_file(path: Path) -> bool:
    """Whether `path` holds a history, and is not missing or empty. Anything else is refused.

    It takes no lock and writes nothing, so another program's database stays as it is.
    """
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise UsageError(f"cannot open the history {path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise _not_a_history(path)
    if not status.st_size:
        return False
    try:
        with closing(_connect(path, "immutable=1")) as connection:
            _check_format(connection, path)
    except sqlite3.DatabaseError as error:
        # Read without a lock, a sound file can look damaged while it is being written.
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise _not_a_history(path) from error
    return True


def open_to_read(path: Path) -> sqlite3.Connection:
    """A connection that sees the history as it is now, whatever is written meanwhile."""
    if not check_file(path):
        raise UsageError(f"there is no history in {path}; mclnn-listen --history keeps one")
    # SQLite keeps a log beside the file while it is open. With no log, nobody is writing.
    real = path.resolve()
    may_write = os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)
    at_rest = not Path(f"{real}-wal").exists()
    connection = _connect(path, "immutable=1" if at_rest and not may_write else "mode=rw")
    try:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        _check_format(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_write(path: Path, wait_seconds: float) -> sqlite3.Connection:
    """Makes the history if it is new. The connection waits `wait_seconds` for a lock."""
    exists = check_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = _connect(path, "mode=rwc", wait_seconds)
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another listener may have made it since the check.
            if not exists and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                for statement in TABLES.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")
            _check_format(connection, path)
        # With a write-ahead log, readers and the writer never wait for each other.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA journal_size_limit = 8000000")
    except BaseException:
        connection.close()
        raise
    return connection


def _connect(path: Path, options: str, wait_seconds: float = 10) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(
        address, timeout=wait_seconds, isolation_level=None, check_same_thread=False, uri=True
    )


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _not_a_history(path)
    if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise UsageError(f"{path} was written by a newer mclnn; upgrade to use it")


def _not_a_history(path: Path) -> UsageError:
    return UsageError(f"{path} is not an mclnn history, and is left as it is; name another file")
