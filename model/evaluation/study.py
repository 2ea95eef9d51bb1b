"""Runs every experiment on every split."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed
from rich.progress import Progress

from ..common.errors import UsageError
from ..common.text import printable, suggestion
from ..data.datasets import Clip
from ..data.selection import collection_clips
from ..presets.preset import Preset
from ..training.cache import key
from ..training.material import Material
from .results import Result
from .splits import Split, splits_of, with_listed_parts
from .sweeps import Experiment
from .trial import Trial, run_trial


@dataclass
class Study:
    """A data set, how to split it (as mclnn-eval's flags say), and where to keep the trials."""

    data: Path
    output: Path
    folds: int | None
    repeats: int
    lists: list[Path] | None
    only: list[str]
    progress: Progress

    def run(
        self, experiments: list[Experiment], workers: AbstractContextManager[None]
    ) -> list[Result]:
        read: dict[str, tuple[Material, list[Split]]] = {}
        plans, jobs = [], {}
        for experiment in experiments:
            preset = experiment.preset
            reading = key(preset.model_dump(include={"front_end", "data", "segments"}))
            if reading not in read:
                read[reading] = self._read(preset)
            material, splits = read[reading]
            folders = [self._folder(material, preset, split) for split in splits]
            plans.append((experiment, folders, material.mel(splits[0].test[0], preset)))
            # Sweeps that cross at one preset share its trials.
            for split, folder in zip(splits, folders, strict=True):
                jobs[folder] = experiment.name, delayed(run_trial)(material, preset, split, folder)
        with workers:
            trials = self._trials(jobs)
        return [
            Result(experiment, [trials[one] for one in folders], folders[0] / "best.pt", mel)
            for experiment, folders, mel in plans
        ]

    def _trials(self, jobs: dict[Path, tuple[str, Callable[[], Trial]]]) -> dict[Path, Trial]:
        task, trials = self.progress.add_task("Training and testing", total=len(jobs)), {}
        running = Parallel(return_as="generator", batch_size=1)(job for _, job in jobs.values())
        for (folder, (name, _)), trial in zip(jobs.items(), running, strict=True):
            right = trial.accuracy("probability")
            self.progress.console.print(printable(f"{name}, split {trial.split}: {right:.1%}"))
            self.progress.advance(task)
            trials[folder] = trial
        return trials

    def _read(self, preset: Preset) -> tuple[Material, list[Split]]:
        [collection] = preset.data.collections
        clips = collection_clips(self.data, collection)
        clips = with_listed_parts(clips, self.lists) if self.lists else clips
        self._splits(clips, preset)  # so that a wrong request fails before the clips are read
        every = [(clip, collection) for clip in clips]
        material = Material(every, self.data, preset, self.output / "cache", self.progress)
        if not material.readable:
            raise UsageError(f"none of the clips of {self.data} can be read")
        splits = self._splits([one for one in clips if one in material.readable], preset)
        for split in splits:
            if untaught := {one.label for one in split.test} - {one.label for one in split.train}:
                names = ", ".join(sorted(untaught))
                warning = f"Split {split.name} tests labels that it never trains on: {names}"
                self.progress.console.print(printable(warning))
        return material, splits

    def _splits(self, clips: list[Clip], preset: Preset) -> list[Split]:
        splits = splits_of(clips, self.folds, self.repeats, preset.training.seed)
        names = [split.name for split in splits]
        if unknown := [name for name in self.only if name not in names]:
            raise UsageError(f"there is no fold '{unknown[0]}'; {suggestion(unknown[0], names)}")
        return [split for split in splits if split.name in (self.only or names)]

    def _folder(self, material: Material, preset: Preset, split: Split) -> Path:
        """Named by all that decides the result, so that a change never finds a stale one."""
        name = key(preset.model_dump(), split, material.fingerprint)
        return self.output.resolve() / "trials" / name
