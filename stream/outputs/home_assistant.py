"""The discovery messages by which Home Assistant learns of each source and its entities."""

import hashlib
import json
import re
from typing import Any, NamedTuple, get_args

from ...model.common.text import printable
from ..messages import PauseKind
from ..settings import Mqtt
from ..settings.rules import find_label
from ..snapshot import Setup, SourceSetup
from .topics import LEVEL, Topics, safe_prefix

MANUFACTURER = "mclnn"
KINDS = ("binary_sensor", "sensor", "event", "switch", "button")
# The loop has every state published again, so a sensor that stays unchanged tells of a hung loop.
REFRESH_SECONDS, EXPIRY_SECONDS = 60, 150
PAUSE_ICONS = {"mute": "mdi:bell-off", "privacy": "mdi:microphone-off"}

Entities = dict[tuple[str, str], dict[str, Any]]  # each one's settings, by its kind and its id


def identifier(text: str) -> str:
    """Home Assistant allows only letters, digits, `_` and `-` in an id."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9]+', '_', text)[-40:].strip('_')}_{digest}"


class AnnouncedEntity(NamedTuple):
    """An entity that was announced under our prefix, by this run or another."""

    node: str  # the id of its source's device
    topics: list[str]  # its discovery topic, and the retained topics that it reads


class Discovery:
    """Writes one listener's discovery messages, and recognises those of its earlier runs."""

    def __init__(self, settings: Mqtt, topics: Topics, *, with_clips: bool) -> None:
        self._root, self._topics = safe_prefix(settings.discovery_prefix), topics
        self._with_clips = with_clips
        self.filters = [f"{self._root}/{kind}/+/+/config" for kind in KINDS if self._root]

    def node(self, source: str) -> str:
        return identifier(f"{self._topics.prefix}/{source}")

    def messages(self, source: SourceSetup, setup: Setup) -> dict[str, str]:
        """The payload of each topic that announces the source as a device."""
        if not self._root:
            return {}
        node = self.node(source.name)
        name = printable(source.name)
        device = {"identifiers": [node], "name": name, "manufacturer": MANUFACTURER}
        entities = self._while_heard(source, setup) | self._while_running(source.name)
        return {
            f"{self._root}/{kind}/{node}/{entity_id}/config": json.dumps(
                {**entity, "unique_id": f"{node}_{entity_id}", "device": device}
            )
            for (kind, entity_id), entity in entities.items()
        }

    def recognise(self, topic: str, payload: bytes) -> AnnouncedEntity | None:
        """The entity that a discovery message announces, or None if it is somebody else's."""
        try:
            config = json.loads(payload)
            listed = [one["topic"] for one in config.get("availability", ())]
            available, *read = listed or [config["availability_topic"]]
            device = config["device"]
            if available != self._topics.available or device["manufacturer"] != MANUFACTURER:
                return None
            node, name = topic.split("/")[-3:-1]
            # A user may have written a sensor of their own that reads our topics.
            if config["unique_id"] != f"{node}_{name}" or device["identifiers"] != [node]:
                return None
            read.append(config.get("state_topic", ""))
            return AnnouncedEntity(node, [topic, *filter(self._topics.is_ours, read)])
        except (ValueError, KeyError, TypeError, AttributeError):
            return None

    def _while_heard(self, source: SourceSetup, setup: Setup) -> Entities:
        """The entities that are unavailable while the source is lost or paused."""
        topics, enabled = self._topics, _enabled_labels(source, setup)
        entities: Entities = {
            ("binary_sensor", identifier(label)): {
                "name": printable(label).replace("_", " "),  # entity ids are made from it
                "state_topic": topics.sound(source.name, label),
                "device_class": "sound",
                "enabled_by_default": label in enabled,
                "expire_after": EXPIRY_SECONDS,
            }
            for label in source.watched
        }
        entities["sensor", "level"] = {
            "name": "level",
            "state_topic": topics.loudness(source.name),
            "unit_of_measurement": LEVEL,
            "state_class": "measurement",
            "expire_after": EXPIRY_SECONDS,
        }
        needed = [{"topic": topics.available}, {"topic": topics.source_available(source.name)}]
        availability = {"availability": needed, "availability_mode": "all"}
        entities = {key: entity | availability for key, entity in entities.items()}
        # Coming back from "unavailable" is a change of state, which would trigger automations.
        if source.watched:
            entities["event", "sound"] = {
                "name": "sound",
                "state_topic": topics.event(source.name),
                "event_types": list(source.watched),
                "availability_topic": topics.available,
            }
        return entities

    def _while_running(self, source: str) -> Entities:
        topics = self._topics
        entities: Entities = {
            ("switch", kind): {
                "name": kind,
                "state_topic": topics.pause(source, kind),
                "command_topic": topics.command(source, kind),
                "icon": PAUSE_ICONS[kind],
            }
            for kind in get_args(PauseKind)
        }
        entities["button", "acknowledge"] = {
            "name": "acknowledge",
            "command_topic": topics.command(source, "acknowledge"),
            "payload_press": "ALL",
        }
        entities["sensor", "status"] = {
            "name": "status",
            "state_topic": topics.status(source),
            "expire_after": EXPIRY_SECONDS,
        }
        if self._with_clips:
            entities["sensor", "clip"] = {"name": "clip", "state_topic": topics.clip(source)}
        return {
            key: one | {"availability_topic": topics.available} for key, one in entities.items()
        }


def _enabled_labels(source: SourceSetup, setup: Setup) -> set[str]:
    """The alert labels, and those that the settings watch by name."""
    tables = [one for one in setup.settings.sources if one.name in (source.name, None)]
    names = setup.settings.rules.watch + [name for table in tables for name in table.watch or ()]
    named = filter(None, (find_label(name, list(source.watched)) for name in names))
    return {*setup.description.alert_labels, *setup.description.with_included(named)}
