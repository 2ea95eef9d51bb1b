"""What the screen shows, laid out for the terminal's size. It only reads the session."""

import time
from collections import deque
from datetime import timedelta

from rich.segment import Segment

from ....model.network.architecture import BACKGROUND
from ...messages import Event
from ...session import Session
from ...station import Station
from ..base import Output
from ..lines import timestamp
from .widgets import BAD, BOLD, CALM, DIM, GOOD, WARN, Line, banner, bar, cell, meter, spectrogram

TOP_LABELS = 5
CLIPPING_SECONDS = 2.0
NOTICE_SECONDS = 30.0
DEAD_DB = -100.0
STATE_STYLES = {"listening": GOOD, "silent": WARN, "lost": BAD, None: DIM}


def _sounds(station: Station) -> list[str]:
    """The labels that are on, the newest first."""
    on = list(station.track.detector.on)
    return [label for label in reversed(on) if station.track.rules[label].watched]


class View:
    def __init__(self, session: Session, outputs: list[Output], config: str) -> None:
        self._session, self._outputs, self._config = session, outputs, config
        self._starts: deque[Event] = deque(maxlen=TOP_LABELS)
        self._shown: str | None = None
        self._pinned = False  # until a key is pressed, the view follows the latest sound
        self._notice = ("", -NOTICE_SECONDS)

    def announce(self, start: Event) -> None:
        self._starts.appendleft(start)
        if not self._pinned:
            self._shown = start.source

    def warn(self, notice: str) -> None:
        self._notice = (notice, time.monotonic())

    def move(self, rows: int) -> None:
        if stations := self._session.stations:
            index = (self._index(stations) + rows) % len(stations)
            self._shown, self._pinned = stations[index].input.name, True

    def _index(self, stations: list[Station]) -> int:
        names = [station.input.name for station in stations]
        return names.index(self._shown) if self._shown in names else 0

    def lines(self, width: int, height: int, *, colour: bool) -> list[Line]:
        stations = self._session.stations
        if not stations:
            return []
        index = self._index(stations)
        station = stations[index]
        lines = self._source_rows(stations, index, width, max(2, height // 4))
        lines += [self._title(station, width), []]
        lines += self._now(station, width, max(1, (height - len(lines) + 2) // 14) * 3)
        lines += [self._bars_and_events(station, width, row) for row in range(TOP_LABELS + 1)]
        lines.append(self._level(station, width))
        footer = self._footer(width)
        if (rest := height - len(lines) - len(footer)) > 0:
            track = station.track
            frames = track.description.ring_frames
            lines += spectrogram(track.ring.read(), frames, width, rest, colour=colour)
        return lines + footer

    def _source_rows(
        self, stations: list[Station], shown: int, width: int, most: int
    ) -> list[Line]:
        if len(stations) == 1:
            return []
        first = max(0, min(shown - most // 2, len(stations) - most))
        lost = sum(station.state == "lost" for station in stations)
        heading = f"{len(stations)} sources, {lost} lost; ↑ ↓ choose one"
        lines = [[cell(heading, width, BAD if lost else DIM)]]
        for index, station in enumerate(stations[first : first + most], first):
            name = f"{'>' if index == shown else ' '} {station.input.name}"
            lines.append(
                [
                    cell(name, width // 3, BOLD if index == shown else None),
                    cell(f" {station.state or 'opening'}", 11, STATE_STYLES[station.state]),
                    *meter(station.track.level_db, 10),
                    cell(" " + ", ".join(_sounds(station)), width - width // 3 - 21, WARN),
                ]
            )
        return lines

    def _title(self, station: Station, width: int) -> Line:
        state = f" {station.state or 'opening'}"
        detail = f"  {station.detail}" if station.state == "listening" else ""
        detail += f"  {timestamp(station.track.seconds)[:-2]}"
        return [
            Segment("mclnn  ", CALM),
            cell(station.input.name, width - 7 - len(state) - len(detail), BOLD),
            Segment(state, STATE_STYLES[station.state]),
            Segment(detail, DIM),
        ]

    def _now(self, station: Station, width: int, height: int) -> list[Line]:
        if station.state in ("lost", "silent"):
            words, caption, style = (
                [str(station.state)],
                station.detail,
                STATE_STYLES[station.state],
            )
        elif words := _sounds(station):
            caption, style = " + ".join(words), WARN
        else:
            words, caption, style = ["..."], "nothing heard", DIM
        # A long caption, such as the causes of silence, takes the blank line too.
        cut = caption.rfind(" ", 0, width) if len(caption) > width else len(caption)
        captions = [
            [cell(part.center(width), width, style)] for part in (caption[:cut], caption[cut:])
        ]
        return [*banner(tuple(words), width, height, style), *captions]

    def _bars_and_events(self, station: Station, width: int, row: int) -> Line:
        left, right = width * 11 // 20, width - width * 11 // 20 - 2
        if row == 0:
            return [cell("Most likely", left + 2, DIM), cell("Recent", right, DIM)]
        track = station.track
        votes, labels = track.votes, track.description.labels
        ranked = [i for i in votes.argsort()[::-1][: TOP_LABELS + 1] if labels[i] != BACKGROUND]
        line = [cell("", left + 2)]
        if row <= len(ranked):
            label, vote = labels[ranked[row - 1]], float(votes[ranked[row - 1]])
            on = label in track.detector.on
            line = [
                cell(label, 18, BOLD if on else None),
                *bar(vote, left - 23, WARN if on else CALM),
                Segment(f"{vote:5.0%}  "),
            ]
        if row <= len(self._starts):
            start = self._starts[row - 1]
            began = start.clock.astimezone() - timedelta(seconds=start.decided - start.time)
            where = f"  {start.source}" if len(self._session.planned) > 1 else ""
            line += [
                Segment(f"{began:%H:%M:%S}  ", DIM),
                cell(f"{start.label} {start.score:.0%}{where}", right - 10),
            ]
        return line

    def _level(self, station: Station, width: int) -> Line:
        level_db, warning = station.track.level_db, ""
        if time.monotonic() - station.clipped_at < CLIPPING_SECONDS:
            warning = "CLIPPING: lower the gain"
        elif level_db < DEAD_DB and station.state:
            warning = "NO SIGNAL: is it muted?"
        left = width * 11 // 20
        return [
            cell("level", 18, DIM),
            *meter(level_db, left - 23),
            Segment(f"{level_db:5.0f} dBFS  "),
            cell(warning, width - left - 7, BAD),
        ]

    def _footer(self, width: int) -> list[Line]:
        session, (notice, since) = self._session, self._notice
        pipeline = session.pipeline
        dropped = sum(one.track.dropped for one in session.stations)
        undelivered = sum(output.dropped for output in self._outputs)
        drops = f"dropped {dropped}" + (f" + {undelivered} undelivered" if undelivered else "")
        latency = f"latency {session.latency_seconds * 1e3:.0f} ms"
        facts = f"{pipeline.engine.provider.upper()} · {latency} · "
        recent = time.monotonic() - since < NOTICE_SECONDS
        return [
            [
                Segment(facts, DIM),
                Segment(drops, BAD if dropped or undelivered else DIM),
                cell(f" · model {pipeline.model.name}", width - len(facts + drops), DIM),
            ],
            [cell(notice, width, WARN)]
            if recent
            else [cell(f"Ctrl-C stops · settings: {self._config}", width, DIM)],
        ]
