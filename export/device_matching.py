"""Matches devices' templates in a graph. model/devices/ has the same sums in NumPy.

A template needs only a few bins of the spectrum. They are gathered first, with time as the last
axis, so that the cost grows with the number of pitches and no faster.
"""

import math

import numpy as np

from ..model.devices import Template, peaks
from ..model.devices.template import PATTERN_STEPS
from .graph import Builder, in_blocks

THRESHOLD_WIDTH = 0.01  # a match climbs from 0 to 1 over this much, from its threshold on
DB = 20 / math.log(10)  # in one unit of a magnitude's natural logarithm


def pattern_matches(builder: Builder, templates: list[Template], mels: int) -> str:
    """[sources, patterns, 1, steps]: 1 where one matches. Each template's attack comes first."""
    op = builder.op
    pitches_hz = np.unique(np.concatenate([template.pitches_hz for template in templates]))
    # A row is one pitch of one pattern. Row 0 has no weight, and fills every list up.
    row_pitches, row_weights = [0], [np.zeros(PATTERN_STEPS, np.float32)]
    pattern_rows, thresholds = [], []
    for template in templates:
        for pattern in (template.attack, *template.patterns):
            weights = pattern.matrix().T
            used = np.flatnonzero(weights.any(axis=1))
            pattern_rows.append(np.arange(len(row_pitches), len(row_pitches) + len(used)))
            row_pitches += np.searchsorted(pitches_hz, template.pitches_hz)[used].tolist()
            row_weights += [*weights[used]]
            thresholds.append(pattern.threshold)
    filling, most = in_blocks(len(row_pitches)) - len(row_pitches), max(map(len, pattern_rows))
    kernels = np.pad(row_weights, ((0, filling), (0, 0)))[:, None, None]
    summands = np.array([np.pad(rows, (0, most - len(rows))) for rows in pattern_rows]).T

    past = [len(pitches_hz), 1, PATTERN_STEPS - 1]
    heard = _presence(builder, pitches_hz, mels)
    recent = builder.after_past(heard, builder.prefix + "presence", past, 3)
    rows = op("Gather", recent, row_pitches + [0] * filling, axis=1)
    rows = op("Conv", rows, kernels, group=len(kernels))
    sums = op("ReduceSum", op("Gather", rows, summands, axis=1), [1], keepdims=0)
    return builder.ramp(op("Sub", sums, np.reshape(thresholds, (-1, 1, 1))), (0, THRESHOLD_WIDTH))


def _presence(builder: Builder, pitches_hz: np.ndarray, mels: int) -> str:
    """`peaks.presence` as [sources, pitches, 1, steps]."""
    op, step, reach = builder.op, [peaks.STEP_FRAMES, 1], peaks.NEIGHBOUR_BINS // 2
    first = round(peaks.LOWEST_HZ / peaks.BIN_HZ) - reach  # the lowest bin that a pitch needs
    own, searched = peaks.own_bins(pitches_hz), peaks.search_bins(pitches_hz)

    def decibel_ramp(logarithm: str, ends_db: tuple[float, float]) -> str:
        return builder.ramp(logarithm, (ends_db[0] / DB, ends_db[1] / DB))

    def by_bin(spectrum: str) -> str:
        return op("Transpose", spectrum, perm=[0, 3, 1, 2])  # [sources, bins, 1, steps]

    frames = op("Unsqueeze", builder.slice("mel", 2, mels + first), [1])
    power = op("AveragePool", frames, kernel_shape=step, strides=step)
    magnitude = op("Sqrt", op("Add", power, peaks.SILENT_POWER))
    around = op("AveragePool", op("Log", magnitude), kernel_shape=[1, peaks.NEIGHBOUR_BINS])

    # These are [sources, 3, pitches, 1, steps], for the three bins in which a pitch is looked for.
    bins = by_bin(magnitude)
    below, middle, above = (op("Gather", bins, searched - first + n, axis=1) for n in (-1, 0, 1))
    size = op("Sum", below, middle, middle, above)
    offset = op("Div", op("Sub", above, below), size)  # half of it, in bins
    wanted = (pitches_hz / peaks.BIN_HZ - searched)[..., None, None] / 2
    tolerance = (peaks.tolerance_hz(pitches_hz) / peaks.BIN_HZ)[:, None, None] / 2
    in_tune = builder.ramp(op("Div", op("Abs", op("Sub", offset, wanted)), tolerance), (2, 1))
    around = op("Gather", by_bin(around), own[None] - first - reach, axis=1)
    clear = decibel_ramp(op("Sub", op("Log", middle), around), peaks.CONTRAST_DB)
    heard = op("ReduceMax", op("Mul", in_tune, clear), [1], keepdims=0)

    level = op("Gather", size, 1, axis=1)
    past = [len(pitches_hz), 1, peaks.FADE_STEPS - 1]
    recent = builder.after_past(level, builder.prefix + "levels", past, 3)
    highest = op("MaxPool", recent, kernel_shape=[1, peaks.FADE_STEPS])
    not_faded = decibel_ramp(op("Log", op("Div", level, highest)), peaks.FADE_DB)
    loudest = by_bin(op("ReduceMax", builder.slice(magnitude, 3, reach), [3]))
    prominent = decibel_ramp(op("Log", op("Div", level, loudest)), peaks.PROMINENT_DB)
    return op("Mul", op("Mul", heard, not_faded), prominent)
