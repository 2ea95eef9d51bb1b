"""Finds a device in one take: when it sounds, and at which pitches."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..audio.frontend import Floats
from .peaks import BIN_HZ, STEP_SECONDS, Peaks, largest_near, ramp, tolerance_hz

Cells = NDArray[np.bool_]  # [steps, bins]

PITCH_RANGE_HZ = (180, 7_600)
PEAK_CONTRAST_DB = 6.0
ABOVE_ROOM_DB = 12.0
USEFUL_DB = (-50.0, -10.0)  # against the loudest peak: from no use to a full weight
DRIFT_HZ, DRIFT_SHARE = 1.5, 0.002  # a steady pitch moves less than this in a step
STEADY_STEPS = 5  # a voice seldom holds a pitch for so long
# A shorter tone counts as steady if it is this high, and this share of all that is heard.
BEEP_HZ, BEEP_SHARE = 1_200, 0.25
UNSTEADY_WEIGHT = 0.4  # of the other peaks within the sound, such as the quick notes of a tune
SOUNDING_SHARE = 0.15  # of the most steady pitch that any step holds
PAUSE_STEPS = round(2.0 / STEP_SECONDS)  # a longer pause parts two sounds
LONGEST_STEPS = round(6.0 / STEP_SECONDS)
ATTACK_STEPS = 4  # a struck note can take this long to settle
MAX_PITCHES = 16
LEAST_PITCH_SHARE = 0.04  # of the weight of the main pitch


class FoundSound(NamedTuple):
    """The sound in a take that has the most steady pitch."""

    steps: slice
    pitches_hz: np.ndarray
    steady_share: float  # of its power


def room_db(levels_db: Floats) -> Floats:
    """For [steps, columns], the level of each column while the room is quiet."""
    return np.percentile(levels_db, 10, axis=0)


def find_sound(peaks: Peaks, *, force: bool = False) -> FoundSound | None:
    """None if no pitch is steady. With `force`, any peak will do."""
    level_db, room = peaks.level_db, room_db(peaks.level_db)
    power = np.maximum(10 ** (level_db / 10) - 10 ** (room / 10), 0)
    power[:, : round(PITCH_RANGE_HZ[0] / BIN_HZ)] = 0
    clear = (peaks.contrast_db >= PEAK_CONTRAST_DB) & (level_db >= room + ABOVE_ROOM_DB)
    clear &= (peaks.hz >= PITCH_RANGE_HZ[0]) & (peaks.hz <= PITCH_RANGE_HZ[1])
    tops = clear & (level_db == largest_near(level_db, 1, 1, axis=1))
    beeps = (peaks.hz >= BEEP_HZ) & (power >= BEEP_SHARE * power.sum(axis=1, keepdims=True))
    steady = tops & (_held(peaks.hz, clear) | beeps)
    if force and not steady.any():
        steady = tops
    if not steady.any():
        return None
    steps = _main_sound((steady * ramp(level_db - level_db[steady].max(), USEFUL_DB)).sum(axis=1))
    steady, level_db, power = steady[steps], level_db[steps], power[steps]
    weights = tops[steps] * ramp(level_db - level_db[steady].max(), USEFUL_DB)
    weights *= np.where(steady, 1, UNSTEADY_WEIGHT) * ramp(peaks.contrast_db[steps], (4, 14))
    # The beginning matters most, since it decides how soon the device is known.
    weights /= 1 + np.arange(len(weights))[:, None] * STEP_SECONDS / 1.5
    steady_power = (power * largest_near(steady, 2, 2, axis=1)).sum()
    pitches_hz = _main_pitches(peaks.hz[steps][weights > 0], weights[weights > 0])
    return FoundSound(steps, pitches_hz, float(steady_power / power.sum()))


def _held(hz: Floats, clear: Cells) -> Cells:
    """The cells that lie in a run of `STEADY_STEPS` at one pitch."""
    still = np.abs(np.diff(hz, axis=0)) <= DRIFT_HZ + DRIFT_SHARE * hz[1:]
    still = np.pad(still & clear[1:] & clear[:-1], ((0, STEADY_STEPS - 1), (0, 0)))
    run_begins = sliding_window_view(still, STEADY_STEPS - 1, axis=0).all(axis=-1)
    return largest_near(run_begins, STEADY_STEPS - 1, 0)


def _main_sound(steady_by_step: np.ndarray) -> slice:
    sounding = np.flatnonzero(steady_by_step >= SOUNDING_SHARE * steady_by_step.max())
    sounds = np.split(sounding, np.flatnonzero(np.diff(sounding) > PAUSE_STEPS) + 1)
    steps = max(sounds, key=lambda one: steady_by_step[one].sum())
    return slice(max(0, steps[0] - ATTACK_STEPS), min(steps[-1] + 1, steps[0] + LONGEST_STEPS))


def _main_pitches(hz: Floats, weights: np.ndarray) -> np.ndarray:
    """Groups the peaks by pitch, the heaviest group first."""
    pitches: list[float] = []
    heaviest, grid_hz = 0.0, 5
    while len(hz) and len(pitches) < MAX_PITCHES:
        totals = np.bincount(np.round(hz / grid_hz).astype(int), weights)
        centre = grid_hz * np.convolve(totals, [1, 2, 1])[1:-1].argmax(keepdims=True)
        near = np.abs(hz - centre) <= 2 * (grid_hz + tolerance_hz(centre))
        heaviest = max(heaviest, weights[near].sum())
        if weights[near].sum() >= LEAST_PITCH_SHARE * heaviest:
            pitches.append(float(np.average(hz[near], weights=weights[near])))
        hz, weights = hz[~near], weights[~near]
    return np.round(pitches, 1)
