"""The outputs behind the real command."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.rigs import needs, sounds
from tests.rigs.commands import Listening, matching, refused, run, until
from tests.rigs.receivers import Hook, Ntfy, fetch
from tests.rigs.servers import HOST, Broker, free_port

SIREN = sounds.pcm(sounds.sound("siren", after=6))
KNOCK = sounds.pcm(sounds.sound("door_wood_knock", after=6))
MID_SIREN = sounds.pcm(sounds.sound("siren", after=0))


def configure(more="", watch=("siren", "door_wood_knock")):
    Path("new.toml").write_text(f"""
        lost_after_seconds = 100
        rules.watch = {json.dumps(watch)}
        sources = [{{ name = 'a "b"', input = "-", raw = "s16le:16000:1" }}]
        mqtt.prefix = "site"
        {more}
    """)
    Path("new.toml").replace("config.toml")


def payloads(received, topic):
    return [payload for name, payload in received if name == topic]


def test_every_output_is_told_the_same_and_follows_a_reload():
    needs.module("prometheus_client")
    port = free_port()

    def metrics():
        return fetch(f"http://{HOST}:{port}/metrics").decode()

    with Broker() as broker, Hook() as hook, Ntfy() as ntfy:
        rule = f"""
            [[alerts]]
            notify = ["{ntfy.url("home")}", "{ntfy.url("settings")}"]  # ntfy refuses the second
            command = ["sh", "-c", "cat >> commanded; echo noise"]
        """
        configure(rule, watch=["siren", "dog"])
        received = broker.subscribe()
        flags = ["--mqtt", broker.url, "--webhook", hook.url, "--metrics", port]
        with Listening("--config", "config.toml", *flags) as listener:
            listener.write(SIREN)
            listener.expect(type="end")
            refusals = f'mclnn_output_refused_total{{output="ntfy at {HOST}:{ntfy.port} (2)"}} 1.0'
            until(lambda: refusals in metrics())
            assert r'mclnn_events_total{label="siren",source="a \"b\""} 1.0' in metrics()
            assert r'mclnn_events_total{label="dog",source="a \"b\""} 0.0' in metrics()
            assert r'mclnn_source_state{source="a \"b\"",state="listening"} 1.0' in metrics()
            sockets = psutil.Process(listener.process.pid).net_connections()
            assert {one.laddr.ip for one in sockets} == {HOST}
            until(lambda: payloads(received, 'site/a "b"/audio/dBFS'))

            configure(rule + "cooldown_seconds = 200")
            until(lambda: payloads(received, 'site/a "b"/audio/dog') == ["OFF", ""])
            listener.write(KNOCK + MID_SIREN)
            listener.expect(3, type="start")
            ntfy.expect("home", 2)
            until(lambda: len(Path("commanded").read_text().splitlines()) == 2)
            listener.stop(signal.SIGTERM, status=1)  # for the notices that ntfy refused
        until(lambda: payloads(received, "site/available") == ["online", "offline"])
        titles = [notice["title"] for notice in ntfy.notices("home")]
    assert titles == ['Siren: a "b"', 'Knocking: a "b"']  # the cooldown was kept
    commanded = list(map(json.loads, Path("commanded").read_text().splitlines()))
    assert commanded == matching(listener.lines, type="start")[:2]
    assert payloads(received, 'site/a "b"/audio/siren') == ["OFF", "ON", "OFF", "ON", "OFF"]
    assert list(map(json.loads, payloads(received, "site/events"))) == listener.lines[:-1]
    assert hook.accepted == listener.lines[:-1]


def test_a_killed_listener_leaves_its_will_and_the_next_one_clears_the_sensor():
    configure()
    with Broker() as broker:
        received = broker.subscribe()
        with Listening("--mqtt", broker.url) as listener:
            listener.write(MID_SIREN)
            until(lambda: dict(received).get('site/a "b"/audio/siren') == "ON")
        until(lambda: dict(received)["site/available"] == "offline")
        with Listening("--mqtt", broker.url):
            until(lambda: dict(received)["site/available"] == "online")
            assert dict(received)['site/a "b"/audio/siren'] == "OFF"


def test_outputs_that_hang_and_a_full_standard_error_hold_up_neither_an_alert_nor_the_exit():
    needs.module("paho")
    configure()
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0) as full:
        while full.write(b"x" * 4096):
            pass
        os.set_blocking(writing, True)
        with socket.create_server((HOST, 0)) as mute, Hook() as phone:
            address = f"{HOST}:{mute.getsockname()[1]}"
            command = [needs.BIN / "mclnn-listen", "--notify", f"ntfy://{HOST}:{phone.port}/home"]
            command += ["--webhook", f"http://{address}", "--mqtt", f"mqtt://{address}"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": full}
            with subprocess.Popen(command, **pipes) as listener:
                try:
                    listener.stdin.write(SIREN + KNOCK)
                    listener.stdin.flush()
                    until(lambda: len(phone.accepted) == 2)
                    listener.terminate()
                    assert listener.wait(30) == 1
                finally:
                    listener.kill()


def test_lines_that_cannot_be_written_give_exit_1():
    needs.need(Path("/dev/full").exists(), "/dev/full")
    configure()
    with Path("/dev/full").open("wb") as full:
        command = [needs.BIN / "mclnn-listen", "--json"]
        result = subprocess.run(command, input=SIREN, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"standard output: No space left on device" in result.stderr


def test_a_config_that_merely_lies_in_the_folder_runs_no_command():
    configure('alerts = [{ command = ["touch", "ran"] }]')
    [warning] = run("listen", input=SIREN).stderr.splitlines()
    assert "--config" in warning
    assert not Path("ran").exists()
    assert run("listen", "--config", "config.toml", "--test-alerts").stdout.startswith("ok")
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("paho", ["--mqtt", f"mqtt://{HOST}:1"], "mqtt"),
        ("apprise", ["--notify", f"ntfy://{HOST}:1/home"], "notify"),
        ("matplotlib", ["--plot", "a.png"], "plot"),
        ("prometheus_client", ["--metrics", "1"], "metrics"),
    ],
)
def test_a_missing_extra_names_itself(module, arguments, extra):
    Path("sitecustomize.py").write_text(f"import sys; sys.modules['{module}'] = None")
    path = os.pathsep.join([".", *os.environ.get("PYTHONPATH", ".").split(os.pathsep)])
    assert f"'.[{extra}]'" in refused(
        "listen", "-", *arguments, env=os.environ | {"PYTHONPATH": path}
    )
