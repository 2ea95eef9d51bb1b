"""The full-screen display. It is drawn on its own thread, when there is something new."""

import logging
import sys
import threading
from collections import deque
from contextlib import suppress

from rich.console import Console

from ...controls import Controls
from ...messages import Event, Message, Ongoing, Summary
from ...snapshot import Setup, Snapshot
from ..output import Output
from ..summaries import Tally
from .keys import reading_keys
from .painter import Painter
from .state import ScreenState
from .teaching import Teacher
from .view import draw

log = logging.getLogger("mclnn")

# A frame costs a step of the network too. A wide terminal has an audience, so it moves smoothly.
FRAME_SECONDS, WIDE_FRAME_SECONDS, WIDE_COLUMNS = 0.3, 0.1, 120
MOST_NEWS = 10_000  # that wait while the terminal takes no output
MOST_TAUGHT_SOURCES = 16  # the teaching key needs a minute of each one's audio, which is 4 MB
CLOSE_SECONDS = 0.5  # a terminal that takes no output must not hold up the exit


class Screen(Output):
    """Hands what the loop tells it to its thread, which owns the terminal and the `ScreenState`."""

    name = "display"

    def __init__(self, controls: Controls, teacher: Teacher | None = None) -> None:
        self._controls, self._teacher = controls, teacher
        self.wants_recent_audio = teacher is not None
        self.snapshot_seconds = self._frame_seconds = FRAME_SECONDS
        self._state: ScreenState | None = None
        self._news: deque[Event | Ongoing | str] = deque(maxlen=MOST_NEWS)  # text is a warning
        self._keys: deque[str] = deque(maxlen=MOST_NEWS)
        self._snapshot = Snapshot(())
        self._tally = Tally()
        self._summaries: list[str] = []
        self._warnings: deque[logging.LogRecord] = deque(maxlen=50)
        self._done = False
        self._due = threading.Lock()  # it is released to have the screen drawn
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)

    def configure(self, setup: Setup) -> None:
        self._setup = setup
        if self._state is None:
            self._state = ScreenState(self._controls, setup, self._teacher)
            log.addFilter(self._hold_warning)
            self._thread.start()

    def wants_mel(self, source: str) -> bool:
        sources = self._snapshot.sources
        chosen = self._state.source_name if self._state else None
        return source == chosen or not sources or source == sources[0].name

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot, self.snapshot_seconds = snapshot, self._frame_seconds
        self._redraw()

    def send(self, message: Message) -> None:
        if isinstance(message, Event | Ongoing):
            self._news.append(message)
        if isinstance(message, Event) and message.type == "start":
            self._tally.count(message)
            self.snapshot_seconds = 0  # its name does not wait for the next frame
        elif isinstance(message, Summary):
            self._summaries.append(self._tally.describe(message))

    def wind_down(self) -> None:
        if self._state is None:
            return
        self._done = True
        self._redraw()
        self._thread.join(CLOSE_SECONDS)
        log.removeFilter(self._hold_warning)
        for record in self._warnings:
            log.handle(record)

    @property
    def backlog(self) -> int:
        return self._thread.is_alive()

    def _hold_warning(self, record: logging.LogRecord) -> bool:
        """Shows it on the screen now, and on standard error once the screen has closed."""
        self._news.append(record.getMessage())
        self._warnings.append(record)
        return False

    def _run(self) -> None:
        assert self._state
        with suppress(OSError):  # the terminal is gone
            self._draw_until_done(self._state)
            sys.stdout.writelines(f"{summary}\n" for summary in self._summaries)
            sys.stdout.flush()

    def _redraw(self) -> None:
        with suppress(RuntimeError):  # it is due already
            self._due.release()

    def _press(self, key: str) -> None:
        self._keys.append(key)
        self._redraw()

    def _draw_until_done(self, state: ScreenState) -> None:
        console = Console()
        painter = Painter(console)
        with reading_keys(self._press) as state.has_keys, console.screen():
            while self._due.acquire() and not self._done:
                self._catch_up(state)
                width, height = console.size
                self._frame_seconds = FRAME_SECONDS if width < WIDE_COLUMNS else WIDE_FRAME_SECONDS
                painter.paint(draw(state, width, height, colour=painter.colour), width)

    def _catch_up(self, state: ScreenState) -> None:
        state.configure(self._setup)
        state.latest = self._snapshot
        while self._news:
            if isinstance(news := self._news.popleft(), str):
                state.warn(news)
            else:
                state.take(news)
        while self._keys:
            state.press(self._keys.popleft())
