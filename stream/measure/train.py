"""mclnn-train. It is here, and not in model/, because it ends by listening with its model."""

import shlex
import sys
from pathlib import Path

from ...model.common.errors import Parser, UsageError, require, run_command
from ...model.common.progress import progress_bars
from ...model.common.text import printable
from ...model.data.cutting import cut_out
from ...model.data.datasets import LAYOUTS, Clip
from ...model.data.names import MAP_HELP, read_map
from ...model.data.selection import select_clips
from ...model.presets.preset import Collection, Preset, load_preset, preset_names
from ..settings.rules import UNKNOWN_SOUND

PROGRAM = "mclnn-train"
EXAMPLES = {
    "recordings --from default -o run": "add your labels to the default model",
    "nights --from default --map Bark=dog -o run": "the same, from recordings with timed labels",
    "recordings -o run": "train a model that knows only your labels",
    "ESC-10 --preset esc10 -o run": "train the paper's network",
}


def _parser() -> Parser:
    parser = Parser(
        prog=PROGRAM, description="Train a model. Run it again to resume.", examples=EXAMPLES
    )
    where = parser.add_argument_group("data and output")
    where.add_argument("data", type=Path, help=LAYOUTS)
    where.add_argument("--map", action="append", default=[], metavar="THEIRS=OURS", help=MAP_HELP)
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
        preset = preset.with_epochs(arguments.epochs)
    require("train", "training")
    from ...model.training.fine_tuning import load_start, preset_from, spelled_as
    from ...model.training.training_set import TrainingSet

    output, cache, start = arguments.output, arguments.output / "cache", None
    if arguments.start:
        if preset.teachers:
            raise UsageError("a preset with [teachers] trains a new network; leave --from out")
        start = load_start(arguments.start, output)
        preset = preset_from(start, preset, arguments.start)
    preset = _renaming(preset, read_map(arguments.map))
    try:
        clips = _chosen_clips(arguments.data, preset, cache)
        if start:
            clips = [(spelled_as(start, clip), valid, own) for clip, valid, own in clips]
        with progress_bars() as progress:
            every = [(clip, collection) for clip, _, collection in clips]
            training_set = TrainingSet(every, arguments.data, preset, cache, progress)
            training = [clip for clip, valid, _ in clips if not valid]
            validation = [
                clip for clip, valid, _ in clips if valid and clip in training_set.readable
            ]
            best = training_set.train(preset, training, validation, output, progress, start)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes after the last saved epoch.", file=sys.stderr)
        return
    # With final epochs, best.pt has learned from the validation clips, which would flatter it.
    validated = output / "validated.pt"
    unbiased = validated if preset.training.final_epochs and validated.exists() else best
    _print_verdict(unbiased, {clip.label for clip in training}, validation)
    print(printable(f"Done. Next: mclnn-export {shlex.quote(str(best))} -o model.onnx"))


def _renaming(preset: Preset, names: dict[str, str]) -> Preset:
    collections = [
        one.model_dump() | {"rename": one.rename | names} for one in preset.data.collections
    ]
    return preset.changed({"data": {"collections": collections}}, "--map") if names else preset


def _chosen_clips(data: Path, preset: Preset, cache: Path) -> list[tuple[Clip, bool, Collection]]:
    """Each clip as a whole file, whether it is kept for validation, and its collection."""
    chosen = []
    for collection in preset.data.collections:
        validates = dict(select_clips(data, collection))
        # In a track from mclnn-listen --labels, this marks what is neither a label nor background.
        named = [clip for clip in validates if clip.label != UNKNOWN_SOUND]
        files = cut_out(named, cache, preset.front_end.rate)
        chosen += [(file, validates[clip], collection) for clip, file in files.items()]
    return chosen


def _print_verdict(checkpoint: Path, labels: set[str], validation: list[Clip]) -> None:
    from ...model.training.checkpoint import Checkpoint
    from .verdict import judge

    try:
        lines = list(judge(Checkpoint.load(checkpoint), labels, validation).lines())
    except UsageError as error:  # the paper's networks, as they are, cannot listen
        lines = [f"It was not tried as a listener: {error}."]
    for line in (*lines, ""):
        print(printable(line))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: train(argv))
