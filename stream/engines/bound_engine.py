"""The engine for a GPU: fixed buffers, state that stays on the device, and captured CUDA graphs.

It runs on the CPU too, which is how it is tested where there is no GPU.
"""

from collections.abc import Sequence

import numpy as np

from ...export.fixed import FLAGS, fixed_graph
from ...export.modelfile import NEXT, Model
from ...export.runtime import open_session, ort
from ...model.audio.frontend import Floats
from .engine import LONG_STEP_STRIDES

States = dict[str, ort.OrtValue]


def _on(device: str, shape: Sequence[int]) -> ort.OrtValue:
    return ort.OrtValue.ortvalue_from_numpy(np.zeros(shape, np.float32), device, 0)


class _FixedStep:
    """A session for one step length. A run reads one set of states and writes the other."""

    def __init__(
        self, model: Model, sources: int, strides: int, device: str, states: Sequence[States]
    ) -> None:
        self._session = open_session(
            fixed_graph(model, sources, strides).SerializeToString(), device
        )
        shape = self._session.get_inputs()[0].shape
        self.staged = np.zeros(shape, np.float32)
        self._input = _on(device, shape)
        self._result = _on(device, self._session.get_outputs()[0].shape)
        self._runs = []
        for side in (0, 1):
            binding, options = self._session.io_binding(), ort.RunOptions()
            binding.bind_ortvalue_input("step", self._input)
            binding.bind_ortvalue_output("result", self._result)
            for name in model.state_shapes:
                binding.bind_ortvalue_input(f"stored_{name}", states[side][name])
                binding.bind_ortvalue_output(f"{NEXT}stored_{name}", states[1 - side][name])
            # A captured graph holds addresses, so each side needs its own.
            options.add_run_config_entry("gpu_graph_id", str(side + 1))
            self._runs.append((binding, options))

    def run(self, side: int) -> Floats:
        self._input.update_inplace(self.staged)
        self._session.run_with_iobinding(*self._runs[side])
        return self._result.numpy()


class BoundEngine:
    takes_samples = False

    def __init__(self, model: Model, sources: int, device: str) -> None:
        self.provider = device
        self._description = model.description
        states = [
            {name: _on(device, (sources, *shape)) for name, shape in model.state_shapes.items()}
            for _ in range(2)
        ]
        self._states = states  # the bindings only point at these
        self._steps = {
            strides: _FixedStep(model, sources, strides, device, states)
            for strides in (1, LONG_STEP_STRIDES)
        }
        self._side = 0
        self._to_reset = np.zeros(sources, np.float32)
        # ONNX Runtime captures a graph by running it several times over. That is harmless only
        # because a run never writes what it reads; doing it now keeps the pause out of listening.
        for step in self._steps.values():
            step.run(0)
            step.run(1)

    def step(self, rows: Sequence[int], mel: Floats) -> tuple[Floats, Floats]:
        stride, index, results = self._description.stride_frames, np.array(rows), []
        while mel.shape[1]:
            strides = LONG_STEP_STRIDES if mel.shape[1] >= LONG_STEP_STRIDES * stride else 1
            frames, mel = np.split(mel, [strides * stride], axis=1)
            step = self._steps[strides]
            step.staged[:, 0], step.staged[:, 1] = 0, self._to_reset
            step.staged[index, 0] = 1
            step.staged[index, FLAGS:] = frames.reshape(len(rows), -1)
            results.append(step.run(self._side)[index])
            self._side = 1 - self._side
            self._to_reset[:] = 0
        result, labels = np.concatenate(results, axis=1), len(self._description.labels)
        return result[..., :labels], result[..., labels:]

    def reset(self, row: int) -> None:
        self._to_reset[row] = 1
