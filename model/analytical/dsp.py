"""What the operators compute, on [windows, values] or [windows, frames, values].

Stored models name these functions, so what one computes must never change.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal, special

from ..audio.frontend import Floats, FrontEnd, window_and_filters

RATE = 16_000
TINY = 1e-12
FLOOR = 1e-8  # of a logarithm's input: 80 dB below a window, whose power is 1
MFCC_MELS = 40


def _mean(x: Floats) -> Floats:
    return x.mean(-1, keepdims=True)


def _shares(x: Floats) -> Floats:
    return x / (x.sum(-1, keepdims=True) + TINY)


@cache
def _butterworth(kind: str, *hz: int) -> Floats:
    return signal.butter(2, np.squeeze(hz), kind, fs=RATE, output="sos").astype(np.float32)


def filtered(kind: str) -> Callable[..., Floats]:
    # In silence the filter's state would decay into subnormal numbers, which are very slow.
    def apply(x: Floats, *hz: int) -> Floats:
        dither = np.resize(np.array([TINY, 0, 0], np.float32), x.shape[-1])
        return signal.sosfilt(_butterworth(kind, *hz), x + dither)

    return apply


def preemphasis(x: Floats) -> Floats:
    result = x.copy()
    result[..., 1:] -= 0.97 * x[..., :-1]
    return result


def split(x: Floats, size: int, overlap_percent: int) -> Floats:
    return sliding_window_view(x, size, -1)[:, :: size - size * overlap_percent // 100]


def loudest(frames: Floats) -> Floats:
    """The louder half of the frames, in their order."""
    ranked = np.vecdot(frames, frames).argsort(stable=True)
    return frames[np.arange(len(frames))[:, None], np.sort(ranked[:, frames.shape[1] // 2 :])]


def rms(x: Floats) -> Floats:
    return np.sqrt(np.vecdot(x, x) / x.shape[-1])[..., None]


def envelope(x: Floats, parts: int) -> Floats:
    return rms(x[..., : x.shape[-1] // parts * parts].reshape(*x.shape[:-1], parts, -1))[..., 0]


def hilbert(x: Floats) -> Floats:
    """The magnitude of the analytic signal."""
    return np.sqrt(np.square(x) + np.square(fft.irfft(fft.rfft(x) * -1j)))


def autocorrelation(x: Floats) -> Floats:
    size = x.shape[-1]
    return fft.irfft(np.square(np.abs(fft.rfft(x, 2 * size))))[..., :size] / size


def zero_crossings(x: Floats) -> Floats:
    return np.count_nonzero(np.diff(x < 0), axis=-1, keepdims=True) / x.shape[-1]


def _analysis(size: int, mels: int) -> tuple[Floats, Floats]:
    return window_and_filters(FrontEnd(rate=RATE, window_samples=size, hop_samples=size, mels=mels))


def spectrum(x: Floats) -> Floats:
    """Magnitudes, under a Hann window."""
    return np.abs(fft.rfft(x * _analysis(x.shape[-1], MFCC_MELS)[0], norm="forward"))


def _hz(magnitudes: Floats) -> Floats:
    return np.linspace(0, RATE / 2, magnitudes.shape[-1], dtype=np.float32)


def _banded(magnitudes: Floats, filters: Floats) -> Floats:
    power = np.square(magnitudes).reshape(-1, len(filters))
    return (power @ filters).reshape(*magnitudes.shape[:-1], -1)


def mel(magnitudes: Floats, mels: int) -> Floats:
    return _banded(magnitudes, _analysis(2 * magnitudes.shape[-1] - 2, mels)[1])


def log(x: Floats) -> Floats:
    return 10 * np.log10(np.abs(x) + FLOOR)


def dct(x: Floats, count: int = 13) -> Floats:
    return fft.dct(x, norm="ortho")[..., :count].copy()


def mfcc(magnitudes: Floats, count: int = 13) -> Floats:
    return dct(log(mel(magnitudes, MFCC_MELS)), count)


def chroma(magnitudes: Floats) -> Floats:
    """The share of each pitch class, from C."""
    classes = np.round(12 * np.log2(_hz(magnitudes)[1:] / 440) + 9).astype(int) % 12
    return _shares(_banded(magnitudes[..., 1:], np.eye(12, dtype=np.float32)[classes]))


def centroid(magnitudes: Floats) -> Floats:
    return (_shares(magnitudes) @ _hz(magnitudes))[..., None]


def bandwidth(magnitudes: Floats) -> Floats:
    distances = np.square(_hz(magnitudes) - centroid(magnitudes))
    return np.sqrt(np.vecdot(_shares(magnitudes), distances))[..., None]


def rolloff(magnitudes: Floats, percent: int) -> Floats:
    below = magnitudes.cumsum(-1)
    return _hz(magnitudes)[(below >= below[..., -1:] * percent / 100).argmax(-1, keepdims=True)]


def peak_frequency(magnitudes: Floats) -> Floats:
    return _hz(magnitudes)[magnitudes.argmax(-1, keepdims=True)]


def flatness(magnitudes: Floats) -> Floats:
    power = np.maximum(np.square(magnitudes), TINY)
    return np.divide(np.exp(_mean(np.log(power))), _mean(power))


def entropy(x: Floats) -> Floats:
    return special.entr(_shares(x)).sum(-1, keepdims=True)


def crest(x: Floats) -> Floats:
    return np.abs(x).max(-1, keepdims=True) / (rms(x) + TINY)


def delta(frames: Floats) -> Floats:
    return np.diff(frames, axis=1, prepend=frames[:, :1])


def flux(frames: Floats) -> Floats:
    return _mean(np.maximum(delta(frames), 0))


def difference(x: Floats) -> Floats:
    return np.diff(x, prepend=x[..., :1])


def root(x: Floats) -> Floats:
    return np.copysign(np.sqrt(np.abs(x)), x)


def normalise(x: Floats) -> Floats:
    return x / (np.abs(x).max(-1, keepdims=True) + TINY)


def centre(x: Floats) -> Floats:
    return x - _mean(x)


def smooth(x: Floats) -> Floats:
    return ndimage.convolve1d(x, [0.25, 0.5, 0.25], mode="nearest")


# Statistics of the last axis.


def _sorted_at(x: Floats, *shares: float) -> list[Floats]:
    """Sorting is several times faster than NumPy's own quantiles. The nearest rank is taken."""
    ordered = np.sort(np.ascontiguousarray(x))
    return [ordered[..., round(share * (x.shape[-1] - 1))].copy() for share in shares]


def median(x: Floats) -> Floats:
    return _sorted_at(x, 0.5)[0]


def quartile_range(x: Floats) -> Floats:
    return np.subtract(*_sorted_at(x, 0.75, 0.25))


def _standard(x: Floats) -> Floats:
    centred = centre(x)
    return np.divide(centred, rms(centred) + 1e-4 * rms(x) + TINY)  # rounding is no spread


def skewness(x: Floats) -> Floats:
    z = _standard(x)
    return np.vecdot(z * z, z) / x.shape[-1]


def kurtosis(x: Floats) -> Floats:
    squares = np.square(_standard(x))
    return np.vecdot(squares, squares) / x.shape[-1] - 3


def peak_place(x: Floats) -> Floats:
    return x.argmax(-1) / x.shape[-1]


def trend(x: Floats) -> Floats:
    """The least-squares slope."""
    places = centre(np.arange(x.shape[-1], dtype=np.float32))
    return np.vecdot(x, places) / (places @ places + TINY)
