"""Engines step a model for many sources at once. Each source's past is one row of the state."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...export.modelfile import NEXT, Model
from ...export.runtime import ort
from ...model.audio.frontend import Floats
from ...model.common.processes import usable_cores

LONG_STEP_STRIDES = 32  # on a GPU, files go in steps of this length, and live sources in steps of 1
CPU_BATCH_STRIDES = 128  # more would take memory, and save next to nothing
SOURCES_PER_THREAD = 200  # about half of what one core keeps up with
KEPT_STEPS = 32  # of different sizes, each with its buffers


class Engine(Protocol):
    """What the pipeline steps. Any row can serve any source."""

    provider: str
    takes_samples: bool  # as [rows, samples], instead of mel frames
    rows: int  # one for each live source, and `file_rows` more
    file_rows: int  # how many queued files are best heard side by side
    # Any step gives the right scores, but one within these limits is the fastest.
    step_strides: int  # for one row
    batch_strides: int  # over all the rows of a step
    threads: int  # that are worth starting, to step different rows side by side; mostly none

    def step(self, rows: Sequence[int], new: Floats, /) -> tuple[Floats, Floats]:
        """Scores and embeddings [rows, strides, ...] for new frames [rows, frames, mels].

        The other rows rest.
        """

    def reset(self, row: int) -> None:
        """Makes `row` forget its past."""


class _BoundStep:
    """One size of step, with all its buffers bound once.

    Handing ONNX Runtime a score of arrays on every step would cost a quarter of a live step.
    """

    def __init__(self, model: Model, states: Sequence[Floats], rows: int, frames: int) -> None:
        description, self._session = model.description, model.session
        strides = frames // description.stride_frames
        self._mel = np.empty((rows, frames, description.frame_size), np.float32)
        self._scores = np.empty((rows, strides, len(description.labels)), np.float32)
        self._embedding = np.empty((rows, strides, model.embedding_size), np.float32)
        self._binding = binding = self._session.io_binding()
        # On the CPU these values share the arrays' memory, and the binding only points at them.
        arrays = (self._mel, self._scores, self._embedding, *states)
        self._values = mel, scores, embedding, *past = [
            ort.OrtValue.ortvalue_from_numpy(array) for array in arrays
        ]
        binding.bind_ortvalue_input("mel", mel)
        binding.bind_ortvalue_output("scores", scores)
        binding.bind_ortvalue_output("embedding", embedding)
        for name, state in zip(model.state_shapes, past, strict=True):
            # A graph reads each state once, and cuts the next one from that copy
            # (`Builder.after_past`). So the next state can be written over the old one.
            binding.bind_ortvalue_input(name, state)
            binding.bind_ortvalue_output(NEXT + name, state)

    def run(self, mel: Floats) -> tuple[Floats, Floats]:
        self._mel[:] = mel
        self._session.run_with_iobinding(self._binding)
        return self._scores.copy(), self._embedding.copy()


class HostEngine:
    """The engine for a CPU, where only the rows that have new frames are computed."""

    provider = "cpu"
    takes_samples = False
    step_strides = batch_strides = CPU_BATCH_STRIDES

    def __init__(self, model: Model, sources: int, *, files: int = 0) -> None:
        self.file_rows = min(files, 1)  # one file fills a batch
        self.rows = sources + self.file_rows
        self._model = model
        self.threads = min(sources // SOURCES_PER_THREAD, usable_cores())
        self._batch_frames = CPU_BATCH_STRIDES * model.description.stride_frames
        self._states = [
            np.zeros((self.rows, *shape), np.float32) for shape in model.state_shapes.values()
        ]
        self._steps: dict[tuple[int, int, int], _BoundStep] = {}  # by first row, rows and frames

    def reset(self, row: int) -> None:
        for state in self._states:
            state[row] = 0

    def step(self, rows: Sequence[int], mel: Floats) -> tuple[Floats, Floats]:
        first, (count, frames, _) = rows[0], mel.shape
        if count > 1 and list(rows) != list(range(first, first + count)):
            return self._step_scattered(np.array(rows), mel)
        if not (step := self._steps.get((first, count, frames))):
            states = [state[first : first + count] for state in self._states]
            step = _BoundStep(self._model, states, count, frames)
            if count * frames <= self._batch_frames:  # a larger one would hold on to much memory
                if len(self._steps) >= KEPT_STEPS:
                    self._steps.clear()
                self._steps[first, count, frames] = step
        return step.run(mel)

    def _step_scattered(self, rows: NDArray[np.int_], mel: Floats) -> tuple[Floats, Floats]:
        """Rows that do not lie side by side are copied out, stepped, and copied back."""
        copies = [state[rows] for state in self._states]
        results = _BoundStep(self._model, copies, *mel.shape[:2]).run(mel)
        for state, copy in zip(self._states, copies, strict=True):
            state[rows] = copy
        return results
