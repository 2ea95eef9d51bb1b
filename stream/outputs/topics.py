"""MQTT topics in Frigate's layout, and Home Assistant's discovery messages for them."""

import hashlib
import json
import re
import socket
from urllib.parse import quote

from ..settings import Mqtt

LEVEL = "dBFS"
# What would add a level, match other topics, or be refused by a broker; and the escape itself.
UNSAFE = re.compile(r"[/+#%$\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def level(text: str) -> str:
    """`text` as one level of a topic. Different texts stay different."""
    return UNSAFE.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), text)


def identifier(text: str) -> str:
    """Home Assistant allows only letters, digits, `_` and `-` in an id."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9]+', '_', text)[-40:].strip('_')}_{digest}"


class Topics:
    def __init__(self, settings: Mqtt) -> None:
        self.prefix = settings.prefix.replace("{host}", level(socket.gethostname())).rstrip("/")
        self.available = f"{self.prefix}/available"
        self.events = f"{self.prefix}/events"
        self._discovery_prefix = settings.discovery_prefix

    def status(self, source: str) -> str:
        return f"{self.prefix}/{level(source)}/status"

    def loudness(self, source: str) -> str:
        return f"{self.prefix}/{level(source)}/audio/{LEVEL}"

    def sound(self, source: str, label: str) -> str:
        name = "%64BFS" if label == LEVEL else level(label)
        return f"{self.prefix}/{level(source)}/audio/{name}"

    def discovery(self, source: str, labels: list[str]) -> dict[str, str]:
        """A device for the source: a sensor for each label, its level, and its state."""
        if not self._discovery_prefix:
            return {}
        node = identifier(f"{self.prefix}/{source}")
        entities = {
            ("binary_sensor", identifier(label)): {
                "name": label.replace("_", " "),
                "state_topic": self.sound(source, label),
                "device_class": "sound",
            }
            for label in labels
        }
        entities["sensor", "level"] = {
            "name": "level",
            "state_topic": self.loudness(source),
            "unit_of_measurement": LEVEL,
        }
        entities["sensor", "status"] = {"name": "status", "state_topic": self.status(source)}
        device = {"identifiers": [node], "name": source, "manufacturer": "mclnn"}
        shared = {"availability_topic": self.available, "device": device}
        return {
            f"{self._discovery_prefix}/{kind}/{node}/{name}/config": json.dumps(
                {**entity, "unique_id": f"{node}_{name}", **shared}
            )
            for (kind, name), entity in entities.items()
        }
