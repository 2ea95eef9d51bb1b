"""The bounded queue that keeps an output from stalling listening, and its rules for retrying."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from ...model.common.errors import explain
from ...model.common.retry import growing_pauses
from .output import Output

log = logging.getLogger("mclnn")

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0
MAX_REFUSALS = 6  # of one item; with the pauses between them, they take about 8 s
UNAVAILABLE_STATUSES = (408, 425, 429, 502, 503, 504)

T = TypeVar("T")


class TryAgain(Exception):
    """The receiver cannot be reached. The item waits for as long as that lasts."""


class Refused(Exception):
    """The receiver answered, and will not take this item."""


class Faulted(Refused):
    """The receiver failed on this item. It may do better on another try."""


class Unavailable(Refused):
    """The receiver says that it takes nothing just now, as a proxy does during an outage."""


def refusal(http_status: int, cause: str) -> Refused:
    """The kind of refusal that an HTTP status stands for."""
    if http_status in UNAVAILABLE_STATUSES:
        return Unavailable(cause)
    return Faulted(cause) if http_status >= 500 else Refused(cause)


class Outbox(Generic[T]):
    """Delivers items in order, on a thread of its own. When it is full, the oldest is dropped.

    What `deliver` raises decides an item's fate. After `TryAgain` it is tried without limit, and
    after `Faulted` a few times. After `Unavailable` it is tried until the receiver proves to take
    later items. Any other failure drops it. A run of like failures is warned of once.
    """

    def __init__(self, name: str, deliver: Callable[[T], None], capacity: int = 10_000) -> None:
        self._name, self._deliver, self._capacity = name, deliver, capacity
        self._items: deque[T] = deque()
        self._busy = self._closed = self._overflowed = False
        self._warned_of: set[type[Exception]] = set()
        self._changed = threading.Condition(threading.Lock())
        self._hurry = threading.Event()
        self.dropped = 0
        self.refused = 0  # those of the dropped items that the receiver would not take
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
        """Counts whatever is left as dropped, and ends the thread."""
        with self._changed:
            if not self._closed:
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
            failure = self._insist(item)
            with self._changed:
                self._busy = False
                if failure and not self._closed:
                    self.dropped += 1
                    self.refused += isinstance(failure, Refused)
                self._changed.notify_all()

    def _insist(self, item: T) -> Exception | None:
        """Tries `item` for as long as that is worth it. Gives the last failure, or None."""
        pauses = growing_pauses(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        refusals = later = 0
        while (failure := self._try(item)) and not self._closed:
            if not isinstance(failure, TryAgain | Faulted | Unavailable):
                break
            refusals += isinstance(failure, Refused)
            if isinstance(failure, Faulted) and refusals >= MAX_REFUSALS:
                break
            if isinstance(failure, Unavailable) and refusals >= MAX_REFUSALS:
                # If a later item gets through, there is no outage and this item is at fault.
                later = later if later < len(self._items) else 0
                if self._overtake(later):
                    return self._try(item)
                later += 1
            if self._hurry.wait(next(pauses)):
                time.sleep(FIRST_RETRY_SECONDS)
        return failure

    def _overtake(self, index: int) -> bool:
        """Tries the waiting item at `index` out of turn, and says whether it was delivered."""
        with self._changed:
            if index >= len(self._items):
                return False
            item = self._items[index]
        if self._try(item):
            return False
        with self._changed, suppress(ValueError):  # an overflow may have taken it meanwhile
            self._items.remove(item)
        return True

    def _try(self, item: T) -> Exception | None:
        try:
            self._deliver(item)
        except Exception as failure:  # a thread that died unseen would be a silent failure
            self._warn(failure)
            return failure
        self._warned_of.clear()
        return None

    def _warn(self, failure: Exception) -> None:
        if type(failure) in self._warned_of or self._closed:
            return
        self._warned_of.add(type(failure))
        if isinstance(failure, TryAgain | Unavailable):
            cause = f"{failure}; it will be tried again"
        elif isinstance(failure, Faulted):
            cause = f"{failure}; it will be tried {MAX_REFUSALS} times"
        elif isinstance(failure, Refused):
            cause = str(failure)
        else:  # a file's name is left out, since it may be one that the user never chose
            cause = getattr(failure, "strerror", None) or explain(failure)
        log.warning("%s: %s", self._name, cause)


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
