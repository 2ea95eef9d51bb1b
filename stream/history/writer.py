"""Changes to the history. One writer stands for one run of a listener."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..messages import Event, now
from .database import open_to_write
from .records import Period
from .times import to_milliseconds

DELETE_AT_ONCE = 5_000  # events; so that other listeners never wait long for the lock


class Writer:
    """Call the methods that store or delete within `transaction`. Each can safely be repeated."""

    def __init__(self, path: Path, wait_seconds: float = 2.0) -> None:
        """It waits `wait_seconds` for another program's lock, and then raises."""
        self._path, self._wait_seconds = path.absolute(), wait_seconds
        self._run = int.from_bytes(os.urandom(6))
        self._connection: sqlite3.Connection | None = None
        self._named: set[tuple[str, str]] = set()  # the names that this transaction has stored

    @contextmanager
    def transaction(self, *, last: bool = False) -> Iterator[None]:
        """Stores all that is done within it or nothing, and notes that the run is still alive.

        With `last` it notes that the run is over instead.
        """
        if not self._path.exists():  # it was deleted, so nobody could read what we would write
            self.close()
        self._connection = self._connection or open_to_write(self._path, self._wait_seconds)
        with self._connection:
            self._execute("BEGIN IMMEDIATE")
            self._named.clear()
            yield
            process, seen = None if last else os.getpid(), to_milliseconds(now())
            self._execute("REPLACE INTO runs VALUES (?, ?, ?)", self._run, process, seen)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def store_event(self, event: Event, recording: str | None = None) -> None:
        """Adds a `start`, or completes it with its `end`.

        `recording` is the fingerprint of the one that it was heard in. If an earlier run heard the
        same label at the same onset there, that event is brought up to date and keeps its id.
        """
        source, label = _text(event.source), _text(event.label)
        began, clock = event.began and to_milliseconds(event.began), to_milliseconds(event.clock)
        onset = round(event.time - (event.duration or 0), 3)
        which = "recording = ? AND label = ? AND time = ?" if recording else "id = ?"
        key = (recording, label, onset) if recording else (event.id,)

        def add() -> None:
            if not self._execute(
                "INSERT OR IGNORE INTO events"
                " (id, source, label, began, time, score, level_db, clock, run, recording)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(event.id, source, label, began, onset, event.score, event.level_db),
                *(clock, self._run, recording),
            ):
                update = f"UPDATE events SET source = ?, began = ?, run = ? WHERE {which}"
                self._execute(update, source, began, self._run, *key)
            self._store_names("source", [source])
            self._store_names("label", [label])

        def complete() -> int:
            return self._execute(
                "UPDATE events SET duration = ?, score = ?, level_db = ?, clock = ?, run = ?,"
                f" clip = coalesce(?, clip), no_clip = ? WHERE {which}",
                *(event.duration, event.score, event.level_db, clock, self._run),
                *(event.clip and _path(event.clip), None if event.clip else event.no_clip or "off"),
                *key,
            )

        if event.type == "start":
            add()
        elif not complete():  # its start was dropped, or has been deleted
            add()
            complete()
        if recording:
            self.supersede(recording, [label], event.time)

    def supersede(self, recording: str, labels: Iterable[str], seconds: float) -> None:
        """Deletes what earlier runs heard of `labels` in the first `seconds` of a recording."""
        earlier = "FROM events WHERE recording = ? AND time <= ? AND run != ?"
        key = (recording, seconds, self._run)
        for label in labels:
            self._execute(f"DELETE {earlier} AND label = ?", *key, _text(label))

    def store_period(self, period: Period) -> None:
        """Adds it, or ends it. A recording's period keeps the longest that was heard of it."""
        source = _text(period.source)
        self._execute(
            "INSERT INTO periods VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
            " source = excluded.source,"
            " began = CASE WHEN recorded THEN excluded.began ELSE began END,"
            " ended = max(excluded.ended, excluded.began + coalesce(ended - began, 0))",
            *period._replace(source=source, detail=_text(period.detail)),
            self._run,
        )
        self._store_names("source", [source])

    def store_watched(self, labels: Iterable[str]) -> None:
        """Notes what is listened for, so that a label never heard is told from a mistyped one."""
        self._store_names("watched", map(_text, labels))

    def delete_before(self, limit: int) -> bool:
        """Deletes some of what is older than `limit`, in milliseconds. True once all of it is."""
        old = "SELECT rowid FROM events WHERE began < ?1 OR began IS NULL AND clock < ?1 LIMIT ?2"
        deleted = self._execute(f"DELETE FROM events WHERE rowid IN ({old})", limit, DELETE_AT_ONCE)
        ended = "coalesce(ended, (SELECT seen FROM runs WHERE runs.id = run))"
        others = self._execute(
            f"DELETE FROM periods WHERE {ended} < ? AND (ended IS NOT NULL OR run != ?)",
            *(limit, self._run),
        )
        others += self._execute("UPDATE periods SET began = ?1 WHERE began < ?1", limit)
        if deleted or others:
            self._execute("REPLACE INTO retention (rowid, deleted_before) VALUES (1, ?)", limit)
        self._execute("DELETE FROM runs WHERE seen < ?", limit)
        return deleted < DELETE_AT_ONCE

    def _store_names(self, kind: str, names: Iterable[str]) -> None:
        for name in names:
            if (kind, name) not in self._named:
                self._named.add((kind, name))
                self._execute("INSERT OR IGNORE INTO names VALUES (?, ?)", kind, name)

    def _execute(self, statement: str, *values: object) -> int:
        """Gives the number of rows that it changed."""
        assert self._connection, "changes are made within a transaction"
        return self._connection.execute(statement, values).rowcount


def _text(text: str) -> str:
    """SQLite takes only valid Unicode, which a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()


def _path(path: str) -> str | bytes:
    """The whole path, as bytes if it is not valid Unicode."""
    whole = str(Path(path).absolute())
    return whole if _text(whole) == whole else os.fsencode(whole)
