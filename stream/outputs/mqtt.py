"""Publishes to an MQTT broker, in order, across its outages."""

import logging
from typing import NamedTuple

from ..messages import Event, Message, Status, Summary, to_json
from ..settings import Mqtt as Settings
from ..snapshot import Setup, Snapshot
from .broker import Broker
from .neighbours import Neighbours
from .outbox import Outbox, QueuedOutput
from .topics import Topics

log = logging.getLogger("mclnn")

FIRST_LEVEL_SECONDS, LEVEL_SECONDS = 1.0, 5.0
CLEARED = ""  # an empty retained message removes the one before it


class Publication(NamedTuple):
    """One message for the broker."""

    topic: str
    payload: str
    retained: bool = True


class Mqtt(QueuedOutput[Publication | None]):
    """Retained topics are state, which every new connection sets again: the broker may have lost
    it, or may still hold an ON from a run that was killed. `None` in the queue asks for just that.

    A run that has only recordings publishes their events, and leaves the sensors and `available`
    to the live listener that may be running beside it.
    """

    name = "MQTT"
    snapshot_seconds = FIRST_LEVEL_SECONDS

    def __init__(self, settings: Settings) -> None:
        self._topics = Topics(settings)
        self._broker = Broker(settings, self._connected)
        self._neighbours = Neighbours(self._broker, self._topics)
        self._setup: Setup | None = None
        self._is_live = False
        self._recordings: set[str] = set()
        self._sensor_topics: set[str] = set()  # the retained topics that the set-up calls for
        self._wanted: dict[str, str] = {}  # the retained state as of the latest message
        self._delivered: dict[str, str] = {}  # the same, as of the latest delivery
        self._restored_connection = self._repaired_drops = 0
        self.outbox = Outbox(self.name, self._deliver, capacity=20_000)

    def configure(self, setup: Setup) -> None:
        is_first, self._setup = self._setup is None, setup
        self._recordings = {source.name for source in setup.sources if not source.live}
        announcements, states = self._sensors_for(setup)
        statuses = (self._topics.status(source.name) for source in setup.live_sources)
        before, self._sensor_topics = self._sensor_topics, {*announcements, *states, *statuses}
        # A state that is already set stays as it is: its event may be on.
        state = announcements | {topic: self._wanted.get(topic, states[topic]) for topic in states}
        if is_first:
            self._is_live = bool(setup.live_sources)
            self._wanted = state | ({self._topics.available: "online"} if self._is_live else {})
            self._delivered = dict(self._wanted)
            self._broker.open(self._topics.available if self._is_live else None)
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
            announcements |= topics.discovery(source.name, source.watched)
            states |= {topics.sound(source.name, label): "OFF" for label in source.watched}
            states[topics.source_available(source.name)] = "offline"
        return announcements, states

    def send(self, message: Message) -> None:
        topics = self._topics
        if isinstance(message, Event):
            topic = topics.sound(message.source, message.label)
            # An `end` that waited for its clip may come after a reload has removed its sensor.
            if topic in self._sensor_topics or message.source in self._recordings:
                self._set(topic, "ON" if message.type == "start" else "OFF")
        elif isinstance(message, Status):
            self._set(topics.status(message.source), message.state)
            self._set_available(message.source, message.state != "lost")
        elif isinstance(message, Summary):
            self._set_available(message.source, False)
        if isinstance(message, Event | Status):
            self.outbox.put(Publication(topics.events, to_json(message), retained=False))

    def show(self, snapshot: Snapshot) -> None:
        if self._broker.connected and not len(self.outbox):
            for source in snapshot.sources:
                if source.state in ("listening", "silent"):
                    topic = self._topics.loudness(source.name)
                    self._broker.mention(topic, f"{source.level_db:.1f}")
                    self.snapshot_seconds = LEVEL_SECONDS

    def tick(self) -> None:
        if self._broker.connected and not len(self.outbox):
            self._repair_drops()

    def wind_down(self) -> None:
        self._repair_drops()
        if self._is_live:
            self._set(self._topics.available, "offline")

    def close(self) -> None:
        super().close()
        self._broker.close(politely=not len(self.outbox))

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
            self.outbox.put(None)

    # The rest runs on the outbox's thread.

    def _deliver(self, publication: Publication | None) -> None:
        self._broker.wait_until_connected()
        self._restore_state()
        if publication is None:
            return
        topic, payload, retained = publication
        if (topic, payload) == (self._topics.available, "offline") and self._neighbours.leave():
            return
        self._broker.publish(topic, payload, retained=retained)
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
        sensors, shared = self._neighbours.survey()
        if shared:
            log.warning(
                "another listener is publishing under %s; give each its own mqtt.prefix, so that "
                "the broker can tell when one of them dies",
                self._topics.prefix,
            )
        if shared or self._setup.rehearsal:  # the other sources' sensors are not ours to judge
            nodes = {self._topics.node(source.name) for source in self._setup.live_sources}
            sensors = [sensor for sensor in sensors if sensor.node in nodes]
        for topic in dict.fromkeys(topic for sensor in sensors for topic in sensor.topics):
            if topic not in self._sensor_topics:
                self._broker.publish(topic, CLEARED, retained=True)
