"""What every kind of source offers."""

from collections.abc import Generator, Iterator
from datetime import datetime
from pathlib import Path

from ...model.audio.block import Block
from ...model.common.errors import MclnnError
from ..fingerprint import Fingerprint
from ..settings.sources import SourceSettings

__all__ = ["Block", "Source"]


class Source:
    """Somewhere that audio comes from. Making one opens nothing; `blocks` does."""

    live = True  # it delivers at its own pace, and may stall
    lossy = False  # it cannot wait for us: what we do not take in time is lost
    endless = False  # its end is a fault, and it is opened again
    bursty = False  # it may send many seconds at once, and then nothing for as long
    pollable = False  # it has `has_block`, and can hold audio back; known from its first block on
    silence_hint = "check that the sender is not muted"

    # Only a recording has these.
    path: Path | None = None
    folder: Path | None = None  # the folder that the user named, if it was found in one
    size = 0  # bytes

    def __init__(self, name: str, settings: SourceSettings | None = None) -> None:
        self.name, self.settings = name, settings or SourceSettings(input=name or "-")
        self.seconds: float | None = None  # its likely length, known from the first block on

    @property
    def began(self) -> datetime | None:
        """When a recording was started, if that is known."""
        return None

    def identify(self) -> Fingerprint | None:
        """What a recording is known again by. This decodes all of it."""
        return None

    def blocks(self) -> Generator[Block, None, None]:
        """Opens the source and reads it to its end. A failure is an `MclnnError`."""
        channel = self.settings.channel
        for block in self.read():
            if channel is None:
                yield block
            elif channel <= (channels := block.samples.shape[1]):
                yield block._replace(samples=block.samples[:, channel - 1 : channel])
            else:
                raise MclnnError(f"{self.name} has no channel {channel}, only {channels}")

    def read(self) -> Iterator[Block]:
        """Each kind's own part of `blocks`, with all the channels."""
        raise NotImplementedError

    def has_block(self) -> bool:
        """Whether `blocks`, once it has given one, is sure to give the next without waiting."""
        return False

    def gather(self, seconds: float) -> None:
        """Called from another thread: the source may hold blocks back until it has this much."""

    def close(self) -> None:
        """Called from another thread, to release at once whatever would outlive the source.

        `blocks` may open it again afterwards.
        """
