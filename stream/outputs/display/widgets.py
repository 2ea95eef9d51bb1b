"""The parts of the screen, as lines of segments. Segments are plain text, never markup."""

from functools import cache, lru_cache
from itertools import groupby

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from ....model.audio.frontend import Floats, decibels
from ....model.common import text
from .font import large

Line = list[Segment]

DIM, BOLD, GOOD, WARN, BAD, CALM = map(
    Style.parse, ("dim", "bold", "bold green", "bold yellow", "bold red", "cyan")
)
ALERT, PAUSED = Style.parse("bold bright_red"), Style.parse("bold reverse")
HEAT = (16, 17, 54, 90, 126, 161, 203, 209, 215, 229)  # black to pale yellow, of 256 colours
SHADES = "  ··░░▒▒▓█"  # the same, for a terminal with no colour
HEAT_RANGE_DB, MIN_HEAT_TOP_DB = 55.0, -45.0
METER_FLOOR_DB = -80.0

printable = lru_cache(maxsize=2048)(text.printable)


def cell(content: str, width: int, style: Style | None = None) -> Segment:
    """`content` in exactly `width` columns."""
    content, width = printable(content), max(1, width)
    if cell_len(content) > width:
        content = set_cell_size(content, width - 1) + "…"
    return Segment(set_cell_size(content, width), style)


def bar(share: float, width: int, style: Style) -> Line:
    whole, eighths = divmod(round(min(max(share, 0), 1) * max(0, width) * 8), 8)
    filled = "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
    return [Segment(filled, style), Segment("·" * (width - len(filled)), DIM)]


def meter(level_db: float, width: int) -> Line:
    style = BAD if level_db > -6 else WARN if level_db > -18 else GOOD
    return bar(1 - level_db / METER_FLOOR_DB, width, style)


@lru_cache(maxsize=64)
def banner(labels: tuple[str, ...], width: int, height: int, style: Style) -> list[Line]:
    """As many of `labels` as fit, as large as they fit."""
    for count in range(len(labels), 0, -1):
        for scale in range(height // 3, 0, -1):
            rows = large(" + ".join(labels[:count]), scale)
            if rows and len(rows[0]) <= width:
                lines = [[Segment(row.center(width), style)] for row in rows]
                return lines + [[]] * (height - len(lines))
    return [[], [cell(labels[0].center(width), width, style)], *[[]] * height][:height]


@cache
def _heat_cell(code: int, colour: bool) -> Segment:
    upper, lower = divmod(code, len(HEAT))
    if not colour:
        return Segment(SHADES[max(upper, lower)])
    return Segment("▀", Style.parse(f"color({HEAT[upper]}) on color({HEAT[lower]})"))


def spectrogram(mel: Floats, frames: int, width: int, height: int, *, colour: bool) -> list[Line]:
    """The last `frames` of `mel`, which is power as [frames, mels].

    The newest frame is at the right, and the lowest band at the bottom.
    """
    span = frames // width * width or frames
    mel = np.pad(mel, ((span, 0), (0, 0)))[-span:]
    columns = np.maximum.reduceat(mel, np.arange(width) * span // width)
    bands = np.arange(2 * height) * mel.shape[1] // (2 * height)
    image = decibels(np.maximum.reduceat(columns, bands, axis=1)).T[::-1]
    shares = (image - max(image.max(), MIN_HEAT_TOP_DB)) / HEAT_RANGE_DB + 1
    heat = (shares * len(HEAT)).clip(0, len(HEAT) - 1).astype(int)
    lines = []
    for row in (heat[::2] * len(HEAT) + heat[1::2]).tolist():
        runs = ((_heat_cell(code, colour), len(list(run))) for code, run in groupby(row))
        lines.append([Segment(one.text * count, one.style) for one, count in runs])
    return lines
