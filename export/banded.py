"""A masked layer as a few small dense products, so that the mask's zeros cost nothing."""

import numpy as np
from numpy.typing import NDArray

from .graph import END, Builder

Mask = NDArray[np.bool_]  # [features, nodes]
Nodes = NDArray[np.intp]  # their indices

PRODUCT_OVERHEAD = 20_000  # what one more product costs to start, in multiply-adds
VECTOR_NODES = 16  # a product computes this many nodes at once, even if fewer are wanted
FEW_TAPS = 5  # a window of more frames is gathered faster than it is sliced


def node_groups(mask: Mask, window_frames: int) -> list[Nodes]:
    """The cheapest split of the nodes, taken in the order of where their bands begin."""
    begins = mask & ~np.roll(mask, 1, axis=0)  # a band may wrap round the last feature
    order = np.lexsort((mask.sum(axis=0), begins.argmax(axis=0)))
    best = np.zeros(len(order) + 1)
    first = np.zeros(len(order) + 1, int)
    for end in range(1, len(order) + 1):
        features = np.logical_or.accumulate(mask[:, order[:end][::-1]], axis=1).sum(axis=0)[::-1]
        vectors = np.ceil((end - np.arange(end)) / VECTOR_NODES)
        costs = best[:end] + PRODUCT_OVERHEAD + features * window_frames * vectors * VECTOR_NODES
        first[end], best[end] = costs.argmin(), costs.min()
    groups, end = [], len(order)
    while end:
        groups.append(order[first[end] : end])
        end = first[end]
    return groups[::-1]


def windows_of(builder: Builder, frames: str, size: int, stride: int) -> str:
    """Every `stride`th window of `size` frames, as [sources, strides, size, features]."""
    op = builder.op
    if size <= FEW_TAPS:
        rows = op("Unsqueeze", frames, [2])
        taps = [builder.slice(rows, 1, u, u + 1 - size or END, stride) for u in range(size)]
        return builder.concat(taps, 2)
    # At a fixed size, as on CUDA, all but the Gather is folded into a constant.
    count = op("Sub", op("Squeeze", op("Shape", frames, start=1, end=2)), size - 1)
    firsts = op("Unsqueeze", op("Range", 0, count, stride), [1])
    return op("Gather", frames, op("Add", firsts, np.arange(size)), axis=1)


def masked_sum(
    builder: Builder, frames: str, weights: np.ndarray, mask: Mask, stride: int
) -> tuple[str, Nodes]:
    """Eq. 4's sum: [sources, frames, features] in, [sources, strides, nodes] out.

    `weights` is [window, features, nodes]. The nodes come out group by group, in the order that is
    returned, because putting them back would cost half as much as the products.
    """
    size = len(weights)
    windows = windows_of(builder, frames, size, stride)
    groups = node_groups(mask, size)
    products = []
    for nodes in groups:
        seen = np.logical_or.reduce(mask[:, nodes], axis=1)
        seen[0] |= not seen.any()  # nodes with no input still need something to multiply
        runs = np.flatnonzero(np.diff(seen, prepend=False, append=False)).reshape(-1, 2)
        band = builder.concat([builder.slice(windows, 3, low, high) for low, high in runs], 3)
        matrix = weights[:, seen][:, :, nodes].reshape(-1, len(nodes))
        products.append(builder.op("MatMul", builder.op("Reshape", band, [0, 0, -1]), matrix))
    return builder.concat(products, 2), np.concatenate(groups)
