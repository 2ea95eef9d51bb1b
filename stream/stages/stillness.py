"""Notices a room in which nothing changes, where the network need not run at every step.

No audio is skipped. It waits, and is then heard in one long step, which costs far less than many
short ones. So this can change only how soon a decision is made, and never what is decided.
"""

import numpy as np

from ...model.audio.frontend import Floats

FRAME_SAMPLES, BANDS = 256, 16
CHANGE_FACTOR = 2.0  # a band has changed when its power is 3 dB from its usual one, either way
USUAL_SECONDS = 2.0  # the usual power is the mean over about this long
# By then a sound has left the network's memory, and cannot raise a vote any more.
SETTLING_SECONDS = 5.0
LEAST_POWER = 1e-12


class Stillness:
    """Compares the spectrum of each piece of a source's audio with that of the pieces before."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._window = np.hanning(FRAME_SAMPLES).astype(np.float32)
        self._usual: Floats | None = None  # [bands]
        self._still_seconds = 0.0

    @property
    def is_still(self) -> bool:
        return self._still_seconds >= SETTLING_SECONDS

    def disturb(self) -> None:
        """Something is going on, whatever the spectrum says."""
        self._usual, self._still_seconds = None, 0.0

    def push(self, samples: Floats) -> None:
        """Takes the next mono samples."""
        if not (count := len(samples) // FRAME_SAMPLES):
            self.disturb()
            return
        frames = samples[-count * FRAME_SAMPLES :].reshape(count, -1) * self._window
        bins = np.abs(np.fft.rfft(frames, norm="forward")[:, 1:]).reshape(count, BANDS, -1)
        power = np.einsum("fbi,fbi->b", bins, bins) / count + LEAST_POWER
        usual = power if self._usual is None else self._usual
        ratios, seconds = (power / usual).tolist(), len(samples) / self._rate
        if min(ratios) * CHANGE_FACTOR > 1 and max(ratios) < CHANGE_FACTOR:
            self._usual = usual + min(1, seconds / USUAL_SECONDS) * (power - usual)
            self._still_seconds += seconds
        else:
            self.disturb()
