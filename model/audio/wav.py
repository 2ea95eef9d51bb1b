"""Finds where a WAV file's samples begin and end, reading only forwards, as a pipe demands.

FFmpeg cannot be left to do this. It either trusts the header's length, which a recorder that
crashed never brought up to date, or plays the metadata after the samples as a click. And it gives
nothing until 64 kB have come, which on a live pipe takes seconds.
"""

import io
import re
from collections.abc import Iterator

from ..common.errors import MclnnError
from .pcm import ENCODINGS, RawFormat

START = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
START_BYTES = 12
CHUNK = re.compile(rb"(?P<name>[ -~]{4})(?P<size>....)", re.DOTALL)
# A chunk's name and a size under 16 MB, or an ID3 tag. Samples hardly ever look like this.
METADATA = re.compile(rb"\0?(?:[A-Za-z_][\w ]{3}...\0|ID3|TAG)", re.DOTALL)
MAX_HEADER_BYTES = 1 << 26
# Programs that write WAV into a pipe cannot know its length, and put 0, or 2 GB to 4 GB.
PLACEHOLDER_BYTES = 0x7FFF0000


def metadata_chunks(file: io.BufferedReader) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each chunk beside the samples. Any other kind of file has none."""
    if not START.match(file.read(START_BYTES)):
        return
    while chunk := CHUNK.match(file.read(8)):
        size = int.from_bytes(chunk["size"], "little")
        if chunk["name"] == b"data" or size > MAX_HEADER_BYTES:
            file.seek(size, io.SEEK_CUR)
        else:
            yield chunk["name"], file.read(size)
        _read_padding(file, size)


def _read_padding(file: io.BufferedReader, size: int) -> bytes:
    """A chunk of odd size should be followed by a zero, but some programs forget it."""
    return file.read(1) if size % 2 and file.peek(1)[:1] == b"\0" else b""


class Wav:
    """One WAV recording in `file`, of which the bytes `start` have been read already."""

    def __init__(self, file: io.BufferedReader, start: bytes) -> None:
        self._file, self.header = file, start
        self.stated_bytes = self._read_header()
        self.missing_bytes = 0  # once the samples are read: how many fewer than were stated
        self.next_start = b""  # once the samples are read: the start of a WAV joined to this one

    def _read_header(self) -> int:
        long_size = None
        while len(chunk := self._file.read(8)) == 8:
            self.header += chunk
            name, size = chunk[:4], int.from_bytes(chunk[4:], "little")
            if name == b"data":
                return size if long_size is None else long_size
            if len(self.header) + size > MAX_HEADER_BYTES:
                break
            content = self._file.read(size) + _read_padding(self._file, size)
            self.header += content
            if name == b"ds64":
                long_size = int.from_bytes(content[8:16], "little")
        raise MclnnError("its WAV header is damaged or cut short")

    def raw_format(self) -> RawFormat | None:
        """The format of the samples, or None if they are compressed."""
        import soundfile

        try:
            with soundfile.SoundFile(io.BytesIO(self.header)) as wav:
                for encoding, (_, _, subtype) in ENCODINGS.items():
                    if subtype == wav.subtype:
                        return RawFormat(encoding, wav.samplerate, wav.channels)
        except soundfile.SoundFileError:
            pass  # FFmpeg knows many more codecs
        return None

    def sample_bytes(self, piece_bytes: int) -> Iterator[bytes]:
        """All of the samples, whatever the header says, in pieces as they arrive."""
        left = self.stated_bytes
        while left and (piece := self._file.read1(min(piece_bytes, left))):
            left -= len(piece)
            yield piece
        if left:
            placeholder = PLACEHOLDER_BYTES <= self.stated_bytes < 2**32 or left > 2**40
            self.missing_bytes = 0 if placeholder else left
            return
        following = self._file.read(START_BYTES + self.stated_bytes % 2)
        if START.search(following) or METADATA.match(following):
            self.next_start = self._skip_to_next(following)
        elif following.strip(b"\0") or len(following) >= START_BYTES:
            yield following
            while piece := self._file.read1(piece_bytes):
                yield piece

    def _skip_to_next(self, seen: bytes) -> bytes:
        while not (start := START.search(seen)):
            ahead = self._file.peek()
            if not ahead:
                return b""
            seen = seen[-START_BYTES:]
            found = START.search(seen + ahead)
            seen += self._file.read(found.end() - len(seen) if found else len(ahead))
        return start[0]
