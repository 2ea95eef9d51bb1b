"""Writes to the history on a thread of its own, so that no lock or disk stalls listening."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...model.common.errors import UsageError, explain
from ..messages import now
from .database import HEARTBEAT_SECONDS
from .times import DAY, to_milliseconds
from .writer import Writer

log = logging.getLogger("mclnn")

Change = Callable[[Writer], None]

MAX_WAITING, MAX_AT_ONCE = 100_000, 2_000  # changes
GATHER_SECONDS = 0.25  # the pause after each transaction, in which changes gather for the next
DELETE_EVERY_SECONDS = 3_600
LOCK_SECONDS = 2.0  # a lock that is held for longer than this is warned of
# What can pass by itself, by SQLite's primary result codes.
PASSING_FAULTS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Scribe:
    """Makes changes in order. While it cannot, it warns once, keeps them, and tries again."""

    def __init__(self, path: Path) -> None:
        """Refuses a file that can never be written. One that is locked or full is waited for."""
        _check_writable(path)
        self._path, self._writer = path, Writer(path, LOCK_SECONDS)
        self._waiting: deque[Change] = deque(maxlen=MAX_WAITING)
        self._batch: list[Change] = []  # taken from `_waiting`, but not stored yet
        self._arrived, self._finishing = threading.Event(), threading.Event()
        self._failing = self._abandoned = False
        self._keep_days = self._delete_at = 0.0
        self.dropped = 0
        # A daemon, because a disk that hangs must not hold up the program's exit.
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        """How many changes still wait. After `finish`, closing the file counts as one."""
        closing_file = self._finishing.is_set() and self._thread.is_alive()
        return len(self._waiting) + len(self._batch) + closing_file

    def put(self, change: Change) -> None:
        """If too many wait already, the oldest is dropped."""
        if len(self._waiting) == MAX_WAITING:
            self.dropped += 1
        self._waiting.append(change)
        self._arrived.set()

    def keep(self, days: float) -> None:
        """From now on, deletes what is older than `days`, unless that is 0."""
        self._keep_days, self._delete_at = days, 0.0
        self._arrived.set()

    def finish(self) -> None:
        """No more changes will come."""
        self._finishing.set()
        self._arrived.set()

    def abandon(self) -> None:
        """Gives up what has not been stored."""
        self._abandoned = True
        self.dropped += len(self._waiting) + len(self._batch)
        self.finish()

    def _run(self) -> None:
        with closing(self._writer):
            while not self._abandoned:
                self._arrived.clear()
                finishing = self._finishing.is_set()
                while self._waiting and len(self._batch) < MAX_AT_ONCE:
                    self._batch.append(self._waiting.popleft())
                last = finishing and not self._waiting
                if not self._store(last):
                    time.sleep(GATHER_SECONDS)
                elif last:
                    return
                elif not self._waiting:
                    self._finishing.wait(GATHER_SECONDS)
                    if not self._must_delete():
                        self._arrived.wait(HEARTBEAT_SECONDS)

    def _store(self, last: bool) -> bool:
        """One transaction, and whether it succeeded."""
        all_deleted = False
        try:
            with self._writer.transaction(last=last):
                for change in self._batch:
                    change(self._writer)
                if self._must_delete() or (last and self._keep_days):
                    limit = to_milliseconds(now()) - round(self._keep_days * DAY)
                    all_deleted = self._writer.delete_before(limit)
        except Exception as error:  # a thread that died unseen would be a silent failure
            if not self._failing:
                cause = error if isinstance(error, sqlite3.Error) else explain(error)
                log.warning(
                    "cannot write the history %s: %s; events wait in memory until it can be",
                    *(self._path, cause),
                )
            self._failing = True
            return False
        self._batch, self._failing = [], False
        if all_deleted:
            self._delete_at = time.monotonic() + DELETE_EVERY_SECONDS
        return True

    def _must_delete(self) -> bool:
        return bool(self._keep_days) and time.monotonic() >= self._delete_at


def _check_writable(path: Path) -> None:
    """It also makes the file, so that readers find it as soon as listening has begun."""
    try:
        with closing(Writer(path, wait_seconds=0.2)) as writer, writer.transaction(last=True):
            pass
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF not in PASSING_FAULTS:
            raise UsageError(f"cannot keep the history in {path}: {error}") from error
    except OSError as error:
        raise UsageError(f"cannot keep the history in {path}: {error.strerror}") from error
