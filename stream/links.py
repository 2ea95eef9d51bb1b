"""Links to the page that need no token. Each is signed, expires, and grants one action."""

import secrets
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from itsdangerous import BadData, URLSafeSerializer

from ..model.common.errors import MclnnError
from ..model.common.files import atomic_write
from .settings import Web

LINK_PATH = "/link/"
KEY_FILE = "link-key"
MUTE_SECONDS = 3_600  # how long a "mute" link holds back a source's notices

Action = Literal["event", "clip", "acknowledge", "mute"]
DAY_SECONDS = 86_400
LIFETIME_SECONDS: dict[Action, int] = {
    "event": 7 * DAY_SECONDS,
    "clip": 7 * DAY_SECONDS,
    "acknowledge": DAY_SECONDS,
    "mute": DAY_SECONDS,
}


class Grant(NamedTuple):
    """What a link allows."""

    action: Action
    target: str  # the name of a source for "mute", and else the id of an event


class BadLink(MclnnError):
    """A link has expired, or was not made here."""


class Links:
    """Makes and reads the links. Deleting the key file ends them all, at the next start."""

    def __init__(
        self, base_url: str, key_file: Path, clock: Callable[[], float] = time.time
    ) -> None:
        if not key_file.exists() or not key_file.read_bytes().strip():
            with atomic_write(key_file, private=True) as file:
                file.write(secrets.token_hex(32).encode())
        self.base_url, self._clock = base_url.rstrip("/"), clock
        self._signer = URLSafeSerializer(key_file.read_bytes().strip())

    @classmethod
    def of_page(cls, settings: Web, port: int | None = None) -> "Links":
        """The links of the page that `settings` describe. `port` is the one that it was given."""
        host = settings.host
        if host in ("0.0.0.0", "::"):
            host = f"{socket.gethostname().lower().partition('.')[0]}.local"
        address = f"[{host}]" if ":" in host else host
        url = settings.url or f"http://{address}:{port or settings.port}"
        return cls(url, Path(settings.folder) / KEY_FILE)

    def url(self, action: Action, target: str) -> str:
        expires = round(self._clock()) + LIFETIME_SECONDS[action]
        # As ASCII, because a name that came from a file name may not be valid UTF-8.
        token = self._signer.dumps([action, target.encode("unicode_escape").decode(), expires])
        return f"{self.base_url}{LINK_PATH}{token}"

    def read(self, token: str) -> Grant:
        """What the part of a link after `LINK_PATH` grants."""
        try:
            action, target, expires = self._signer.loads(token.encode(errors="replace"))
        except BadData:
            raise BadLink("This link is not valid.") from None
        if self._clock() > expires:
            raise BadLink("This link has expired.")
        return Grant(action, target.encode().decode("unicode_escape"))
