"""AdamW that steps along the cosines of the first layer's window, and not frame by frame.

Neighbouring mel frames are so alike that plain Adam moves all of a window's weights together, and
is slow to learn how a sound changes. Here each cosine has its own step size, and the slowest are
damped. Later layers take plain steps: treated the same way, they learn dropout's noise.
"""

import math

import torch
from torch import Tensor, nn

from ..network.network import Network

DAMPED_COSINES = 8


def cosines(frames: int) -> Tensor:
    """The DCT-II matrix, [cosines, frames], with its first rows damped."""
    order = torch.arange(frames)
    waves = torch.cos(math.pi * order[:, None] * (order + 0.5) / frames)
    gains = ((order + 1) / min(DAMPED_COSINES, frames)).clamp(max=1)
    return nn.functional.normalize(waves) * gains[:, None]


class CosineAdam(torch.optim.AdamW):
    """The optimiser of the paper's quick presets."""

    def __init__(self, network: Network, lr: float, weight_decay: float) -> None:
        first = self._first = network.layers[0]
        self._weight = first.by_frame(first.weight.detach())
        basis = cosines(first.spec.window_frames).to(self._weight)
        self._basis = basis.expand(len(self._weight), -1, -1)
        # Adam moves this from zero at every step, and the weights then follow it.
        self._move = torch.zeros_like(self._weight)
        others = [one for one in network.parameters() if one is not first.weight]
        super().__init__([self._move, *others], lr, weight_decay=weight_decay, fused=True)

    def step(self) -> None:  # type: ignore[override]
        first, [group] = self._first, self.param_groups
        assert first.weight.grad is not None
        self._move.zero_().grad = self._basis.bmm(first.by_frame(first.weight.grad))
        first.weight.grad = None  # zero_grad() does not reach it
        super().step()
        kept_share = 1 - group["lr"] * group["weight_decay"]
        self._weight.baddbmm_(self._basis.mT, self._move, beta=kept_share)
