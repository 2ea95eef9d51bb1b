"""A sound level meter: one source's A-weighted levels, summed up for each minute of the clock."""

import math
from datetime import UTC, datetime
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...model.audio.frontend import Floats, decibels
from ..messages import MinuteLevels

POLES_HZ = (20.598997, 107.65265, 737.86223, 12194.217)  # of the A weighting, in IEC 61672-1
FAST_SECONDS = 0.125  # the time constant of the standard's "fast" reading
READING_SECONDS = 0.01  # between two readings
TAPS = 4096  # of the filter; at 16 kHz, enough to follow the weighting down to 10 Hz
# The filter runs by overlap-save, on several blocks at once, which NumPy transforms side by side.
BLOCK_SAMPLES, BLOCKS = 4 * TAPS, 8
HOP_SAMPLES = BLOCK_SAMPLES - TAPS


def a_weighting(hz: NDArray[np.floating]) -> NDArray[np.floating]:
    """The gain at each frequency, as a factor that is 1 at 1 kHz."""

    def gain(squared: NDArray[np.floating]) -> NDArray[np.floating]:
        first, second, third, fourth = (squared + pole**2 for pole in POLES_HZ)
        return np.asarray(squared**2 / (first * np.sqrt(second * third) * fourth))

    return gain(hz**2) / gain(np.array(1000.0**2))


@cache
def _filter_spectrum(rate: int) -> NDArray[np.complex64]:
    """Of a filter that delays every frequency by half its length."""
    response = np.fft.irfft(a_weighting(np.fft.rfftfreq(TAPS, 1 / rate)))
    return np.fft.rfft(np.fft.fftshift(response), BLOCK_SAMPLES).astype(np.complex64)


def _weighted(samples: Floats, rate: int) -> Floats:
    """Filters what follows the first `TAPS` samples, and zeros up to a whole hop."""
    padded = np.pad(samples, (0, (TAPS - len(samples)) % HOP_SAMPLES))
    blocks = sliding_window_view(padded, BLOCK_SAMPLES)[::HOP_SAMPLES]
    # With its default scaling, NumPy's transform takes twice as long on 32-bit samples.
    spectra = np.fft.rfft(blocks, norm="ortho") * _filter_spectrum(rate)
    return np.asarray(np.fft.irfft(spectra, norm="ortho")[:, TAPS:], np.float32).ravel()


class LevelMeter:
    """Measures unbroken audio. Its levels are in dBFS, where a mean square of 1 reads 0."""

    def __init__(self, source: str, rate: int) -> None:
        self._source, self._rate = source, rate
        self._reading_samples = round(READING_SECONDS * rate)
        self._reading_seconds = self._reading_samples / rate
        # As many whole readings as are filtered at once.
        self._step = BLOCKS * HOP_SAMPLES // self._reading_samples * self._reading_samples
        self._waiting = [np.zeros(TAPS // 2, np.float32)]
        self._waiting_samples = TAPS // 2
        self._end = 0.0  # of the latest sample, in seconds since 1970
        decay = np.exp(-np.arange(0, 10 * FAST_SECONDS, self._reading_seconds) / FAST_SECONDS)
        self._fast = decay / decay.sum()
        self._powers = np.zeros(0)  # the mean squares of this minute's readings
        self._earlier: NDArray[np.float64] | None = None  # those just before it
        self._began = 0.0  # the middle of this minute's first reading, in seconds since 1970

    def push(self, samples: Floats, origin: datetime, start: float) -> list[MinuteLevels]:
        """Takes mono `samples`, which begin `start` seconds after the wall time `origin`."""
        self._waiting.append(samples.copy())
        self._waiting_samples += len(samples)
        self._end = origin.timestamp() + start + len(samples) / self._rate
        if self._waiting_samples < TAPS + self._step:
            return []
        return self._measure(np.concatenate(self._waiting), last=False)

    def close(self) -> list[MinuteLevels]:
        """The audio is over. Gives the minute so far."""
        # Going on at the last value keeps a DC offset from ending in a click.
        samples = np.pad(np.concatenate(self._waiting), (0, TAPS // 2), "edge")
        self._end += TAPS // 2 / self._rate
        return self._measure(samples, last=True) + self._summed(len(self._powers))

    def _measure(self, samples: Floats, *, last: bool) -> list[MinuteLevels]:
        minutes = []
        while len(samples) >= TAPS + (self._reading_samples if last else self._step):
            part = samples[: TAPS + self._step]
            count = (len(part) - TAPS) // self._reading_samples
            weighted = _weighted(part, self._rate)
            readings = weighted[: count * self._reading_samples].reshape(count, -1)
            powers = np.einsum("ij,ij->i", readings, readings) / self._reading_samples
            minutes += self._add(powers, self._end - (len(samples) - TAPS // 2) / self._rate)
            samples = samples[count * self._reading_samples :]
        self._waiting, self._waiting_samples = [samples.copy()], len(samples)
        return minutes

    def _add(self, powers: Floats, began: float) -> list[MinuteLevels]:
        """Takes readings, and ends the minute if they pass its end or the clock has been set."""
        half = self._reading_seconds / 2
        held = len(self._powers)
        if not held:
            self._began = began + half
        self._powers = np.concatenate([self._powers, powers])
        clock_minutes = (began + half + self._reading_seconds * np.arange(len(powers))) // 60
        beyond = np.flatnonzero(clock_minutes != self._began // 60)
        if not len(beyond):
            return []
        summed = self._summed(held + int(beyond[0]))
        self._began = began + half + beyond[0] * self._reading_seconds
        return summed

    def _summed(self, count: int) -> list[MinuteLevels]:
        """Takes the first `count` readings away, and gives their levels."""
        powers, self._powers = self._powers[:count], self._powers[count:]
        if not count:
            return []
        if self._earlier is None:  # a meter that has just begun would else read too low
            self._earlier = np.full(len(self._fast) - 1, powers[: len(self._fast) // 10].mean())
        joined = np.concatenate([self._earlier, powers])
        fast = np.sort(np.convolve(joined, self._fast, "valid"))
        self._earlier = joined[count:]
        leq_db, max_db, l90_db = (
            round(float(decibels(power)), 1)
            for power in (powers.mean(), fast[-1], fast[count // 10])
        )
        began = datetime.fromtimestamp(math.floor(100 * self._began) / 100, UTC)
        seconds = round(count * self._reading_seconds, 2)
        return [MinuteLevels(self._source, began, seconds, leq_db, max_db, l90_db)]
