"""Uncompressed samples, which need no decoding."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..common.errors import MclnnError, UsageError
from .block import Block
from .conditioning import check_format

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
    """How to read bytes as interleaved samples."""

    encoding: str
    rate: int  # Hz
    channels: int

    @property
    def frame_bytes(self) -> int:
        """Of one sample of every channel."""
        return ENCODINGS[self.encoding][0] * self.channels

    def blocks(self, pieces: Iterable[bytes]) -> Iterator[Block]:
        """A block for each piece as it comes. A piece may end in the middle of a sample."""
        width, kind, _ = ENCODINGS[self.encoding]
        rest = b""
        for piece in pieces:
            rest += piece
            whole = len(rest) - len(rest) % self.frame_bytes
            data, rest = rest[:whole], rest[whole:]
            if width == 3:  # read as the upper bytes of 32 bits
                data = np.pad(np.frombuffer(data, "u1").reshape(-1, 3), ((0, 0), (1, 0))).tobytes()
            if data:
                yield Block(np.frombuffer(data, kind).reshape(-1, self.channels), self.rate)


def parse_raw(text: str) -> RawFormat:
    """The format that a user wrote as ENCODING:RATE:CHANNELS."""
    match = re.fullmatch(r"(\w+):([0-9]{1,9}):([0-9]{1,9})", text.strip().lower())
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
