"""Files that sum up one recording: its label track, and its plot."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats, FrontEnd, band_edges_hz, decibels
from ...model.common.errors import UsageError, require
from ...model.common.files import LABEL_TRACK, PLOT, Kind, atomic_write, check_output
from ...model.common.text import printable
from ..messages import Event, Frames, Message, Summary
from ..snapshot import Setup
from .output import Output

MAX_COLUMNS = 4_000
PLOT_FORMATS = ("png", "svg", "pdf", "jpg")


class LabelSpan(NamedTuple):
    """One event, in seconds into the recording."""

    onset: float
    offset: float
    label: str


class RecordingSummary(Output):
    """Gathers the events, and writes its file at the end, unless the source never opened."""

    kind: Kind

    def __init__(self, path: Path) -> None:
        check_output(path, self.kind)
        self.name, self.path = str(path), path
        self._onsets: dict[str, float] = {}
        self._spans: list[LabelSpan] = []
        self._summary: Summary | None = None

    def check(self, setup: Setup) -> None:
        if len(setup.sources) > 1:
            raise UsageError("--labels and --plot describe one recording; give one input")

    def send(self, message: Message) -> None:
        if isinstance(message, Summary):
            self._summary = message
        elif isinstance(message, Event) and message.type == "start":
            self._onsets[message.label] = message.time
        elif isinstance(message, Event):
            onset = self._onsets.pop(message.label)
            self._spans.append(LabelSpan(onset, message.time, printable(message.label)))

    def close(self) -> None:
        if self._summary:
            self.write(sorted(self._spans), self._summary)

    def write(self, spans: list[LabelSpan], summary: Summary) -> None:
        raise NotImplementedError


class LabelTrack(RecordingSummary):
    """Onset, offset and label with tabs between, as Audacity and sed_eval read them."""

    kind = LABEL_TRACK

    def write(self, spans: list[LabelSpan], summary: Summary) -> None:
        with atomic_write(self.path, self.kind) as file:
            for onset, offset, label in spans:
                guard = "'" if label[0] in "=+-@" else ""  # a spreadsheet would run it
                file.write(f"{onset:.3f}\t{offset:.3f}\t{guard}{label}\n".encode())


class Plot(RecordingSummary):
    """The spectrogram of the whole recording, under a lane of events for each label."""

    kind = PLOT
    wants_frames = True

    def __init__(self, path: Path) -> None:
        self._format = path.suffix.lower()[1:]
        if self._format not in PLOT_FORMATS:
            raise UsageError(f"the name of a plot must end in one of: {', '.join(PLOT_FORMATS)}")
        super().__init__(path)
        require("plot", "--plot")
        self._front_end: FrontEnd | None = None
        self._frames, self._frames_per_column = 0, 1

    def check(self, setup: Setup) -> None:
        super().check(setup)
        if self._front_end not in (None, setup.description.front_end):
            raise UsageError("--plot cannot go on with a model that has another front end")

    def configure(self, setup: Setup) -> None:
        if self._front_end is None:
            self._front_end = setup.description.front_end
            self._columns = np.zeros((MAX_COLUMNS, self._front_end.mels), np.float32)

    def send(self, message: Message) -> None:
        super().send(message)
        if isinstance(message, Frames):
            self._add(message.mel)

    def _add(self, mel: Floats) -> None:
        """Keeps each column's loudest frames, halving the columns whenever they run out."""
        while self._frames + len(mel) > MAX_COLUMNS * self._frames_per_column:
            halved = np.maximum(self._columns[::2], self._columns[1::2])
            self._columns = np.concatenate([halved, np.zeros_like(halved)])
            self._frames_per_column *= 2
        places = (self._frames + np.arange(len(mel))) // self._frames_per_column
        np.maximum.at(self._columns, places, mel)
        self._frames += len(mel)

    def write(self, spans: list[LabelSpan], summary: Summary) -> None:
        from matplotlib.figure import Figure

        from ...model.common.fonts import legible

        assert self._front_end
        title = printable(summary.source) + ("" if spans else ": nothing heard")
        labels = list(dict.fromkeys(span.label for span in spans))
        image = decibels(self._columns[: max(1, -(-self._frames // self._frames_per_column))]).T
        seconds, lanes = max(summary.seconds, 0.1), 0.25 * max(2, len(labels))
        centres_hz = band_edges_hz(self._front_end)[1:-1]
        ticks_hz = [hz for hz in (250, 500, 1000, 2000, 4000) if hz < centres_hz[-1]]
        with legible():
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
            above.set_title(title)
            with atomic_write(self.path, self.kind) as file:
                figure.savefig(file, format=self._format, dpi=110)
