"""mclnn-train"""

import shlex
import sys
from pathlib import Path

from ..common.errors import Parser, require, run_command
from ..common.progress import progress_bars
from ..common.text import printable
from ..data.datasets import LAYOUTS
from ..data.selection import select_clips
from ..presets.preset import load_preset, preset_names

PROGRAM = "mclnn-train"


def train(argv: list[str] | None) -> None:
    parser = Parser(prog=PROGRAM, description="Train a model. Run it again to resume.")
    parser.add_argument("data", type=Path, help=LAYOUTS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN")
    parser.add_argument(
        "--preset", default="live", metavar="NAME|FILE", help=f"one of {', '.join(preset_names())}"
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="instead of the preset's number")
    arguments = parser.parse_args(argv)
    preset = load_preset(arguments.preset)
    if arguments.epochs is not None:
        preset = preset.changed({"training": {"epochs": arguments.epochs}}, "--epochs")
    require("train", "training")
    from .material import Material

    clips = [
        (clip, valid, collection)
        for collection in preset.data.collections
        for clip, valid in select_clips(arguments.data, collection)
    ]
    try:
        with progress_bars() as progress:
            every = [(clip, collection) for clip, _, collection in clips]
            material = Material(every, arguments.data, preset, arguments.output / "cache", progress)
            training = [clip for clip, valid, _ in clips if not valid]
            validation = [clip for clip, valid, _ in clips if valid]
            best = material.train(preset, training, validation, arguments.output, progress)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes after the last saved epoch.", file=sys.stderr)
        return
    print(printable(f"Done. Next: mclnn-export {shlex.quote(str(best))} -o model.onnx"))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: train(argv))
