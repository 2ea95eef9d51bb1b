"""A few synthesised sounds, played at their natural pace."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from ...model.audio import synthetic
from ...model.audio.frontend import Floats
from .base import Block, Source
from .pace import paced

RATE = 16_000
PAUSE_SECONDS = 4.0


def _time(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE)) / RATE


def siren(random: Generator) -> np.ndarray:
    """A yelp, with the echoes of a street."""
    t = _time(4)
    hz = 1150 - 400 * np.cos(2 * np.pi * 2 * t)
    yelp = synthetic.harmonics(np.cumsum(hz) / RATE, np.array([1, 0.05, 0.1]))
    return synthetic.in_room(yelp, synthetic.reverberation(random, RATE), 1)[: len(t)]


def knocks(random: Generator) -> np.ndarray:
    t = _time(0.19)
    modes = sum(np.sin(2 * np.pi * hz * t) * np.exp(-hz / 6 * t) for hz in (110, 190, 310, 520))
    tap = np.convolve(random.standard_normal(len(t)), np.hanning(12), "same") * np.exp(-120 * t)
    return np.concatenate([(modes + 0.5 * tap) * random.uniform(0.7, 1) for _ in range(5)])


def smoke_alarm(_: Generator) -> np.ndarray:
    """Three long beeps of a piezo disc, the standard signal to leave a building."""
    t = _time(2.5)
    return synthetic.harmonics(3150 * t, np.array([1, 0.05])) * (t % 1 < 0.5)


def clock_alarm(_: Generator) -> np.ndarray:
    t = _time(3)
    beeping = (t % 0.125 < 0.065) & (t % 1 < 0.5)
    return synthetic.harmonics(2048 * t, np.array([1, 0.4, 0.3])) * beeping


def tune(random: Generator) -> np.ndarray:
    return synthetic.music(random, 4 * RATE, RATE)


SOUNDS: dict[str, Callable[[Generator], np.ndarray]] = {
    "door_wood_knock": knocks,
    "smoke_alarm": smoke_alarm,
    "siren": siren,
    "clock_alarm": clock_alarm,
    "music": tune,
}


def demo_audio() -> Floats:
    random = np.random.default_rng(0)
    room = synthetic.reverberation(random, RATE)
    parts = [np.zeros(RATE)]
    for make in SOUNDS.values():
        sound = synthetic.in_room(make(random).astype(np.float32), room, 0.3)
        parts += [0.3 * sound / np.abs(sound).max(), np.zeros(int(PAUSE_SECONDS * RATE))]
    audio = np.concatenate(parts)
    return (audio + 5e-4 * synthetic.coloured_noise(random, len(audio), RATE)).astype(np.float32)


class Demo(Source):
    """The source of --demo. With `repeat` it plays its sounds again and again."""

    lossy = True

    def __init__(self, *, repeat: bool = False) -> None:
        super().__init__("demo")
        self._repeat = repeat

    def read(self) -> Iterator[Block]:
        once = [Block(demo_audio()[:, None], RATE)]
        return paced(itertools.cycle(once) if self._repeat else once)
