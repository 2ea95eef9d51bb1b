"""Checks the demo's entities in a real Home Assistant core. It takes about four minutes.

Run it with the Python that has Home Assistant. It needs Mosquitto, and uses only loopback.
"""

import argparse
import asyncio
import json
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import mqtt
from homeassistant.components.mqtt.config_flow import FlowHandler
from homeassistant.helpers import entity_registry

HOST = "127.0.0.1"
EXPIRY_SECONDS = 150


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


async def start_core(folder, port):
    """With MQTT alone. Its web server is left out, because that looks around the network."""
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    hass.config.components.update({"http", "file_upload"})
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        data={"broker": HOST, "port": port, "protocol": "5"},
        source="user",
        version=FlowHandler.VERSION,
        minor_version=FlowHandler.MINOR_VERSION,
        options={},
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    return hass


async def check(hass, listener):
    def state(entity):
        return getattr(hass.states.get(entity), "state", "")

    async def expect(claim, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"FAILED  {claim}\n{hass.states.async_all()}")
            await asyncio.sleep(0.1)
        print(f"ok      {claim}", flush=True)

    async def call(service, entity):
        await hass.services.async_call(entity.partition(".")[0], service, {"entity_id": entity})

    def a_sensor_is_on():
        return any(one.state == "on" for one in hass.states.async_all("binary_sensor"))

    status, smoke = "sensor.demo_status", "binary_sensor.demo_smoke_alarm"
    await expect("the source is listening", lambda: state(status) == "listening")
    await expect("a label's sensor turns on", a_sensor_is_on)
    await expect("the event entity fires", lambda: state("event.demo_sound")[:2] == "20")
    await expect("a clip has a URL", lambda: state("sensor.demo_clip").startswith("http"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with await asyncio.to_thread(opener.open, state("sensor.demo_clip")) as clip:
        await expect("it gives audio", lambda: clip.headers.get_content_maintype() == "audio", 0)
    entities = entity_registry.async_get(hass).entities.values()
    print(f"        {sum(not one.disabled for one in entities)} of {len(entities)} are enabled")

    await call("turn_on", "switch.demo_mute")
    await expect("the mute switch turns on", lambda: state("switch.demo_mute") == "on")
    await call("turn_on", "switch.demo_privacy")
    paused = ("paused", "unavailable")
    await expect("privacy pauses the source", lambda: (state(status), state(smoke)) == paused)
    await call("turn_off", "switch.demo_privacy")
    await expect("it listens again", lambda: (state(status), state(smoke)) == ("listening", "off"))
    answers = []
    await mqtt.async_subscribe(hass, "site/answers", core.callback(lambda one: answers.append(one)))
    await asyncio.sleep(2)  # the core gathers subscriptions before it makes them
    await call("press", "button.demo_acknowledge")
    await expect("the button is answered", lambda: answers)
    print(f"        {json.loads(answers[0].payload)['answer']}")

    # A hung loop keeps its connection, so its availability stays as it was.
    listener.kill()
    await expect("a killed listener is unavailable", lambda: state(smoke) == "unavailable")
    await mqtt.async_publish(hass, "site/available", "online")
    await expect("it is made to look hung", lambda: state(smoke) != "unavailable")
    expired = {"unavailable"}
    await expect(
        "its sensors expire", lambda: {state(status), state(smoke)} == expired, EXPIRY_SECONDS + 5
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listen", type=Path, help="the path of mclnn-listen")
    program, port = parser.parse_args().listen.absolute(), free_port()
    with ExitStack() as stack:

        def spawn(*command):
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "broker.conf").write_text(
            f"listener {port} {HOST}\nallow_anonymous true\nlog_dest none\n"
        )
        (folder / "config.toml").write_text(f"""
            mqtt = {{ url = "mqtt://{HOST}:{port}", prefix = "site" }}
            web = {{ address = "{HOST}:{free_port()}", folder = "data" }}
        """)
        spawn(shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", "broker.conf")
        hass = await start_core(folder, port)
        try:
            await check(hass, spawn(program, "--demo"))
        finally:
            await hass.async_stop(force=True)


if __name__ == "__main__":
    asyncio.run(main())
