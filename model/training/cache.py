"""Reads clips in parallel, and keeps their mel power on the disk, so that any set fits."""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel
from rich.progress import Progress

from ..audio.decoder import read_audio
from ..audio.frontend import Floats
from ..audio.synthetic import unit_power
from ..common.errors import MclnnError
from ..common.files import atomic_write
from ..common.parallel import workers
from ..common.text import printable

CACHE_VERSION = 1


def key(*parts: object) -> str:
    return hashlib.sha256(repr((CACHE_VERSION, *parts)).encode()).hexdigest()[:24]


def cache_file(folder: Path, samples: Floats, *settings: object) -> Path:
    return folder / f"{key(hashlib.sha256(samples.tobytes()).hexdigest(), *settings)}.npy"


def store_roots(file: Path, mel: np.ndarray) -> None:
    """Fourth roots of mel power fit in float16."""
    with atomic_write(file) as output:
        np.save(output, (mel**0.25).astype(np.float16))


def sound_of(path: Path, rate: int) -> Floats:
    samples = read_audio(path, rate)
    if not len(samples) or np.ptp(samples) == 0:
        raise MclnnError(f"{path} is silent")
    return samples


def without_padding(samples: Floats) -> Floats:
    """What is left is brought back to zero mean, so that it ends in no step, and to unit power."""
    changes = np.abs(np.diff(samples))
    moving = np.flatnonzero(changes >= min(np.ptp(samples) * 1e-5, changes.max()))
    samples = samples[moving[0] : moving[-1] + 2]
    return unit_power(samples - samples.mean())


def read_all(jobs: list[Any], files: int, progress: Progress) -> list[Any]:
    """The jobs' results. One that gives text has failed: it is named, counted, and gives None."""
    task = progress.add_task("Reading clips", total=len(jobs))
    with workers(None, None):
        running = Parallel(return_as="generator")(jobs)
        results = list(progress.track(running, len(jobs), task_id=task))
    progress.remove_task(task)
    problems = [result for result in results if isinstance(result, str)]
    for problem in problems:
        print(f"skipped: {printable(problem)}", file=sys.stderr)
    if problems:
        print(f"{len(problems)} of {files} files skipped", file=sys.stderr)
    return [None if isinstance(result, str) else result for result in results]
