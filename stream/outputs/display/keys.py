"""Single key presses, where standard input is a POSIX terminal."""

import os
import re
import select
import sys
import threading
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
def reading_keys(press: Callable[[str], None]) -> Iterator[bool]:
    """Within it, a thread calls `press` with each key. It gives whether keys can be read."""
    if sys.platform == "win32" or not _in_foreground():
        yield False
        return
    import termios
    import tty

    before, (stopped, stop) = termios.tcgetattr(0), os.pipe()
    try:
        tty.setcbreak(0)
        threading.Thread(target=_read, args=(press, stopped), name="keys", daemon=True).start()
        yield True
    finally:
        os.close(stop)
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(0, termios.TCSANOW, before)


def _read(press: Callable[[str], None], stopped: int) -> None:
    """Until the terminal is gone, or the other end of the pipe `stopped` is closed."""
    with suppress(OSError, ValueError):
        while stopped not in select.select([0, stopped], [], [])[0] and (typed := os.read(0, 1024)):
            for sequence, character in KEY.findall(typed.decode(errors="ignore")):
                press(character or SEQUENCES.get(sequence, ""))
    os.close(stopped)


def _in_foreground() -> bool:
    """A background job that set the terminal's mode would be stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
