"""Reads a compressed recording to its end, and tells if that end is not where it should be.

Importing PyAV takes time and memory that a microphone does not need, so import this module late.
"""

import io
import mmap
import os
from collections.abc import Iterator
from typing import Any

import av

from ..common.errors import MclnnError
from .block import Block
from .packets import TOLERANCE_SECONDS, AudioTrack, NoAudioTrack, open_container

# A file that is really a playlist must not make FFmpeg open other files, or addresses.
OPTIONS = {"protocol_whitelist": "none"}
# wav.py has found the end of a WAV's samples already. The time is in microseconds.
UNSEEKABLE_OPTIONS = OPTIONS | {"ignore_length": "1", "analyzeduration": "500000"}
# These state their length. Of the others, FFmpeg only has an estimate.
FORMATS_WITH_LENGTH = ("aiff", "asf", "au", "caf", "flac", "matroska", "mov", "w64", "wv")
PADDING_SECONDS = 0.25  # by which lossy codecs may differ from their stated length
OGG_START = b"OggS\0\2"
RAW_AAC_STARTS = (b"\xff\xf1", b"\xff\xf9")
MAX_TRAILER_BYTES = 1 << 16


def lacks_audio(file: io.BufferedReader) -> bool:
    """Whether `file` is a video with no audio track. A damaged one is not."""
    try:
        open_container(file, OPTIONS).close()
    except (av.FFmpegError, MclnnError) as error:
        return isinstance(error, NoAudioTrack)
    return False


def tags_of(file: io.BufferedReader) -> dict[str, str]:
    """A recording's tags, by their names in lower case. Any other file has none."""
    try:
        with open_container(file, OPTIONS) as container:
            tags = container.streams.audio[0].metadata | container.metadata
    except (av.FFmpegError, MclnnError):
        return {}
    return {name.lower(): value for name, value in tags.items()}


class CompressedRecording:
    """A recording for FFmpeg, which begins with the bytes `start`.

    `content` is a file, or any object with a method `read`.
    """

    def __init__(self, content: Any, start: bytes) -> None:
        self._content = content
        self._size = os.fstat(content.fileno()).st_size if hasattr(content, "seek") else 0
        self._options = OPTIONS if self._size else UNSEEKABLE_OPTIONS
        if start.startswith(RAW_AAC_STARTS):
            # FFmpeg's parser renumbers the packets' positions, which would hide a skipped stretch.
            self._options = self._options | {"fflags": "+noparse"}
        # These are known from the first block on.
        self.is_audio = False
        self.seconds: float | None = None
        self.bytes_a_second = 0.0
        # Known after the last block: the end of a sentence about the recording, or nothing.
        self.shortfall = ""

    def blocks(self, block_seconds: float) -> Iterator[Block]:
        """Everything that can be decoded."""
        options, skipped = self._options, 0
        while True:
            try:
                container = open_container(self._content, options)
            except av.FFmpegError as error:
                if self.is_audio:
                    raise MclnnError(error.strerror) from None
                return
            with container:
                track, failure = AudioTrack(container), None
                self.seconds = self.seconds or (track.seconds if self._size else None)
                self.bytes_a_second = (track.stream.codec_context.bit_rate or 0) / 8
                try:
                    for block in track.blocks(track.packets(), block_seconds):
                        self.is_audio = True
                        if not self.bytes_a_second and track.end_seconds:  # no rate is stated
                            self.bytes_a_second = track.end_byte / track.end_seconds
                        yield block
                except av.FFmpegError as error:
                    failure = error.strerror
                # FFmpeg gives up on a chained Ogg file where the rate or the codec changes.
                skipped = self._next_ogg(max(track.end_byte, skipped + 1), track)
                if skipped < 0:
                    if failure and self.is_audio:
                        raise MclnnError(failure)
                    self._check_length(track, alone=len(container.streams) == 1)
                    return
            self._content.seek(0)
            options = OPTIONS | {"skip_initial_bytes": str(skipped)}

    def _next_ogg(self, after_byte: int, track: AudioTrack) -> int:
        """Where the next recording of a chain begins, or -1."""
        if track.format != "ogg" or not self._size:
            return -1
        with mmap.mmap(self._content.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(OGG_START, after_byte)

    def _check_length(self, track: AudioTrack, *, alone: bool) -> None:
        """`alone` says that the file holds no other track, which could be the longer one."""
        stated, end = track.seconds or 0.0, track.end_seconds
        if track.format == "mp3":  # an estimate never exceeds what the file could hold
            trusted = 0 < 1.01 * self._size < stated * self.bytes_a_second
        else:
            trusted = track.format in FORMATS_WITH_LENGTH and (alone or bool(track.stream.duration))
        uncompressed = alone and track.stream.codec_context.name.startswith("pcm_")
        tolerance = TOLERANCE_SECONDS["flac"] if track.format == "flac" else PADDING_SECONDS
        if trusted and end < stated - tolerance:
            self.shortfall = f"is cut short: it ends at {end:.1f} s of {stated:.1f} s"
        elif track.ends_in_damage:
            self.shortfall = f"is damaged from {end:.1f} s to its end"
        elif uncompressed and self._size - track.end_byte > max(MAX_TRAILER_BYTES, self._size / 10):
            self.shortfall = f"holds more than the {end:.1f} s that its header lets be read"
