"""Takes pause, resume and acknowledge from an MQTT broker, and publishes the answers."""

import json
import logging
import re
from concurrent.futures import Future
from functools import partial

from paho.mqtt.client import MQTTMessage

from ...model.common.errors import MclnnError
from ...model.common.text import printable, suggestion
from ..controls import Controls
from ..messages import PauseKind
from ..settings import Mqtt
from .broker import Broker
from .topics import Topics, level

log = logging.getLogger("mclnn")

COMMANDS = ("mute", "privacy", "acknowledge")
MAX_PAYLOAD_BYTES = 64
EVERY_EVENT, EVENT_ID = ("all", "on", "press"), re.compile(r"[0-9a-f]{32}")


class MqttCommands:
    """It has a connection of its own, since only MQTT 5 marks a retained message that has just
    been published, and events must still reach a broker that speaks only 3.1.1.
    """

    def __init__(self, settings: Mqtt, topics: Topics, controls: Controls) -> None:
        self._topics, self._controls = topics, controls
        self._sources: dict[str, str] = {}  # each live source's name, by its level in a topic
        self._broker = Broker(settings, self._subscribe, for_commands=True)

    def open(self) -> None:
        self._broker.open(will_topic=None)

    def obey_for(self, sources: list[str]) -> None:
        self._sources = {level(name): name for name in sources}

    def close(self) -> None:
        self._broker.close(politely=True)

    # The rest runs on Paho's thread.

    def _subscribe(self) -> None:
        for topic_filter in self._topics.command_filters:
            self._broker.subscribe(topic_filter, self._receive)

    def _receive(self, message: MQTTMessage) -> None:
        *source, command, _ = message.topic.removeprefix(f"{self._topics.prefix}/").split("/")
        # An empty message clears a retained one, and SOURCE/audio/set is a label's own state.
        if not message.payload or command == "audio":
            return
        try:
            if message.retain:
                raise MclnnError("it is retained, and could be old; publish it without retain")
            answer = self._obey(command, self._source_at(*source), bytes(message.payload))
        except MclnnError as refusal:
            (answer := Future[str]()).set_exception(refusal)
        answer.add_done_callback(partial(self._report, message.topic))

    def _source_at(self, topic_level: str | None = None) -> str | None:
        if topic_level is not None and topic_level not in self._sources:
            raise MclnnError(f"there is no such source; {suggestion(topic_level, self._sources)}")
        return None if topic_level is None else self._sources[topic_level]

    def _obey(self, command: str, source: str | None, payload: bytes) -> Future[str]:
        if command not in COMMANDS:
            raise MclnnError(f"there is no such command; {suggestion(command, COMMANDS)}")
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise MclnnError(f"its payload is longer than {MAX_PAYLOAD_BYTES} bytes")
        word = payload.decode(errors="replace").strip().lower()
        if command == "acknowledge":
            if word not in EVERY_EVENT and not EVENT_ID.fullmatch(word):
                raise MclnnError("its payload must be ALL, or an event's id")
            return self._controls.acknowledge(None if word in EVERY_EVENT else word, source)
        kind: PauseKind = "mute" if command == "mute" else "privacy"
        if word == "off":
            return self._controls.resume(kind, source)
        if word == "on" or word.isdecimal():
            return self._controls.pause(kind, source, None if word == "on" else int(word))
        raise MclnnError("its payload must be ON, OFF or a whole number of seconds")

    def _report(self, topic: str, answer: Future[str]) -> None:
        refusal = answer.exception()
        if refusal:
            log.warning("ignored the MQTT command %s: %s", printable(topic[:200]), refusal)
        line = {"command": topic, "ok": not refusal, "answer": str(refusal or answer.result())}
        self._broker.mention(self._topics.answers, json.dumps(line))
