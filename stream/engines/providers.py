"""Chooses between CUDA and the CPU. CUDA counts as working only once it agrees with the CPU."""

from typing import Literal

import numpy as np

from ...export.modelfile import Model
from ...export.runtime import prepare_cuda
from ...model.audio.frontend import mel_power
from ...model.audio.synthetic import trial_signal
from ...model.common.errors import MclnnError
from .engine import LONG_STEP_STRIDES, Engine, HostEngine
from .models import AnyModel

Provider = Literal["auto", "cuda", "cpu"]
TOLERANCE = 1e-4


def disagreement(engine: Engine, model: Model) -> float:
    """The largest difference between `engine`'s scores and the CPU's, over long and short steps."""
    description = model.description
    length = (2 * LONG_STEP_STRIDES + 4) * description.stride_samples
    samples = trial_signal(0, length, description.front_end.rate)
    mel = mel_power(samples, description.front_end)[None]
    scores, _ = engine.step([0], mel)
    engine.reset(0)
    return float(np.abs(scores - HostEngine(model, 1).step([0], mel)[0]).max())


def cuda_engine(model: AnyModel, sources: int) -> tuple[Engine, float]:
    """An engine on the GPU with its disagreement, or an error that says why there is none."""
    if not isinstance(model, Model):
        raise MclnnError("analytical features run on the CPU only")
    prepare_cuda()
    from .bound_engine import BoundEngine  # it needs `onnx`, which is slow to import

    try:
        engine = BoundEngine(model, sources, "cuda")
        difference = disagreement(engine, model)
    except MclnnError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise MclnnError(
            f"CUDA fails ({error}); install its libraries with pip install '.[cuda]'"
        ) from error
    if not difference <= TOLERANCE:
        raise MclnnError(f"CUDA's scores differ from the CPU's by {difference:.1g}")
    return engine, difference


def open_engine(model: AnyModel, sources: int, provider: Provider) -> Engine:
    if provider != "cpu":
        try:
            return cuda_engine(model, sources)[0]
        except MclnnError as error:
            if provider == "cuda":
                raise MclnnError(f"cannot use CUDA: {error}; or use --provider cpu") from error
    return HostEngine(model, sources) if isinstance(model, Model) else model.engine(sources)
