"""Sounds from outside of which there are few recordings: bangs, aircraft, wind and crickets."""

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .parts import add_at, between, clack, gain, tone, unit_power, wander

FRAME_SAMPLES = 512  # of the short spectra that `_shaped_noise` joins


def _low_noise(random: Generator, corner_hz: float, length: int, rate: int) -> Floats:
    """Noise that falls away above `corner_hz`."""
    shape = 1 / (1 + (np.fft.rfftfreq(length, 1 / rate) / corner_hz) ** random.uniform(1, 2.5))
    return unit_power(np.fft.irfft(np.fft.rfft(random.normal(size=length)) * shape, length))


def _bang(random: Generator, rate: int, *, boom_seconds: float) -> Floats:
    """A crack, a duller blast, and the rumble that the surroundings send back."""
    time = np.arange(2 * rate) / rate
    bang = np.zeros(len(time), np.float32)
    for corner_hz, seconds, level in (
        (between(random, 1500, 8000), between(random, 0.005, 0.05), 1),
        (between(random, 200, 2000), between(random, 0.02, 0.12), gain(random, -6, 8)),
        (between(random, 150, 1500), boom_seconds, gain(random, -24, -6)),
    ):
        bang += _low_noise(random, corner_hz, len(time), rate) * np.exp(-time / seconds) * level
    return unit_power(bang)


def gun_shot(random: Generator, length: int, rate: int) -> Floats:
    """Single shots or an automatic burst, often loud enough to overload the microphone."""
    mix, start = np.zeros(length, np.float32), 0.0
    shot = _bang(random, rate, boom_seconds=between(random, 0.1, 0.5))
    automatic = random.random() < 0.45
    gap = between(random, 0.04, 0.16) if automatic else between(random, 0.25, 1.5)
    for _ in range(random.integers(3, 20) if automatic else random.integers(1, 5)):
        add_at(mix, shot * gain(random, -3, 0), start, rate)
        start += gap * random.lognormal(0, 0.03 if automatic else 0.3)
    if not automatic and random.random() < 0.4:  # the action is worked, or a case falls
        for moment in random.uniform(0.3, 1.2, random.integers(1, 4)):
            add_at(mix, clack(random, rate) * gain(random, -10, 6), moment, rate)
    return unit_power(np.tanh(mix / np.abs(mix).max() * between(random, 0.5, 8)))


