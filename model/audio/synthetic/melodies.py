"""Made-up music, and the tunes that phones play."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import (
    add_at,
    between,
    coloured_noise,
    gain,
    gate,
    harmonics,
    high_passed,
    one_of,
    struck,
    tone,
    unit_power,
)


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


def ringtone(random: Generator, length: int, rate: int) -> Floats:
    """A phone's tune, notification or trill: quicker and shorter-lived than a doorbell's chime."""
    time = np.arange(length) / rate
    kind = one_of(random, {"tune": 5, "notification": 4, "trill": 1})
    if kind == "trill":
        high = (time * random.uniform(8, 25)) % 1 < 0.5
        hz = between(random, 450, 1800) * np.where(high, random.uniform(1.1, 1.35), 1)
        ring, pause = random.uniform(0.35, 1.5), random.uniform(0.2, 2)
        spans = [(start, ring) for start in np.arange(0, time[-1], ring + pause)]
        wave = tone(hz, random.lognormal(0, 1, 6) / np.arange(1, 7), rate)
        return unit_power(wave * gate(time, spans, 0.005))
    overtones = [
        np.arange(1, 7),
        np.arange(1, 12, 2),
        np.array([1, 4, 10]),
        np.array([1, 2.76, 5.4]),
    ]
    ratios = overtones[random.integers(len(overtones))]
    timbre = random.lognormal(0, 0.8, len(ratios)) / ratios ** random.uniform(0.7, 3)
    rings = between(random, 0.12, 1.8) / ratios ** random.uniform(0, 1)
    beat, root = between(random, 0.05, 0.25), between(random, 330, 1500)
    held = random.random() < 0.3  # each note stops when the next begins, as a beeper's do
    chord = random.choice([0, 3, 4, 5, 7, 12]) if random.random() < 0.35 else None
    scale = np.array([-5, -3, 0, 2, 4, 5, 7, 9, 12, 14, 16, 19])
    mix, start, degree = np.zeros(length, np.float32), 0.0, int(random.integers(8))
    for _ in range(random.integers(1, 6) if kind == "notification" else random.integers(6, 40)):
        seconds = beat * random.choice([1, 1, 1, 2, 3])
        samples = int(rate * (seconds if held else 1.5 * rings[0]))
        for semitones in (scale[degree], *([] if chord is None else [scale[degree] + chord])):
            note = struck(root * 2 ** (semitones / 12) * ratios, timbre, rings, samples, rate)
            fade = np.minimum(np.arange(samples)[::-1] / (0.004 * rate), 1)
            add_at(mix, note * fade * gain(random, -5, 0), start, rate)
        start, degree = start + seconds, int((degree + random.integers(-3, 5)) % len(scale))
    if random.random() < 0.4:  # an echo, as sound designers like to add
        add_at(mix, mix * gain(random, -16, -6), random.uniform(0.08, 0.35), rate)
    return high_passed(mix, between(random, 100, 900), rate)
