"""Takes stretches out of long recordings, in one pass and in constant memory."""

import hashlib
import logging
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from ..audio.decoder import mono_blocks
from ..audio.frontend import Floats
from ..common.errors import MclnnError
from ..common.files import atomic_write
from .datasets import Clip

log = logging.getLogger("mclnn")

Interval = tuple[float, float]  # a start and an end, in seconds


def excerpts(path: Path, intervals: list[Interval], rate: int) -> Iterator[tuple[Interval, Floats]]:
    """Each interval of a recording, in the order of their starts, with its mono samples."""
    blocks, waiting = mono_blocks(path, rate), deque(sorted(intervals))
    kept, kept_from = np.zeros(0, np.float32), 0
    while waiting:
        first, last = (round(time * rate) for time in waiting[0])
        passed = min(first - kept_from, len(kept))
        kept, kept_from = kept[passed:], kept_from + passed
        if kept_from + len(kept) < last and (block := next(blocks, None)) is not None:
            kept = np.concatenate([kept, block])
        else:
            yield waiting.popleft(), kept[: max(0, last - kept_from)]


def cut_out(clips: list[Clip], folder: Path, rate: int) -> dict[Clip, Clip]:
    """For each clip, one that is a whole file. A stretch of a recording is written to `folder`.

    It leaves out digital silence, and the stretches of a recording that cannot be read.
    """
    stretches: dict[Path, list[Interval]] = defaultdict(list)
    for clip in clips:
        if clip.interval:
            stretches[clip.path].append(clip.interval)
    files = {}
    for path, intervals in stretches.items():
        # Recordings in different folders may have the same name.
        own_folder = folder / hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]
        try:
            for (start, end), samples in excerpts(path, intervals, rate):
                if len(samples) and np.ptp(samples):
                    name = f"{path.stem[:50]}-{start:.3f}-{end:.3f}.flac"
                    files[path, (start, end)] = _save(samples, rate, own_folder / name)
        except MclnnError as error:
            log.warning("skipped: %s", error)
    return {
        clip: replace(clip, path=files[clip.path, clip.interval], interval=None)
        if clip.interval
        else clip
        for clip in clips
        if not clip.interval or (clip.path, clip.interval) in files
    }


def _save(samples: Floats, rate: int, path: Path) -> Path:
    with atomic_write(path, private=True) as file:
        soundfile.write(
            file, samples / max(1, np.abs(samples).max()), rate, "PCM_24", format="FLAC"
        )
    return path
