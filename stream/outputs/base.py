"""What every output offers, and the bounded queue that keeps it from stalling listening."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from ..messages import Message

log = logging.getLogger("mclnn")

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0

T = TypeVar("T")


class Output:
    name: str

    @property
    def dropped(self) -> int:
        """How many messages it had to give up."""
        return 0

    @property
    def backlog(self) -> int:
        """How many still wait."""
        return 0

    def send(self, message: Message) -> None:
        """Must return at once."""

    def tick(self) -> None:
        """Called about once a second."""

    def wind_down(self) -> None:
        """No more messages will come."""

    def close(self) -> None:
        """Gives up whatever is still waiting."""


class TryAgain(Exception):
    """The delivery failed, for a reason that may pass."""


class Outbox(Generic[T]):
    """Delivers items in order, on a thread of its own. When it is full, the oldest is dropped.

    A delivery that raises `TryAgain` is repeated; any other failure drops its item.
    A run of failures is warned of once.
    """

    def __init__(self, name: str, deliver: Callable[[T], None], capacity: int = 10_000) -> None:
        self._name, self._deliver, self._capacity = name, deliver, capacity
        self._items: deque[T] = deque()
        self._busy = self._failing = self._closed = self._overflowed = False
        self._changed = threading.Condition(threading.Lock())
        self._hurry = threading.Event()
        self.dropped = 0
        # A daemon, because a delivery that hangs must not hold up the program's exit.
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def __len__(self) -> int:
        return len(self._items) + self._busy

    def put(self, item: T) -> None:
        with self._changed:
            overflows = len(self._items) >= self._capacity
            if overflows:
                self._items.popleft()
                self.dropped += 1
            self._items.append(item)
            self._changed.notify_all()
        if overflows and not self._overflowed:
            self._overflowed = True
            log.warning("%s cannot keep up; the oldest messages are being dropped", self._name)

    def wait(self, most: int, seconds: float) -> bool:
        """Waits until at most `most` items are left, and says whether they are."""
        with self._changed:
            return self._changed.wait_for(lambda: len(self) <= most, max(0, seconds))

    def hurry(self) -> None:
        """Cuts the pauses between tries short."""
        self._hurry.set()

    def close(self) -> None:
        with self._changed:
            self.dropped += len(self)
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if self._closed:
                    return
                self._busy = True
                item = self._items.popleft()
            self._attempt(item)
            with self._changed:
                self._busy = False
                self._changed.notify_all()

    def _attempt(self, item: T) -> None:
        pause = FIRST_RETRY_SECONDS
        while not self._closed:
            try:
                self._deliver(item)
                self._failing = False
                return
            except TryAgain as error:
                self._warn(f"{error}; it will be tried again")
            except Exception as error:  # a thread that died unseen would be a silent failure
                self._warn(getattr(error, "strerror", None) or error)
                self.dropped += 1
                return
            if self._hurry.wait(pause):
                time.sleep(FIRST_RETRY_SECONDS)
            pause = min(2 * pause, LAST_RETRY_SECONDS)

    def _warn(self, cause: object) -> None:
        if not self._failing:
            log.warning("%s: %s", self._name, cause)
        self._failing = True


class QueuedOutput(Output, Generic[T]):
    outbox: Outbox[T]

    @property
    def dropped(self) -> int:
        return self.outbox.dropped

    @property
    def backlog(self) -> int:
        return len(self.outbox)

    def wind_down(self) -> None:
        self.outbox.hurry()

    def close(self) -> None:
        self.outbox.close()
