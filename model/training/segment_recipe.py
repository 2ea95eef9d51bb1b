"""The paper's training: every segment carries its clip's label, and the best epoch is kept.

RUN/last.pt  where the run stands, for resuming
RUN/best.pt  the epoch that got the most validation segments right; with none, the last
"""

import copy
from collections.abc import Iterator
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
from .cosine_adam import OPTIMISERS
from .loop import Recipe, RunState, train_until
from .resume import resumed
from .segment_batches import SegmentBatches, input_batches
from .starting_weights import STARTING_WEIGHTS


@torch.no_grad()
def clip_logits(network: Network, clips: list[Prepared], stride: int) -> Iterator[Tensor]:
    """Each clip's [segments, labels]."""
    for inputs in input_batches(network.eval(), clips):
        yield from network.segment_logits(inputs, stride)


def segment_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy of [clips, segments, labels] against one label a clip."""
    return functional.cross_entropy(logits.mT, targets[:, None].expand(-1, logits.shape[1]))


class SegmentRecipe(Recipe[tuple[Tensor, Tensor]]):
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
        self.optimiser = OPTIMISERS[self.segments.optimiser](
            self.network, self.settings.learning_rate, self.settings.weight_decay
        )
        self.optimisers = [self.optimiser.adam]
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

    def complete(self) -> Path:
        train_until(self.settings.epochs, self, self.settings.seed, self.progress)
        assert self.state.best
        self.network.load_state_dict(self.state.best)
        summary = RunState(epoch=self._best_epoch(), history=self.state.history)
        replace(self.checkpoint, training=summary).save(self.folder / "best.pt")
        return self.folder / "best.pt"

    def batches(self, random: Generator) -> Iterator[tuple[Tensor, Tensor]]:
        targets = self._targets(self.train)
        for inputs, clips in self._batches.epoch(self.settings.batch_size, random):
            yield inputs, targets[clips]

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        inputs, targets = batch
        logits = self.network.train().segment_logits(inputs, self.segments.stride)
        return segment_loss(logits, targets)

    def step(self) -> None:
        self.optimiser.step()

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
        return torch.tensor(indices, device=self.network.device)

    def _averaged(self, mean: Tensor, latest: Tensor, epochs: Tensor | int) -> Tensor:
        """The plain mean over the first epochs, and later one in which old epochs fade."""
        share = max(1 - self.segments.averaging, 1 / (int(epochs) + 1))
        return mean.lerp(latest, share) if mean.is_floating_point() else latest

    def _validation(self) -> dict[str, float]:
        logits = torch.stack(list(clip_logits(self.kept, self.valid, self.segments.stride)))
        targets, votes = self._targets(self.valid), logits.softmax(2).mean(1).argmax(1)
        return {
            "valid_loss": segment_loss(logits, targets).item(),
            "valid_accuracy": (logits.argmax(2) == targets[:, None]).float().mean().item(),
            "valid_clip_accuracy": (votes == targets).float().mean().item(),
        }
