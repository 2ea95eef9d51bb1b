"""The history's speed and memory, what it adds to listening, and a folder on one core and two."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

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


class Cost(NamedTuple):
    """Of one run of a command."""

    seconds: float
    cpu_seconds: float


def ask(*arguments: object) -> tuple[float, float]:
    """Seconds of CPU beyond start-up, and megabytes."""
    command = [sys.executable, "-c", ASK, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, check=True, env=USERS_ENVIRONMENT)
    seconds, kilobytes = map(float, result.stderr.split())
    return seconds, kilobytes / 1024


def listen(*arguments: object, cores: Sequence[int] = ()) -> Cost:
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    command = [*pinned, BIN / "mclnn-listen", "--json", *map(str, arguments)]
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=USERS_ENVIRONMENT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(time.perf_counter() - began, cpu_seconds)


def queries(folder: Path, events: int) -> None:
    """Every label of the default model is heard, from four sources."""
    labels, sources = load_model().description.labels, ["yard", "hall", "porch", "nursery"]
    day = ["--since", UNTIL - timedelta(100), "--until", UNTIL - timedelta(99)]
    questions = {
        "one day, as a table": day,
        "one day, as JSON": [*day, "--json"],
        "the year's report": ["--until", UNTIL, "--report", folder / "report.html"],
    }
    for count in (events // 10, events):
        path = fill(folder / f"{count}.db", count, 365, UNTIL, labels, sources)
        row(f"{count:,} events in a year", f"{path.stat().st_size / 1e6:.0f} MB on the disk")
        for name, arguments in questions.items():
            seconds, megabytes = sorted(ask(path, *arguments) for _ in range(TURNS))[TURNS // 2]
            row(f"  {name}", f"{seconds:.2f} s of CPU beyond start-up, {megabytes:.0f} MB")


def recording(path: Path, minutes: float, seed: int = 0) -> Path:
    """The demo's sounds over and over, which is an event every few seconds."""
    hiss = sounds.hiss(60 * minutes, seed=seed)
    return sounds.save(path, np.resize(demo_audio(), len(hiss)) + hiss)


def listening(folder: Path, minutes: float) -> None:
    path, without, with_history = recording(folder / "long.wav", minutes), [], []
    for turn in range(2 * TURNS + 1):
        without.append(listen(path))
        history = folder / f"listening-{turn}.db"
        with_history.append(listen(path, "--history", history))
    # Whatever else the machine does can only add time.
    before, after = (min(one.cpu_seconds for one in runs) for runs in (without, with_history))
    row(f"{minutes:g} minutes of sounds", f"{before:.2f} s of CPU")
    row("  with --history", f"{after:.2f} s, {after / before - 1:+.1%}")


def recordings(folder: Path, minutes: float) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise SystemExit("the folder needs two cores")
    card, count = folder / "card", round(4 * minutes)
    for number in range(count):
        recording(card / f"{UNTIL + timedelta(hours=number):%Y%m%d_%H%M%S}.WAV", 1, number)
    turns = [[listen(card, cores=cores[:used]) for used in (1, 2)] for _ in range(TURNS)]
    one, two = (median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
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
