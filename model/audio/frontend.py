"""The causal mel front end that training and listening share."""

from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from ..common.schema import Schema

Floats = NDArray[np.float32]

# Slaney's mel scale: linear up to 1 kHz, which is mel 15, and logarithmic above.
KNEE_HZ, KNEE_MEL, LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


class FrontEnd(Schema):
    """How samples become mel frames. A model file carries the one that it was trained with."""

    rate: int = Field(16_000, ge=4_000, le=96_000)
    window_samples: int = Field(800, ge=16, le=16_384)
    hop_samples: int = Field(400, ge=16)
    mels: int = Field(64, ge=2, le=512)
    low_hz: float = Field(50.0, ge=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hop_samples > self.window_samples:
            raise ValueError("hop_samples must not exceed window_samples")
        if self.low_hz >= self.rate / 2:
            raise ValueError("low_hz must lie below half the rate")
        return self

    @property
    def overlap_samples(self) -> int:
        """How many earlier samples a frame needs besides its own hop."""
        return self.window_samples - self.hop_samples

    @property
    def spectrum_bins(self) -> int:
        return self.window_samples // 2 + 1

    @property
    def frame_seconds(self) -> float:
        return self.hop_samples / self.rate


def band_edges_hz(front_end: FrontEnd) -> NDArray[np.float64]:
    """Band i rises from edge i, peaks at edge i + 1 and ends at edge i + 2."""
    low, high = (
        hz * KNEE_MEL / KNEE_HZ if hz < KNEE_HZ else KNEE_MEL + np.log(hz / KNEE_HZ) / LOG_STEP
        for hz in (front_end.low_hz, front_end.rate / 2)
    )
    mel = np.linspace(low, high, front_end.mels + 2)
    return KNEE_HZ * np.where(mel < KNEE_MEL, mel / KNEE_MEL, np.exp((mel - KNEE_MEL) * LOG_STEP))


@cache
def window_and_filters(front_end: FrontEnd) -> tuple[Floats, Floats]:
    """The window, and the filters as [bins, mels], scaled so that bands sum to the mean square."""
    size = front_end.window_samples
    window = np.hanning(size + 1)[:-1]
    edges, bins = band_edges_hz(front_end), np.fft.rfftfreq(size, 1 / front_end.rate)
    filters = [np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in range(front_end.mels)]
    scale = 2 * size / np.sum(window**2)
    return window.astype(np.float32), (np.stack(filters, axis=1) * scale).astype(np.float32)


def power_spectra(samples: Floats, front_end: FrontEnd) -> Floats:
    """|DFT / window_samples|² [..., frames, bins] of every whole window in [..., samples]."""
    # This runs several times a second with cold caches, where each NumPy call costs more than its
    # arithmetic. So it makes few calls, and builds its view of the windows directly.
    window, _ = window_and_filters(front_end)
    size, hop = front_end.window_samples, front_end.hop_samples
    samples = np.ascontiguousarray(samples)
    frames = (*samples.shape[:-1], max(0, (samples.shape[-1] - size) // hop + 1))
    strides = (*samples.strides[:-1], samples.itemsize * hop, samples.itemsize)
    windowed = np.ndarray((*frames, size), samples.dtype, samples, 0, strides) * window
    power = np.abs(np.fft.rfft(windowed, norm="forward"))  # the default norm is a slower path
    power *= power
    return power


def mel_bands(spectra: Floats, front_end: FrontEnd) -> Floats:
    """[..., bins] to [..., mels].

    A DC offset does not reach the bands: under a Hann window it fills only the first two bins,
    which lie below the default `low_hz`.
    """
    _, filters = window_and_filters(front_end)
    bands = spectra.reshape(-1, len(filters)).dot(filters)  # one product, and not one a source
    return bands.reshape(*spectra.shape[:-1], front_end.mels)


def mel_frames(samples: Floats, front_end: FrontEnd) -> Floats:
    """Mel power [..., frames, mels] of every whole window in `samples` [..., samples]."""
    return mel_bands(power_spectra(samples, front_end), front_end)


def mel_and_spectra(samples: Floats, front_end: FrontEnd) -> Floats:
    """[..., frames, mels + bins]. Taught devices need the spectrum, as mel bands blur a pitch."""
    spectra = power_spectra(samples, front_end)
    return np.concatenate([mel_bands(spectra, front_end), spectra], axis=-1)


def mel_power(samples: Floats, front_end: FrontEnd) -> Floats:
    """Mel power [frames, mels] of a whole clip, as a listener that began in silence frames it.

    Frame i ends at sample (i + 1) * hop; the last frame is completed with zeros.
    """
    padding = (front_end.overlap_samples, -len(samples) % front_end.hop_samples)
    return mel_frames(np.pad(samples.astype(np.float32), padding), front_end)


def decibels(power: NDArray[np.floating] | float) -> Floats:
    """dBFS of a mean square; silence reads -120."""
    return 10 * np.log10(np.maximum(power, 1e-12))
