"""Reports: one HTML file each, with its plots inside it."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from .files import REPORT, atomic_write
from .fonts import legible
from .text import printable

HEAD = """<!doctype html><meta charset="utf-8"><meta name="generator" content="mclnn">
<style>body{font-family:sans-serif;max-width:64em;margin:auto}img{max-width:100%}
td,th{padding:.2em .7em;text-align:right}:is(td,th):first-child{text-align:left}</style>"""


def tag(name: str, text: object) -> str:
    return f"<{name}>{escape(printable(str(text)))}</{name}>"


def table(rows: Sequence[Mapping[str, object]]) -> str:
    lines = ["".join(tag("th", column) for column in rows[0])]
    lines += ["".join(tag("td", cell) for cell in row.values()) for row in rows]
    return "<table>" + "\n".join(f"<tr>{line}" for line in lines) + "</table>"


def image(figure: Figure, what: str) -> str:
    figure.savefig(png := io.BytesIO(), format="png")
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{what}" src="data:image/png;base64,{data}">'


def write_page(title: str, parts: Iterable[str], path: Path) -> None:
    """Give `parts` lazily, so that their plots are drawn with fonts for any script."""
    with legible():
        page = "\n".join([HEAD, tag("title", title), tag("h1", title), *parts])
    with atomic_write(path, REPORT) as file:
        file.write(page.encode())
