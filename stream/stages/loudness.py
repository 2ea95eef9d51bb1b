"""How loud each decision's audio is, and whether it holds little but low pitches."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats, FrontEnd, band_edges_hz

RUMBLE_HZ, RUMBLE_SHARE = 250.0, 0.9  # a rumble has this share of its power below this pitch


class Loudness(NamedTuple):
    """Of each decision in one source's step."""

    levels_db: list[float]  # of its loudest frame
    rumbles: list[bool]


def measure_loudness(frames: Floats, decisions: int, front_end: FrontEnd) -> list[Loudness]:
    """Takes a batch's [sources, frames, columns], which begin with the mel bands."""
    bands = frames[..., : front_end.mels].reshape(-1, front_end.mels)
    sums = _band_weights(front_end).dot(bands.T).reshape(2, len(frames), decisions, -1)
    # After a sleep, each new NumPy routine costs more than all of this does on lists.
    return [
        Loudness(
            [10 * math.log10(max(1e-12, *one)) for one in powers], [sum(one) > 0 for one in lows]
        )
        for powers, lows in zip(*sums.tolist(), strict=True)
    ]


@cache
def _band_weights(front_end: FrontEnd) -> Floats:
    """[2, mels]: for the whole power, and for what the low bands hold beyond a rumble's share."""
    is_low = band_edges_hz(front_end)[1:-1] < RUMBLE_HZ
    return np.stack([np.ones(front_end.mels), is_low - RUMBLE_SHARE]).astype(np.float32)
