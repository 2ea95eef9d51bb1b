"""Listening with what mclnn-search found. It needs SciPy, so it is imported on demand."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...export.modelfile import Description
from ...model.analytical.dsp import RATE
from ...model.analytical.feature import WINDOW_SAMPLES
from ...model.analytical.svm import FORMAT, VERSION, Found
from ...model.audio.frontend import Floats, FrontEnd
from ...model.common.errors import MclnnError
from ...model.common.schema import parse
from .engine import CPU_BATCH_STRIDES

MAX_BYTES = 64 << 20
STRIDE_FRAMES = 4


class FeatureModel:
    """A JSON file from mclnn-search, described as an ONNX model would describe itself."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise MclnnError(f"{path} is larger than the limit for features, {MAX_BYTES >> 20} MB")
        try:
            values = json.loads(path.read_bytes())
            newer = {FORMAT: values["version"] > VERSION}[values["format"]]
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise MclnnError(f"{path} is not a model from mclnn-search") from error
        if newer:
            raise MclnnError(f"{path} was written by a newer mclnn; upgrade to read it")
        found, front_end = parse(Found, values, path), FrontEnd(rate=RATE)
        frames = WINDOW_SAMPLES // front_end.hop_samples
        self.name, self.classify = path.name, found.classifier()
        self.description = Description(
            labels=found.labels,
            thresholds=dict(zip(found.labels, found.thresholds, strict=True)),
            front_end=front_end,  # for the levels and the display only
            output="sigmoid",
            stride_frames=STRIDE_FRAMES,
            pooled_strides=frames // STRIDE_FRAMES,
            ring_frames=frames,
        )

    def engine(self, sources: int, *, files: int = 0) -> "FeatureEngine":
        return FeatureEngine(self, sources, files)


class FeatureEngine:
    """Steps a `FeatureModel`. A source's past is the samples of its last window."""

    provider = "cpu"
    takes_samples = True
    threads = 0
    step_strides = batch_strides = CPU_BATCH_STRIDES

    def __init__(self, model: FeatureModel, sources: int, files: int) -> None:
        self.file_rows = min(files, 1)
        self.rows = sources + self.file_rows
        self._classify, self._stride = model.classify, model.description.stride_samples
        self._past = np.zeros((self.rows, WINDOW_SAMPLES - self._stride), np.float32)

    def step(self, rows: Sequence[int], new: Floats) -> tuple[Floats, Floats]:
        samples = np.concatenate([self._past[list(rows)], new], axis=1)
        self._past[list(rows)] = samples[:, new.shape[1] :]
        windows = sliding_window_view(samples, WINDOW_SAMPLES, 1)[:, :: self._stride]
        scores, values = self._classify(windows.reshape(-1, WINDOW_SAMPLES))
        return scores.reshape(*windows.shape[:2], -1), values.reshape(*windows.shape[:2], -1)

    def reset(self, row: int) -> None:
        self._past[row] = 0
