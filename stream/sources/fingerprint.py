"""Knows a recording again by its samples, though it was moved, converted, or has grown."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from ...model.audio.block import Block
from ...model.audio.conditioning import as_float
from ...model.common.errors import MclnnError

DIGEST_DIGITS = 16
VERSION_1_PIECES, VERSION_1_PIECE_BYTES = 16, 1 << 14


@dataclass(frozen=True)
class Fingerprint:
    """What a recording is. Store its `key`, and ask a later fingerprint whether that `matches`."""

    digests: tuple[str, ...] = field(repr=False)  # of its first second, its first two, and so on
    start: str  # by the recorder's own clock, so that a corrected time zone changes nothing; or ""
    channel: str  # the one that the user chose, or ""
    version_1: tuple[str, ...]  # the keys that a history of version 1 may hold for the same file

    @property
    def opening(self) -> str:
        """Every key that can match begins with this, except those of `version_1`."""
        return self.digests[0]

    @property
    def key(self) -> str:
        """A short text that stands for the recording as it is now."""
        fields = (self.opening, len(self.digests), self.digests[-1], self.start, self.channel)
        return "-".join(map(str, fields))

    def matches(self, key: str) -> bool:
        """Whether this is the recording that had `key`, with or without more audio at its end.

        Their starts must be the same unless one is unknown, and so must their channels.
        """
        if not key.startswith(f"{self.opening}-"):
            return key in self.version_1
        _, seconds, digest, start, channel = key.split("-")
        return self.digests[int(seconds) - 1 : int(seconds)] == (digest,) and all(
            ours == theirs or not ours or not theirs
            for ours, theirs in ((self.start, start), (self.channel, channel))
        )


def digests_of(blocks: Iterable[Block]) -> Iterator[str]:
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


def version_1_keys(path: Path, stated: datetime | None, channel: int | None) -> tuple[str, ...]:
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
