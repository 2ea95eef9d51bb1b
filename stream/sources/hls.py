"""What an HLS stream needs beyond what FFmpeg does."""

import base64
import http.client
import io
import ssl
import string
import urllib.request
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from urllib.parse import quote, urlsplit

from ...model.audio.packets import Packet
from ...model.common.errors import MclnnError
from ..urls import credentials
from .tls import CertificatePolicy, explain_tls

MAX_SEGMENT_BYTES = 1 << 28
REMEMBERED_PACKETS = 3_000  # about a minute of AAC, which is more than any segment


class HeardPackets:
    """Keeps a new connection from playing the latest segment over again."""

    def __init__(self) -> None:
        self._heard: deque[int] = deque(maxlen=REMEMBERED_PACKETS)

    def only_new(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """Packets are known by their content too, since a restarted sender reuses timestamps."""
        before = set(self._heard)
        for packet in dropwhile(lambda packet: _identity(packet) in before, packets):
            self._heard.append(_identity(packet))
            yield packet


def _identity(packet: Packet) -> int:
    return hash((packet.pts, bytes(packet)))


class HttpsFetcher:
    """Fetches playlists and segments over HTTPS for FFmpeg.

    FFmpeg applies a source's rules for certificates to the first playlist alone.
    """

    # Both would have FFmpeg handle our files as if they were its own connections.
    OPTIONS = {"http_persistent": "0", "http_multiple": "0"}

    def __init__(self, url: str, certificates: CertificatePolicy, timeout_seconds: float) -> None:
        self._first, self._timeout = urlsplit(url), timeout_seconds
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=certificates.context()),
            urllib.request.HTTPCookieProcessor(),
        )
        # Segments are named relative to where the playlist really is.
        self.url = self._fetch(url, {})[0]

    def open(self, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        """PyAV's `io_open`."""
        return io.BytesIO(self._fetch(url, options)[1])

    def _fetch(self, url: str, options: dict[str, str]) -> tuple[str, bytes]:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise MclnnError("its segments are encrypted, or are not on a web server")
        host = parts.netloc.rpartition("@")[2]
        # Python's error for a letter beyond ASCII would quote the path, which may be a secret.
        address = quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)
        request = urllib.request.Request(address)
        if (login := credentials(self._first)) and host == self._first.netloc.rpartition("@")[2]:
            token = base64.b64encode(":".join(login).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        if "end_offset" in options:
            first, end = options["offset"], int(options["end_offset"])
            request.add_header("Range", f"bytes={first}-{end - 1}")
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                return response.url, response.read(MAX_SEGMENT_BYTES)
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLError):
                raise MclnnError(explain_tls(cause)) from None
            raise MclnnError(str(error) if hasattr(error, "code") else str(cause)) from None
