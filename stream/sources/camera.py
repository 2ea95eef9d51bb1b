"""RTSP and HTTP streams, and video files, through PyAV."""

from collections.abc import Iterator

from ...model.audio.decoder import frame_samples
from ...model.common.errors import MclnnError, UsageError, require
from ...model.common.text import suggestion
from ..urls import split_url
from .base import Block, Input

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets without a word
    "allowed_media_types": "audio",
    "analyzeduration": "500000",  # microseconds
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls,crypto",
}


class Camera(Input):
    lossy = endless = True
    silence_hint = "check that the camera's microphone is switched on in its settings"

    def __init__(self, name: str, url: str, timeout_seconds: float) -> None:
        scheme = split_url(url).scheme
        if scheme not in SCHEMES:
            raise UsageError(f"cannot read a '{scheme}' stream; {suggestion(scheme, SCHEMES)}")
        require("camera", "a stream URL")
        self.name, self._timeout = name, timeout_seconds
        self._url = scheme + url[len(scheme) :]

    def blocks(self) -> Iterator[Block]:
        for block in decode(self, self._url, OPTIONS, self._timeout):
            # A known length marks a recording on a web server, which can wait and does end.
            self.lossy = self.endless = not (self.seconds and self._url.startswith("http"))
            yield block


def decode(
    source: Input, url: str, options: dict[str, str], timeout: float | None = None
) -> Iterator[Block]:
    import av

    timeouts = (2 * timeout, timeout) if timeout else None  # to open, and to read
    try:
        with av.open(url, options=options, timeout=timeouts, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise MclnnError(f"{source.name} has no audio track")
            source.seconds = container.duration / av.time_base if container.duration else None
            lost = length = 0
            for packet in container.demux(container.streams.audio[0]):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # one bad packet is a gap, not the end
                    lost += length
                    continue
                for frame in frames:
                    assert isinstance(frame, av.AudioFrame)
                    yield Block(frame_samples(frame), frame.sample_rate, lost)
                    lost, length = 0, frame.samples
    except av.FFmpegError as error:  # its full text holds the URL, with the password
        cause = "it stopped answering" if isinstance(error, av.ExitError) else error.strerror
        raise MclnnError(f"cannot read {source.name}: {cause}") from None
