"""Reads a source on a thread of its own, opens it again when it fails, and watches it."""

import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np

from ...model.common.errors import MclnnError, explain
from ...model.common.text import without_password
from ..fingerprint import Fingerprint
from .base import Block, Source
from .polling import Poller

QUEUE_SECONDS = 10.0
QUEUE_BYTES = 8 << 20
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.5, 8.0  # the wait doubles from one to the other
# After a burst, a source may be quiet this many times as long. An HLS player that just misses a new
# segment looks again half a segment later.
QUIET_AFTER_BURST = 1.5
MAX_BURST_SECONDS = 30.0
GATHER_SECONDS = 0.4  # the longest that a block waits for those that would complete its step
POLL_EARLY_SECONDS = 0.06  # before a step should be whole, so that polls cannot drift ever later
JOINED_SECONDS = 0.5  # shorter blocks are joined up to this length, which saves calls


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
        self.polled = False  # whether the loop calls `Reader.poll`, and so must not sleep here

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

    The loop is woken once a whole step of audio waits, and at once for anything else.
    """

    def __init__(
        self, source: Source, arrivals: Arrivals, lost_after_seconds: float, *, start: bool = True
    ) -> None:
        self.source, self._arrivals = source, arrivals
        self.lost_after_seconds = lost_after_seconds
        self._step_seconds = 0.0
        self.fingerprint: Fingerprint | None = None
        self._identify = False
        self.arrived_at = 0.0  # the wall time at which the last block that was taken came
        self.opening = True  # the first try has given neither audio nor an error yet
        self._items: list[Item] = []
        self._fill = 0.0  # of the queue, from 0 to 1
        self._dropped = 0  # samples that no block has reported yet
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        self._waiting_for_room = False
        self._stopped = threading.Event()
        self._poller = Poller(source, self._put_block, self._stopped)
        self._lost = False
        self._heard_at = time.monotonic()
        self._burst_seconds = 0.0
        self._waiting_seconds = 0.0  # of audio in the queue; infinite if anything else is there
        self._first_queued_at = self._last_queued_at = 0.0  # by the monotonic clock
        # A daemon, because a read that hangs must not hold up the program's exit.
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)
        if start:
            self.start()

    def start(self, *, identify: bool = False) -> None:
        """Opens the source, unless that has been done.

        With `identify`, `fingerprint` is set before the first item comes. That takes a pass over
        the whole recording, which the loop must not wait for.
        """
        if self._thread.ident is None:
            self._identify = identify
            self.watch_afresh()
            self._thread.start()

    def gather(self, step_seconds: float) -> None:
        """Sets how much audio makes a step. With 0, each block does."""
        self._step_seconds = step_seconds
        self.source.gather(step_seconds)

    def poll(self) -> None:
        """Reads on the caller's thread, if the source allows that and should have a step by now."""
        if not self.source.pollable:
            return
        lacking = self._step_seconds - self._waiting_seconds
        due = self._last_queued_at + lacking - POLL_EARLY_SECONDS
        if self._fill < 1 and time.monotonic() >= due:
            self._poller.poll()

    def watch_afresh(self) -> None:
        """Counts the time without audio from now, and reports a loss even if it has done so."""
        self._lost, self._heard_at = False, time.monotonic()

    @property
    def patience_seconds(self) -> float:
        """How long the source may now give nothing before it is lost."""
        return self.lost_after_seconds + QUIET_AFTER_BURST * self._burst_seconds

    @property
    def has_items(self) -> bool:
        return bool(self._items)

    @property
    def is_gathering(self) -> bool:
        """Whether audio waits that is less than a step, and more of it may be about to come."""
        return (
            self.has_items
            and not self._has_step
            and time.monotonic() - self._first_queued_at < GATHER_SECONDS
        )

    @property
    def _has_step(self) -> bool:
        return self._waiting_seconds >= self._step_seconds - 1e-6 or self._fill >= 1

    def take(self) -> list[Item]:
        """What has come since the last call. If audio is overdue, that is one `Lost`."""
        if not self._items:
            return self._watch()
        with self._lock:
            items, self._items, self._fill, self._waiting_seconds = self._items, [], 0.0, 0.0
            self.arrived_at = time.time() - (time.monotonic() - self._last_queued_at)
            if self._waiting_for_room:
                self._room.notify()
                self._heard_at = time.monotonic()  # the delay was ours
        self.opening, self._lost = False, not isinstance(items[-1], Block)
        return list(_joined(items))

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
        limit = self.patience_seconds
        if self._lost or time.monotonic() - self._heard_at <= limit:
            return []
        self._lost = True
        return [Lost(f"no audio for {round(limit, 1):g} s" + "; still waiting" * self.opening)]

    def _run(self) -> None:
        retry_seconds = 0.0
        while not self._stopped.is_set():
            problem, gave_audio = None, False
            try:
                if self._identify:
                    self.fingerprint = self.source.identify()
                with closing(self.source.blocks()) as blocks:
                    for block in blocks:
                        gave_audio = True
                        self._put_block(block)
                        if self.source.pollable and self._arrivals.polled:
                            self._poller.stand_by(blocks)
                        if self._stopped.is_set():
                            return
            except MclnnError as error:
                problem = str(error)
            except Exception as error:  # a thread that died unseen would be a silent failure
                problem = f"cannot read {self.source.name}: {explain(error)}"
            if not self.source.endless:
                return self._put(Ended(problem))
            self._put(Lost(without_password(problem or "the stream ended")))
            doubled = 0 if gave_audio else min(2 * retry_seconds, LONGEST_RETRY_SECONDS)
            retry_seconds = doubled or FIRST_RETRY_SECONDS
            self._stopped.wait(retry_seconds)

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
            self._last_queued_at = self._heard_at
            if not self._items:
                self._first_queued_at = self._heard_at
            self._waiting_seconds += seconds + block.dropped / block.rate
            self._items.append(block)
        if self._has_step:
            self._arrivals.wake()

    def _put(self, item: Item) -> None:
        with self._lock:
            self._waiting_seconds = math.inf
            self._items.append(item)
        self._arrivals.wake()


def _joined(items: list[Item]) -> Iterator[Item]:
    """The same, with short blocks joined where nothing comes between them."""
    run: list[Block] = []
    for item in items:
        if run and not (isinstance(item, Block) and _follows(run, item)):
            yield _as_one(run)
            run = []
        if isinstance(item, Block):
            run.append(item)
        else:
            yield item
    if run:
        yield _as_one(run)


def _follows(run: list[Block], block: Block) -> bool:
    before, after = (
        (one.rate, one.samples.shape[1:], one.samples.dtype) for one in (run[0], block)
    )
    short = sum(len(one.samples) for one in run) < JOINED_SECONDS * block.rate
    return short and before == after and not block.dropped


def _as_one(run: list[Block]) -> Block:
    if len(run) == 1:
        return run[0]
    return run[0]._replace(samples=np.concatenate([block.samples for block in run]))
