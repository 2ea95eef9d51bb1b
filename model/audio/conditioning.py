"""Samples as they really come, turned into finite mono samples at a model's rate."""

import numpy as np
import soxr

from ..common.errors import MclnnError
from .channels import ChannelPicker
from .frontend import Floats

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4_000, 384_000, 64
# Float files may exceed full scale, some by holding 16-bit counts. Beyond this, power overflows.
MAX_SAMPLE = 1e6
FILTER_REACH_SAMPLES = 128  # how far ahead soxr looks at HQ, at the lower of its two rates


def check_format(rate: float, channels: int) -> None:
    """Refuses a rate in Hz, or a number of channels, that is past the limits."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise MclnnError(f"a rate of {rate:g} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise MclnnError(f"{channels} channels is outside the limit of 1 to {MAX_CHANNELS}")


def as_float(block: np.ndarray) -> Floats:
    """[samples, channels] in float32, full scale being 1, with zeros for what is not finite."""
    block = block[:, None] if block.ndim == 1 else block
    if block.dtype.kind in "iu":
        half = 2 ** (8 * block.itemsize - 1)
        floats = np.multiply(block, 1 / half, dtype=np.float32)
        return floats - 1 if block.dtype.kind == "u" else floats
    if not np.vdot(block, block) <= MAX_SAMPLE**2:  # one quick pass, which NaN fails too
        block = np.nan_to_num(block, nan=0, posinf=0, neginf=0).clip(-MAX_SAMPLE, MAX_SAMPLE)
    return block.astype(np.float32, copy=False)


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
        """Takes [samples, channels], as `as_float` gives them, and gives [samples]."""
        return self._convert(self._picker.push(block) if self._picker else block[:, 0])

    def finish(self) -> Floats:
        """The [samples] that were still held back."""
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
        # Starting from zero keeps a DC offset from beginning with a click.
        mono = mono - self._origin
        self._latest = mono[-1]
        self._taken += len(mono)
        if self._resampler:
            mono = self._resampler.resample_chunk(mono)
        self._given += len(mono)
        return mono
