"""Standard output: JSON lines, or one plain line for each event."""

import errno
import logging
import os
import select
import sys
from collections.abc import Callable

from ...model.common.text import printable
from ..controls import Controls
from ..messages import Event, Line, Message, Pause, Status, Summary, to_json
from ..settings.rules import UNKNOWN_SOUND
from ..snapshot import Setup
from .outbox import Outbox, QueuedOutput
from .summaries import ClosingTable, Tally, timestamp

log = logging.getLogger("mclnn")

BACKLOG_LINES = 1_000
# How a write fails once nobody reads. Windows gives EINVAL for a pipe that was closed.
READER_LEFT = (errno.EPIPE, errno.ECONNRESET, *[errno.EINVAL] * (sys.platform == "win32"))


class Lines(QueuedOutput[str]):
    """Prints on a thread of its own, and stops the listener when the reader has left."""

    name = "standard output"

    def __init__(
        self,
        controls: Controls,
        *,
        json: bool,
        patient: bool,
        write: Callable[[str], None] | None = None,
        closing_table: bool = False,
    ) -> None:
        """A `patient` one waits for a slow reader instead of dropping lines.

        `write` takes each line in place of standard output. JSON lines get no `closing_table`.
        """
        self._controls, self._json, self._patient = controls, json, patient
        self._counts = Tally()
        self._table = ClosingTable() if closing_table and not json else None
        self._planned = 0
        self._was_deaf: set[str] = set()
        self._reader_left = False
        self.outbox = Outbox(self.name, write or self._write)

    @property
    def failed(self) -> bool:
        return bool(self.dropped) and not self._reader_left

    def configure(self, setup: Setup) -> None:
        self._planned = len(setup.sources)

    def send(self, message: Message) -> None:
        if self._table:
            self._table.note(message)
        if not isinstance(message, Line):
            return
        if line := to_json(message) if self._json else self._plain(message):
            self._put(line)

    def tick(self) -> None:
        """Notices a reader that has gone, even while there is nothing to write."""
        if sys.platform != "win32":
            poll = select.poll()
            poll.register(sys.stdout, select.POLLERR)
            if any(flags & select.POLLERR for _, flags in poll.poll(0)):
                self._stop_for_want_of_a_reader()

    def wind_down(self) -> None:
        for line in self._table.lines(self._planned) if self._table else ():
            self._put(line)
        if self._patient:
            self._wait_for_reader(0)

    def _put(self, line: str) -> None:
        if self._patient and len(self.outbox) > BACKLOG_LINES:
            self._wait_for_reader(BACKLOG_LINES // 2)
        self.outbox.put(line)

    def _wait_for_reader(self, most: int) -> None:
        while not self._controls.stopping and not self.outbox.wait(most, 0.1):
            pass

    def _plain(self, line: Line) -> str | None:
        if isinstance(line, Summary):
            return self._counts.describe(line)
        if isinstance(line, Status):
            if line.state != "listening":
                self._was_deaf.add(line.source)
            if line.state == "paused":
                log.warning("%s is %s", line.source, line.detail)
            elif line.source in self._was_deaf:
                log.warning("%s is %s: %s", line.source, line.state, line.detail)
        elif isinstance(line, Pause) and line.kind == "mute":  # privacy has its `Status`
            log.warning("%s is %s", line.source, "muted" if line.on else "no longer muted")
        elif isinstance(line, Event) and line.type == "start":
            self._counts.count(line)
            when = timestamp(line.time)
            score = "" if line.label == UNKNOWN_SOUND else f"{line.score:.0%}"
            return printable(f"{when:>9}  {line.label:<18} {score:>4}  {line.source}")
        return None

    def _write(self, line: str) -> None:
        # This goes around sys.stdout, whose lock a blocked write would still hold at exit.
        data = f"{line}\n".encode(sys.stdout.encoding, "backslashreplace")
        while data and not self._reader_left:
            try:
                data = data[os.write(sys.stdout.fileno(), data) :]
            except BlockingIOError:  # the parent process made the pipe non-blocking
                select.select([], [sys.stdout], [])
            except OSError as error:
                terminal_is_gone = error.errno == errno.EIO and self._controls.stopping
                if error.errno not in READER_LEFT and not terminal_is_gone:
                    raise
                self._stop_for_want_of_a_reader()

    def _stop_for_want_of_a_reader(self) -> None:
        self._reader_left = True
        self._controls.stop()
