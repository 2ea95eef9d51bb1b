"""Encoded audio, servers that stream it badly, and a reader to watch them with."""

import io
import select
import socket
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np
import soxr

from mclnn.stream.settings.sources import SourceSettings
from mclnn.stream.sources.base import Block
from mclnn.stream.sources.choose import choose_sources
from mclnn.stream.sources.reader import Arrivals, Reader

from .commands import until
from .servers import HOST, self_signed
from .sounds import RATE


class Unseekable(io.BytesIO):
    """An encoder that writes into this cannot go back to state the length."""

    def seekable(self):
        return False


def encoded(samples, format, codec, rate=RATE, into=io.BytesIO, metadata=None, **options):
    """The bytes of a file that holds the mono `samples`, or None where `into` gives a path."""
    target = into()
    with av.open(target, "w", format, options) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return target.getvalue() if isinstance(target, io.BytesIO) else None


def hls_segments(samples, seconds):
    """The contents of the MPEG-TS segments that `samples` are cut into."""
    encoded(samples, "hls", "aac", into=lambda: "a.m3u8", hls_time=str(seconds), hls_list_size="0")
    return [
        Path(name).read_bytes() for name in Path("a.m3u8").read_text().split() if "#" not in name
    ]


def source_for(typed, *, from_settings=True, lost_after_seconds=4, **settings):
    wanted = [SourceSettings(input=str(typed), **settings)]
    [source] = choose_sources(
        wanted, from_settings=from_settings, lost_after_seconds=lost_after_seconds
    )
    return source


class Watched:
    """A source under a real reader, whose items are gathered as the loop would take them."""

    def __init__(self, typed, lost_after_seconds=60, **settings):
        source = source_for(typed, lost_after_seconds=lost_after_seconds, **settings)
        self.reader, self.items = Reader(source, Arrivals(), lost_after_seconds), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.stop()

    def all(self, kind):
        self.items += self.reader.take()
        return [item for item in self.items if isinstance(item, kind)]

    def expect(self, kind, count=1):
        return until(lambda: self.all(kind)[count - 1 :], 60, lambda: self.items[-3:])[0]

    @property
    def seconds(self):
        return sum(len(block.samples) / block.rate for block in self.all(Block))

    def hear(self, seconds):
        until(lambda: self.seconds >= seconds, 60, lambda: self.items[-3:])

    @property
    def samples(self):
        return np.concatenate([block.samples for block in self.all(Block)])


class StreamServer:
    """Answers each GET with `answer(path)`: bytes, or bytes and the Content-Length to claim."""

    def __init__(self, answer, tls=False):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                reply = answer(self.path)
                content, length = reply if isinstance(reply, tuple) else (reply, len(reply))
                with suppress(OSError):
                    self.send_response(200)
                    if length is not None:
                        self.send_header("Content-Length", str(length))
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        if tls:
            self.certificate, key = self_signed(Path.cwd())
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * tls}://{HOST}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Relay:
    """Carries one RTSP connection to a camera. It may answer late, and lose every nth packet."""

    def __init__(self, camera, delay_seconds=0, lose_every=None):
        self._listener = socket.create_server((HOST, 0))
        self.url = f"rtsp://{HOST}:{self._listener.getsockname()[1]}/yard"
        self._lose_every, self._packets = lose_every, 0
        threading.Thread(target=self._run, args=[camera.port, delay_seconds], daemon=True).start()

    def _run(self, port, delay_seconds):
        with suppress(OSError), self._listener, self._listener.accept()[0] as client:
            time.sleep(delay_seconds)
            with socket.create_connection((HOST, port)) as camera:
                while True:
                    asking = client in select.select([client, camera], [], [])[0]
                    data = client.recv(4096) if asking else self._next_message(camera)
                    if data == b"":
                        return
                    (camera if asking else client).sendall(data or b"")

    def _next_message(self, camera):
        """None for a packet that is lost."""
        if camera.recv(1, socket.MSG_PEEK) != b"$":
            return camera.recv(1)
        header = camera.recv(4, socket.MSG_WAITALL)
        packet = header + camera.recv(int.from_bytes(header[2:]), socket.MSG_WAITALL)
        is_audio = header[1] == 0
        self._packets += is_audio
        lost = is_audio and self._lose_every and self._packets % self._lose_every == 0
        return None if lost else packet
