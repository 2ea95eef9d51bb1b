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
# A child's peak memory starts from its parent's, so a small parent starts it and reports on it.
LAUNCHER = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)"""


class Cost(NamedTuple):
    """Of one run of a command."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost(command: str, *arguments: object, cores: Sequence[int] = ()) -> Cost:
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    line = [sys.executable, "-c", LAUNCHER, *pinned, BIN / command, *map(str, arguments)]
    began = time.perf_counter()
    cpu_seconds, peak_mb = map(float, subprocess.check_output(line, env=USERS_ENVIRONMENT).split())
    return Cost(time.perf_counter() - began, cpu_seconds, peak_mb)


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def queries(folder: Path, events: int) -> None:
    """Every label of the default model is heard, from four sources."""
    labels, sources = load_model().description.labels, ["yard", "hall", "porch", "nursery"]
    day = ["--since", UNTIL - timedelta(100), "--until", UNTIL - timedelta(99)]
    questions = {
        "one day, as a table": day,
        "one day, as JSON": [*day, "--json"],
        "the year's report": ["--until", UNTIL, "--report", folder / "report.html"],
    }
    start = typical([cost("mclnn-history", "--help") for _ in range(TURNS)])
    row("mclnn-history: start-up", f"{start.cpu_seconds:.2f} s of CPU, {start.peak_mb:.0f} MB")
    for count in (events // 10, events):
        path = fill(folder / f"{count}.db", count, 365, UNTIL, labels, sources)
        row(f"{count:,} events in a year", f"{path.stat().st_size / 1e6:.0f} MB on the disk")
        for name, arguments in questions.items():
            spent = typical([cost("mclnn-history", path, *arguments) for _ in range(TURNS)])
            beyond = spent.cpu_seconds - start.cpu_seconds
            row(f"  {name}", f"{beyond:.2f} s of CPU beyond start-up, {spent.peak_mb:.0f} MB")


def recording(path: Path, minutes: float, seed: int = 0) -> Path:
    """The demo's sounds over and over, which is an event every few seconds."""
    hiss = sounds.hiss(60 * minutes, seed=seed)
    return sounds.save(path, np.resize(demo_audio(), len(hiss)) + hiss)


def listening(folder: Path, minutes: float) -> None:
    path, without, with_history = recording(folder / "long.wav", minutes), [], []
    for turn in range(2 * TURNS + 1):
        without.append(cost("mclnn-listen", path, "--json"))
        history = folder / f"listening-{turn}.db"
        with_history.append(cost("mclnn-listen", path, "--json", "--history", history))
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
    turns = [
        [cost("mclnn-listen", card, "--json", cores=cores[:used]) for used in (1, 2)]
        for _ in range(TURNS)
    ]
    one, two = (typical(runs).seconds for runs in zip(*turns, strict=True))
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
