"""Eq. 4's sum over a long window, as products along a Fourier transform of time.

Nodes are taken in groups of neighbours, and a group multiplies only the features that it sees.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

GROUP_NODES = 16
MIN_WINDOW_FRAMES = 9  # below this, the plain sum is faster


def _groups(mask: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each group's nodes [groups, nodes] and features [groups, features], padded to one size."""
    features, nodes = mask.shape
    begins = mask & ~np.roll(mask, 1, axis=0)  # a band may wrap round the last feature
    order = np.lexsort((mask.sum(axis=0), begins.argmax(axis=0)))
    members = np.pad(order, (0, -nodes % GROUP_NODES), "edge").reshape(-1, GROUP_NODES)
    seen = mask[:, members].any(axis=2).T
    width = seen.sum(axis=1).max()
    if width > features / 2:
        return np.arange(nodes)[None], np.arange(features)[None]
    return members, np.argsort(~seen, axis=1, kind="stable")[:, :width]


class FourierSum(nn.Module):
    """Overlap-save, in blocks of about two windows. So short a transform is a plain product."""

    rows: Tensor
    cells: Tensor
    kept: Tensor
    places: Tensor
    of_frames: Tensor
    of_weights: Tensor
    inverse: Tensor

    def __init__(self, mask: NDArray[np.bool_], window_frames: int) -> None:
        super().__init__()
        self.window, self.block = window_frames, 2 * window_frames + 1
        self.fresh = self.block - window_frames + 1  # the whole windows in a block
        members, features = _groups(mask)
        cells = features[:, :, None] * mask.shape[1] + members[:, None]
        bins = np.arange(window_frames + 1)
        angles = 2 * np.pi * np.outer(bins, np.arange(self.block)) / self.block
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=1)  # [bins, 2, frames]
        # Every bin but the first also stands for its mirror image.
        inverse = waves[:, :, : self.fresh] * np.where(bins, 2, 1)[:, None, None] / self.block
        rows = np.arange(waves[..., 0].size * len(mask)).reshape(len(bins), 2, len(mask))
        tables = {
            "rows": rows[:, :, features].transpose(2, 0, 3, 1).ravel(),  # by group, bin and feature
            "cells": cells,
            "kept": mask.ravel()[cells].astype(np.float32),
            "places": np.unique(members, return_index=True)[1],
            "of_frames": waves.reshape(-1, self.block).astype(np.float32),
            "of_weights": waves[:, :, :window_frames].swapaxes(0, 1).astype(np.float32),
            # What the weights' cosines and sines each add to an output frame.
            "inverse": np.stack([inverse, inverse[:, ::-1] * [[-1], [1]]])
            .reshape(2, -1, self.fresh)
            .swapaxes(1, 2)
            .astype(np.float32),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table.copy()), persistent=False)

    def forward(self, frames: Tensor, weight: Tensor) -> Tensor:
        """[batch, frames, features] and W [2n + 1, features, nodes] to [batch, windows, nodes]."""
        groups, width, nodes = self.cells.shape
        batch, count = len(frames), frames.shape[1] - self.window + 1
        blocks = math.ceil(count / self.fresh)
        padded = functional.pad(frames, (0, 0, 0, blocks * self.fresh - count))
        cut = padded.unfold(1, self.block, self.fresh).permute(3, 2, 0, 1)
        spectra = (self.of_frames @ cut.flatten(1)).view(-1, batch * blocks)
        # [groups * bins, 2 * batch * blocks, width]. Whole rows are the fastest to gather.
        spectra = spectra.index_select(0, self.rows).view(-1, width, 2 * batch * blocks).mT
        if groups > 1:
            weight = weight.flatten(1).index_select(1, self.cells.flatten())
        weight = (weight.reshape(self.window, groups, -1) * self.kept.flatten(1)).transpose(0, 1)
        sums = []
        for basis, inverse in zip(self.of_weights, self.inverse, strict=True):
            gains = basis.expand(groups, -1, -1).bmm(weight).view(-1, width, nodes)
            products = spectra.bmm(gains).view(groups, -1, batch * blocks * nodes)
            sums.append(inverse.expand(groups, -1, -1).bmm(products))
        summed = (sums[0] + sums[1]).view(groups, self.fresh, batch, blocks, nodes)
        summed = summed.permute(2, 3, 1, 0, 4).reshape(batch, -1, groups * nodes)[:, :count]
        return summed.index_select(2, self.places) if groups > 1 else summed
