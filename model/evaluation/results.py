"""An experiment's figures over its splits, and the JSON file that holds them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, pstdev
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from ..common.files import RESULTS, atomic_write
from .sweeps import Experiment
from .trial import Trial

RESULTS_VERSION = 1


@dataclass(frozen=True)
class Result:
    """One experiment, with a trial for each split."""

    experiment: Experiment
    trials: list[Trial]
    checkpoint: Path  # the first split's
    mel: np.ndarray  # [frames, mels] of its first test clip

    @property
    def vote(self) -> str:
        segments = self.experiment.preset.segments
        return segments.vote if segments else "probability"

    def accuracy(self, vote: str | None = None) -> float:
        return mean(trial.accuracy(vote or self.vote) for trial in self.trials)

    @property
    def spread(self) -> float:
        """The standard deviation of the splits' accuracies."""
        return pstdev(trial.accuracy(self.vote) for trial in self.trials)

    @property
    def epoch_seconds(self) -> float:
        return mean([epoch["seconds"] for one in self.trials for epoch in one.history] or [0.0])

    @property
    def clip_seconds(self) -> float:
        return mean(trial.clip_seconds for trial in self.trials)

    def confusion(self) -> tuple[list[str], np.ndarray]:
        """Labels, and counts [true, chosen]."""
        pairs = [(clip["label"], clip[self.vote]) for trial in self.trials for clip in trial.clips]
        labels = sorted({label for pair in pairs for label in pair})
        return labels, confusion_matrix(*zip(*pairs, strict=True), labels=labels)

    def as_json(self) -> dict[str, Any]:
        experiment, (labels, confusion) = self.experiment, self.confusion()
        return {
            "name": experiment.name,
            "parameter": experiment.parameter,
            "value": experiment.value,
            "accuracy": self.accuracy(),
            "spread": self.spread,
            "vote": self.vote,
            "votes": {vote: self.accuracy(vote) for vote in ("probability", "majority")},
            "epoch_seconds": self.epoch_seconds,
            "clip_seconds": self.clip_seconds,
            "labels": labels,
            "confusion": confusion.tolist(),
            "checkpoint": str(self.checkpoint),
            "preset": experiment.preset.model_dump(),
            "splits": [{"accuracy": one.accuracy(self.vote)} | asdict(one) for one in self.trials],
        }


def write_json(results: list[Result], path: Path) -> None:
    content = {"version": RESULTS_VERSION, "experiments": [one.as_json() for one in results]}
    with atomic_write(path, RESULTS) as file:
        file.write(json.dumps(content, indent=1).encode())
