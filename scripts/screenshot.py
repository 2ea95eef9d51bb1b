"""Photographs the real display into docs/display.svg: `python -m scripts.screenshot`."""

import io
import time

from rich.console import Console
from rich.text import Text

from mclnn.stream.outputs.display.font import large
from tests.rigs.needs import ROOT
from tests.rigs.terminal import Terminal

with Terminal(80, 24) as terminal:
    terminal.enter("mclnn-listen", "--demo")
    terminal.expect(*(row.strip() for row in large("siren", 1)))
    time.sleep(2)
    screen = terminal.screen(colours=True)
console = Console(record=True, width=80, file=io.StringIO())
console.print(Text.from_ansi(screen.rstrip("\n")), no_wrap=True, crop=True)
svg = console.export_svg(title="mclnn-listen --demo").replace(
    "<svg ", '<svg xml:space="preserve" ', 1
)
# Without its web fonts, so that looking at the picture fetches nothing.
(ROOT / "docs" / "display.svg").write_text(
    svg[: svg.index("@font-face")] + svg[svg.index(".terminal-") :]
)
