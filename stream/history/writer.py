"""A listener's changes to the history. One writer stands for one run."""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..fingerprint import Fingerprint
from ..messages import Event, MinuteLevels, now
from .clip_files import mark_kept, remove_clip
from .database import DamagedHistory, open_to_write, set_aside
from .records import Period, storable_path, storable_text
from .times import to_milliseconds

DELETE_AT_ONCE = 5_000  # rows; so that other listeners never wait long for the lock

# What a user has kept or corrected is never replaced by hearing its recording again.
_IS_EDITED = "(kept OR heard_as IS NOT NULL)"
_OF_LABEL = "FROM events WHERE recording = ?1 AND coalesce(heard_as, label) = ?2"
# The stored events of a recording and a label that overlap the time from ?3 to ?4. A label's events
# follow one another, so none that begins before the last one up to ?3 can.
_OVERLAPPING = (
    f"SELECT rowid, {_IS_EDITED} {_OF_LABEL}"
    f" AND time BETWEEN coalesce((SELECT max(time) {_OF_LABEL} AND time < ?3), ?3) AND ?4"
    " AND (time = ?3 OR time + 0.001 < ?4 AND time + duration - 0.001 > ?3)"
    " ORDER BY 2 DESC, 1"
)


class HistoryWriter:
    """Call the methods that store or delete within `transaction`. Each can safely be repeated."""

    def __init__(self, path: Path, wait_seconds: float = 2.0) -> None:
        """It waits `wait_seconds` for another program's lock, and then raises."""
        self._path, self._wait_seconds = path.absolute(), wait_seconds
        self._run = int.from_bytes(os.urandom(6))
        self._connection: sqlite3.Connection | None = None
        self._file: int | None = None  # the number of the file that was last opened
        self._named: set[tuple[str, str]] = set()  # the names that this transaction has stored

    @contextmanager
    def transaction(self, *, last: bool = False) -> Iterator[None]:
        """Stores all that is done within it or nothing, and notes that the run is still alive.

        With `last` it notes that the run is over instead.
        """
        with self._connect():
            self._execute("BEGIN IMMEDIATE")
            self._named.clear()
            yield
            process, seen = None if last else os.getpid(), to_milliseconds(now())
            self._execute("REPLACE INTO runs VALUES (?, ?, ?)", self._run, process, seen)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def check(self) -> None:
        """Reads the whole file, because writing alone would not find damage to older events."""
        if self._connect().execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise DamagedHistory(self._path, "it is damaged")

    def set_aside(self) -> Path | None:
        """Gives the damaged file's new name, or None if another listener has seen to it."""
        self.close()
        if self._file != self._file_number():
            return None
        return set_aside(self._path, f"{now():%Y%m%dT%H%M%S}Z")

    def store_event(
        self, event: Event, recording: str | None = None, calibration_db: float | None = None
    ) -> int:
        """Adds a `start`, or completes it with its `end`. Gives the number of its row.

        `recording` is the key of the one that it was heard in. If the same label was heard at the
        same time there before, that event is brought up to date and keeps its id.
        """
        source, label = storable_text(event.source), storable_text(event.label)
        began, clock = event.began and to_milliseconds(event.began), to_milliseconds(event.clock)
        onset = round(event.time - (event.duration or 0), 3)
        self.store_names("source", [source])
        self.store_names("label", [label])
        if recording:
            stored = self._execute(_OVERLAPPING, recording, label, onset, event.time).fetchall()
        else:
            stored = self._execute("SELECT rowid, 0 FROM events WHERE id = ?", event.id).fetchall()
        if stored:
            row: int = stored[0][0]
        else:  # for an `end`: its start was dropped, or has been deleted
            added = self._execute(
                "REPLACE INTO events (id, source, label, began, time, score, level_db, clock, run,"
                " recording, calibration_db) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(event.id, source, label, began, onset, event.score, event.level_db),
                *(clock, self._run, recording, calibration_db),
            )
            row = added.lastrowid or 0
        if event.type == "start":
            return row
        self._delete_events(other for other, is_edited in stored[1:] if not is_edited)
        self._execute(
            "UPDATE events SET source = ?1,"
            " began = coalesce(?2, began + round(1000 * (?3 - time))),"
            " time = ?3, duration = ?4, score = ?5, level_db = ?6, clock = ?7, run = ?8,"
            " no_clip = ?9, calibration_db = ?10 WHERE rowid = ?11",
            *(source, began, onset, event.duration, event.score, event.level_db, clock, self._run),
            None if event.clip else event.no_clip or "off",
            *(calibration_db, row),
        )
        if event.clip:
            self._store_clip(row, Path(event.clip).absolute())
        return row

    def open_recording(self, fingerprint: Fingerprint) -> None:
        """Whatever is stored of this recording, in any earlier form, now goes by its key."""
        alike = fingerprint.opening, f"{fingerprint.opening}~"
        keys = self._execute(
            "SELECT recording FROM events WHERE recording BETWEEN ?1 AND ?2"
            " UNION SELECT id FROM periods WHERE id BETWEEN ?1 AND ?2 AND recorded",
            *alike,
        )
        for key in {*fingerprint.version_1, *(key for (key,) in keys)} - {fingerprint.key}:
            if fingerprint.matches(key):
                for table, column in (
                    ("events", "recording"),
                    ("levels", "recording"),
                    ("periods", "id"),
                ):
                    rename = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
                    self._execute(rename, fingerprint.key, key)

    def replace_events(
        self,
        recording: str,
        ends: Iterable[Event],
        labels: Collection[str],
        seconds: float,
        calibration_db: float | None,
    ) -> None:
        """Makes `ends` the only events of `labels` in the first `seconds` of a recording.

        It stores them again, so that of two runs at the same time the later one's stand whole.
        """
        heard = {self.store_event(end, recording, calibration_db) for end in ends}
        stored = self._execute(
            f"SELECT rowid, label FROM events WHERE NOT {_IS_EDITED}"
            " AND recording = ? AND time <= ?",
            *(recording, seconds),
        ).fetchall()
        labels = set(map(storable_text, labels))
        self._delete_events(row for row, label in stored if label in labels and row not in heard)

    def replace_levels(
        self, span: Period, minutes: Sequence[MinuteLevels], calibration_db: float | None
    ) -> None:
        """Stores a recording's span and its levels, unless more of it was heard before."""
        self.store_period(span)
        if self._execute(
            "SELECT 1 FROM periods WHERE id = ? AND ended = ?", span.id, span.ended
        ).fetchall():
            self._execute("DELETE FROM levels WHERE recording = ?", span.id)
            for minute in minutes:
                self.store_levels(minute, calibration_db, span.id)

    def store_levels(
        self, minute: MinuteLevels, calibration_db: float | None, recording: str | None = None
    ) -> None:
        self._execute(
            "REPLACE INTO levels VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(to_milliseconds(minute.began), storable_text(minute.source), minute.seconds),
            *(minute.leq_db, minute.max_db, minute.l90_db, calibration_db, recording),
        )

    def store_period(self, period: Period) -> None:
        """Adds it, or ends it. A recording's period keeps the longest that was heard of it."""
        source = storable_text(period.source)
        self._execute(
            "INSERT INTO periods VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
            " source = excluded.source,"
            " began = CASE WHEN recorded THEN excluded.began ELSE began END,"
            " ended = max(excluded.ended, excluded.began + coalesce(ended - began, 0))",
            *period._replace(source=source, detail=storable_text(period.detail)),
            self._run,
        )
        self.store_names("source", [source])

    def store_names(self, kind: str, names: Iterable[str]) -> None:
        for name in names:
            if (kind, name) not in self._named:
                self._named.add((kind, name))
                self._execute(
                    "INSERT OR IGNORE INTO names VALUES (?, ?)", kind, storable_text(name)
                )

    def delete_before(self, limit: int) -> bool:
        """Deletes some of what is older than `limit`, in milliseconds. True once all of it is."""
        events = self._execute(
            "DELETE FROM events WHERE rowid IN (SELECT rowid FROM events"
            " WHERE (began < ?1 OR began IS NULL AND clock < ?1) AND NOT kept LIMIT ?2)",
            *(limit, DELETE_AT_ONCE),
        ).rowcount
        minutes = self._execute(
            "DELETE FROM levels WHERE began IN (SELECT began FROM levels WHERE began < ? LIMIT ?)",
            *(limit, DELETE_AT_ONCE),
        ).rowcount
        ended = "coalesce(ended, (SELECT seen FROM runs WHERE runs.id = run))"
        periods = self._execute(
            f"DELETE FROM periods WHERE {ended} < ? AND (ended IS NOT NULL OR run != ?)",
            *(limit, self._run),
        ).rowcount
        periods += self._execute("UPDATE periods SET began = ?1 WHERE began < ?1", limit).rowcount
        if events or periods:
            self._execute("REPLACE INTO retention (rowid, deleted_before) VALUES (1, ?)", limit)
        self._execute("DELETE FROM runs WHERE seen < ?", limit)
        return max(events, minutes) < DELETE_AT_ONCE

    def _store_clip(self, row: int, clip: Path) -> None:
        """An event has one clip, so that deleting it leaves no audio behind."""
        query = f"SELECT clip, kept, {_IS_EDITED} FROM events WHERE rowid = ?"
        [(stored, kept, is_edited)] = self._execute(query, row).fetchall()
        earlier = Path(os.fsdecode(stored)) if stored else None
        # Another run may have replaced this clip already. `os.path.exists` never raises.
        if earlier and os.path.exists(earlier) and (is_edited or not os.path.exists(clip)):  # noqa: PTH110
            return
        self._execute("UPDATE events SET clip = ? WHERE rowid = ?", storable_path(str(clip)), row)
        with suppress(OSError):
            if kept:  # it was kept while it was on
                mark_kept(clip, True)
            if earlier and earlier != clip and earlier.parent == clip.parent:
                remove_clip(earlier)

    def _delete_events(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._execute("DELETE FROM events WHERE rowid = ?", row)

    def _connect(self) -> sqlite3.Connection:
        if self._file != (file := self._file_number()):  # it was deleted, or set aside
            self.close()
        if not self._connection:
            self._file = file
            self._connection = open_to_write(self._path, self._wait_seconds)
            self._file = self._file_number()
        return self._connection

    def _file_number(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except OSError:
            return None

    def _execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        assert self._connection, "changes are made within a transaction"
        return self._connection.execute(statement, values)
