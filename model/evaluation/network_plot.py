"""The report's plot of a trained network."""

import numpy as np
import torch
from matplotlib.figure import Figure

from ..network.network import ActivatedLayer, Network

SHOWN_NODES = 8


@torch.no_grad()
def first_layer(network: Network, mel: np.ndarray) -> Figure:
    """Its mask, some nodes' weights, and its output for one clip."""
    figure = Figure((10, 9), layout="constrained")
    top, middle, bottom = figure.subfigures(3, squeeze=False).flat
    block = network.blocks[0]
    assert isinstance(block, ActivatedLayer)
    mask, weights = block.layer.mask.numpy(), block.layer.masked_weights().numpy()
    image = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    axes = top.subplots()
    axes.imshow(mask, cmap="Greys", vmin=0, vmax=1, **image)
    axes.set(title=f"The first layer's mask: {mask.sum():,} ones", xlabel="node", ylabel="feature")

    fed = np.flatnonzero(mask.any(axis=0))
    nodes = fed[np.linspace(0, len(fed) - 1, SHOWN_NODES).astype(int)]
    for axes, node in zip(middle.subplots(1, SHOWN_NODES, sharey=True), nodes, strict=True):
        limit = np.abs(weights[..., node]).max()
        axes.imshow(weights[..., node].T, cmap="RdBu_r", vmin=-limit, vmax=limit, **image)
        axes.set(title=f"node {node}", xlabel="frame")
    middle.suptitle("Learned weights, by feature: red above zero, blue below")

    inputs = network.normalise(torch.as_tensor(mel)[None])
    inputs = network.z_score(inputs) if network.z_score else inputs
    left, right = bottom.subplots(1, 2)
    left.imshow(inputs[0].T.numpy(), **image)
    left.set(title="A test clip, as the layer gets it", xlabel="frame", ylabel="feature")
    if network.architecture.frame_slopes:  # such a layer takes one segment, and no other length
        output = block(inputs[:, : network.architecture.segment_frames], with_past=None)
    else:
        output = block(inputs)
    right.imshow(output[0].T.numpy(), **image)
    right.set(title="The layer's output", xlabel="frame", ylabel="node")
    return figure
