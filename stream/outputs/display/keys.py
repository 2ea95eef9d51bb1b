"""Single key presses, where standard input is a POSIX terminal."""

import os
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# A key is one character, or an escape sequence in either of the forms that terminals send.
KEY = re.compile(r"\x1b[\[O]([\d;]*[A-Za-z~])|(.)", re.DOTALL)
SEQUENCES = {
    "A": "up",
    "B": "down",
    "C": "right",
    "D": "left",
    "5~": "page up",
    "6~": "page down",
    "H": "home",
    "1~": "home",
    "F": "end",
    "4~": "end",
}


@contextmanager
def key_reader() -> Iterator[Callable[[], list[str]] | None]:
    """Gives a function that returns the keys pressed since its last call, if keys can be read."""
    if sys.platform == "win32" or not _in_foreground():
        yield None
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0)
        yield _pressed
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(0, termios.TCSANOW, before)


def _pressed() -> list[str]:
    typed = os.read(0, 1024) if select.select([0], [], [], 0)[0] else b""
    found = KEY.findall(typed.decode(errors="ignore"))
    return [character or SEQUENCES.get(sequence, "") for sequence, character in found]


def _in_foreground() -> bool:
    """A background job that set the terminal's mode would be stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
