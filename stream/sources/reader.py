"""Reads a live source on a thread of its own, opens it again when it fails, and watches it."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from ...model.common.errors import MclnnError, explain
from ...model.common.retry import growing_pauses
from ...model.common.text import without_password
from .base import Block, Source

QUEUE_SECONDS = 10.0
QUEUE_BYTES = 8 << 20
RETRY_SECONDS = (0.5, 8.0)  # the first pause, and the longest
# After a burst, a source may be quiet this many times as long. An HLS player that just misses a new
# segment looks again half a segment later.
QUIET_AFTER_BURST = 1.5
MAX_BURST_SECONDS = 30.0


@dataclass(frozen=True)
class Lost:
    """The source gives no audio for now. `detail` says why."""

    detail: str


@dataclass(frozen=True)
class Ended:
    """The source will give no more. `error` says why, unless it came to its natural end."""

    error: str | None = None


Item = Block | Lost | Ended


class Arrivals:
    """Lets the loop sleep until any reader has something for it."""

    def __init__(self) -> None:
        self._signals: queue.SimpleQueue[None] = queue.SimpleQueue()

    def wake(self) -> None:
        """Ends the current or the next `wait`. Safe from any thread, and in a signal handler."""
        if self._signals.empty():
            self._signals.put(None)

    def wait(self, seconds: float) -> None:
        """Returns once something has arrived since the last call, or after `seconds`."""
        with suppress(queue.Empty):
            self._signals.get(timeout=seconds)


class Reader:
    """Queues a source's blocks, and what befalls it, for the loop to take.

    `can_wait` is called on the reader's thread with each item that has been queued. If it says yes,
    the loop is not woken for that item.
    """

    def __init__(
        self,
        source: Source,
        arrivals: Arrivals,
        lost_after_seconds: float,
        can_wait: Callable[[Item], bool] | None = None,
    ) -> None:
        self.source, self._arrivals, self._can_wait = source, arrivals, can_wait
        self.lost_after_seconds = lost_after_seconds
        self.opening = True  # the first try has given neither audio nor an error yet
        self._items: list[Item] = []
        self._fill = 0.0  # of the queue, from 0 to 1
        self._dropped = 0  # samples that no block has reported yet
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        self._waiting_for_room = False
        self._stopped = threading.Event()
        self._lost = False
        self._heard_at = time.monotonic()
        self._burst_seconds = 0.0
        # A daemon, because a read that hangs must not hold up the program's exit.
        threading.Thread(target=self._run, name="reader", daemon=True).start()

    def take(self) -> list[Item]:
        """What has come since the last call. If audio is overdue, that is one `Lost`."""
        if not self._items:
            return self._watch()
        with self._lock:
            items, self._items, self._fill = self._items, [], 0.0
            if self._waiting_for_room:
                self._room.notify()
                self._heard_at = time.monotonic()  # the delay was ours
        self.opening, self._lost = False, not isinstance(items[-1], Block)
        return items

    def stop(self) -> int:
        """Gives the number of dropped samples that no block has reported."""
        self._stopped.set()
        self.source.close()
        with self._lock:
            self._room.notify()
            return self._dropped

    def _note_arrival(self, seconds: float) -> None:
        now = time.monotonic()
        if self.source.bursty:
            # This drains twice as fast as time passes, so that a steady stream builds up nothing.
            left = max(0.0, self._burst_seconds - 2 * (now - self._heard_at))
            self._burst_seconds = min(left + seconds, MAX_BURST_SECONDS)
        self._heard_at = now

    def _watch(self) -> list[Item]:
        limit = self.lost_after_seconds + QUIET_AFTER_BURST * self._burst_seconds
        if self._lost or time.monotonic() - self._heard_at <= limit:
            return []
        self._lost = True
        return [Lost(f"no audio for {round(limit, 1):g} s" + "; still waiting" * self.opening)]

    def _run(self) -> None:
        pauses = growing_pauses(*RETRY_SECONDS)
        while not self._stopped.is_set():
            problem, gave_audio = None, False
            try:
                with closing(self.source.blocks()) as blocks:
                    for block in blocks:
                        gave_audio = True
                        self._put_block(block)
                        if self._stopped.is_set():
                            return
            except MclnnError as error:
                problem = str(error)
            except Exception as error:  # a thread that died unseen would be a silent failure
                problem = f"cannot read {self.source.name}: {explain(error)}"
            if not self.source.endless:
                return self._put(Ended(problem))
            self._put(Lost(without_password(problem or "the stream ended")))
            pauses = growing_pauses(*RETRY_SECONDS) if gave_audio else pauses
            self._stopped.wait(next(pauses))

    def _put_block(self, block: Block) -> None:
        samples, seconds = block.samples, len(block.samples) / block.rate
        with self._lock:
            while self._fill >= 1 and not self.source.lossy and not self._stopped.is_set():
                self._waiting_for_room = True
                self._room.wait()
            self._waiting_for_room = False
            self._note_arrival(seconds)
            if self._fill >= 1:
                self._dropped += block.dropped + len(samples)
                return
            if self._dropped:
                block, self._dropped = block._replace(dropped=block.dropped + self._dropped), 0
            self._fill += max(seconds / QUEUE_SECONDS, samples.nbytes / QUEUE_BYTES)
            self._items.append(block)
        self._announce(block)

    def _put(self, item: Item) -> None:
        with self._lock:
            self._items.append(item)
        self._announce(item)

    def _announce(self, item: Item) -> None:
        if not (self._can_wait and self._can_wait(item)) or self._fill >= 1:
            self._arrivals.wake()
