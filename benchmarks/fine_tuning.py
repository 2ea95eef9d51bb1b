"""What `mclnn-train --from` learns of ten instruments, and what it keeps, as mclnn-listen hears."""

import argparse
import tempfile
import time
from pathlib import Path

from tests.rigs.commands import listen, matching, run

from .data import DATA, accuracy, fold_clips
from .report import machine, row

# Each instrument's clips to train on and to test, by name. Choosing never touches the last 10.
SPLITS = {4: (slice(14), slice(14, 20)), 5: (slice(20), slice(20, 30))}


def trained(data: Path, folder: Path, *options: object) -> Path:
    """Trains and exports a model, and reports how long the training took."""
    began = time.perf_counter()
    run("train", data, "-o", folder, *options)
    row(f"{folder.name}: training", f"{time.perf_counter() - began:.0f} s")
    run("export", folder / "best.pt", "-o", folder / "model.onnx")
    return folder / "model.onnx"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fold", type=int, choices=SPLITS, default=5, help="4 is for choosing")
    parser.add_argument("--quick", action="store_true", help="leave out training from scratch")
    arguments = parser.parse_args()
    training, testing = SPLITS[arguments.fold]
    clips = {one.name: sorted(one.iterdir()) for one in (DATA / "instruments").iterdir()}
    tests = {path: label for label, paths in clips.items() for path in paths[testing]}
    unrelated = fold_clips(arguments.fold)
    ways = {"fine-tuned": ["--from", "default"]} | ({} if arguments.quick else {"scratch": []})
    machine()
    row("default: ESC-50 clips right", f"{accuracy(unrelated):.2%}")
    with tempfile.TemporaryDirectory() as name:
        data = Path(name, "data")
        for label, paths in clips.items():
            (data / label).mkdir(parents=True)
            for path in paths[training]:
                (data / label / path.name).symlink_to(path.resolve())
        for way, options in ways.items():
            model = trained(data, Path(name, way), *options)
            row(f"{way}: instruments right", f"{accuracy(tests, '--model', model):.0%}")
            starts = matching(listen(*unrelated, "--model", model), type="start")
            raised = {line["source"] for line in starts if line["label"] in clips}
            row(f"{way}: ESC-50 clips that raise one", f"{len(raised) / len(unrelated):.1%}")
            row(f"{way}: ESC-50 clips right", f"{accuracy(unrelated, '--model', model):.2%}")


if __name__ == "__main__":
    main()
