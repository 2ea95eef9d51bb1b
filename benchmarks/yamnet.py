"""Runs a graph of YAMNet's shape, which `baselines.yamnet_graph` builds."""

from collections.abc import Callable

import numpy as np

from mclnn.export.runtime import open_session
from mclnn.model.audio.frontend import Floats, FrontEnd, mel_frames

FRONT_END = FrontEnd(window_samples=400, hop_samples=160, low_hz=125)
PATCH_FRAMES, PATCH_HOP_SAMPLES = 96, 8_000


def hearing(graph: bytes) -> Callable[[Floats], None]:
    """A function that hears one more half second. Only its new mel frames are computed."""
    session = open_session(graph)
    patch = np.zeros((PATCH_FRAMES, FRONT_END.mels), np.float32)

    def hear(samples: Floats) -> None:
        new = np.log(mel_frames(samples, FRONT_END) + np.float32(1e-3))
        patch[: -len(new)], patch[-len(new) :] = patch[len(new) :], new
        session.run(None, {"input": patch[None, None]})

    return hear
