"""What a real broker holds, and so what Home Assistant shows."""

import json
import signal
import socket
from contextlib import contextmanager

import pytest

from mclnn.stream.messages import Summary
from tests.rigs import needs
from tests.rigs.commands import until
from tests.rigs.outputs import WATCHED, apply, drain, end, running, setup, start, status
from tests.rigs.servers import HOST, Broker

needs.module("paho")

from paho.mqtt.publish import multiple  # noqa: E402

from mclnn.stream.outputs.mqtt import Mqtt  # noqa: E402


class Site:
    """A broker, and a subscriber that has seen all that was published."""

    def __init__(self, broker):
        self.broker, self.received = broker, broker.subscribe()

    def setup(self, sources=None, live=True, prefix="site"):
        return setup(sources, live, mqtt={"url": self.broker.url, "prefix": prefix})

    @contextmanager
    def listener(self, *arguments, **options):
        first = self.setup(*arguments, **options)
        with running(Mqtt(first.settings.mqtt), first) as mqtt:
            for source in first.live_sources:
                mqtt.send(status("listening", source.name))
            drain(mqtt)
            yield mqtt

    def publish(self, retained):
        messages = [(topic, payload, 1, True) for topic, payload in retained.items()]
        multiple(messages, HOST, self.broker.port)

    def state(self):
        """The last payload of each topic, once all that was published before has arrived."""
        self.publish({"mark": (mark := str(len(self.received)))})
        until(lambda: ("mark", mark) in self.received)
        return {topic: payload for topic, payload in dict(self.received).items() if payload}

    def payloads(self, topic):
        self.state()
        return [payload for name, payload in self.received if name == topic]

    def sensors(self):
        """What Home Assistant shows for each (device, sensor), by its documented rules."""
        state, shown = self.state(), {}
        for config in (json.loads(state[topic]) for topic in state if topic.endswith("/config")):
            assert not ("availability" in config and "availability_topic" in config)
            assert config.get("availability_mode") == ("all" if "availability" in config else None)
            needed = config.get("availability") or [{"topic": config["availability_topic"]}]
            is_available = all(state.get(one["topic"]) == "online" for one in needed)
            value = state.get(config["state_topic"]) if is_available else "unavailable"
            shown[config["device"]["name"], config["name"]] = value
        return shown

    def labels(self):
        return sorted(key for key in self.sensors() if key[1] not in ("level", "status"))


@pytest.fixture
def site():
    with Broker() as broker:
        yield Site(broker)


def test_a_lost_sources_sensors_are_unavailable_and_its_status_says_why(site):
    with site.listener({"yard": ["dog"], "hall": ["dog"]}) as mqtt:
        mqtt.send(status("lost"))
        mqtt.send(start("dog", "hall"))
        drain(mqtt)
        shown = site.sensors()
        assert shown["yard", "dog"] == shown["yard", "level"] == "unavailable"
        assert (shown["yard", "status"], shown["hall", "dog"]) == ("lost", "ON")
        mqtt.send(status("listening"))
        mqtt.send(Summary("hall", 1, 0, None, {}))
        drain(mqtt)
        shown = site.sensors()
        assert (shown["yard", "dog"], shown["hall", "dog"]) == ("OFF", "unavailable")
    assert set(site.sensors().values()) == {"unavailable"}
    [level, _] = (payload for topic, payload in site.state().items() if "/level/" in topic)
    assert json.loads(level)["state_class"] == "measurement"


def test_sensors_follow_a_reload_and_an_event_that_is_on_stays_on(site):
    with site.listener({"yard": ["dog", "siren"], "hall": ["dog"]}) as mqtt:
        mqtt.send(start("dog"))
        apply(mqtt, site.setup({"yard": ["dog", "rain"], "shed": ["dog"]}))
        mqtt.send(end(start("siren")))
        drain(mqtt)
        assert site.labels() == [("shed", "dog"), ("yard", "dog"), ("yard", "rain")]
        assert site.payloads("site/yard/audio/dog") == ["OFF", "ON"]
    assert not [topic for topic in site.state() if "hall" in topic or "siren" in topic]


