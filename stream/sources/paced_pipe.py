"""Reads each pipe less often when hundreds are open.

Every read wakes a thread, which then competes with the loop for the interpreter. A pipe that is
left alone for a moment gives the same audio in fewer reads.
"""

import io
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

UNPACED_PIPES = 200
PAUSE_SECONDS_PER_PIPE, LONGEST_PAUSE_SECONDS = 0.0008, 0.5  # for each one past that number
FILLED_SHARE = 0.3  # a pause ends when the pipe is this full, so that its writer is not held up


class PacedPipe(io.FileIO):
    """A pipe that waits before a read, if the one before left it empty and `may_wait` agrees."""

    _all: ClassVar[WeakSet["PacedPipe"]] = WeakSet()

    def __init__(self, pipe: Path | int, may_wait: Callable[[], bool], *, closefd: bool = True) -> None:
        super().__init__(pipe, closefd=closefd)
        self._all.add(self)
        self._may_wait = may_wait
        self._room_bytes = FILLED_SHARE * _capacity_bytes(self.fileno())
        self._read_at, self._pause_seconds = time.monotonic(), 0.0

    def readinto(self, buffer: Any) -> int:
        if (early := self._read_at + self._pause_seconds - time.monotonic()) > 0:
            time.sleep(early)
        count = super().readinto(buffer)
        before, self._read_at = self._read_at, time.monotonic()
        self._pause_seconds = 0.0
        if 0 < count < len(buffer) and self._may_wait():
            self._pause_seconds = min(
                (len(self._all) - UNPACED_PIPES) * PAUSE_SECONDS_PER_PIPE,
                (self._read_at - before) * self._room_bytes / count,
                LONGEST_PAUSE_SECONDS,
            )
        return count


def _capacity_bytes(descriptor: int) -> int:
    """What the pipe can hold, or 0 where that is not known."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it is no pipe
            return fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ)
    return 0
