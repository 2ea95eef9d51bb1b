"""The CPU time of an ESC-10 training epoch, against dense training segment by segment."""

import time
from collections.abc import Callable

import torch

from mclnn.model.network.network import Network
from mclnn.model.presets.preset import load_preset
from mclnn.model.training.checkpoint import Checkpoint
from mclnn.model.training.cosine_adam import CosineAdam
from mclnn.model.training.segment_recipe import segment_loss
from tests.model.dense import dense_segment_logits

from .report import machine, row

CLIPS = 240  # three folds
PRESET = load_preset("esc10")


def epoch_seconds(logits: Callable[[Network, torch.Tensor], torch.Tensor], batches: int) -> float:
    """From `batches` whole steps on random inputs, after one to warm up."""
    network = Checkpoint.untrained(PRESET, list("0123456789")).network.train()
    optimiser = CosineAdam(network, PRESET.training.learning_rate, 0)
    size = PRESET.training.batch_size
    inputs, targets = torch.randn(size, 200, 120), torch.eye(10)[torch.arange(size) % 10]
    times = []
    for _ in range(batches + 1):
        times.append(time.process_time())
        segment_loss(logits(network, inputs), targets).backward()
        optimiser.step()
        optimiser.zero_grad()
    return (time.process_time() - times[1]) / batches * CLIPS / size


def main() -> None:
    machine()
    dense, ours = epoch_seconds(dense_segment_logits, 2), epoch_seconds(Network.segment_logits, 40)
    row("dense, segment by segment", f"{dense:.0f} s")
    row("mclnn", f"{ours:.1f} s, {dense / ours:.0f} times faster")


if __name__ == "__main__":
    main()
