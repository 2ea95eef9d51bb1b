"""How clearly a pitch sounds, in steps of 50 ms. export/device_matching.py does it in a graph."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..audio.frontend import Floats, FrontEnd, power_spectra

FRONT_END = FrontEnd()  # templates are made for this rate, window and hop
STEP_FRAMES = 2
STEP_SECONDS = STEP_FRAMES * FRONT_END.frame_seconds
BIN_HZ = FRONT_END.rate / FRONT_END.window_samples
SILENT_POWER = 1e-13

NEIGHBOUR_BINS = 15  # a bin's contrast is its level above the mean level of these
CONTRAST_DB = (3.0, 12.0)  # from no peak to a clear one
SEARCH_BINS = (-1, 0, 1)  # around a pitch's own bin
# A peak that is this far out of tune counts in full. At twice the distance it does not count.
TOLERANCE_HZ, TOLERANCE_SHARE = 2.0, 0.009
# A pitch fades out as it falls below its own highest level of the last steps. So an echo does not
# fill the pauses of a rhythm.
FADE_STEPS, FADE_DB = 12, (-16.0, -2.0)
# A pitch's three bins against the loudest bin above `LOWEST_HZ`. This leaves out the weak partials
# that a horn or a voice has at most pitches.
PROMINENT_DB = (-34.0, -14.0)
LOWEST_HZ = 180
# Weights of a bin's magnitude and its neighbours'. Under a Hann window, the ratio of the two sums
# is exactly a lone tone's offset from the bin.
SLOPE_TAPS, SIZE_TAPS = (-2.0, 0.0, 2.0), (1.0, 2.0, 1.0)


class Peaks(NamedTuple):
    """What each bin of a recording holds. All are [steps, bins]."""

    level_db: Floats
    contrast_db: Floats
    hz: Floats  # of the tone that would give this bin and its two neighbours
    wide_db: Floats  # the level of those three bins together


def ramp(values: np.ndarray, ends: tuple[float, float]) -> Floats:
    """0 at the first end, 1 at the second, and a straight line between them."""
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def largest_near(values: np.ndarray, before: int, after: int, axis: int = 0) -> np.ndarray:
    """For each value, the largest from `before` places before it to `after` places after it."""
    padding = [(before, after) if one == axis else (0, 0) for one in range(values.ndim)]
    return sliding_window_view(np.pad(values, padding, "edge"), before + after + 1, axis).max(-1)


def peaks_of(samples: Floats) -> Peaks:
    padding = (FRONT_END.overlap_samples, -len(samples) % (STEP_FRAMES * FRONT_END.hop_samples))
    frames = power_spectra(np.pad(samples.astype(np.float32), padding), FRONT_END)
    power = frames.reshape(-1, STEP_FRAMES, frames.shape[1]).mean(axis=1) + SILENT_POWER
    level_db, bins = 10 * np.log10(power), np.arange(power.shape[1], dtype=np.float32)
    near = np.abs(bins[:, None] - bins) <= NEIGHBOUR_BINS // 2
    contrast_db = level_db - level_db @ (near / near.sum(axis=0)).astype(np.float32)
    magnitudes = sliding_window_view(np.pad(np.sqrt(power), ((0, 0), (1, 1))), 3, axis=1)
    slope, size = (magnitudes @ np.array(taps, np.float32) for taps in (SLOPE_TAPS, SIZE_TAPS))
    return Peaks(level_db, contrast_db, (bins + slope / size) * BIN_HZ, 20 * np.log10(size))


def own_bins(pitches_hz: np.ndarray) -> NDArray[np.int64]:
    return np.round(pitches_hz / BIN_HZ).astype(np.int64)


def search_bins(pitches_hz: np.ndarray) -> NDArray[np.int64]:
    """[3, pitches]: where each pitch is looked for."""
    return own_bins(pitches_hz) + np.array(SEARCH_BINS)[:, None]


def tolerance_hz(pitches_hz: np.ndarray) -> np.ndarray:
    return TOLERANCE_HZ + TOLERANCE_SHARE * pitches_hz


def presence(peaks: Peaks, pitches_hz: np.ndarray, highest_hz: float = FRONT_END.rate) -> Floats:
    """[steps, pitches]: 1 where a clear, prominent peak is in tune, and has not faded.

    Nothing above `highest_hz` is heard.
    """
    bins = search_bins(pitches_hz)
    in_tune = ramp(np.abs(peaks.hz[:, bins] - pitches_hz) / tolerance_hz(pitches_hz), (2, 1))
    own = own_bins(pitches_hz)
    around_db = peaks.level_db[:, own] - peaks.contrast_db[:, own]
    clear = (in_tune * ramp(peaks.level_db[:, bins] - around_db[:, None], CONTRAST_DB)).max(axis=1)
    level_db = peaks.wide_db[:, own]
    not_faded = ramp(level_db - largest_near(level_db, FADE_STEPS - 1, 0), FADE_DB)
    loudest_db = peaks.level_db[:, round(LOWEST_HZ / BIN_HZ) : round(highest_hz / BIN_HZ)].max(
        axis=1
    )
    prominent = ramp(level_db - loudest_db[:, None], PROMINENT_DB)
    return clear * not_faded * prominent * (pitches_hz <= highest_hz)
