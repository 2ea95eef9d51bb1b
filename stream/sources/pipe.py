"""Audio from standard input or a named pipe, in any format that a file may have."""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...model.audio.decoder import Decoder, NotAudio
from ...model.audio.pcm import parse_raw
from ...model.common.errors import MclnnError
from ..settings.sources import SourceSettings
from .base import Block, Source
from .polling import POLLABLE_SECONDS

if sys.platform == "linux":
    import fcntl
    import termios

WRITER_POLL_SECONDS = 0.2


class Pipe(Source):
    """Standard input, or the named pipe `path`. It ends when its writer does."""

    def __init__(self, name: str, path: Path | None, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._path = path
        self._raw = parse_raw(settings.raw) if settings.raw else None
        self._descriptor = -1  # of the pipe that is being decoded

    def read(self) -> Iterator[Block]:
        with open(self._path or 0, "rb", closefd=bool(self._path)) as file:
            yield from self._decode(file)

    def has_block(self) -> bool:
        return self._raw is not None and _waiting_bytes(self._descriptor) >= self._raw.frame_bytes

    def _decode(self, file: io.BufferedReader) -> Iterator[Block]:
        self._descriptor = file.fileno()
        if raw := self._raw:  # any other format may need more than has arrived to give a block
            held_seconds = _capacity_bytes(self._descriptor) / (raw.rate * raw.frame_bytes)
            self.pollable = held_seconds >= POLLABLE_SECONDS
        try:
            yield from Decoder(self.name, self._raw).read(file)
        except NotAudio as error:
            raise MclnnError(
                f"{error}; raw samples need their format named, as in --raw s16le:16000:1"
            ) from error


class PersistentPipe(Pipe):
    """A named pipe that is waited for, and outlives its writers. Each may send another format."""

    endless = True

    def __init__(self, name: str, path: Path, settings: SourceSettings) -> None:
        super().__init__(name, path, settings)
        self._file: io.BufferedReader | None = None
        self._closed = threading.Event()

    def read(self) -> Iterator[Block]:
        """Hears one writer. The pipe stays open, or one that came meanwhile would be cut off."""
        closed = self._closed = threading.Event()
        file, self._file = self._file or self._open(), None
        try:
            # With no writer there is nothing to wait on: a read gives nothing, at once.
            while not closed.is_set() and not file.peek(1):
                closed.wait(WRITER_POLL_SECONDS)
                if self._was_replaced(file):
                    raise MclnnError("the pipe was removed or replaced")
            if not closed.is_set():
                yield from self._decode(file)
                self._file = None if closed.is_set() else file
                raise MclnnError("its writer closed the pipe; waiting for the next")
        finally:
            if self._file is not file:
                file.close()

    def close(self) -> None:
        self._closed.set()
        file, self._file = self._file, None
        if file:
            file.close()

    def _open(self) -> io.BufferedReader:
        assert self._path
        if not self._path.exists():
            raise MclnnError(f"{self._path} does not exist; waiting for a named pipe there")
        if not self._path.is_fifo():
            raise MclnnError(f"{self._path} is not a named pipe; make one there with mkfifo")
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)  # or it waits for a writer
        os.set_blocking(descriptor, True)
        return os.fdopen(descriptor, "rb")

    def _was_replaced(self, file: io.BufferedReader) -> bool:
        assert self._path
        return not self._path.exists() or not os.path.samestat(
            self._path.stat(), os.fstat(file.fileno())
        )


def _capacity_bytes(descriptor: int) -> int:
    """What a pipe can hold, or 0 where that is not known."""
    if sys.platform == "linux":
        with suppress(OSError):  # it is no pipe
            return fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ)
    return 0


def _waiting_bytes(descriptor: int) -> int:
    return int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
