"""The paper's training: every segment carries its clip's label, and the best epoch is kept.

RUN/last.pt  where the run stands, for resuming
RUN/best.pt  the epoch that got the most validation segments right; with none, the last
"""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel

from ..common.errors import UsageError
from ..network.network import Network
from ..presets.preset import Preset
from .cache import key
from .checkpoint import Checkpoint
from .clips import Prepared
from .cosine_adam import CosineAdam
from .loop import Recipe, RunState, train_until
from .optimiser import optimisers
from .resume import resumed
from .segment_batches import SegmentBatches, input_batches
from .starting_weights import STARTING_WEIGHTS

Batch = tuple[Tensor, Tensor]  # normalised frames, and each row's share of each label


@torch.no_grad()
def clip_logits(network: Network, clips: list[Prepared], stride: int) -> Iterator[Tensor]:
    """Each clip's [segments, labels]."""
    for inputs in input_batches(network.eval(), clips):
        yield from network.segment_logits(inputs, stride)


def segment_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy of [clips, segments, labels] against [clips, labels] shares."""
    return functional.cross_entropy(logits.mT, targets[..., None].expand_as(logits.mT))


def mixed(inputs: Tensor, targets: Tensor, mixing: float, random: Generator) -> Batch:
    """Each row blended with the one before it. The rows must lie in random order."""
    shares = torch.as_tensor(random.beta(mixing, mixing, (len(inputs), 1))).to(inputs)
    return inputs.lerp(inputs.roll(1, 0), shares[:, None]), targets.lerp(targets.roll(1, 0), shares)


class SegmentRecipe(Recipe[Batch]):
    """One run of the paper's training, which a folder holds so that it can be resumed."""

    def __init__(
        self,
        folder: Path,
        preset: Preset,
        train: list[Prepared],
        valid: list[Prepared],
        progress: Progress,
    ) -> None:
        assert preset.segments
        self.folder, self.progress, self.train = folder, progress, train
        self.settings, self.segments = preset.training, preset.segments
        self.labels = sorted({clip.label for clip in train})
        if len(self.labels) < 2:
            raise UsageError("this preset needs readable clips of two or more labels to train on")
        preset.events.check(self.labels)
        self.valid = [clip for clip in valid if clip.label in self.labels]
        clips = key([[(one.label, one.file.name) for one in part] for part in (train, valid)])
        stored = resumed(folder, preset, self.labels, clips, progress)
        self.checkpoint = stored or self._fresh(preset, clips)
        self.state = self.checkpoint.training
        self.network = self.checkpoint.network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.optimisers = self._optimisers()
        self.restore_optimisers()
        self.average = AveragedModel(self.network, avg_fn=self._averaged, use_buffers=True)
        self.average.n_averaged.fill_(self.state.epoch)
        # This is what is validated and kept. With no `averaging`, it equals the latest weights.
        self.kept = cast(Network, self.average.module)
        if self.state.kept:
            self.kept.load_state_dict(self.state.kept)
        self._batches = SegmentBatches(self.network, train, self.segments, folder)

    def _fresh(self, preset: Preset, clips: str) -> Checkpoint:
        torch.manual_seed(self.settings.seed)
        checkpoint = Checkpoint.untrained(preset, self.labels)
        STARTING_WEIGHTS[self.segments.starting_weights](checkpoint.network)
        if z_score := checkpoint.network.z_score:
            # Over the variants too: a pitch shift can fill a band that the clips leave empty.
            z_score.fit(input_batches(checkpoint.network, self.train, self.segments.variants))
        checkpoint.training = RunState(clips)
        return checkpoint

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        network, rate, decay = self.network, self.settings.learning_rate, self.settings.weight_decay
        match self.segments.optimiser:
            case "cosine":
                return [CosineAdam(network, rate, decay)]
            case "muon":
                return optimisers(network, rate, decay)
            case "adam":
                parameters = network.parameters()
                return [torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)]

    def complete(self) -> Path:
        train_until(self.settings.epochs, self, self.settings.seed, self.progress)
        assert self.state.best
        self.network.load_state_dict(self.state.best)
        summary = RunState(epoch=self._best_epoch(), history=self.state.history)
        replace(self.checkpoint, training=summary).save(self.folder / "best.pt")
        return self.folder / "best.pt"

    def batches(self, random: Generator) -> Iterator[Batch]:
        settings, mixing, targets = self.settings, self.segments.mixing, self._targets(self.train)
        count = self._batches.count(settings.batch_size)
        steps: Iterable[int] = range(count)
        if self.segments.falling_rate:
            steps = self.schedule(settings.learning_rate, 0, settings.epochs, count)
        drawn = self._batches.epoch(settings.batch_size, random)
        for _, (inputs, clips) in zip(steps, drawn, strict=True):
            batch = inputs, targets[clips]
            yield mixed(*batch, mixing, random) if mixing else batch

    def loss(self, batch: Batch) -> Tensor:
        inputs, targets = batch
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.settings.bfloat16):
            logits = self.network.train().segment_logits(inputs, self.segments.stride)
        return segment_loss(logits.float(), targets)

    def end_epoch(self) -> dict[str, float]:
        self.average.update_parameters(self.network)
        figures = self._validation() if self.valid else {}
        best_so_far = max(one.get("valid_accuracy", 0) for one in self.state.history)
        if figures.get("valid_accuracy", 0) >= best_so_far:
            self.state.best = copy.deepcopy(self.kept.state_dict())
        return figures

    @property
    def out_of_patience(self) -> bool:
        return self.state.epoch >= self._best_epoch() + self.segments.patience

    def save(self) -> None:
        self.state.kept = self.kept.state_dict()
        self.checkpoint.save(self.folder / "last.pt")

    def _best_epoch(self) -> int:
        """The last of those that got the most validation segments right, or 0 before any."""
        merits = [0, *(one.get("valid_accuracy", 0) for one in self.state.history)]
        return max(range(len(merits)), key=lambda epoch: (merits[epoch], epoch))

    def _targets(self, clips: list[Prepared]) -> Tensor:
        indices = [self.labels.index(clip.label) for clip in clips]
        return torch.eye(len(self.labels), device=self.network.device)[indices]

    def _averaged(self, mean: Tensor, latest: Tensor, epochs: Tensor | int) -> Tensor:
        """The plain mean over the first epochs, and later one in which old epochs fade."""
        share = max(1 - self.segments.averaging, 1 / (int(epochs) + 1))
        return mean.lerp(latest, share) if mean.is_floating_point() else latest

    def _validation(self) -> dict[str, float]:
        logits = torch.stack(list(clip_logits(self.kept, self.valid, self.segments.stride)))
        targets, votes = self._targets(self.valid), logits.softmax(2).mean(1).argmax(1)
        right = targets.argmax(1)
        return {
            "valid_loss": segment_loss(logits, targets).item(),
            "valid_accuracy": (logits.argmax(2) == right[:, None]).float().mean().item(),
            "valid_clip_accuracy": (votes == right).float().mean().item(),
        }
