"""Draws a confusion matrix. Unlike the other plots, it needs no torch."""

import numpy as np
from matplotlib.figure import Figure

from ..common.text import printable

COUNTED_LABELS = 15  # a matrix with more has no room for its numbers


def confusion_figure(
    counts: np.ndarray, rows: list[str], columns: list[str], title: str, across: str
) -> Figure:
    """`counts` [rows, columns] has a row for each true label. `across` names the columns."""
    width, height = (min(4 + 0.16 * len(names), 30) for names in (columns, rows))
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(columns)), _short(columns), rotation=90, fontsize=8)
    axes.set_yticks(range(len(rows)), _short(rows), fontsize=8)
    axes.set(title=title, xlabel=across, ylabel="true")
    for row, column in np.argwhere(counts) if max(counts.shape) <= COUNTED_LABELS else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    return figure


def _short(labels: list[str]) -> list[str]:
    return [printable(label)[:24] for label in labels]
