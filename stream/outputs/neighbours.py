"""What else has used our MQTT prefix: earlier runs, and listeners that are running now."""

import secrets
import threading

from paho.mqtt.client import MQTTMessage

from .broker import Broker
from .home_assistant import AnnouncedEntity, Discovery
from .topics import Topics

ECHO_SECONDS = 2.0  # a broker that lets us read nothing never echoes
ANSWER_SECONDS = 0.5


class Neighbours:
    """Finds the entities that were announced before, and whether their listener still runs.

    A retained "online" cannot tell that, because it outlives a power cut. So a listener calls
    "who" on the roll call topic, and every other one with the same prefix answers "here".
    """

    def __init__(self, broker: Broker, topics: Topics) -> None:
        self._broker, self._topics = broker, topics
        self._name = secrets.token_hex(4)
        self._echoed, self._answered = threading.Event(), threading.Event()
        self._may_exist = False
        self._leaving = False

    def listen(self) -> None:
        """Call it for each new connection."""
        self._broker.subscribe(self._topics.roll_call, self._hear_roll_call)
        self._broker.subscribe(self._topics.available, self._hear_availability)

    def survey(self, discovery: Discovery) -> tuple[list[AnnouncedEntity], bool]:
        """The retained entities of our prefix, and whether another listener is using it now."""
        entities: list[AnnouncedEntity] = []

        def collect(message: MQTTMessage) -> None:
            if entity := discovery.recognise(message.topic, bytes(message.payload)):
                entities.append(entity)

        for topic_filter in discovery.filters:
            self._broker.subscribe(topic_filter, collect)
        self._call_the_roll()
        self._echoed.wait(ECHO_SECONDS)  # the retained messages arrive before this echo
        for topic_filter in discovery.filters:
            self._broker.unsubscribe(topic_filter)
        return list(entities), self._may_exist and self._answered.wait(ANSWER_SECONDS)

    def leave(self) -> bool:
        """Stops answering, and says whether another listener stays."""
        self._leaving = True
        if self._may_exist:
            self._call_the_roll()
        return self._may_exist and self._answered.wait(ANSWER_SECONDS)

    def _call_the_roll(self) -> None:
        self._answered.clear()
        self._broker.mention(self._topics.roll_call, f"who {self._name}")

    def _hear_roll_call(self, message: MQTTMessage) -> None:
        word, _, name = message.payload.decode(errors="replace").partition(" ")
        if name == self._name:
            self._echoed.set()
            return
        self._may_exist = True
        if word == "here":
            self._answered.set()
        elif word == "who" and not self._leaving:
            self._broker.mention(self._topics.roll_call, f"here {self._name}")

    def _hear_availability(self, message: MQTTMessage) -> None:
        if message.retain:
            self._may_exist |= message.payload == b"online"
        elif message.payload == b"offline" and not self._leaving:
            # This is the last will of another run, or of a connection that we lost.
            self._broker.mention(self._topics.available, "online", retained=True)
