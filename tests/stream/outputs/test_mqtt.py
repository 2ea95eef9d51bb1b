"""What a real broker holds, and so what Home Assistant shows."""

import json
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from mclnn.model.common.errors import MclnnError
from mclnn.stream.controls import AcknowledgeCommand, Controls, PauseCommand, ResumeCommand
from mclnn.stream.messages import Pause, Summary, now
from tests.rigs import needs
from tests.rigs.commands import until
from tests.rigs.outputs import WATCHED, apply, drain, end, running, setup, start, status
from tests.rigs.servers import HOST, Broker

needs.module("paho")

from paho.mqtt.publish import multiple  # noqa: E402

from mclnn.stream.links import Links  # noqa: E402
from mclnn.stream.outputs.mqtt import MqttOutput  # noqa: E402


class Site:
    """A broker, and a subscriber that has seen all that was published."""

    def __init__(self, broker):
        self.broker, self.received = broker, broker.subscribe()
        self.seconds = 0

    def setup(self, sources=None, live=True, prefix="site", **settings):
        return setup(sources, live, mqtt={"url": self.broker.url, "prefix": prefix}, **settings)

    @contextmanager
    def listener(self, *arguments, controls=None, links=None, **options):
        first = self.setup(*arguments, **options)
        output = MqttOutput(first.settings.mqtt, controls, links, clock=lambda: self.seconds)
        with running(output, first) as mqtt:
            for source in first.live_sources:
                mqtt.send(status("listening", source.name))
            drain(mqtt)
            yield mqtt

    def publish(self, payloads, retained=True):
        messages = [(topic, payload, 1, retained) for topic, payload in payloads.items()]
        multiple(messages, HOST, self.broker.port)

    def state(self):
        """The last payload of each topic, once all that was published before has arrived."""
        self.publish({"mark": (mark := str(len(self.received)))})
        until(lambda: ("mark", mark) in self.received)
        return {topic: payload for topic, payload in dict(self.received).items() if payload}

    def payloads(self, topic):
        self.state()
        return [payload for name, payload in self.received if name == topic]

    def entities(self):
        state = self.state()
        configs = (json.loads(state[topic]) for topic in state if topic.endswith("/config"))
        return {config["name"]: config for config in configs}

    def sensors(self):
        """What Home Assistant shows for each (device, sensor), by its documented rules."""
        state, shown = self.state(), {}
        for config in (json.loads(state[topic]) for topic in state if topic.endswith("/config")):
            assert not ("availability" in config and "availability_topic" in config)
            assert config.get("availability_mode") == ("all" if "availability" in config else None)
            needed = config.get("availability") or [{"topic": config["availability_topic"]}]
            is_available = all(state.get(one["topic"]) == "online" for one in needed)
            value = state.get(config.get("state_topic")) if is_available else "unavailable"
            shown[config["device"]["name"], config["name"]] = value
        return shown

    def labels(self):
        others = ("level", "status", "sound", "mute", "privacy", "acknowledge")
        return sorted(key for key in self.sensors() if key[1] not in others)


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


def test_only_the_alert_labels_and_those_watched_by_name_are_enabled(site):
    with site.listener({"yard": ["dog", "rain", "wind"]}, rules={"watch": ["Wind"]}):
        entities = site.entities()
    disabled = [name for name, one in entities.items() if one.get("enabled_by_default") is False]
    assert disabled == ["rain"]
    assert entities["sound"]["event_types"] == ["dog", "rain", "wind"]
    assert entities["dog"]["unique_id"] == "site_yard_83f54c8b_dog_cd6357ef"  # as released


def test_an_event_reaches_the_event_entity_and_its_clip_is_a_link(site):
    links = Links("http://page.test", Path("key"))
    with site.listener(links=links) as mqtt:
        mqtt.send(rain := start("rain"))
        mqtt.send(end(rain, clip="/clips/rain.flac"))
    entities = site.entities()
    [event] = map(json.loads, site.payloads(entities["sound"]["state_topic"]))
    [url] = site.payloads(entities["clip"]["state_topic"])
    assert (event["event_type"], event["name"]) == ("rain", "Rain")
    for link in (url, event["clip_url"], json.loads(site.payloads("site/events")[-1])["clip_url"]):
        assert links.read(link.rpartition("/")[2]) == ("clip", rain.id)


