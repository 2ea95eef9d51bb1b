"""Lets a live source gather several blocks into one step, which costs little more than one's.

Blocks wait while they are too few to start or end an event, or while they are quiet. This decides
only how soon audio is heard, never whether it is, so no event depends on it.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from ..sources.base import Block
from ..sources.reader import Item

GATHER_SECONDS = 0.5
RISE_DB = 6.0  # a block stands out when it is this far above the usual level
# The usual level moves toward each block's at these speeds, so a dropout barely shifts it.
CLIMB_DB_PER_SECOND, FALL_DB_PER_SECOND = 6.0, 12.0
LINGER_SECONDS = 0.35  # by then, a sound that the model knows has begun to raise its votes
SLOPES_PER_SECOND = 8_000


class Leeway(NamedTuple):
    """What a source's stages allow, as they stand after a step."""

    uneventful_seconds: float  # less audio than this can wait, whatever it holds
    at_rest: bool  # no event is on or about to start, so quiet audio can wait longer


NO_LEEWAY = Leeway(0.0, at_rest=False)


class Gatherer:
    """The reader's thread asks it whether an item `can_wait`, and the loop whether one `is_due`.

    It needs no lock: where the two threads cross, a block is merely heard sooner.
    """

    def __init__(self) -> None:
        self.leeway = NO_LEEWAY  # the loop sets it after each step
        self.arrived_at = 0.0  # the wall time of the latest block
        self._since: float | None = None  # when the first waiting block came, if any waits
        self._seconds = 0.0  # of the audio that waits; infinite once the loop has been woken for it
        self._quiet_seconds = 0.0
        self._usual_db: float | None = None

    @property
    def is_waiting(self) -> bool:
        return self._since is not None

    def can_wait(self, item: Item) -> bool:
        if isinstance(item, Block):
            self.arrived_at = time.time()
            seconds, leeway = len(item.samples) / item.rate, self.leeway
            quiet = leeway.at_rest and self._is_quiet(item, seconds)
            limit = GATHER_SECONDS if quiet else min(GATHER_SECONDS, leeway.uneventful_seconds)
            self._seconds += seconds + item.dropped / item.rate
            if self._seconds < limit - 1e-6:
                self._since = self._since or time.monotonic()
                return True
        self._since, self._seconds = None, math.inf
        return False

    def is_due(self, now: float) -> bool:
        """Whether the loop should take what has come. `now` is by the monotonic clock."""
        since = self._since
        if since is not None and self.leeway != NO_LEEWAY and now - since < GATHER_SECONDS:
            return False
        # What the loop takes uses up the leeway, so nothing waits until it has set a new one.
        self.leeway, self._since, self._seconds = NO_LEEWAY, None, 0.0
        return True

    def _is_quiet(self, block: Block, seconds: float) -> bool:
        level_db = _slope_db(block)
        if not math.isfinite(level_db):
            return False
        usual_db = level_db if self._usual_db is None else self._usual_db
        self._quiet_seconds = self._quiet_seconds + seconds if level_db < usual_db + RISE_DB else 0
        lowest, highest = -FALL_DB_PER_SECOND * seconds, CLIMB_DB_PER_SECOND * seconds
        self._usual_db = usual_db + min(highest, max(lowest, level_db - usual_db))
        # The stages know nothing yet of the audio that waits, so that does not count.
        return self._quiet_seconds - self._seconds >= LINGER_SECONDS


@np.errstate(all="ignore")
def _slope_db(block: Block) -> float:
    """The level of the waveform's slope, which is blind to a DC offset and nearly so to rumble."""
    samples, lag = block.samples, math.ceil(block.rate / SLOPES_PER_SECOND)
    slopes = np.subtract(samples[lag:], samples[:-lag], dtype=np.float32).ravel()
    return 10 * math.log10(float(slopes.dot(slopes)) / max(1, len(slopes)) + 1e-12)
