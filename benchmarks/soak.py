"""A day of audio through 8 pipes in a few minutes, with every output on, and faults throughout.

A real camera and a real microphone run beside them, and are killed again and again. The
settings are reloaded as often, and somebody watches the page.
"""

import argparse
import http.client
import json
import os
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from mclnn.stream.history.reader import Filter, History
from mclnn.stream.sources.demo import demo_audio
from tests.rigs.commands import Listening, matching, until
from tests.rigs.receivers import Hook, Ntfy, fetch
from tests.rigs.servers import HOST, Broker, Camera, SoundServer, free_port
from tests.rigs.sounds import RATE, hiss

from .report import machine, row

PIPES, ROUND_SECONDS = 8, 120
RELOAD_SECONDS, LOOK_SECONDS = 12, 5
CLIPS_MB = 20
ALERT_LABEL = "siren"
DEMO = demo_audio()


def feed(path: Path, seed: int, rounds: int, speed: float) -> None:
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
                due = began + (number * ROUND_SECONDS + second) / speed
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


def break_receivers(broker: Broker, hook: Hook, ntfy: Ntfy, run_seconds: float) -> None:
    """They are all down for a quarter of the run."""
    time.sleep(run_seconds / 8)
    broker.stop(signal.SIGTERM)
    ntfy.stop(signal.SIGTERM)
    hook.stop()
    time.sleep(run_seconds / 4)
    for receiver in (broker, ntfy, hook):
        receiver.start()


def save_again_and_again(config: Path, done: threading.Event) -> None:
    """Each save changes the name of the alert, which the file ends with."""
    text, edited, count = config.read_text(), config.with_suffix(".new"), 0
    while not done.wait(RELOAD_SECONDS):
        count += 1
        edited.write_text(f'{text}name = "edit {count}"')
        edited.replace(config)


def watch_the_page(port: int, done: threading.Event) -> None:
    """Follows the live feed for a while, looks at the timeline, and comes again."""
    while not done.is_set():
        with closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
            connection.request("GET", "/api/live")
            live, leave_at = connection.getresponse(), time.monotonic() + LOOK_SECONDS
            assert live.status == 200
            while time.monotonic() < leave_at and live.readline():
                pass
        fetch(f"http://{HOST}:{port}/api/events")


def settings(paths: list[Path], camera: Camera, ntfy: Ntfy) -> str:
    sources = [
        f'{{ input = "{one}", name = "{one.name}", raw = "f32le:{RATE}:1" }}' for one in paths
    ]
    sources += [f'{{ input = "{camera.url}", name = "camera" }}', '{ device = "porch" }']
    return f"""
        lost_after_seconds = 1.5
        sources = [{", ".join(sources)}]
        mqtt.prefix = "soak"
        clips = {{ folder = "clips", quota_mb = {CLIPS_MB} }}
        history.file = "history.db"
        web.folder = "page"
        [[alerts]]
        labels = ["{ALERT_LABEL}"]
        cooldown_seconds = 0
        lost_seconds = false
        notify = ["{ntfy.url("soak")}"]
        command = ["sh", "-c", "cat >> commanded"]
    """


@dataclass
class Outcome:
    """What the listener printed and used, and what each receiver got."""

    lines: list[dict]
    warnings: list[str]
    usage: list[tuple[float, int, int]]  # MB, threads and descriptors, twice a second
    published: list[tuple[str, str]]
    posted: list[dict]
    notices: list[dict]


