"""Chooses, from moment to moment, the channel that has the sound."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from .frontend import Floats

# The bands in which a channel is judged. Mains hum lies below them, and models hear none above.
BAND_EDGES_HZ = (200, 600, 1_500, 3_500, 8_000)
LEAST_POWER = 1e-10  # -100 dBFS; anything fainter counts as this

# A band's floor is its lowest recent power. It drops at once, and rises slowly. There are two: one
# that soon gets used to a new steady noise, and one that notices a sound that swells very slowly.
FLOOR_RISES_DB = np.array([20.0, 0.1])  # a second
FLOOR_MARGINS = np.array([5.0, 15.0])  # steady noise stays below this many times the floor
FLOOR_WEIGHTS = np.array([1.0, 1e-6])

# The shares that are kept from one block to the next.
POWER_KEPT = 0.8  # a band's power is smoothed over about 50 ms
ACTIVITY_KEPT = 0.99  # a channel's activity is remembered for about a second

SWITCH_RATIO = 2.0  # another channel takes over when its activity is 6 dB higher
MAX_BLOCKS = 512  # at a time, so that powers of POWER_KEPT stay within float64
FADE_SECONDS = 20  # by then, the step between two channels has faded to nothing


class ActivityMeter:
    """Measures how far each channel rises above its own steady noise.

    Hiss, hum and a stuck value never do, however loud they are.
    """

    def __init__(self, rate: float, block_samples: int) -> None:
        self._transform, self._bands = _band_filters(rate, block_samples)
        self._rises = 10 ** (FLOOR_RISES_DB / 10 * block_samples / rate)  # from block to block
        self._power: np.ndarray | None = None  # [channels, bands]
        self._floors = np.array(np.inf)  # [channels, bands, floors]
        self._activity = np.zeros(0)  # [channels]

    def push(self, blocks: Floats) -> np.ndarray:
        """Takes [blocks, channels, samples], and gives amplitudes as [blocks, channels]."""
        parts = blocks.reshape(-1, blocks.shape[2]) @ self._transform
        power = (parts**2 @ self._bands).reshape(*blocks.shape[:2], -1) + LEAST_POWER
        if self._power is None:
            # One block says little of a floor, so begin well above it. Until some channel rises
            # above its floor, the loudest is the best guess.
            self._power, self._activity = 4 * power[0], np.sqrt(power[0].sum(axis=1))
        power = _fading_sums((1 - POWER_KEPT) * power, self._power, POWER_KEPT)[..., None]
        rises = self._rises ** np.arange(1, len(power) + 1).reshape(-1, 1, 1, 1)
        floors = np.minimum(np.minimum.accumulate(power / rises), self._floors) * rises
        excess = np.maximum(power - FLOOR_MARGINS * floors, 0).sum(axis=2) @ FLOOR_WEIGHTS
        # Summing amplitudes, and not powers, lets a lasting sound outweigh a loose cable's clicks.
        activity = _fading_sums(np.sqrt(excess), self._activity, ACTIVITY_KEPT)
        self._power, self._floors, self._activity = power[-1, ..., 0], floors[-1], activity[-1]
        return activity


@lru_cache(maxsize=8)
def _band_filters(rate: float, block_samples: int) -> tuple[Floats, Floats]:
    """A windowed Fourier transform as [samples, parts], and each part's band as [parts, bands].

    A part is the real or the imaginary half of a bin. With so few bins, this beats an FFT.
    """
    hz = np.fft.rfftfreq(block_samples, 1 / rate)
    hz = hz[(hz >= BAND_EDGES_HZ[0]) & (hz < BAND_EDGES_HZ[-1])]
    phases = 2 * np.pi * np.outer(np.arange(block_samples), hz) / rate
    # A periodic Hann window keeps a DC offset out of every bin but the first two.
    window = np.hanning(block_samples + 1)[:-1, None] / block_samples
    transform = window * np.hstack([np.cos(phases), np.sin(phases)])
    bands = np.stack([(low <= hz) & (hz < high) for low, high in pairwise(BAND_EDGES_HZ)], axis=1)
    return transform.astype(np.float32), np.tile(bands, (2, 1)).astype(np.float32)


def _fading_sums(values: np.ndarray, before: np.ndarray, kept: float) -> np.ndarray:
    """Along the first axis, each value plus `kept` times the sum before it."""
    weights = kept ** np.arange(1, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    return (before + (values / weights).cumsum(axis=0)) * weights


class ChannelPicker:
    """Follows the most active channel. A mean would let channels of opposite sign cancel.

    It decides once every `BLOCK_SECONDS`, from that block and earlier ones, so that the choice is
    causal and the same in any chunking.
    """

    BLOCK_SECONDS = 0.01

    def __init__(self, rate: float, channels: int) -> None:
        self._rate, self._size = rate, round(rate * self.BLOCK_SECONDS)
        self._rest = np.zeros((0, channels), np.float32)
        self._activity: ActivityMeter | None = None  # None for as long as all channels are the same
        self._channel = 0
        self._step, self._step_age = 0.0, 0  # at the latest switch, and the samples since

    def push(self, block: Floats) -> Floats:
        """Takes [samples, channels], and gives the [samples] that are decided."""
        parts = [block[:0, 0]]
        if not self._activity:
            # Sound servers copy a mono microphone to two channels, which leaves nothing to choose.
            mono = block[:, 0].copy()
            if all(block[:, n].tobytes() == mono.tobytes() for n in range(1, block.shape[1])):
                return mono
            bits = block.view(np.uint32)
            same, block = np.split(block, [(bits != bits[:, :1]).any(axis=1).argmax()])
            parts, self._activity = [same[:, 0]], ActivityMeter(self._rate, self._size)
        samples = np.concatenate([self._rest, block]) if len(self._rest) else block
        whole = len(samples) - len(samples) % self._size
        samples, self._rest = samples[:whole], samples[whole:].copy()
        most = MAX_BLOCKS * self._size
        for first in range(0, whole, most):
            parts += self._pick(samples[first : first + most], self._activity)
        return np.concatenate(parts)

    def finish(self) -> Floats:
        """The [samples] that were still held back."""
        return self._follow(self._rest)

    def _pick(self, samples: Floats, meter: ActivityMeter) -> list[Floats]:
        size = self._size
        activity = meter.push(np.ascontiguousarray(samples.reshape(-1, size, samples.shape[1]).mT))
        to_beat = activity.max(axis=1) / SWITCH_RATIO
        parts, first = [], 0
        while len(beaten := np.flatnonzero(to_beat[first:] > activity[first:, self._channel])):
            switch = first + beaten[0]
            parts.append(self._follow(samples[first * size : switch * size]))
            winner, joint = int(activity[switch].argmax()), samples[switch * size]
            self._step = float(self._fading_step(1)[0] + joint[self._channel] - joint[winner])
            first, self._channel, self._step_age = switch, winner, 0
        return [*parts, self._follow(samples[first * size :])]

    def _follow(self, samples: Floats) -> Floats:
        mono = samples[:, self._channel]
        if self._step and self._step_age < FADE_SECONDS * self._rate:
            mono = mono + self._fading_step(len(mono))
        self._step_age += len(mono)
        return mono

    def _fading_step(self, length: int) -> Floats:
        """The step from one channel to the next, faded out too slowly to be heard as a click."""
        seconds = (self._step_age + np.arange(length)) / self._rate
        return (self._step * np.exp(-seconds)).astype(np.float32)
