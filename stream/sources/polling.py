"""Lets the loop read a source itself, at moments when that cannot make it wait.

Hundreds of reader threads that wake for every block would leave the loop too little of the
interpreter. So the loop of a crowd polls, and a reader's thread only stands by. It reads one block
whenever the polls have brought none for a second, and so it meets every stall and every end.
"""

import threading
import time
from collections.abc import Callable, Iterator

from .base import Block, Source

STAND_BY_SECONDS = 1.0
POLLABLE_SECONDS = 2 * STAND_BY_SECONDS  # of audio, which a polled source must be able to hold back


class Poller:
    """Passes the turn at one source's blocks between its reader's thread and the loop."""

    def __init__(
        self, source: Source, put: Callable[[Block], None], stopped: threading.Event
    ) -> None:
        self._source, self._put, self._stopped = source, put, stopped
        self._lock = threading.Lock()
        self._blocks: Iterator[Block] | None = None  # while it is the loop's turn
        self._failure: Exception | None = None
        self._read_at = 0.0

    def poll(self) -> None:
        """On the loop's thread: puts the next block, if one is there. It never waits for one."""
        with self._lock:
            if self._blocks and self._source.has_block():
                try:
                    self._put(next(self._blocks))
                    self._read_at = time.monotonic()
                except Exception as failure:  # the reader's thread knows what to do about it
                    self._blocks, self._failure = None, failure

    def stand_by(self, blocks: Iterator[Block]) -> None:
        """On the reader's thread, between two blocks: waits for as long as polls bring blocks."""
        self._blocks, self._read_at = blocks, time.monotonic()
        while (left := self._read_at + STAND_BY_SECONDS - time.monotonic()) > 0:
            if self._stopped.wait(left):
                break
        with self._lock:
            self._blocks, failure, self._failure = None, self._failure, None
        if failure:
            raise failure
