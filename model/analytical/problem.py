"""The windows of audio that a search learns from."""

import hashlib
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from joblib import delayed
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from sklearn.model_selection import StratifiedGroupKFold

from ..audio import synthetic
from ..audio.frontend import Floats
from ..common.errors import MclnnError, UsageError
from ..common.files import atomic_write
from ..data.datasets import Clip
from ..network.architecture import BACKGROUND
from ..training.cache import read_all, sound_of
from .dsp import RATE
from .feature import WINDOW_SAMPLES, levelled

Indices = NDArray[np.int64]

MAX_CLIPS = 2_000
FOLDS, MIN_FOLDS = 10, 3
LIVE_WINDOWS, MAX_WINDOWS_A_CLIP = 2_400, 12
HOP_SAMPLES = WINDOW_SAMPLES // 10


@dataclass(frozen=True)
class Problem:
    """Labelled seconds of audio, in folds."""

    windows: Floats  # [windows, samples], levelled
    targets: Indices  # each window's label
    folds: Indices  # the one that tests each window

    def store(self, folder: Path) -> Path:
        """For the workers, under a name that no other problem has."""
        digest = hashlib.sha256(b"".join(part.tobytes() for part in vars(self).values()))
        path = folder / f"{digest.hexdigest()[:24]}.npz"
        with atomic_write(path) as file:
            np.savez(file, **vars(self))
        return path

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as parts:
            return cls(**parts)

    def splits(self) -> list[tuple[Indices, Indices]]:
        tests = (self.folds == fold for fold in np.unique(self.folds))
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


@dataclass(frozen=True)
class SearchClips:
    """A data set, cut into windows in the two ways that a search needs."""

    labels: list[str]  # the background is last
    searched: Problem  # each clip's loudest window, ordered by label
    live: Problem  # windows as a listener meets them, for the final classifier


def read_search_clips(clips: list[Clip], progress: Progress) -> SearchClips:
    """Synthetic noise joins the clips, so that the features must tell it from them too."""
    if len(clips) > MAX_CLIPS:
        raise UsageError(f"a search takes at most {MAX_CLIPS:,} clips; these are {len(clips):,}")
    each = max(2, min(MAX_WINDOWS_A_CLIP, LIVE_WINDOWS // max(1, len(clips))))
    clips = sorted(clips, key=lambda clip: (clip.label == BACKGROUND, clip.label))
    jobs = [delayed(_windows)(clip.path, each, seed) for seed, clip in enumerate(clips)]
    rows = [
        (clip.label, clip.recording or str(clip.path), windows)
        for clip, windows in zip(clips, read_all(jobs, len(jobs), progress), strict=True)
        if windows is not None
    ]
    labels = [*sorted({label for label, _, _ in rows} - {BACKGROUND}), BACKGROUND]
    if len(labels) < 2:
        raise UsageError("there is no readable clip to search on")
    random = np.random.default_rng(0)
    for number in range(max(MIN_FOLDS, len(rows) // (len(labels) - 1))):
        rows.append((BACKGROUND, f"noise {number}", noise_windows(random, 2 * each)))
    names, recordings, windows = zip(*rows, strict=True)
    targets = np.array([labels.index(name) for name in names])
    folds, counts = _folds(names, recordings), list(map(len, windows))
    return SearchClips(
        labels,
        Problem(np.stack([one[0] for one in windows]), targets, folds),
        Problem(np.concatenate(windows), targets.repeat(counts), folds.repeat(counts)),
    )


def _folds(labels: tuple[str, ...], recordings: tuple[str, ...]) -> Indices:
    sizes = Counter(label for label, _ in set(zip(labels, recordings, strict=True)))
    rarest, fewest = min(sizes.items(), key=lambda item: item[::-1])
    if fewest < MIN_FOLDS:
        raise UsageError(f"'{rarest}' has {fewest} recordings; a search needs {MIN_FOLDS} or more")
    folds = np.zeros(len(labels), np.int64)
    splitter = StratifiedGroupKFold(min(FOLDS, fewest), shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # that so many labels look like a regression
        for fold, (_, test) in enumerate(splitter.split(labels, labels, recordings)):
            folds[test] = fold
    return folds


def noise_windows(random: Generator, count: int) -> Floats:
    """A quarter of them begin or end in silence, as a stream does."""
    windows = np.stack([synthetic.steady_noise(random, WINDOW_SAMPLES, RATE) for _ in range(count)])
    for window in windows[3::4]:
        window[:: random.choice([-1, 1])][: random.integers(1, 10) * HOP_SAMPLES] = 0
    return levelled(windows)


def _windows(path: Path, count: int, seed: int) -> Floats | str:
    """The loudest, then others that hold much of the sound, every second one in noise."""
    try:
        samples = sound_of(path, RATE)
    except MclnnError as error:
        return str(error)
    random = np.random.default_rng(seed)
    samples = np.pad(samples - samples.mean(), (WINDOW_SAMPLES, WINDOW_SAMPLES + HOP_SAMPLES))
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    energies = np.convolve(np.vecdot(hops, hops), np.ones(WINDOW_SAMPLES // HOP_SAMPLES), "valid")
    # Of the windows that are nearly as loud, take the last: it begins at a brief sound's onset.
    loudest = np.flatnonzero(energies >= 0.98 * energies.max())[-1]
    others = np.flatnonzero(energies >= 0.03 * energies.max())
    starts = np.array([loudest, *np.resize(random.permutation(others), count - 1)]) * HOP_SAMPLES
    windows = levelled(np.stack([samples[start : start + WINDOW_SAMPLES] for start in starts]))
    for window in windows[1::2]:
        window += synthetic.steady_noise(random, len(window), RATE) * synthetic.gain(
            random, -55, -20
        )
    return levelled(windows)
