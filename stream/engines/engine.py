"""Engines step a model for many sources at once. Each source's past is one row of the state."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...export.modelfile import Model
from ...model.audio.frontend import Floats

LONG_STEP_STRIDES = 32  # on a GPU, files go in steps of this length, and live sources in steps of 1
CPU_BATCH_STRIDES = 64  # more would spill out of the cache


class Engine(Protocol):
    """What the pipeline steps. Any row can serve any source."""

    provider: str
    takes_samples: bool  # as [rows, samples], instead of mel frames
    rows: int  # one for each live source, and `file_rows` more
    file_rows: int  # how many queued files are best heard side by side
    # Any step gives the right scores, but one within these limits is the fastest.
    step_strides: int  # for one row
    batch_strides: int  # over all the rows of a step

    def step(self, rows: Sequence[int], new: Floats, /) -> tuple[Floats, Floats]:
        """Scores and embeddings [rows, strides, ...] for new frames [rows, frames, mels].

        The other rows rest.
        """

    def reset(self, row: int) -> None:
        """Makes `row` forget its past."""


class HostEngine:
    """On the CPU, where only the rows that have new frames are computed."""

    provider = "cpu"
    takes_samples = False
    step_strides = batch_strides = CPU_BATCH_STRIDES

    def __init__(self, model: Model, sources: int, *, files: int = 0) -> None:
        self.file_rows = min(files, 1)  # one file fills a batch
        self.rows = sources + self.file_rows
        self._session = model.session
        self._names = ["mel", *model.state_shapes]
        self._outputs = [output.name for output in model.session.get_outputs()]
        self._states = [
            np.zeros((self.rows, *shape), np.float32) for shape in model.state_shapes.values()
        ]
        self._all_rows = list(range(self.rows))

    def step(self, rows: Sequence[int], mel: Floats) -> tuple[Floats, Floats]:
        if rows == self._all_rows:
            scores, embedding, *self._states = self._run(mel, self._states)
            return scores, embedding
        index = np.array(rows)
        scores, embedding, *states = self._run(mel, [state[index] for state in self._states])
        for state, new in zip(self._states, states, strict=True):
            state[index] = new
        return scores, embedding

    def reset(self, row: int) -> None:
        for state in self._states:
            state[row] = 0

    def _run(self, mel: Floats, states: list[Floats]) -> list[Floats]:
        return self._session.run(self._outputs, dict(zip(self._names, (mel, *states), strict=True)))
