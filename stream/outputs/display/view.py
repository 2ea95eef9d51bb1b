"""What the screen shows, laid out for the terminal's size."""

import textwrap
from datetime import datetime
from itertools import islice, zip_longest

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ....model.network.architecture import BACKGROUND
from ...snapshot import SourceSnapshot
from ..summaries import timestamp
from .footer import footer
from .spectrogram import AXIS_COLUMNS
from .state import HELP, ScreenState
from .widgets import (
    ALERT,
    BAD,
    BOLD,
    CALM,
    DIM,
    GOOD,
    REVERSED,
    WARN,
    Line,
    banner,
    bar,
    cell,
    clock_time,
    meter,
)

DEAD_DB = -100.0
LABEL_COLUMNS = 18
BAR_MARGIN_COLUMNS = LABEL_COLUMNS + 5  # a bar's label, and its figure
LEAST_ROWS, MOST_VOTES = 5, 8
STATE_STYLES = {"listening": GOOD, "silent": WARN, "lost": BAD, "paused": WARN, None: DIM}


def draw(screen: ScreenState, width: int, height: int, *, colour: bool) -> list[Line]:
    """Exactly `height` lines."""
    return _Frame(screen, width).lines(height, colour=colour)


class _Frame:
    """One drawing of the screen."""

    def __init__(self, screen: ScreenState, width: int) -> None:
        self._screen, self._width, self._about = screen, width, screen.about
        self._left = width * 9 // 20  # the columns of the votes; the events have the rest

    def lines(self, height: int, *, colour: bool) -> list[Line]:
        screen, last_lines = self._screen, footer(self._screen, self._width)
        room = max(0, height - len(last_lines))
        lines: list[Line] = []
        if screen.helping:
            lines = self._help()
        elif screen.snapshot.sources:
            source = screen.source
            lines = [*self._source_rows(max(2, height // 4)), self._title(source), []]
            lines += self._headline(source, max(1, (height - len(lines) + 2) // 14) * 3)
            # The events take half of what is left, and the spectrogram the rest.
            screen.event_rows = max(LEAST_ROWS, (height - len(lines) - 6) // 2)
            votes, events = self._votes(source), self._events()
            columns = zip_longest(votes, events, fillvalue=[cell("", self._left + 2)])
            lines += [*(left + right for left, right in columns), self._level(source)]
            screen.spectrogram.follow(source)
            if (rows := room - len(lines)) > 2:
                lanes = 1 + rows // 12
                lines += self._marks(source, lanes)
                lines += screen.spectrogram.lines(self._width, rows - lanes, colour=colour)
        return ((lines + [[]] * room)[:room] + last_lines)[:height]

    def _style(self, labels: list[str]) -> Style:
        """Of labels that sound."""
        return ALERT if any(self._about(label).alert for label in labels) else WARN

    def _names(self, labels: list[str]) -> list[str]:
        return [self._about(label).name for label in labels]

    def _source_rows(self, most: int) -> list[Line]:
        sources, shown, width = self._screen.snapshot.sources, self._screen.source, self._width
        if len(sources) == 1:
            return []
        index = next(index for index, source in enumerate(sources) if source is shown)
        first = max(0, min(index - most // 2, len(sources) - most))
        lost = sum(source.state == "lost" for source in sources)
        paused = sum(bool(source.pauses) for source in sources)
        text = f"{len(sources)} sources, {lost} lost" + f", {paused} paused or muted" * bool(paused)
        text += "; ↑ ↓ choose one" * self._screen.has_keys
        lines = [[cell(text, width, BAD if lost else WARN if paused else DIM)]]
        for source in sources[first : first + most]:
            name = f"{'>' if source is shown else ' '} {source.name}"
            state, labels = source.state or "opening", self._screen.sounding(source)
            muted = source.pauses and source.state == "listening"
            sounds = " " + ", ".join(self._names(labels))
            lines.append(
                [
                    cell(name, width // 3, BOLD if source is shown else None),
                    cell(" muted", 11, WARN)
                    if muted
                    else cell(f" {state}", 11, STATE_STYLES[source.state]),
                    *meter(source.level_db, 10),
                    cell(sounds, width - width // 3 - 21, self._style(labels)),
                ]
            )
        return lines

    def _title(self, source: SourceSnapshot) -> Line:
        state = f" {source.state or 'opening'}"
        mutes = [pause for pause in source.pauses if pause.kind == "mute"]
        muted = "".join(f" MUTED {_until(pause.until)} " for pause in mutes)
        detail = f"  {source.detail}" if source.state == "listening" and not muted else ""
        detail += f"  {timestamp(source.seconds)[:-2]}"
        return [
            Segment("mclnn  ", CALM),
            cell(source.name, self._width - 7 - len(muted + state + detail), BOLD),
            Segment(muted, REVERSED),
            Segment(state, STATE_STYLES[source.state]),
            Segment(detail, DIM),
        ]

    def _headline(self, source: SourceSnapshot, height: int) -> list[Line]:
        """What sounds now, in large letters over a caption."""
        width = self._width
        if source.state in ("lost", "silent", "paused"):
            words, caption, style = [str(source.state)], source.detail, STATE_STYLES[source.state]
            for pause in source.pauses:
                if pause.kind == "privacy":
                    caption = f"Nothing is heard: paused for privacy {_until(pause.until)}."
                    caption += " x resumes." * self._screen.has_keys
        elif labels := self._screen.sounding(source):
            words, style = self._names(labels), self._style(labels)
            caption = " + ".join(words)
        else:
            words, caption, style = ["..."], "nothing heard", DIM
        # A long caption, such as the causes of silence, takes the blank line below it too.
        cut = caption.rfind(" ", 0, width) if len(caption) > width else len(caption)
        captions = [
            [cell(part.center(width - cell_len(part) + len(part)), width, style)]
            for part in (caption[:cut], caption[cut:])
        ]
        return [*banner(tuple(words), width, height, style), *captions]

    def _votes(self, source: SourceSnapshot) -> list[Line]:
        lines = [[cell("Most likely", self._left + 2, DIM)]]
        sounding = self._screen.sounding(source)
        # Whole percents keep the order still in a quiet room, where every vote is near 0.
        percents = (source.votes * -100).round()
        ranked = percents.argsort(kind="stable")[: MOST_VOTES + 1].tolist()
        shown = (index for index in ranked if source.labels[index] != BACKGROUND)
        for index in islice(shown, min(self._screen.event_rows, MOST_VOTES)):
            label, percent = source.labels[index], -int(percents[index])
            style = self._style([label]) if label in sounding else None
            lines.append(
                [
                    cell(self._about(label).name if percent else "", LABEL_COLUMNS, style),
                    *bar(percent, self._left - BAR_MARGIN_COLUMNS, style or CALM),
                    Segment(f"{percent:4}%  "),
                ]
            )
        return lines

    def _events(self) -> list[Line]:
        screen, width = self._screen, self._width - self._left - 2
        events, scroll, rows = screen.events, screen.scroll, screen.event_rows
        shown, heading = list(islice(events, scroll, scroll + rows)), "Recent"
        if shown and len(shown) < len(events):
            heading += f"  {scroll + 1}-{scroll + len(shown)} of {len(events)}"
        several = len(screen.setup.sources) > 1
        timed = not several or width > 60
        column = "named in" * (timed and bool(shown))
        lines = [
            [cell(heading, width - len(column), WARN if scroll else DIM), Segment(column, DIM)]
        ]
        acknowledged = {one for source in screen.snapshot.sources for one in source.acknowledged}
        for start in shown:
            facts = self._about(start.label)
            # The marks need no colour.
            mark = " ✓" if start.id in acknowledged else " !" * facts.alert
            score = f" {start.score:.0%}" * bool(start.score)  # an unknown sound has none
            text = f"{facts.name}{score}{mark}" + f"  {start.source}" * several
            delay = f"{start.decided - start.time:5.1f} s" * timed
            lines.append(
                [
                    cell(clock_time(start.began or start.clock), 10, DIM),
                    cell(text, width - 10 - len(delay), ALERT if facts.alert else None),
                    Segment(delay, DIM),
                ]
            )
        return lines + [[]] * (rows + 1 - len(lines))

    def _level(self, source: SourceSnapshot) -> Line:
        warning = ""
        if source.clipping:
            warning = "CLIPPING: lower the gain"
        elif source.level_db < DEAD_DB and source.state not in (None, "paused"):
            warning = "NO SIGNAL: is it muted?"
        return [
            cell("Level", LABEL_COLUMNS, DIM),
            *meter(source.level_db, self._left - BAR_MARGIN_COLUMNS),
            Segment(f"{source.level_db:5.0f} dBFS  "),
            cell(warning, self._width - self._left - 7, BAD),
        ]

    def _marks(self, source: SourceSnapshot, count: int) -> list[Line]:
        """Lanes above the spectrogram, with each event's name from its onset to its end."""
        spectrogram, columns = self._screen.spectrogram, self._width - AXIS_COLUMNS
        edge = spectrogram.position - columns
        lanes: list[Line] = [[] for _ in range(count)]
        free_to = [columns] * count  # lanes fill from the right, so the newest is never hidden
        for start in islice(self._screen.events, 50):
            end = round(self._screen.last_heard(start) / spectrogram.column_seconds) - edge
            if start.source != source.name or end <= 0:
                continue
            first = round(start.time / spectrogram.column_seconds) - edge
            name = f"{'┌' if first >= 0 else '─'}{self._about(start.label).name}"
            first, needed = max(0, first), max(end, first + cell_len(name))
            lane = next((n for n, to in enumerate(free_to) if to >= min(needed, columns)), 0)
            if (room := free_to[lane] - first) > 0:
                text = name + "─" * (min(end - first, room) - cell_len(name))
                lanes[lane].insert(0, cell(text, room, self._style([start.label])))
                free_to[lane] = first
        return [
            [cell("", AXIS_COLUMNS + to), *lane] for to, lane in zip(free_to, lanes, strict=True)
        ]

    def _help(self) -> list[Line]:
        lines: list[Line] = [[Segment("mclnn  ", CALM), Segment("Keys", BOLD)]]
        for keys, effect in HELP:
            lines.append([cell(f"  {keys}", 14, BOLD), cell(effect, self._width - 14)])
        lines += [[], [cell("Alerts, which are marked with ! and sent by --notify:", self._width)]]
        names = ", ".join(self._names(self._screen.setup.description.alert_labels))
        alerts = textwrap.wrap(names or "none", max(10, self._width - 2))
        lines += [[cell(f"  {row}", self._width, ALERT)] for row in alerts]
        settings = self._screen.setup.config or "the defaults"
        return [*lines, [], [cell(f"Settings: {settings}", self._width)]]


def _until(moment: datetime | None) -> str:
    return f"until {clock_time(moment)}" if moment else "until resumed"
