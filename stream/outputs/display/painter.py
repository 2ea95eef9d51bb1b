"""Writes to the terminal only what has changed."""

from functools import lru_cache

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console
from rich.segment import Segment

from .widgets import Line, ScrollingLine

# The terminal's control sequences: ECMA-48's, and DEC's for wrapping at the right edge.
MOVE, ERASE_LINE, DELETE_CELLS = "\x1b[{};{}H", "\x1b[2K", "\x1b[{}P"
NO_WRAP, WRAP = "\x1b[?7l", "\x1b[?7h"


class Painter:
    """Remembers the lines that are on the screen."""

    def __init__(self, console: Console) -> None:
        self._file, self._no_colour = console.file, console.no_color
        self._system = COLOR_SYSTEMS.get(console.color_system or "")
        self.colour = bool(self._system) and not self._no_colour
        self._shown: list[Line] = []
        self._width = 0

    def paint(self, lines: list[Line], width: int) -> None:
        same_size = (width, len(lines)) == (self._width, len(self._shown))
        shown = self._shown if same_size else [None] * len(lines)
        changes = [
            self._change(row, line, old)
            for row, (line, old) in enumerate(zip(lines, shown, strict=True), 1)
            if line != old
        ]
        self._shown, self._width = lines, width
        if changes:
            self._file.write("".join([NO_WRAP, *changes, WRAP]))
            self._file.flush()

    def _change(self, row: int, line: Line, old: Line | None) -> str:
        if isinstance(line, ScrollingLine) and isinstance(old, ScrollingLine):
            count = line.position - old.position
            if 0 < count < len(line) and line[:-count] == old[:1] + old[1 + count :]:
                # The terminal moves the old cells left by itself, and is sent the new ones alone.
                left = MOVE.format(row, line[0].cell_length + 1) + DELETE_CELLS.format(count)
                return left + MOVE.format(row, self._width - count + 1) + self._text(line[-count:])
        return MOVE.format(row, 1) + ERASE_LINE + self._text(line)

    def _text(self, line: Line) -> str:
        return "".join([_styled(segment, self._system, self._no_colour) for segment in line])


@lru_cache(maxsize=2_048)
def _styled(segment: Segment, system: ColorSystem | None, no_colour: bool) -> str:
    if not (style := segment.style):
        return segment.text
    return (style.without_color if no_colour else style).render(segment.text, color_system=system)
