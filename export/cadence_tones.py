"""How clearly an alarm's tone sounds at each usual pitch, from the mel bands.

A tone lies in two neighbouring bands, so the sums are over such pairs.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..model.audio.frontend import FrontEnd, band_edges_hz
from .cadence_patterns import STEP_SECONDS
from .graph import Builder

PIEZO_HZ = (2_500, 4_500)
LOW_PITCHES_HZ = np.geomspace(462, 580, 8)  # 520 Hz, within 10%
LOW_HARMONICS, LOW_HARMONICS_NEEDED = (1, 3, 5), 2.25  # it is a square wave
TONE_DISTANCE, TONE_DB = 3, (5, 13)  # a tone stands above the pairs this far to either side
# A camera's audio is empty above 3.4 or 4 kHz, where any noise just below would stand out. So from
# this pitch on, the side above counts as at least this share of a pair's own power.
EDGE_HZ, LEAST_ABOVE = 2_900, 0.1
PURE_BANDS, PURE_DB = 6, (13, 19)  # a chirp stands above the mean of this many bands on each side
CHIRP_ZONES = 4  # the parts of `PIEZO_HZ` whose chirps are told apart
FADE_STEPS, FADE_SHARE = 20, (0.05, 0.5)  # of a tone's recent highest power; an echo has less
SILENT_POWER = 1e-13


class ToneChannels(NamedTuple):
    """The indices of each kind of channel."""

    piezo: list[int]  # one for each pair of bands
    low: list[int]  # one for each of `LOW_PITCHES_HZ`
    muffled: list[int]  # their fundamentals alone, which is all that comes through a door
    pure: list[int]  # one for each zone; a lone chirp is little evidence, so these ask for more

    @property
    def total(self) -> int:
        return sum(map(len, self))


def tone_presence(builder: Builder, front_end: FrontEnd) -> tuple[str, ToneChannels]:
    """[sources, 1, steps, channels], from 0 to 1."""
    centres_hz = band_edges_hz(front_end)[1:-1]
    pairs_hz = (centres_hz[:-1] + centres_hz[1:]) / 2
    piezo = np.flatnonzero((pairs_hz > PIEZO_HZ[0]) & (pairs_hz < PIEZO_HZ[1]))
    low = np.abs(np.outer(LOW_PITCHES_HZ, LOW_HARMONICS)[..., None] - pairs_hz).argmin(axis=2)
    tones = np.union1d(piezo, low)
    column = np.eye(len(tones) + len(piezo))
    mixes = [
        column[np.searchsorted(tones, piezo)],
        column[np.searchsorted(tones, low)].sum(axis=1) / LOW_HARMONICS_NEEDED,
        column[np.searchsorted(tones, np.unique(low[:, 0]))],
        np.array([zone.sum(axis=0) for zone in np.array_split(column[len(tones) :], CHIRP_ZONES)]),
    ]
    ends = np.cumsum([0, *map(len, mixes)])
    channels = ToneChannels(*([*range(*span)] for span in itertools.pairwise(ends)))
    heard = _pair_presence(builder, front_end, tones, piezo)
    return builder.ramp(builder.op("MatMul", heard, np.vstack(mixes).T), (0, 1)), channels


def _pair_presence(
    builder: Builder, front_end: FrontEnd, tones: np.ndarray, pure: np.ndarray
) -> str:
    """[sources, 1, steps, tones + pure]: 1 where a pair stands out, and has not faded."""
    op, band = builder.op, np.eye(front_end.mels)
    pairs = band[:-1] + band[1:]
    sides = np.r_[-PURE_BANDS:0, 2 : 2 + PURE_BANDS]
    own = pairs[np.r_[tones, pure]]
    around = band[pure[:, None] + sides].sum(axis=1) / PURE_BANDS
    below = np.vstack([pairs[tones - TONE_DISTANCE], around])
    least = LEAST_ABOVE * pairs[tones] * (band_edges_hz(front_end)[tones + 1, None] > EDGE_HZ)
    above = np.vstack([pairs[tones + TONE_DISTANCE] + least, around])
    sums = np.vstack([own, below, above])
    contrast_db = np.kron([1, -0.5, -0.5], np.eye(len(own))) * 10 / math.log(10)
    faint_db, clear_db = np.array([TONE_DB] * len(tones) + [PURE_DB] * len(pure), float).T

    step = [round(STEP_SECONDS / front_end.frame_seconds), 1]
    mel = op("AveragePool", op("Unsqueeze", "mel", [1]), kernel_shape=step, strides=step)
    mel = op("Add", mel, SILENT_POWER)
    clear = op(
        "MatMul", op("Log", op("MatMul", mel, sums.T)), contrast_db.T / (clear_db - faint_db)
    )
    clear = builder.ramp(op("Sub", clear, faint_db / (clear_db - faint_db)), (0, 1))
    # Only a tone counts toward the recent highest power, so a shout does not make one seem faded.
    power = op("Mul", op("MatMul", mel, own.T), clear)
    power = op("Add", power, SILENT_POWER)
    past = [1, FADE_STEPS - 1, len(contrast_db)]
    recent = builder.after_past(power, builder.prefix + "powers", past, 2)
    highest = op("MaxPool", recent, kernel_shape=[FADE_STEPS, 1])
    return op("Mul", clear, builder.ramp(op("Div", power, highest), FADE_SHARE))
