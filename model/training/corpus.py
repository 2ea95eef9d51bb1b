"""Turns a data folder into cached mel power: each clip at several speeds and in several rooms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import soxr
from joblib import delayed
from rich.progress import Progress

from ..audio import synthetic
from ..audio.decoder import read_audio
from ..audio.frontend import Floats, FrontEnd, mel_frames, mel_power
from ..common.errors import MclnnError, UsageError
from ..data.datasets import Clip, audio_files, split_of
from ..network.architecture import BACKGROUND
from ..presets.preset import Collection, Data, Preset
from .cache import cache_file, key, read_all, sound_of, store_roots, without_padding

PIECE_SECONDS = 5
MAX_SPEED_CHANGE = 1.2
UNKNOWN = "unknown"  # in a run with teachers, the label of clips that may hold anything


@dataclass(frozen=True)
class Piece:
    """About five seconds of one label. Its first variant is the clip unchanged."""

    label: str
    collection: str
    weight: float
    file: Path
    clip: Clip | None = None  # None where it is synthetic
    valid: bool = False
    # For a clip that nobody labelled: what it may hold, as far as the teachers can tell.
    may_hold: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.file.stem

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
    """All the pieces that a run draws its examples from."""

    pieces: list[Piece]
    microphones: Floats  # power gains [microphones, mels]
    inherited: list[str] = field(default_factory=list)  # labels of the model that is started from

    @cached_property
    def labels(self) -> list[str]:
        sounds = {
            piece.label for piece in self.pieces if not piece.valid and piece.may_hold is None
        }
        return [*sorted({*sounds, *self.inherited} - {BACKGROUND}), BACKGROUND]

    @property
    def fingerprint(self) -> str:
        return key([(piece.label, piece.valid, piece.file.name) for piece in self.pieces])

    def split(self, train: set[Clip], valid: set[Clip]) -> "Corpus":
        """The synthetic pieces and those of the given clips, less labels with none to train on."""
        labels = {piece.label for piece in self.pieces if piece.clip in train or not piece.clip}
        if labels <= {BACKGROUND}:
            raise UsageError("there is no readable clip to train on")
        pieces = [
            replace(piece, valid=piece.clip in valid)
            for piece in self.pieces
            if piece.label in labels
            and (not piece.clip or piece.clip in train or piece.clip in valid)
        ]
        return Corpus(pieces, self.microphones)

    def with_unknown_sounds(self, may_hold: Mapping[str, tuple[str, ...]]) -> "Corpus":
        """Takes `UNKNOWN` for no label. A piece that `may_hold` does not name may hold anything."""
        anything = tuple(label for label in self.labels if label not in (UNKNOWN, BACKGROUND))
        pieces = [
            replace(one, may_hold=may_hold.get(one.name, anything)) if one.label == UNKNOWN else one
            for one in self.pieces
        ]
        return replace(self, pieces=pieces)


def build_corpus(
    clips: list[tuple[Clip, Collection]],
    folder: Path,
    preset: Preset,
    cache_folder: Path,
    progress: Progress,
) -> Corpus:
    """`folder` is where the preset's rooms and microphones are looked for."""
    data, front_end = preset.data, preset.front_end
    # Validation rooms and microphones stay unheard, so that they can judge the model.
    rooms = _training_files(folder / data.rooms) if data.rooms else ()
    microphones = _training_files(folder / data.microphones) if data.microphones else ()
    jobs = [delayed(_clip_pieces)(*one, front_end, rooms, cache_folder) for one in clips]
    jobs += [
        delayed(_made_up_piece)(*one, front_end, rooms, cache_folder) for one in _made_up(data)
    ]
    pieces = [piece for found in read_all(jobs, len(clips), progress) for piece in found or ()]
    gains = [_response(read_audio(path, front_end.rate), front_end) for path in microphones]
    flat = np.ones(front_end.mels, np.float32)
    return Corpus(pieces, np.stack([flat, *gains]))


def _made_up(data: Data) -> list[tuple[str, synthetic.Maker, int, int, float]]:
    """For each synthetic clip: its label, maker, seed, number of variants and weight."""
    kinds: list[tuple[str, synthetic.Maker, int, int, float]] = [
        ("music", synthetic.music, data.synthetic_music, 3, 1.0),
        (BACKGROUND, synthetic.steady_noise, data.synthetic_noises, 1, 1.0),
        (BACKGROUND, synthetic.restless_noise, data.restless_noises, 1, 1.0),
    ]
    for label, amount in data.synthetic.items():
        kinds.append((label, synthetic.SOUNDS[label], amount.clips, amount.variants, amount.weight))
    return [
        (label, make, seed, variants, weight)
        for label, make, clips, variants, weight in kinds
        for seed in range(clips)
    ]


def _training_files(folder: Path) -> tuple[Path, ...]:
    return tuple(path for path in audio_files(folder) if split_of(path, folder) in (None, "train"))


def _response(impulse: Floats, front_end: FrontEnd) -> Floats:
    def bands(samples: Floats) -> Floats:
        return mel_frames(np.pad(samples, front_end.window_samples), front_end).sum(axis=0)

    gains = bands(impulse) / (bands(np.ones(1, np.float32)) + 1e-20)
    return gains / gains.mean()


def _clip_pieces(
    clip: Clip,
    collection: Collection,
    front_end: FrontEnd,
    rooms: tuple[Path, ...],
    cache_folder: Path,
) -> list[Piece] | str:
    """The clip's pieces, or why there are none."""
    try:
        samples = sound_of(clip.path, front_end.rate)
    except MclnnError as error:
        return str(error)
    count = max(1, round(len(samples) / front_end.rate / PIECE_SECONDS))
    pieces = []
    for part in np.array_split(samples, count):
        if np.ptp(part) > np.ptp(samples) / 100:  # pauses in a long recording are not its label
            file = _cached_variants(part, collection.variants, front_end, rooms, cache_folder)
            pieces.append(Piece(clip.label, collection.path, collection.weight, file, clip))
    return pieces


def _made_up_piece(
    label: str,
    make: synthetic.Maker,
    seed: int,
    variants: int,
    weight: float,
    front_end: FrontEnd,
    rooms: tuple[Path, ...],
    cache_folder: Path,
) -> list[Piece]:
    samples = make(np.random.default_rng(seed), PIECE_SECONDS * front_end.rate, front_end.rate)
    file = _cached_variants(samples, variants, front_end, rooms, cache_folder)
    return [Piece(label, "synthetic", weight, file)]


@cache
def _room(path: Path, rate: int) -> Floats:
    return read_audio(path, rate)[: 3 * rate]


def _cached_variants(
    samples: Floats, count: int, front_end: FrontEnd, rooms: tuple[Path, ...], cache_folder: Path
) -> Path:
    """A file of [variants, frames, mels]."""
    names = [room.name for room in rooms]
    file = cache_file(cache_folder, samples, count, front_end.model_dump(), names)
    if file.exists():
        return file
    random, rate = np.random.default_rng(int(file.stem, 16)), front_end.rate
    samples = without_padding(samples)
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
    store_roots(file, np.stack([np.pad(mel, ((0, frames - len(mel)), (0, 0))) for mel in variants]))
    return file
