"""The socket, and the thread on which uvicorn serves it."""

import asyncio
import errno
import socket
import threading
from concurrent.futures import Future

import uvicorn
from starlette.types import ASGIApp

from ...model.common.errors import MclnnError
from ..settings.web import Web

SPARE_CONNECTIONS = 100  # beyond the viewers' feeds: a browser opens up to six
# The system would let a slow viewer fall megabytes behind before a frame is lost.
SEND_BUFFER_BYTES = 128 << 10
FAREWELL_SECONDS = 0.4


def bind(settings: Web) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        bound = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = {
            errno.EADDRINUSE: "the port is in use; choose another",
            errno.EACCES: "the port needs privileges; choose one above 1023",
        }.get(error.errno or 0, f"'{settings.host}' is not an address of this machine")
        raise MclnnError(f"cannot serve the page on {settings.address}: {cause}") from error
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    return bound


def url_of(bound: socket.socket) -> str:
    """What to type into a browser."""
    host, port, *_ = bound.getsockname()
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname().lower()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _RestingUvicorn(uvicorn.Server):
    """Is woken to stop. Uvicorn would look ten times a second, which costs 0.2% of a core."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stop)


class Server:
    """Serves `app` on the socket `bound` until it is stopped."""

    def __init__(self, app: ASGIApp, bound: socket.socket, max_viewers: int) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            limit_concurrency=max_viewers + SPARE_CONNECTIONS,
            proxy_headers=False,
            server_header=False,
            date_header=False,  # it would need a wake each second; `Guard` adds it
            # A stranger's malformed request is not worth a line. The routes log their own faults.
            log_config=None,
            log_level="critical",
            access_log=False,
        )
        self._uvicorn = _RestingUvicorn(config)
        # A daemon, because a viewer who has stopped reading must not hold up the program's exit.
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=([bound],), name="web", daemon=True
        )
        self._thread.start()

    def wind_down(self) -> None:
        if not self._uvicorn.stop.done():
            self._uvicorn.stop.set_result(None)

    def close(self) -> None:
        """Gives the viewers a moment to hear that the listener has stopped."""
        self._thread.join(FAREWELL_SECONDS)
