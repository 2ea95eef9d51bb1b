"""Muon (Jordan and others, 2024) for the shared weights, and AdamW for the rest."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ..network.layers import ConditionalLayer

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near 1."""
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """torch.optim.Muon takes only matrices, and always uses bfloat16, which many CPUs emulate."""

    MOMENTUM = 0.95

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__([{"params": list(weights)}], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
            mean.lerp_(weight.grad, 1 - self.MOMENTUM)
            update = orthogonalised(weight.grad.lerp(mean, self.MOMENTUM).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # as large as AdamW's, so one rate serves both
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.view(weight.shape), alpha=group["lr"] * size)


def optimisers(network: nn.Module, lr: float, weight_decay: float) -> list[torch.optim.Optimizer]:
    layers = [module for module in network.modules() if isinstance(module, ConditionalLayer)]
    shared = [layer.weight for layer in layers if layer.spec.shared]
    others = [one for one in network.parameters() if not any(one is weight for weight in shared)]
    groups = [
        {"params": [one for one in others if one.ndim > 1], "weight_decay": weight_decay},
        {"params": [one for one in others if one.ndim == 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, lr, betas=(0.9, 0.98), fused=True)
    return [Muon(shared, lr, weight_decay), adam]
