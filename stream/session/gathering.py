"""Lets a quiet source gather several blocks into one step, which costs little more than one's.

This decides only how soon audio is heard, never whether it is, so no event depends on it.
"""

import math
import time

import numpy as np

from ..sources.base import Block
from ..sources.reader import Item

GATHER_SECONDS = 0.5
RISE_DB = 6.0  # a block stands out when it is this far above the usual level
# The usual level moves toward each block's at these speeds, so a dropout barely shifts it.
CLIMB_DB_PER_SECOND, FALL_DB_PER_SECOND = 6.0, 12.0
LINGER_SECONDS = 0.35  # by then, a sound that the model knows has begun to raise its votes
SLOPES_PER_SECOND = 8_000


class Gatherer:
    """The reader's thread asks it whether an item `can_wait`, and the loop whether one `is_due`.

    It needs no lock: where the two threads cross, a block is merely heard sooner.
    """

    def __init__(self) -> None:
        self.allowed = False  # the loop sets it while no event is on, or about to start
        self.arrived_at = 0.0  # the wall time of the latest block
        self._since: float | None = None  # when the first waiting block came, if any waits
        self._seconds = self._quiet_seconds = 0.0
        self._usual_db: float | None = None

    @property
    def is_waiting(self) -> bool:
        return self._since is not None

    def can_wait(self, item: Item) -> bool:
        if isinstance(item, Block):
            self.arrived_at = time.time()
            seconds = len(item.samples) / item.rate
            if self.allowed and self._is_quiet(item, seconds):
                if self._since is None:
                    self._since, self._seconds = time.monotonic(), 0.0
                self._seconds += seconds
                if self._seconds < GATHER_SECONDS - 1e-6:
                    return True
        self._since = None
        return False

    def is_due(self, now: float) -> bool:
        """Whether the loop should take what has come. `now` is by the monotonic clock."""
        since = self._since
        if since is not None and self.allowed and now - since < GATHER_SECONDS:
            return False
        self._since = None
        return True

    def _is_quiet(self, block: Block, seconds: float) -> bool:
        level_db = _slope_db(block)
        if not math.isfinite(level_db):
            return False
        usual_db = level_db if self._usual_db is None else self._usual_db
        self._quiet_seconds = self._quiet_seconds + seconds if level_db < usual_db + RISE_DB else 0
        lowest, highest = -FALL_DB_PER_SECOND * seconds, CLIMB_DB_PER_SECOND * seconds
        self._usual_db = usual_db + min(highest, max(lowest, level_db - usual_db))
        return self._quiet_seconds >= LINGER_SECONDS


@np.errstate(all="ignore")
def _slope_db(block: Block) -> float:
    """The level of the waveform's slope, which is blind to a DC offset and nearly so to rumble."""
    samples, lag = block.samples, math.ceil(block.rate / SLOPES_PER_SECOND)
    slopes = np.subtract(samples[lag:], samples[:-lag], dtype=np.float32).ravel()
    return 10 * math.log10(float(slopes.dot(slopes)) / max(1, len(slopes)) + 1e-12)
