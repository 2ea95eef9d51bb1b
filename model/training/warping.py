"""A clip at another pitch and tempo, made by framing it differently.

A phase vocoder would smear the clip's onsets, and a network would learn sounds that no
microphone hears. Here the samples stay as they are: the frames and the mel bands move instead.
"""

import numpy as np

from ..audio.frontend import Floats, FrontEnd, band_edges_hz, window_and_filters

# The share of the spectrum that is shifted in full. Above it the shift fades out, so that no
# band moves past half the rate and comes out empty.
FULLY_SHIFTED = 0.7


def warped_mel(
    samples: Floats, front_end: FrontEnd, frames: int, semitones: float, speed: float
) -> Floats:
    """Mel power [frames, mels] of `samples`, repeated as needed, as if higher and faster."""
    window, _ = window_and_filters(front_end)
    starts = (np.arange(frames) * front_end.hop_samples * speed).round().astype(int)
    windowed = samples[(starts[:, None] + np.arange(len(window))) % len(samples)] * window
    power = np.abs(np.fft.rfft(windowed, norm="forward")) ** 2
    return (power @ _shifted_filters(front_end, semitones)).astype(np.float32)


def _shifted_filters(front_end: FrontEnd, semitones: float) -> Floats:
    """[bins, mels]. A band that listens lower than it should makes the sound seem higher."""
    top = front_end.rate / 2
    knee = FULLY_SHIFTED * top
    moved = [0, knee / 2 ** (semitones / 12), top]
    edges = np.interp(band_edges_hz(front_end), [0, knee, top], moved)
    bins = np.fft.rfftfreq(front_end.window_samples, 1 / front_end.rate)
    bands = [np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in range(front_end.mels)]
    filters = np.stack(bands, axis=1)
    _, usual = window_and_filters(front_end)
    # Each band keeps its weight. One that is narrower than a bin may have none.
    return filters * (usual.sum(0) / np.maximum(filters.sum(0), 1e-12))
