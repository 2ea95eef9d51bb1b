"""Standard output: JSON lines, or one plain line for each event."""

import logging
import os
import select
import sys
from collections.abc import Callable

from ...model.common.text import printable
from ..messages import Event, Message, Status, Summary, to_json
from ..session import Session
from .base import Outbox, QueuedOutput

log = logging.getLogger("mclnn")

BACKLOG_LINES = 1_000


def timestamp(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


class Tally:
    """Counts each source's events, to sum it up for a person."""

    def __init__(self) -> None:
        self._counts: dict[str, dict[str, int]] = {}

    def count(self, start: Event) -> None:
        counts = self._counts.setdefault(start.source, {})
        counts[start.label] = counts.get(start.label, 0) + 1

    def describe(self, summary: Summary) -> str:
        counts = self._counts.pop(summary.source, {})
        heard = [label if count == 1 else f"{label} x{count}" for label, count in counts.items()]
        dropped = f" ({summary.dropped} samples dropped)" if summary.dropped else ""
        text = ", ".join(heard) or "nothing heard"
        return printable(f"{summary.source}: {text} in {timestamp(summary.seconds)}{dropped}")


class Lines(QueuedOutput[str]):
    name = "standard output"

    def __init__(
        self, session: Session, *, json: bool, patient: bool, write: Callable[[str], None] | None
    ) -> None:
        """A `patient` one waits for a slow reader instead of dropping lines."""
        self._session, self._json, self._patient = session, json, patient
        self._tally = Tally()
        self._lost: set[str] = set()
        self._gone = False
        self.outbox = Outbox(self.name, write or self._write)

    def send(self, message: Message) -> None:
        if line := to_json(message) if self._json else self._plain(message):
            if self._patient and len(self.outbox) > BACKLOG_LINES:
                self._wait_for_reader(BACKLOG_LINES // 2)
            self.outbox.put(line)

    def tick(self) -> None:
        """Notices a reader that has gone, even while there is nothing to write."""
        if sys.platform != "win32":
            poll = select.poll()
            poll.register(sys.stdout, select.POLLERR)
            if any(flags & select.POLLERR for _, flags in poll.poll(0)):
                self._reader_left()

    def wind_down(self) -> None:
        if self._patient:
            self._wait_for_reader(0)

    def _wait_for_reader(self, most: int) -> None:
        while not self._session.stopping and not self.outbox.wait(most, 0.1):
            pass

    def _plain(self, message: Message) -> str | None:
        if isinstance(message, Summary):
            return self._tally.describe(message)
        if isinstance(message, Status):
            if message.state != "listening":
                self._lost.add(message.source)
            if message.source in self._lost:
                log.warning("%s is %s: %s", message.source, message.state, message.detail)
        elif isinstance(message, Event) and message.type == "start":
            self._tally.count(message)
            when, score = timestamp(message.time), f"{message.score:.0%}"
            return printable(f"{when:>9}  {message.label:<18} {score:>4}  {message.source}")
        return None

    def _write(self, line: str) -> None:
        # Not through sys.stdout, whose lock a blocked write would still hold at exit.
        data = f"{line}\n".encode(sys.stdout.encoding, "backslashreplace")
        try:
            while data and not self._gone:
                data = data[os.write(sys.stdout.fileno(), data) :]
        except BrokenPipeError:
            self._reader_left()

    def _reader_left(self) -> None:
        self._gone = True
        self._session.stop()
