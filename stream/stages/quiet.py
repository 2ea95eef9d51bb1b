"""Tells a quiet source from a busy one, at far less cost than hearing it."""

import math

import numpy as np

RISE_DB = 6.0  # a block stands out when it is this far above the usual level
# The usual level moves toward each block's at these speeds, so a dropout barely shifts it.
CLIMB_DB_PER_SECOND, FALL_DB_PER_SECOND = 6.0, 12.0
LINGER_SECONDS = 0.35  # by then, a sound that the model knows has begun to raise its votes
SLOPES_PER_SECOND = 8_000


class QuietMeter:
    """Follows the level of one source's blocks as they arrive, before they are converted.

    It decides only how soon audio is heard, never whether it is.
    """

    def __init__(self) -> None:
        self._usual_db: float | None = None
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
        level_db = 10 * math.log10(max(power, 1e-12))
        usual_db = level_db if self._usual_db is None else self._usual_db
        self._quiet_seconds = self._quiet_seconds + seconds if level_db < usual_db + RISE_DB else 0
        lowest, highest = -FALL_DB_PER_SECOND * seconds, CLIMB_DB_PER_SECOND * seconds
        self._usual_db = usual_db + min(highest, max(lowest, level_db - usual_db))
        return self._quiet_seconds >= LINGER_SECONDS
