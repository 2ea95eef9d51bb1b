"""Training examples: sounds placed in noise, as a microphone would deliver them.

They are mixed as mel power, where a microphone or an equaliser is just a gain for each band.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..audio.frontend import Floats, band_edges_hz
from ..network.architecture import BACKGROUND
from ..presets.preset import Preset
from .corpus import Corpus, Piece

AUDIBLE = 10 ** (-20 / 10)  # a frame this far below a clip's loudest still carries its label
SAME_LABEL_SHARE = 0.15  # of sounds, which are two clips of one label heard together
MUSIC_SHARE = 0.3  # of the talk under a sound; the rest is speech
WALL_SHARE = 0.05  # of scenes, whose sounds come from another room
MISTAKE_WEIGHT = 6  # a piece that surely raises a false alert is drawn this much more often


@dataclass(frozen=True)
class Batch:
    """Examples, with what is heard in them."""

    mel: Floats  # [examples, context + frames, mels]; the context only feeds normalisation
    heard: Floats  # [examples, strides, labels]: 1 where a label sounds within a stride
    unsure: Floats  # [examples, labels]: 1 for a label that may sound though it is not marked
    before: np.ndarray  # [examples]: whose frames are each example's past, or -1 for zeros
    label_strides: int  # for how long a label is the target after it has sounded
    announced: np.ndarray  # [labels]: true for those that the finished model can announce
    pieces: list[str]  # the name of each example's main sound, or ""


class Pool:
    """Pieces to draw from, with the labels balanced, and within a label its collections."""

    def __init__(
        self,
        pieces: list[Piece],
        label_weights: dict[str, float],
        mistakes: dict[str, float] | None = None,
    ) -> None:
        odds = _odds(pieces, label_weights)
        if mistakes:
            odds *= [1 + MISTAKE_WEIGHT * mistakes.get(piece.name, 0) for piece in pieces]
        self.pieces, self._odds = pieces, np.cumsum(odds) / odds.sum()

    def draw(self, random: Generator) -> Piece:
        return self.pieces[int(np.searchsorted(self._odds, random.random()))]


class Scenes:
    """Makes batch after batch of new examples from the pieces.

    `mistakes` gives, by a piece's name, how surely it has raised a false alert of late.
    """

    def __init__(
        self,
        corpus: Corpus,
        pieces: list[Piece],
        preset: Preset,
        random: Generator,
        mistakes: dict[str, float] | None = None,
    ) -> None:
        self.random, self.corpus = random, corpus
        self.mixtures, self.talk = preset.training.mixtures, preset.training.talk
        self.stride = preset.network.stride_frames
        self.context = preset.network.context_frames
        self.frames = preset.scene_strides * self.stride
        self.label_strides = preset.label_strides
        self.length = self.context + self.frames
        edges = band_edges_hz(preset.front_end)
        self.centres_hz, self.white = edges[1:-1], (edges[2:] - edges[:-2]) / (2 * edges[-1])
        self.shapes = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, len(self.white))))
        data, labels = preset.data, corpus.labels
        by_label = defaultdict(list)
        for piece in pieces:
            by_label[piece.label].append(piece)
        self.sounds = Pool(pieces, data.label_weights, mistakes)
        self.pools = {label: Pool(own, {}) for label, own in by_label.items()}
        backdrop = [piece for label in preset.roles.backdrop for piece in by_label.get(label, [])]
        shares = {"music": MUSIC_SHARE / (1 - MUSIC_SHARE)}
        self.backdrop = Pool(backdrop, shares) if backdrop and self.talk else None
        self.may_hold = {label: np.isin(labels, data.may_hold.get(label, [])) for label in labels}
        self.announced = np.isin(labels, [*data.unannounced, BACKGROUND], invert=True)

    def batch(self, size: int) -> Batch:
        """The first examples are noise alone and then talk alone, to serve as the others' past."""
        random, quiet = self.random, max(1, size // 16)
        plain = 2 * quiet if self.backdrop else quiet
        mel = np.empty((size, self.length, len(self.white)), np.float32)
        heard = np.zeros((size, self.frames // self.stride, len(self.corpus.labels)), np.float32)
        unsure = np.zeros((size, len(self.corpus.labels)), np.float32)
        before, names = np.empty(size, np.int64), [""] * size
        for row in range(size):
            if row < quiet:
                mel[row], before[row] = self._microphone(self._noise()), row
                continue
            onset = None if row < plain or random.random() < 0.3 else self._onset()
            marks, extra = (heard[row], unsure[row]), random.random()
            talks = row >= plain and extra < self.talk
            pool = self.backdrop if self.backdrop and row < plain else self.sounds
            piece = pool.draw(random)
            sound, names[row] = self._sound(piece, onset, *marks), piece.name
            if random.random() < WALL_SHARE:
                sound = self._through_wall(sound)
            if self.backdrop and talks:
                sound += self._sound(self.backdrop.draw(random), None, *marks) * self._power(-14, 3)
            elif row >= plain and extra > 1 - self.mixtures:
                other = onset if random.random() < 0.6 else self._onset()
                sound += self._sound(self.sounds.draw(random), other, *marks) * self._power(-8, 8)
            clean = random.random() < 0.2
            noise = self._noise() * (self._power(-80, -40) if clean else self._power(-45, -13))
            if clean and random.random() < 0.6:
                noise[:] = 0
            mel[row] = self._microphone(sound + noise)
            if onset is None:
                before[row] = row
            elif self.backdrop and talks:
                before[row] = random.integers(quiet, plain)
            elif random.random() < 0.25:  # the stream begins here
                mel[row, : self.context], before[row] = 0, -1
            else:
                before[row] = random.integers(quiet if random.random() < 0.85 else size)
        unsure = np.maximum(unsure, unsure[before] * (before >= 0)[:, None])
        return Batch(mel, heard, unsure, before, self.label_strides, self.announced, names)

    def _power(self, low_db: float, high_db: float) -> float:
        return float(10 ** (self.random.uniform(low_db, high_db) / 10))

    def _onset(self) -> int:
        return self.context + int(self.frames * 0.4 * self.random.random() ** 2)

    def _varied(self, piece: Piece) -> Floats:
        """A random variant, changed a little in speed, pitch, colour and contrast, peaking at 1."""
        random = self.random
        mel = piece.variant(random.random())
        if random.random() < 0.5:
            mel = mel[np.arange(0, len(mel), 1.25 ** random.uniform(-1, 1)).astype(int)]
        if random.random() < 0.15:
            bands = np.arange(mel.shape[1]) + random.choice([-2, -1, 1, 2])
            mel = mel.take(bands, axis=1, mode="clip")
        mel = mel * self._equaliser(3.0)
        if random.random() < 0.3:
            mel = mel ** np.float32(random.uniform(0.8, 1.2))
        return mel / (mel.sum(axis=1).max() + 1e-20)

    def _equaliser(self, spread_db: float) -> Floats:
        curve_db = self.random.normal(0, spread_db / np.sqrt(np.arange(1, 7))) @ self.shapes
        return (10 ** (curve_db * self.random.random() / 10)).astype(np.float32)

    def _steady(self, mel: Floats) -> Floats:
        """A noise's frames, less its fades, going on for a whole example."""
        level = mel.sum(axis=1)
        body = mel[level >= np.median(level) / 8]
        body = body[1:-1] if len(body) > 2 else body
        return body.take(np.arange(self.length) + self.random.integers(len(body)), 0, mode="wrap")

    def _noise(self) -> Floats:
        noise = self._steady(self._varied(self.pools[BACKGROUND].draw(self.random)))
        return noise / (noise.sum(axis=1).mean() + 1e-20)

    def _sound(self, piece: Piece, onset: int | None, heard: Floats, unsure: Floats) -> Floats:
        """A sound that begins at frame `onset`, or is under way, and is marked in the arrays."""
        random, label, mel = self.random, piece.label, self._varied(piece)
        if label == BACKGROUND:  # a machine that runs, starts or stops
            placed = self._steady(mel)
            placed[: onset or 0] = 0
            if random.random() < 0.2:
                placed[random.integers(self.context, self.length) :] = 0
            return placed
        placed = self._placed(mel, onset)
        if piece.may_hold is not None:
            unsure[[self.corpus.labels.index(one) for one in piece.may_hold]] = 1
            return placed
        if random.random() < SAME_LABEL_SHARE:
            second = self._varied(self.pools[label].draw(random))
            placed += self._placed(second, onset) * self._power(-10, 0)
        level = placed[self.context :].sum(axis=1).reshape(-1, self.stride).max(axis=1)
        heard[level >= AUDIBLE / 2, self.corpus.labels.index(label)] = 1
        unsure[self.may_hold[label]] = 1
        return placed

    def _placed(self, mel: Floats, onset: int | None) -> Floats:
        """A clip laid into an example's frames, so that some of its sound falls within them."""
        random = self.random
        audible = np.flatnonzero(mel.sum(axis=1) >= AUDIBLE * mel.sum(axis=1).max())
        if onset is None:
            shift = (
                self.context + random.integers(self.frames * 3 // 4 + 1) - random.choice(audible)
            )
            period = len(mel) + (random.integers(self.frames) if len(mel) < self.frames else 0)
            mel = np.pad(mel, ((0, int(period) - len(mel)), (0, 0)))
            return mel.take(np.arange(self.length) - shift, axis=0, mode="wrap")
        anchor = audible[0] if random.random() < 0.65 else random.choice(audible)
        mel = mel[max(0, anchor - random.integers(2, 12)) :][: self.length - onset]
        return np.pad(mel, ((onset, self.length - onset - len(mel)), (0, 0)))

    def _through_wall(self, sound: Floats) -> Floats:
        """A wall or a shut door takes more away with every octave. The loudest frame stays so."""
        octaves = np.log2(self.centres_hz / self.random.uniform(150, 600)).clip(min=0)
        muffled = sound * (self._power(-11, -4) ** octaves).astype(np.float32)
        return muffled * (sound.sum(axis=1).max() / (muffled.sum(axis=1).max() + 1e-20))

    def _microphone(self, mel: np.ndarray) -> Floats:
        random = self.random
        if random.random() < 0.45:
            mel = mel * self.corpus.microphones[random.integers(len(self.corpus.microphones))]
        low_rate = random.random() < 0.28  # such as a camera's 8 kHz
        if random.random() < (0.6 if low_rate else 0.08):  # a codec, whose noise follows the signal
            mel = mel + mel.sum(axis=1, keepdims=True) * self.white * self._power(-42, -30)
        if low_rate:
            cut_hz = 3800 if random.random() < 0.75 else random.uniform(3400, 7500)
            mel = mel * 10 ** (-np.clip((self.centres_hz - cut_hz) / 60, 0, 12))
        if random.random() < 0.03:  # lost packets
            for first in random.integers(self.length, size=random.integers(1, 8)):
                mel[first : first + random.integers(1, 6)] *= self._power(-80, -10)
        return mel * self._power(-45, -10)


def _odds(pieces: list[Piece], label_weights: dict[str, float]) -> np.ndarray:
    """Each piece's weight in the draw."""
    sizes = Counter((piece.label, piece.collection) for piece in pieces)
    totals: dict[str, float] = defaultdict(float)
    for label, _, weight in {(piece.label, piece.collection, piece.weight) for piece in pieces}:
        totals[label] += weight
    return np.array(
        [
            label_weights.get(piece.label, 1)
            * piece.weight
            / (totals[piece.label] * sizes[piece.label, piece.collection])
            for piece in pieces
        ]
    )