def fireworks(random: Generator, length: int, rate: int) -> Floats:
    """Bangs of many sizes at uneven times, with crackling and now and then a whistle."""
    mix = np.zeros(length, np.float32)
    bangs = [_bang(random, rate, boom_seconds=between(random, 0.15, 0.7)) for _ in range(4)]
    for start in random.uniform(0, length / rate, random.integers(4, 18)):
        add_at(mix, bangs[random.integers(4)] * gain(random, -22, 0), start, rate)
    for start in random.uniform(0, length / rate, random.integers(3)):
        spark, level = clack(random, rate)[: rate // 100], gain(random, -12, 6)
        for moment in start + random.gamma(2, 0.3, random.integers(20, 150)):
            add_at(mix, spark * level * gain(random, -15, 0), moment, rate)
    if random.random() < 0.25:
        hz = between(random, 2000, 5000) * np.linspace(1, random.uniform(0.4, 0.8), rate)
        whistle = tone(hz * (1 + 0.01 * wander(random, rate, 200)), np.array([1, 0.2]), rate)
        add_at(mix, whistle * np.hanning(rate) * gain(random, -18, 0), random.uniform(0, 3), rate)
    return unit_power(mix)


def helicopter(random: Generator, length: int, rate: int) -> Floats:
    """Blades that slap 10 to 28 times a second, over an engine's roar and whine."""
    time = np.arange(length) / rate
    speed = 1 + random.uniform(0, 0.02) * wander(random, length, 2)
    turns = np.cumsum(between(random, 10, 28) * speed) / rate
    slaps = np.exp(-(turns % 1) / random.uniform(0.1, 0.4))
    mix = _low_noise(random, between(random, 100, 2000), length, rate) * slaps
    mix += _low_noise(random, between(random, 200, 2500), length, rate) * gain(random, -22, -4)
    mix += tone(between(random, 50, 130) * speed, random.lognormal(0, 0.6, 8), rate) * gain(
        random, -40, -20
    )
    mix += np.sin(2 * np.pi * between(random, 2000, 7000) * time) * gain(random, -60, -28)
    return unit_power(mix * 10 ** (wander(random, length, 4) * random.uniform(0, 4) / 20))


def crickets(random: Generator, length: int, rate: int) -> Floats:
    """A few crickets near a smoke alarm's pitch. Unlike a beep, a chirp is a train of pulses."""
    time, pitch = np.arange(length) / rate, between(random, 2200, 5200)
    mix = np.zeros(length, np.float32)
    for _ in range(random.choice([1, 1, 2, 3, 6])):
        pulse = time * between(random, 22, 70) % 1
        pulses = np.sin(np.pi * np.minimum(pulse / random.uniform(0.5, 0.9), 1))
        pace = between(random, 1, 5) * (1 + 0.08 * wander(random, length, 12))
        chirp = (np.cumsum(pace) / rate + random.random()) % 1
        trills = random.random() < 0.25
        chirps = 1 if trills else np.sin(np.pi * np.minimum(chirp / random.uniform(0.2, 0.6), 1))
        # The wing slows as it closes, so each pulse falls in pitch.
        hz = pitch * random.lognormal(0, 0.06) * (1 - random.uniform(0.02, 0.15) * pulse)
        wing = tone(hz, np.array([1, gain(random, -45, -20)]), rate)
        mix += wing * pulses * np.sqrt(np.abs(chirps)) * gain(random, -18, 0)
    night = _low_noise(random, between(random, 100, 3000), length, rate)
    return unit_power(unit_power(mix) + night * gain(random, -35, -5))


def _shaped_noise(random: Generator, gains: np.ndarray, length: int) -> Floats:
    """Noise whose spectrum follows `gains` [frames, bins], with half a frame between frames."""
    spectra = gains * (random.normal(size=gains.shape) + 1j * random.normal(size=gains.shape))
    frames = np.fft.irfft(spectra) * np.sqrt(np.hanning(FRAME_SAMPLES))
    first, second = np.split(frames, 2, axis=1)
    return unit_power((first[1:] + second[:-1]).ravel()[:length])


def _grid(length: int, rate: int) -> tuple[int, np.ndarray]:
    """How many frames `_shaped_noise` needs, and the frequency of each of their bins."""
    return 2 * length // FRAME_SAMPLES + 2, np.fft.rfftfreq(FRAME_SAMPLES, 1 / rate) + 1


def airplane(random: Generator, length: int, rate: int) -> Floats:
    """A jet that passes. The echo from the ground lays a slowly moving comb over its roar."""
    frames, hz = _grid(length, rate)
    roar = 1 / (1 + (hz / between(random, 200, 1500)) ** random.uniform(1.5, 4))
    delay = between(random, 0.002, 0.009) * np.geomspace(1, between(random, 0.5, 2), frames)
    comb = 1 + random.uniform(0.2, 0.7) * np.cos(2 * np.pi * delay[:, None] * hz)
    # The air is never still, so the high bands flutter more than the low ones.
    flutter_db = wander(random, frames, int(random.integers(15, 60)))[:, None] * np.sqrt(hz / 400)
    swell_db = wander(random, frames, 2)[:, None] * 4
    mix = _shaped_noise(random, roar * comb * 10 ** ((flutter_db + swell_db) / 20), length)
    if random.random() < 0.5:
        pitch = between(random, 1200, 5000) * np.geomspace(1, random.uniform(0.65, 1), length)
        whine = tone(pitch * (1 + 0.004 * wander(random, length, 600)), np.array([1, 0.3]), rate)
        mix += whine * gain(random, -40, -16)
    return unit_power(mix)


def wind(random: Generator, length: int, rate: int) -> Floats:
    """Gusts that howl: a few resonances, which grow louder and higher together."""
    frames, hz = _grid(length, rate)
    gust = np.convolve(
        wander(random, frames + 30, int(random.integers(2, 8))), np.hanning(31) / 15, "valid"
    )
    octaves = np.log2(hz / between(random, 200, 700)) - gust[:, None] * random.uniform(0.08, 0.35)
    gains = 1 / (1 + 2 ** (random.uniform(1.5, 3.5) * (octaves - random.uniform(0, 1.5))))
    for centre in (0, *random.uniform(0.4, 2, random.integers(4))):
        peak = np.exp(-np.square((octaves - centre) / random.uniform(0.04, 0.25)))
        gains *= 1 + peak * gain(random, 0, 18)
    return _shaped_noise(random, gains * 10 ** (gust[:, None] * random.uniform(2, 7) / 20), length)