def test_the_smoke_sensor_is_on_for_as_long_as_a_smoke_or_a_co_alarm_is(site):
    with site.listener({"yard": ["smoke_alarm", "co_alarm"]}) as mqtt:
        for message in (co := start("co_alarm"), smoke := start("smoke_alarm"), end(smoke)):
            mqtt.send(message)
        drain(mqtt)
        assert site.payloads("site/yard/audio/smoke_alarm") == ["OFF", "ON"]
        mqtt.send(end(co))
    for label in ("smoke_alarm", "co_alarm"):
        assert site.payloads(f"site/yard/audio/{label}") == ["OFF", "ON", "OFF"]


def test_a_pause_that_outlasts_a_restart_never_shows_as_off(site):
    with running(MqttOutput((first := site.setup()).settings.mqtt), first) as mqtt:
        mqtt.send(Pause("yard", "privacy", True, None, now()))
        mqtt.send(status("paused"))
    assert (site.payloads("site/yard/privacy"), site.payloads("site/yard/mute")) == (
        ["ON"],
        ["OFF"],
    )


def test_sensors_expire_unless_the_loop_refreshes_them(site):
    with site.listener() as mqtt:
        mqtt.send(start("dog"))
        drain(mqtt)
        site.seconds = site.entities()["dog"]["expire_after"] / 2
        mqtt.tick()
        until(lambda: site.payloads("site/yard/audio/dog") == ["OFF", "ON", "ON"])
        assert site.payloads("site/yard/status") == ["listening"] * 2


def test_commands_are_obeyed_and_answered_unless_they_are_bad_retained_or_anothers(site, warned):
    def obeyed(count):
        until(lambda: taken.extend(controls.take()) or len(taken) >= count)
        return taken

    controls, taken = Controls(), []
    site.publish({"site/privacy/set": "ON"})
    with site.listener({"a/b": WATCHED}, controls=controls) as mqtt:
        until(lambda: warned)
        site.publish({"site/mute/set": "ON", "site/privacy/set": ""})
        switch = site.entities()["mute"]
        bad = {"site/mute/set": "maybe", "site/hall/mute/set": "ON", "site/mtue/set": "ON"}
        bad |= {"site/a%2Fb/acknowledge/set": "1"}
        others = {"other/mute/set": "ON", "site/other/a/mute/set": "ON"}
        good = {switch["command_topic"]: " on", "site/privacy/set": "600"}
        good |= {"site/a%2Fb/privacy/set": "OFF", "site/acknowledge/set": "ALL"}
        site.publish(bad | others | good, retained=False)
        assert obeyed(4) == [
            PauseCommand("mute", "a/b", None),
            PauseCommand("privacy", None, 600),
            ResumeCommand("privacy", "a/b"),
            AcknowledgeCommand(None, None),
        ]
        mqtt.send(Pause("a/b", "mute", True, None, now()))
        taken[0].answer.set_result("Muted.")
        taken[3].answer.set_exception(MclnnError("nothing is on"))
        until(lambda: len(site.payloads("site/answers")) == 8)
    assert site.payloads(switch["state_topic"]) == ["OFF", "ON"]
    answers = list(map(json.loads, site.payloads("site/answers")))
    assert [one["answer"] for one in answers if one["ok"]] == ["Muted."]
    causes = [
        "retained",
        "retained",
        "must be ON",
        "no such source",
        "mean 'mute'",
        "must be ALL",
        "nothing is on",
    ]
    assert all(cause in warning for cause, warning in zip(causes, warned, strict=True))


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


def test_a_listener_that_closes_with_a_backlog_leaves_its_will(site):
    """As under the Python API, where the program goes on."""
    apply(mqtt := MqttOutput((first := site.setup()).settings.mqtt), first)
    until(lambda: site.state().get("site/available") == "online")
    site.broker.freeze()
    mqtt.send(start())
    mqtt.close()
    site.broker.thaw()
    until(lambda: site.state()["site/available"] == "offline")
    assert mqtt.failed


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
        with running(MqttOutput(right.settings.mqtt), right) as mqtt:
            mqtt.send(start())
        until(lambda: "ON" in dict(received).values())
        apply(mqtt := MqttOutput(wrong.settings.mqtt), wrong)
        assert "check the user and the password" in until(lambda: warned)[0]
        mqtt.close()
    assert "secwrong" not in repr(warned)
