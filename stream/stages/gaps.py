"""Fills short gaps in the audio, such as lost packets, so that their edges make no sound.

Joining the edges would click, and zeros would click twice. The filling is a copy of recent audio,
which has the room's noise, hum and DC offset.
"""

from collections import deque

import numpy as np

from ...model.audio.frontend import Floats

MAX_FILLED_SECONDS = 0.5  # a longer gap breaks the audio off, and listening begins afresh
JOIN_SECONDS = 0.01  # over which the copy is matched to the audio before, and faded into the next
SEARCH_SECONDS = 0.1  # several periods of the lowest hum
KEPT_SECONDS = MAX_FILLED_SECONDS + SEARCH_SECONDS + 2 * JOIN_SECONDS


class GapFiller:
    """Keeps the latest audio of one stream, as [samples, channels], to fill its gaps from."""

    def __init__(self, rate: float) -> None:
        self._join = round(JOIN_SECONDS * rate)
        self._search = round(SEARCH_SECONDS * rate)
        self._kept = round(KEPT_SECONDS * rate)
        self._recent: deque[Floats] = deque()
        self._length = 0

    def push(self, block: Floats, missing: int) -> Floats:
        """Gives `block`, behind a filling for the `missing` samples that were lost before it."""
        if missing:
            block = self._filled(block, missing)
        self._recent.append(block[-self._kept :])
        self._length += len(self._recent[-1])
        while self._length - len(self._recent[0]) >= self._kept:
            self._length -= len(self._recent.popleft())
        return block

    def _filled(self, block: Floats, missing: int) -> Floats:
        fade = min(self._join, len(block))
        needed = missing + fade
        past = np.concatenate(self._recent) if self._recent else block[:1]
        if (short := needed + 2 * self._join - len(past)) > 0:
            past = np.pad(past, ((short, 0), (0, 0)), "reflect")
        start = self._best_start(past, needed)
        filling = past[start : start + needed]
        # The steps that remain at its two ends are spread over all of it, so that neither clicks.
        first_step = past[-1] - past[start - 1]
        last_step = (block[:fade] - filling[missing:]).mean(axis=0)
        filling = filling + first_step + (last_step - first_step) * _rise(needed, missing)
        share = _rise(fade, fade)
        joint = filling[missing:] * (1 - share) + block[:fade] * share
        return np.concatenate([filling[:missing], joint, block[fade:]])

    def _best_start(self, past: Floats, needed: int) -> int:
        """Where `needed` samples follow audio that is most like the end of `past`."""
        wave = past[:, past.var(axis=0).argmax()].astype(np.float64)
        wave -= wave.mean()
        last = len(wave) - needed
        first = max(self._join, last - self._search)
        searched = wave[first - self._join : last]
        energy = np.correlate(searched**2, np.ones(self._join))
        return first + int(np.argmin(energy - 2 * np.correlate(searched, wave[-self._join :])))


def _rise(length: int, over: int) -> Floats:
    """[length, 1] values that rise smoothly from 0 to 1 within the first `over` of them."""
    phase = np.minimum(1, np.arange(1, length + 1, dtype=np.float32) / (over + 1))
    return (np.sin(phase * np.float32(np.pi / 2)) ** 2)[:, None]
