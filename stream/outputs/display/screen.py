"""The full-screen display. It redraws at its own pace, on its own thread."""

import logging
import re
import threading
from collections import deque
from contextlib import suppress

from rich.console import Console
from rich.segment import Segment

from ...messages import Event, Message, Summary
from ...session import Session
from ..base import Output
from ..lines import Tally
from .keys import key_reader
from .view import View
from .widgets import Line

log = logging.getLogger("mclnn")

FRAME_SECONDS = 0.125
MOVES = {b"\x1b[A": -1, b"\x1bOA": -1, b"k": -1, b"\x1b[B": 1, b"\x1bOB": 1, b"j": 1, b"\t": 1}


class Screen(Output):
    name = "display"

    def __init__(self, session: Session, outputs: list[Output], config: str) -> None:
        self._session, self._view = session, View(session, outputs, config)
        self._tally = Tally()
        self._summaries: list[str] = []
        self._warnings: deque[logging.LogRecord] = deque(maxlen=50)
        self._done = threading.Event()
        log.addFilter(self._hold_warning)
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    def _hold_warning(self, record: logging.LogRecord) -> bool:
        """Shows it on the screen now, and on standard error once the screen has closed."""
        self._view.warn(record.getMessage())
        self._warnings.append(record)
        return False

    def send(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "start":
            self._view.announce(message)
            self._tally.count(message)
        elif isinstance(message, Summary):
            self._summaries.append(self._tally.describe(message))

    def wind_down(self) -> None:
        self._done.set()
        self._thread.join(timeout=0.5)
        log.removeFilter(self._hold_warning)
        for record in self._warnings:
            log.handle(record)
        for summary in self._summaries:
            print(summary)

    def _run(self) -> None:
        console = Console()
        shown: list[Line] = []
        with suppress(OSError), key_reader() as typed, console.screen():
            size = console.size
            while not self._done.wait(FRAME_SECONDS):
                self._obey(typed())
                if size != (size := console.size):
                    shown = []
                colour = bool(console.color_system) and not console.no_color
                lines = self._view.lines(*size, colour=colour)[: size.height]
                with console:  # one write, of the lines that changed
                    for row, line in enumerate(lines):
                        if row >= len(shown) or line != shown[row]:
                            whole = Segment.adjust_line_length(line, size.width)
                            console.update_screen_lines([whole], 0, row)
                shown = lines

    def _obey(self, typed: bytes) -> None:
        for key in re.findall(rb"\x1b[\[O].|.", typed):
            if key in MOVES:
                self._view.move(MOVES[key])
            elif key == b"q":
                self._session.stop()
