"""The history's speed and memory, what it adds to listening, and a folder on one core and two."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np

from mclnn.export.modelfile import load_model
from mclnn.stream.sources.demo import demo_audio
from tests.rigs import sounds
from tests.rigs.histories import fill
from tests.rigs.needs import BIN

from . import USERS_ENVIRONMENT
from .report import machine, row

TURNS = 3
UNTIL = datetime(2025, 1, 1, tzinfo=UTC)
# Runs mclnn-history, and reports the CPU time after its imports and its peak memory.
ASK = """import re, sys, time
from mclnn.stream.history.cli import main
began = time.process_time()
assert main() == 0
spent, status = time.process_time() - began, open("/proc/self/status").read()
print(spent, re.search(r"VmHWM:\\s*(\\d+)", status)[1], file=sys.stderr)"""
# Runs mclnn-listen, and reports the CPU time of the history's imports, calls and thread, its
# level meter and its fingerprints, and of all the process.
# Two runs would differ by more than the history costs.
LISTEN = """import sys, time
from mclnn.stream.cli import main
began = time.thread_time()
from mclnn.stream.outputs.history import HistoryOutput
from mclnn.stream.sources.file import File
from mclnn.stream.stages.levels import LevelMeter
spent = [time.thread_time() - began]

def timed(method):
    def call(*arguments):
        began = time.thread_time()
        result = method(*arguments)
        spent.append(time.thread_time() - began)
        return result
    return call

for name in ("__init__", "configure", "send", "tick", "wind_down", "close", "_store"):
    setattr(HistoryOutput, name, timed(getattr(HistoryOutput, name)))
LevelMeter.push, File.identify = timed(LevelMeter.push), timed(File.identify)
assert main() == 0
print(sum(spent), time.process_time(), file=sys.stderr)"""


def figures(script: str, *arguments: object) -> list[float]:
    """What the script reports, from the run in which its first figure is the median."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    runs = [
        subprocess.run(command, capture_output=True, check=True, env=USERS_ENVIRONMENT)
        for _ in range(TURNS)
    ]
    return sorted(list(map(float, run.stderr.split())) for run in runs)[TURNS // 2]


def queries(folder: Path, events: int) -> None:
    """Every label of the default model is heard, from four sources that have a noise log."""
    labels, sources = load_model().description.labels, ["yard", "hall", "porch", "nursery"]
    day = ["--since", UNTIL - timedelta(100), "--until", UNTIL - timedelta(99)]
    questions = {
        "one day, as a table": day,
        "one day, as JSON": [*day, "--json"],
        "a week's report": [
            "--since",
            UNTIL - timedelta(7),
            "--until",
            UNTIL,
            "--report",
            folder / "report.html",
        ],
        "the year's report": ["--until", UNTIL, "--report", folder / "report.html"],
    }
    for count in (events // 10, events):
        path = fill(folder / f"{count}.db", count, 365, UNTIL, labels, sources, levels=True)
        row(f"{count:,} events in a year", f"{path.stat().st_size / 1e6:.0f} MB on the disk")
        for name, arguments in questions.items():
            seconds, kilobytes = figures(ASK, path, *arguments)
            row(f"  {name}", f"{seconds:.2f} s of CPU beyond start-up, {kilobytes / 1024:.0f} MB")


def recording(path: Path, minutes: float, seed: int = 0) -> Path:
    """The demo's sounds over and over, which is an event every few seconds."""
    hiss = sounds.hiss(60 * minutes, seed=seed)
    return sounds.save(path, np.resize(demo_audio(), len(hiss)) + hiss)


def listening(folder: Path, minutes: float) -> None:
    inputs = {
        f"{minutes:g} minutes of a recording": [recording(folder / "long.wav", minutes)],
        "the demo, live": ["--demo"],
    }
    for name, arguments in inputs.items():
        history, whole = figures(LISTEN, *arguments, "--json", "--history", folder / "heard.db")
        added = f"{history / (whole - history):.1%}"
        row(f"--history on {name}", f"{1e3 * history:.0f} ms of {whole:.2f} s of CPU, adds {added}")


def seconds_to_hear(card: Path, cores: Sequence[int]) -> float:
    command = ["taskset", "-c", ",".join(map(str, cores)), BIN / "mclnn-listen", card, "--json"]
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=USERS_ENVIRONMENT)
    return time.perf_counter() - began


def recordings(folder: Path, minutes: float) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise SystemExit("the folder needs two cores")
    card, count = folder / "card", round(4 * minutes)
    for number in range(count):
        recording(card / f"{UNTIL + timedelta(hours=number):%Y%m%d_%H%M%S}.WAV", 1, number)
    turns = [[seconds_to_hear(card, cores[:used]) for used in (1, 2)] for _ in range(TURNS)]
    one, two = map(median, zip(*turns, strict=True))
    row(f"a folder of {count} one-minute recordings, on one core", f"{one:.1f} s")
    row("  on two", f"{two:.1f} s, {one / two:.2f} times as fast")


def main() -> None:
    parts = ["queries", "listening", "folder"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=30, help="the folder has four times this")
    given = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as folder:
        if "queries" in given.only:
            queries(Path(folder), given.events)
        if "listening" in given.only:
            listening(Path(folder), given.minutes)
        if "folder" in given.only:
            recordings(Path(folder), given.minutes)


if __name__ == "__main__":
    main()
