"""mclnn-export"""

from pathlib import Path

from ..model.common.errors import Parser, require, run_command
from ..model.common.files import MODEL, atomic_write, check_output
from ..model.common.text import printable

PROGRAM = "mclnn-export"
EXAMPLES = {
    "runs/mine/best.pt -o mine.onnx": "then listen with: mclnn-listen --model mine.onnx",
}


def _parser() -> Parser:
    description = "Turn a checkpoint into a streaming ONNX file."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("files").add_argument
    add("checkpoint", type=Path, help="RUN/best.pt, from mclnn-train")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE.onnx",
        help="a new file, or an earlier model to replace",
    )
    return parser


def export(argv: list[str] | None) -> None:
    arguments = _parser().parse_args(argv)
    check_output(arguments.output, MODEL)
    require("train", "exporting")
    from ..model.training.checkpoint import Checkpoint
    from .convert import convert
    from .verify import verify

    checkpoint = Checkpoint.load(arguments.checkpoint)
    model = convert(checkpoint)
    difference = verify(model, checkpoint.network)
    with atomic_write(arguments.output, MODEL) as file:
        size = file.write(model.content)
    print(
        f"{printable(str(arguments.output))}: {len(checkpoint.labels)} labels, "
        f"{size / 1e6:.1f} MB, scores within {difference:.0e} of torch"
    )


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: export(argv))
