"""The figures of mclnn-eval's report."""

from itertools import groupby

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..common.text import printable
from ..network.network import Block, Network
from .results import Result

SHOWN_NODES = 8


def learning_curves(result: Result) -> Figure:
    figure = Figure((10, 3.5), layout="constrained")
    losses, accuracies = figure.subplots(1, 2)
    for number, trial in enumerate(result.trials):
        style = {"color": f"C{number % 10}", "linewidth": 1}
        for axes, key, line in (
            (losses, "loss", "-"),
            (losses, "valid_loss", "--"),
            (accuracies, "valid_accuracy", ".-"),
        ):
            points = {n: epoch[key] for n, epoch in enumerate(trial.history, 1) if key in epoch}
            axes.plot(list(points), list(points.values()), line, **style)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        accuracies.axvline(trial.kept_epoch, linestyle=":", **style)
    losses.set(title="Loss of each split: training, and validation (dashed)", xlabel="epoch")
    accuracies.set(title="Validation accuracy, and the epoch kept (dotted)", xlabel="epoch")
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


@torch.no_grad()
def first_layer(network: Network, mel: np.ndarray) -> Figure:
    """Its mask, some nodes' weights, and its output for one clip."""
    figure = Figure((10, 9), layout="constrained")
    top, middle, bottom = figure.subfigures(3, squeeze=False).flat
    block = network.blocks[0]
    assert isinstance(block, Block)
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
    left.imshow(inputs[0].T, **image)
    left.set(title="A test clip, as the layer gets it", xlabel="frame", ylabel="feature")
    right.imshow(block(inputs)[0].T, **image)
    right.set(title="The layer's output", xlabel="frame", ylabel="node")
    return figure


def sweep(parameter: str, results: list[Result]) -> Figure:
    """Figs. 15 to 18: a line for each preset. The bars are one standard deviation."""
    figure = Figure((5, 3.5), layout="constrained")
    axes = figure.subplots()
    for base, group in groupby(results, lambda result: result.experiment.base):
        points = [(one.experiment.value, one.accuracy(), one.spread) for one in group]
        style = "o" if parameter == "layer" else "o-"
        values, accuracies, spreads = zip(*points, strict=True)
        axes.errorbar(values, accuracies, spreads, fmt=style, capsize=3, label=printable(base))
    axes.set(xlabel=parameter, ylabel="test accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def run_times(results: list[Result]) -> Figure:
    figure = Figure((10, 1.2 + 0.3 * len(results)), layout="constrained")
    epochs, clips = figure.subplots(1, 2, sharey=True)
    rows = range(len(results))
    epochs.barh(rows, [result.epoch_seconds for result in results])
    epochs.set_yticks(rows, [printable(result.experiment.name) for result in results])
    epochs.set(xlabel="CPU seconds an epoch")
    epochs.invert_yaxis()
    clips.barh(rows, [1000 * result.clip_seconds for result in results])
    clips.set(xlabel="CPU milliseconds a test clip")
    return figure
