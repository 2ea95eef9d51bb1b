"""Single key presses, where standard input is a POSIX terminal."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def key_reader() -> Iterator[Callable[[], bytes]]:
    """Gives a function that returns what was typed since its last call."""
    if sys.platform == "win32" or not _in_foreground():
        yield bytes
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0)
        yield lambda: os.read(0, 64) if select.select([0], [], [], 0)[0] else b""
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(0, termios.TCSANOW, before)


def _in_foreground() -> bool:
    """A background job that set the terminal's mode would be stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
