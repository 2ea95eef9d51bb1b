"""Tells a quiet source from a busy one, at far less cost than hearing it."""

import math

import numpy as np

RISE = 3.0  # a block stands out when its power is this many times the floor's, which is 5 dB
FLOOR_GROWTH_PER_SECOND = 2.0  # the floor falls at once, and climbs this fast
LINGER_SECONDS = 2.5  # a sound may be recognised this long after it stood out
SLOPES_PER_SECOND = 8_000


class QuietMeter:
    """Follows the level of one source's blocks as they arrive, before they are converted.

    It decides only how soon audio is heard, never whether it is.
    """

    def __init__(self) -> None:
        self._floor = 0.0
        self._quiet_seconds = 0.0

    def push(self, samples: np.ndarray, rate: float) -> bool:
        """Takes [samples, channels] of any type, and says whether nothing has stood out lately."""
        # The power of the slope is blind to a DC offset, and nearly so to rumble.
        lag, seconds = math.ceil(rate / SLOPES_PER_SECOND), len(samples) / rate
        with np.errstate(all="ignore"):
            slopes = np.subtract(samples[lag:], samples[:-lag], dtype=np.float32)
            power = float(np.vdot(slopes, slopes)) / max(1, slopes.size)
        if not math.isfinite(power):
            return False
        self._quiet_seconds = self._quiet_seconds + seconds if power <= RISE * self._floor else 0
        grown = self._floor * FLOOR_GROWTH_PER_SECOND ** min(seconds, 60)
        self._floor = min(power, max(grown, power / 100))
        return self._quiet_seconds >= LINGER_SECONDS
