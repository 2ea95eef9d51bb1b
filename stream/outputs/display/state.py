"""What the person at the screen has chosen to look at, and the keys that change it."""

import time
from collections import deque
from concurrent.futures import Future
from functools import cache

from ....model.common.errors import explain
from ....model.common.text import printable
from ...controls import Controls
from ...messages import Event, Ongoing, PauseKind
from ...snapshot import Setup, Snapshot, SourceSnapshot
from .spectrogram import ScrollingSpectrogram
from .teaching import Teacher, TeachingDialogue

KEPT_EVENTS = 1_000
MESSAGE_SECONDS = 30.0
MUTE_SECONDS = 3_600
SOUNDING_SECONDS = 0.6  # a sound that was heard this lately still sounds
# If nothing sounds, the last sound stays in the headline this long, so that it can be read. An
# alarm stays through the pauses of its cadence.
LINGER_SECONDS, ALARM_LINGER_SECONDS = 2.0, 6.0
# A lesson gets this much before and after its sound, and at most this much of the sound itself.
BEFORE_SECONDS, AFTER_SECONDS, TAUGHT_SECONDS = 1.5, 1.0, 10.0
TEACHABLE_SECONDS = 55.0  # the listener keeps one minute of audio

HELP = (
    ("a", "acknowledge the events that are on, so that their notices stop"),
    ("m  M", "mute notices for an hour, but for smoke and CO; again to resume"),
    ("x  X", "stop listening, for privacy; again to resume"),
    ("", "m and x act on every source; M and X on the one that is shown"),
    ("t  u", "teach the last sound, under a name that you type; undo that"),
    ("c", "clear the screen; the history keeps its events"),
    ("space", "freeze the view, or go on; listening and alerts go on"),
    ("↑ ↓", "scroll through the events; with several sources, choose one"),
    ("PgUp PgDn", "scroll a page at a time, as ← and → do; Home and End jump"),
    ("+ -", "raise or lower the sensitivity, for all outputs, in this run"),
    ("Esc", "go back to the live view"),
    ("?", "show or hide this help"),
    ("q", "quit; so does Ctrl-C"),
)


