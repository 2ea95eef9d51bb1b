"""mclnn-eval"""

import argparse
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...model.common import parallel
from ...model.common.errors import MclnnError, Parser, UsageError, require, run_command
from ...model.common.files import REPORT, RESULTS, check_output
from ...model.common.progress import progress_bars
from ...model.common.text import printable, suggestion
from ...model.data.datasets import LAYOUTS, read_data
from ...model.data.names import MAP_HELP, mapped, read_map
from ...model.evaluation import report
from ...model.evaluation.results import Scorecard
from ...model.evaluation.splits import part_to_score
from ...model.evaluation.stored import read_results, write_results
from ...model.evaluation.sweeps import DETAILS, LAYERS, experiments
from ...model.network.architecture import BACKGROUND
from ...model.presets.preset import preset_names
from ..engines.models import open_model
from ..settings import load_settings, settings_file
from ..settings.rules import UNKNOWN_SOUND, find_label
from .hearing import TestedModel
from .scoring import score_clips, score_recordings

PROGRAM = "mclnn-eval"
EXAMPLES = {
    "clips --model default": "score the shipped model on a folder of clips for each label",
    "clips --model default --model home.onnx": "compare two models",
    "nights --model default --map Bark=dog": "score it on recordings with timed labels",
    "ESC-50 --only 5 --model default": "score it on one fold",
    "ESC-10 --preset esc10 --preset esc10-unmasked": "cross-validate two presets",
    "eval/results.json": "show an earlier evaluation again",
}

log = logging.getLogger("mclnn")


def _parser() -> Parser:
    description = "Score a model as it listens, or cross-validate presets."
    parser, count = Parser(prog=PROGRAM, description=description, examples=EXAMPLES), parallel.count
    add = parser.add_argument_group("the data and the results").add_argument
    add("data", type=Path, help=LAYOUTS)
    add("--only", action="append", default=[], metavar="FOLD", help="test on this fold only")
    add("--map", action="append", default=[], metavar="THEIRS=OURS", help=MAP_HELP)
    add("-o", "--output", type=Path, default=Path("eval"), metavar="DIR", help="default: eval")
    add = parser.add_argument_group("score a model as it listens, with no torch").add_argument
    add(
        "--model",
        action="append",
        metavar="NAME|FILE",
        help="whatever mclnn-listen takes; give it again to compare",
    )
    add("--config", type=Path, metavar="FILE", help="its vote and rules; default: ./config.toml")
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
        help=f"values of n, k, bandwidth or overlap; layer={','.join(LAYERS)}; "
        f"or details={','.join(DETAILS)}",
    )
    parallel.add_arguments(parser)
    return parser


def evaluate(argv: list[str] | None) -> int:
    parser = _parser()
    given = parser.parse_args(argv)
    redrawn = given.folds or given.repeats > 1
    trains = given.preset or given.sweep or given.epochs or given.split or redrawn
    if given.model and (trains or given.checkpoint or given.scheduler):
        parser.error("--model trains nothing; it goes only with --only, --map, --config and -o")
    if given.config and not given.model:
        parser.error("--config goes only with --model")
    if given.checkpoint and trains:
        parser.error("--checkpoint trains nothing; only --only chooses what it is tested on")
    if given.split and redrawn:
        parser.error("--split is fixed, so it goes with neither --folds nor --repeats")
    if given.data.suffix.lower() == ".json":
        if given.model or given.checkpoint or trains:
            parser.error("a results.json is only shown; to score a model, give it data")
        _print(report.text(read_results(given.data)))
        return 0
    check_output(given.output / "results.json", RESULTS)
    check_output(given.output / "report.html", REPORT)
    return _listen(given) if given.model else _test_networks(given)


def _listen(given: argparse.Namespace) -> int:
    config = settings_file(given.config)
    settings = load_settings(config, {})
    models = {name: TestedModel(open_model(name), settings) for name in given.model}
    known = sorted({BACKGROUND}.union(*(one.thresholds for one in models.values())))
    clips, recordings = read_data(given.data)
    if recordings:
        require("annotations", "scoring annotated recordings")
        recordings = part_to_score(recordings, given.only)
    else:
        clips = part_to_score(clips, given.only)
    theirs = {x.label for x in clips} | {x.label for one in recordings for x in one.annotations}
    ours = _model_labels(theirs, read_map(given.map), known, given.data)
    clips = [replace(clip, label=ours[clip.label]) for clip in clips if clip.label in ours]
    for place, one in enumerate(recordings):
        sounds = [replace(x, label=ours.get(x.label, BACKGROUND)) for x in one.annotations]
        recordings[place] = replace(one, annotations=[x for x in sounds if x.label != BACKGROUND])
    paths = [clip.path for clip in clips] + [recording.path for recording in recordings]
    cards, faults = [], set[str]()
    with progress_bars() as progress:
        for name, model in models.items():
            heard = model.hear(paths, faults)
            files = iter(progress.track(heard, len(paths), description=printable(name)))
            if not (first := next(files, None)):
                raise MclnnError(f"none of the files in {given.data} can be read")
            if recordings:
                cards.append(score_recordings(name, model, recordings, chain([first], files)))
            else:
                cards.append(score_clips(name, model, clips, chain([first], files)))
    _report(cards, given.output, note=f"The rules are those of {config}. " if config else "")
    return 1 if faults else 0


def _model_labels(
    theirs: set[str], names: dict[str, str], known: list[str], data: Path
) -> dict[str, str]:
    """For each of the data's labels that one of the models knows, that model's spelling."""
    for name in names.values():
        if not find_label(name, known) and any(mapped(one, names) == name for one in theirs):
            raise UsageError(f"--map: the model has no label '{name}'; {suggestion(name, known)}")
    ours = {x: label for x in theirs if (label := find_label(mapped(x, names) or x, known))}
    unknown = ", ".join(sorted(theirs - {*ours, UNKNOWN_SOUND}))
    if unknown and not ours:
        raise UsageError(
            f"the model knows none of the labels in {data} ({unknown}); join them to its own "
            "with --map THEIRS=OURS. mclnn-listen --list-labels shows those"
        )
    if unknown:
        log.warning("left out, as the model lacks them: %s; --map can name them anew", unknown)
    return ours


def _test_networks(given: argparse.Namespace) -> int:
    planned = experiments(given.preset or ["live"], given.sweep, given.epochs)
    require("eval", "evaluation")
    from ...model.evaluation.networks import NetworkEvaluation

    try:
        with progress_bars() as progress:
            how = given.folds, given.repeats, given.split, given.only, read_map(given.map)
            evaluation = NetworkEvaluation(given.data, given.output, *how, progress)
            if given.checkpoint:
                cards = [evaluation.test_checkpoint(given.checkpoint)]
            else:
                cards = evaluation.cross_validate(
                    planned, parallel.workers(given.jobs, given.scheduler)
                )
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        return 0
    _report(cards, given.output, evaluation.network_plots)
    return 0


def _report(
    cards: list[Scorecard],
    folder: Path,
    more: Callable[[Scorecard], Iterator[str]] = lambda _: iter(()),
    note: str = "",
) -> None:
    """Prints and writes the figures, and a page too where matplotlib is installed."""
    written = [folder / "results.json"]
    write_results(cards, written[0])
    if importlib.util.find_spec("matplotlib"):
        from ...model.common.pages import write_page

        written.append(folder / "report.html")
        write_page("Evaluation", report.page(cards, more), written[1])
    _print([*report.text(cards), "", f"{note}All of this is in {' and '.join(map(str, written))}"])


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: evaluate(argv))
