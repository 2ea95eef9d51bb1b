"""One preset, trained and tested on one split. A finished trial is kept, and never run again."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from ..common.files import atomic_write
from ..common.progress import progress_bars
from ..network.architecture import BACKGROUND
from ..presets.preset import Preset
from ..training.checkpoint import Checkpoint
from ..training.training_set import TrainingSet
from .splits import Split


@dataclass(frozen=True)
class Trial:
    """How one trained network did on the test clips of one split."""

    split: str
    clips: list[dict[str, str]]  # file, label, and what each of the two votes chose
    history: list[dict[str, float]]
    kept_epoch: int
    weights: int
    clip_seconds: float  # CPU time to score a test clip from its mel frames


def votes(scores: torch.Tensor, labels: list[str]) -> dict[str, str]:
    """Eq. 7 on a clip's [segments, labels]. The probabilities settle a tied majority."""
    mean, counts = scores.mean(0), scores.argmax(1).bincount(minlength=len(labels))
    return {"probability": labels[mean.argmax()], "majority": labels[(counts + mean).argmax()]}


def tested(training_set: TrainingSet, checkpoint: Checkpoint, split: Split) -> Trial:
    labels = checkpoint.labels
    if not checkpoint.preset.segments and all(one.label != BACKGROUND for one in split.test):
        labels = labels[:-1]  # training adds a last label, `background`, which no clip has
    began = time.process_time()
    clips = [
        {"file": str(clip.path), "label": clip.label} | votes(scores[:, : len(labels)], labels)
        for clip, scores in zip(
            split.test, training_set.scores(checkpoint, split.test), strict=True
        )
    ]
    return Trial(
        split.name,
        clips,
        checkpoint.training.history,
        checkpoint.training.epoch,
        sum(weights.numel() for weights in checkpoint.network.parameters()),
        (time.process_time() - began) / len(clips),
    )


def run_trial(training_set: TrainingSet, preset: Preset, split: Split, folder: Path) -> Trial:
    result = folder / "trial.json"
    if result.exists():
        return Trial(**json.loads(result.read_bytes()))
    best = training_set.train(preset, split.train, split.valid, folder, progress_bars(quiet=True))
    trial = tested(training_set, Checkpoint.load(best), split)
    with atomic_write(result) as file:
        file.write(json.dumps(asdict(trial)).encode())
    (folder / "last.pt").unlink()
    return trial
