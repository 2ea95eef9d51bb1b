"""WAV or raw PCM from standard input or a named pipe."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from ...model.audio.decoder import check_format
from ...model.common.errors import MclnnError, UsageError
from .base import Block, Input

READ_BYTES = 1 << 16
# Programs that write WAV into a pipe cannot know its length, and put 0 or about 2 GB or 4 GB.
UNKNOWN_LENGTH_BYTES = 0x7FFF0000

# Each encoding's bytes a sample, NumPy type, and name in libsndfile.
ENCODINGS = {
    "u8": (1, "u1", "PCM_U8"),
    "s16le": (2, "<i2", "PCM_16"),
    "s24le": (3, "<i4", "PCM_24"),
    "s32le": (4, "<i4", "PCM_32"),
    "f32le": (4, "<f4", "FLOAT"),
    "f64le": (8, "<f8", "DOUBLE"),
}


class RawFormat(NamedTuple):
    encoding: str
    rate: int
    channels: int

    @property
    def frame_bytes(self) -> int:
        return ENCODINGS[self.encoding][0] * self.channels

    def decode(self, data: bytes) -> np.ndarray:
        width, kind, _ = ENCODINGS[self.encoding]
        if width == 3:  # as the upper bytes of 32 bits
            data = np.pad(np.frombuffer(data, "u1").reshape(-1, 3), ((0, 0), (1, 0))).tobytes()
        return np.frombuffer(data, kind).reshape(-1, self.channels)


def parse_raw(text: str) -> RawFormat:
    match = re.fullmatch(r"(\w+):([0-9]+):([0-9]+)", text.strip().lower())
    if not match or match[1] not in ENCODINGS:
        raise UsageError(
            f"raw cannot be '{text}'; write ENCODING:RATE:CHANNELS, as in s16le:16000:1, "
            f"with one of {', '.join(ENCODINGS)}"
        )
    try:
        check_format(int(match[2]), int(match[3]))
    except MclnnError as error:
        raise UsageError(f"raw cannot be '{text}': {error}") from error
    return RawFormat(match[1], int(match[2]), int(match[3]))


class Pipe(Input):
    """Reads whatever has arrived, so that it adds no delay. `path` None is standard input."""

    def __init__(self, name: str, path: Path | None, raw: RawFormat | None) -> None:
        self.name, self._path, self._raw = name, path, raw
        self.live = not (path and path.is_file())

    def blocks(self) -> Iterator[Block]:
        with io.FileIO(self._path or 0, closefd=bool(self._path)) as file:
            raw, remaining = (self._raw, math.inf) if self._raw else self._read_header(file)
            data = b""
            while remaining and (more := file.read(int(min(READ_BYTES, remaining)))):
                remaining -= len(more)
                data += more
                if whole := len(data) - len(data) % raw.frame_bytes:
                    yield Block(raw.decode(data[:whole]), raw.rate)
                    data = data[whole:]

    def _read_header(self, file: io.FileIO) -> tuple[RawFormat, float]:
        """The format, and how many bytes of samples follow.

        libsndfile parses the header, but not the samples: it would stop at the header's length.
        """
        advice = "send PCM WAV, or name the format of raw samples, as in --raw s16le:16000:1"
        try:
            with soundfile.SoundFile(file.fileno(), closefd=False) as wav:
                encodings = {subtype: name for name, (_, _, subtype) in ENCODINGS.items()}
                if wav.format not in ("WAV", "WAVEX") or wav.subtype not in encodings:
                    raise MclnnError(f"{self.name} carries {wav.format} {wav.subtype}; {advice}")
                raw = RawFormat(encodings[wav.subtype], wav.samplerate, wav.channels)
                size = wav.frames * raw.frame_bytes
        except soundfile.SoundFileError as error:
            raise MclnnError(f"{self.name} does not begin with a WAV header; {advice}") from error
        return raw, size if 0 < size < UNKNOWN_LENGTH_BYTES else math.inf
