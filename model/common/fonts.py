"""Fonts that can draw users' labels in a plot, whatever their script."""

from contextlib import AbstractContextManager

import matplotlib
from matplotlib import font_manager

# Matplotlib takes each letter from the first of these that has it, and warns of one that none has.
FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Droid Sans Fallback"),  # Linux
    *("Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Tamil", "Noto Sans Thai"),
    *("Hiragino Sans", "Arial Unicode MS"),  # macOS
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),  # Windows
)


def legible() -> AbstractContextManager[None]:
    """Within it, plots draw text as it is, in whichever installed font has the letters."""
    installed = font_manager.get_font_names()
    families = [family for family in FAMILIES if family in installed]
    return matplotlib.rc_context({"font.family": families, "text.parse_math": False})
