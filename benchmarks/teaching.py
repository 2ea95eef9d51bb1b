"""What five examples teach, and what that costs, as heard by mclnn-listen."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from mclnn.export.modelfile import load_model
from mclnn.stream.teach.examples import Example
from mclnn.stream.teach.proposals import propose
from tests.rigs.commands import listen, run, started

from .cost import costs, listening
from .data import DATA, accuracy, fold_clips, make_scene
from .report import machine, row

EXAMPLES, DRAWS = 5, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fold", type=int, choices=[4, 5], default=5, help="4 is for choosing")
    parser.add_argument("--quick", action="store_true", help="only accuracy and what it costs")
    arguments = parser.parse_args()
    base, fold = arguments.model, arguments.fold
    # Every other clip, by name, served to choose the design. The rest are for reporting.
    folders = sorted((DATA / "instruments").iterdir())
    clips = {one.name: sorted(one.iterdir())[fold - 4 :: 2] for one in folders}
    machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        all_ten = five_examples_each(base, clips, fold, folder)
        if not arguments.quick:
            one_sound_each(base, clips, fold, folder)
            ms = costs({one: listening(load_model(one), 1, 1) for one in (base, all_ten)})
            row("listening cost with all 10", f"{ms[all_ten] / ms[base] - 1:+.1%}")


def five_examples_each(base: str, clips: dict[str, list[Path]], fold: int, folder: Path) -> str:
    """Teaches every instrument to one model, and gives the last draw's file."""
    before, rights, losses, failed = accuracy(fold_clips(fold), "--model", base), [], [], 0
    devices = 0
    for draw in range(DRAWS):
        model, others, file = load_model(base), {}, folder / f"{draw}.onnx"
        for label, paths in clips.items():
            examples = paths[draw * EXAMPLES :][:EXAMPLES]
            others |= {path: label for path in paths if path not in examples}
            proposal = propose(model, label, [Example(path) for path in examples])
            model, failed = proposal.model, failed + bool(proposal.preview.failure)
            devices += proposal.preview.lesson["method"] == "device"
        file.write_bytes(model.content)
        rights.append(accuracy(others, "--model", file))
        losses.append(100 * (before - accuracy(fold_clips(fold), "--model", file)))
    each = ", ".join(f"{right:.0%}" for right in rights)
    row("10 instruments from 5 clips each", f"{np.mean(rights):.1%} ({each})")
    row("lessons that failed, and were kept as with --force", f"{failed} of {DRAWS * len(clips)}")
    row("lessons that were taken for devices", devices)
    each = ", ".join(f"{loss:.2f}" for loss in losses)
    row(f"points lost of ESC-50 fold {fold}'s {before:.2%}", f"{np.mean(losses):.2f} ({each})")
    return str(file)


def one_sound_each(base: str, clips: dict[str, list[Path]], fold: int, folder: Path) -> None:
    """Teaches each instrument alone, through the command."""
    make_scene(folder, fold)
    seconds = []
    for label, paths in clips.items():
        file, began = folder / f"{label}.onnx", time.perf_counter()
        run("teach", label, *paths[:EXAMPLES], "--model", base, "-o", file, "--force")
        seconds.append(time.perf_counter() - began)
        alarms = started(listen(folder / "quiet.flac", "--model", file)).count(label)
        row(f"false alarms an hour of {label}, taught alone", 2 * alarms)
    row("the whole command", f"{np.median(seconds):.1f} s, at most {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
