"""The loss: at every stride, which labels have sounded within the pooling window."""

import torch
from torch import Tensor
from torch.nn import functional

from ..network.network import Network
from ..network.sliding import sliding_max
from .scenes import Batch

BINARY_WEIGHT = 0.5


def with_past(frames: Tensor, before: Tensor, window: int) -> Tensor:
    """Each example behind the frames of the one that `before` names, so its window is full."""
    past = frames[before, frames.shape[1] - window + 1 :] * (before >= 0)[:, None, None]
    return torch.cat([past, frames], dim=1)


def masked_in_places(inputs: Tensor) -> Tensor:
    """Blanks one run of frames and one of features in half the examples (as SpecAugment does)."""
    for axis, widest in ((1, 0.1), (2, 0.14)):
        rows, size = len(inputs), inputs.shape[axis]
        width = torch.rand(rows, 1) * size * widest * (torch.rand(rows, 1) < 0.5)
        offset = torch.arange(size) - torch.rand(rows, 1) * (size - width)
        kept = (offset < 0) | (offset >= width)
        inputs = inputs * kept.unsqueeze(3 - axis).to(inputs)
    return inputs


def predict(network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
    """Logits and their targets, both [examples, strides, labels]."""
    embeddings, targets = embed(network, batch)
    return network.classify(embeddings), targets


def embed(network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
    """Embeddings [examples, strides, features], and the targets that go with them."""
    device, architecture = network.device, network.architecture
    mel, heard, before = (
        torch.as_tensor(array, device=device) for array in (batch.mel, batch.heard, batch.before)
    )
    inputs = network.normalise(mel)[:, architecture.context_frames :]
    hidden = network.hidden(masked_in_places(inputs) if network.training else inputs)
    targets = sliding_max(with_past(heard, before, batch.label_strides), batch.label_strides)
    targets[..., -1] = (targets.sum(2) == 0).float()  # the last label is the background
    return network.embed(with_past(hidden, before, architecture.pooled_frames)), targets


def loss(logits: Tensor, targets: Tensor, output: str) -> Tensor:
    shares = targets / targets.sum(2, keepdim=True)
    if output == "softmax":
        return -(shares * logits.log_softmax(2)).sum(2).mean()
    # The binary term makes each score stand alone. The softmax term, among the sounds only,
    # teaches their ranking faster, and keeps it where the model cannot tell them from noise.
    binary = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(2)
    ranking = -(shares[..., :-1] * logits[..., :-1].log_softmax(2)).sum(2)
    return (BINARY_WEIGHT * binary + ranking).mean()
