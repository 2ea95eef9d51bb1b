"""How well a model hears, measured through mclnn-listen with the default settings.

It needs the data and the tools in ../shared, beside the checkout.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from mclnn.export.modelfile import load_model, model_path
from mclnn.model.audio.decoder import read_audio
from mclnn.model.data.datasets import read_dataset
from mclnn.model.presets.preset import load_preset
from mclnn.stream.settings.rules import UNKNOWN_SOUND
from tests.rigs.commands import listen, matching, started
from tests.rigs.cost import multiply_adds
from tests.rigs.sounds import RATE, save

from . import home
from .data import DATA, Line, accuracy, fold_clips, hear_scene, make_scene, shared_tool
from .report import row

HASTE = {"no confirming": "confirm_seconds = 0", "haste": "confirm_seconds = 0\nthreshold = 0.3"}
PAIRS = 400
scene = shared_tool("scene")


def scenes(folder: Path, fold: int, options: list[object]) -> None:
    make_scene(folder, fold)
    # scene.py takes `unknown_sound` for a wrong label, though it claims nothing.
    heard = hear_scene(folder, *options)
    row("scene, with unknown_sound counted as wrong", scene.score(folder))
    row("announced in the quiet half hour", dict(Counter(started(heard["quiet"]))))
    options = [*options, "--ignore", UNKNOWN_SOUND]
    for name, rules in HASTE.items():
        (folder / "haste.toml").write_text(f"[rules]\n{rules}\n")
        hear_scene(folder, *options, "--config", folder / "haste.toml")
        row(f"scene, with {name}", scene.score(folder))
    hear_scene(folder, *options)
    row("scene", scene.score(folder))
    truths, reports = (
        json.loads((folder / "truth.json").read_text()),
        scene.alarms(folder / "events.jsonl"),
    )
    for label in sorted({truth[0] for truth in truths} | {report[0] for report in reports}):
        own = [[one for one in group if one[0] == label] for group in (truths, reports)]
        figures = scene.figures(*own, 0) if own[0] else {"precision": 0, "recall": float("nan")}
        row(f"  {label}", f"precision {figures['precision']:.2f}, recall {figures['recall']:.2f}")
    calibration(listen(folder / "events.flac", "--scores", *options), truths)


def calibration(lines: list[Line], truths: list[tuple[str, float, float]]) -> None:
    """Is the best label, 1 s into each sound and at its end, right as often as it says?"""
    decisions = matching(lines, type="scores")
    times, pairs = [line["time"] for line in decisions], []
    for label, onset, offset in truths:
        for index in np.searchsorted(times, [onset + 1, offset]):
            scores = decisions[index]["scores"] | {"background": 0}
            best = max(scores, key=scores.__getitem__)
            pairs.append((scores[best], best == label))
    said, right = np.array(pairs).T
    for low, high in ((0, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)):
        inside = (low <= said) & (said < high)
        figure = f"mean {said[inside].mean():.2f}, right {right[inside].mean():.2f}"
        row(f"best scores from {low} ({inside.sum()} of them)", figure)


def clips(folder: Path, fold: int, options: list[object]) -> None:
    originals = fold_clips(fold)

    def changed(write: Callable[[Path, np.ndarray], None]) -> str:
        for path in originals:
            write(folder / f"{path.stem}.wav", read_audio(path, RATE))
        copies = {folder / f"{path.stem}.wav": label for path, label in originals.items()}
        return f"{accuracy(copies, *options):.2%}"

    def g711(path: Path, samples: np.ndarray) -> None:
        soundfile.write(path, soxr.resample(samples, RATE, 8_000).clip(-1, 1), 8_000, "ULAW")

    summaries, labels = (
        matching(listen(*originals, *options), type="summary"),
        {*originals.values()},
    )
    truths = np.array([originals[Path(line["source"])] for line in summaries])
    among_50 = [max(labels, key=line["scores"].__getitem__) for line in summaries]
    row(f"ESC-50 fold {fold}, among its 50 labels", f"{np.mean(truths == among_50):.2%}")
    row("among all labels", f"{np.mean(truths == [line['label'] for line in summaries]):.2%}")
    row("40 dB quieter, as floats", changed(lambda path, x: save(path, x / 100, subtype="FLOAT")))
    row("through 8 kHz G.711", changed(g711))


def papers_network(folder: Path, fold: int, _: list[object]) -> None:
    """The shipped model "esc10", on ESC-10's own 44.1 kHz clips."""
    names = load_preset("esc10-model").data.collections[0].labels or {}
    originals = [clip for clip in read_dataset(DATA / "ESC-10") if clip.fold == str(fold)]
    for gain in (1, 0.01):
        copies = {
            save(folder / f"{n}.wav", gain * read_audio(one.path, 44_100), 44_100, "FLOAT"): names[
                one.label
            ]
            for n, one in enumerate(originals)
        }
        row(
            f"esc10 on its fold {fold}, at gain {gain}",
            f"{accuracy(copies, '--model', 'esc10'):.2%}",
        )


def pairs(folder: Path, fold: int, options: list[object]) -> None:
    """Two clips of different labels, begun together, their loudest 100 ms at one level."""
    labels, random, mixes = fold_clips(fold), np.random.default_rng(0), {}
    while len(mixes) < PAIRS:
        two = [list(labels)[index] for index in random.choice(len(labels), 2)]
        if len(both := {labels[path] for path in two}) == 2:
            sounds = [np.resize(read_audio(path, RATE), 5 * RATE) for path in two]
            mix = sum(0.05 * sound / scene.loudest_rms(sound) for sound in sounds)
            mixes[str(save(folder / f"pair{len(mixes)}.wav", mix, subtype="FLOAT"))] = both
    lines = listen(*mixes, *options)
    events = [both <= set(started(lines, source=name)) for name, both in mixes.items()]
    ranked = []
    for line in matching(lines, type="summary"):
        scores = line["scores"] | {"background": 0}
        ranked.append(set(sorted(scores, key=scores.__getitem__)[-2:]) == mixes[line["source"]])
    row("pairs in which both sounds are announced", f"{np.mean(events):.1%}")
    row("pairs in which they are the summary's best two", f"{np.mean(ranked):.1%}")


MEASURES = {
    "alerts": home.alerts,
    "scene": scenes,
    "clips": clips,
    "pairs": pairs,
    "privacy": home.privacy,
    "faults": home.faults,
    "esc10": papers_network,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fold", type=int, choices=[4, 5], default=5, help="4 is for choosing")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    row("file", f"{model_path(arguments.model).stat().st_size / 1e6:.2f} MB")
    rate = multiply_adds(model) / model.description.stride_seconds
    row("multiply-adds a second", f"{rate / 1e6:.1f} M")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            MEASURES[name](Path(folder), arguments.fold, ["--model", arguments.model])


if __name__ == "__main__":
    main()
