"""The history's SQLite file: its tables, and opening one. docs/format.md describes the format."""

import os
import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path

from ...model.common.errors import MclnnError, UsageError
from ...model.common.files import make_private_folder, private_mode
from .clip_files import make_private
from .secret_names import hide_secrets_in_names

APPLICATION_ID = int.from_bytes(b"mcln")
VERSION = 2
HEARTBEAT_SECONDS = 5  # how often a listener notes that it is still running
SUFFIXES = (".db", ".sqlite", ".sqlite3")
HEADER_BYTES, PAGE_BYTES = 100, 4096

# A new history is made as version 1 and then upgraded, so every file has the same tables.
# `began`, `ended`, `clock` and `seen` are milliseconds since 1970 UTC.
VERSION_1 = f"""
CREATE TABLE events (
    id TEXT NOT NULL UNIQUE, source TEXT NOT NULL, label TEXT NOT NULL,
    began INTEGER, time REAL, duration REAL, score REAL, level_db REAL, clip TEXT, no_clip TEXT,
    clock INTEGER NOT NULL, run INTEGER NOT NULL, recording TEXT
);
CREATE INDEX events_by_time ON events (began, label, source, duration, level_db);
CREATE INDEX events_with_clips ON events (began) WHERE clip IS NOT NULL;
CREATE TABLE periods (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, state TEXT NOT NULL, detail TEXT NOT NULL,
    began INTEGER NOT NULL, ended INTEGER, recorded INTEGER NOT NULL, run INTEGER NOT NULL
);
CREATE TABLE runs (id INTEGER PRIMARY KEY, process INTEGER, seen INTEGER NOT NULL);
CREATE TABLE names (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;
CREATE TABLE retention (deleted_before INTEGER NOT NULL);
PRAGMA application_id = {APPLICATION_ID}
"""
LEVELS = """levels (
    began INTEGER, source TEXT, seconds REAL NOT NULL,
    leq_db REAL NOT NULL, max_db REAL NOT NULL, l90_db REAL NOT NULL,
    calibration_db REAL, recording TEXT, PRIMARY KEY (began, source)
) WITHOUT ROWID"""
UPGRADE_TO_2 = f"""
ALTER TABLE events ADD COLUMN heard_as TEXT;
ALTER TABLE events ADD COLUMN kept INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN calibration_db REAL;
DROP INDEX IF EXISTS events_of_recordings;
CREATE INDEX events_of_recordings ON events (recording, coalesce(heard_as, label), time)
    WHERE recording IS NOT NULL;
CREATE TABLE {LEVELS};
CREATE INDEX levels_of_recordings ON levels (recording) WHERE recording IS NOT NULL;
PRAGMA user_version = 2
"""
# A reader changes no file. These last as long as its connection, and hide the file's own tables.
READ_1_AS_2 = f"""
CREATE TEMP VIEW events AS
    SELECT rowid AS rowid, *, NULL AS heard_as, 0 AS kept, NULL AS calibration_db FROM main.events;
CREATE TEMP TABLE {LEVELS}
"""


class DamagedHistory(MclnnError):
    """The file was a history, and SQLite can no longer read it."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"cannot read the history {path}: {cause}; "
            "mclnn-listen sets a damaged one aside, and begins a new one"
        )


def is_damage(error: Exception) -> bool:
    """Whether an error from an open history means that its file is damaged."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return (
        # SQLite's message quotes the damaged bytes, which Python may fail to decode.
        isinstance(error, DamagedHistory | UnicodeDecodeError)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        or str(error).startswith(("unsupported file format", "no such table", "no such column"))
    )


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
    if status.st_size < HEADER_BYTES and _was_a_history(path, status.st_size):
        raise DamagedHistory(path, "it is cut short")
    try:
        with closing(_connect(path, "immutable=1")) as connection:
            # With this, SQLite reads the header of a file that is cut short.
            connection.execute("PRAGMA writable_schema = ON")
            _check_format(connection, path)
    except UnicodeDecodeError:
        return True
    except sqlite3.DatabaseError as error:
        # Read without a lock, a sound file can look damaged while it is being written.
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            return True
        if _was_a_history(path, status.st_size):
            raise DamagedHistory(path, "its header is destroyed") from error
        raise _not_a_history(path) from error
    return True


