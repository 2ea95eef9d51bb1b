"""The whole power spectrum of each frame. Taught devices need it, since mel bands blur a pitch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .frontend import Floats, FrontEnd, window_and_filters


def spectrum_bins(front_end: FrontEnd) -> int:
    return front_end.window_samples // 2 + 1


def power_spectra(samples: Floats, front_end: FrontEnd) -> Floats:
    """[..., frames, bins], for the frames of `mel_frames`. Each is |DFT / window_samples|²."""
    window, _ = window_and_filters(front_end)
    if samples.shape[-1] < len(window):
        return np.zeros((*samples.shape[:-1], 0, spectrum_bins(front_end)), np.float32)
    frames = sliding_window_view(samples, len(window), axis=-1)[..., :: front_end.hop_samples, :]
    return np.square(np.abs(np.fft.rfft(frames * window, norm="forward")), dtype=np.float32)


def mel_and_spectra(samples: Floats, front_end: FrontEnd) -> Floats:
    """[..., frames, mels + bins]: each frame's mel bands, and then its spectrum."""
    power = power_spectra(samples, front_end)
    return np.concatenate([power @ window_and_filters(front_end)[1], power], axis=-1)
