"""mclnn-train"""

import shlex
import sys
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from ..errors import Parser, require, run_command
from ..preset import Preset, load_preset, preset_names
from ..schema import merged, parse
from ..text import printable

PROGRAM = "mclnn-train"


def train(argv: list[str] | None) -> None:
    parser = Parser(prog=PROGRAM, description="Train a model. Run it again to resume.")
    parser.add_argument(
        "data", type=Path, help="a folder of clips for each label, ESC-50, ESC-10 or UrbanSound8K"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN")
    parser.add_argument(
        "--preset", default="live", metavar="NAME|FILE", help=f"one of {', '.join(preset_names())}"
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="instead of the preset's number")
    arguments = parser.parse_args(argv)
    preset = load_preset(arguments.preset)
    if arguments.epochs is not None:
        values = merged(preset.model_dump(), {"training": {"epochs": arguments.epochs}})
        preset = parse(Preset, values, "--epochs")
    require("train", "training")
    import torch

    from .corpus import build_corpus
    from .run import Run

    torch.set_flush_denormal(True)  # the tails of sounds would slow every step
    try:
        with Progress(console=Console(stderr=True, highlight=False)) as progress:
            corpus = build_corpus(arguments.data, preset, arguments.output / "cache", progress)
            best = Run(arguments.output, preset, corpus, progress).complete()
    except KeyboardInterrupt:
        print("Stopped. The same command resumes after the last whole epoch.", file=sys.stderr)
        return
    print(printable(f"Done. Next: mclnn-export {shlex.quote(str(best))} -o model.onnx"))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: train(argv))
