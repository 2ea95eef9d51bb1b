"""Clips read once, in the form that a preset's way of training needs, for any number of runs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from ..common.errors import require
from ..data.datasets import Clip
from ..presets.preset import Collection, Preset
from .cache import key
from .checkpoint import Checkpoint
from .clips import prepare_clips
from .corpus import Corpus, build_corpus
from .fine_tuning import FineTuning
from .scene_recipe import SceneRecipe, piece_scores
from .segment_recipe import SegmentRecipe, clip_logits


def _train_on_scenes(
    folder: Path, preset: Preset, corpus: Corpus, progress: Progress, start: Checkpoint | None
) -> Path:
    if preset.teachers:
        require("teachers", "a preset with [teachers]")
        from .teachers.distillation import Distillation

        return Distillation(folder, preset, corpus, progress).complete()
    if start:
        return FineTuning(folder, preset, corpus, progress, start).complete()
    return SceneRecipe(folder, preset, corpus, progress).complete()


class TrainingSet:
    """The cached frames of a set of clips, which can be trained on and scored."""

    def __init__(
        self,
        clips: list[tuple[Clip, Collection]],
        data: Path,
        preset: Preset,
        cache: Path,
        progress: Progress,
    ) -> None:
        cache = cache.resolve()  # a cluster's workers have another working directory
        if preset.segments:
            bare = [clip for clip, _ in clips]
            self._prepared = prepare_clips(bare, preset.front_end, preset.segments, cache, progress)
            self.readable = set(self._prepared)
            self.fingerprint = key([one.file.name for one in self._prepared.values()])
        else:
            self._corpus = build_corpus(clips, data, preset, cache, progress)
            self.readable = {piece.clip for piece in self._corpus.pieces if piece.clip}
            self.fingerprint = self._corpus.fingerprint

    def train(
        self,
        preset: Preset,
        train: list[Clip],
        valid: list[Clip],
        folder: Path,
        progress: Progress,
        start: Checkpoint | None = None,
    ) -> Path:
        """Gives the finished checkpoint. With `start`, training begins from that model."""
        torch.set_flush_denormal(True)  # the tails of sounds would slow every step
        if not preset.segments:
            corpus = self._corpus.split(set(train), set(valid))
            return _train_on_scenes(folder, preset, corpus, progress, start)
        training, validation = (
            [self._prepared[clip] for clip in part if clip in self.readable]
            for part in (train, valid)
        )
        return SegmentRecipe(folder, preset, training, validation, progress).complete()

    def mel(self, clip: Clip, preset: Preset) -> np.ndarray:
        """The start of a readable clip."""
        if preset.segments:
            return self._prepared[clip].mel()
        return next(piece for piece in self._corpus.pieces if piece.clip == clip).variant(0)

    def scores(self, checkpoint: Checkpoint, clips: list[Clip]) -> Iterator[torch.Tensor]:
        """Each readable clip's scores [segments, labels]."""
        network, segments = checkpoint.network.eval(), checkpoint.preset.segments
        if segments:
            prepared = [self._prepared[clip] for clip in clips]
            yield from (one.softmax(1) for one in clip_logits(network, prepared, segments.stride))
            return
        pieces: dict[Clip | None, list[torch.Tensor]] = {clip: [] for clip in clips}
        for piece in self._corpus.pieces:
            if piece.clip in pieces:
                pieces[piece.clip].append(piece_scores(network, piece))
        yield from map(torch.cat, pieces.values())
