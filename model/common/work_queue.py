"""The bounded queue that keeps a slow disk, reader or server from holding up the program."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class WorkQueue(Generic[T]):
    """Has items handled in order, on a thread of its own. When it is full, the oldest is dropped.

    `handle` gets up to `batch` waiting items at a time, and must not raise.
    """

    def __init__(
        self, name: str, handle: Callable[[list[T]], None], *, capacity: int, batch: int = 1
    ) -> None:
        self._name, self._handle, self._batch = name, handle, batch
        self._waiting: deque[T] = deque(maxlen=capacity)
        self._in_hand = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self.closed = False
        self.dropped = 0

    def __len__(self) -> int:
        """How many items wait or are being handled."""
        with self._changed:
            return len(self._waiting) + self._in_hand

    def put(self, item: T) -> bool:
        """Returns at once: with False if the oldest item had to make room."""
        with self._changed:
            has_room = len(self._waiting) != self._waiting.maxlen
            self.dropped += not has_room
            self._waiting.append(item)
            self._changed.notify_all()
            if not (self._thread and self._thread.is_alive()):
                # A daemon, because work that hangs must not hold up the program's exit.
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self._thread.start()
        return has_room

    def wait(self, most: int, seconds: float) -> bool:
        """Waits until at most `most` items are left, and says whether they are."""
        with self._changed:
            return self._changed.wait_for(lambda: len(self) <= most, max(0, seconds))

    def close(self) -> None:
        """Counts whatever is left as dropped, and ends the thread."""
        with self._changed:
            if not self.closed:
                self.dropped += len(self)
            self.closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while items := self._take():
            self._handle(items)

    def _take(self) -> list[T]:
        """The next items, once there are any. There are none after `close`."""
        with self._changed:
            self._in_hand = 0
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self.closed)
            self._in_hand = 0 if self.closed else min(len(self._waiting), self._batch)
            return [self._waiting.popleft() for _ in range(self._in_hand)]
