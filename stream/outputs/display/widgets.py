"""The parts of the screen, as lines of segments. Segments are plain text, never markup."""

from datetime import date, datetime
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from ....model.common.text import printable
from .font import large

Line = list[Segment]

DIM, BOLD, GOOD, WARN, BAD, CALM = map(
    Style.parse, ("dim", "bold", "bold green", "bold yellow", "bold red", "cyan")
)
ALERT, REVERSED = Style.parse("bold bright_red"), Style.parse("bold reverse")
METER_FLOOR_DB = -80.0


class ScrollingLine(list[Segment]):
    """A segment that stays, and then one for each column, up to the right edge."""

    position = 0  # by how many columns it has moved to the left


@lru_cache(maxsize=2_048)
def cell(content: str, width: int, style: Style | None = None) -> Segment:
    """`content` in exactly `width` columns."""
    content, width = printable(content), max(1, width)
    if cell_len(content) > width:
        content = set_cell_size(content, width - 1) + "…"
    return Segment(set_cell_size(content, width), style)


@lru_cache(maxsize=1_024)
def bar(percent: int, width: int, style: Style) -> Line:
    whole, eighths = divmod(round(min(max(percent, 0), 100) * max(0, width) * 0.08), 8)
    filled = "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
    return [Segment(filled, style), Segment("·" * (width - len(filled)), DIM)]


def meter(level_db: float, width: int) -> Line:
    style = BAD if level_db > -6 else WARN if level_db > -18 else GOOD
    return bar(round(100 - 100 * round(level_db) / METER_FLOOR_DB), width, style)


@lru_cache(maxsize=64)
def banner(names: tuple[str, ...], width: int, height: int, style: Style) -> list[Line]:
    """As many of `names` as fit, as large as they fit."""
    for count in range(len(names), 0, -1):
        for scale in range(height // 3, 0, -1):
            rows = large(" + ".join(names[:count]), scale)
            if rows and len(rows[0]) <= width:
                lines = [[Segment(row.center(width), style)] for row in rows]
                return lines + [[]] * (height - len(lines))
    return [[], [cell(names[0].center(width), width, style)], *[[]] * height][:height]


def clock_time(moment: datetime) -> str:
    """The local time of day, with the weekday in place of the seconds on any day but today."""
    return _clock_time(moment, date.today())


@lru_cache(maxsize=256)
def _clock_time(moment: datetime, today: date) -> str:
    local = moment.astimezone()
    return f"{local:%H:%M:%S}" if local.date() == today else f"{local:%a %H:%M}"