class ScreenState:
    """The state of the screen. Only the screen's thread changes it, but any may call `say`."""

    def __init__(self, controls: Controls, setup: Setup, teacher: Teacher | None = None) -> None:
        self._controls, self.setup = controls, setup
        self.about = cache(setup.description.about)
        self.spectrogram = ScrollingSpectrogram(setup.description.front_end)
        self.teaching = TeachingDialogue(teacher, self.say) if teacher else None
        self.latest = Snapshot(())
        self.has_keys = False
        self.helping = False
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)  # their starts, newest first
        self.event_rows = 5  # how many the screen has room for
        self.scroll = 0  # how many events lie above the first row
        self.missed = 0  # how many events began while the view was frozen
        self.source_name: str | None = None
        self._durations: dict[str, float] = {}  # of each event's sound so far, by its id
        self._frozen: Snapshot | None = None
        self._pinned = False  # until a source is chosen, the view follows the latest sound
        self._answer = self._warning = ("", -MESSAGE_SECONDS)  # each with its time

    def configure(self, setup: Setup) -> None:
        if setup is not self.setup:
            self.setup, self.about = setup, cache(setup.description.about)
            if setup.description.front_end != self.spectrogram.front_end:
                self.spectrogram = ScrollingSpectrogram(setup.description.front_end)

    @property
    def frozen(self) -> bool:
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
    def messages(self) -> list[str]:
        """The latest warning and the latest answer to a key, while they are new."""
        oldest = time.monotonic() - MESSAGE_SECONDS
        return [text for text, since in (self._warning, self._answer) if since > oldest]

    def warn(self, text: str) -> None:
        self._warning = (printable(text), time.monotonic())

    def say(self, answer: str) -> None:
        self._answer = (printable(answer), time.monotonic())

    def take(self, news: Event | Ongoing) -> None:
        self._durations[news.id] = news.duration or 0
        if len(self._durations) > 2 * KEPT_EVENTS:
            del self._durations[next(iter(self._durations))]
        if isinstance(news, Event) and news.type == "start":
            self.events.appendleft(news)
            self.missed += self.frozen
            if self.frozen or self.scroll:  # the rows that are being read stay where they are
                self.scroll = min(self.scroll + 1, len(self.events))
            if not self._pinned and not self.frozen:
                self.source_name = news.source

    def last_heard(self, start: Event) -> float:
        """In seconds into its source."""
        return start.time + self._durations.get(start.id, 0)

    def sounding(self, source: SourceSnapshot) -> list[str]:
        """The labels for the headline: alerts first, and then the newest first.

        An event stays on through some seconds of quiet, so being on is not enough.
        """
        quiet = {
            start.label: source.seconds - max(self.last_heard(start), start.decided)
            for start in reversed(source.on)
        }
        labels = [label for label in quiet if quiet[label] <= SOUNDING_SECONDS]
        if quiet and not labels:
            last = min(quiet, key=quiet.__getitem__)
            is_alarm = self.about(last).severity == "critical"
            labels = [last] * (
                quiet[last] <= (ALARM_LINGER_SECONDS if is_alarm else LINGER_SECONDS)
            )
        return sorted(labels, key=lambda label: not self.about(label).alert)

    def press(self, key: str) -> None:
        if self.teaching and self.teaching.takes_keys:
            self.teaching.press(key, self.setup.settings)
            return
        was_helping, self.helping = self.helping, False
        several = len(self.snapshot.sources) > 1
        match key:
            case "?" | "h":
                self.helping = not was_helping
            case " " | "p" if self.frozen:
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
                self._scroll_by(-self.event_rows)
            case "page down" | "right":
                self._scroll_by(self.event_rows)
            case "home":
                self.scroll = 0
            case "end":
                self._scroll_by(KEPT_EVENTS)
            case "+" | "=":
                self._controls.change_sensitivity(1)
            case "-" | "_":
                self._controls.change_sensitivity(-1)
            case "a":
                self._show_answer(self._controls.acknowledge())
            case "m" | "M" | "x" | "X" if self.snapshot.sources:
                self._toggle("mute" if key in "mM" else "privacy", only_shown=key.isupper())
            case "t" | "u" if self.snapshot.sources:
                self._teach(undo=key == "u")
            case "c":
                self._go_live()
                self.events.clear()
                self.spectrogram.clear()
                self.say("")
                self.warn("")
            case "\x1b" if not was_helping:
                self._go_live()
                self._pinned = False
            case "q":
                self._controls.stop()

    def _go_live(self) -> None:
        self._frozen, self.scroll, self.missed = None, 0, 0

    def _scroll_by(self, rows: int) -> None:
        self.scroll = max(0, min(self.scroll + rows, len(self.events) - self.event_rows))

    def _choose_source(self, rows: int) -> None:
        names = [source.name for source in self.snapshot.sources]
        self.source_name = names[(names.index(self.source.name) + rows) % len(names)]
        self._pinned = True

    def _show_answer(self, answer: Future[str]) -> None:
        def show(done: Future[str]) -> None:
            error = done.exception()
            self.say(explain(error) if isinstance(error, Exception) else done.result())

        answer.add_done_callback(show)

    def _toggle(self, kind: PauseKind, *, only_shown: bool) -> None:
        """Resumes if every source that is meant has such a pause, and pauses otherwise."""
        name = self.source.name if only_shown else None
        meant = [source for source in self.latest.sources if name in (None, source.name)]
        self._go_live()
        if all(any(pause.kind == kind for pause in source.pauses) for source in meant):
            self._show_answer(self._controls.resume(kind, name))
        else:
            seconds = MUTE_SECONDS if kind == "mute" else None
            self._show_answer(self._controls.pause(kind, name, seconds))

    def _teach(self, *, undo: bool) -> None:
        if not self.teaching:
            self.say("With this many sources no audio is kept to teach from; use the page.")
        elif undo and not self.teaching.busy:
            self.teaching.undo(self.setup.settings)
        elif not self.teaching.busy:
            self._go_live()
            self.say("")
            audio = self._controls.recent_audio(self.source.name)
            self.teaching.begin(audio, self._teachable(self.source))

    def _teachable(self, source: SourceSnapshot) -> list[tuple[Event | None, float, float]]:
        """The last minute's sounds, the newest first but talk last, with the times to teach."""
        since, talk = source.seconds - TEACHABLE_SECONDS, self.setup.description.roles.private
        own = [x for x in self.events if x.source == source.name and self.last_heard(x) > since]
        sounds: list[tuple[Event | None, float, float]] = []
        for start in own:
            first = max(start.time, since)
            last = min(self.last_heard(start), first + TAUGHT_SECONDS)
            sounds.append((start, first - BEFORE_SECONDS, last + AFTER_SECONDS))
        sounds.append((None, source.seconds - TAUGHT_SECONDS, source.seconds))
        return sorted(sounds, key=lambda sound: bool(sound[0] and sound[0].label in talk))