def _was_a_history(path: Path, size: int) -> bool:
    """Whether a file with no header is a history, and not another file named by mistake."""
    if path.name == "history.sqlite" or (path.suffix in SUFFIXES and size % PAGE_BYTES == 0):
        return True
    with path.open("rb") as file:
        start = file.read(PAGE_BYTES)
    return b"events_by_time" in start or start.startswith(b"SQLite format 3")


def open_to_read(path: Path) -> sqlite3.Connection:
    """A connection that sees the history as it is now, whatever is written meanwhile."""
    if not check_file(path):
        raise UsageError(f"there is no history in {path}; mclnn-listen --history keeps one")
    # SQLite keeps a log beside the file while it is open. With no log, nobody is writing.
    real = path.resolve()
    if not os.access(real, os.R_OK):
        raise UsageError(
            f"you may not read the history {path}; its owner can share its folder with a group"
        )
    may_write = os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)
    at_rest = not Path(f"{real}-wal").exists()
    connection = _connect(path, "immutable=1" if at_rest and not may_write else "mode=rw")
    try:
        connection.execute("BEGIN")
        if _check_format(connection, path) == 1:
            _run_all(connection, READ_1_AS_2)
        connection.execute("PRAGMA query_only = ON")
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_write(path: Path, wait_seconds: float) -> sqlite3.Connection:
    """Makes the history if it is new, and upgrades it if it is old.

    The connection waits `wait_seconds` for a lock.
    """
    if not (exists := check_file(path)):
        make_private_folder(path.parent)
        with suppress(FileExistsError):
            path.touch(private_mode(path.parent), exist_ok=False)
    real = path.resolve()
    for file in (real, Path(f"{real}-wal"), Path(f"{real}-shm")):
        make_private(file, private_mode(real.parent))
    connection = _connect(path, "mode=rw", wait_seconds)
    try:
        connection.execute("PRAGMA secure_delete = ON")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another listener may have made it since the check.
            if not exists and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                _run_all(connection, VERSION_1)
            if _check_format(connection, path) < 2:
                _run_all(connection, UPGRADE_TO_2)
                hide_secrets_in_names(connection, path)
        # With a write-ahead log, readers and the writer never wait for each other.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA journal_size_limit = 8000000")
    except BaseException:
        connection.close()
        raise
    return connection


def set_aside(path: Path, stamp: str) -> Path:
    """Renames a damaged history, with its log, so that a new one can begin in its place."""
    real = path.resolve()
    aside = real.with_name(f"{real.name}.damaged-{stamp}")
    Path(f"{real}-shm").unlink(missing_ok=True)
    for ending in ("-wal", ""):
        with suppress(FileNotFoundError):
            Path(f"{real}{ending}").rename(f"{aside}{ending}")
    return aside


def files_set_aside(path: Path) -> list[Path]:
    """The damaged histories that once were at `path`, oldest first."""
    real = path.resolve()
    found = real.parent.glob("*.damaged-*Z")
    return sorted(one for one in found if one.name.startswith(f"{real.name}.damaged-"))


def _run_all(connection: sqlite3.Connection, statements: str) -> None:
    """Unlike `executescript`, this stays within the transaction."""
    for statement in statements.split(";"):
        connection.execute(statement)


def _connect(path: Path, options: str, wait_seconds: float = 10) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(
        address, timeout=wait_seconds, isolation_level=None, check_same_thread=False, uri=True
    )


def _check_format(connection: sqlite3.Connection, path: Path) -> int:
    """Gives the file's version."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _not_a_history(path)
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise UsageError(f"{path} was written by a newer mclnn; upgrade to use it")
    return version


def _not_a_history(path: Path) -> UsageError:
    return UsageError(f"{path} is not an mclnn history, and is left as it is; name another file")
