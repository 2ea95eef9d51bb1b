"""Fonts that can draw users' labels in a plot, whatever their script."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import matplotlib
from matplotlib import font_manager

log = logging.getLogger("mclnn")


@contextmanager
def legible(texts: Iterable[str]) -> Iterator[None]:
    """Within it, plots draw `texts` as they are, in whichever installed fonts have the letters.

    If no font has some of them, one warning says so.
    """
    letters = {letter for text in texts for letter in text if letter.isprintable()}
    missing = letters - _held_by(font_manager.findfont(font_manager.FontProperties()), letters)
    families = list(matplotlib.rcParams["font.family"])
    # Matplotlib's own list of fonts is cached, and lacks those that were installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_plain_first) if missing else ():
        with suppress(OSError, RuntimeError, ValueError):  # a font that it cannot draw with
            family = font_manager.get_font(path).family_name
            # A "last resort" font has a box for every letter.
            if "resort" not in family.lower() and (held := _held_by(path, missing)):
                font_manager.fontManager.addfont(path)
                families.append(family)
                missing -= held
    if missing:
        log.warning(
            "no installed font has '%s', so the plot shows boxes; for Chinese, Japanese or Korean "
            "install Noto Sans CJK (fonts-noto-cjk), and for other scripts Noto Sans (fonts-noto)",
            "".join(sorted(missing)[:10]),
        )
    with (
        matplotlib.rc_context({"font.family": families, "text.parse_math": False}),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def _held_by(font_path: str, letters: set[str]) -> set[str]:
    font = font_manager.get_font(font_path)
    return {letter for letter in letters if font.get_char_index(ord(letter))}


def _plain_first(font_path: str) -> tuple[bool, str]:
    return "regular" not in font_path.lower(), font_path
