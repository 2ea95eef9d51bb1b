"""Made-up rooms, steady noises and music, for the variety that recordings lack."""

import numpy as np
from numpy.random import Generator

from .frontend import Floats


def gain(random: Generator, low_db: float, high_db: float) -> float:
    return float(10 ** (random.uniform(low_db, high_db) / 20))


def unit_power(samples: np.ndarray) -> Floats:
    return (samples / (np.sqrt(np.mean(np.square(samples))) + 1e-20)).astype(np.float32)


def convolve(samples: Floats, response: Floats) -> Floats:
    size = len(samples) + len(response) - 1
    padded = -(-size // 8192) * 8192  # a length with small factors
    spectrum = np.fft.rfft(samples, padded) * np.fft.rfft(response, padded)
    return np.fft.irfft(spectrum, padded)[:size].astype(np.float32)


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


def music(random: Generator, length: int, rate: int) -> Floats:
    """One to four voices of random timbre in one key and tempo, often with drums."""
    beat = int(random.uniform(0.11, 0.32) * rate)
    scale = np.array([[0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10]][random.integers(2)])
    key = random.uniform(0, 12)
    mix = np.zeros(length + 8 * beat, np.float32)
    for voice in range(random.integers(1, 5)):
        degree = int(random.integers(14, 28) if voice == 0 else random.integers(0, 24))
        timbre = random.lognormal(0, 0.5, 30) / np.arange(1, 31) ** random.uniform(0.3, 2.2)
        decay, attack = random.choice([0.3, random.uniform(2, 10)]), random.uniform(0.003, 0.06)
        vibrato, level = random.choice([0, random.uniform(0, 0.012)]), gain(random, -10, 0)
        start = 0
        while start < length:
            time = np.arange(beat * random.choice([1, 1, 2, 2, 3, 4, 6])) / rate
            degree = int(np.clip(degree + random.integers(-3, 4), 0, 30))
            hz = 55 * 2 ** (degree // 7 + (scale[degree % 7] + key) / 12)
            phase = hz * (time + vibrato * np.sin(2 * np.pi * 5.5 * time) / (2 * np.pi * 5.5))
            envelope = np.minimum(np.minimum(time / attack, 1), time[::-1] / 0.03)
            note = harmonics(phase, timbre[: max(1, int(0.47 * rate / hz))])
            if random.random() < 0.9:
                mix[start : start + len(time)] += level * note * envelope * np.exp(-decay * time)
            start += len(time)
    time = np.arange(2 * beat) / rate
    for drum in range(random.choice([0, 0, 2, 3])):
        kick = np.sin(2 * np.pi * (55 * time + 2 * (1 - np.exp(-40 * time))))
        body = coloured_noise(random, len(time), rate) if drum else 2 * kick
        hit = body * np.exp(-random.uniform(12, 60) * time) * gain(random, -12, 3)
        pattern = random.random(8) < 0.4
        for count, start in enumerate(range(0, length, beat)):
            mix[start : start + len(hit)] += hit * pattern[count % 8]
    return unit_power(mix[:length])


def trial_signal(seed: int, length: int, rate: int) -> Floats:
    """Noise, music and silence in turn, for holding two implementations equal."""
    random = np.random.default_rng(seed)
    samples = 0.003 * steady_noise(random, length, rate)
    samples[length // 4 :] += 0.1 * music(random, length - length // 4, rate)
    samples[length * 3 // 4 : length * 7 // 8] = 0
    return samples
