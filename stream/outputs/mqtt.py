"""Publishes to an MQTT broker, in order, across its outages."""

import json
import logging
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, get_args

from ..controls import Controls
from ..messages import Event, Message, Pause, PauseKind, Status, Summary, to_json
from ..settings import Mqtt as MqttSettings
from ..snapshot import Setup, Snapshot
from .broker import Broker
from .home_assistant import REFRESH_SECONDS, Discovery
from .mqtt_commands import MqttCommands
from .neighbours import Neighbours
from .outbox import Outbox, QueuedOutput
from .topics import Topics

if TYPE_CHECKING:
    from ..links import Links

log = logging.getLogger("mclnn")

FIRST_LEVEL_SECONDS, LEVEL_SECONDS = 1.0, 5.0
HEARING_STATES = ("listening", "silent")
CLEARED = ""  # an empty retained message removes the one before it


class Publication(NamedTuple):
    """One message for the broker."""

    topic: str
    payload: str
    retained: bool = True


class Chore(Enum):
    """What the queue may hold besides publications."""

    RESTORE = auto()  # sets the retained state again, if the connection is new
    REFRESH = auto()  # repeats the state of the sensors that would expire


class MqttOutput(QueuedOutput[Publication | Chore]):
    """Retained topics are state, which every new connection sets again: the broker may have lost
    it, or may still hold an ON from a run that was killed.

    A run that has only recordings publishes their events, and leaves the sensors and `available`
    to the live listener that may be running beside it.
    """

    name = "MQTT"
    snapshot_seconds = FIRST_LEVEL_SECONDS

    def __init__(
        self,
        settings: MqttSettings,
        controls: Controls | None = None,
        links: "Links | None" = None,
        *,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Without `controls` it takes no commands, and without `links` clips have no URL."""
        self._topics, self._links, self._clock = Topics(settings), links, clock
        self._discovery = Discovery(settings, self._topics, with_clips=bool(links))
        self._commands = MqttCommands(settings, self._topics, controls) if controls else None
        self._broker = Broker(settings, self._connected)
        self._neighbours = Neighbours(self._broker, self._topics)
        self._setup: Setup | None = None
        self._is_live = False
        self._recordings: set[str] = set()
        self._sensor_topics: set[str] = set()  # the retained topics that the set-up calls for
        self._expiring: list[str] = []  # those of them whose sensors expire
        self._on: set[tuple[str, str]] = set()  # the source and label of each event that is on
        self._taking_in: dict[str, list[str]] = {}  # for a label, those that include it
        self._wanted: dict[str, str] = {}  # the retained state as of the latest message
        self._delivered: dict[str, str] = {}  # the same, as of the latest delivery
        self._restored_connection = self._repaired_drops = 0
        self._lines_queued = self._lines_delivered = 0
        self._refreshed_at = clock()
        self.outbox = Outbox(self.name, self._deliver, capacity=20_000)

    @property
    def failed(self) -> bool:
        return self._lines_delivered < self._lines_queued

    def configure(self, setup: Setup) -> None:
        is_first, self._setup = self._setup is None, setup
        self._recordings = {source.name for source in setup.sources if not source.live}
        self._taking_in = {}
        for label in setup.description.labels:
            for included in setup.description.about(label).includes:
                self._taking_in.setdefault(included, []).append(label)
        announcements, states = self._sensors_for(setup)
        statuses = [self._topics.status(source.name) for source in setup.live_sources]
        self._expiring = statuses + [
            self._topics.sound(source.name, label)
            for source in setup.live_sources
            for label in source.watched
        ]
        if self._commands:
            self._commands.obey_for([source.name for source in setup.live_sources])
        pauses = [topic for one in setup.live_sources for topic in self._pause_topics(one.name)]
        before = self._sensor_topics
        self._sensor_topics = {*announcements, *states, *statuses, *pauses}
        # A state that is already set stays as it is: its event may be on.
        state = announcements | {topic: self._wanted.get(topic, states[topic]) for topic in states}
        if is_first:
            self._is_live = bool(setup.live_sources)
            self._wanted = state | ({self._topics.available: "online"} if self._is_live else {})
            self._delivered = dict(self._wanted)
            self._broker.open(self._topics.available if self._is_live else None)
            if self._commands and self._is_live:
                self._commands.open()
            return
        for topic in sorted(before - self._sensor_topics):
            self._set(topic, CLEARED)
        for topic, payload in state.items():
            if self._wanted.get(topic) != payload:
                self._set(topic, payload)

    def _sensors_for(self, setup: Setup) -> tuple[dict[str, str], dict[str, str]]:
        """The discovery messages of the live sources, and the first states of their sensors."""
        topics = self._topics
        announcements: dict[str, str] = {}
        states: dict[str, str] = {}
        for source in setup.live_sources:
            announcements |= self._discovery.messages(source, setup)
            states |= {topics.sound(source.name, label): "OFF" for label in source.watched}
            states[topics.source_available(source.name)] = "offline"
        return announcements, states

    def send(self, message: Message) -> None:
        topics = self._topics
        if isinstance(message, Event):
            self._set_sensors(message)
            self._tell_event_entity(message)
        elif isinstance(message, Status):
            self._set(topics.status(message.source), message.state)
            self._set_available(message.source, message.state in HEARING_STATES)
            # Only now, since a pause that outlasted a restart is told before the first status.
            for topic in self._pause_topics(message.source):
                if topic in self._sensor_topics and topic not in self._wanted:
                    self._set(topic, "OFF")
        elif isinstance(message, Pause):
            if (topic := topics.pause(message.source, message.kind)) in self._sensor_topics:
                self._set(topic, "ON" if message.on else "OFF")
        elif isinstance(message, Summary):
            self._set_available(message.source, False)
        if isinstance(message, Event | Status):
            line = to_json(message)
            if isinstance(message, Event) and message.clip and self._links:
                url = self._links.url("clip", message.id)
                line = json.dumps(json.loads(line) | {"clip_url": url})
                self.outbox.put(Publication(topics.clip(message.source), url, retained=False))
            self._lines_queued += 1
            self.outbox.put(Publication(topics.events, line, retained=False))

    def show(self, snapshot: Snapshot) -> None:
        if self._broker.connected and not len(self.outbox):
            for source in snapshot.sources:
                if source.state in HEARING_STATES:
                    topic = self._topics.loudness(source.name)
                    self._broker.mention(topic, f"{source.level_db:.1f}")
                    self.snapshot_seconds = LEVEL_SECONDS

    def tick(self) -> None:
        if self._broker.connected and not len(self.outbox):
            self._repair_drops()
            if self._clock() - self._refreshed_at >= REFRESH_SECONDS:
                self._refreshed_at = self._clock()
                self.outbox.put(Chore.REFRESH)

    def wind_down(self) -> None:
        self._repair_drops()
        if self._is_live:
            self._set(self._topics.available, "offline")

    def close(self) -> None:
        super().close()
        if self._commands:
            self._commands.close()
        self._broker.close(politely=not len(self.outbox))

    def _pause_topics(self, source: str) -> list[str]:
        return [self._topics.pause(source, kind) for kind in get_args(PauseKind)]

    def _set_sensors(self, event: Event) -> None:
        """A label's sensor is also on for the labels that it takes in: smoke_alarm's for CO."""
        assert self._setup
        source, with_included = event.source, self._setup.description.with_included
        (self._on.add if event.type == "start" else self._on.discard)((source, event.label))
        for label in dict.fromkeys([event.label, *self._taking_in.get(event.label, ())]):
            is_on = any((source, one) in self._on for one in with_included([label]))
            topic, payload = self._topics.sound(source, label), "ON" if is_on else "OFF"
            # An `end` that waited for its clip may come after a reload has removed its sensor.
            is_wanted = topic in self._sensor_topics or source in self._recordings
            if is_wanted and self._wanted.get(topic) != payload:
                self._set(topic, payload)

    def _tell_event_entity(self, event: Event) -> None:
        assert self._setup
        if event.type == "start" and event.source not in self._recordings:
            name = self._setup.description.about(event.label).name
            fields = {"event_type": event.label, "name": name, "id": event.id}
            payload = fields | {"score": event.score, "level_db": event.level_db}
            if self._links:
                payload["clip_url"] = self._links.url("clip", event.id)
            topic = self._topics.event(event.source)
            self.outbox.put(Publication(topic, json.dumps(payload), retained=False))

    def _set(self, topic: str, payload: str) -> None:
        if payload == CLEARED:
            self._wanted.pop(topic, None)
        else:
            self._wanted[topic] = payload
        self.outbox.put(Publication(topic, payload))

    def _set_available(self, source: str, is_available: bool) -> None:
        topic = self._topics.source_available(source)
        payload = "online" if is_available else "offline"
        if topic in self._sensor_topics and self._wanted.get(topic) != payload:
            self._set(topic, payload)

    def _repair_drops(self) -> None:
        """A full queue may have dropped an OFF, or the clearing of a sensor."""
        if self._repaired_drops != self.outbox.dropped:
            self._repaired_drops = self.outbox.dropped
            delivered = dict(self._delivered)
            for topic in delivered | self._wanted:
                if delivered.get(topic, CLEARED) != (payload := self._wanted.get(topic, CLEARED)):
                    self.outbox.put(Publication(topic, payload))

    def _connected(self) -> None:
        if not len(self.outbox):
            self.outbox.put(Chore.RESTORE)

    # The rest runs on the outbox's thread.

    def _deliver(self, publication: Publication | Chore) -> None:
        self._broker.wait_until_connected()
        self._restore_state()
        if publication is Chore.REFRESH:
            for topic in self._expiring:
                if payload := self._delivered.get(topic):
                    self._broker.mention(topic, payload)
        if isinstance(publication, Chore):
            return
        topic, payload, retained = publication
        if (topic, payload) == (self._topics.available, "offline") and self._neighbours.leave():
            return
        self._broker.publish(topic, payload, retained=retained)
        self._lines_delivered += topic == self._topics.events
        if retained and payload == CLEARED:
            self._delivered.pop(topic, None)
        elif retained:
            self._delivered[topic] = payload
        self._restore_state()

    def _restore_state(self) -> None:
        while self._restored_connection != self._broker.connections:
            is_first = not self._restored_connection
            self._restored_connection = self._broker.connections
            if self._is_live:
                self._neighbours.listen()
            if self._is_live and is_first:
                self._clear_ghosts()
            for topic, payload in self._delivered.items():
                self._broker.publish(topic, payload, retained=True)

    def _clear_ghosts(self) -> None:
        """Removes the sensors that an earlier run announced and that this one does not have."""
        assert self._setup
        entities, shared = self._neighbours.survey(self._discovery)
        if shared:
            log.warning(
                "another listener is publishing under %s; give each its own mqtt.prefix, so that "
                "the broker can tell when one of them dies",
                self._topics.prefix,
            )
        if shared or self._setup.rehearsal:  # the other sources' sensors are not ours to judge
            nodes = {self._discovery.node(source.name) for source in self._setup.live_sources}
            entities = [entity for entity in entities if entity.node in nodes]
        for topic in dict.fromkeys(topic for entity in entities for topic in entity.topics):
            if topic not in self._sensor_topics:
                self._broker.publish(topic, CLEARED, retained=True)
