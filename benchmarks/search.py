"""The search methods against each other, and what they find against MFCCs on unseen clips."""

import argparse
import json
import time
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple

import librosa
import numpy as np
from joblib import Parallel
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mclnn.model.analytical.analysis import mutual_information
from mclnn.model.analytical.feature import text_of
from mclnn.model.analytical.fitting import fit
from mclnn.model.analytical.ledger import POPULATION, Ledger, Trail
from mclnn.model.analytical.methods import populate
from mclnn.model.analytical.problem import read_search_clips
from mclnn.model.analytical.search import Search
from mclnn.model.audio.decoder import read_audio
from mclnn.model.common.progress import progress_bars
from mclnn.model.data.datasets import Clip, audio_files, read_dataset
from tests.rigs.commands import listen, started

from .data import DATA, Line, accuracy
from .report import row

SEEDS = [0, 1, 2]
BUDGET = 5_000  # the paper's annealing needs under 3,500 for a feature, and about 5,000 for a set
SET_SIZE = 3
METHODS = {
    "spin": ("spin", "steady"),
    "genetic": ("genetic", "steady"),
    "spin-paper": ("spin", "paper"),
    "anneal": ("anneal", "steady"),
    "infogain": ("infogain", "steady"),
    "random": ("random", "steady"),
}


class Run(NamedTuple):
    """One row of the table."""

    features: int
    method: str  # one of METHODS
    budget: int


def split(name: str) -> tuple[list[Clip], list[Clip]]:
    """To search on, and unseen: every third instrument clip, and ESC-10's folds 4 and 5."""
    clips = read_dataset(DATA / name)
    unseen = (
        clips[2::3] if name == "instruments" else [one for one in clips if one.fold in ("4", "5")]
    )
    return [clip for clip in clips if clip not in unseen], unseen


def mfcc_baseline(train: list[Clip], test: list[Clip]) -> float:
    def values(clips: list[Clip]) -> list[np.ndarray]:
        frames = (librosa.feature.mfcc(y=read_audio(one.path, 22_050)) for one in clips)
        return [np.r_[one.mean(1), one.std(1)] for one in frames]

    svm = make_pipeline(StandardScaler(), SVC(C=10))
    svm.fit(values(train), [clip.label for clip in train])
    return svm.score(values(test), [clip.label for clip in test])


def measure(name: str, seed: int, run: Run, folder: Path) -> Line:
    train, test = split(name)
    search_clips = read_search_clips(train, quiet := progress_bars(quiet=True))
    method, schedule = METHODS[run.method]
    # The random features that every method begins with, so that none is timed for them.
    with Parallel(return_as="generator") as alone:
        ledger = Ledger(search_clips.searched.store(folder), alone)
        populate(Trail(ledger, run.budget, 1, lambda *_: None), Random(seed))
        ledger.save()
    search, began = Search(run.budget, run.features, seed, schedule, quiet), time.process_time()
    search.run([method], search_clips.searched, folder)
    seconds = time.process_time() - began
    trail, model = search.trails[method], folder / "found.json"
    fitness = trail.scores[trail.choice].fitness
    model.write_text(fit(trail.choice, fitness, search_clips).as_json())
    rooms = listen(*audio_files(DATA / "background/room/test"), "--model", model)
    best = np.maximum.accumulate([score.fitness for score in trail.scores.values()])
    return {
        "features": list(map(text_of, trail.choice)),
        "fitness": fitness,
        "seconds": seconds,
        "climb": [(int(at) + 1, best[at]) for at in np.flatnonzero(np.diff(best, prepend=0))],
        "unseen": accuracy({clip.path: clip.label for clip in test}, "--model", model),
        "room_events": len(started(rooms)),
        "bits": mutual_information(trail.population),
    }


def needed(lines: list[Line], rivals: list[Line]) -> list[int | str]:
    """For each seed, the evaluations after which a run was as fit as its rival ever got."""
    return [
        next((at for at, fitness in line["climb"] if fitness >= rival["climb"][-1][1]), "never")
        for line, rival in zip(lines, rivals, strict=True)
    ]


def report(results: dict[Run, list[Line]]) -> None:
    genetic = next((lines for run, lines in results.items() if run.method == "genetic"), None)
    for run, lines in results.items():
        fitness, unseen, seconds, bits = (
            mean(line[key] for line in lines) for key in ("fitness", "unseen", "seconds", "bits")
        )
        each = ", ".join(f"{line['fitness']:.3f} and {line['unseen']:.0%}" for line in lines)
        row(
            f"  {run.features}: {run.method}",
            f"fitness {fitness:.3f}, unseen {unseen:.1%} ({each})",
        )
        if run.features == SET_SIZE:  # later runs reuse evaluations, so their times mean nothing
            row("", f"{seconds:.0f} s of CPU after the random features")
        if genetic and lines is not genetic:
            row("", f"reaches genetic's best at {needed(lines, genetic)}")
            row("", f"genetic reaches its best at {needed(genetic, lines)}")
        row("", f"events in rooms {[line['room_events'] for line in lines]}")
    row("  mutual information", f"{bits:.3f} bits")


def draw_climbs(axes: Axes, results: dict[Run, list[Line]]) -> None:
    """A line for each seed."""
    for number, (run, lines) in enumerate(results.items()):
        for line in lines:
            evaluations, fitness = zip(*line["climb"], strict=True)
            steps = [*evaluations, run.budget], [*fitness, fitness[-1]]
            [drawn] = axes.step(*steps, f"C{number}", where="post", linewidth=1)
        drawn.set_label(run.method)
    axes.set(xlim=(POPULATION, run.budget), ylim=(0.6, 0.9))
    axes.set(title=f"Features: {run.features}", xlabel="evaluations", ylabel="best fitness")
    axes.legend(loc="lower right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the results, so that it can resume")
    parser.add_argument("--data", choices=["instruments", "ESC-10"], default="instruments")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["spin", "genetic"])
    parser.add_argument("--budget", type=int, default=BUDGET)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, help="each can run apart")
    given = parser.parse_args()

    def result(seed: int, run: Run) -> Line:
        folder = given.folder / f"{given.data}-{seed}"
        if not (path := folder / f"{run.features}-{run.method}-{run.budget}.json").exists():
            line = measure(given.data, seed, run, folder)
            path.write_text(json.dumps(line))
        return json.loads(path.read_text())

    row("MFCC means and deviations", f"{mfcc_baseline(*split(given.data)):.1%}")
    figure = Figure((10, 4), layout="constrained")
    for axes, features in zip(figure.subplots(1, 2, sharey=True), (SET_SIZE, 1), strict=True):
        runs = [Run(features, method, given.budget) for method in given.methods]
        results = {run: [result(seed, run) for seed in given.seeds] for run in runs}
        report(results)
        draw_climbs(axes, results)
    figure.savefig(given.folder / f"{given.data}.png")


if __name__ == "__main__":
    main()
