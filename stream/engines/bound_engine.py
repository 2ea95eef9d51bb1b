"""The engine for a GPU: fixed buffers, state that stays on the device, and captured CUDA graphs.

It runs on the CPU too, which is how it is tested where there is no GPU.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...export.fixed import STORED, fixed_graph
from ...export.modelfile import NEXT, Model
from ...export.runtime import open_session, ort
from ...model.audio.frontend import Floats
from .engine import LONG_STEP_STRIDES

MAX_FILE_ROWS = 32

States = dict[str, ort.OrtValue]


def _zeros_on(device: str, shape: Sequence[int]) -> ort.OrtValue:
    return ort.OrtValue.ortvalue_from_numpy(np.zeros(shape, np.float32), device, 0)


class _FixedStep:
    """A session that steps `lanes` rows by `strides`, with the buffers of `fixed_graph`.

    There are two sets of states, called sides. A run reads one side and writes the other.
    """

    def __init__(
        self,
        model: Model,
        lanes: int,
        strides: int,
        device: str,
        sides: Sequence[States],
        rows: int,
    ) -> None:
        self.lanes, self.frames = lanes, strides * model.description.stride_frames
        graph = fixed_graph(model, rows, lanes, strides)
        self._session = open_session(graph.SerializeToString(), device)
        self._staged = np.zeros(self._session.get_inputs()[0].shape, np.float32)
        self.reads, self.writes, mel = np.split(self._staged, [lanes, lanes + rows])
        self.mel = mel.reshape(lanes, self.frames, -1)
        self._input = _zeros_on(device, self._staged.shape)
        self._result = _zeros_on(device, self._session.get_outputs()[0].shape)
        self._runs = []
        for side in (0, 1):
            binding, options = self._session.io_binding(), ort.RunOptions()
            binding.bind_ortvalue_input("step", self._input)
            binding.bind_ortvalue_output("result", self._result)
            for name in model.state_shapes:
                binding.bind_ortvalue_input(STORED + name, sides[side][name])
                binding.bind_ortvalue_output(NEXT + STORED + name, sides[1 - side][name])
            # A captured graph holds addresses, so each side needs its own.
            options.add_run_config_entry("gpu_graph_id", str(side + 1))
            self._runs.append((binding, options))

    def run(self, side: int) -> Floats:
        """[lanes, strides, labels + features], which the next run may overwrite."""
        self._input.update_inplace(self._staged)
        self._session.run_with_iobinding(*self._runs[side])
        return self._result.numpy()


class BoundEngine:
    """Has a short step, of one stride for every row, and a long step for the queued files.

    With no files the long step has a single lane, for a live source that has fallen behind.
    """

    takes_samples = False
    threads = 0
    step_strides = LONG_STEP_STRIDES

    def __init__(self, model: Model, sources: int, device: str, *, files: int = 0) -> None:
        self.provider = device
        self.file_rows = min(files, MAX_FILE_ROWS)
        self.rows = sources + self.file_rows
        self.batch_strides = self.rows * LONG_STEP_STRIDES
        self._labels = len(model.description.labels)
        self._width = self._labels + model.embedding_size
        # One more row is stored, and stays zeros. A row is reset by reading that one in its place.
        stored = self.rows + 1
        self._own_rows = np.arange(stored)
        self._read_from = self._own_rows.copy()
        self._sides = [  # the bindings only point at these
            {name: _zeros_on(device, (stored, *size)) for name, size in model.state_shapes.items()}
            for _ in range(2)
        ]
        self._side = 0
        self._short, self._long = (
            _FixedStep(model, lanes, strides, device, self._sides, stored)
            for lanes, strides in ((self.rows, 1), (max(1, self.file_rows), LONG_STEP_STRIDES))
        )
        # ONNX Runtime captures a graph by running it several times over. That is harmless only
        # because a run never writes what it reads. Doing it now keeps the pause out of listening.
        for step in (self._short, self._long):
            step.run(0)
            step.run(1)

    def step(self, rows: Sequence[int], mel: Floats) -> tuple[Floats, Floats]:
        index, stride = np.array(rows), self._short.frames
        result = np.empty((len(rows), mel.shape[1] // stride, self._width), np.float32)
        # Many rows that all lag take fewer runs through the short step than through the long one.
        long_pays = len(rows) / self._long.lanes < LONG_STEP_STRIDES
        start = 0
        while (left := mel.shape[1] - start) > 0:
            step = self._long if long_pays and left >= self._long.frames else self._short
            end = start + step.frames
            for first in range(0, len(rows), step.lanes):
                batch = slice(first, first + step.lanes)
                scored = self._run(step, index[batch], mel[batch, start:end])
                result[batch, start // stride : end // stride] = scored
            start = end
        return result[..., : self._labels], result[..., self._labels :]

    def reset(self, row: int) -> None:
        self._read_from[row] = self.rows

    def _run(self, step: _FixedStep, rows: NDArray[np.int_], frames: Floats) -> Floats:
        """The lanes beyond `rows` compute what they last held, and nothing is kept of that."""
        count = len(rows)
        step.reads[:count], step.mel[:count] = self._read_from[rows], frames
        step.writes[:] = self._read_from
        step.writes[rows] = len(self._own_rows) + self._own_rows[:count]
        result = step.run(self._side)[:count]
        self._side, self._read_from[:] = 1 - self._side, self._own_rows
        return result
