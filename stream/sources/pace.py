"""Plays stored audio at its own speed, as if it were live."""

import time
from collections.abc import Iterable, Iterator

from .base import Block

BLOCK_SECONDS = 0.1


def paced(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same audio in short blocks, each given when its last sample would have been recorded."""
    due = None
    for block in blocks:
        due = due or time.monotonic()
        size = round(BLOCK_SECONDS * block.rate)
        for first in range(0, max(1, len(block.samples)), size):
            samples, dropped = block.samples[first : first + size], 0 if first else block.dropped
            due += (dropped + len(samples)) / block.rate
            time.sleep(max(0, due - time.monotonic()))
            yield Block(samples, block.rate, dropped)
