"""An experiment's figures over its splits, and the JSON file that holds them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, pstdev
from typing import Any

import numpy as np

from ..common.files import atomic_write
from .sweeps import Experiment
from .trial import Trial

RESULTS_VERSION = 1


@dataclass(frozen=True)
class Result:
    experiment: Experiment
    trials: list[Trial]
    checkpoint: Path  # the first split's
    mel: np.ndarray  # its first test clip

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
        labels, indices = np.unique(pairs, return_inverse=True)
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, tuple(indices.reshape(-1, 2).T), 1)
        return labels.tolist(), counts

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
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=1).encode())
