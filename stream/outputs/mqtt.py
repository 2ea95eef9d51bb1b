"""Publishes to an MQTT broker, in order, across its outages."""

import logging
import threading
import time
from typing import Any, NamedTuple

from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from ...model.common.errors import UsageError
from ..messages import Event, Message, Status, to_json
from ..session import Session
from ..settings import Mqtt as Settings
from ..urls import credentials, split_url
from .base import Outbox, QueuedOutput
from .topics import Topics

log = logging.getLogger("mclnn")

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS = 15
LEVEL_SECONDS = 5.0
POLL_SECONDS = 0.05
GOODBYE_SECONDS = 0.3


class Publication(NamedTuple):
    topic: str
    payload: str
    retained: bool = True


class Mqtt(QueuedOutput[Publication | None]):
    """Retained topics are state, which every new connection sets again: the broker may have lost
    it, or may still hold an ON from a run that was killed. `None` in the queue asks for just that.
    """

    name = "MQTT"

    def __init__(self, settings: Settings, session: Session) -> None:
        url = split_url(settings.url)
        if url.scheme not in PORTS:
            raise UsageError("the broker's URL must begin with mqtt://, or mqtts:// for TLS")
        self._session, self._topics = session, Topics(settings)
        self._host, self._port = str(url.hostname), url.port or PORTS[url.scheme]
        self._wanted = self._initial_state()  # as of the latest message
        self._delivered = dict(self._wanted)  # as of the latest delivery
        self._connections = self._announced = self._repaired_drops = 0
        self._warned = self._closed = False
        self._gone = threading.Event()
        self._level_at = 0.0
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        if login := credentials(url):
            client.username_pw_set(*login)
        if url.scheme == "mqtts":
            try:
                client.tls_set(ca_certs=settings.ca_file or None)
            except OSError as error:
                raise UsageError(f"cannot use the ca_file {settings.ca_file}: {error}") from error
        client.will_set(self._topics.available, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._warn("cannot connect; check its address and TLS")
        client.on_disconnect = self._disconnected
        self.outbox = Outbox(self.name, self._deliver, capacity=20_000)
        client.connect_async(self._host, self._port, KEEPALIVE_SECONDS)
        client.loop_start()

    def _initial_state(self) -> dict[str, str]:
        state: dict[str, str] = {}
        for source, labels in self._session.live_labels().items():
            state |= self._topics.discovery(source, labels)
            state |= {self._topics.sound(source, label): "OFF" for label in labels}
        return state | {self._topics.available: "online"}

    def send(self, message: Message) -> None:
        topics = self._topics
        if isinstance(message, Event):
            payload = "ON" if message.type == "start" else "OFF"
            self._set(topics.sound(message.source, message.label), payload)
        elif isinstance(message, Status):
            self._set(topics.status(message.source), message.state)
        else:
            return
        self.outbox.put(Publication(topics.events, to_json(message), retained=False))

    def _set(self, topic: str, payload: str) -> None:
        self._wanted[topic] = payload
        self.outbox.put(Publication(topic, payload))

    def tick(self) -> None:
        if len(self.outbox) or not self._client.is_connected():
            return
        self._repair_drops()
        if time.monotonic() - self._level_at >= LEVEL_SECONDS:
            self._level_at = time.monotonic()
            for station in self._session.stations:
                if station.state in ("listening", "silent"):
                    topic = self._topics.loudness(station.input.name)
                    self._client.publish(topic, f"{station.track.level_db:.1f}")

    def _repair_drops(self) -> None:
        """A full queue may have dropped an OFF."""
        if self._repaired_drops != self.outbox.dropped:
            self._repaired_drops = self.outbox.dropped
            for topic, payload in self._wanted.items():
                if self._delivered.get(topic) != payload:
                    self.outbox.put(Publication(topic, payload))

    def wind_down(self) -> None:
        self._repair_drops()
        self._set(self._topics.available, "offline")

    def close(self) -> None:
        super().close()
        self._closed = True
        if not len(self.outbox):  # otherwise the last will must speak for us
            self._client.disconnect()
            self._gone.wait(GOODBYE_SECONDS)  # or the broker would publish the will as well

    def _connected(self, _client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._warn(f"it refuses the connection ({reason}); check the user and the password")
        else:
            self._connections += 1
            self._warned = False
            if not len(self.outbox):
                self.outbox.put(None)

    def _disconnected(self, *_: object) -> None:
        if self._closed:
            self._gone.set()
        self._warn("the connection was lost")

    def _warn(self, cause: str) -> None:
        if not self._warned and not self._closed:
            log.warning("MQTT broker %s:%d: %s; events wait for it", self._host, self._port, cause)
        self._warned = True

    def _deliver(self, publication: Publication | None) -> None:
        while not (self._client.is_connected() and self._connections) and not self._closed:
            time.sleep(POLL_SECONDS)
        self._announce()
        if publication:
            self._confirmed(self._client.publish(publication[0], publication[1], 1, publication[2]))
            if publication.retained:
                self._delivered[publication.topic] = publication.payload
            self._announce()

    def _announce(self) -> None:
        while self._announced != self._connections:
            self._announced = self._connections
            for topic, payload in self._delivered.items():
                self._confirmed(self._client.publish(topic, payload, qos=1, retain=True))

    def _confirmed(self, sent: MQTTMessageInfo) -> None:
        """Waits for the broker's receipt. Paho keeps the message, and sends it on reconnecting."""
        sent.rc = MQTT_ERR_SUCCESS  # even if the connection had just gone
        while not sent.is_published() and not self._closed:
            sent.wait_for_publish(1)
