"""Electronic alarms, and the beeps that must not be taken for them."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import between, coloured_noise, gain, gate, one_of, tone, unit_power, wander

Spans = list[tuple[float, float]]  # when each beep starts and how long it lasts, in seconds


def _beeps(on: float, off: float, count: int, pause: float, total: float) -> Spans:
    """Groups of `count` beeps, with a further `pause` after each group, for `total` seconds."""
    groups = np.arange(0, total, count * (on + off) + pause)
    return [(first + beep * (on + off), on) for first in groups for beep in range(count)]


def _alarm_rhythm(random: Generator, kind: str, total: float) -> Spans:
    if kind == "three":  # the evacuation signal T3: three long beeps and a pause
        on = random.uniform(0.35, 0.7)
        return _beeps(on, random.uniform(0.2, 0.6), 3, random.uniform(0.5, 1.2), total)
    if kind == "pulses":
        period, duty = between(random, 0.13, 1.2), random.uniform(0.45, 0.9)
        return _beeps(period * duty, period * (1 - duty), 1, 0, total)
    if kind == "pairs":
        on = random.uniform(0.15, 0.5)
        pairs = _beeps(on, random.uniform(0.08, 0.3), 2, random.uniform(0.2, 0.8), total)
        second = on * random.choice([1, random.uniform(0.25, 1)])
        return [(start, second if count % 2 else on) for count, (start, _) in enumerate(pairs)]
    return [(0, total)]


def _piezo(random: Generator, hz: np.ndarray, rate: int) -> Floats:
    """A piezo disc's nearly pure tone."""
    overtones = [gain(random, -45, -6) for _ in range(3)]
    return tone(hz, np.array([1, *overtones]), rate)


def _horn(random: Generator, hz: np.ndarray, rate: int) -> Floats:
    """A tone that is rich in harmonics, often with one strong resonance."""
    numbers = np.arange(1, 41)
    amplitudes = random.lognormal(0, 0.6, 40) / numbers ** random.uniform(0, 1.4)
    if random.random() < 0.4:  # a square wave has no even harmonics
        amplitudes[1::2] *= gain(random, -35, -10)
    octaves = np.log2(numbers * hz.mean() / between(random, 1500, 4500))
    return tone(hz, amplitudes * (1 + gain(random, -5, 25) * np.exp(-4 * octaves**2)), rate)


def _as_recorded(random: Generator, wave: np.ndarray, rate: int) -> Floats:
    """A tone's level swings when anything moves in the room, and a loud one overloads."""
    swing_db = wander(random, len(wave), int(random.integers(2, 25))) * random.uniform(0, 4)
    wave = unit_power(wave * 10 ** (swing_db / 20))
    if random.random() < 0.3:  # the recording's own noise
        wave += coloured_noise(random, len(wave), rate) * gain(random, -45, -18)
    if random.random() < 0.25:  # the case rattles while it sounds
        wave += coloured_noise(random, len(wave), rate) * np.abs(wave) * gain(random, -40, -15)
    return unit_power(np.tanh(wave * random.uniform(0.2, 1))) if random.random() < 0.15 else wave


def smoke_alarm(random: Generator, length: int, rate: int) -> Floats:
    """Mostly a piezo near 3 kHz; else a fire alarm's horn, its rising whoop or its two tones."""
    time = np.arange(length) / rate
    kind = one_of(random, {"piezo": 56, "warble": 20, "horn": 24, "whoop": 7, "two tones": 3})
    rhythms = {"three": 39, "pulses": 35, "pairs": 8, "unbroken": 18}
    if kind == "whoop":
        period, low = between(random, 0.7, 4), random.uniform(300, 700)
        rise = (time / period % 1) ** random.uniform(0.7, 2)
        wave = _horn(random, low * (1 + random.uniform(0.8, 2.2) * rise), rate)
        spans = _beeps(period * (on := random.uniform(0.85, 1)), period * (1 - on), 1, 0, time[-1])
    elif kind == "two tones":
        high = (time * random.uniform(1, 4)) % 1 < 0.5
        hz = random.uniform(650, 900) * np.where(high, random.uniform(1.15, 1.3), 1)
        wave, spans = _horn(random, hz, rate), [(0, time[-1])]
    elif kind == "horn":
        for_bedrooms = random.random() < 0.5
        pitch = random.normal(520, 15) if for_bedrooms else between(random, 200, 1100)
        wave = _horn(random, pitch * (1 + 0.004 * wander(random, length, 300)), rate)
        rhythm = one_of(random, {"three": 9 if for_bedrooms else 1, "pulses": 1})
        spans = _alarm_rhythm(random, rhythm, time[-1])
    else:
        pitch = random.normal(3150, 230) if random.random() < 0.88 else random.uniform(2400, 4000)
        hz = pitch * (1 + random.uniform(0, 0.008) * wander(random, length, 8))
        if kind == "warble":
            cycle = time * between(random, 1.5, 30) % 1
            shape = [cycle, 1 - cycle, np.abs(2 * cycle - 1), cycle < 0.5][random.integers(4)]
            hz *= 1 + between(random, 0.03, 0.35) * (shape - 0.5)
            rhythms = {"three": 2, "pulses": 2, "unbroken": 6}
        spans = _alarm_rhythm(random, one_of(random, rhythms), time[-1])
        if random.random() < 0.4:  # each beep slides to its pitch as the disc starts to swing
            hz *= 1 + random.uniform(-0.06, 0.04) * (
                1 - gate(time, spans, random.uniform(0.01, 0.1))
            )
        if random.random() < 0.2:  # an unsteady pitch widens the tone into a narrow band of noise
            hz *= 1 + random.uniform(0.005, 0.03) * wander(random, length, 1500)
        wave = _piezo(random, hz, rate)
        if random.random() < 0.2:  # a rough drive puts side bands around the tone
            buzz = np.sin(2 * np.pi * between(random, 30, 600) * time)
            wave *= 1 + gain(random, -25, 0) * buzz
    return _as_recorded(random, wave * gate(time, spans, between(random, 0.0005, 0.02)), rate)


