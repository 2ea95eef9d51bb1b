"""Things that ring when they are struck: doorbells, and crockery."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import (
    add_at,
    between,
    clack,
    coloured_noise,
    gain,
    gate,
    harmonics,
    high_passed,
    one_of,
    struck,
    unit_power,
)
from .rooms import convolve

BAR_MODES = np.array([1, 2.76, 5.4, 8.93, 13.3])  # of a free metal bar, against its lowest
WESTMINSTER = [0, -4, -2, -9, -9, -2, 0, -4]  # in semitones


def doorbell(random: Generator, length: int, rate: int) -> Floats:
    """Chime bars, a loudspeaker's copy of them, a bell that is struck or trembles, or a buzzer."""
    kind = one_of(random, {"bars": 36, "loudspeaker": 26, "bell": 16, "trembler": 18, "buzzer": 6})
    if kind == "bell":
        return _bell(random, length, rate)
    if kind == "trembler":
        return _trembler(random, length, rate)
    if kind == "buzzer":
        return _buzzer(random, length, rate)
    return _chime(random, length, rate, mechanical=kind == "bars")


def _chime_notes(random: Generator) -> list[tuple[float, float]]:
    """When each note is struck, in seconds, and its pitch in semitones from the first."""
    kind = one_of(random, {"ding-dong": 72, "ding": 8, "three notes": 12, "Westminster": 8})
    gap = between(random, 0.13, 1.1)
    if kind == "ding-dong":
        phrase = [0, random.choice([-4, -4, -4, -3, -3, -5, -2]) + random.normal(0, 0.3)]
    elif kind == "ding":
        phrase = [0]
    else:
        gap = random.uniform(0.25, 0.8)
        chord = [0, -random.integers(3, 5), -7][:: random.choice([1, 1, -1])]
        phrase = WESTMINSTER if kind == "Westminster" else chord
    notes, start = [], 0.0
    for _ in range(random.choice([1, 1, 1, 1, 2, 2, 3, 5])):  # an impatient caller rings again
        notes += [(start + count * gap, float(pitch)) for count, pitch in enumerate(phrase)]
        start += len(phrase) * gap + between(random, 0.05, 1.5)
    return notes


def _chime(random: Generator, length: int, rate: int, *, mechanical: bool) -> Floats:
    pitch = between(random, 560, 900) if random.random() < 0.6 else between(random, 380, 1700)
    if mechanical:
        ratios = np.append(BAR_MODES * random.normal(1, 0.01, 5), random.uniform(3, 10, 2))
        timbre = np.array([1, *(gain(random, -35, 3) for _ in ratios[1:])])
        rings = between(random, 2, 8) / ratios ** random.uniform(0.5, 1.4)
    else:
        ratios = np.arange(1.0, 13)
        timbre = random.lognormal(0, 0.7, 12) / ratios ** random.uniform(0.5, 2.5)
        timbre[1::2] *= gain(random, -50, -15) if random.random() < 0.5 else 1
        rings = between(random, 1.8, 12) / ratios ** random.uniform(0, 0.5)
    if random.random() < 0.3:  # two modes that lie close together beat slowly
        ratios = np.append(ratios, 1 + random.uniform(1, 7) / pitch)
        timbre, rings = (
            np.append(timbre, timbre[0] * gain(random, -15, -3)),
            np.append(rings, rings[0]),
        )
    notes, one_voice = _chime_notes(random), not mechanical and random.random() < 0.4
    plunger, plunger_gain = clack(random, rate), gain(random, -22, 8) * mechanical
    mix = np.zeros(length, np.float32)
    for start, semitones in notes:
        if one_voice:
            mix[int(start * rate) :] = 0
        amplitudes = timbre * random.lognormal(0, 0.4, len(timbre))
        hz = pitch * 2 ** (semitones / 12) * ratios
        add_at(
            mix,
            struck(hz, amplitudes, rings, max(0, length - int(start * rate)), rate),
            start,
            rate,
        )
        for bounce in (0, *random.uniform(0.02, 0.3, random.choice([0, 0, 1, 3]))):
            add_at(mix, plunger * plunger_gain * (0.3 if bounce else 1), start + bounce, rate)
    if mechanical and len(notes) > 1 and random.random() < 0.4:  # the coil hums while it is on
        time = np.arange(length) / rate
        hum = harmonics(random.choice([100, 120]) * time, random.lognormal(0, 1, 40))
        mix += hum * gate(time, [(0, notes[1][0])], 0.01) * gain(random, -45, -20)
    if random.random() < 0.15:  # the caller rattles the handle, or the latch is drawn
        for moment in random.uniform(0, 3, random.integers(2, 12)):
            add_at(mix, clack(random, rate) * gain(random, -20, 3), moment, rate)
    return unit_power(mix) if mechanical else high_passed(mix, between(random, 200, 1500), rate)


