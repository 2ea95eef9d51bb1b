"""Batches for the paper's training: whole clips, or stretches of neighbouring segments."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch
from torch import Tensor

from ..network.network import Network
from ..presets.preset import Segments
from .clips import Prepared

BATCH_CLIPS = 16  # where nothing is learned


def input_batches(network: Network, clips: list[Prepared], variants: int = 1) -> Iterator[Tensor]:
    """The clips' normalised frames in order, a few at a time; then those of each later variant."""
    for variant, first in product(range(variants), range(0, len(clips), BATCH_CLIPS)):
        mels = np.stack([clip.mel(variant) for clip in clips[first : first + BATCH_CLIPS]])
        yield network.normalise(torch.as_tensor(mels, device=network.device))


class SegmentBatches:
    """Draws stretches from every variant of the training clips.

    A clip is normalised as a whole, so that is done once. The result lies in a nameless file in
    `folder`, and so need not fit in memory.
    """

    def __init__(
        self, network: Network, clips: list[Prepared], segments: Segments, folder: Path
    ) -> None:
        self._device, self._clips = network.device, len(clips)
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=folder) as file:
            for inputs in input_batches(network, clips, segments.variants):
                file.write(inputs.cpu().numpy().tobytes())
            file.flush()
            shape = segments.variants * len(clips), *inputs.shape[1:]
            self._inputs = np.memmap(file, np.float32, "r", shape=shape)
        segment_frames, stride = network.architecture.segment_frames, segments.stride
        in_a_clip = (segments.clip_frames - segment_frames) // stride + 1
        neighbours = min(segments.neighbours or in_a_clip, in_a_clip)
        # Where the stretches do not divide a clip's segments evenly, they overlap a little.
        firsts = np.linspace(0, in_a_clip - neighbours, math.ceil(in_a_clip / neighbours))
        frames = np.arange(segment_frames + (neighbours - 1) * stride)
        self._stretches = firsts.round().astype(int)[:, None] * stride + frames

    def count(self, size: int) -> int:
        """The batches in an epoch."""
        return math.ceil(len(self._stretches) * len(self._inputs) / size)

    def epoch(self, size: int, random: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """Every stretch once, at most `size` at a time: their inputs, and each one's clip."""
        order = random.permutation(len(self._stretches) * len(self._inputs))
        for batch in np.array_split(order, self.count(size)):
            stretches, rows = np.divmod(batch, len(self._inputs))
            inputs = self._inputs[rows[:, None], self._stretches[stretches]]
            yield torch.as_tensor(inputs, device=self._device), torch.as_tensor(rows % self._clips)