def soak(folder: Path, hours: float, speed: float) -> Outcome:
    paths, config = [folder / f"pipe{number}" for number in range(PIPES)], folder / "config.toml"
    for path in paths:
        os.mkfifo(path)
    rounds, done, usage = round(hours * 3600 / PIPES / ROUND_SECONDS), threading.Event(), []
    with (
        Broker() as broker,
        Hook() as hook,
        Ntfy() as ntfy,
        Camera(DEMO) as camera,
        SoundServer() as server,
    ):
        received, page = broker.subscribe(), free_port()
        config.write_text(settings(paths, camera, ntfy))
        flags = ["--config", config, "--mqtt", broker.url, "--webhook", hook.url]
        flags += ["--metrics", free_port(), "--web", page]
        with Listening(*flags, cwd=folder, env=server.environment) as listener:
            listener.expect(type="status")
            process = psutil.Process(listener.process.pid)
            with ThreadPoolExecutor(PIPES + 4) as pool:
                chores = [
                    pool.submit(break_devices, camera, server, done),
                    pool.submit(
                        break_receivers, broker, hook, ntfy, rounds * ROUND_SECONDS / speed
                    ),
                    pool.submit(save_again_and_again, config, done),
                    pool.submit(watch_the_page, page, done),
                ]
                feeds = [pool.submit(feed, path, n, rounds, speed) for n, path in enumerate(paths)]
                while not any(one.done() for one in feeds):
                    now = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
                    usage.append(now)
                    time.sleep(0.5)
                done.set()
            for task in (*feeds, *chores):
                task.result()
            time.sleep(10)  # for the last audio, and for the longest pause between two tries
            listener.stop(signal.SIGTERM)
        until(lambda: dict(received)["soak/available"] == "offline")
        notices = ntfy.notices("soak")
    return Outcome(listener.lines, listener.errors, usage, received, hook.accepted, notices)


def report(outcome: Outcome, folder: Path) -> None:
    summaries = matching(outcome.lines, type="summary")
    row("audio heard", f"{sum(line['seconds'] for line in summaries) / 3600:.2f} h")
    row("samples dropped", {one["source"]: one["dropped"] for one in summaries if one["dropped"]})
    row("lines", dict(Counter(line.get("state", line["type"]) for line in outcome.lines)))
    row("notices", len(outcome.notices))
    sixths = np.array([np.median(part, axis=0) for part in np.array_split(outcome.usage, 6)])
    for name, column in zip(("MB", "threads", "descriptors"), sixths.T, strict=True):
        row(f"{name}, the median of each sixth of the run", column.round().astype(int).tolist())
    clip_bytes = sum(one.stat().st_size for one in folder.glob("clips/*"))
    row(f"MB of clips, of {CLIPS_MB} allowed", clip_bytes / 1e6)
    row("warnings", dict(Counter(outcome.warnings)))


def without_clip_url(payload: str) -> dict:
    """A published line as standard output has it."""
    return {key: value for key, value in json.loads(payload).items() if key != "clip_url"}


def checks(outcome: Outcome, folder: Path) -> dict[str, bool]:
    lines = [line for line in outcome.lines if line["type"] != "summary"]
    starts, ends = (sorted(one["id"] for one in matching(lines, type=t)) for t in ("start", "end"))
    alerts = matching(lines, type="start", label=ALERT_LABEL)
    # The broker and ntfy get each at least once: one whose receipt was lost comes twice.
    published = dict.fromkeys(text for topic, text in outcome.published if topic == "soak/events")
    told = Counter(notice["title"].partition(": ")[2] for notice in outcome.notices)
    commanded = list(map(json.loads, (folder / "commanded").read_text().splitlines()))
    with History(folder / "history.db") as history:
        stored = sorted(one.id for one in history.events(Filter()) if one.state == "ended")
    return {
        "one end for every start": starts == ends == sorted(set(starts)),
        "the webhook got every line, in order": outcome.posted == lines,
        "the broker got every line, in order": list(map(without_clip_url, published)) == lines,
        "no sensor is left ON": "ON" not in dict(outcome.published).values(),
        "ntfy got every notice": told >= Counter(line["source"] for line in alerts),
        "the command ran once for each alert": commanded == alerts,
        "the history holds every event, ended": stored == starts,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="over all 8 pipes")
    parser.add_argument("--speed", type=float, default=45, help="of each pipe, against real time")
    arguments = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as name:
        outcome = soak(Path(name), arguments.hours, arguments.speed)
        report(outcome, Path(name))
        results = checks(outcome, Path(name))
    for check, holds in results.items():
        row(check, holds)
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
