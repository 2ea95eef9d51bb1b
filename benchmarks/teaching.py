"""What five examples teach, and what that costs, through mclnn-teach and mclnn-listen."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from mclnn.export.modelfile import load_model
from tests.rigs.commands import listen, run, started

from .cost import costs, listening
from .data import DATA, accuracy, fold_clips, make_scene
from .report import machine, row

EXAMPLES, DRAWS = 5, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fold", type=int, choices=[4, 5], default=5, help="4 is for choosing")
    arguments = parser.parse_args()
    base, fold = arguments.model, arguments.fold
    # Every other clip, by name, served to choose the design. The rest are for reporting.
    folders = sorted((DATA / "instruments").iterdir())
    clips = {one.name: sorted(one.iterdir())[fold - 4 :: 2] for one in folders}
    machine()
    with tempfile.TemporaryDirectory() as name:
        folder, rights, seconds = Path(name), [], []
        for draw in range(DRAWS):
            model, others = base, {}
            for label, paths in clips.items():
                examples = paths[draw * EXAMPLES :][:EXAMPLES]
                others |= {path: label for path in paths if path not in examples}
                began = time.perf_counter()
                run(
                    "teach",
                    label,
                    *examples,
                    "--model",
                    model,
                    "-o",
                    model := folder / f"{draw}.onnx",
                )
                seconds.append(time.perf_counter() - began)
            rights.append(accuracy(others, "--model", model))
        each = ", ".join(f"{right:.0%}" for right in rights)
        row("10 instruments from 5 clips each", f"{np.mean(rights):.1%} ({each})")
        row("the whole command", f"{np.median(seconds):.1f} s, at most {max(seconds):.1f} s")
        before, after = (accuracy(fold_clips(fold), "--model", one) for one in (base, model))
        row(f"ESC-50 fold {fold}, before and after all 10", f"{before:.2%}, {after:.2%}")
        make_scene(folder, fold)
        for label, paths in clips.items():
            run(
                "teach",
                label,
                *paths[:EXAMPLES],
                "--model",
                base,
                "-o",
                one := folder / f"{label}.onnx",
            )
            alarms = started(listen(folder / "quiet.flac", "--model", one)).count(label)
            row(f"false alarms an hour of {label}, taught alone", 2 * alarms)
        ms = costs({str(one): listening(load_model(str(one)), 1, 1) for one in (base, model)})
        row("listening cost with all 10", f"{ms[str(model)] / ms[base] - 1:+.1%}")


if __name__ == "__main__":
    main()
