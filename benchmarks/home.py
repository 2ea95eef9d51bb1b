"""How well a model hears alerts in a lived-in home. `benchmarks.hearing` runs these."""

import json
from pathlib import Path

import numpy as np

from mclnn.model.audio import synthetic
from tests.rigs.commands import listen, matching, started
from tests.rigs.sounds import RATE, save

from .data import shared_tool, split_of
from .report import row

FAULTS, FAULT_SECONDS = 60, 20
scene, home = shared_tool("scene"), shared_tool("home")


def alerts(folder: Path, fold: int, options: list[object]) -> None:
    """The figures of `home.py`, and each alert's own."""
    split = split_of(fold)
    home.make(folder, home.shared_clips(split), scene.Room(split, 0))
    truths = json.loads((folder / "truth.json").read_text())
    lines = listen(*(folder / f"{name}.flac" for name in truths), *options)
    (folder / "heard.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    reports = home.announced(folder / "heard.jsonl")
    scored = home.score(truths, reports)
    for name in ("alone", "talk"):
        del scored[name]["recall_of"]
        row(f"home, {name}", scored[name])
    row("home, a busy hour", scored["everyday"])
    ends = [one for one in matching(lines, type="end") if Path(one["source"]).stem == "alone"]
    left = [
        any(one["time"] - one["duration"] <= offset and onset <= one["time"] for one in ends)
        for _, onset, offset in truths["alone"]
    ]
    row("sounds alone that leave some event", f"{np.mean(left):.1%}")
    for label in home.ALERTS:
        cells = []
        for name in ("alone", "talk"):
            own = [[one for one in group[name] if one[0] == label] for group in (truths, reports)]
            figures = scene.figures(*own, 0)
            cells.append(f"{name} P {figures['precision']:.2f} R {figures['recall']:.2f}")
        false = sum(report[0] == label for report in reports["everyday"])
        count = sum(truth[0] == label for truth in truths["alone"])
        row(f"  {label} ({count} sounds)", f"{', '.join(cells)}, {false} false")


def privacy(folder: Path, fold: int, options: list[object]) -> None:
    """How often a clip is kept though there is speech under its sound, and the reverse."""
    split = split_of(fold)
    clips = home.shared_clips(split)
    sounds = [(label, samples) for label in home.ALERTS for samples in clips[label]]
    speech = dict.fromkeys(("speech", "music"), clips["speech"])
    for name, talk in (("with speech under it", speech), ("with no speech", None)):
        samples, _ = home.stage(sounds, scene.Room(split, 0), talk)
        recording = save(folder / "sounds.flac", samples.clip(-1, 1))
        ends = matching(listen(recording, "--clips", folder / "clips", *options), type="end")
        kept = ["clip" in end for end in ends if end["label"] in home.ALERTS]
        row(f"clips kept of an alert {name}", f"{sum(kept)} of {len(kept)}")


def faults(folder: Path, fold: int, options: list[object]) -> None:
    """Synthetic faults of the kinds that training met, from seeds that it did not."""
    paths = []
    for number in range(FAULTS):
        random = np.random.default_rng([fold, number])
        fault = synthetic.SOUNDS["microphone_fault"](random, FAULT_SECONDS * RATE, RATE)
        paths.append(save(folder / f"{number}.wav", 0.3 * fault / np.abs(fault).max()))
    heard = started(listen(*paths, *options))
    row(f"announced in {FAULTS} microphone faults of {FAULT_SECONDS} s", sorted(heard))
