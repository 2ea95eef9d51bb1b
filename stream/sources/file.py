"""A recording on the disk."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path

from ...model.audio.decoder import Decoder
from ...model.audio.pcm import parse_raw
from ..fingerprint import Fingerprint
from ..settings.sources import SourceSettings
from .base import Block, Source
from .fingerprint import fingerprint_of
from .pace import paced
from .start_time import StatedTime, stated_start


class File(Source):
    """It is read as fast as it can be, or with `realtime` at its own speed.

    `start` is when it began, whatever it states itself. `zone` is that of a stated start that names
    none; None is this machine's.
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
        start: datetime | None = None,
        zone: tzinfo | None = None,
        realtime: bool = False,
    ) -> None:
        super().__init__(name, settings)
        self.path, self.folder, self.live = path, folder, realtime
        self.start, self._zone = start, zone
        self._raw = parse_raw(self.settings.raw) if self.settings.raw else None
        with suppress(OSError, ValueError):  # reading it will give the cause
            self.size = path.stat().st_size

    @cached_property
    def _stated(self) -> StatedTime | None:
        return stated_start(self.path)

    @property
    def began(self) -> datetime | None:
        return self.start or (self._stated.placed(self._zone) if self._stated else None)

    def identify(self) -> Fingerprint | None:
        blocks = Decoder(self.name, self._raw).read_path(self.path)
        stated = self._stated.time if self._stated else None
        return fingerprint_of(self.path, blocks, stated, self.settings.channel)

    def read(self) -> Iterator[Block]:
        decoder = Decoder(self.name, self._raw)
        blocks = decoder.read_path(self.path)
        for block in paced(blocks) if self.live else blocks:
            self.seconds = decoder.seconds
            yield block
