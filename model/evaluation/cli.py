"""The half of mclnn-eval that needs torch: cross-validation, and scoring a checkpoint."""

import argparse
import sys
from pathlib import Path

from ..common import parallel
from ..common.errors import Parser, UsageError, require, run_command
from ..common.files import REPORT, RESULTS, check_output
from ..common.progress import progress_bars
from ..common.text import printable
from ..data.datasets import LAYOUTS
from ..presets.preset import preset_names
from .sweeps import LAYERS, experiments

PROGRAM = "mclnn-eval"


def add_arguments(parser: Parser) -> None:
    """Every flag but those for `--model`, which needs the listener: see stream/measure/cli.py."""
    add, count = parser.add_argument_group("the data and the results").add_argument, parallel.count
    add("data", type=Path, help=LAYOUTS)
    add("--only", action="append", default=[], metavar="FOLD", help="test on this fold only")
    add("-o", "--output", type=Path, default=Path("eval"), metavar="DIR", help="default: eval")
    add = parser.add_argument_group("score a checkpoint").add_argument
    add("--checkpoint", type=Path, metavar="FILE", help="score this one, and train nothing")
    add = parser.add_argument_group("cross-validate presets").add_argument
    add(
        "--preset",
        action="append",
        metavar="NAME|FILE",
        help=f"one of {', '.join(preset_names())}; give it again to compare",
    )
    add("--epochs", type=count, metavar="N", help="instead of the preset's number")
    add("--folds", type=count, metavar="N", help="stratified folds, instead of the set's own")
    add("--repeats", type=count, default=1, metavar="N", help="draw stratified folds N times")
    add(
        "--split",
        type=Path,
        nargs=3,
        metavar=("TRAIN", "VALID", "TEST"),
        help="a fixed split, as three lists of files",
    )
    add(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help=f"values of n, k, bandwidth or overlap; or layer={','.join(LAYERS)}",
    )
    parallel.add_arguments(parser)


def asks_for_training(given: argparse.Namespace) -> bool:
    flags = given.preset, given.sweep, given.epochs, given.folds, given.split, given.repeats > 1
    return any(flags)


def check_outputs(folder: Path) -> None:
    """Refuses, before the long work, to replace files that no evaluation wrote."""
    check_output(folder / "results.json", RESULTS)
    check_output(folder / "report.html", REPORT)


def evaluate(given: argparse.Namespace) -> None:
    if given.split and (given.folds or given.repeats > 1):
        raise UsageError("--split is fixed, so it goes with neither --folds nor --repeats")
    if given.checkpoint and asks_for_training(given):
        raise UsageError("--checkpoint trains nothing; only --only chooses what it is tested on")
    planned = experiments(given.preset or ["live"], given.sweep, given.epochs)
    check_outputs(given.output)
    require("eval", "evaluation")
    from ..common.pages import write_page
    from . import report
    from .results import write_json
    from .scoring import score
    from .study import Study

    try:
        with progress_bars() as progress:
            if given.checkpoint:
                cache = given.output / "cache"
                results = [score(given.checkpoint, given.data, given.only, cache, progress)]
            else:
                how = given.folds, given.repeats, given.split, given.only
                study = Study(given.data, given.output, *how, progress)
                results = study.run(planned, parallel.workers(given.jobs, given.scheduler))
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        return
    write_json(results, given.output / "results.json")
    texts = [text for one in results for text in (one.experiment.name, *one.confusion()[0])]
    write_page("Evaluation", report.parts(results), given.output / "report.html", texts)
    for result in results:
        figures = f"{result.accuracy():.2%} ± {100 * result.spread:.1f}"
        print(printable(f"{result.experiment.name}: {figures} (splits: {len(result.trials)})"))
    print(printable(f"The plots are in {given.output / 'report.html'}"))


def main(argv: list[str] | None = None) -> int:
    """The entry point of release 0.1, which programs may still call. It lacks `--model`."""
    parser = Parser(prog=PROGRAM, description="Cross-validate presets, or score a checkpoint.")
    add_arguments(parser)
    return run_command(PROGRAM, lambda: evaluate(parser.parse_args(argv)))
