"""Standard error, written so that a reader who has stalled never holds the program up."""

import sys
import threading
import time
from collections import deque
from contextlib import suppress

MAX_WAITING_LINES = 1_000
# A line is normally out before `write_line` returns, which keeps it in order with other output.
WRITE_SECONDS, DRAIN_SECONDS = 0.05, 1.0


class StandardError:
    """Writes lines on a thread of its own. Of those that have to wait, it keeps the newest."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=MAX_WAITING_LINES)
        self._changed = threading.Condition()
        self._busy_since: float | None = None  # when the line that is being written was taken up

    def write_line(self, line: str) -> None:
        with self._changed:
            self._lines.append(line)
            if self._busy_since is None:
                self._busy_since = time.monotonic()
                threading.Thread(target=self._write_all, name="stderr", daemon=True).start()
        self._wait(WRITE_SECONDS)

    def drain(self) -> None:
        """Waits for the remaining lines, unless the reader has stalled."""
        self._wait(DRAIN_SECONDS)

    def _wait(self, seconds: float) -> None:
        """Waits until all lines are out, but not once the current one has taken `seconds`."""
        with self._changed:
            if self._busy_since is not None:
                left = self._busy_since + seconds - time.monotonic()
                self._changed.wait_for(lambda: self._busy_since is None, left)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._busy_since = time.monotonic() if self._lines else None
                if not self._lines:
                    self._changed.notify_all()
                    return
                line = self._lines.popleft()
            with suppress(OSError, ValueError):  # there is nowhere left to report this
                _write(f"{line}\n")


def _write(text: str) -> None:
    stream = sys.__stderr__
    if not stream or stream is not sys.stderr:  # a live display or a test has taken it over
        print(text, end="", file=sys.stderr, flush=True)
        return
    # This goes around the stream's buffer, whose lock a blocked write would still hold at exit.
    data = text.encode(stream.encoding, "backslashreplace")
    with open(stream.fileno(), "wb", buffering=0, closefd=False) as raw:
        while data:
            data = data[raw.write(data) :]


standard_error = StandardError()
