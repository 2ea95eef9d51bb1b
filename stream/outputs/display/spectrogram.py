"""The scrolling spectrogram, with its axes. Each column is worked out once."""

from collections import deque
from functools import cache, lru_cache

import numpy as np
from rich.segment import Segment
from rich.style import Style

from ....model.audio.frontend import FrontEnd, band_edges_hz, decibels
from ...snapshot import SourceSnapshot
from .widgets import DIM, Line, ScrollingLine, cell

COLUMN_SECONDS = 0.1
MOST_COLUMNS = 1_000
AXIS_COLUMNS = 6
TICK_COLUMNS = 20  # at least, from one time on the axis to the next
HEAT = (16, 17, 54, 90, 126, 161, 203, 209, 215, 229)  # black to pale yellow, of 256 colours
SHADES = "  ··░░▒▒▓█"  # the same, for a terminal with no colour
# The hottest colour is the loudest recent band, or a least level. It falls back this fast.
HEAT_RANGE_DB, LEAST_TOP_DB, TOP_FALL_DB_PER_COLUMN = 55.0, -35.0, 0.1


class ScrollingSpectrogram:
    """The last columns of one source. The newest is at the right, and the lowest band below."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self._frames = max(1, round(COLUMN_SECONDS / front_end.frame_seconds))  # in a column
        self.column_seconds = self._frames * front_end.frame_seconds
        self.position = 0  # how many columns lie between the source's start and the right edge
        self._source: str | None = None
        self._blank = bytes(front_end.mels)
        self._columns: deque[bytes] = deque(maxlen=MOST_COLUMNS)  # each band's place in HEAT
        self._top_db = LEAST_TOP_DB
        self._rows: list[deque[Segment]] = []  # the columns as cells, for one size
        self._size = (0, 0, False)

    def clear(self) -> None:
        self._columns.clear()
        self._size = (0, 0, False)

    def follow(self, source: SourceSnapshot) -> None:
        """Takes the columns that are new in the snapshot."""
        if source.mel is None:
            return
        position, beyond = divmod(
            round(source.mel_end / self.front_end.frame_seconds), self._frames
        )
        if source.name != self._source or position < self.position:
            self.clear()
            self._source, self.position = source.name, 0
        count, self.position = min(position - self.position, MOST_COLUMNS), position
        end = max(0, len(source.mel) - beyond)
        held = min(count, end // self._frames)
        columns = [self._blank] * (count - held)
        if held:
            frames = source.mel[end - held * self._frames : end]
            levels = decibels(frames.reshape(held, self._frames, -1).max(axis=1))
            fallen = self._top_db - TOP_FALL_DB_PER_COLUMN * held
            self._top_db = max(float(levels.max()), fallen, LEAST_TOP_DB)
            heat = (levels - (self._top_db - HEAT_RANGE_DB)) * (len(HEAT) / HEAT_RANGE_DB)
            columns += map(bytes, np.minimum(np.maximum(heat, 0), len(HEAT) - 1).astype(np.uint8))
        self._columns.extend(columns)
        self._append_cells(columns)

    def lines(self, width: int, height: int, *, colour: bool) -> list[Line]:
        """`height` lines: the bands beside their frequencies, over a line of times."""
        columns, rows = width - AXIS_COLUMNS, height - 1
        if columns < 1 or rows < 1:
            return []
        if self._size != (columns, rows, colour):
            self._size, self._rows = (columns, rows, colour), []
            self._rows += [deque(maxlen=columns) for _ in range(rows)]
            self._append_cells(([self._blank] * columns + list(self._columns))[-columns:])
        axis = _frequency_axis(self.front_end, rows)
        lines = [ScrollingLine([label, *row]) for label, row in zip(axis, self._rows, strict=True)]
        for line in lines:
            line.position = self.position
        return [*lines, _time_axis(columns, self.column_seconds)]

    def _append_cells(self, columns: list[bytes]) -> None:
        _, rows, colour = self._size
        halves = _band_slices(self.front_end.mels, 2 * rows)
        for row, upper, lower in zip(self._rows, halves[::2], halves[1::2], strict=False):
            row.extend([_heat_cell(max(one[upper]), max(one[lower]), colour) for one in columns])


@cache
def _heat_cell(upper: int, lower: int, colour: bool) -> Segment:
    if not colour:
        return Segment(SHADES[max(upper, lower)])
    return Segment("▀", Style.parse(f"color({HEAT[upper]}) on color({HEAT[lower]})"))


@lru_cache(maxsize=4)
def _band_slices(mels: int, count: int) -> list[slice]:
    """The bands in each of `count` parts, from the highest down."""
    firsts = [part * mels // count for part in reversed(range(count))]
    ends = [mels, *firsts]
    return [slice(first, max(end, first + 1)) for first, end in zip(firsts, ends, strict=False)]


@lru_cache(maxsize=4)
def _frequency_axis(front_end: FrontEnd, rows: int) -> list[Segment]:
    centres = band_edges_hz(front_end)[1:-1]
    khz = [centres[bands].mean() / 1_000 for bands in _band_slices(front_end.mels, rows)]
    step = 1 + rows // 10
    return [cell("" if n % step else f"{x:4.1f}┤", AXIS_COLUMNS, DIM) for n, x in enumerate(khz)]


@lru_cache(maxsize=4)
def _time_axis(columns: int, column_seconds: float) -> Line:
    text, step = "now┘".rjust(columns), max(1, round(TICK_COLUMNS * column_seconds))
    for seconds in range(step, int(columns * column_seconds) + 1, step):
        label, end = f"-{seconds} s┘", columns - round(seconds / column_seconds)
        if end >= len(label):
            text = text[: end - len(label)] + label + text[end:]
    return [cell(" kHz", AXIS_COLUMNS, DIM), Segment(text[-columns:], DIM)]
