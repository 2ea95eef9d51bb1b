"""A recording on the disk."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path

from ...model.audio.decoder import Decoder
from ...model.audio.pcm import parse_raw
from ..settings.sources import SourceSettings
from .base import Block, Source
from .pace import paced
from .start_time import start_time

FINGERPRINT_PIECES, FINGERPRINT_PIECE_BYTES = 16, 1 << 14


class File(Source):
    """It is read as fast as it can be, or with `realtime` at its own speed.

    `zone` is that of a start time that names none; None is this machine's.
    """

    path: Path
    silence_hint = "the recording holds no sound"

    def __init__(
        self,
        name: str,
        path: Path,
        settings: SourceSettings | None = None,
        *,
        folder: Path | None = None,
        zone: tzinfo | None = None,
        realtime: bool = False,
    ) -> None:
        super().__init__(name, settings)
        self.path, self.folder, self._zone, self.live = path, folder, zone, realtime
        self._raw = parse_raw(self.settings.raw) if self.settings.raw else None
        with suppress(OSError, ValueError):  # reading it will give the cause
            self.size = path.stat().st_size

    @cached_property
    def began(self) -> datetime | None:
        return start_time(self.path, self._zone)

    def fingerprint(self) -> str | None:
        """A hash of its size, its start time, the channel heard, and pieces from all over it."""
        import hashlib  # it loads OpenSSL, which a microphone's listener can do without

        # The start is taken in one fixed zone, so that correcting `time_zone` changes nothing.
        start = start_time(self.path, UTC)
        digest = hashlib.sha256(f"{self.size} {start} {self.settings.channel}".encode())
        step = max(FINGERPRINT_PIECE_BYTES, self.size // FINGERPRINT_PIECES)
        try:
            with self.path.open("rb") as file:
                for end in range(self.size, 0, -step):
                    file.seek(max(0, end - FINGERPRINT_PIECE_BYTES))
                    digest.update(file.read(FINGERPRINT_PIECE_BYTES))
        except (OSError, ValueError):
            return None
        return digest.hexdigest()[:32]

    def read(self) -> Iterator[Block]:
        decoder = Decoder(self.name, self._raw)
        blocks = decoder.read_path(self.path)
        for block in paced(blocks) if self.live else blocks:
            self.seconds = decoder.seconds
            yield block
