"""Made-up rooms: their noise and their reverberation."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import coloured_noise, gain, harmonics, unit_power


def convolve(samples: Floats, response: Floats) -> Floats:
    size = len(samples) + len(response) - 1
    padded = -(-size // 8192) * 8192  # a length with small factors
    spectrum = np.fft.rfft(samples, padded) * np.fft.rfft(response, padded)
    return np.fft.irfft(spectrum, padded)[:size].astype(np.float32)


def steady_noise(random: Generator, length: int, rate: int) -> Floats:
    """What a room holds when nothing happens: hiss, mains hum, a fan, a fridge, a whine."""
    time = np.arange(length) / rate
    noise: np.ndarray = coloured_noise(random, length, rate)
    if random.random() < 0.3:  # blades, or the swell of a draught
        beat = np.sin(2 * np.pi * np.exp(random.uniform(np.log(0.1), np.log(30))) * time)
        noise = noise * (1 + random.uniform(0.03, 0.25) * beat)
    if random.random() < 0.55:
        hz = random.choice([50, 60, 100, 120, random.uniform(25, 240)])
        count = int(min(random.choice([1, 4, 12, 40]), rate / 2 / hz - 1))
        amplitudes = random.lognormal(0, 1, count) / np.arange(1, count + 1) ** random.uniform(
            0.5, 2
        )
        noise = noise + harmonics(hz * time, amplitudes) * gain(random, -12, 20)
    if random.random() < 0.2:
        whine = np.sin(2 * np.pi * random.uniform(300, 0.45 * rate) * time)
        noise = noise + whine * gain(random, -30, -5)
    if random.random() < 0.1:  # a converter working on its last bit
        noise = np.round(unit_power(noise) * random.uniform(0.3, 1.5))
    return unit_power(noise)


def restless_noise(random: Generator, length: int, rate: int) -> Floats:
    """A quiet room with someone in it: a rumble that comes and goes, faint bumps and rustles."""
    time, hz = np.arange(length) / rate, np.fft.rfftfreq(length, 1 / rate)

    def below(corner_hz: float) -> Floats:
        spectrum = np.fft.rfft(coloured_noise(random, length, rate))
        return unit_power(np.fft.irfft(spectrum / (1 + np.square(hz / corner_hz)), length))

    knots = np.linspace(0, time[-1], random.integers(4, 30))
    swell_db = np.interp(time, knots, random.normal(0, random.uniform(2, 7), len(knots)))
    rumble = below(random.uniform(40, 400)) * 10 ** (swell_db / 20) * gain(random, -15, 5)
    noise = steady_noise(random, length, rate) + rumble
    for _ in range(random.integers(6)):
        since = time - random.uniform(0, time[-1])
        rise, fall = 10 ** random.uniform(-2.7, -1), 10 ** random.uniform(-2, -0.6)
        envelope = np.exp(-np.abs(since) / np.where(since < 0, rise, fall))
        noise += below(10 ** random.uniform(1.7, 3.7)) * envelope * gain(random, 0, 22)
    return unit_power(noise)


def reverberation(random: Generator, rate: int) -> Floats:
    """A room's response without the direct sound; the highs die first."""
    seconds = np.exp(random.uniform(np.log(0.15), np.log(1.2)))  # to fall by 60 dB
    time = np.arange(int(seconds * rate)) / rate
    highs = random.standard_normal(len(time)) * 1e-3 ** (time / (seconds * random.uniform(0.4, 1)))
    lows = coloured_noise(random, len(time), rate) * 1e-3 ** (time / seconds)
    return ((highs + lows) * (time > random.uniform(0.002, 0.02))).astype(np.float32)


def in_room(samples: Floats, response: Floats, wet_gain: float) -> Floats:
    """The direct sound, plus the room's answer at `wet_gain` times its level."""
    wet = convolve(samples, response)
    wet *= wet_gain * np.linalg.norm(samples) / (np.linalg.norm(wet) + 1e-20)
    wet[: len(samples)] += samples
    return wet
