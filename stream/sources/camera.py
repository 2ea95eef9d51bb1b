"""RTSP, HTTP and HLS streams, through PyAV."""

import errno
import time
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer

from ...model.audio.packets import AudioTrack, open_container
from ...model.common.errors import MclnnError, UsageError
from ...model.common.text import suggestion
from ..settings.sources import SourceSettings
from ..urls import split_url
from .base import Block, Source
from .hls import HeardPackets, HttpsFetcher
from .tls import CertificatePolicy

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPTIONS = {
    "analyzeduration": "500000",  # microseconds
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,http,https,tcp,tls,crypto",
    "live_start_index": "-1",  # HLS begins with its newest segment
    "reconnect": "1",  # a broken download goes on where it was, if the server allows that
    "reconnect_delay_max": "1",  # seconds
}
AUDIO_ONLY = {"allowed_media_types": "audio"}
BLOCK_SECONDS = 0.08  # a camera's packets are joined to at least this, to save on waking up
# A relay may start its camera only when it is asked, and HLS is silent between two segments.
PATIENCE_SECONDS = 30.0
# What came at its own speed for this long was live, whatever length its headers stated.
SURELY_LIVE_SECONDS = 600.0
MAX_TRAILER_BYTES = 1 << 24  # of the pictures, index and tags that may follow the last audio


class Camera(Source):
    """Any URL. It is taken for live, unless it proves to be a recording by arriving whole."""

    lossy = endless = bursty = True
    silence_hint = "check that the camera's microphone is switched on in its settings"

    def __init__(
        self, name: str, url: str, timeout_seconds: float, settings: SourceSettings | None = None
    ) -> None:
        super().__init__(name, settings)
        self._parts = split_url(url)
        scheme = self._parts.scheme
        if scheme not in SCHEMES:
            raise UsageError(f"cannot read a '{scheme}' stream; {suggestion(scheme, SCHEMES)}")
        self._url, self._is_rtsp = scheme + url[len(scheme) :], scheme.startswith("rtsp")
        patience = max(PATIENCE_SECONDS, timeout_seconds)
        self._timeouts = (patience, timeout_seconds if self._is_rtsp else patience)
        self._certificates, self._heard = CertificatePolicy(self.settings), HeardPackets()
        self._was_live_hls = False

    def read(self) -> Iterator[Block]:
        try:
            with self._open() as container:
                yield from self._listen(container)
        except av.FFmpegError as error:  # its full text holds the URL, with the password
            raise MclnnError(f"cannot read {self.name}: {self._cause(error)}") from None
        except MclnnError as error:
            raise MclnnError(f"cannot read {self.name}: {error}") from None

    def _open(self) -> InputContainer:
        options = OPTIONS | self._certificates.ffmpeg_options()
        options["rtsp_transport"] = self.settings.transport
        if self._parts.scheme == "https" and ".m3u8" in self._url.lower():
            fetcher = HttpsFetcher(self._url, self._certificates, self._timeouts[1])
            options |= fetcher.OPTIONS
            return open_container(fetcher.url, options, self._timeouts, fetcher.open)
        if self._is_rtsp:
            # This error is also FFmpeg's own answer when there is no audio to ask for. Asking for
            # everything tells the two apart, and suits a camera that will not send audio alone.
            with suppress(av.HTTPServerError):
                return open_container(self._url, options | AUDIO_ONLY, self._timeouts)
        return open_container(self._url, options, self._timeouts)

    def _listen(self, container: InputContainer) -> Iterator[Block]:
        track, opened_at = AudioTrack(container), time.monotonic()
        packets = track.packets()
        self.seconds = None if self._is_rtsp else track.seconds
        if track.format == "hls":
            if self.seconds and self._was_live_hls:
                raise MclnnError("the stream ended")  # its playlist now offers it from the start
            self._was_live_hls = not self.seconds
            packets = self._heard.only_new(packets)
        # What lies on a server can wait for us.
        self.lossy = not self.seconds and track.format != "hls"
        try:
            yield from track.blocks(packets, BLOCK_SECONDS)
        except av.FFmpegError:
            # Where a server states no size, FFmpeg takes even the proper end for an error.
            if track.format == "hls" or container.size or not _arrived_whole(track, None):
                raise
        elapsed = time.monotonic() - opened_at
        paced = track.heard_seconds > SURELY_LIVE_SECONDS and elapsed > 0.9 * track.heard_seconds
        if not self._is_rtsp and not paced and _arrived_whole(track, container.size):
            self.endless = False
            if track.lost_seconds:
                raise MclnnError(f"it is damaged: {track.lost_seconds:.2f} s were skipped")

    def _cause(self, error: av.FFmpegError) -> str:
        if isinstance(error, av.ExitError):
            return "it stopped answering"
        if error.errno == errno.EPROTONOSUPPORT:
            tried = self.settings.transport
            other = "udp" if tried == "tcp" else "tcp"
            return (
                f"it refuses RTSP over {tried.upper()}; "
                f'set transport = "{other}" in the source\'s [[sources]] table'
            )
        if error.errno == errno.EIO:
            return (
                self._certificates.complaint(self._parts) or "the connection broke, or was not made"
            )
        if isinstance(error, av.HTTPUnauthorizedError):
            return f"{error.strerror}; check the user's name and the password"
        if isinstance(error, av.InvalidDataError) or error.errno == errno.EINVAL:
            return "what it sends is not audio that can be decoded"
        return str(error.strerror)


def _arrived_whole(track: AudioTrack, stated_bytes: int | None) -> bool:
    """A camera states no length, or one that it never reaches."""
    if track.format == "hls":
        return bool(track.seconds)
    if stated_bytes:
        return track.end_byte >= stated_bytes - MAX_TRAILER_BYTES
    return bool(track.seconds) and track.end_seconds >= (track.seconds or 0) - 1
