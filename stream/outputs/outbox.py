"""The queue that keeps an output from stalling listening."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_exponential

from ...model.common.errors import explain
from ...model.common.work_queue import WorkQueue
from .output import Output

log = logging.getLogger("mclnn")

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0

T = TypeVar("T")


class Undelivered(Exception):
    """A failure whose message is the cause, in words that are safe to show."""

    outlook = ""  # what will become of the item


class TryAgain(Undelivered):
    """The receiver cannot be reached, so it got nothing. Items wait for as long as that lasts."""

    outlook = "; it will be tried again"


class Outbox(Generic[T]):
    """Delivers items in order, on a thread of its own. When it is full, the oldest is dropped.

    An item is tried again for as long as `deliver` raises `TryAgain`. Any other failure drops it.
    A run of like failures is warned of once.
    """

    def __init__(self, name: str, deliver: Callable[[T], None], capacity: int = 10_000) -> None:
        self.name, self._deliver = name, deliver
        self._queue: WorkQueue[T] = WorkQueue(name, self._handle, capacity=capacity)
        self._warned_of: set[type[Exception]] = set()
        self._hurried = threading.Event()
        self._given_up = 0
        self.refused = 0  # those of the dropped items that the receiver would not take

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def dropped(self) -> int:
        return self._queue.dropped + self._given_up

    def put(self, item: T) -> None:
        if not self._queue.put(item) and self._queue.dropped == 1:
            log.warning("%s cannot keep up; the oldest messages are being dropped", self.name)

    def wait(self, most: int, seconds: float) -> bool:
        """Waits until at most `most` items are left, and says whether they are."""
        return self._queue.wait(most, seconds)

    def hurry(self) -> None:
        """Cuts the pauses between tries short."""
        self._hurried.set()

    def close(self) -> None:
        """Counts whatever is left as dropped, and ends the thread."""
        self._queue.close()

    def _handle(self, items: list[T]) -> None:
        retrying = Retrying(
            retry=retry_if_exception_type(TryAgain),
            wait=wait_exponential(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS),
            stop=lambda _: self._queue.closed,
            sleep=self._pause,
        )
        try:
            retrying(self._try, *items)
        except Exception:  # it has been warned of
            self._given_up += not self._queue.closed

    def _pause(self, seconds: float) -> None:
        if self._hurried.wait(seconds):
            time.sleep(FIRST_RETRY_SECONDS)

    def _try(self, item: T) -> None:
        if self._queue.closed:
            raise Undelivered("the listener has stopped")
        try:
            self._deliver(item)
        except Exception as failure:
            self._warn(failure)
            raise
        self._warned_of.clear()

    def _warn(self, failure: Exception) -> None:
        if type(failure) in self._warned_of or self._queue.closed:
            return
        self._warned_of.add(type(failure))
        if isinstance(failure, Undelivered):
            cause = f"{failure}{failure.outlook}"
        else:  # a file's name is left out, since it may be one that the user never chose
            cause = getattr(failure, "strerror", None) or explain(failure)
        log.warning("%s: %s", self.name, cause)


class QueuedOutput(Output, Generic[T]):
    """An output that delivers through one `Outbox`."""

    outbox: Outbox[T]

    @property
    def dropped(self) -> int:
        return self.outbox.dropped

    @property
    def refused(self) -> int:
        return self.outbox.refused

    @property
    def backlog(self) -> int:
        return len(self.outbox)

    def wind_down(self) -> None:
        self.outbox.hurry()

    def close(self) -> None:
        self.outbox.close()
