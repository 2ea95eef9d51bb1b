"""--history: keeps events, levels, and when each source was heard, in an SQLite file."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ...model.common.errors import UsageError, explain
from ...model.common.work_queue import WorkQueue
from ..history.clip_files import PASSING_DISK_FAULTS
from ..history.database import HEARTBEAT_SECONDS, DamagedHistory, is_damage
from ..history.records import Period
from ..history.times import DAY, HOUR, SECOND, to_milliseconds
from ..history.writer import HistoryWriter
from ..messages import Event, Failed, Message, MinuteLevels, Opened, Status, Summary, now
from ..settings.history import HistorySettings
from ..snapshot import Setup, SourceSetup
from .output import Output

log = logging.getLogger("mclnn")

HistoryChange = Callable[[HistoryWriter], object]

# If this long passes between two ticks, the machine slept or its clock was set.
LONGEST_TICK = 10 * SECOND
MAX_WAITING, MAX_AT_ONCE = 100_000, 2_000  # changes
LOCK_SECONDS = 2.0  # a lock that is held for longer than this is warned of
RETRY_SECONDS = 0.25
# Faults that can pass by themselves, so listening starts in spite of them.
PASSING_SQLITE_FAULTS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


@dataclass
class HeardRecording:
    """What has been heard of a recording so far."""

    key: str
    began: datetime | None
    ends: list[Event] = field(default_factory=list)
    minutes: list[MinuteLevels] = field(default_factory=list)


class HistoryOutput(Output):
    """Turns messages into changes to the history, which a thread of its own makes in order."""

    name = "history"

    def __init__(self, settings: HistorySettings) -> None:
        """Refuses a file that can never be written. One that is locked or full is waited for."""
        self._path = Path(settings.file).expanduser()
        _make_file(self._path)
        self._writer = HistoryWriter(self._path, LOCK_SECONDS)
        self._changes = WorkQueue(self.name, self._store, capacity=MAX_WAITING, batch=MAX_AT_ONCE)
        self._checked = self._finishing = self._warned_of_age = False
        self._keep_days = 0.0
        self._sources: dict[str, SourceSetup] = {}
        self._names: dict[str, set[str]] = {}  # those that the set-up brings, by their kind
        self._recordings: dict[str, HeardRecording] = {}  # by source
        self._periods: dict[str, Period] = {}  # the current one of each live source
        self._ticked_at = self._beat_at = self._expired_at = to_milliseconds(now())

    @property
    def dropped(self) -> int:
        return self._changes.dropped

    @property
    def backlog(self) -> int:
        return len(self._changes)

    @property
    def failed(self) -> bool:
        return bool(self.dropped)

    def configure(self, setup: Setup) -> None:
        # One that a reload has removed may still have events to end.
        self._sources |= {source.name: source for source in setup.sources}
        clips = setup.settings.clips.folder
        self._names = {
            # With these, a label that was never heard is told from a mistyped one.
            "watched": set().union(*{source.watched for source in setup.sources}),
            "clip_folder": {str(Path(clips).expanduser().absolute())} if clips else set(),
        }
        self._keep_days = setup.settings.history.keep_days
        self._beat()
        self._expire()

    def send(self, message: Message) -> None:
        source = message.source
        recording, calibration_db = self._recordings.get(source), self._calibration_db(source)
        if isinstance(message, Event):
            key = recording.key if recording else None
            self._changes.put(lambda writer: writer.store_event(message, key, calibration_db))
            if recording and message.type == "end":
                recording.ends.append(message)
        elif isinstance(message, MinuteLevels) and recording:
            recording.minutes.append(message)
        elif isinstance(message, MinuteLevels):
            self._changes.put(lambda writer: writer.store_levels(message, calibration_db))
        elif isinstance(message, Opened) and (fingerprint := message.fingerprint):
            self._recordings[source] = HeardRecording(fingerprint.key, message.began)
            self._changes.put(lambda writer: writer.open_recording(fingerprint))
        elif isinstance(message, Status) and not recording:
            self._begin_period(source, message.state, message.detail, self._check_clock())
        elif isinstance(message, Summary | Failed):
            self._end_period(source, self._check_clock())
            self._recordings.pop(source, None)
            if recording and isinstance(message, Summary):
                self._close_recording(source, recording, message.seconds)

    def tick(self) -> None:
        moment = self._check_clock()
        if self.backlog:  # each transaction shows that the run is alive
            return
        if abs(moment - self._beat_at) >= HEARTBEAT_SECONDS * SECOND:
            self._beat()
        if abs(moment - self._expired_at) >= HOUR:
            self._expire()

    def wind_down(self) -> None:
        moment = self._check_clock()
        for source in list(self._periods):
            self._end_period(source, moment)
        self._expire()
        self._finishing = True
        self._beat()

    def close(self) -> None:
        self._changes.close()

    def _calibration_db(self, source: str) -> float | None:
        return self._sources[source].calibration_db if source in self._sources else None

    def _beat(self) -> None:
        """Notes that the run is alive. It stores all that a newly begun file would lack."""
        self._beat_at, names, periods = self._ticked_at, self._names, list(self._periods.values())

        def store(writer: HistoryWriter) -> None:
            for kind, of_kind in names.items():
                writer.store_names(kind, of_kind)
            for period in periods:
                writer.store_period(period)

        self._changes.put(store)

    def _expire(self) -> None:
        """Deletes what is older than `keep_days`, a part in each transaction."""
        self._expired_at = self._ticked_at
        limit = to_milliseconds(now()) - round(self._keep_days * DAY)

        def delete(writer: HistoryWriter) -> None:
            if not writer.delete_before(limit):
                self._changes.put(delete)

        if self._keep_days:
            self._changes.put(delete)

    def _check_clock(self) -> int:
        """The present, in milliseconds. If the clock jumped to it, that leaves a gap."""
        before, self._ticked_at = self._ticked_at, to_milliseconds(now())
        if abs(self._ticked_at - before) > LONGEST_TICK:
            for source, period in list(self._periods.items()):
                self._end_period(source, before)
                self._begin_period(source, period.state, period.detail, self._ticked_at)
        return self._ticked_at

    def _begin_period(self, source: str, state: str, detail: str, moment: int) -> None:
        self._end_period(source, moment)
        period = self._periods[source] = Period(os.urandom(8).hex(), source, state, detail, moment)
        self._changes.put(lambda writer: writer.store_period(period))

    def _end_period(self, source: str, moment: int) -> None:
        if period := self._periods.pop(source, None):
            ended = period._replace(ended=moment)
            self._changes.put(lambda writer: writer.store_period(ended))

    def _close_recording(self, source: str, heard: HeardRecording, seconds: float) -> None:
        labels = self._sources[source].watched if source in self._sources else ()
        calibration_db = self._calibration_db(source)
        self._changes.put(
            lambda writer: writer.replace_events(
                heard.key, heard.ends, labels, seconds, calibration_db
            )
        )
        if not heard.began:
            return
        began = to_milliseconds(heard.began)
        ended = began + round(seconds * SECOND)
        span = Period(heard.key, source, "listening", "", began, ended, True)
        self._changes.put(lambda writer: writer.replace_levels(span, heard.minutes, calibration_db))
        if 0 < self._keep_days < (self._ticked_at - began) / DAY and not self._warned_of_age:
            self._warned_of_age = True
            log.warning("%s is older than keep_days, so the history does not keep it", source)

    def _store(self, changes: list[HistoryChange]) -> None:
        """On the queue's thread. While it cannot store them, it warns once and tries again."""
        warned = False
        while not self._changes.closed:
            try:
                return self._store_once(changes)
            except Exception as error:  # a thread that died unseen would be a silent failure
                if not (is_damage(error) and _set_aside(self._writer)) and not warned:
                    warned = True
                    log.warning(
                        "cannot write the history %s: %s; events wait in memory until it can be",
                        *(
                            self._path,
                            error if isinstance(error, sqlite3.Error) else explain(error),
                        ),
                    )
                time.sleep(RETRY_SECONDS)
        return None

    def _store_once(self, changes: list[HistoryChange]) -> None:
        if not self._checked:
            self._writer.check()
            self._checked = True
        last = self._finishing and len(changes) == self.backlog
        with self._writer.transaction(last=last):
            for change in changes:
                change(self._writer)
        if last:
            self._writer.close()


def _make_file(path: Path) -> None:
    """Makes or upgrades the history now, so that readers find it as soon as listening has begun."""
    with closing(HistoryWriter(path, wait_seconds=0.2)) as writer:
        try:
            with writer.transaction(last=True):
                pass
        except (sqlite3.Error, DamagedHistory, OSError, UnicodeDecodeError) as error:
            if is_damage(error):
                if _set_aside(writer):
                    _make_file(path)
            elif isinstance(error, OSError) and error.errno not in PASSING_DISK_FAULTS:
                raise UsageError(f"cannot keep the history in {path}: {error.strerror}") from error
            elif (
                isinstance(error, sqlite3.Error)
                and error.sqlite_errorcode & 0xFF not in PASSING_SQLITE_FAULTS
            ):
                raise UsageError(f"cannot keep the history in {path}: {error}") from error


def _set_aside(writer: HistoryWriter) -> bool:
    """Whether the damaged file is out of the way."""
    try:
        aside = writer.set_aside()
    except OSError:
        return False
    if aside:
        log.warning("the history was damaged, so a new one is begun; the old one is now %s", aside)
    return True
