"""The weights that the paper's training starts from. Each function changes a new network."""

import torch
from torch import nn

from ..network.network import Network
from .cosine_adam import cosines

SMALL_SCALE = 0.3


@torch.no_grad()
def small(network: Network) -> None:
    """Small, and in the first layer damped as CosineAdam damps its steps."""
    for layer in network.layers:
        layer.weight.mul_(SMALL_SCALE)
    first = network.layers[0]
    weight = first.by_frame(first.weight)
    weight.copy_(cosines(first.spec.window_frames).T @ weight)


@torch.no_grad()
def authors(network: Network) -> None:
    """What Keras 1.0.8 makes of the authors' settings."""
    for layer in network.layers:
        # For weights with three axes, its `he_normal` takes the root of their number as the fan-in.
        layer.weight.normal_(std=(2 / layer.weight.numel() ** 0.5) ** 0.5)
    for module in network.modules():
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            module.bias.zero_()
        elif isinstance(module, nn.PReLU):
            module.weight.zero_()


STARTING_WEIGHTS = {"small": small, "authors": authors}
