"""The library of operators, and the types that say which may follow which."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..audio.frontend import Floats
from . import dsp

# What the last axis holds. A spectrum and bands are never negative.
WAVE, SPECTRUM, BANDS, VECTOR, NUMBER = "wave", "spectrum", "bands", "vector", "number"
ROWS = (SPECTRUM, BANDS, VECTOR)
SIGNED = (WAVE, VECTOR, NUMBER)
FINAL = (BANDS, VECTOR, NUMBER)
ALL = (WAVE, *ROWS, NUMBER)


class Type(NamedTuple):
    """What an operator takes or gives: [windows, values], or [windows, frames, values]."""

    kind: str
    framed: bool

    @property
    def final(self) -> bool:
        """Whether a classifier can take it."""
        return not self.framed and self.kind in FINAL

    def __str__(self) -> str:
        return f"{'framed ' * self.framed}{self.kind}"


INPUT = Type(WAVE, framed=False)


@dataclass(frozen=True)
class Operator:
    """A function that features are made of, with the types that it takes and gives."""

    function: Callable[..., Floats]
    takes: tuple[str, ...]
    gives: str | None = None  # None: what it takes
    choices: tuple[tuple[int, ...], ...] = ((),)  # of its arguments
    frames: Literal["any", "needs", "makes"] = "any"
    spectral: bool = False  # given a wave, it works on the wave's spectrum

    def result(self, given: Type) -> Type | None:
        """None where it cannot take `given`."""
        if given.kind not in self.takes or self.frames == ("makes" if given.framed else "needs"):
            return None
        if given == Type(NUMBER, framed=False):
            return None  # changes to one number tell a classifier next to nothing
        kind = NUMBER if given.kind == NUMBER else self.gives or given.kind
        return Type(kind, given.framed or self.frames == "makes")

    def apply(self, values: Floats, given: Type, arguments: tuple[int, ...]) -> Floats:
        if self.spectral and given.kind == WAVE:
            values = dsp.spectrum(values)
        return self.function(values, *arguments)


class Statistic(Operator):
    """Over the frames, value by value; with no frames, or on a wave, over the values."""

    def result(self, given: Type) -> Type | None:
        if not given.framed or given.kind == WAVE:
            return None if given.kind == NUMBER else Type(NUMBER, given.framed)
        return Type(NUMBER if given.kind == NUMBER else self.gives or given.kind, framed=False)

    def apply(self, values: Floats, given: Type, arguments: tuple[int, ...]) -> Floats:
        if not given.framed or given.kind == WAVE:
            return self.function(values)[..., None]
        return self.function(values.swapaxes(1, 2))


def _each(*values: int) -> tuple[tuple[int, ...], ...]:
    return tuple((value,) for value in values)


def _plain(function: Callable[..., Floats]) -> Statistic:
    return Statistic(partial(function, axis=-1), ALL)


CORNERS_HZ = _each(200, 500, 1200, 3000)
PASSBANDS_HZ = ((100, 400), (400, 1500), (1500, 5000))
FRAMINGS = ((100, 0), (256, 0), (512, 0), (512, 50), (1024, 0), (1024, 50), (2048, 50))

OPERATORS: dict[str, Operator] = {
    "LowPass": Operator(dsp.filtered("lowpass"), (WAVE,), choices=CORNERS_HZ),
    "HighPass": Operator(dsp.filtered("highpass"), (WAVE,), choices=CORNERS_HZ),
    "BandPass": Operator(dsp.filtered("bandpass"), (WAVE,), choices=PASSBANDS_HZ),
    "Preemphasis": Operator(dsp.preemphasis, (WAVE,)),
    "Split": Operator(dsp.split, (WAVE,), choices=FRAMINGS, frames="makes"),
    "Loudest": Operator(dsp.loudest, (WAVE, SPECTRUM, BANDS), frames="needs"),
    "Envelope": Operator(dsp.envelope, (WAVE,), VECTOR, _each(10, 25, 100)),
    "Hilbert": Operator(dsp.hilbert, (WAVE,)),
    "Autocorrelation": Operator(dsp.autocorrelation, (WAVE,)),
    "Rms": Operator(dsp.rms, (WAVE, *ROWS), NUMBER),
    "ZeroCrossings": Operator(dsp.zero_crossings, (WAVE, VECTOR), NUMBER),
    "Fft": Operator(dsp.spectrum, (WAVE,), SPECTRUM),
    "Mel": Operator(dsp.mel, (WAVE, SPECTRUM), BANDS, _each(8, 20, 40), spectral=True),
    "Mfcc": Operator(dsp.mfcc, (WAVE, SPECTRUM), VECTOR, ((), (6,), (20,)), spectral=True),
    "Chroma": Operator(dsp.chroma, (SPECTRUM,), BANDS),
    "Dct": Operator(dsp.dct, ROWS, VECTOR, _each(8, 20)),
    "Centroid": Operator(dsp.centroid, (SPECTRUM,), NUMBER),
    "Bandwidth": Operator(dsp.bandwidth, (SPECTRUM,), NUMBER),
    "Rolloff": Operator(dsp.rolloff, (SPECTRUM,), NUMBER, _each(50, 85)),
    "PeakFrequency": Operator(dsp.peak_frequency, (SPECTRUM,), NUMBER),
    "Flatness": Operator(dsp.flatness, (SPECTRUM, BANDS), NUMBER),
    "Entropy": Operator(dsp.entropy, (SPECTRUM, BANDS), NUMBER),
    "Crest": Operator(dsp.crest, (WAVE, *ROWS), NUMBER),
    "Flux": Operator(dsp.flux, ROWS, NUMBER, frames="needs"),
    "Delta": Operator(dsp.delta, (*ROWS, NUMBER), VECTOR, frames="needs"),
    "Difference": Operator(dsp.difference, ROWS, VECTOR),
    "Abs": Operator(np.abs, SIGNED),
    "Rectify": Operator(partial(np.maximum, 0), SIGNED),
    "Square": Operator(np.square, ALL),
    "Sqrt": Operator(dsp.root, ALL),
    "Log": Operator(dsp.log, (*ROWS, NUMBER), VECTOR),
    "Normalise": Operator(dsp.normalise, (WAVE, *ROWS)),
    "Centre": Operator(dsp.centre, ROWS, VECTOR),
    "Smooth": Operator(dsp.smooth, ROWS),
    "Sort": Operator(np.sort, (BANDS, VECTOR)),
    "Mean": _plain(np.mean),
    "Variance": _plain(np.var),
    "Deviation": _plain(np.std),
    "Max": _plain(np.max),
    "Min": _plain(np.min),
    "Range": _plain(np.ptp),
    "Median": Statistic(dsp.median, ALL),
    "Iqr": Statistic(dsp.quartile_range, ALL),
    "Skewness": Statistic(dsp.skewness, ALL, VECTOR),
    "Kurtosis": Statistic(dsp.kurtosis, ALL, VECTOR),
    "PeakPlace": Statistic(dsp.peak_place, ALL, VECTOR),
    "Trend": Statistic(dsp.trend, ALL, VECTOR),
}

# The work that an operator does for each value that it is given, where that is more than 1.
# These are the nanoseconds that were measured on one core, rounded.
WORK_A_VALUE = {
    "Autocorrelation": 27,
    **dict.fromkeys(("LowPass", "HighPass", "BandPass", "Entropy"), 8),
    **dict.fromkeys(("Hilbert", "Dct"), 6),
    **dict.fromkeys(("Fft", "Mel", "Mfcc", "Smooth", "Skewness", "Iqr"), 3),
    **dict.fromkeys(("Chroma", "Sort", "Median", "Kurtosis", "Flatness"), 2),
}
