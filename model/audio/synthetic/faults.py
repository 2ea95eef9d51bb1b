"""What a faulty or badly placed microphone delivers, though nothing happens in the room."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import between, coloured_noise, gain, gate, harmonics, one_of, unit_power, wander


def microphone_fault(random: Generator, length: int, rate: int) -> Floats:
    """Pops, dropouts, buffeting, hum, a USB port's whine or a phone's interference."""
    kinds = {"pops": 36, "dropouts": 12, "buffeting": 28, "hum": 10, "whine": 9, "phone": 5}
    kind, time = one_of(random, kinds), np.arange(length) / rate
    hiss = coloured_noise(random, length, rate)
    if kind == "dropouts":
        return unit_power(hiss * (1 - gate(time, _moments(random, time[-1], 0.01, 0.8), 1e-4)))
    if kind == "pops":
        fault = _pops(random, time, rate)
    elif kind == "buffeting":
        fault = _buffeting(random, time, rate)
    else:
        hz = {"hum": random.choice([50, 60, 100, 120]), "whine": 1000, "phone": 217}[kind]
        hz = between(random, 4500, 0.49 * rate) if kind == "whine" and random.random() < 0.3 else hz
        numbers = np.arange(1, max(2, int(rate / 2 / hz)))
        timbre = random.lognormal(0, 0.7, len(numbers)) / numbers ** random.uniform(0, 1.5)
        fault = harmonics(hz * time, timbre)
        if kind == "phone" or (kind == "hum" and random.random() < 0.6):  # as with a loose plug
            fault = fault * gate(time, _moments(random, time[-1], 0.04, 1.5), 1e-4)
    return unit_power(fault / (np.abs(fault).max() + 1e-20) + hiss * gain(random, -60, -25))


def _moments(
    random: Generator, total: float, shortest: float, longest: float
) -> list[tuple[float, float]]:
    """Spans (start, length) in seconds, at an even pace or at random."""
    seconds, unevenness = between(random, shortest, longest), random.choice([0, 0.8])
    gaps = between(random, 0.08, 2.5) * random.lognormal(0, unevenness, 60)
    lengths = seconds * random.lognormal(0, unevenness / 2, 60)
    starts = 0.1 + np.append(0, np.cumsum(gaps + lengths)[:-1])
    return [(start, span) for start, span in zip(starts, lengths, strict=True) if start < total]


def _pops(random: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Bursts of static, or steps in the voltage. Unlike a shot or a knock, they leave no echo."""
    if random.random() < 0.65:
        static = (
            coloured_noise(random, len(time), rate)
            if random.random() < 0.6
            else random.normal(size=len(time))
        )
        return static * gate(time, _moments(random, time[-1], 0.001, 0.15), 1e-4)
    steps, settling = np.zeros(len(time)), between(random, 1e-4, 0.03)
    for start, _ in _moments(random, time[-1], 0.001, 0.002):
        since = time[int(start * rate) :][: rate // 4] - start
        size = random.choice([-1, 1]) * gain(random, -10, 0)
        steps[int(start * rate) :][: len(since)] += size * np.exp(-np.abs(since) / settling)
    return steps


def _buffeting(random: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Wind or a draught on the capsule: a rumble that swells and fades."""
    hz = np.fft.rfftfreq(len(time), 1 / rate)
    shape = 1 / (1 + (hz / between(random, 20, 300)) ** random.uniform(1, 4))
    rumble = unit_power(np.fft.irfft(np.fft.rfft(random.normal(size=len(time))) * shape, len(time)))
    swell_db = wander(random, len(time), round(between(random, 2, 40))) * random.uniform(3, 11)
    rumble = unit_power(rumble * 10 ** (swell_db / 20))
    return np.tanh(rumble * random.uniform(0.3, 1)) if random.random() < 0.2 else rumble
