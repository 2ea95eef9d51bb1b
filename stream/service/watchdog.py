"""Tells systemd that the loop still turns, so that it restarts a listener that hangs."""

import os
import socket
import time
from contextlib import suppress

FEED_SECONDS = 1.0


class Watchdog:
    """Speaks the protocol of sd_notify(3). Outside a systemd service it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address  # @ is abstract
        self._due = 0.0

    def feed(self) -> None:
        """Call it in every turn of the loop, on the loop's own thread. It never blocks."""
        if self._address and (now := time.monotonic()) >= self._due:
            self._due = now + FEED_SECONDS
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
