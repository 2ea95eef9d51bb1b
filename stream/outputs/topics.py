"""MQTT topics, in Frigate's layout."""

import re
import socket
from urllib.parse import quote

from ..settings import Mqtt

LEVEL = "dBFS"
# A broker drops a client whose topic holds a control code, a surrogate or a noncharacter.
# The last two code points of each of Unicode's 17 planes are noncharacters.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
_FORBIDDEN = rf"\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}"
UNSAFE_IN_PREFIX = re.compile(f"[{_FORBIDDEN}]")
# Within one level, so is what would add a level or match other topics, and the escape itself.
UNSAFE_IN_LEVEL = re.compile(f"[/+#%${_FORBIDDEN}]")


def _percent_encoded(match: re.Match[str]) -> str:
    return quote(match[0], safe="", errors="surrogatepass")


def level(text: str) -> str:
    """`text` as one level of a topic. Different texts stay different."""
    return UNSAFE_IN_LEVEL.sub(_percent_encoded, text)


def safe_prefix(text: str) -> str:
    """`text` as the first levels of a topic."""
    return UNSAFE_IN_PREFIX.sub(_percent_encoded, text)


class Topics:
    """The names of one listener's topics."""

    def __init__(self, settings: Mqtt) -> None:
        prefix = settings.prefix.replace("{host}", level(socket.gethostname())).rstrip("/")
        self.prefix = safe_prefix(prefix)
        self.available = f"{self.prefix}/available"
        self.events = f"{self.prefix}/events"
        self.roll_call = f"{self.prefix}/roll_call"
        self.answers = f"{self.prefix}/answers"
        self.command_filters = [f"{self.prefix}/+/set", f"{self.prefix}/+/+/set"]

    def status(self, source: str) -> str:
        return self._below(source, "status")

    def source_available(self, source: str) -> str:
        return self._below(source, "available")

    def loudness(self, source: str) -> str:
        return self._below(source, f"audio/{LEVEL}")

    def sound(self, source: str, label: str) -> str:
        return self._below(source, f"audio/{'%64BFS' if label == LEVEL else level(label)}")

    def event(self, source: str) -> str:
        return self._below(source, "event")

    def clip(self, source: str) -> str:
        return self._below(source, "clip")

    def pause(self, source: str, kind: str) -> str:
        return self._below(source, kind)

    def command(self, source: str, name: str) -> str:
        return self._below(source, f"{name}/set")

    def is_ours(self, topic: str) -> bool:
        """Whether `topic` is below the prefix, and can be published to."""
        is_valid = not UNSAFE_IN_PREFIX.search(topic) and not {"+", "#"} & set(topic)
        return is_valid and topic.startswith(f"{self.prefix}/")

    def _below(self, source: str, rest: str) -> str:
        return f"{self.prefix}/{level(source)}/{rest}"
