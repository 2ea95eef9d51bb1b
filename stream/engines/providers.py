"""Chooses between CUDA and the CPU. CUDA counts as working only once it agrees with the CPU."""

import logging
from functools import cache
from typing import Literal

import numpy as np

from ...export.gpu import NoGpuError, usable_gpu
from ...export.modelfile import Model
from ...export.runtime import load_cuda_libraries
from ...model.common.errors import MclnnError
from .engine import LONG_STEP_STRIDES, Engine, HostEngine
from .models import AnyModel

log = logging.getLogger("mclnn")

Provider = Literal["auto", "cuda", "cpu"]
TOLERANCE = 1e-4


def disagreement(engine: Engine, model: Model) -> float:
    """The largest difference between a new `engine`'s scores and the CPU's.

    Its first and its last row take turns at long and short steps, so each must keep its past while
    it rests.
    """
    from ...model.audio.synthetic import trial_signal  # listening on the CPU never needs it

    description, reference = model.description, HostEngine(model, 2)
    rows = sorted({0, engine.rows - 1})
    turns = (LONG_STEP_STRIDES + 1, 1, LONG_STEP_STRIDES, 2)
    differences = []
    for seed, strides in enumerate(turns):
        for index, row in enumerate(rows):
            length = strides * description.stride_samples
            samples = trial_signal(2 * seed + index, length, description.front_end.rate)
            frames = description.clip_frames(samples)[None]
            ours, theirs = engine.step([row], frames)[0], reference.step([index], frames)[0]
            differences.append(np.abs(ours - theirs).max())
    for row in rows:
        engine.reset(row)
    return float(np.max(differences))


def cuda_engine(model: AnyModel, sources: int, *, files: int = 0) -> tuple[Engine, float]:
    """An engine on the GPU with its disagreement, or an error that says why there is none.

    The error is a `NoGpuError` only on a machine that has no NVIDIA GPU.
    """
    if not isinstance(model, Model):
        raise MclnnError("analytical features run on the CPU only")
    usable_gpu()
    from .bound_engine import BoundEngine  # it needs `onnx`, which is slow to import

    missing = load_cuda_libraries()
    try:
        engine = BoundEngine(model, sources, "cuda", files=files)
        difference = disagreement(engine, model)
    except Exception as error:  # ONNX Runtime's errors share no base class
        # Without its libraries, ONNX Runtime only complains that the nodes fell to the CPU.
        if missing or "cuDNN is unavailable" in str(error):
            names = ", ".join(missing) or "cuDNN"
            problem = f"{names} cannot be loaded; run pip install '.[cuda]'"
        else:
            problem = f"{error}; see with nvidia-smi whether the card has memory free"
        raise MclnnError(f"CUDA does not start: {problem}") from error
    if not difference <= TOLERANCE:
        raise MclnnError(f"CUDA's scores differ from the CPU's by {difference:.1g}")
    return engine, difference


def open_engine(model: AnyModel, sources: int, provider: Provider, *, files: int = 0) -> Engine:
    """An engine for `sources` live sources and a queue of `files` files."""
    if provider == "cuda" or (provider == "auto" and isinstance(model, Model)):
        try:
            return cuda_engine(model, sources, files=files)[0]
        except MclnnError as error:
            if provider == "cuda":
                raise MclnnError(f"cannot use CUDA: {error}; or use --provider cpu") from error
            if not isinstance(error, NoGpuError):
                _warn_once(f"using the CPU, not the GPU: {error}; --provider cpu skips this check")
    if isinstance(model, Model):
        return HostEngine(model, sources, files=files)
    return model.engine(sources, files=files)


@cache
def _warn_once(message: str) -> None:
    """An engine is opened again for each reload of the model, and each call of `classify`."""
    log.warning("%s", message)
