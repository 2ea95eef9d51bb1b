"""Files that sum up one recording: its label track, and its plot."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import FrontEnd, band_edges_hz, decibels
from ...model.common.errors import UsageError, require
from ...model.common.files import atomic_write
from ...model.common.text import printable
from ..messages import Event, Message, Summary
from ..stages.pipeline import Heard
from .base import Output

MAX_COLUMNS = 4_000
PLOT_FORMATS = ("png", "svg", "pdf", "jpg")


class Span(NamedTuple):
    onset: float
    offset: float
    label: str


class Report(Output):
    """Gathers the events, and writes its file at the end, unless the source never opened."""

    def __init__(self, path: Path) -> None:
        self.name, self.path = str(path), path
        self._onsets: dict[str, float] = {}
        self._spans: list[Span] = []
        self._summary: Summary | None = None

    def send(self, message: Message) -> None:
        if isinstance(message, Summary):
            self._summary = message
        elif isinstance(message, Event) and message.type == "start":
            self._onsets[message.label] = message.time
        elif isinstance(message, Event):
            onset = self._onsets.pop(message.label)
            self._spans.append(Span(onset, message.time, printable(message.label)))

    def close(self) -> None:
        if self._summary:
            self.write(sorted(self._spans), self._summary)

    def write(self, spans: list[Span], summary: Summary) -> None:
        raise NotImplementedError


class LabelTrack(Report):
    """Onset, offset and label with tabs between, as Audacity and sed_eval read them."""

    def write(self, spans: list[Span], summary: Summary) -> None:
        with atomic_write(self.path) as file:
            for onset, offset, label in spans:
                guard = "'" if label[0] in "=+-@" else ""  # a spreadsheet would run it
                file.write(f"{onset:.3f}\t{offset:.3f}\t{guard}{label}\n".encode())


class Plot(Report):
    def __init__(self, path: Path, front_end: FrontEnd) -> None:
        super().__init__(path)
        self._format = path.suffix.lower()[1:]
        if self._format not in PLOT_FORMATS:
            raise UsageError(f"the name of a plot must end in one of: {', '.join(PLOT_FORMATS)}")
        require("plot", "--plot")
        self._front_end = front_end
        self._columns = np.zeros((MAX_COLUMNS, front_end.mels), np.float32)
        self._frames, self._frames_per_column = 0, 1

    def hear(self, heard: Heard) -> None:
        """Keeps each column's loudest frames, halving the columns whenever they run out."""
        mel = heard.mel[: len(heard.samples) // self._front_end.hop_samples]
        while self._frames + len(mel) > MAX_COLUMNS * self._frames_per_column:
            halved = np.maximum(self._columns[::2], self._columns[1::2])
            self._columns = np.concatenate([halved, np.zeros_like(halved)])
            self._frames_per_column *= 2
        places = (self._frames + np.arange(len(mel))) // self._frames_per_column
        np.maximum.at(self._columns, places, mel)
        self._frames += len(mel)

    def write(self, spans: list[Span], summary: Summary) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        labels = list(dict.fromkeys(span.label for span in spans))
        image = decibels(self._columns[: max(1, -(-self._frames // self._frames_per_column))]).T
        seconds, lanes = max(summary.seconds, 0.1), 0.25 * max(2, len(labels))
        centres_hz = band_edges_hz(self._front_end)[1:-1]
        ticks_hz = [hz for hz in (250, 500, 1000, 2000, 4000) if hz < centres_hz[-1]]
        with rc_context({"text.parse_math": False}):
            figure = Figure(figsize=(12, 4.5 + lanes), layout="constrained")
            above, below = figure.subplots(2, sharex=True, height_ratios=[lanes, 3.5])
            extent = (0, seconds, -0.5, len(image) - 0.5)
            shown = below.imshow(image, "magma", aspect="auto", origin="lower", extent=extent)
            shown.set_clim(image.max() - 70, image.max())
            figure.colorbar(shown, ax=below, label="dBFS in a band", pad=0.01)
            below.set_yticks(np.interp(ticks_hz, centres_hz, range(len(image))), map(str, ticks_hz))
            below.set(xlabel="seconds", ylabel="Hz")
            for onset, offset, label in spans:
                lane = labels.index(label)
                colour = f"C{lane % 10}"
                above.barh(lane, offset - onset, 0.7, onset, color=colour, edgecolor=colour)
                below.axvspan(onset, offset, 0.97, 1, color=colour)
            above.set_yticks(range(len(labels)), labels)
            above.set(xlim=(0, seconds), ylim=(max(1, len(labels)) - 0.5, -0.5))
            above.set_title(printable(summary.source) + ("" if spans else ": nothing heard"))
            with atomic_write(self.path) as file:
                figure.savefig(file, format=self._format, dpi=110)
