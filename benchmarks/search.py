"""The search methods against each other, and what they find against MFCCs on unseen clips."""

import argparse
import json
from pathlib import Path
from statistics import mean

import librosa
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mclnn.model.analytical.analysis import mutual_information
from mclnn.model.analytical.feature import text_of
from mclnn.model.analytical.fitting import fit
from mclnn.model.analytical.ledger import Trail
from mclnn.model.analytical.problem import read_material
from mclnn.model.analytical.search import Search
from mclnn.model.audio.decoder import read_audio
from mclnn.model.common import parallel
from mclnn.model.common.progress import progress_bars
from mclnn.model.data.datasets import Clip, audio_files, read_dataset
from tests.rigs.commands import listen, started

from .data import DATA, Line, accuracy
from .report import row

BUDGET = 5_000
# Each run's features, schedule, budget and methods.
RUNS = {
    "one": (1, "steady", BUDGET, ["spin", "anneal", "genetic", "random"]),
    "three": (3, "steady", BUDGET, ["spin"]),
    "three, rivals": (3, "steady", BUDGET, ["genetic", "infogain"]),
    "three, early": (3, "steady", 2_000, ["spin"]),
    "one, paper": (1, "paper", BUDGET, ["spin"]),
}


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


def measure(name: str, seed: int, run: str, folder: Path) -> Line:
    (train, test), (size, schedule, budget, methods) = split(name), RUNS[run]
    material = read_material(train, quiet := progress_bars(quiet=True))
    search = Search(budget, size, seed, schedule, quiet)
    search.run(methods, material.searched, folder / f"{name}-{seed}")

    def figures(trail: Trail) -> Line:
        fitness, model = (
            trail.scores[trail.choice].fitness,
            folder / f"{name}-{seed}" / "found.json",
        )
        model.write_text(fit(trail.choice, fitness, material).as_json())
        rooms = listen(*audio_files(DATA / "background/room/test"), "--model", model)
        best = np.maximum.accumulate([score.fitness for score in trail.scores.values()])
        return {
            "features": list(map(text_of, trail.choice)),
            "fitness": fitness,
            "climb": [(int(at) + 1, best[at]) for at in np.flatnonzero(np.diff(best, prepend=0))],
            "unseen": accuracy({clip.path: clip.label for clip in test}, "--model", model),
            "room_events": len(started(rooms)),
            "bits": mutual_information(trail.population),
        }

    return {method: figures(trail) for method, trail in search.trails.items()}


def report(name: str, results: dict[str, list[Line]]) -> None:
    row(f"{name}: MFCC means and deviations", f"{mfcc_baseline(*split(name)):.1%}")
    for run, seeds in results.items():
        rivals = results.get("one" if RUNS[run][0] == 1 else "three, rivals", [])
        goals = [one["genetic"]["climb"][-1][1] for one in rivals]
        for method in seeds[0]:
            lines = [seed[method] for seed in seeds]
            needed = [
                next((at for at, fitness in line["climb"] if fitness >= goal), "never")
                for line, goal in zip(lines, goals, strict=False)
            ]
            fitness, unseen = (mean(line[key] for line in lines) for key in ("fitness", "unseen"))
            row(f"  {run}: {method}", f"fitness {fitness:.3f}, reaches genetic's at {needed}")
            each = ", ".join(f"{line['unseen']:.0%}" for line in lines)
            events = [line["room_events"] for line in lines]
            row("", f"unseen {unseen:.1%} ({each}), events in rooms {events}")
    bits = mean(line["bits"] for seed in seeds for line in seed.values())
    row("  mutual information", f"{bits:.3f} bits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the results, so that it can resume")
    parser.add_argument("--data", nargs="+", default=["instruments", "ESC-10"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parallel.add_arguments(parser)
    given = parser.parse_args()

    def result(name: str, seed: int, run: str) -> Line:
        if not (path := given.folder / f"{name}, {seed}, {run}.json").exists():
            with parallel.workers(given.jobs, given.scheduler):
                line = measure(name, seed, run, given.folder)
            path.write_text(json.dumps(line))
        return json.loads(path.read_text())

    for name in given.data:
        report(name, {run: [result(name, seed, run) for seed in given.seeds] for run in given.runs})


if __name__ == "__main__":
    main()
