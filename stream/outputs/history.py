"""--history: keeps events, and when each source was heard, in an SQLite file."""

import logging
import os
from pathlib import Path

from ..history.records import Period
from ..history.scribe import Scribe
from ..history.times import DAY, SECOND, to_milliseconds
from ..messages import Event, Failed, Message, Opened, Status, Summary, now
from ..settings import History
from ..snapshot import Setup
from .output import Output

log = logging.getLogger("mclnn")

# If this long passes between two ticks, the machine slept or its clock was set.
LONGEST_TICK = 10 * SECOND


class HistoryOutput(Output):
    """Turns messages into changes to the history, which a `Scribe` makes."""

    name = "history"

    def __init__(self, settings: History) -> None:
        self._scribe = Scribe(Path(settings.file).expanduser())
        self._keep_days = 0.0
        self._warned_of_age = False
        self._watched: dict[str, tuple[str, ...]] = {}
        self._recordings: dict[str, Opened] = {}  # those that are being heard, by source
        self._periods: dict[str, Period] = {}  # the current one of each live source
        self._ticked_at = to_milliseconds(now())

    @property
    def dropped(self) -> int:
        return self._scribe.dropped

    @property
    def backlog(self) -> int:
        return self._scribe.backlog

    @property
    def failed(self) -> bool:
        return bool(self.dropped)

    def configure(self, setup: Setup) -> None:
        self._watched = {source.name: source.watched for source in setup.sources}
        labels = {label for watched in set(self._watched.values()) for label in watched}
        self._scribe.put(lambda writer: writer.store_watched(labels))
        self._keep_days = setup.settings.history.keep_days
        self._scribe.keep(self._keep_days)

    def send(self, message: Message) -> None:
        source = message.source
        if isinstance(message, Event):
            opened = self._recordings.get(source)
            fingerprint = opened.fingerprint if opened else None
            self._scribe.put(lambda writer: writer.store_event(message, fingerprint))
        elif isinstance(message, Opened) and message.fingerprint:
            self._recordings[source] = message
        elif isinstance(message, Status) and source not in self._recordings:
            self._begin_period(source, message.state, message.detail, self._check_clock())
        elif isinstance(message, Summary | Failed):
            self._end_period(source, self._check_clock())
            opened = self._recordings.pop(source, None)
            if opened and isinstance(message, Summary):
                self._close_recording(opened, message.seconds)

    def tick(self) -> None:
        self._check_clock()

    def wind_down(self) -> None:
        moment = self._check_clock()
        for source in list(self._periods):
            self._end_period(source, moment)
        self._scribe.finish()

    def close(self) -> None:
        self._scribe.abandon()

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
        self._periods[source] = Period(os.urandom(8).hex(), source, state, detail, moment)
        self._store(self._periods[source])

    def _end_period(self, source: str, moment: int) -> None:
        if period := self._periods.pop(source, None):
            self._store(period._replace(ended=moment))

    def _close_recording(self, opened: Opened, seconds: float) -> None:
        fingerprint, labels = str(opened.fingerprint), self._watched.get(opened.source, ())
        self._scribe.put(lambda writer: writer.supersede(fingerprint, labels, seconds))
        if not opened.began:
            return
        began = to_milliseconds(opened.began)
        ended = began + round(seconds * SECOND)
        self._store(Period(fingerprint, opened.source, "listening", "", began, ended, True))
        if 0 < self._keep_days < (self._ticked_at - began) / DAY and not self._warned_of_age:
            self._warned_of_age = True
            log.warning(
                "%s is older than keep_days, so the history does not keep it", opened.source
            )

    def _store(self, period: Period) -> None:
        self._scribe.put(lambda writer: writer.store_period(period))