def _bell(random: Generator, length: int, rate: int) -> Floats:
    """A gong that is struck once, or a shop's bell that swings. Both ring longer than crockery."""
    modes = int(random.integers(2, 9))
    hz = between(random, 500, 3500) * np.cumprod(np.append(1, random.uniform(1.15, 2.4, modes - 1)))
    timbre = random.lognormal(0, 0.9, modes)
    rings = between(random, 1.8, 9) * (hz[0] / hz) ** random.uniform(0.2, 1)
    # No bell is quite round, so each mode has a twin that it beats with.
    hz = np.append(hz, hz + random.uniform(0.5, 12, modes))
    timbre, rings = np.append(timbre, timbre * gain(random, -30, -2)), np.tile(rings, 2)
    clapper, gap = clack(random, rate) * gain(random, -15, 8), between(random, 0.1, 0.6)
    mix, start = np.zeros(length, np.float32), 0.0
    for count in range(random.choice([1, 1, 2, 2, 3, 4, 6, 9])):
        blow = struck(hz, timbre * random.lognormal(0, 0.4, len(hz)), rings, length, rate)
        add_at(blow, clapper, 0, rate)
        add_at(mix, blow * (gain(random, -10, 0) if count else 1), start, rate)
        start += gap * random.lognormal(0, 0.3)
    return unit_power(mix)


def _presses(random: Generator) -> list[tuple[float, float]]:
    """When the button goes down, and for how long, in seconds."""
    first = between(random, 0.35, 1.8)
    again = (first + random.uniform(0.2, 1), between(random, 0.25, 1.2))
    return [(0, first), again][: random.choice([1, 1, 2])]


def _trembler(random: Generator, length: int, rate: int) -> Floats:
    """A hammer that beats a gong many times a second."""
    hz = between(random, 900, 2800) * np.append(1, np.sort(random.uniform(1.3, 5.5, 6)))
    rings = between(random, 0.6, 4) * random.uniform(0.3, 1, len(hz))
    blow = struck(hz, random.lognormal(0, 1, len(hz)), rings, length, rate)
    hammer, period = np.zeros(length, np.float32), 1 / between(random, 10, 80)
    for start, seconds in _presses(random):
        times = np.arange(start, start + seconds, period)
        times += random.uniform(0, 0.15 * period, len(times))
        hammer[(times * rate).astype(int) % length] = random.uniform(0.4, 1, len(times))
    # The frame rattles with each blow, in a cheap bell far louder than the gong rings.
    shaking = convolve(hammer, np.exp(-np.arange(rate // 4) / rate / between(random, 0.004, 0.06)))
    rattle = high_passed(coloured_noise(random, length, rate), between(random, 300, 2500), rate)
    rattle = unit_power(rattle * shaking[:length]) * gain(random, -12, 18)
    return unit_power(unit_power(convolve(hammer, blow)[:length]) + rattle)


def _buzzer(random: Generator, length: int, rate: int) -> Floats:
    time, hz = np.arange(length) / rate, random.choice([50, 60, 100, 120, random.uniform(150, 450)])
    buzz = harmonics(hz * time, random.lognormal(0, 1, int(0.45 * rate / hz)))
    body = coloured_noise(random, rate // 100, rate) * np.exp(-np.arange(rate // 100) / 30)
    wave = convolve(buzz * gate(time, _presses(random), 0.01), body)[:length]
    return high_passed(wave, between(random, 300, 1500), rate)


def dishes(random: Generator, length: int, rate: int) -> Floats:
    """A few plates, cups and spoons that knock together. Each keeps its pitch, as no shard does."""
    mix = np.zeros(length, np.float32)
    for _ in range(random.integers(1, 4)):
        modes = int(random.integers(3, 14))
        hz = between(random, 600, 3500) * np.append(1, random.uniform(1.2, 6, modes - 1))
        rings = between(random, 0.06, 1.2) * random.uniform(0.3, 1, modes)
        timbre, contact = random.lognormal(0, 0.8, modes), clack(random, rate)
        start, gap = random.uniform(0, 1.5), between(random, 0.06, 0.7)
        for _ in range(random.integers(1, 9)):
            blow = struck(hz, timbre * random.lognormal(0, 0.6, modes), rings, rate, rate)
            add_at(blow, contact * gain(random, -8, 10), 0, rate)
            add_at(mix, blow * gain(random, -18, 0), start, rate)
            start += gap * random.lognormal(0, 0.6)
    return unit_power(mix)
