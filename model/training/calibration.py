"""Makes scores read as probabilities on clips that the network has not learned from."""

import copy
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from .checkpoint import Checkpoint
from .objective import UNSURE


def fit(logits: Tensor, targets: Tensor, output: str) -> dict[str, float]:
    """One scale and one shift for all logits (Platt, 1999); a label alone has too few clips."""
    log_scale, shift = (logits.new_zeros((), requires_grad=True) for _ in range(2))
    optimiser = torch.optim.LBFGS([log_scale, shift], line_search_fn="strong_wolfe")

    def error() -> Tensor:
        optimiser.zero_grad()
        scaled = logits * log_scale.exp() + shift
        if output == "sigmoid":
            value = functional.binary_cross_entropy_with_logits(scaled, targets, targets != UNSURE)
            value = value * logits.shape[1]
        else:
            value = functional.cross_entropy(scaled, targets / targets.sum(1, keepdim=True))
        value = value + 0.01 * (log_scale**2 + shift**2)  # a few easy clips must not run away
        value.backward()
        return value

    optimiser.step(error)
    return {"scale": log_scale.exp().item(), "shift": shift.item()}


def calibrated(checkpoint: Checkpoint, *, scale: float, shift: float) -> Checkpoint:
    """A finished copy, with the calibration folded into its last layer."""
    network = copy.deepcopy(checkpoint.network).eval()
    with torch.no_grad():
        network.output.weight.mul_(scale)
        network.output.bias.mul_(scale).add_(shift)
    return replace(checkpoint, network=network)
