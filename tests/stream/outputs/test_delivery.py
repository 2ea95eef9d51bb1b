import base64
import json
import signal
import socket
import threading
import urllib.request
from pathlib import Path

import psutil
import pytest

from mclnn.stream.outputs.base import Outbox
from tests.rigs import needs, sounds
from tests.rigs.commands import Listening, listen, matching, refused, run, until
from tests.rigs.servers import HOST, Broker, WebServer, free_port

SIREN = sounds.pcm(sounds.sound("siren", after=6))
KNOCK = sounds.pcm(sounds.sound("door_wood_knock", after=6))
MID_SIREN = sounds.pcm(sounds.sound("siren", after=0))


def configure(name="yard", more=""):
    Path("config.toml").write_text(f"""
        lost_after_seconds = 100
        sources = [{{ name = {json.dumps(name)}, input = "-", raw = "s16le:16000:1" }}]
        [mqtt]
        prefix = "site"
        {more}
    """)


def payloads(received, topic):
    return [payload for name, payload in received if name == topic]


def test_mqtt_has_frigates_topics_the_whole_event_and_discovery():
    configure()
    with Broker() as broker:
        received = broker.subscribe()
        with Listening("--mqtt", broker.url) as listener:
            listener.write(MID_SIREN)
            until(lambda: payloads(received, "site/yard/audio/dBFS"))
            until(lambda: "ON" in payloads(received, "site/yard/audio/siren"))
            listener.stop(signal.SIGTERM)
        until(lambda: payloads(received, "site/available") == ["online", "offline"])
    assert payloads(received, "site/yard/audio/siren") == ["OFF", "ON", "OFF"]
    assert list(map(json.loads, payloads(received, "site/events"))) == listener.lines[:-1]
    prefix = "homeassistant/binary_sensor/"
    sensors = [json.loads(payload) for topic, payload in received if topic.startswith(prefix)]
    assert len({sensor["unique_id"] for sensor in sensors}) == 53
    [siren] = matching(sensors, state_topic="site/yard/audio/siren")
    assert siren["availability_topic"] == "site/available"
    assert siren["device"]["identifiers"]


def test_a_killed_listener_leaves_its_will_and_the_next_one_clears_the_sensor():
    configure()
    with Broker() as broker:
        received = broker.subscribe()
        with Listening("--mqtt", broker.url) as listener:
            listener.write(MID_SIREN)
            until(lambda: dict(received).get("site/yard/audio/siren") == "ON")
        until(lambda: dict(received)["site/available"] == "offline")
        with Listening("--mqtt", broker.url):
            until(lambda: dict(received)["site/available"] == "online")
            assert dict(received)["site/yard/audio/siren"] == "OFF"


def test_events_outlast_a_broker_outage_in_order():
    configure()
    with Broker() as broker:
        received = broker.subscribe()
        with Listening("--mqtt", broker.url) as listener:
            listener.write(MID_SIREN)
            until(lambda: len(payloads(received, "site/events")) == 2)
            broker.stop(signal.SIGTERM)
            until(lambda: listener.errors)
            listener.write(sounds.pcm(sounds.hiss(6)) + KNOCK + SIREN)
            listener.expect(3, type="end")
            broker.start()
            # At least once: a message whose receipt was lost comes twice.
            until(lambda: len(set(payloads(received, "site/events"))) == 7)
            listener.stop()
        later = broker.subscribe()
        until(lambda: "site/yard/audio/siren" in dict(later))
    delivered = map(json.loads, dict.fromkeys(payloads(received, "site/events")))
    assert list(delivered) == listener.lines[:-1]
    assert "ON" not in dict(later).values()
    assert len(listener.errors) == 1


def test_tls_and_an_encoded_password_work_and_a_wrong_one_is_explained():
    with Broker(password="sec#r@et", tls=True) as broker:
        configure(more=f"ca_file = '{broker.certificate}'")
        received = broker.subscribe()
        listen("--mqtt", f"mqtts://ann:sec%23r%40et@{HOST}:{broker.port}", input=SIREN)
        until(lambda: "ON" in payloads(received, "site/yard/audio/siren"))
        with Listening("--mqtt", f"mqtts://ann:secwrong@{HOST}:{broker.port}") as listener:
            assert "check the user and the password" in until(lambda: listener.errors)[0]
            listener.stop()
    assert "secwrong" not in repr(listener.errors)


