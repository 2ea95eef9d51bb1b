"""Takes a recording's fingerprint."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ...model.audio.block import Block
from ...model.audio.conditioning import as_float
from ...model.common.errors import MclnnError
from ..fingerprint import Fingerprint

DIGEST_DIGITS = 16
VERSION_1_PIECES, VERSION_1_PIECE_BYTES = 16, 1 << 14


def fingerprint_of(
    path: Path, blocks: Iterable[Block], stated: datetime | None, channel: int | None
) -> Fingerprint | None:
    """Of the file that gives `blocks` and states that start. None if it cannot be read."""
    with suppress(OSError):
        if digests := tuple(_digests(blocks)):
            return Fingerprint(
                digests,
                start=f"{stated:%Y%m%d%H%M%S}" if stated else "",
                stem=f"{zlib.crc32(os.fsencode(path.stem)):08x}",
                channel=str(channel or ""),
                version_1=_version_1_keys(path, stated, channel),
            )
    return None


def _digests(blocks: Iterable[Block]) -> Iterator[str]:
    """A running hash after each whole second, or one at the end of a shorter recording.

    Any lossless format gives the same. Where the blocks end in an error, so does the recording.
    """
    import hashlib  # it loads OpenSSL, which a microphone's listener can do without

    running, seconds = hashlib.sha256(), 0
    missing = 0  # samples, to the end of the second that has begun
    with suppress(MclnnError):
        for block in blocks:
            samples = as_float(block.samples)
            while len(samples):
                missing = missing or round(block.rate)
                taken, samples = samples[:missing], samples[missing:]
                running.update(taken.tobytes())
                missing -= len(taken)
                if not missing:
                    seconds += 1
                    yield running.hexdigest()[:DIGEST_DIGITS]
    if missing and not seconds:
        yield running.hexdigest()[:DIGEST_DIGITS]


def _version_1_keys(path: Path, stated: datetime | None, channel: int | None) -> tuple[str, ...]:
    """Hashes of the file's size, its start, the channel heard, and pieces from all over it.

    There is one for each way in which version 1 may have read the `stated` start: rightly, not at
    all, without its fraction and its offset, or without its AM or PM too.
    """
    import hashlib

    starts: list[datetime | None] = [None]
    if stated:
        bare = stated.replace(microsecond=0, tzinfo=UTC)
        right = stated.replace(tzinfo=stated.tzinfo or UTC)
        starts = [right, None, bare, bare.replace(hour=bare.hour % 12 or 12)]
    size, pieces = path.stat().st_size, b""
    with path.open("rb") as file:
        for end in range(size, 0, -max(VERSION_1_PIECE_BYTES, size // VERSION_1_PIECES)):
            file.seek(max(0, end - VERSION_1_PIECE_BYTES))
            pieces += file.read(VERSION_1_PIECE_BYTES)
    heads = dict.fromkeys(f"{size} {start} {channel}".encode() for start in starts)
    return tuple(hashlib.sha256(head + pieces).hexdigest()[:32] for head in heads)
