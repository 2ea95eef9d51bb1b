"""A day of audio through 8 pipes in a few minutes, with every output on, and faults throughout.

A real camera and a real microphone run beside them, and are killed again and again.
"""

import argparse
import json
import os
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from mclnn.stream.sources.demo import demo_audio
from tests.rigs.commands import Listening, matching, until
from tests.rigs.servers import Broker, Camera, SoundServer, WebServer, free_port
from tests.rigs.sounds import RATE, hiss

from .report import machine, row

PIPES, SPEED, ROUND_SECONDS, OUTAGE_SECONDS = 8, 45, 120, 60
DEMO = demo_audio()


def feed(path: Path, seed: int, rounds: int) -> None:
    """Each round is the demo's sounds and a lull. Some hold zeros or NaN, or stall in mid-sound."""
    random, began = np.random.default_rng(seed), time.monotonic()
    with path.open("wb") as pipe:
        for number in range(rounds):
            audio = np.concatenate([DEMO, hiss(ROUND_SECONDS - len(DEMO) / RATE, seed=number)])
            fault = random.choice(["zeros", "nan", "stall", "none"], p=[0.1, 0.1, 0.1, 0.7])
            if fault == "zeros":
                audio[60 * RATE :] = 0
            elif fault == "nan":
                audio[random.integers(len(audio), size=100)] = np.nan
            for second, block in enumerate(audio.reshape(ROUND_SECONDS, RATE)):
                pipe.write(block.tobytes())
                if fault == "stall" and second == 8:
                    time.sleep(2)
                due = began + (number * ROUND_SECONDS + second) / SPEED
                time.sleep(max(0, due - time.monotonic()))


def break_devices(camera: Camera, server: SoundServer, done: threading.Event) -> None:
    while not done.is_set():
        camera.start()
        server.start("porch")
        done.wait(9)
        camera.freeze()
        server.freeze()
        done.wait(3)
        camera.stop()
        server.stop()


def break_receivers(broker: Broker, web: WebServer) -> None:
    time.sleep(OUTAGE_SECONDS / 2)
    broker.stop(signal.SIGTERM)
    web.stop()
    time.sleep(OUTAGE_SECONDS)
    broker.start()
    web.start()


def settings(paths: list[Path], camera: Camera) -> str:
    sources = [
        f'{{ input = "{one}", name = "{one.name}", raw = "f32le:{RATE}:1" }}' for one in paths
    ]
    sources += [f'{{ input = "{camera.url}", name = "camera" }}', '{ device = "porch" }']
    return f"""
        lost_after_seconds = 1.5
        sources = [{", ".join(sources)}]
        mqtt.prefix = "soak"
        clips.quota_mb = 20
    """


def soak(folder: Path, hours: float) -> bool:
    paths = [folder / f"pipe{number}" for number in range(PIPES)]
    for path in paths:
        os.mkfifo(path)
    rounds, done, usage = round(hours * 3600 / PIPES / ROUND_SECONDS), threading.Event(), []
    with Broker() as broker, WebServer() as web, Camera(DEMO) as camera, SoundServer() as server:
        web.start()
        received = broker.subscribe()
        (folder / "config.toml").write_text(settings(paths, camera))
        outputs = ["--mqtt", broker.url, "--webhook", web.url, "--metrics", free_port()]
        options = {"cwd": folder, "env": server.environment}
        with Listening(*outputs, "--clips", "clips", **options) as listener:
            process = psutil.Process(listener.process.pid)
            with ThreadPoolExecutor(PIPES + 2) as pool:
                faults = [pool.submit(break_devices, camera, server, done)]
                faults.append(pool.submit(break_receivers, broker, web))
                feeds = [pool.submit(feed, path, seed, rounds) for seed, path in enumerate(paths)]
                while not any(one.done() for one in feeds):
                    now = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
                    usage.append(now)
                    time.sleep(0.5)
                done.set()
            for task in (*feeds, *faults):
                task.result()
            listener.expect(PIPES, type="summary")
            time.sleep(10)
            listener.stop(signal.SIGTERM)
        until(lambda: dict(received)["soak/available"] == "offline")
    lines = [line for line in listener.lines if line["type"] != "summary"]
    summaries = matching(listener.lines, type="summary")
    row("audio heard", f"{sum(line['seconds'] for line in summaries) / 3600:.2f} h")
    row("samples dropped", sum(line["dropped"] for line in summaries))
    row("lines", dict(Counter(line.get("state", line["type"]) for line in lines)))
    sixths = np.array([np.median(part, axis=0) for part in np.array_split(usage, 6)])
    for name, column in zip(("MB", "threads", "descriptors"), sixths.T, strict=True):
        row(f"{name}, the median of each sixth of the run", column.round().astype(int).tolist())
    row(
        "MB of clips, of 20 allowed",
        sum(one.stat().st_size for one in folder.glob("clips/*")) / 1e6,
    )
    row("warnings", listener.errors)
    published = dict.fromkeys(payload for topic, payload in received if topic == "soak/events")
    turns: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        if "label" in line:
            turns.setdefault((line["source"], line["label"]), []).append(line["type"])
    checks = {
        "an end for every start": all(
            kinds == ["start", "end"] * (len(kinds) // 2) for kinds in turns.values()
        ),
        "the webhook got every line, in order": web.posts == lines,
        "the broker got every line, in order": list(map(json.loads, published)) == lines,
        "no sensor is left ON": "ON" not in dict(received).values(),
    }
    for name, holds in checks.items():
        row(name, holds)
    return all(checks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="over all 8 pipes")
    machine()
    with tempfile.TemporaryDirectory() as folder:
        return 0 if soak(Path(folder), parser.parse_args().hours) else 1


if __name__ == "__main__":
    raise SystemExit(main())
