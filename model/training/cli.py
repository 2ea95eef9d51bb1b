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
EXAMPLES = {
    "recordings --from default -o run": "add your labels to the default model",
    "recordings -o run": "train a model that knows only your labels",
    "ESC-10 --preset esc10 -o run": "train the paper's network",
}


def _parser() -> Parser:
    parser = Parser(
        prog=PROGRAM, description="Train a model. Run it again to resume.", examples=EXAMPLES
    )
    where = parser.add_argument_group("data and output")
    where.add_argument("data", type=Path, help=LAYOUTS)
    where.add_argument(
        "-o", "--output", type=Path, required=True, metavar="RUN", help="the folder for this run"
    )
    how = parser.add_argument_group("how to train")
    how.add_argument(
        "--from",
        dest="start",
        metavar="default|FILE",
        help="start from the default model or from a run's best.pt, and keep its labels",
    )
    how.add_argument(
        "--preset",
        metavar="NAME|FILE",
        help=f"default: live, or fine-tune with --from; one of {', '.join(preset_names())}",
    )
    how.add_argument("--epochs", type=int, metavar="N", help="instead of the preset's number")
    return parser


def train(argv: list[str] | None) -> None:
    arguments = _parser().parse_args(argv)
    preset = load_preset(arguments.preset or ("fine-tune" if arguments.start else "live"))
    if arguments.epochs is not None:
        preset = preset.changed({"training": {"epochs": arguments.epochs}}, "--epochs")
    require("train", "training")
    from .fine_tuning import load_start, preset_from, spelled_as
    from .material import Material

    clips = [
        (clip, valid, collection)
        for collection in preset.data.collections
        for clip, valid in select_clips(arguments.data, collection)
    ]
    start = None
    if arguments.start:
        start = load_start(arguments.start, arguments.output)
        preset = preset_from(start, preset, arguments.start)
        clips = [(spelled_as(start, clip), valid, collection) for clip, valid, collection in clips]
    try:
        with progress_bars() as progress:
            every = [(clip, collection) for clip, _, collection in clips]
            material = Material(every, arguments.data, preset, arguments.output / "cache", progress)
            training = [clip for clip, valid, _ in clips if not valid]
            validation = [clip for clip, valid, _ in clips if valid]
            best = material.train(preset, training, validation, arguments.output, progress, start)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes after the last saved epoch.", file=sys.stderr)
        return
    print(printable(f"Done. Next: mclnn-export {shlex.quote(str(best))} -o model.onnx"))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: train(argv))