def test_an_odd_name_stays_one_level_and_machines_share_a_broker():
    configure(name="../a/+#\x1b[red]")
    Path("config.toml").write_text(Path("config.toml").read_text().replace('prefix = "site"', ""))
    with Broker() as broker:
        received = broker.subscribe()
        listen("--mqtt", broker.url, input=SIREN)
        topic = f"mclnn/{socket.gethostname()}/..%2Fa%2F%2B%23%1B[red]/audio/siren"
        until(lambda: payloads(received, topic) == ["OFF", "ON", "OFF"])


def test_the_webhook_gets_every_event_in_order_after_being_down_and_failing():
    configure()
    with WebServer() as server:
        with Listening("--webhook", server.url.replace("//", "//ann:p%40ss@")) as listener:
            listener.write(SIREN + KNOCK)
            listener.expect(2, type="end")
            server.status = 503
            server.start()
            until(lambda: server.logins)
            server.status = 200
            until(lambda: len(server.posts) == 5)
            listener.stop()
        assert server.posts == listener.lines[:-1]
    assert set(server.logins) == {"Basic " + base64.b64encode(b"ann:p@ss").decode()}
    assert len(listener.errors) == 1


def test_a_webhook_that_refuses_is_not_asked_twice_and_the_loss_is_counted():
    configure()
    with WebServer() as server:
        server.status = 404
        server.start()
        errors = run("listen", "--webhook", server.url, input=SIREN).stderr
    assert len(server.logins) == 3
    assert "answers 404" in errors
    assert "webhook: 3 not delivered" in errors


def test_outputs_that_hang_stall_neither_listening_nor_the_exit():
    needs.module("paho")
    configure()
    with socket.create_server((HOST, 0)) as mute:
        address = f"{HOST}:{mute.getsockname()[1]}"
        with Listening("--webhook", f"http://{address}", "--mqtt", f"mqtt://{address}") as listener:
            listener.write(SIREN + KNOCK)
            listener.expect(2, type="end")
            listener.stop()
    assert sum("not delivered" in line for line in listener.errors) == 2


def test_a_full_outbox_drops_the_oldest_and_counts_it():
    delivered, gate = [], threading.Event()
    outbox = Outbox("test", lambda item: (delivered.append(item), gate.wait()), capacity=3)
    outbox.put(0)
    until(lambda: delivered)
    for item in range(1, 8):
        outbox.put(item)
    gate.set()
    assert outbox.wait(0, 10)
    assert (delivered, outbox.dropped) == ([0, 5, 6, 7], 4)


def test_metrics_are_served_on_loopback_only():
    needs.module("prometheus_client")
    configure(name='a "b"')
    port = free_port()
    with Listening("--metrics", port) as listener:
        listener.write(SIREN)
        listener.expect(type="end")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(f"http://{HOST}:{port}/metrics").read().decode()
        sockets = psutil.Process(listener.process.pid).net_connections()
        assert "cannot serve metrics" in refused("listen", "--metrics", port, status=1)
    assert {one.laddr.ip for one in sockets} == {HOST}
    assert r'mclnn_events_total{label="siren",source="a \"b\""} 1.0' in page
    assert r'mclnn_source_state{source="a \"b\"",state="listening"} 1.0' in page


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("paho", ["-", "--mqtt", f"mqtt://{HOST}:1"], "mqtt"),
        ("av", [f"rtsp://{HOST}:1/yard"], "camera"),
        ("matplotlib", ["-", "--plot", "a.png"], "plot"),
        ("prometheus_client", ["-", "--metrics", "1"], "metrics"),
    ],
)
def test_a_missing_extra_names_itself(module, arguments, extra):
    Path("sitecustomize.py").write_text(f"import sys; sys.modules['{module}'] = None")
    assert f"'.[{extra}]'" in refused("listen", *arguments, env={"PYTHONPATH": "."})
