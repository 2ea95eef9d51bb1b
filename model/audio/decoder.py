"""Audio as it really comes, turned into finite mono samples at a model's rate."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile

from ..common.errors import MclnnError, require
from .conditioning import Conditioner as Conditioner
from .conditioning import as_float as as_float
from .conditioning import check_format as check_format
from .frontend import Floats

if TYPE_CHECKING:
    from av import AudioFrame

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"}
CONTAINER_SUFFIXES = {".m4a", ".aac", ".mp4", ".mov", ".mkv", ".webm", ".wma", ".3gp", ".amr"}


class Incomplete(MclnnError):
    """A recording was read to its end, but some of its audio is missing."""


def open_audio(path: Path) -> soundfile.SoundFile:
    try:
        with path.open("rb"):  # libsndfile would call any failure here a "system error"
            return soundfile.SoundFile(bytes(path))
    except OSError as error:
        raise MclnnError(f"cannot read {path}: {error.strerror}") from error
    except (soundfile.SoundFileError, TypeError) as error:
        raise MclnnError(f"{path} is not audio that can be read (WAV, FLAC, Ogg, MP3)") from error


def frame_samples(frame: "AudioFrame") -> np.ndarray:
    """What PyAV decoded, as [samples, channels]."""
    array = frame.to_ndarray()
    return array.T.copy() if frame.format.is_planar else array.reshape(frame.samples, -1).copy()


def _blocks(path: Path) -> Iterator[tuple[np.ndarray, int]]:
    if path.suffix.lower() not in CONTAINER_SUFFIXES:
        with open_audio(path) as file:
            try:
                for block in file.blocks(1 << 18, dtype="float32", always_2d=True):
                    yield block, file.samplerate
            except soundfile.SoundFileError as error:
                raise MclnnError(f"cannot read {path}: {error}") from error
        return
    require("camera", f"reading {path}")
    import av

    try:
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            for frame in container.decode(audio=0) if container.streams.audio else ():
                yield frame_samples(frame), frame.sample_rate
    except av.FFmpegError as error:
        raise MclnnError(f"cannot read {path}: {error.strerror}") from error


def read_audio(path: Path, rate: int) -> Floats:
    """A whole file as mono at `rate`, with no DC offset."""
    parts = [np.zeros(0, np.float32)]
    for (file_rate, channels), blocks in groupby(_blocks(path), lambda b: (b[1], b[0].shape[1])):
        try:
            conditioner = Conditioner(file_rate, channels, rate)
        except MclnnError as error:
            raise MclnnError(f"cannot read {path}: {error}") from error
        parts += [conditioner.push(as_float(block)) for block, _ in blocks]
        parts.append(conditioner.finish())
    samples = np.concatenate(parts)
    return samples - samples.mean() if len(samples) else samples
