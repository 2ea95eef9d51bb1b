"""Clips as the paper prepares them: of one length, with its augmentation, as cached mel power."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import delayed
from rich.progress import Progress

from ..audio.frontend import Floats, FrontEnd, mel_power
from ..common.errors import MclnnError
from ..data.datasets import Clip
from ..presets.preset import Segments
from .cache import cache_file, read_all, sound_of, store_roots, without_padding
from .warping import warped_mel


@dataclass(frozen=True)
class Prepared:
    """A clip whose variants lie in the cache, all of one length."""

    label: str
    file: Path

    def mel(self, variant: int = 0) -> Floats:
        """[frames, mels]. The first variant is the clip unchanged."""
        roots = np.load(self.file, mmap_mode="r")[variant].astype(np.float32)
        return np.square(np.square(roots))


def prepare_clips(
    clips: list[Clip], front_end: FrontEnd, segments: Segments, cache: Path, progress: Progress
) -> dict[Clip, Prepared]:
    """Those that can be read."""
    jobs = [delayed(_prepare)(clip.path, front_end, segments, cache) for clip in clips]
    files = read_all(jobs, len(jobs), progress)
    return {one: Prepared(one.label, file) for one, file in zip(clips, files, strict=True) if file}


def _prepare(path: Path, front_end: FrontEnd, segments: Segments, cache: Path) -> Path | str:
    try:
        samples = sound_of(path, front_end.rate)
    except MclnnError as error:
        return str(error)
    shaping = segments.model_dump(
        include={"clip_frames", "skip_seconds", "trim_db", "pitch_shifts", "delays", "warps"}
    )
    file = cache_file(cache, samples, front_end.model_dump(), shaping)
    if not file.exists():
        store_roots(file, np.stack(variants(samples, front_end, segments)))
    return file


def variants(samples: Floats, front_end: FrontEnd, segments: Segments) -> list[Floats]:
    """Mel power of the clip less its zero padding, repeated up to length; then its changes."""
    import librosa  # slow to import

    rate, length = front_end.rate, (segments.clip_frames + 1) * front_end.hop_samples
    samples = without_padding(samples)
    if segments.trim_db:
        samples, _ = librosa.effects.trim(samples, top_db=segments.trim_db)
    skipped = min(round(segments.skip_seconds * rate), max(0, len(samples) - length))
    source = samples[skipped:]
    clip = np.resize(source, length)
    versions = [clip, *(np.roll(clip, round(delay * rate)) for delay in segments.delays)]
    for semitones in segments.pitch_shifts:
        versions.append(librosa.effects.pitch_shift(clip, sr=rate, n_steps=semitones))
    mels = [mel_power(version, front_end)[1:] for version in versions]  # the first is half zeros
    for warp in segments.warps:
        mels.append(warped_mel(source, front_end, segments.clip_frames, warp.semitones, warp.speed))
    return mels
