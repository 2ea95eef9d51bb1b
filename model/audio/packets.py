"""Decodes compressed audio through PyAV, and tells from its timestamps what is missing.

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
from .timeline import GapFinder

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
# These have no timestamps, so only its bytes tell how long a damaged stretch was.
UNTIMED_FORMATS = ("mp3", "aac")
MAX_FRAME_BYTES = 2_048
# Tags lie between the frames of files that were joined. ID3v2 states its size, in 7-bit bytes.
TAG = re.compile(rb"(?:TAG.{125})?ID3...(?P<size>....)|TAG|APETAGEX|LYRICSBEGIN", re.DOTALL)
MAX_START_SECONDS = 10.0  # a file that begins later was cut out of a stream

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
        self._first_time = self._stated_first_time()
        self._gaps = GapFinder(self._first_time)
        self._after_bad_packet = False
        self._good_bytes = self._good_end_byte = 0  # counted only in UNTIMED_FORMATS

    @property
    def seconds(self) -> float | None:
        """The length that the header states or FFmpeg estimates."""
        if self.stream.duration and self.stream.time_base:
            return float(self.stream.duration * self.stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def ends_in_damage(self) -> bool:
        """After the last packet: whether more than part of a frame was left undecoded."""
        return 0 < self._good_end_byte < self.end_byte - MAX_FRAME_BYTES

    def _stated_first_time(self) -> float | None:
        """Where it is known, damage to the first frames shows. A stream may be joined midway."""
        start = float((self.stream.start_time or 0) * (self.stream.time_base or 0))
        if self.format == "ogg" and self._container.size and start < MAX_START_SECONDS:
            return 0.0
        if self.format == "flac" and self.stream.duration:
            return 0.0
        return start if self.format == "mov" else None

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
        for packet in packets:
            self.end_byte = self.end_byte if packet.pos is None else packet.pos + packet.size
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                frames, self._after_bad_packet = [], True
            skipped = self._skipped_before(packet, frames) if self.format in UNTIMED_FORMATS else 0
            for frame in frames:
                gap, skipped = self._gap_before(frame, packet, skipped), 0
                rate, array = frame.sample_rate, frame.to_ndarray()
                samples = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
                yield Block(samples, rate, round(gap * rate))

    def _skipped_before(self, packet: Packet, frames: list[av.AudioFrame]) -> float:
        """The seconds that the bytes since the last good packet stand for, tags aside."""
        content = bytes(packet).lstrip(b"\0")  # the decoder skips zeros without a word
        start = self.end_byte - len(content)
        if tag := TAG.match(content):
            size = sum(byte << 7 * n for n, byte in enumerate(reversed(tag["size"] or b"")))
            self._good_end_byte = start + tag.end() + size
        if start < self._good_end_byte or (packet.size and not content):
            self._good_end_byte = max(self._good_end_byte, self.end_byte)
            frames.clear()  # bytes of a picture may happen to look like a frame
        if not frames:
            return 0.0
        damaged = self._after_bad_packet or len(content) < packet.size
        skipped = start - self._good_end_byte if damaged else 0
        seconds = skipped * self.heard_seconds / max(1, self._good_bytes)
        self._good_bytes, self._good_end_byte = self._good_bytes + len(content), self.end_byte
        return seconds

    def _gap_before(self, frame: av.AudioFrame, packet: Packet, skipped: float) -> float:
        """The seconds that are missing before `frame`, which is then counted as heard."""
        time, seconds = self._time_of(frame, packet), frame.samples / frame.sample_rate
        tolerance = TOLERANCE_SECONDS.get(self.format, OTHER_TOLERANCE_SECONDS)
        if self.format == "rtsp" or self._after_bad_packet:
            tolerance = TOLERANCE_FRAMES * seconds
        gap = self._gaps.gap_before(time, seconds, tolerance)
        gap = skipped if self.format in UNTIMED_FORMATS else gap
        if self._first_time is None:
            self._first_time = time or 0.0
        self._after_bad_packet = False
        self.heard_seconds += seconds
        self.lost_seconds += gap
        self.end_seconds = max(self.end_seconds + gap, (time or 0.0) - self._first_time) + seconds
        return gap

    def _time_of(self, frame: av.AudioFrame, packet: Packet) -> float | None:
        if self.format != "flac" or frame.time is None:
            return frame.time
        if not self.heard_seconds:
            return None  # beside damage, FFmpeg makes the first one up from those after it
        # Early encoders varied the size of their blocks without the flag that says so. FFmpeg then
        # takes the number of a block's first sample for the number of the block.
        sizes = self.stream.codec_context.extradata or b""
        unflagged = sizes[:2] != sizes[2:4] and bytes(packet).startswith(b"\xff\xf8")
        return frame.time / packet.duration if unflagged and packet.duration else frame.time


def _format(block: Block) -> tuple[float, int, np.dtype]:
    return block.rate, block.samples.shape[1], block.samples.dtype


def _joined(blocks: list[Block]) -> Block:
    return blocks[0]._replace(samples=np.concatenate([block.samples for block in blocks]))
