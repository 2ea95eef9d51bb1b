"""Turns a data folder into cached mel power: each clip at several speeds and in several rooms."""

import hashlib
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import soxr
from joblib import Parallel, delayed
from rich.progress import Progress

from .. import synthetic
from ..architecture import BACKGROUND
from ..audio import read_audio
from ..datasets import Clip, audio_files, read_dataset, split_of
from ..errors import MclnnError, UsageError
from ..files import atomic_write
from ..frontend import Floats, FrontEnd, mel_frames, mel_power
from ..preset import Collection, Preset
from ..text import printable

CACHE_VERSION = 1
PIECE_SECONDS = 5
MAX_SPEED_CHANGE = 1.2
VALID_SHARE = 0.15


@dataclass(frozen=True)
class Piece:
    """About five seconds of one label. Its first variant is the clip unchanged."""

    label: str
    collection: str
    weight: float
    valid: bool
    file: Path

    @cached_property
    def _layout(self) -> tuple[int, tuple[int, ...]]:
        stored = np.load(self.file, mmap_mode="r")
        return stored.offset, stored.shape

    def variant(self, place: float) -> Floats:
        """Mel power [frames, mels] of the variant at `place`, which goes from 0 up to 1."""
        start, (count, length, mels) = self._layout
        start += int(place * count) * length * mels * np.float16().itemsize
        stored = np.fromfile(self.file, np.float16, length * mels, offset=start)
        roots = stored.astype(np.float32).reshape(length, mels)
        frames = np.flatnonzero(roots.any(axis=1))
        return np.square(np.square(roots[frames[0] : frames[-1] + 1]))


@dataclass(frozen=True)
class Corpus:
    labels: list[str]
    pieces: list[Piece]
    microphones: Floats  # power gains [microphones, mels]

    @property
    def fingerprint(self) -> str:
        return _key([(piece.label, piece.valid, piece.file.name) for piece in self.pieces])


def build_corpus(folder: Path, preset: Preset, cache_folder: Path, progress: Progress) -> Corpus:
    data, front_end = preset.data, preset.front_end
    # Validation rooms and microphones stay unheard, so that they can judge the model.
    rooms = _training_files(folder / data.rooms) if data.rooms else ()
    microphones = _training_files(folder / data.microphones) if data.microphones else ()
    made_up = [("music", seed) for seed in range(data.synthetic_music)]
    made_up += [(BACKGROUND, seed) for seed in range(data.synthetic_noises)]
    jobs = [
        delayed(_clip_pieces)(clip, valid, collection, front_end, rooms, cache_folder)
        for collection in data.collections
        for clip, valid in select_clips(folder, collection)
    ]
    jobs += [delayed(_made_up_piece)(*one, front_end, rooms, cache_folder) for one in made_up]
    results = Parallel(n_jobs=-1, return_as="generator")(jobs)
    pieces: list[Piece] = []
    problems = []
    for result in progress.track(results, len(jobs), description="Reading clips"):
        if isinstance(result, str):
            problems.append(result)
        else:
            pieces += result
    for problem in problems:
        print(f"skipped: {printable(problem)}", file=sys.stderr)
    if problems:
        print(f"{len(problems)} of {len(jobs) - len(made_up)} files skipped", file=sys.stderr)
    labels = sorted({piece.label for piece in pieces if not piece.valid} - {BACKGROUND})
    if not labels:
        raise UsageError(f"{folder} holds no readable clip to train on")
    pieces = [piece for piece in pieces if piece.label in (*labels, BACKGROUND)]
    gains = [_response(read_audio(path, front_end.rate), front_end) for path in microphones]
    flat = np.ones(front_end.mels, np.float32)
    return Corpus([*labels, BACKGROUND], pieces, np.stack([flat, *gains]))


def _training_files(folder: Path) -> tuple[Path, ...]:
    return tuple(path for path in audio_files(folder) if split_of(path, folder) in (None, "train"))


