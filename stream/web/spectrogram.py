"""Spectrograms in the form that the page draws them: one byte for each band of each column."""

import base64
from pathlib import Path
from typing import TypedDict

import numpy as np
import soundfile

from ...model.audio.frontend import Floats, FrontEnd, decibels, mel_frames
from .playback import open_clip

MAX_CLIP_COLUMNS = 1000
FRAMES_PER_BLOCK = 2000  # a long clip is read in blocks, to bound the memory that it takes


class EncodedSpectrogram(TypedDict):
    """`levels` is base64 of [columns, bands] bytes, lowest band first. A byte is 2 (dBFS + 120)."""

    seconds: float
    bands: int
    levels: str


def encoded(mel: Floats, seconds: float) -> EncodedSpectrogram:
    """`mel` is power, as [columns, bands], and spans `seconds`."""
    levels = np.minimum(2 * (decibels(mel) + 120), 255).astype(np.uint8)
    text = base64.b64encode(levels.tobytes()).decode()
    return {"seconds": round(seconds, 4), "bands": mel.shape[1], "levels": text}


def pooled(mel: Floats, frames: int) -> Floats:
    """One column for every `frames` frames. It takes the maximum, so a click stays in sight."""
    return np.maximum.reduceat(mel, np.arange(0, len(mel), frames))


def of_clip(path: Path) -> EncodedSpectrogram:
    with open_clip(path) as clip:
        return encoded(_columns(clip), clip.frames / clip.samplerate)


def of_samples(samples: Floats, rate: int) -> EncodedSpectrogram:
    mel = mel_frames(samples, FrontEnd(rate=rate))
    return encoded(pooled(mel, len(mel) // MAX_CLIP_COLUMNS + 1), len(samples) / rate)


def _columns(clip: soundfile.SoundFile) -> Floats:
    """Mel power, as [at most MAX_CLIP_COLUMNS, bands]."""
    front_end = FrontEnd(rate=clip.samplerate)
    hop, overlap = front_end.hop_samples, front_end.overlap_samples
    per_column = clip.frames // (hop * MAX_CLIP_COLUMNS) + 1
    size = (FRAMES_PER_BLOCK // per_column + 1) * per_column * hop + overlap
    columns = [np.zeros((0, front_end.mels), np.float32)]
    for block in clip.blocks(size, overlap, dtype="float32", always_2d=True):
        columns.append(pooled(mel_frames(block.mean(axis=1), front_end), per_column))
    return np.concatenate(columns)
