"""How loud each decision's audio is, and whether it holds little but low pitches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats, FrontEnd, band_edges_hz, decibels

RUMBLE_HZ, RUMBLE_SHARE = 250.0, 0.9  # a rumble has this share of its power below this pitch


class Loudness(NamedTuple):
    """Of each decision in one source's step."""

    levels_db: list[float]  # of its loudest frame
    rumbles: list[bool]


def measure_loudness(frames: Floats, decisions: int, front_end: FrontEnd) -> list[Loudness]:
    """Takes a batch's [sources, frames, columns], which begin with the mel bands."""
    sums = frames[..., : front_end.mels] @ _band_weights(front_end)
    by_decision = sums.reshape(len(frames), decisions, -1, 2)
    levels_db = decibels(np.maximum.reduce(by_decision[..., 0], axis=2))
    rumbles = np.add.reduce(by_decision[..., 1], axis=2) > 0
    return list(map(Loudness, levels_db.tolist(), rumbles.tolist()))


@cache
def _band_weights(front_end: FrontEnd) -> Floats:
    """[mels, 2]: for the whole power, and for what the low bands hold beyond a rumble's share."""
    is_low = band_edges_hz(front_end)[1:-1] < RUMBLE_HZ
    return np.stack([np.ones(front_end.mels), is_low - RUMBLE_SHARE], axis=1).astype(np.float32)
