"""Incremental framing, and the ring of the last q mel frames."""

import numpy as np

from ...model.audio.frontend import Floats


class Framer:
    """Hands out samples in whole strides, behind the earlier ones that their first window needs."""

    def __init__(self, stride_samples: int, overlap_samples: int) -> None:
        self._stride, self._overlap = stride_samples, overlap_samples
        self._samples = np.zeros(overlap_samples, np.float32)

    @property
    def strides(self) -> int:
        """How many are ready."""
        return (len(self._samples) - self._overlap) // self._stride

    def push(self, samples: Floats) -> None:
        self._samples = np.concatenate([self._samples, samples])

    def pad(self, strides: int) -> None:
        """Completes the last stride and adds `strides` more, all of them silent."""
        count = (self._overlap - len(self._samples)) % self._stride + strides * self._stride
        self.push(np.full(count, self._samples[-1] if len(self._samples) else 0, np.float32))

    def take(self, strides: int) -> Floats:
        taken = self._samples[: self._overlap + strides * self._stride]
        self._samples = self._samples[strides * self._stride :]
        return taken


class Ring:
    """The last q frames: all that a decision depends on, so enough to rebuild an engine's state."""

    def __init__(self, frames: int, columns: int) -> None:
        self._frames = np.zeros((frames, columns), np.float32)
        self._written = 0

    def write(self, frames: Floats) -> None:
        size = len(self._frames)
        self._written += len(frames)
        frames = frames[-size:]
        start = (self._written - len(frames)) % size
        fits = min(len(frames), size - start)
        self._frames[start : start + fits] = frames[:fits]
        if fits < len(frames):
            self._frames[: len(frames) - fits] = frames[fits:]

    def read(self) -> Floats:
        """A copy, oldest first. It is shorter than q until q frames have come."""
        written = self._written
        return self._frames.take(
            range(max(0, written - len(self._frames)), written), 0, mode="wrap"
        )
