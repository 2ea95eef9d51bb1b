"""mclnn-export"""

from pathlib import Path

from ..model.common.errors import Parser, UsageError, require, run_command
from ..model.common.files import atomic_write
from ..model.common.text import printable

PROGRAM = "mclnn-export"


def export(argv: list[str] | None) -> None:
    parser = Parser(prog=PROGRAM, description="Turn a checkpoint into a streaming ONNX file.")
    parser.add_argument("checkpoint", type=Path, help="RUN/best.pt, from mclnn-train")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    arguments = parser.parse_args(argv)
    if arguments.output.resolve() == arguments.checkpoint.resolve():
        raise UsageError("-o names the checkpoint itself; give a new file, such as model.onnx")
    require("train", "exporting")
    from ..model.training.checkpoint import Checkpoint
    from .convert import convert
    from .verify import verify

    checkpoint = Checkpoint.load(arguments.checkpoint)
    model = convert(checkpoint)
    difference = verify(model, checkpoint.network)
    with atomic_write(arguments.output) as file:
        size = file.write(model.content)
    print(
        f"{printable(str(arguments.output))}: {len(checkpoint.labels)} labels, "
        f"{size / 1e6:.1f} MB, scores within {difference:.0e} of torch"
    )


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: export(argv))
