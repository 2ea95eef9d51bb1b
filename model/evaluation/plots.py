"""The report's plots of a scorecard. They need no torch."""

import math
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..audio.frontend import FrontEnd, band_edges_hz, decibels, mel_power
from ..common.errors import MclnnError
from ..common.text import printable
from ..data.cutting import excerpts
from .results import ClipResult, ConfusionMatrix, Scorecard, TrainingResult
from .sweeps import NAMED_VALUES

COUNTED_LABELS = 15  # a confusion matrix with more has no room for its numbers
AROUND_SECONDS, SHOWN_SECONDS = 1.0, 12.0  # of a spectrogram
SHOWN_DB = 70


def confusion(matrix: ConfusionMatrix) -> Figure:
    counts, rows, columns = np.array(matrix.counts), matrix.true, matrix.announced
    width, height = (min(4 + 0.16 * len(names), 30) for names in (columns, rows))
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(columns)), map(_short, columns), rotation=90, fontsize=8)
    axes.set_yticks(range(len(rows)), map(_short, rows), fontsize=8)
    axes.set(title="Clips", xlabel="announced", ylabel="true")
    for row, column in np.argwhere(counts) if max(counts.shape) <= COUNTED_LABELS else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    return figure


def recall_curves(card: Scorecard) -> Figure:
    """For each label, recall against false alarms as its threshold falls."""
    seconds = card.background_seconds if card.timed else sum(clip.seconds for clip in card.clips)
    per_hour = 3_600 / max(seconds, 1)
    figure, panels = _panels(len(card.curves), 4, 2.0)
    for axes, (label, points) in zip(panels, sorted(card.curves.items()), strict=True):
        now = card.labels[label]
        false = [point.false * per_hour for point in points]
        axes.plot(false, [point.hits / now.clips for point in points], ".-")
        axes.plot(now.false * per_hour, now.recall, "o", color="C3", fillstyle="none", ms=9)
        most = max(1, now.false * per_hour, *false)
        axes.set(title=_short(label), xlim=(-0.05 * most, 1.05 * most), ylim=(-0.05, 1.05))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("false alarms an hour; the ring is the present threshold")
    figure.supylabel("recall")
    return figure


def spectrograms(clips: list[ClipResult]) -> Figure:
    """Each clip's beginning. In a long recording, lines mark where it starts and ends."""
    front_end = FrontEnd()
    figure, panels = _panels(len(clips), 2, 2.0)
    by_file: dict[str, dict[tuple[float, float], list[Axes]]] = defaultdict(dict)
    for axes, clip in zip(panels, clips, strict=True):
        first = max(0, (clip.start or 0) - AROUND_SECONDS)
        shown = first, first + min(clip.seconds + 2 * AROUND_SECONDS, SHOWN_SECONDS)
        by_file[clip.file].setdefault(shown, []).append(axes)
        heard = ", ".join(map(_short, clip.events)) or "nothing"
        title = f"{_short(Path(clip.file).name)}: {_short(clip.label)}, announced as {heard}"
        axes.set_title(title[:70], fontsize=9)
        for edge in () if clip.start is None else (clip.start, clip.start + clip.seconds):
            axes.axvline(edge, color="white", linestyle="--", linewidth=1)
    bands = np.searchsorted(band_edges_hz(front_end)[1:], [500, 1_000, 2_000, 4_000])
    for file, wanted in by_file.items():
        with suppress(MclnnError):  # the fault was reported when it was heard
            for shown, samples in excerpts(Path(file), list(wanted), front_end.rate):
                levels = decibels(mel_power(np.append(samples, 0), front_end)).T
                times = shown[0], shown[0] + levels.shape[1] * front_end.frame_seconds
                style = {"cmap": "magma", "vmin": levels.max() - SHOWN_DB, "aspect": "auto"}
                for axes in wanted[shown]:
                    axes.imshow(levels, origin="lower", extent=(*times, 0, len(levels)), **style)
                    axes.set_yticks(bands, ["0.5", "1", "2", "4"])
                    axes.ticklabel_format(axis="x", useOffset=False)
                    axes.set_xlim(times)
    figure.supxlabel("seconds")
    figure.supylabel("kHz")
    return figure


def learning_curves(training: TrainingResult) -> Figure:
    figure = Figure((10, 3.5), layout="constrained")
    losses, accuracies = figure.subplots(1, 2)
    for number, split in enumerate(training.splits):
        style = {"color": f"C{number % 10}", "linewidth": 1}
        for axes, key, line in (
            (losses, "loss", "-"),
            (losses, "valid_loss", "--"),
            (accuracies, "valid_accuracy", ".-"),
        ):
            points = {n: epoch[key] for n, epoch in enumerate(split.history, 1) if key in epoch}
            axes.plot(list(points), list(points.values()), line, **style)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        accuracies.axvline(split.kept_epoch, linestyle=":", **style)
    losses.set(title="Loss of each split: training, and validation (dashed)", xlabel="epoch")
    accuracies.set(title="Validation accuracy, and the epoch kept (dotted)", xlabel="epoch")
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def sweep(parameter: str, cards: list[Scorecard]) -> Figure:
    """Figs. 15 to 18: a line for each preset. The bars are one standard deviation."""
    figure = Figure((5, 3.5), layout="constrained")
    axes, lines = figure.subplots(), defaultdict(list)
    for card in cards:
        if (training := card.training) and training.parameter == parameter:
            preset = card.name.rpartition(" ")[0]
            lines[preset].append((training.value, card.accuracy, training.spread))
    for preset, points in lines.items():
        style = "o" if parameter in NAMED_VALUES else "o-"
        values, accuracies, spreads = zip(*points, strict=True)
        axes.errorbar(values, accuracies, spreads, fmt=style, capsize=3, label=printable(preset))
    axes.set(xlabel=parameter, ylabel="test accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def run_times(trained: dict[str, TrainingResult]) -> Figure:
    figure = Figure((10, 1.2 + 0.3 * len(trained)), layout="constrained")
    epochs, clips = figure.subplots(1, 2, sharey=True)
    rows = range(len(trained))
    epochs.barh(rows, [one.epoch_seconds for one in trained.values()])
    epochs.set_yticks(rows, map(printable, trained))
    epochs.set(xlabel="CPU seconds an epoch")
    epochs.invert_yaxis()
    clips.barh(rows, [1000 * one.clip_seconds for one in trained.values()])
    clips.set(xlabel="CPU milliseconds a test clip")
    return figure


def _panels(count: int, across: int, inches_high: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / across)
    figure = Figure((10, 0.4 + inches_high * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, min(across, count), n + 1) for n in range(count)]


def _short(label: str) -> str:
    return printable(label)[:24]
