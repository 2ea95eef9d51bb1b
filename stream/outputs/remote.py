"""Delivery to a server or a program, where one item must neither block the next nor multiply."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from ipaddress import ip_address
from typing import TypeVar

from tenacity import RetryCallState, Retrying, wait_exponential

from .outbox import FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, Outbox, TryAgain, Undelivered

CONNECT_SECONDS, ANSWER_SECONDS = 5.0, 30.0  # how long a server is waited for
HEAD_START_SECONDS = 1.0  # after this, the next item sets out beside one that is still under way
MAX_UNDER_WAY = 100
UNAVAILABLE_STATUSES = (408, 425, 429, 502, 503)
LONGEST_UNAVAILABLE_SECONDS = 86_400
HOME_DOMAINS = (".local", ".lan", ".home", ".arpa", ".internal", ".localdomain", ".box", ".ts.net")

T = TypeVar("T")


class Refused(Undelivered):
    """The receiver answered, and will not take this item."""

    max_tries = 1


class Unavailable(Refused):
    """The receiver says that it takes nothing just now, as a proxy does during an outage.

    Tries count only once it has taken a later item, which shows that this one is at fault.
    """

    max_tries, outlook = 5, TryAgain.outlook


class Faulted(Refused):
    """The receiver failed, or hung up. It may have stored the item first."""

    max_tries = 5
    outlook = f"; it will be tried {max_tries} times"


class Unanswered(Faulted):
    """The receiver was sent the item, and said nothing in time. It has probably stored it."""

    max_tries, outlook = 2, "; it will be sent once more"


def refusal(http_status: int, cause: str) -> Refused:
    """The kind of refusal that an HTTP status stands for."""
    if http_status in UNAVAILABLE_STATUSES:
        return Unavailable(cause)
    return Faulted(cause) if http_status >= 500 else Refused(cause)


def is_on_the_internet(host: str) -> bool:
    """Whether a host's name or address is a public one. It looks nothing up."""
    try:
        return ip_address(host.strip("[]")).is_global
    except ValueError:
        return "." in host and not host.lower().endswith(HOME_DOMAINS)


@dataclass(eq=False)
class Attempts:
    """How the delivery of one item has gone so far."""

    failure: Exception | None = None  # the latest
    counted: Counter[type[Refused]] = field(default_factory=Counter)  # failures, by kind
    overtaken: int = 0  # how many later items have been delivered
    left_behind: bool = False  # the queue has gone on to the next item


class RemoteOutbox(Outbox[T]):
    """Items set out in order, and each is tried on a thread of its own.

    The next one sets out once this one is delivered, has failed, or has had its head start. Only
    a receiver that cannot be reached holds the queue, so the order survives such an outage.
    """

    def __init__(
        self,
        name: str,
        deliver: Callable[[T], None],
        capacity: int = 10_000,
        is_outdated: Callable[[T], bool] = lambda _: False,
    ) -> None:
        """An item that `is_outdated` is skipped, and does not count as dropped."""
        super().__init__(name, deliver, capacity)
        self._is_outdated = is_outdated
        self._under_way: list[Attempts] = []  # oldest first
        self._changed = threading.Condition()

    def __len__(self) -> int:
        with self._changed:
            return len(self._queue) + sum(one.left_behind for one in self._under_way)

    def hurry(self) -> None:
        with self._changed:
            super().hurry()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._given_up += sum(one.left_behind for one in self._under_way)
            self._under_way.clear()
            super().close()
            self._changed.notify_all()

    def _handle(self, items: list[T]) -> None:
        attempts = Attempts()

        def is_over() -> bool:
            return attempts not in self._under_way

        with self._changed:
            self._under_way.append(attempts)
            deliver = partial(self._deliver_with_retries, items[0], attempts)
            threading.Thread(target=deliver, name=self.name, daemon=True).start()
            self._changed.wait_for(lambda: is_over() or attempts.failure, HEAD_START_SECONDS)
            self._changed.wait_for(lambda: is_over() or self._has_room())
            attempts.left_behind = True

    def _has_room(self) -> bool:
        is_unreachable = any(isinstance(one.failure, TryAgain) for one in self._under_way)
        return not is_unreachable and len(self._under_way) < MAX_UNDER_WAY

    # The rest runs on each item's own thread.

    def _deliver_with_retries(self, item: T, attempts: Attempts) -> None:
        retrying = Retrying(
            after=partial(self._note_failure, attempts),
            stop=partial(self._is_hopeless, attempts),
            wait=partial(self._pause_seconds, attempts),
            sleep=partial(self._sleep, attempts),
        )
        try:
            delivered, failed = retrying(self._try_unless_outdated, item), False
        except Exception:  # it has been warned of
            delivered, failed = False, True
        with self._changed:
            if self._queue.closed:
                return
            for earlier in self._under_way[: self._place(attempts)]:
                earlier.overtaken += delivered
            self._under_way.remove(attempts)
            self._given_up += failed
            self.refused += failed and isinstance(attempts.failure, Refused)
            self._changed.notify_all()

    def _try_unless_outdated(self, item: T) -> bool:
        if self._is_outdated(item):
            return False
        self._try(item)
        return True

    def _note_failure(self, attempts: Attempts, state: RetryCallState) -> None:
        failure = state.outcome and state.outcome.exception()
        assert isinstance(failure, Exception)
        is_outage = isinstance(failure, Unavailable) and not attempts.overtaken
        with self._changed:
            attempts.failure = failure
            if isinstance(failure, Refused) and not is_outage:
                attempts.counted[type(failure)] += 1
            self._changed.notify_all()

    def _is_hopeless(self, attempts: Attempts, state: RetryCallState) -> bool:
        failure = attempts.failure
        if not isinstance(failure, Refused):
            return not isinstance(failure, TryAgain)
        too_old = (state.seconds_since_start or 0) > LONGEST_UNAVAILABLE_SECONDS
        return too_old or attempts.counted[type(failure)] >= failure.max_tries

    def _pause_seconds(self, attempts: Attempts, state: RetryCallState) -> float:
        if isinstance(failure := attempts.failure, Faulted):
            # The few tries are spread out, 1 s to 17 minutes apart, to outlast a restart.
            return float(4 * FIRST_RETRY_SECONDS * 10 ** (attempts.counted[type(failure)] - 1))
        # In an outage the oldest asks most often, so that the others follow it in order.
        leads = isinstance(failure, TryAgain) or self._place(attempts) == 0
        longest = LAST_RETRY_SECONDS * (1 if leads else 12)
        return wait_exponential(FIRST_RETRY_SECONDS, longest)(state)

    def _sleep(self, attempts: Attempts, seconds: float) -> None:
        """Ends early when a later item gets through, or when this one becomes the oldest.

        It begins again whenever an earlier item is done, so that a backlog goes out in order.
        """

        def has_news(place: int, overtaken: int) -> bool:
            moved = (self._place(attempts), attempts.overtaken) != (place, overtaken)
            return moved or self._hurried.is_set() or self._queue.closed

        with self._changed:
            while not self._hurried.is_set() and not self._queue.closed:
                place, overtaken = self._place(attempts), attempts.overtaken
                self._changed.wait_for(partial(has_news, place, overtaken), seconds)
                if attempts.overtaken > overtaken or not 0 < self._place(attempts) < place:
                    break
        if self._hurried.is_set():
            time.sleep(FIRST_RETRY_SECONDS)

    def _place(self, attempts: Attempts) -> int:
        """How many earlier items are still under way."""
        with self._changed:
            return self._under_way.index(attempts) if attempts in self._under_way else 0
