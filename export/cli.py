"""mclnn-export"""

import zipfile
from pathlib import Path

from ..model.common.errors import Parser, UsageError, require, run_command
from ..model.common.files import MODEL, atomic_write, check_output
from ..model.common.text import printable
from .modelfile import Model, load_model
from .waveform import WAVEFORM_MODEL, verify_waveform, waveform_file

PROGRAM = "mclnn-export"
EXAMPLES = {
    "runs/mine/best.pt -o mine.onnx": "then listen with: mclnn-listen --model mine.onnx",
    "default --waveform -o sounds.onnx": "a file that takes samples, and runs without mclnn",
}


def _parser() -> Parser:
    description = "Turn a checkpoint into a streaming ONNX file."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("files").add_argument
    add(
        "checkpoint",
        type=Path,
        help="RUN/best.pt, from mclnn-train; with --waveform also 'default' or any .onnx of ours",
    )
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE.onnx",
        help="a new file, or an earlier one of the same kind to replace",
    )
    add(
        "--waveform",
        action="store_true",
        help="put the front end into the file, so that it takes samples",
    )
    return parser


def export(argv: list[str] | None) -> None:
    given = _parser().parse_args(argv)
    source, kind = given.checkpoint, WAVEFORM_MODEL if given.waveform else MODEL
    check_output(given.output, kind)
    if given.waveform and source.suffix.lower() == ".json":
        raise UsageError(
            f"{source} has no ONNX graph; features from mclnn-search run only in mclnn"
        )
    if given.waveform and source.suffix.lower() != ".pt" and not zipfile.is_zipfile(source):
        model, checks = load_model(str(source)), []
    else:
        model, difference = _converted(source)
        checks = [f"{difference:.0e} of torch"]
    content = model.content
    if given.waveform:
        content = waveform_file(model)
        checks.append(f"{verify_waveform(content, model):.0e} of the listener's")
    with atomic_write(given.output, kind) as file:
        file.write(content)
    print(
        f"{printable(str(given.output))}: {len(model.description.labels)} labels, "
        f"{len(content) / 1e6:.1f} MB, scores within {' and '.join(checks)}"
    )


def _converted(path: Path) -> tuple[Model, float]:
    """A checkpoint as a model, and the largest difference between their scores."""
    require("train", "exporting a checkpoint")
    from ..model.training.checkpoint import Checkpoint
    from .convert import convert
    from .verify import verify

    checkpoint = Checkpoint.load(path)
    model = convert(checkpoint)
    return model, verify(model, checkpoint.network)


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: export(argv))
