"""The full-screen display. It redraws at its own pace, on its own thread."""

import logging
import sys
import threading
from collections import deque
from contextlib import suppress

from rich.console import Console
from rich.segment import Segment

from ...controls import Controls
from ...messages import Event, Message, Summary
from ...snapshot import Setup, Snapshot
from ..output import Output
from ..summaries import Tally
from .keys import key_reader
from .view import draw
from .viewer import KEPT_EVENTS, Viewer
from .widgets import Line

log = logging.getLogger("mclnn")

FRAME_SECONDS = 0.125
CLOSE_SECONDS = 0.5  # a terminal that takes no output must not hold up the exit


class Screen(Output):
    """Hands what the loop tells it to its thread, which owns the terminal and the `Viewer`."""

    name = "display"
    snapshot_seconds = FRAME_SECONDS

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._viewer: Viewer | None = None
        self._news: deque[Event | str] = deque(maxlen=KEPT_EVENTS)  # starts, and warnings
        self._snapshot = Snapshot(())
        self._tally = Tally()
        self._summaries: list[str] = []
        self._warnings: deque[logging.LogRecord] = deque(maxlen=50)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)

    def configure(self, setup: Setup) -> None:
        self._setup = setup
        if self._viewer is None:
            self._viewer = Viewer(self._controls, setup)
            log.addFilter(self._hold_warning)
            self._thread.start()

    def wants_mel(self, source: str) -> bool:
        sources = self._snapshot.sources
        chosen = self._viewer.source_name if self._viewer else None
        return source == chosen or not sources or source == sources[0].name

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def send(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "start":
            self._news.append(message)
            self._tally.count(message)
        elif isinstance(message, Summary):
            self._summaries.append(self._tally.describe(message))

    def wind_down(self) -> None:
        if self._viewer is None:
            return
        self._done.set()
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
        assert self._viewer
        with suppress(OSError):  # the terminal is gone
            self._draw_until_done(self._viewer)
            sys.stdout.writelines(f"{summary}\n" for summary in self._summaries)
            sys.stdout.flush()

    def _draw_until_done(self, viewer: Viewer) -> None:
        console = Console()
        colour = bool(console.color_system) and not console.no_color
        shown: list[Line] = []
        with key_reader() as pressed, console.screen():
            viewer.has_keys = pressed is not None
            size = console.size
            while not self._done.wait(FRAME_SECONDS):
                self._catch_up(viewer, pressed() if pressed else [])
                if size != (size := console.size):
                    shown = []
                lines = draw(viewer, *size, colour=colour)
                with console:  # gathers the lines that changed into one write
                    for row, line in enumerate(lines):
                        if row >= len(shown) or line != shown[row]:
                            whole = Segment.adjust_line_length(line, size.width)
                            console.update_screen_lines([whole], 0, row)
                shown = lines

    def _catch_up(self, viewer: Viewer, keys: list[str]) -> None:
        viewer.setup, viewer.latest = self._setup, self._snapshot
        while self._news:
            if isinstance(news := self._news.popleft(), Event):
                viewer.announce(news)
            else:
                viewer.warn(news)
        for key in keys:
            viewer.press(key)
