"""Devices taught from one take, what they cost, and the standard alarms. See docs/devices.md."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from mclnn.model.audio.synthetic import trial_signal
from mclnn.stream import Listener

from .data import shared_tool
from .report import machine, row

RATE, SECONDS, ROUNDS = 16_000, 60, 7


def listening_seconds(model: Path | str, block_seconds: float) -> float:
    """The CPU time that hearing a minute takes, from samples to events."""
    listener = Listener(rate=RATE, model=model, provider="cpu")
    blocks = np.split(trial_signal(0, SECONDS * RATE, RATE), round(SECONDS / block_seconds))
    began = time.process_time()
    for block in blocks:
        listener.push(block)
    return time.process_time() - began


def added_cost(taught: Path) -> None:
    for name, block_seconds in (("live, in blocks of 0.1 s", 0.1), ("on a recording", 6)):
        ratios = [
            listening_seconds(taught, block_seconds) / listening_seconds("default", block_seconds)
            for _ in range(ROUNDS)
        ]
        row(f"CPU that the devices add, {name}", f"{statistics.median(ratios) - 1:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["valid", "test"])
    split = parser.parse_args().split
    scene, home, own, alarms = map(shared_tool, ("scene", "home", "own", "alarms"))
    clips = home.shared_clips(split)
    machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own.make(folder / "own", clips, scene.Room(split, 0))
        for measure, figure in own.run(folder / "own", 1).items():
            row(f"devices, {measure}", figure)
        added_cost(folder / "own" / "own.onnx")
        alarms.make(folder / "alarms", clips, scene.Room(split, 0))
        for kind, outcomes in alarms.run(folder / "alarms", "default").items():
            row(kind, outcomes)


if __name__ == "__main__":
    main()