def _pitch_of_no_alarm(random: Generator) -> float:
    """The beepers in clocks and kitchens mostly sound near 2 or 4 kHz, or lower."""
    low, high = [(1900, 2300), (1900, 2550), (3900, 4500), (800, 1900)][random.integers(4)]
    return float(random.uniform(low, high))


def appliance_beep(random: Generator, length: int, rate: int) -> Floats:
    """An oven that is done, keys being pressed, or the brief beeps of a detector.

    Only a cadence tells a CO alarm or a low battery from other beeps, and the exported graph
    follows those itself. The network must just not take them for smoke.
    """
    time = np.arange(length) / rate
    kind = one_of(random, {"done": 40, "keys": 35, "four": 17, "chirp": 8})
    if kind == "four":  # T4: four short beeps and a long pause
        on, off = random.uniform(0.08, 0.12, 2)
        pitch = random.normal(3150, 230) if random.random() < 0.7 else random.normal(520, 15)
        spans = _beeps(on, off, 4, 99, time[-1])
    elif kind == "chirp":
        pitch, spans = random.normal(3150, 300), [(0, between(random, 0.02, 0.2))]
    elif kind == "done":
        pitch, on = _pitch_of_no_alarm(random), between(random, 0.1, 1)
        spans = _beeps(on, between(random, 0.1, 0.8), int(random.integers(1, 6)), 99, time[-1])
    else:
        pitch, on = between(random, 900, 4500), between(random, 0.03, 0.16)
        starts = np.cumsum(random.uniform(0.3, 1.6, random.integers(1, 5)))
        spans = [(start - starts[0], on) for start in starts]
    wave = (_horn if pitch < 800 else _piezo)(random, np.full(length, pitch), rate)
    return _as_recorded(random, wave * gate(time, spans, between(random, 0.0005, 0.01)), rate)


def clock_alarm(random: Generator, length: int, rate: int) -> Floats:
    """A digital alarm clock's quick groups of beeps."""
    time = np.arange(length) / rate
    on, off = random.uniform(0.045, 0.11, 2)
    spans = _beeps(on, off, random.choice([2, 3, 4, 4, 4]), random.uniform(0.2, 0.7), time[-1])
    # Some share a smoke alarm's pitch, and only their groups tell them from it.
    pitch = _pitch_of_no_alarm(random) if random.random() < 0.65 else random.uniform(2500, 3900)
    wave = _piezo(random, np.full(length, pitch), rate)
    return _as_recorded(random, wave * gate(time, spans, between(random, 0.0005, 0.005)), rate)


def siren(random: Generator, length: int, rate: int) -> Floats:
    """An emergency vehicle's wail, yelp or two notes."""
    time = np.arange(length) / rate
    kind = one_of(random, {"wail": 5, "yelp": 3, "two notes": 2})
    period = random.uniform(*{"wail": (1.5, 7), "yelp": (0.18, 0.5), "two notes": (0.9, 2.4)}[kind])
    cycle = (time / period + random.random()) % 1
    if kind == "two notes":
        hz = random.uniform(400, 800) * np.where(cycle < 0.5, random.uniform(1.2, 1.4), 1)
    else:
        height = np.sin(np.pi * cycle ** random.uniform(0.6, 1.2)) ** random.uniform(0.7, 2)
        hz = random.uniform(500, 800) * (1 + random.uniform(0.6, 1.4) * height)
    timbre = random.lognormal(0, 0.6, 8) / np.arange(1, 9) ** random.uniform(1, 3)
    return _as_recorded(random, tone(hz, timbre, rate), rate)