def select_clips(folder: Path, collection: Collection) -> list[tuple[Clip, bool]]:
    """The collection's clips less its test data, each with whether it is kept for validation."""
    names = collection.labels
    clips = [
        Clip(clip.path, names[clip.label] if names else clip.label, clip.fold)
        for clip in read_dataset(folder / collection.path, collection.label)
        if clip.fold not in ("test", *collection.test_folds) and (not names or clip.label in names)
    ]
    folds = sorted({clip.fold for clip in clips if clip.fold}, key=lambda fold: (len(fold), fold))
    valid_folds = collection.valid_folds
    if valid_folds is None and len(folds) > 1:
        valid_folds = ["valid"] if "valid" in folds else folds[-1:]
    if valid_folds is not None:
        return [(clip, clip.fold in valid_folds) for clip in clips]
    by_label = defaultdict(list)
    for clip in clips:
        by_label[clip.label].append(clip)
    valid = {
        clip
        for group in by_label.values()
        for clip in group[len(group) - round(len(group) * VALID_SHARE) :]
    }
    return [(clip, clip in valid) for clip in clips]


def _response(impulse: Floats, front_end: FrontEnd) -> Floats:
    def bands(samples: Floats) -> Floats:
        return mel_frames(np.pad(samples, front_end.window_samples), front_end).sum(axis=0)

    gains = bands(impulse) / (bands(np.ones(1, np.float32)) + 1e-20)
    return gains / gains.mean()


def _key(*parts: object) -> str:
    return hashlib.sha256(repr((CACHE_VERSION, *parts)).encode()).hexdigest()[:24]


def _clip_pieces(
    clip: Clip,
    valid: bool,
    collection: Collection,
    front_end: FrontEnd,
    rooms: tuple[Path, ...],
    cache_folder: Path,
) -> list[Piece] | str:
    """The clip's pieces, or why there are none."""
    try:
        samples = read_audio(clip.path, front_end.rate)
    except MclnnError as error:
        return str(error)
    if not len(samples) or np.ptp(samples) == 0:
        return f"{clip.path} is silent"
    count = max(1, round(len(samples) / front_end.rate / PIECE_SECONDS))
    pieces = []
    for part in np.array_split(samples, count):
        if np.ptp(part) > np.ptp(samples) / 100:  # pauses in a long recording are not its label
            file = _cached_variants(part, collection.variants, front_end, rooms, cache_folder)
            pieces.append(Piece(clip.label, collection.path, collection.weight, valid, file))
    return pieces


def _made_up_piece(
    label: str, seed: int, front_end: FrontEnd, rooms: tuple[Path, ...], cache_folder: Path
) -> list[Piece]:
    make, variants = (synthetic.steady_noise, 1) if label == BACKGROUND else (synthetic.music, 3)
    samples = make(np.random.default_rng(seed), PIECE_SECONDS * front_end.rate, front_end.rate)
    file = _cached_variants(samples, variants, front_end, rooms, cache_folder)
    return [Piece(label, "synthetic", 1.0, False, file)]


@cache
def _room(path: Path, rate: int) -> Floats:
    return read_audio(path, rate)[: 3 * rate]


def _cached_variants(
    samples: Floats, count: int, front_end: FrontEnd, rooms: tuple[Path, ...], cache_folder: Path
) -> Path:
    """A file of [variants, frames, mels]: fourth roots of mel power, which fit in float16."""
    content = hashlib.sha256(samples.tobytes()).hexdigest()
    key = _key(content, count, front_end.model_dump(), [room.name for room in rooms])
    file = cache_folder / f"{key}.npy"
    if file.exists():
        return file
    random, rate = np.random.default_rng(int(key, 16)), front_end.rate
    # Zero padding is cut off, and the rest brought back to zero mean, so that it ends in no step.
    moving = np.flatnonzero(np.abs(np.diff(samples)) > np.ptp(samples) * 1e-5)
    samples = samples[moving[0] : moving[-1] + 2]
    samples = synthetic.unit_power(samples - samples.mean())
    variants = [mel_power(samples, front_end)]
    for index in range(1, count):
        speed = MAX_SPEED_CHANGE ** random.triangular(-1, 0, 1)
        changed = soxr.resample(samples, round(rate * speed, -2), rate)
        changed = np.pad(changed, (int(random.integers(front_end.hop_samples)), 1))
        if index % 3 != 2:
            measured = rooms and random.random() < 0.6
            response = (
                _room(rooms[random.integers(len(rooms))], rate)
                if measured
                else synthetic.reverberation(random, rate)
            )
            changed = synthetic.in_room(changed, response, synthetic.gain(random, -16, 5))
            changed = changed[: len(changed) - max(0, len(response) - rate)]
        variants.append(mel_power(changed, front_end))
    frames = max(map(len, variants))
    roots = np.stack([np.pad(mel, ((0, frames - len(mel)), (0, 0))) for mel in variants]) ** 0.25
    with atomic_write(file) as output:
        np.save(output, roots.astype(np.float16))
    return file
