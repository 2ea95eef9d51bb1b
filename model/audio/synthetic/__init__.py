"""Made-up sound, for the variety that recordings lack."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..frontend import Floats
from .alarms import appliance_beep, clock_alarm, siren, smoke_alarm
from .bells import dishes, doorbell
from .faults import microphone_fault
from .melodies import music, ringtone
from .outdoors import airplane, crickets, fireworks, gun_shot, helicopter, wind
from .parts import coloured_noise, gain, harmonics, unit_power
from .people import clapping, whistling
from .rooms import convolve, in_room, restless_noise, reverberation, steady_noise

__all__ = [
    "SOUNDS",
    "Maker",
    "coloured_noise",
    "convolve",
    "gain",
    "harmonics",
    "in_room",
    "music",
    "restless_noise",
    "reverberation",
    "steady_noise",
    "trial_signal",
    "unit_power",
]

Maker = Callable[[Generator, int, int], Floats]  # takes a length in samples, and a rate

# What a preset can ask for under [data.synthetic]. Each is learned under its name.
SOUNDS: dict[str, Maker] = {
    maker.__name__: maker
    for maker in (
        airplane,
        appliance_beep,
        clapping,
        clock_alarm,
        crickets,
        dishes,
        doorbell,
        fireworks,
        gun_shot,
        helicopter,
        microphone_fault,
        ringtone,
        siren,
        smoke_alarm,
        whistling,
        wind,
    )
}


def trial_signal(seed: int, length: int, rate: int) -> Floats:
    """Noise, music and silence in turn, for holding two implementations equal."""
    random = np.random.default_rng(seed)
    samples = 0.003 * steady_noise(random, length, rate)
    samples[length // 4 :] += 0.1 * music(random, length - length // 4, rate)
    samples[length * 3 // 4 : length * 7 // 8] = 0
    return samples
