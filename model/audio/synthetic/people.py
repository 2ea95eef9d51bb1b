"""What people do first to try a listener: they clap once, or whistle."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import add_at, between, coloured_noise, gain, gate, one_of, tone, unit_power, wander


def clapping(random: Generator, length: int, rate: int) -> Floats:
    """One pair of hands, often just once. The air between them rings near 1 or 2 kHz."""
    time = np.arange(rate // 8) / rate
    hz = np.maximum(np.fft.rfftfreq(len(time), 1 / rate), 1)
    pitch, width, decay = between(random, 700, 2500), random.uniform(1.5, 5), between(random, 3, 9)
    pace, mix = between(random, 0.2, 0.8), np.zeros(length, np.float32)
    for count in range(random.choice([1, 1, 1, 2, 3, 6])):
        ratio = hz / (pitch * random.lognormal(0, 0.1))
        resonance = 1 / np.hypot(1, width * (ratio - 1 / ratio)) + gain(random, -26, -12) * (
            ratio > 1
        )
        noise = np.fft.irfft(np.fft.rfft(random.normal(size=len(time))) * resonance, len(time))
        clap = noise * np.exp(-1000 * time / decay) * gain(random, -6, 0)
        add_at(mix, clap, count * pace + random.uniform(0, 0.04), rate)
    return unit_power(mix)


def whistling(random: Generator, length: int, rate: int) -> Floats:
    """A tune, a call that rises and falls, or one held note: a pure, unsteady tone with breath."""
    time = np.arange(length) / rate
    kind = one_of(random, {"tune": 4, "call": 4, "note": 2})
    count = int({"tune": random.integers(4, 14), "call": random.integers(1, 4)}.get(kind, 1))
    seconds = between(random, *((0.15, 0.45) if kind == "tune" else (0.35, 1.8)))
    lengths = seconds * random.lognormal(0, 0.3, count)
    starts = np.append(0, np.cumsum(lengths + random.uniform(0.03, 0.2, count))[:-1])
    moments, semitones = [], []
    for start, span in zip(starts, lengths, strict=True):
        note = random.integers(-5, 6)
        slides = random.uniform(-9, 7, 3) if kind == "call" else [random.uniform(-2, 0.5), 0, 0]
        moments += [start, start + span * random.uniform(0.15, 0.6), start + span]
        semitones += [note + slide for slide in slides]
    vibrato = random.choice([0, random.uniform(0, 0.4)]) * np.sin(2 * np.pi * 5.5 * time)
    melody = np.interp(time, moments, semitones) + vibrato + 0.12 * wander(random, length, 60)
    overtones = np.array([1, gain(random, -50, -22), gain(random, -55, -30)])
    wave = tone(between(random, 1000, 2300) * 2 ** (melody / 12), overtones, rate)
    wave *= 10 ** (wander(random, length, 40) * random.uniform(0.5, 3) / 20)
    wave += coloured_noise(random, length, rate) * gain(random, -50, -25)
    spans = list(zip(starts, lengths, strict=True))
    return unit_power(wave * gate(time, spans, random.uniform(0.02, 0.08)))
