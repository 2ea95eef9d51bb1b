"""Decodes compressed audio through PyAV, and counts what is damaged or missing.

Importing PyAV takes time and memory that a microphone does not need, so import this module late.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer

from ..common.errors import MclnnError
from .block import MAX_BLOCK_BYTES, Block
from .timeline import Timeline

# What recorders, phones and cameras write. FFmpeg knows hundreds more, and takes raw samples for
# some of those, which it would then decode into nonsense.
FORMATS = """
    aac ac3 aiff alaw amr ape asf au avi caf dhav dss dts dv eac3 flac flv g722 g726 gsm hls ircam
    live_flv loas matroska mov mp3 mpc mpc8 mpeg mpegts mpjpeg mulaw mxf nistsphere nut ogg rm rtsp
    s16be shn sox tak tta voc w64 wav webvtt wv
"""
# How late a frame may be stamped before audio counts as missing, by format. Videos often carry the
# time at which their audio arrived. RTP loses whole packets, so there it is a share of a frame.
TOLERANCE_SECONDS = {"flac": 0.002, "ogg": 0.1, "mpegts": 0.1, "hls": 0.1}
OTHER_TOLERANCE_SECONDS = 0.5
TOLERANCE_FRAMES = 0.6
# These have no timestamps, so the length of their damage is estimated from its bytes.
UNTIMED_FORMATS = ("mp3", "aac")
# Tags lie between the frames of files that were joined. ID3v2 states its size, in 7-bit bytes.
TAG = re.compile(rb"(?:TAG.{125})?ID3...(?P<size>....)|TAG|APETAGEX|LYRICSBEGIN", re.DOTALL)
# A recording that was cut out of a stream may begin and end with part of a frame.
RAGGED_EDGE_SECONDS = 0.25
MAX_OGG_START_SECONDS = 10.0  # a file that begins later was cut out of a stream

Packet: TypeAlias = "av.Packet[av.AudioStream]"


class NoAudioTrack(MclnnError):
    """The file or stream opened, but holds only pictures or text."""


def open_container(
    file: Any,
    options: dict[str, str],
    timeouts: tuple[float, float] | None = None,
    io_open: Callable[..., Any] | None = None,
) -> InputContainer:
    """Opens a URL or a file object that has audio. `timeouts` are seconds to open and to read."""
    # Before version 19, PyAV fails on tags that are not UTF-8 unless it is told not to.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    options = options | {"format_whitelist": ",".join(FORMATS.split())}
    container: InputContainer = av.open(
        file, "r", options=options, timeout=timeouts, io_open=io_open, **lenient
    )
    if not any(stream.codec_context for stream in container.streams.audio):
        with container:
            if container.streams.audio:
                raise MclnnError("its audio is in a codec that FFmpeg does not know")
            raise NoAudioTrack("it has no audio track")
    return container


class AudioTrack:
    """The first audio track of an open container that can be decoded."""

    def __init__(self, container: InputContainer) -> None:
        self._container, self.format = container, container.format.name.split(",")[0]
        self.stream = next(one for one in container.streams.audio if one.codec_context)
        if self.stream.codec_context.name == "flac":  # else a damaged frame is played as noise
            self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self.heard_seconds = self.lost_seconds = 0.0
        self.end_seconds = 0.0  # how far into the track the latest frame ended
        self.end_byte = 0  # how far into the file the latest packet ended
        self._first_time = 0.0 if self._counts_from_zero() else None
        self._timeline = Timeline(self._first_time)
        self._good_bytes = self._tag_end_byte = 0
        self._bad_bytes, self._bad_seconds = 0, 0.0  # since the latest good frame

    @property
    def seconds(self) -> float | None:
        """The length that the header states or FFmpeg estimates."""
        if self.stream.duration and self.stream.time_base:
            return float(self.stream.duration * self.stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def _counts_from_zero(self) -> bool:
        """Then damage to its first frames shows too. A stream that we join midway does not."""
        if self.format == "ogg" and self._container.size and self.stream.time_base:
            return (self.stream.start_time or 0) * self.stream.time_base < MAX_OGG_START_SECONDS
        return self.format == "flac" and bool(self.stream.duration)

    def packets(self) -> Iterator[Packet]:
        """The track's packets, as they are read."""
        return self._container.demux(self.stream)

    def blocks(self, packets: Iterable[Packet], block_seconds: float) -> Iterator[Block]:
        """Decodes `packets` into blocks of about `block_seconds`, except beside a gap.

        Bad packets are skipped. An error in reading is raised after the audio that came before it.
        """
        waiting: list[Block] = []
        fill = 0.0  # of the block that is being gathered, from 0 to 1
        try:
            for block in self._frames(packets):
                if waiting and (block.dropped or _format(block) != _format(waiting[0])):
                    yield _joined(waiting)
                    waiting, fill = [], 0.0
                waiting.append(block)
                seconds = len(block.samples) / block.rate
                fill += max(seconds / block_seconds, block.samples.nbytes / MAX_BLOCK_BYTES)
                if fill >= 1:
                    yield _joined(waiting)
                    waiting, fill = [], 0.0
        except av.FFmpegError:
            yield from [_joined(waiting)] if waiting else []
            raise
        yield from [_joined(waiting)] if waiting else []

    def _frames(self, packets: Iterable[Packet]) -> Iterator[Block]:
        block = None
        for packet in packets:
            for frame in self._decode(packet):
                rate, array = frame.sample_rate, frame.to_ndarray()
                samples = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
                block = Block(samples, rate, round(self._gap_before(frame) * rate))
                yield block
        if block and (lost := self._damaged_seconds()) > RAGGED_EDGE_SECONDS:
            self.end_seconds += lost
            self.lost_seconds += lost
            yield Block(block.samples[:0], block.rate, round(lost * block.rate))

    def _decode(self, packet: Packet) -> list[av.AudioFrame]:
        if packet.pos is not None:
            if self.format == "aac" and self._bad_bytes:  # FFmpeg skipped to the next whole frame
                self._bad_bytes += max(0, packet.pos - self.end_byte)
            self.end_byte = packet.pos + packet.size
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:
            self._count_bad(packet)
            return []
        # The MP3 decoder skips a stretch of zeros, such as a failing disk leaves, without a word.
        unused = packet.size - len(bytes(packet).lstrip(b"\0")) if self.format == "mp3" else 0
        if unused < packet.size:
            self._bad_bytes += unused if self.heard_seconds else 0
            self._good_bytes += packet.size - unused
        # Bytes of a picture in a tag may happen to look like a frame.
        return [] if 0 < self.end_byte <= self._tag_end_byte else frames

    def _count_bad(self, packet: Packet) -> None:
        if self.format in UNTIMED_FORMATS:
            content, start = bytes(packet), self.end_byte - packet.size
            if tag := TAG.match(content):
                size = sum(byte << 7 * n for n, byte in enumerate(reversed(tag["size"] or b"")))
                self._tag_end_byte = start + tag.end() + size
            if start < self._tag_end_byte or not content.strip(b"\0"):
                return
        self._bad_bytes += packet.size
        if packet.duration and packet.time_base:
            self._bad_seconds += float(packet.duration * packet.time_base)

    def _damaged_seconds(self) -> float:
        if self.heard_seconds and (self.format in UNTIMED_FORMATS or not self._bad_seconds):
            return self._bad_bytes * self.heard_seconds / max(1, self._good_bytes)
        return self._bad_seconds

    def _gap_before(self, frame: av.AudioFrame) -> float:
        """The seconds that are missing before `frame`, which is then counted as heard."""
        time, seconds = frame.time, frame.samples / frame.sample_rate
        if self.format == "flac" and not self.heard_seconds:
            time = None  # beside damage, FFmpeg makes the first one up from those after it
        if self.format == "rtsp" or self._bad_bytes:
            tolerance = TOLERANCE_FRAMES * seconds
        else:
            tolerance = TOLERANCE_SECONDS.get(self.format, OTHER_TOLERANCE_SECONDS)
        gap = self._timeline.gap_before(time, seconds, tolerance)
        if self._first_time is None:  # no earlier timestamp can show what was lost before this one
            self._first_time, damaged = time or 0.0, self._damaged_seconds()
            gap = damaged if damaged > RAGGED_EDGE_SECONDS else 0.0
        elif self._bad_bytes and self.format in UNTIMED_FORMATS:
            gap = max(gap, self._damaged_seconds())
        self._bad_bytes, self._bad_seconds = 0, 0.0
        self.heard_seconds += seconds
        self.lost_seconds += gap
        self.end_seconds = max(self.end_seconds + gap, (time or 0.0) - self._first_time) + seconds
        return gap


def _format(block: Block) -> tuple[float, int, np.dtype]:
    return block.rate, block.samples.shape[1], block.samples.dtype


def _joined(blocks: list[Block]) -> Block:
    return blocks[0]._replace(samples=np.concatenate([block.samples for block in blocks]))
