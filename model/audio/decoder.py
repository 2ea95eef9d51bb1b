"""The one decoder: a file or a pipe of any format in, blocks of samples out.

The content decides how it is read. Damage is skipped and counted, and is reported once all the
rest has been given.
"""

import io
import logging
import math
import os
import shutil
import stat
import tempfile
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import MclnnError
from . import audiomoth, wav
from .block import MAX_BLOCK_BYTES, Block
from .conditioning import Conditioner, as_float, check_format
from .frontend import Floats
from .pcm import RawFormat

log = logging.getLogger("mclnn")

# The suffixes of the files in a folder that are taken for recordings.
VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ogv", ".webm"),
}
SUFFIXES = VIDEO_SUFFIXES | {
    *(".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".bwf", ".caf", ".flac"),
    *(".m4a", ".mka", ".mp2", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav", ".wma", ".wv"),
}

FILE_BLOCK_SECONDS, PIPE_BLOCK_SECONDS = 6.4, 0.08
PIPE_READ_BYTES = 1 << 16
BRIDGE_BLOCK_SAMPLES = 1 << 16


class NotAudio(MclnnError):
    """A file or pipe holds nothing that can be decoded."""


class Incomplete(MclnnError):
    """A recording was read as far as it can be, but some of its audio is missing."""


class Decoder:
    """Reads one recording. `name` is for messages, and `raw` describes samples with no header."""

    def __init__(self, name: str, raw: RawFormat | None = None) -> None:
        self._name, self._raw = name, raw
        self.seconds: float | None = None  # its likely length, known from the first block on
        self._position = 0.0  # seconds into it, gaps included
        self._shortfall = ""

    def read_path(self, path: Path) -> Generator[Block, None, None]:
        """The blocks of a file, as `read` gives them."""
        try:
            with path.open("rb") as file:
                yield from self.read(file, path.name)
        except OSError as error:
            raise MclnnError(f"cannot read {self._name}: {error.strerror}") from error
        except ValueError as error:  # a path that the system cannot hold
            raise MclnnError(f"cannot read {self._name}: {error}") from error

    def read(self, file: io.BufferedReader, file_name: str = "") -> Iterator[Block]:
        """Every block that can be decoded. If any audio is missing, it then raises `Incomplete`."""
        triggered = not self._raw and audiomoth.may_be_triggered(file_name, file.peek())
        blocks = self._counting_damage(file)
        yield from audiomoth.with_silences(blocks) if triggered else blocks

    def _counting_damage(self, file: io.BufferedReader) -> Iterator[Block]:
        lost, first_loss = 0.0, 0.0
        try:
            for block in self._blocks(file):
                check_format(block.rate, block.samples.shape[1])
                if block.dropped:
                    first_loss = first_loss if lost else self._position
                    lost += block.dropped / block.rate
                self._position += (block.dropped + len(block.samples)) / block.rate
                yield block
        except NotAudio:
            raise
        except MclnnError as error:
            if not self._position:
                raise MclnnError(f"cannot read {self._name}: {error}") from error
            self._shortfall = f"cannot be read beyond {self._position:.1f} s: {error}"
        damage = f"is damaged: {lost:.2f} s were skipped, beginning at {first_loss:.1f} s"
        if faults := [fault for fault in (lost and damage, self._shortfall) if fault]:
            raise Incomplete(f"{self._name} {', and '.join(faults)}")

    def _blocks(self, file: io.BufferedReader) -> Iterator[Block]:
        if self._raw:
            self._estimate_length(file, self._raw.rate * self._raw.frame_bytes)
            yield from self._raw.blocks(_pieces(file, _piece_bytes(file, self._raw)))
            return
        start = file.read(wav.START_BYTES)
        if not start:
            raise NotAudio(f"{self._name} is empty")
        if not wav.START.match(start):
            yield from self._compressed(file, start)
        while wav.START.match(start):
            part = wav.Wav(file, start)
            yield from self._wav(file, part)
            start = part.next_start

    def _wav(self, file: io.BufferedReader, part: wav.Wav) -> Iterator[Block]:
        if raw := part.raw_format():
            check_format(raw.rate, raw.channels)
            self._estimate_length(file, raw.rate * raw.frame_bytes)
            yield from raw.blocks(part.sample_bytes(_piece_bytes(file, raw)))
        else:
            samples = part.sample_bytes(PIPE_READ_BYTES)
            yield from self._decode(Unseekable(chain([part.header], samples)), file, part.header)
        # Some programs count the header's own bytes in the length that they state.
        if part.missing_bytes > len(part.header):
            share = 1 - part.missing_bytes / part.stated_bytes
            self._shortfall = (
                f"is cut short: it ends at {self._position:.1f} s, "
                f"with {share:.0%} of the audio that its header states"
            )

    def _compressed(self, file: io.BufferedReader, start: bytes) -> Iterator[Block]:
        if _is_on_disk(file):
            file.seek(-len(start), os.SEEK_CUR)
            yield from self._decode(file, file, start)
        elif start[4:8] == b"ftyp" and b"moov" not in (start := start + file.read(256)):
            # This MP4 has its index at its end, so nothing can be decoded until all has come.
            with tempfile.TemporaryFile() as copy:
                copy.write(start)
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                yield from self._decode(copy, copy, start)
        else:
            pieces = chain([start], _pieces(file, PIPE_READ_BYTES))
            yield from self._decode(Unseekable(pieces), file, start)
            if file.read1(1):
                raise MclnnError("its format changes there; give it as a file")

    def _decode(self, content: Any, file: Any, start: bytes) -> Iterator[Block]:
        """Decodes `content` through FFmpeg. It is `file` itself, or is drawn from it."""
        from .container import CompressedRecording

        container = CompressedRecording(content, start)
        block_seconds = FILE_BLOCK_SECONDS if _is_on_disk(file) else PIPE_BLOCK_SECONDS
        for block in container.blocks(block_seconds):
            self.seconds = self.seconds or container.seconds
            if not self.seconds and container.bytes_a_second:
                self._estimate_length(file, container.bytes_a_second)
            yield block
        if not container.is_audio:
            raise NotAudio(f"{self._name} is not audio, or is too damaged to be read")
        self._shortfall = container.shortfall or self._shortfall

    def _estimate_length(self, file: io.BufferedReader, bytes_a_second: float) -> None:
        if _is_on_disk(file) and not self.seconds:
            self.seconds = os.fstat(file.fileno()).st_size / bytes_a_second or None


class Unseekable:
    """Pieces of bytes, as a file that FFmpeg can read."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._rest = filter(None, pieces), b""

    def read(self, size: int) -> bytes:
        """At most `size` bytes. It waits only if there are none."""
        piece = self._rest or next(self._pieces, b"")
        self._rest = piece[size:]
        return piece[:size]


def _is_on_disk(file: io.BufferedReader) -> bool:
    """On Windows even a pipe claims to be seekable."""
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def _pieces(file: io.BufferedReader, most_bytes: int) -> Iterator[bytes]:
    """Whatever has arrived, so that a live pipe gets no delay."""
    return iter(partial(file.read1, most_bytes), b"")


def _piece_bytes(file: io.BufferedReader, raw: RawFormat) -> int:
    if not _is_on_disk(file):
        return PIPE_READ_BYTES
    return min(round(FILE_BLOCK_SECONDS * raw.rate) * raw.frame_bytes, MAX_BLOCK_BYTES)


def read_audio(path: Path, rate: int, max_seconds: float = math.inf) -> Floats:
    """A whole file as mono [samples] at `rate`, with no DC offset.

    Damage is warned of, and becomes silence. A file longer than `max_seconds` is refused.
    """
    mono = np.concatenate([np.zeros(0, np.float32), *mono_blocks(path, rate, max_seconds)])
    return mono - mono.mean() if len(mono) else mono


def mono_blocks(path: Path, rate: int, max_seconds: float = math.inf) -> Iterator[Floats]:
    """What `read_audio` gives, a few seconds at a time, and with any DC offset left in."""
    seconds = 0.0
    for (file_rate, channels), blocks in groupby(
        _despite_damage(path), lambda block: (block.rate, block.samples.shape[1])
    ):
        conditioner = Conditioner(file_rate, channels, rate)
        latest = np.zeros((0, channels), np.float32)
        for block in blocks:
            seconds += (block.dropped + len(block.samples)) / file_rate
            if seconds > max_seconds:
                raise MclnnError(f"{path} is past the limit of {max_seconds:g} s; cut it shorter")
            samples = as_float(block.samples)
            yield from map(conditioner.push, _bridge(latest, samples, block.dropped))
            yield conditioner.push(samples)
            latest = samples
        yield conditioner.finish()


def _despite_damage(path: Path) -> Iterator[Block]:
    try:
        yield from Decoder(str(path)).read_path(path)
    except Incomplete as error:
        log.warning("%s", error)


def _bridge(before: Floats, after: Floats, length: int) -> Iterator[Floats]:
    """`length` samples that lead from one block to the next in a straight line, with no click."""
    edges = np.concatenate([before[-1:], after[:1]])
    first, last = edges[[0, -1]] if len(edges) else np.zeros((2, after.shape[1]))
    for done in range(0, length, BRIDGE_BLOCK_SAMPLES):
        share = np.arange(done, min(length, done + BRIDGE_BLOCK_SAMPLES))[:, None] / length
        yield (first + (last - first) * share).astype(np.float32)
