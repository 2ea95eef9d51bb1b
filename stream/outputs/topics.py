"""MQTT topics in Frigate's layout, and Home Assistant's discovery messages for them."""

import hashlib
import json
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from ...model.common.text import printable
from ..settings import Mqtt

LEVEL = "dBFS"
MANUFACTURER = "mclnn"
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


def identifier(text: str) -> str:
    """Home Assistant allows only letters, digits, `_` and `-` in an id."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9]+', '_', text)[-40:].strip('_')}_{digest}"


class Sensor(NamedTuple):
    """A sensor that was announced under our prefix, by this run or another."""

    node: str  # the id of its source's device
    topics: list[str]  # its discovery topic, and the retained topics that it reads


class Topics:
    """The names of one listener's topics."""

    def __init__(self, settings: Mqtt) -> None:
        prefix = settings.prefix.replace("{host}", level(socket.gethostname())).rstrip("/")
        self.prefix = UNSAFE_IN_PREFIX.sub(_percent_encoded, prefix)
        self.available = f"{self.prefix}/available"
        self.events = f"{self.prefix}/events"
        self.roll_call = f"{self.prefix}/roll_call"
        self._discovery = UNSAFE_IN_PREFIX.sub(_percent_encoded, settings.discovery_prefix)
        kinds = ("binary_sensor", "sensor") if self._discovery else ()
        self.discovery_filters = [f"{self._discovery}/{kind}/+/+/config" for kind in kinds]

    def status(self, source: str) -> str:
        return f"{self.prefix}/{level(source)}/status"

    def source_available(self, source: str) -> str:
        return f"{self.prefix}/{level(source)}/available"

    def loudness(self, source: str) -> str:
        return f"{self.prefix}/{level(source)}/audio/{LEVEL}"

    def sound(self, source: str, label: str) -> str:
        name = "%64BFS" if label == LEVEL else level(label)
        return f"{self.prefix}/{level(source)}/audio/{name}"

    def node(self, source: str) -> str:
        return identifier(f"{self.prefix}/{source}")

    def discovery(self, source: str, labels: Iterable[str]) -> dict[str, str]:
        """A device for the source: a sensor for each label, its level, and its state."""
        if not self._discovery:
            return {}
        while_heard = {
            "availability": [{"topic": self.available}, {"topic": self.source_available(source)}],
            "availability_mode": "all",
        }
        entities = {
            ("binary_sensor", identifier(label)): {
                "name": printable(label).replace("_", " "),
                "state_topic": self.sound(source, label),
                "device_class": "sound",
                **while_heard,
            }
            for label in labels
        }
        entities["sensor", "level"] = {
            "name": "level",
            "state_topic": self.loudness(source),
            "unit_of_measurement": LEVEL,
            "state_class": "measurement",
            **while_heard,
        }
        # The status stays available while the source is lost, since it is what says so.
        entities["sensor", "status"] = {
            "name": "status",
            "state_topic": self.status(source),
            "availability_topic": self.available,
        }
        node = self.node(source)
        device = {"identifiers": [node], "name": printable(source), "manufacturer": MANUFACTURER}
        return {
            f"{self._discovery}/{kind}/{node}/{name}/config": json.dumps(
                {**entity, "unique_id": f"{node}_{name}", "device": device}
            )
            for (kind, name), entity in entities.items()
        }

    def recognise(self, topic: str, payload: bytes) -> Sensor | None:
        """The sensor that a discovery message announces, or None if it is somebody else's."""
        try:
            config = json.loads(payload)
            listed = [one["topic"] for one in config.get("availability", ())]
            available, *others = listed or [config["availability_topic"]]
            if available != self.available or config["device"]["manufacturer"] != MANUFACTURER:
                return None
            node, name = topic.split("/")[-3:-1]
            # A user may have written a sensor of their own that reads our topics.
            if config["unique_id"] != f"{node}_{name}" or config["device"]["identifiers"] != [node]:
                return None
            read = [config["state_topic"], *others]
            return Sensor(node, [topic, *(one for one in read if self._may_clear(one))])
        except (ValueError, KeyError, TypeError, AttributeError):
            return None

    def _may_clear(self, topic: str) -> bool:
        is_valid = not UNSAFE_IN_PREFIX.search(topic) and not {"+", "#"} & set(topic)
        return is_valid and topic.startswith(f"{self.prefix}/")
