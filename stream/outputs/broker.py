"""The connection to an MQTT broker, which reconnects by itself."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from ...model.common.errors import UsageError
from ..settings import Mqtt as Settings
from ..urls import credentials, split_url

log = logging.getLogger("mclnn")

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS = 15
POLL_SECONDS = 0.05
GOODBYE_SECONDS = 0.3


class Broker:
    """Paho's client, with one warning for each outage, and receipts that outlast one."""

    def __init__(
        self, settings: Settings, on_connect: Callable[[], None], *, for_commands: bool = False
    ) -> None:
        """`on_connect` is called on Paho's thread, for each new connection.

        A connection `for_commands` speaks MQTT 5, and leaves it to the other to warn of outages.
        """
        url = split_url(settings.url)
        if url.scheme not in PORTS:
            raise UsageError("the broker's URL must begin with mqtt://, or mqtts:// for TLS")
        self._host, self._port = str(url.hostname), url.port or PORTS[url.scheme]
        self._on_connect, self._for_commands = on_connect, for_commands
        self.connections = 0  # how many have been made so far
        self._warned = self._closed = False
        self._gone = threading.Event()
        protocol = MQTTv5 if for_commands else MQTTv311
        client = self._client = Client(CallbackAPIVersion.VERSION2, protocol=protocol)
        if login := credentials(url):
            client.username_pw_set(*login)
        if url.scheme == "mqtts":
            try:
                client.tls_set(ca_certs=settings.ca_file or None)
            except OSError as error:
                raise UsageError(f"cannot use the ca_file {settings.ca_file}: {error}") from error
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._warn("cannot connect; check its address and TLS")
        client.on_disconnect = self._disconnected

    def open(self, will_topic: str | None) -> None:
        """Begins to connect. If we vanish, the broker sets `will_topic` to "offline"."""
        if will_topic:
            self._client.will_set(will_topic, "offline", qos=1, retain=True)
        self._client.connect_async(self._host, self._port, KEEPALIVE_SECONDS)
        self._client.loop_start()

    def close(self, *, politely: bool) -> None:
        """Without a polite goodbye, the broker publishes the will."""
        self._closed, was_connected = True, self.connected
        if not politely and isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._client.disconnect()  # which also ends the tries to connect
        if politely and was_connected:
            self._gone.wait(GOODBYE_SECONDS)

    @property
    def connected(self) -> bool:
        return self._client.is_connected() and self.connections > 0

    def wait_until_connected(self) -> None:
        while not self.connected and not self._closed:
            time.sleep(POLL_SECONDS)

    def publish(self, topic: str, payload: str, *, retained: bool) -> None:
        """Waits for the broker's receipt. Paho keeps the message, and sends it on reconnecting."""
        sent = self._client.publish(topic, payload, qos=1, retain=retained)
        sent.rc = MQTT_ERR_SUCCESS  # or waiting would raise, if the connection had just gone
        while not sent.is_published() and not self._closed:
            sent.wait_for_publish(1)

    def mention(self, topic: str, payload: str, *, retained: bool = False) -> None:
        """Publishes what is not worth a receipt or a second try. It returns at once."""
        self._client.publish(topic, payload, retain=retained)

    def subscribe(self, topic_filter: str, receive: Callable[[MQTTMessage], None]) -> None:
        """Lasts as long as this connection. `receive` is called on Paho's thread."""
        self._client.message_callback_add(topic_filter, lambda _, __, message: receive(message))
        options = SubscribeOptions(qos=1, retainAsPublished=True) if self._for_commands else None
        self._client.subscribe(topic_filter, options=options)

    def unsubscribe(self, topic_filter: str) -> None:
        self._client.unsubscribe(topic_filter)

    def _connected(self, _client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if self._for_commands and reason == "Unsupported protocol version":
            log.warning("MQTT broker %s lacks MQTT 5, so no command is obeyed", self._host)
            self._client.disconnect()
        elif reason.is_failure:
            self._warn(f"it refuses the connection ({reason}); check the user and the password")
        else:
            self.connections += 1
            self._warned = False
            self._on_connect()

    def _disconnected(self, *_: object) -> None:
        if self._closed:
            self._gone.set()
        self._warn("the connection was lost")

    def _warn(self, cause: str) -> None:
        if not (self._warned or self._closed or self._for_commands):
            log.warning("MQTT broker %s:%d: %s; events wait for it", self._host, self._port, cause)
        self._warned = True
