"""Audio as it really comes, turned into finite mono samples at a model's rate."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
import soxr

from ..common.errors import MclnnError, require
from .frontend import Floats

if TYPE_CHECKING:
    from av import AudioFrame

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4_000, 384_000, 64
# Float files may exceed full scale, some by holding 16-bit counts. Beyond this, power overflows.
MAX_SAMPLE = 1e6
FILTER_REACH_SAMPLES = 128  # how far ahead soxr looks at HQ, at the lower of its two rates
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"}
CONTAINER_SUFFIXES = {".m4a", ".aac", ".mp4", ".mov", ".mkv", ".webm", ".wma", ".3gp", ".amr"}


def check_format(rate: float, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise MclnnError(f"a rate of {rate:g} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise MclnnError(f"{channels} channels is outside the limit of 1 to {MAX_CHANNELS}")


def as_float(block: np.ndarray) -> Floats:
    """[samples, channels] in float32, full scale being 1, with zeros for what is not finite."""
    block = block[:, None] if block.ndim == 1 else block
    if block.dtype.kind in "iu":
        half = 2 ** (8 * block.itemsize - 1)
        floats = block.astype(np.float32) * np.float32(1 / half)
        return floats - 1 if block.dtype.kind == "u" else floats
    if block.size and not (block.min() >= -MAX_SAMPLE and block.max() <= MAX_SAMPLE):
        block = np.nan_to_num(block, nan=0, posinf=0, neginf=0).clip(-MAX_SAMPLE, MAX_SAMPLE)
    return block.astype(np.float32, copy=False)


class ChannelPicker:
    """Follows the liveliest channel. A mean would let channels of opposite sign cancel.

    It decides once every `BLOCK_SECONDS`, from that block and earlier ones, so that the choice is
    causal and the same in any chunking.
    """

    BLOCK_SECONDS = 0.01
    KEPT = 0.99  # of a channel's energy from block to block: it remembers about a second
    SWITCH_RATIO = 4.0  # another channel takes over when it is 6 dB louder
    MAX_BLOCKS = 4096  # at a time, so that powers of KEPT stay within float64

    def __init__(self, rate: float, channels: int) -> None:
        self._rate, self._size = rate, round(rate * self.BLOCK_SECONDS)
        self._rest = np.zeros((0, channels), np.float32)
        self._energy = np.zeros(channels)
        self._channel = 0
        self._gap, self._gap_age = 0.0, 0

    def push(self, block: Floats) -> Floats:
        samples = np.concatenate([self._rest, block])
        samples, self._rest = np.split(samples, [len(samples) - len(samples) % self._size])
        most = self.MAX_BLOCKS * self._size
        parts = [self._pick(samples[i : i + most]) for i in range(0, len(samples), most)]
        return np.concatenate([samples[:0, 0], *parts])

    def finish(self) -> Floats:
        return self._follow(self._rest)

    def _pick(self, samples: Floats) -> Floats:
        # The energy of the differences is blind to a channel that is stuck at some offset.
        changes = np.diff(
            np.ascontiguousarray(samples.T).reshape(len(self._energy), -1, self._size)
        )
        weights = self.KEPT ** np.arange(1, changes.shape[1] + 1)
        fresh = np.vecdot(changes, changes) / weights
        energies = (self._energy[:, None] + fresh.cumsum(axis=1)) * weights
        self._energy = energies[:, -1]
        parts, first = [], 0
        loudest = energies.max(axis=0) / self.SWITCH_RATIO
        while len(beaten := np.flatnonzero(loudest[first:] > energies[self._channel, first:])):
            switch = first + beaten[0]
            parts.append(self._follow(samples[first * self._size : switch * self._size]))
            first, joint = switch, samples[switch * self._size]
            winner = int(energies[:, switch].argmax())
            self._gap = float(self._fading_gap(1)[0] + joint[self._channel] - joint[winner])
            self._channel, self._gap_age = winner, 0
        return np.concatenate([*parts, self._follow(samples[first * self._size :])])

    def _follow(self, samples: Floats) -> Floats:
        mono = samples[:, self._channel]
        if self._gap and self._gap_age < 20 * self._rate:
            mono = mono + self._fading_gap(len(mono))
        self._gap_age += len(mono)
        return mono

    def _fading_gap(self, length: int) -> Floats:
        """The step from one channel to the next, faded out too slowly to be heard as a click."""
        seconds = (self._gap_age + np.arange(length)) / self._rate
        return (self._gap * np.exp(-seconds)).astype(np.float32)


class Conditioner:
    """Blocks of any format in, mono at `target_rate` out. Any chunking gives the same samples."""

    def __init__(self, rate: float, channels: int, target_rate: int) -> None:
        check_format(rate, channels)
        self._picker = ChannelPicker(rate, channels) if channels > 1 else None
        # Qualities below HQ change the features.
        self._resampler = (
            soxr.ResampleStream(rate, target_rate, 1, quality="HQ") if rate != target_rate else None
        )
        self.lookahead_seconds = (ChannelPicker.BLOCK_SECONDS if self._picker else 0) + (
            FILTER_REACH_SAMPLES / min(rate, target_rate) if self._resampler else 0
        )
        self._ratio = target_rate / rate
        self._origin: np.float32 | None = None
        self._latest = np.float32(0)
        self._taken = self._given = 0

    def push(self, block: Floats) -> Floats:
        """`block` is [samples, channels], as `as_float` gives it."""
        return self._convert(self._picker.push(block) if self._picker else block[:, 0])

    def finish(self) -> Floats:
        """What was still held back."""
        tail = self._convert(self._picker.finish()) if self._picker else np.zeros(0, np.float32)
        if not self._resampler or not self._taken:
            return tail
        # Going on at the last value keeps a DC offset from ending in a click.
        owed = round(self._taken * self._ratio) - self._given
        held = self._resampler.resample_chunk(np.full(1024, self._latest), last=True)
        return np.concatenate([tail, held[:owed]])

    def _convert(self, mono: Floats) -> Floats:
        if not len(mono):
            return mono
        if self._origin is None:
            self._origin = mono[0]
        mono = mono - self._origin  # nor does a DC offset begin with one
        self._latest = mono[-1]
        self._taken += len(mono)
        if self._resampler:
            mono = self._resampler.resample_chunk(mono)
        self._given += len(mono)
        return mono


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
