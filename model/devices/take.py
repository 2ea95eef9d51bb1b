"""Finds a device in one take: when it sounds, and at which pitches."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..audio.frontend import Floats
from .peaks import BIN_HZ, LOWEST_HZ, STEP_SECONDS, Peaks, largest_near, ramp, tolerance_hz

PITCH_RANGE_HZ = (LOWEST_HZ, 7_600)
PEAK_CONTRAST_DB = 6.0
ABOVE_ROOM_DB = 12.0
USEFUL_DB = (-50.0, -10.0)  # against the loudest peak: from no weight to a full one
USEFUL_CONTRAST_DB = (4.0, 14.0)  # likewise

# A machine keeps to exact pitches, where a voice wanders. So a peak is steady if the peaks around
# its pitch, anywhere in the take, mostly lie at that very pitch.
EXACT_HZ, EXACT_SHARE = 1.5, 0.002
AROUND_HZ, AROUND_SHARE = 12.0, 0.02
STEADY_STEPS, STEADY_PART = 9, 0.4  # so many peaks, with this part of the power around them
BEEP_CONTRAST_DB, BEEP_PART = 22.0, 0.85  # fewer will do if they are this pure
# A chirp is too short to be exact. It counts if it is high, and holds nearly all the power that
# lies within these steps.
CHIRP_HZ, CHIRP_STEPS, CHIRP_BINS, CHIRP_PART = 1_500, 13, 7, 0.8

SOUNDING_SHARE = 0.15  # of the most steady pitch that any step holds
PAUSE_STEPS = round(2.0 / STEP_SECONDS)  # a longer pause parts two sounds
PRELUDE_SHARE = 0.25  # of a sound's main burst; smaller ones before it are a voice or a cough
ATTACK_STEPS = 4  # a struck note can take this long to settle
LONGEST_STEPS = round(6.0 / STEP_SECONDS)

MAX_PITCHES = 16
UNSTEADY_WEIGHT = 0.4  # of the other peaks within the sound, such as the quick notes of a tune
EARLY_STEPS = round(1.5 / STEP_SECONDS)  # a peak this late has half the weight
LEAST_PITCH_SHARE = 0.04  # of the weight of the main pitch


class SteadySound(NamedTuple):
    """The sound in a take that has the most steady pitch."""

    steps: slice
    pitches_hz: np.ndarray
    peak_share: float  # of its power, the share in peaks
    steady_share: float  # of that, the share in steady ones


def room_db(levels_db: Floats) -> Floats:
    """For [steps, columns], the level of each column while the room is quiet."""
    return np.percentile(levels_db, 10, axis=0)


def find_sound(peaks: Peaks, *, force: bool = False) -> SteadySound | None:
    """None if no pitch is steady. With `force`, any peak will do."""
    level_db, room = peaks.level_db, room_db(peaks.level_db)
    power = np.maximum(10 ** (level_db / 10) - 10 ** (room / 10), 0)
    power[:, : round(PITCH_RANGE_HZ[0] / BIN_HZ)] = 0
    tops: NDArray[np.bool_] = level_db == largest_near(level_db, 1, 1, axis=1)
    tops &= level_db >= room + ABOVE_ROOM_DB
    tops &= peaks.contrast_db >= PEAK_CONTRAST_DB
    tops &= (peaks.hz >= PITCH_RANGE_HZ[0]) & (peaks.hz <= PITCH_RANGE_HZ[1])
    tops &= level_db > level_db[tops].max(initial=-np.inf) + USEFUL_DB[0]
    steady = tops & _chirps(power)
    steady[tops] |= _steady(peaks.hz[tops], power[tops], peaks.contrast_db[tops])
    if force and not steady.any():
        steady = tops
    if not steady.any():
        return None
    weights = tops * ramp(level_db - level_db[steady].max(), USEFUL_DB)
    weights *= ramp(peaks.contrast_db, USEFUL_CONTRAST_DB)
    steps = _main_sound((steady * weights).sum(axis=1))
    hz, power, weights = peaks.hz[steps], power[steps], weights[steps]
    tops, steady = tops[steps], steady[steps]
    # The beginning matters most, since it decides how soon the device is known.
    weights /= 1 + np.arange(len(weights))[:, None] / EARLY_STEPS
    weights[~steady] *= UNSTEADY_WEIGHT
    return SteadySound(
        steps,
        _main_pitches(hz[weights > 0], weights[weights > 0]),
        peak_share=power[largest_near(tops, 1, 1, axis=1)].sum() / power.sum(),
        steady_share=power[steady].sum() / power[tops].sum(),
    )


def _steady(hz: Floats, power: Floats, contrast_db: Floats) -> NDArray[np.bool_]:
    """Which of these peaks keep to an exact pitch."""
    order = np.argsort(hz)
    totals = np.r_[0, np.cumsum(power[order], dtype=float)]

    def within(reach_hz: Floats) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.searchsorted(hz[order], [hz - reach_hz, hz + reach_hz])
        return high - low, totals[high] - totals[low]

    count, exact = within(EXACT_HZ + EXACT_SHARE * hz)
    part = exact / within(AROUND_HZ + AROUND_SHARE * hz)[1]
    beep = (contrast_db >= BEEP_CONTRAST_DB) & (part >= BEEP_PART)
    return beep | ((count >= STEADY_STEPS) & (part >= STEADY_PART))


def _chirps(power: Floats) -> NDArray[np.bool_]:
    """Which of the cells [steps, bins] lie in a chirp."""
    padded = np.pad(power, ((CHIRP_STEPS // 2,) * 2, (CHIRP_BINS // 2,) * 2))
    lasting = sliding_window_view(padded, CHIRP_STEPS, axis=0).sum(axis=-1)
    near = sliding_window_view(lasting, CHIRP_BINS, axis=1).sum(axis=-1)
    high = np.arange(power.shape[1]) * BIN_HZ >= CHIRP_HZ
    return high & (near > CHIRP_PART * lasting.sum(axis=1, keepdims=True))


def _main_sound(steady: np.ndarray) -> slice:
    """The steps of the sound that has the most of `steady` [steps]."""

    def parted(steps: np.ndarray, pause: int) -> tuple[list[np.ndarray], np.ndarray]:
        parts = np.split(steps, np.flatnonzero(np.diff(steps) > pause) + 1)
        return parts, np.array([steady[part].sum() for part in parts])

    sounds, sizes = parted(np.flatnonzero(steady >= SOUNDING_SHARE * steady.max()), PAUSE_STEPS)
    bursts, sizes = parted(sounds[sizes.argmax()], ATTACK_STEPS)
    first = bursts[np.argmax(sizes >= PRELUDE_SHARE * sizes.max())][0]
    return slice(max(0, first - ATTACK_STEPS), min(bursts[-1][-1] + 1, first + LONGEST_STEPS))


def _main_pitches(hz: Floats, weights: np.ndarray) -> np.ndarray:
    """Groups the peaks by pitch, the heaviest group first."""
    pitches: list[float] = []
    heaviest, grid_hz = 0.0, 5
    while len(hz) and len(pitches) < MAX_PITCHES:
        totals = np.bincount(np.round(hz / grid_hz).astype(int), weights)
        centre = grid_hz * np.convolve(totals, [1, 2, 1])[1:-1].argmax(axis=0, keepdims=True)
        near = np.abs(hz - centre) <= 2 * (grid_hz + tolerance_hz(centre))
        heaviest = max(heaviest, weights[near].sum())
        if weights[near].sum() >= LEAST_PITCH_SHARE * heaviest:
            pitches.append(float(np.average(hz[near], weights=weights[near])))
        hz, weights = hz[~near], weights[~near]
    return np.round(pitches, 1)
