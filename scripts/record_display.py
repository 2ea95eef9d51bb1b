"""Films the real display into docs/display.gif: `python -m scripts.record_display`."""

import time

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from rich.console import Console
from rich.terminal_theme import SVG_EXPORT_THEME as THEME
from rich.text import Text

from tests.rigs.needs import ROOT
from tests.rigs.terminal import Terminal

COLUMNS, ROWS = 80, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 9  # pixels
FRAME_SECONDS, FRAMES = 0.3, 66
FONT = ImageFont.truetype(findfont("DejaVu Sans Mono"), 15)
# A font's blocks leave gaps, so they are drawn: each one's top, bottom and width, in cells.
BLOCKS = {"▀": (0, 0.5, 1), "▄": (0.5, 1, 1)} | {
    block: (0, 1, eighths / 8) for eighths, block in enumerate("▏▎▍▌▋▊▉█", 1)
}


def picture(screen: str) -> Image.Image:
    size = COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN
    image, console = Image.new("RGB", size, THEME.background_color), Console()
    pen = ImageDraw.Draw(image)
    for row, line in enumerate(Text.from_ansi(screen).split()):
        for column, letter in enumerate(line.plain):
            style = line.get_style_at_offset(console, column)
            ink = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
            ink = tuple(round(part * (0.65 if style.dim else 1)) for part in ink)
            x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            if style.bgcolor:
                paper = style.bgcolor.get_truecolor(THEME, foreground=False)
                pen.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), paper)
            if letter in BLOCKS:
                top, bottom, width = BLOCKS[letter]
                corner = x + width * CELL_WIDTH - 1, y + bottom * CELL_HEIGHT - 1
                pen.rectangle(((x, y + top * CELL_HEIGHT), corner), ink)
            elif letter != " ":
                pen.text((x, y), letter, ink, FONT)
    return image


def main() -> None:
    screens = []
    with Terminal(COLUMNS, ROWS) as terminal:
        terminal.enter("cd", "/")  # away from config.toml
        terminal.enter("mclnn-listen", "--demo")
        terminal.expect("listening")
        began = time.monotonic()
        for frame in range(1, FRAMES + 1):
            time.sleep(max(0, began + frame * FRAME_SECONDS - time.monotonic()))
            screens.append(terminal.screen(colours=True))
    first, *rest = map(picture, screens)
    options = {"duration": round(1_000 * FRAME_SECONDS), "loop": 0, "optimize": True}
    first.save(ROOT / "docs" / "display.gif", save_all=True, append_images=rest, **options)


if __name__ == "__main__":
    main()
