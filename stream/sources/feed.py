"""A thread that reads one input, opens it again when it fails, and queues what it reads."""

import threading
import time
from dataclasses import dataclass

from ...model.common.errors import MclnnError
from .base import Block, Input

QUEUE_SECONDS = 10.0
QUEUE_BYTES = 8 << 20
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 8.0


@dataclass(frozen=True)
class Lost:
    detail: str


@dataclass(frozen=True)
class Ended:
    error: str | None = None


Item = Block | Lost | Ended


class Feed:
    def __init__(self, source: Input, arrived: threading.Event) -> None:
        self.input, self._arrived = source, arrived
        self._items: list[Item] = []
        self._fill = 0.0  # of the queue, from 0 to 1
        self._dropped = 0
        self._room = threading.Condition(threading.Lock())
        self._stopped = threading.Event()
        self.last_block_at = time.monotonic()
        # A daemon, because a read that hangs must not hold up the program's exit.
        threading.Thread(target=self._run, name="feed", daemon=True).start()

    def take(self) -> list[Item]:
        if not self._items:
            return []
        with self._room:
            items, self._items, self._fill = self._items, [], 0.0
            self._room.notify()
        return items

    def stop(self) -> int:
        """Gives the number of dropped samples that no block has reported."""
        self._stopped.set()
        self.input.close()
        with self._room:
            self._room.notify()
            return self._dropped

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while not self._stopped.is_set():
            opened_at, problem = time.monotonic(), None
            try:
                for block in self.input.blocks():
                    self._put_block(block)
                    if self._stopped.is_set():
                        return
            except MclnnError as error:
                problem = str(error)
            except Exception as error:  # a thread that died unseen would be a silent failure
                problem = f"cannot read {self.input.name}: {getattr(error, 'strerror', error)}"
            if not self.input.endless:
                return self._put(Ended(problem))
            self._put(Lost(problem or "the stream ended"))
            worked = self.last_block_at - opened_at > LAST_RETRY_SECONDS
            pause = FIRST_RETRY_SECONDS if worked else pause
            self._stopped.wait(pause)
            pause = min(2 * pause, LAST_RETRY_SECONDS)

    def _put_block(self, block: Block) -> None:
        samples = block.samples
        with self._room:
            while self._fill >= 1 and not self.input.lossy and not self._stopped.is_set():
                self._room.wait()
            self.last_block_at = time.monotonic()
            if self._fill >= 1:
                self._dropped += block.dropped + len(samples)
                return
            if self._dropped:
                block, self._dropped = block._replace(dropped=block.dropped + self._dropped), 0
            self._fill += max(
                len(samples) / block.rate / QUEUE_SECONDS, samples.nbytes / QUEUE_BYTES
            )
            self._items.append(block)
        self._wake()

    def _put(self, item: Item) -> None:
        with self._room:
            self._items.append(item)
        self._wake()

    def _wake(self) -> None:
        if not self._arrived.is_set():
            self._arrived.set()
