"""What synthetic sounds are made of. Every array is [samples]; `time` is in seconds."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from ..frontend import Floats


def gain(random: Generator, low_db: float, high_db: float) -> float:
    """A random factor for an amplitude, drawn evenly in decibels."""
    return float(10 ** (random.uniform(low_db, high_db) / 20))


def unit_power(samples: np.ndarray) -> Floats:
    return (samples / (np.sqrt(np.mean(np.square(samples))) + 1e-20)).astype(np.float32)


def coloured_noise(random: Generator, length: int, rate: int) -> Floats:
    """Noise with a random slope, from brown to a little above white, and a few resonances."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(length, 1 / rate), 30) / 1000)
    shape_db = random.choice([0, random.uniform(-9, 1)], p=[0.2, 0.8]) * octaves
    for _ in range(random.integers(4)):
        distance = (octaves - random.uniform(-4, 3)) / random.uniform(0.1, 1.5)
        shape_db += random.uniform(-10, 10) * np.exp(-np.square(distance))
    spectrum = np.fft.rfft(random.standard_normal(length)) * 10 ** (shape_db / 20)
    return unit_power(np.fft.irfft(spectrum, length))


def harmonics(phase: np.ndarray, amplitudes: np.ndarray) -> Floats:
    """A periodic wave, read from a table. `phase` counts periods."""
    table = np.fft.irfft(np.concatenate([[0], amplitudes]) * -1j, 4096)
    return unit_power(table)[(phase * 4096).astype(np.int64) % 4096]


def between(random: Generator, low: float, high: float) -> float:
    """A random value for which every octave from `low` to `high` is equally likely."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def one_of(random: Generator, shares: Mapping[str, float]) -> str:
    """A key, drawn as often as its share says."""
    odds = np.array(list(shares.values()))
    return str(random.choice(list(shares), p=odds / odds.sum()))


def wander(random: Generator, length: int, turns: int) -> np.ndarray:
    """A random curve with a spread of about 1, which changes course `turns` times."""
    return np.interp(np.linspace(0, turns, length), range(turns + 1), random.normal(size=turns + 1))


def tone(hz: np.ndarray, amplitudes: np.ndarray, rate: int) -> Floats:
    """A wave whose pitch follows `hz`, less the harmonics that would lie above half the rate."""
    phase = 2 * np.pi * np.cumsum(hz) / rate
    wave = np.zeros(len(hz), np.float32)
    phase = (phase % (2 * np.pi)).astype(np.float32)
    for number, amplitude in enumerate(amplitudes[: int(rate / 2 / hz.min())], 1):
        wave += amplitude * np.sin(number * phase) * (number * hz < 0.49 * rate)
    return wave


def gate(time: np.ndarray, spans: list[tuple[float, float]], ramp_seconds: float) -> np.ndarray:
    """1 within each (start, length) span and 0 outside, with a ramp at both ends."""
    opened = np.zeros(len(time))
    for start, seconds in spans:
        inside = slice(*np.searchsorted(time, [start, start + seconds]))
        edge = np.minimum(time[inside] - start, start + seconds - time[inside])
        opened[inside] = np.minimum(edge / ramp_seconds, 1)
    return opened


def struck(
    hz: np.ndarray, amplitudes: np.ndarray, ring_seconds: np.ndarray, length: int, rate: int
) -> Floats:
    """One blow to a body with these modes. Each falls by 60 dB in its `ring_seconds`."""
    time = np.arange(length, dtype=np.float32) / rate
    wave = np.zeros(length, np.float32)
    for mode_hz, amplitude, seconds in zip(hz, amplitudes, ring_seconds, strict=True):
        if mode_hz < 0.49 * rate:
            since = time[: int(1.5 * seconds * rate)]
            fading = np.exp(np.float32(-np.log(1000) / seconds) * since)
            wave[: len(since)] += (
                amplitude * np.sin(np.float32(2 * np.pi * mode_hz) * since) * fading
            )
    return wave


def clack(random: Generator, rate: int) -> Floats:
    """The short noise of one hard part meeting another."""
    time = np.arange(rate // 8) / rate
    noise = coloured_noise(random, len(time), rate)
    return (noise * np.exp(-time / between(random, 0.002, 0.02))).astype(np.float32)


def add_at(mix: Floats, sound: np.ndarray, seconds: float, rate: int) -> None:
    """Adds `sound` to `mix` from `seconds` on, as far as it fits."""
    rest = mix[int(seconds * rate) :][: len(sound)]
    rest += sound[: len(rest)]


def high_passed(samples: np.ndarray, corner_hz: float, rate: int) -> Floats:
    """As through a small loudspeaker, which gives little below `corner_hz`."""
    ratio = np.square(np.fft.rfftfreq(len(samples), 1 / rate) / corner_hz)
    return unit_power(np.fft.irfft(np.fft.rfft(samples) * ratio / (1 + ratio), len(samples)))
