"""Devices taught from one take, what they cost, and the standard alarms. See docs/devices.md."""

import argparse
import tempfile
from pathlib import Path

from mclnn.export.modelfile import load_model
from mclnn.stream.engines.engine import CPU_BATCH_STRIDES

from .cost import USUAL_STRIDES, costs, listening
from .data import shared_tool
from .report import machine, row


def added_cost(taught: Path) -> None:
    """CPU time from samples to events, with the devices against without."""
    models = {"default": load_model(), "taught": load_model(str(taught))}
    steps = {"a long file": CPU_BATCH_STRIDES, "live": USUAL_STRIDES, "live, each stride": 1}
    for name, strides in steps.items():
        files = strides == CPU_BATCH_STRIDES
        works = {key: listening(one, 1, strides, files=files) for key, one in models.items()}
        spent = costs(works, turns=7)
        row(f"CPU that the devices add, {name}", f"{spent['taught'] / spent['default'] - 1:.0%}")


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