def test_ghosts_of_earlier_runs_are_cleared_and_nothing_of_anyone_elses(site):
    with site.listener({"yard": ["dog", "siren"], "hall": ["dog"]}):
        pass
    with site.listener({"attic": ["dog"]}, prefix="site/other"):
        pass
    released = {  # as release 0.1 announced a sensor
        "name": "rain",
        "state_topic": "site/shed/audio/rain",
        "unique_id": "site_shed_1_rain_2",
        "availability_topic": "site/available",
        "device": {"identifiers": ["site_shed_1"], "name": "shed", "manufacturer": "mclnn"},
    }
    users_own = released | {"unique_id": "mine", "name": "mine"}
    site.publish(
        {
            "homeassistant/binary_sensor/site_shed_1/rain_2/config": json.dumps(released),
            "homeassistant/binary_sensor/site_shed_1/mine/config": json.dumps(users_own),
            "homeassistant/sensor/a/b/config": "[not JSON",
            "site/available": "online",  # as after a power cut
        }
    )
    with site.listener({"yard": ["dog"]}):
        assert site.state()["homeassistant/sensor/a/b/config"]
        site.publish({"homeassistant/sensor/a/b/config": ""})
        assert site.labels() == [("attic", "dog"), ("shed", "mine"), ("yard", "dog")]
    assert not [topic for topic in site.state() if "hall" in topic or "siren" in topic]


def test_a_second_run_leaves_the_first_online_with_its_sensors(site, warned):
    with site.listener({"yard": ["dog"]}):
        with site.listener({"a.wav": WATCHED}, live=False) as mqtt:
            mqtt.send(start("dog", "a.wav"))
        assert not warned
        with site.listener({"hall": ["dog"]}):
            pass
        assert "offline" not in site.payloads("site/available")
        assert site.sensors()["yard", "dog"] == "OFF"
        assert site.state()["site/a.wav/audio/dog"] == "ON"
        site.publish({"site/available": "offline"})  # the will of a run that was killed
        until(lambda: site.state()["site/available"] == "online")
    assert site.state()["site/available"] == "offline"
    assert "mqtt.prefix" in warned[0]


def test_events_outlast_an_outage_in_order(site, warned):
    with site.listener() as mqtt:
        mqtt.send(siren := start("siren"))
        drain(mqtt)
        site.broker.stop(signal.SIGTERM)
        until(lambda: warned)
        for message in (end(siren), dog := start("dog"), end(dog)):
            mqtt.send(message)
        site.broker.start()
    # Delivery is at least once: a message whose receipt was lost comes twice.
    lines = [json.loads(line) for line in dict.fromkeys(site.payloads("site/events"))]
    assert [line["type"] for line in lines] == ["status", "start", "end", "start", "end"]
    assert "ON" not in site.state().values()
    assert len(warned) == 1


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("../a/+#\x1b[red]", "..%2Fa%2F%2B%23%1B[red]"),
        ("\ufdd0\uffff\U0001fffe\U0010ffff犬", "%EF%B7%90%EF%BF%BF%F0%9F%BF%BE%F4%8F%BF%BF犬"),
        ("caf\udce9", "caf%ED%B3%A9"),
    ],
    ids=["separators", "noncharacters", "not UTF-8"],
)
def test_an_odd_name_stays_one_level_that_the_broker_takes(site, warned, name, level):
    with site.listener({name: [name]}, prefix="\U0002ffff/{host}") as mqtt:
        mqtt.send(start(name, name))
    topic = f"%F0%AF%BF%BF/{socket.gethostname()}/{level}/audio/{level}"
    assert site.payloads(topic) == ["OFF", "ON"]
    assert not warned


def test_tls_and_an_encoded_password_work_and_a_wrong_one_is_explained(warned):
    with Broker(password="sec#r@et", tls=True) as broker:
        received = broker.subscribe()

        def logging_in(password):
            url = f"mqtts://ann:{password}@{HOST}:{broker.port}"
            return setup(mqtt={"url": url, "ca_file": str(broker.certificate)})

        right, wrong = logging_in("sec%23r%40et"), logging_in("secwrong")
        with running(Mqtt(right.settings.mqtt), right) as mqtt:
            mqtt.send(start())
        until(lambda: "ON" in dict(received).values())
        apply(mqtt := Mqtt(wrong.settings.mqtt), wrong)
        assert "check the user and the password" in until(lambda: warned)[0]
        mqtt.close()
    assert "secwrong" not in repr(warned)
