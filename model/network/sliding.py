"""Windows along the frames of [batch, frames, features]."""

import torch
from torch import Tensor
from torch.nn import functional


def after_zeros(frames: Tensor, count: int) -> Tensor:
    return functional.pad(frames, (0, 0, count, 0))


def after_others(frames: Tensor, count: int, before: Tensor) -> Tensor:
    """Each example behind the last frames of the one that `before` names, or zeros for -1.

    Where an example has fewer than `count` frames, zeros come before them.
    """
    first = max(0, frames.shape[1] - count)
    past = frames.detach()[before, first:] * (before >= 0)[:, None, None]
    return torch.cat([after_zeros(past, count - past.shape[1]), frames], dim=1)


def sliding_max(frames: Tensor, size: int) -> Tensor:
    """The maximum of each whole window of `size` frames."""
    image = frames.unsqueeze(2).permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (size, 1), 1).permute(0, 2, 3, 1).squeeze(2)


def sliding_mean(frames: Tensor, size: int) -> Tensor:
    lag = torch.arange(frames.shape[1]) - torch.arange(frames.shape[1] - size + 1)[:, None]
    return ((lag >= 0) & (lag < size)).to(frames) / size @ frames


def flattened(frames: Tensor, size: int, stride: int = 1) -> Tensor:
    """Each window's frames side by side, the oldest first."""
    return frames.unfold(1, size, stride).transpose(2, 3).flatten(2)
