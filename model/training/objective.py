"""The loss: at every stride, which labels have sounded within the pooling window."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..network.network import Network
from ..network.sliding import after_others, sliding_max
from .scenes import Batch

BINARY_WEIGHT = 0.6
UNSURE = 0.5  # the target of a label that may or may not sound; it adds nothing to the loss


def masked_in_places(inputs: Tensor) -> Tensor:
    """Blanks one run of frames and one of features in half the examples (as SpecAugment does)."""
    for axis, widest in ((1, 0.1), (2, 0.14)):
        rows, size = len(inputs), inputs.shape[axis]
        width = torch.rand(rows, 1) * size * widest * (torch.rand(rows, 1) < 0.5)
        offset = torch.arange(size) - torch.rand(rows, 1) * (size - width)
        kept = (offset < 0) | (offset >= width)
        inputs = inputs * kept.unsqueeze(3 - axis).to(inputs)
    return inputs


def predict(network: Network, batch: Batch, *, bfloat16: bool = False) -> tuple[Tensor, Tensor]:
    """Logits and their targets, both [examples, strides, labels]."""
    embeddings, targets = embed(network, batch, bfloat16=bfloat16)
    return network.classify(embeddings), targets


def embed(network: Network, batch: Batch, *, bfloat16: bool = False) -> tuple[Tensor, Tensor]:
    """Embeddings [examples, strides, features], and the targets that go with them.

    A target is 1 for a label that has sounded, 0 for one that has not, or `UNSURE`.
    """
    device, architecture = network.device, network.architecture
    mel, heard, unsure, before, announced = (
        torch.as_tensor(array, device=device)
        for array in (batch.mel, batch.heard, batch.unsure, batch.before, batch.announced)
    )
    inputs = network.normalise(mel)[:, architecture.context_frames :]
    # As in a stream, the past of each layer is what sounded before, and not zeros.
    with_past = partial(after_others, before=before)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        hidden = network.hidden(masked_in_places(inputs) if network.training else inputs, with_past)
    targets = sliding_max(with_past(heard, batch.label_strides - 1), batch.label_strides)
    targets = torch.maximum(targets, UNSURE * unsure[:, None])
    targets[..., -1] = 1 - (targets * announced).amax(2)  # the last label is the background
    return network.embed(with_past(hidden.float(), architecture.extra_frames)), targets


def scene_targets(batch: Batch) -> Tensor:
    """[examples, labels], as `embed` gives them, but for each scene as a whole."""
    heard, unsure = torch.as_tensor(batch.heard), torch.as_tensor(batch.unsure)
    targets = torch.maximum(heard.amax(1), UNSURE * unsure)
    targets[:, -1] = 1 - (targets * torch.as_tensor(batch.announced)).amax(1)
    return targets


def loss(logits: Tensor, targets: Tensor, output: str) -> Tensor:
    sounded, sure = targets == 1, targets != UNSURE
    if output == "softmax":
        shares = sounded / sounded.sum(2, keepdim=True).clamp(min=1)
        return -(shares * logits.log_softmax(2)).sum(2).mean()
    # The binary term makes each score stand alone.
    binary = functional.binary_cross_entropy_with_logits(logits, targets, sure, reduction="none")
    # The ranking term wants each sound that is there above all that are not. It teaches faster,
    # and keeps the order right where the model cannot tell the sounds from noise. Sounds that are
    # there together do not compete in it, so a sound loses nothing by being heard through speech.
    sounds = logits[..., :-1]
    absent = sounds.masked_fill(targets[..., :-1] > 0, -1e4).logsumexp(2, keepdim=True)
    ranking = functional.softplus(absent - sounds) * sounded[..., :-1]
    return (BINARY_WEIGHT * binary.sum(2) + ranking.sum(2)).mean()
