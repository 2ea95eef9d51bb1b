"""Standard error, written so that a reader who has stalled never holds the program up."""

import sys
from contextlib import suppress

from .work_queue import WorkQueue

MAX_WAITING_LINES = 1_000
WRITE_SECONDS, DRAIN_SECONDS = 0.05, 1.0


class StandardError:
    """Of the lines that have to wait, it keeps the newest."""

    def __init__(self) -> None:
        self._lines = WorkQueue("stderr", _write, capacity=MAX_WAITING_LINES)

    def write_line(self, line: str) -> None:
        """The line is normally out on return, which keeps it in order with other output."""
        is_behind = bool(len(self._lines))
        self._lines.put(line)
        if not is_behind:
            self._lines.wait(0, WRITE_SECONDS)

    def drain(self) -> None:
        """Waits for the remaining lines, unless the reader has stalled."""
        self._lines.wait(0, DRAIN_SECONDS)


def _write(lines: list[str]) -> None:
    text, stream = "".join(f"{line}\n" for line in lines), sys.__stderr__
    with suppress(OSError, ValueError):  # there is nowhere left to report this
        if not stream or stream is not sys.stderr:  # a live display or a test has taken it over
            print(text, end="", file=sys.stderr, flush=True)
            return
        # This goes around the stream's buffer, whose lock a blocked write would still hold at exit.
        data = text.encode(stream.encoding, "backslashreplace")
        with open(stream.fileno(), "wb", buffering=0, closefd=False) as raw:
            while data:
                data = data[raw.write(data) :]


standard_error = StandardError()
