"""Tests networks on clips' frames: each experiment on each split, or one checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from rich.progress import Progress

from ..common.errors import UsageError
from ..common.pages import image
from ..common.text import printable, suggestion
from ..data.cutting import cut_out
from ..data.datasets import Clip
from ..data.selection import collection_clips
from ..presets.preset import Collection, Data, Preset
from ..training.cache import key
from ..training.checkpoint import Checkpoint
from ..training.training_set import TrainingSet
from .network_plot import first_layer
from .results import Scorecard
from .scorer import score_trials
from .splits import Split, part_to_score, splits_of, with_listed_parts
from .sweeps import Experiment
from .trial import Trial, run_trial, tested


@dataclass
class NetworkEvaluation:
    """A data set, how to split it (as mclnn-eval's flags say), and where to keep the trials."""

    data: Path
    output: Path
    folds: int | None
    repeats: int
    lists: list[Path] | None
    only: list[str]
    names: dict[str, str]  # from the data's labels to the model's
    progress: Progress
    _first_clips: dict[str, np.ndarray] = field(default_factory=dict)  # mel, for each scorecard

    def cross_validate(
        self, experiments: list[Experiment], workers: AbstractContextManager[None]
    ) -> list[Scorecard]:
        read: dict[str, tuple[TrainingSet, list[Split]]] = {}
        plans, jobs = [], {}
        for experiment in experiments:
            preset = experiment.preset
            reading = key(preset.model_dump(include={"front_end", "data", "segments"}))
            if reading not in read:
                read[reading] = self._read(preset)
            training_set, splits = read[reading]
            folders = [self._folder(training_set, preset, split) for split in splits]
            plans.append((experiment, folders))
            self._first_clips[experiment.name] = training_set.mel(splits[0].test[0], preset)
            # Sweeps that cross at one preset share its trials.
            for split, folder in zip(splits, folders, strict=True):
                jobs[folder] = (
                    experiment.name,
                    delayed(run_trial)(training_set, preset, split, folder),
                )
        with workers:
            trials = self._trials(jobs)
        return [
            _scorecard(experiment, [trials[one] for one in folders], folders[0] / "best.pt")
            for experiment, folders in plans
        ]

    def test_checkpoint(self, path: Path) -> Scorecard:
        """On the clips whose labels it knows."""
        checkpoint = Checkpoint.load(path)
        preset, names = checkpoint.preset, dict[str, str]()
        for trained_on in preset.data.collections:
            names |= trained_on.rename | (trained_on.labels or {})
        collection = Collection(rename=names | self.names, variants=1)
        clips = part_to_score(collection_clips(self.data, collection), self.only)
        if unknown := sorted({clip.label for clip in clips} - set(checkpoint.labels)):
            self._say(f"Left out, as the model lacks them: {', '.join(unknown)}")
        # Scoring needs none of the rooms and synthetic sounds that training mixed in.
        reading = preset.model_copy(update={"data": Data(synthetic_noises=1)})
        if preset.segments:
            unchanged: dict[str, list[float]] = {"pitch_shifts": [], "delays": [], "warps": []}
            reading = reading.changed({"segments": unchanged}, str(path))
        known = [clip for clip in clips if clip.label not in unknown]
        training_set, clips = self._training_set(known, collection, reading)
        self._first_clips[str(path)] = training_set.mel(clips[0], preset)
        trial = tested(
            training_set, checkpoint, Split(" ".join(self.only) or "test", [], [], clips)
        )
        return _scorecard(Experiment(str(path), preset), [trial], path)

    def network_plots(self, card: Scorecard) -> Iterator[str]:
        """The parts of the report that need the network itself."""
        assert card.training
        checkpoint = Checkpoint.load(Path(card.training.checkpoint))
        if not checkpoint.preset.network.local:
            figure = first_layer(checkpoint.network, self._first_clips[card.name])
            yield image(figure, "first layer")

    def _say(self, text: str) -> None:
        self.progress.console.print(printable(text))

    def _trials(self, jobs: dict[Path, tuple[str, Callable[[], Trial]]]) -> dict[Path, Trial]:
        task, trials = self.progress.add_task("Training and testing", total=len(jobs)), {}
        running = Parallel(return_as="generator", batch_size=1)(job for _, job in jobs.values())
        for (folder, (name, _)), trial in zip(jobs.items(), running, strict=True):
            right = np.mean([clip["probability"] == clip["label"] for clip in trial.clips])
            self._say(f"{name}, split {trial.split}: {right:.1%}")
            self.progress.advance(task)
            trials[folder] = trial
        return trials

    def _read(self, preset: Preset) -> tuple[TrainingSet, list[Split]]:
        [collection] = preset.data.collections
        collection = collection.model_copy(update={"rename": collection.rename | self.names})
        clips = collection_clips(self.data, collection)
        clips = with_listed_parts(clips, self.lists) if self.lists else clips
        self._splits(clips, preset)  # so that a wrong request fails before the clips are read
        training_set, clips = self._training_set(clips, collection, preset)
        splits = self._splits(clips, preset)
        for split in splits:
            if untaught := {one.label for one in split.test} - {one.label for one in split.train}:
                names = ", ".join(sorted(untaught))
                self._say(f"Split {split.name} tests labels that it never trains on: {names}")
        return training_set, splits

    def _training_set(
        self, clips: list[Clip], collection: Collection, preset: Preset
    ) -> tuple[TrainingSet, list[Clip]]:
        """The clips' frames, and the clips that could be read."""
        cache = self.output / "cache"
        clips = list(cut_out(clips, cache, preset.front_end.rate).values())
        every = [(clip, collection) for clip in clips]
        training_set = TrainingSet(every, self.data, preset, cache, self.progress)
        if not training_set.readable:
            raise UsageError(f"{self.data} has no readable clip with a label that can be tested")
        return training_set, [clip for clip in clips if clip in training_set.readable]

    def _splits(self, clips: list[Clip], preset: Preset) -> list[Split]:
        splits = splits_of(clips, self.folds, self.repeats, preset.training.seed)
        names = [split.name for split in splits]
        if unknown := [name for name in self.only if name not in names]:
            raise UsageError(f"there is no fold '{unknown[0]}'; {suggestion(unknown[0], names)}")
        return [split for split in splits if split.name in (self.only or names)]

    def _folder(self, training_set: TrainingSet, preset: Preset, split: Split) -> Path:
        """Named by all that decides the result, so that a change never finds a stale one."""
        name = key(preset.model_dump(), split, training_set.fingerprint)
        return self.output.resolve() / "trials" / name


def _scorecard(experiment: Experiment, trials: list[Trial], checkpoint: Path) -> Scorecard:
    preset = experiment.preset
    return score_trials(
        experiment.name,
        [asdict(trial) for trial in trials],
        parameter=experiment.parameter,
        value=experiment.value,
        vote=preset.segments.vote if preset.segments else "probability",
        checkpoint=str(checkpoint),
        preset=preset.model_dump(),
    )
