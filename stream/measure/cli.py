"""mclnn-eval. It scores finished models itself, and leaves what needs torch to model/evaluation."""

import argparse
import importlib.util
import json
import logging
from dataclasses import replace
from pathlib import Path

from ...model.common.errors import MclnnError, Parser, UsageError, run_command
from ...model.common.files import RESULTS, atomic_write
from ...model.common.progress import progress_bars
from ...model.common.text import printable
from ...model.data.datasets import Clip, read_dataset
from ...model.evaluation import cli as training
from ...model.evaluation.splits import clips_to_score
from ...model.network.architecture import BACKGROUND
from ..engines.models import open_model
from ..settings import load_settings, settings_file
from ..settings.rules import find_label
from . import report
from .hearing import hear_clips, listening_rules
from .scorecard import Scorecard

RESULTS_VERSION = 1
EXAMPLES = {
    "clips --model default": "score the shipped model on a folder of clips for each label",
    "clips --model default --model home.onnx": "compare two models",
    "ESC-50 --only 5 --model default": "score it on one fold",
    "ESC-10 --preset esc10 --preset esc10-unmasked": "cross-validate two presets",
}

log = logging.getLogger("mclnn")


def _parser() -> Parser:
    description = "Score a model as it listens, or cross-validate presets."
    parser = Parser(prog=training.PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("score a model as it listens, with no torch").add_argument
    add(
        "--model",
        action="append",
        metavar="NAME|FILE",
        help="whatever mclnn-listen takes; give it again to compare",
    )
    add("--config", type=Path, metavar="FILE", help="its vote and rules; default: ./config.toml")
    training.add_arguments(parser)
    return parser


def evaluate(argv: list[str] | None) -> int | None:
    parser = _parser()
    given = parser.parse_args(argv)
    if not given.model:
        if given.config:
            parser.error("--config goes only with --model")
        training.evaluate(given)
        return None
    if given.checkpoint or training.asks_for_training(given) or given.scheduler:
        parser.error("--model trains nothing; it goes only with --only, --config and -o")
    return _measure(given)


def _measure(given: argparse.Namespace) -> int:
    training.check_outputs(given.output)
    models = {name: open_model(name) for name in given.model}
    config = settings_file(given.config)
    settings = load_settings(config, {})
    rules = {name: listening_rules(model, settings) for name, model in models.items()}
    clips = _known_clips(given.data, given.only, [label for one in rules.values() for label in one])
    cards, faults = [], set[str]()
    with progress_bars() as progress:
        for name, model in models.items():
            hearing = hear_clips(model, settings, clips, faults)
            heard = list(progress.track(hearing, len(clips), description=printable(name)))
            if not heard:
                raise MclnnError(f"none of the clips in {given.data} can be read")
            thresholds = {label: rule.threshold for label, rule in rules[name].items()}
            cards.append(Scorecard(name, thresholds, heard))
    written = _write(cards, given.output)
    for line in report.text(cards):
        print(printable(line))
    listened = f"The rules are those of {config}. " if config else ""
    print()
    print(printable(f"{listened}All of this is in {' and '.join(map(str, written))}"))
    return 1 if faults else 0


def _known_clips(data: Path, only: list[str], labels: list[str]) -> list[Clip]:
    """The clips whose label one of the models knows, in that model's spelling."""
    clips, known = clips_to_score(read_dataset(data), only), [*{*labels, BACKGROUND}]
    spelling = {label: find_label(label, known) for label in {clip.label for clip in clips}}
    unknown = ", ".join(sorted(label for label in spelling if not spelling[label]))
    if not any(spelling.values()):
        raise UsageError(
            f"the model knows none of the labels in {data} ({unknown}); "
            "mclnn-listen --list-labels shows its own"
        )
    if unknown:
        log.warning("left out, as the model lacks them: %s", unknown)
    return [replace(clip, label=label) for clip in clips if (label := spelling[clip.label])]


def _write(cards: list[Scorecard], folder: Path) -> list[Path]:
    """The figures, and a report too where matplotlib is installed."""
    results, page = folder / "results.json", folder / "report.html"
    content = {"version": RESULTS_VERSION, "models": [card.as_json() for card in cards]}
    with atomic_write(results, RESULTS) as file:
        file.write(json.dumps(content, indent=1).encode())
    if not importlib.util.find_spec("matplotlib"):
        return [results]
    from ...model.common.pages import write_page

    labels = [label for card in cards for label in card.confusion()[1]]
    write_page("Evaluation", report.page(cards), page, labels)
    return [results, page]


def main(argv: list[str] | None = None) -> int:
    return run_command(training.PROGRAM, lambda: evaluate(argv))
