"""What the person at the screen has chosen to look at, and the keys that change it."""

import time
from collections import deque

from ....model.common.text import printable
from ...controls import Controls
from ...messages import Event
from ...snapshot import Setup, Snapshot, SourceSnapshot

KEPT_EVENTS = 1_000
EVENT_ROWS = 5
WARNING_SECONDS = 30.0

HELP = (
    ("space", "pause the view, or go on; listening and alerts never pause"),
    ("↑ ↓", "scroll through the events; with several sources, choose one"),
    ("PgUp PgDn", "scroll through the events a page at a time; so do ← and →"),
    ("Home End", "go to the newest or the oldest event"),
    ("+ -", "raise or lower the sensitivity, for all outputs, in this run"),
    ("Esc", "go back to the live view"),
    ("?", "show or hide this help"),
    ("q", "stop listening; so does Ctrl-C"),
)


class Viewer:
    """The state of the screen. Only the screen's thread changes it."""

    def __init__(self, controls: Controls, setup: Setup) -> None:
        self._controls, self.setup = controls, setup
        self.latest = Snapshot(())
        self.has_keys = False
        self.helping = False
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)  # their starts, newest first
        self.scroll = 0  # how many events lie above the first row
        self.missed = 0  # how many events began during this pause
        self.source_name: str | None = None
        self._frozen: Snapshot | None = None
        self._pinned = False  # until a source is chosen, the view follows the latest sound
        self._warning = ("", -WARNING_SECONDS)

    @property
    def paused(self) -> bool:
        return self._frozen is not None

    @property
    def snapshot(self) -> Snapshot:
        return self._frozen or self.latest

    @property
    def source(self) -> SourceSnapshot:
        """The one that is shown in full. The snapshot must hold at least one."""
        sources = self.snapshot.sources
        return next((one for one in sources if one.name == self.source_name), sources[0])

    @property
    def warning(self) -> str:
        text, since = self._warning
        return text if time.monotonic() - since < WARNING_SECONDS else ""

    def warn(self, text: str) -> None:
        self._warning = (printable(text), time.monotonic())

    def announce(self, start: Event) -> None:
        self.events.appendleft(start)
        self.missed += self.paused
        if self.paused or self.scroll:  # the rows that are being read stay where they are
            self.scroll = min(self.scroll + 1, len(self.events))
        if not self._pinned and not self.paused:
            self.source_name = start.source

    def press(self, key: str) -> None:
        was_helping, self.helping = self.helping, False
        several = len(self.snapshot.sources) > 1
        match key:
            case "?" | "h":
                self.helping = not was_helping
            case " " | "p" if self.paused:
                self._go_live()
            case " " | "p":
                self._frozen = self.latest
            case "up" | "k" if several:
                self._choose_source(-1)
            case "down" | "j" | "\t" if several:
                self._choose_source(1)
            case "up" | "k" | "down" | "j":
                self._scroll_by(-1 if key in ("up", "k") else 1)
            case "page up" | "left":
                self._scroll_by(-EVENT_ROWS)
            case "page down" | "right":
                self._scroll_by(EVENT_ROWS)
            case "home":
                self.scroll = 0
            case "end":
                self._scroll_by(KEPT_EVENTS)
            case "+" | "=":
                self._controls.change_sensitivity(1)
            case "-" | "_":
                self._controls.change_sensitivity(-1)
            case "\x1b" if not was_helping:
                self._go_live()
                self._pinned = False
            case "q":
                self._controls.stop()

    def _go_live(self) -> None:
        self._frozen, self.scroll, self.missed = None, 0, 0

    def _scroll_by(self, rows: int) -> None:
        self.scroll = max(0, min(self.scroll + rows, len(self.events) - EVENT_ROWS))

    def _choose_source(self, rows: int) -> None:
        names = [source.name for source in self.snapshot.sources]
        self.source_name = names[(names.index(self.source.name) + rows) % len(names)]
        self._pinned = True
