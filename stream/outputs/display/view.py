"""What the screen shows, laid out for the terminal's size."""

import textwrap
from datetime import date
from itertools import islice

from rich.segment import Segment
from rich.style import Style

from ....model.network.architecture import BACKGROUND
from ...messages import Event
from ...snapshot import SourceSnapshot
from ..summaries import counted, timestamp
from .viewer import EVENT_ROWS, HELP, Viewer
from .widgets import (
    ALERT,
    BAD,
    BOLD,
    CALM,
    DIM,
    GOOD,
    PAUSED,
    WARN,
    Line,
    banner,
    bar,
    cell,
    meter,
    spectrogram,
)

DEAD_DB = -100.0
LABEL_COLUMNS = 18
BAR_MARGIN_COLUMNS = LABEL_COLUMNS + 5  # a bar's label, and its figure
STATE_STYLES = {"listening": GOOD, "silent": WARN, "lost": BAD, None: DIM}


def draw(viewer: Viewer, width: int, height: int, *, colour: bool) -> list[Line]:
    """Exactly `height` lines."""
    return _Frame(viewer, width).lines(height, colour=colour)


class _Frame:
    """One drawing of the screen."""

    def __init__(self, viewer: Viewer, width: int) -> None:
        self._viewer, self._width = viewer, width
        self._left = width * 11 // 20  # the columns of the votes; the events have the rest
        self._alerts = viewer.setup.description.alert_labels

    def lines(self, height: int, *, colour: bool) -> list[Line]:
        viewer, footer = self._viewer, self._footer()
        room = max(0, height - len(footer))
        lines: list[Line] = []
        if viewer.helping:
            lines = self._help()
        elif viewer.snapshot.sources:
            source = viewer.source
            lines = [*self._source_rows(max(2, height // 4)), self._title(source), []]
            lines += self._now(source, max(1, (height - len(lines) + 2) // 14) * 3)
            columns = zip(self._votes(source), self._events(), strict=True)
            lines += [*(votes + events for votes, events in columns), self._level(source)]
            if room > len(lines) and source.mel is not None:
                frames = viewer.setup.description.ring_frames
                rows = room - len(lines)
                lines += spectrogram(source.mel, frames, self._width, rows, colour=colour)
        return ((lines + [[]] * room)[:room] + footer)[:height]

    def _style(self, labels: list[str]) -> Style:
        """Of labels that are on."""
        return ALERT if any(label in self._alerts for label in labels) else WARN

    def _sounds(self, source: SourceSnapshot) -> list[str]:
        """The labels that are on: alerts first, and then the newest first."""
        newest_first = [start.label for start in reversed(source.on)]
        return sorted(newest_first, key=lambda label: label not in self._alerts)

    def _source_rows(self, most: int) -> list[Line]:
        sources, shown, width = self._viewer.snapshot.sources, self._viewer.source, self._width
        if len(sources) == 1:
            return []
        index = next(index for index, source in enumerate(sources) if source is shown)
        first = max(0, min(index - most // 2, len(sources) - most))
        lost = sum(source.state == "lost" for source in sources)
        hint = "; ↑ ↓ choose one" if self._viewer.has_keys else ""
        lines = [[cell(f"{len(sources)} sources, {lost} lost{hint}", width, BAD if lost else DIM)]]
        for source in sources[first : first + most]:
            name, sounds = f"{'>' if source is shown else ' '} {source.name}", self._sounds(source)
            lines.append(
                [
                    cell(name, width // 3, BOLD if source is shown else None),
                    cell(f" {source.state or 'opening'}", 11, STATE_STYLES[source.state]),
                    *meter(source.level_db, 10),
                    cell(" " + ", ".join(sounds), width - width // 3 - 21, self._style(sounds)),
                ]
            )
        return lines

    def _title(self, source: SourceSnapshot) -> Line:
        state = f" {source.state or 'opening'}"
        detail = f"  {source.detail}" if source.state == "listening" else ""
        detail += f"  {timestamp(source.seconds)[:-2]}"
        return [
            Segment("mclnn  ", CALM),
            cell(source.name, self._width - 7 - len(state) - len(detail), BOLD),
            Segment(state, STATE_STYLES[source.state]),
            Segment(detail, DIM),
        ]

    def _now(self, source: SourceSnapshot, height: int) -> list[Line]:
        """What is heard, in large letters over a caption."""
        width = self._width
        if source.state in ("lost", "silent"):
            words, caption, style = [str(source.state)], source.detail, STATE_STYLES[source.state]
        elif words := self._sounds(source):
            caption, style = " + ".join(words), self._style(words)
        else:
            words, caption, style = ["..."], "nothing heard", DIM
        # A long caption, such as the causes of silence, takes the blank line below it too.
        cut = caption.rfind(" ", 0, width) if len(caption) > width else len(caption)
        captions = [
            [cell(part.center(width), width, style)] for part in (caption[:cut], caption[cut:])
        ]
        return [*banner(tuple(words), width, height, style), *captions]

    def _votes(self, source: SourceSnapshot) -> list[Line]:
        lines = [[cell("Most likely", self._left + 2, DIM)]]
        on = self._sounds(source)
        ranked = (i for i in source.votes.argsort()[::-1] if source.labels[i] != BACKGROUND)
        for index in islice(ranked, EVENT_ROWS):
            label, vote = source.labels[index], float(source.votes[index])
            style = self._style([label]) if label in on else None
            lines.append(
                [
                    cell(label, LABEL_COLUMNS, style),
                    *bar(vote, self._left - BAR_MARGIN_COLUMNS, style or CALM),
                    Segment(f"{vote:5.0%}  "),
                ]
            )
        return lines + [[cell("", self._left + 2)]] * (EVENT_ROWS + 1 - len(lines))

    def _events(self) -> list[Line]:
        events, scroll = self._viewer.events, self._viewer.scroll
        shown = list(islice(events, scroll, scroll + EVENT_ROWS))
        width, heading = self._width - self._left - 2, "Recent"
        if shown and len(shown) < len(events):
            heading += f"  {scroll + 1}-{scroll + len(shown)} of {len(events)}"
        lines = [[cell(heading, width, WARN if scroll else DIM)]]
        lines += [self._event(start, width) for start in shown]
        return lines + [[]] * (EVENT_ROWS + 1 - len(lines))

    def _event(self, start: Event, width: int) -> Line:
        began = (start.began or start.clock).astimezone()
        when = f"{began:%H:%M:%S}" if began.date() == date.today() else f"{began:%a %H:%M}"
        is_alert = start.label in self._alerts
        text = f"{start.label} {start.score:.0%}{' !' * is_alert}"  # the mark needs no colour
        text += f"  {start.source}" if len(self._viewer.setup.sources) > 1 else ""
        return [Segment(f"{when:<10}", DIM), cell(text, width - 10, ALERT if is_alert else None)]

    def _level(self, source: SourceSnapshot) -> Line:
        warning = ""
        if source.clipping:
            warning = "CLIPPING: lower the gain"
        elif source.level_db < DEAD_DB and source.state:
            warning = "NO SIGNAL: is it muted?"
        return [
            cell("level", LABEL_COLUMNS, DIM),
            *meter(source.level_db, self._left - BAR_MARGIN_COLUMNS),
            Segment(f"{source.level_db:5.0f} dBFS  "),
            cell(warning, self._width - self._left - 7, BAD),
        ]

    def _help(self) -> list[Line]:
        lines: list[Line] = [[Segment("mclnn  ", CALM), Segment("Keys", BOLD)], []]
        for keys, effect in HELP:
            lines.append([cell(f"  {keys}", 14, BOLD), cell(effect, self._width - 14)])
        lines += [[], [Segment("Alert labels, which are marked with ! and sent by --notify:")]]
        alerts = textwrap.wrap(", ".join(self._alerts) or "none", max(10, self._width - 2))
        lines += [[cell(f"  {row}", self._width, ALERT)] for row in alerts]
        settings = self._viewer.setup.config or "the defaults"
        return [*lines, [], [cell(f"Settings: {settings}", self._width)]]

    def _footer(self) -> list[Line]:
        warning = textwrap.wrap(self._viewer.warning, max(10, self._width), max_lines=2)
        return [*([cell(row, self._width, WARN)] for row in warning), self._facts(), self._keys()]

    def _facts(self) -> Line:
        setup, snapshot = self._viewer.setup, self._viewer.snapshot
        dropped = sum(source.dropped for source in snapshot.sources)
        undelivered = sum(delivery.dropped for delivery in snapshot.deliveries)
        refused = sum(delivery.refused for delivery in snapshot.deliveries)
        drops = f"dropped {dropped}" + (f" + {undelivered} undelivered" if undelivered else "")
        drops += f" ({refused} refused)" if refused else ""
        speed = f"{setup.provider.upper()} · latency {snapshot.latency_seconds * 1e3:.0f} ms · "
        sensitivity = f" · sensitivity {setup.sensitivity:+}" if setup.sensitivity else ""
        room = self._width - len(speed + drops + sensitivity)
        return [
            Segment(speed, DIM),
            Segment(drops, BAD if dropped or undelivered else DIM),
            Segment(sensitivity, WARN),
            cell(f" · model {setup.model_name}", room, DIM),
        ]

    def _keys(self) -> Line:
        viewer = self._viewer
        if viewer.paused:
            lost = sum(source.state == "lost" for source in viewer.latest.sources)
            news = counted(viewer.missed, "new event") + (f", {lost} lost" if lost else "")
            return [
                cell(f" PAUSED, but still listening: {news} · space goes on", self._width, PAUSED)
            ]
        scroll = "←→" if len(viewer.snapshot.sources) > 1 else "↑↓"
        keys = f"space pause · {scroll} events · +/- sensitivity · ? help · q quit"
        keys = keys if viewer.has_keys else "Ctrl-C stops"
        settings = f" · {viewer.setup.config.name}" if viewer.setup.config else ""
        return [cell(keys + settings, self._width, DIM)]
