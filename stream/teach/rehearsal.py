"""Plays examples to a model at other speeds, levels and rooms, and keeps its embeddings."""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from ...export.lessons import ROOM
from ...export.modelfile import Model
from ...model.audio import synthetic
from ...model.audio.frontend import Floats, mel_power
from ..engines.engine import HostEngine
from .examples import loudest_level

VARIANTS = 14  # of each example; fewer where there are many
MOST_VARIANTS = 140
MOMENTS = 4  # embeddings kept of each variant
SPEED_CHANGE = 1.5  # at most; most variants lie near 1
FIRST_SECONDS = 0.3  # a sound is to be known from this long after it begins
LINGER_SECONDS = 1.5  # and until this long after it ends
NOISE_DB = (-70.0, -12.0)  # the range of the noise's level, against the sound's loudest
ROOM_SHARE = 0.6  # of the variants have reverberation
STEP_STRIDES = 64


class Rehearsed(NamedTuple):
    """The moments that were kept."""

    embeddings: Floats  # [moments, features]
    tags: np.ndarray  # [moments]: the example's number, or ROOM
    scores: Floats  # [moments, labels]


class Player:
    """Plays audio straight to a model, without the event rule."""

    def __init__(self, model: Model) -> None:
        self._description, self._engine = model.description, HostEngine(model, 1)
        self.rate = model.description.front_end.rate

    def play(self, samples: np.ndarray) -> tuple[Floats, Floats]:
        """Scores [strides, labels] and embeddings [strides, features] of one stream."""
        description = self._description
        padded = np.pad(samples, (0, -len(samples) % description.stride_samples))
        size = STEP_STRIDES * description.stride_frames
        mel = mel_power(padded, description.front_end)[None]
        self._engine.reset(0)
        steps = [self._engine.step([0], mel[:, i : i + size]) for i in range(0, mel.shape[1], size)]
        scores, embeddings = (
            np.concatenate(parts, axis=1)[0] for parts in zip(*steps, strict=True)
        )
        return scores, embeddings

    def rehearse(
        self, examples: list[Floats], room: Floats | None, seed: int, *, same_speed: bool
    ) -> Rehearsed:
        """Plays each example as it is, and in variants. `room` is a recording of its noise."""
        random, description = np.random.default_rng(seed), self._description
        variants = max(2, min(VARIANTS, MOST_VARIANTS // len(examples)))
        lead = description.pooled_strides * description.stride_samples
        embeddings, scores, tags = [], [], []
        for number, example in enumerate(examples):
            for variant in range(variants):
                sound = self._changed(example, random, same_speed) if variant else example
                # One variant in four is there from the very start, as a sound in a clip may be.
                before = lead if variant % 4 else 0
                after = round(LINGER_SECONDS * self.rate)
                scene = np.pad(sound / loudest_level(sound, self.rate), (before, after))
                noise_db = random.uniform(*NOISE_DB) if variant else NOISE_DB[0]
                scene += self._noise(room, len(scene), random) * 10 ** (noise_db / 20)
                scored, heard = self.play(scene * synthetic.gain(random, -45, -10))
                onset = before // description.stride_samples
                first = min(onset + FIRST_SECONDS / description.stride_seconds, len(heard) - 1)
                places = (np.arange(MOMENTS) + random.random(MOMENTS)) / MOMENTS
                moments = (first + places * (len(heard) - first)).astype(int).tolist()
                tags += [number] * MOMENTS
                if onset:
                    moments.append(random.integers(onset))
                    tags.append(ROOM)
                embeddings.append(heard[moments])
                scores.append(scored[moments])
        return Rehearsed(np.concatenate(embeddings), np.array(tags), np.concatenate(scores))

    def _changed(self, example: Floats, random: Generator, same_speed: bool) -> Floats:
        speed = 1 if same_speed else SPEED_CHANGE ** random.triangular(-1, 0, 1)
        sound = soxr.resample(np.pad(example, (0, 8)), round(self.rate * speed, -2), self.rate)
        sound[1:] -= random.uniform(-0.6, 0.6) * sound[:-1]  # a duller or a brighter microphone
        if random.random() < ROOM_SHARE:
            response = synthetic.reverberation(random, self.rate)
            wet = synthetic.in_room(sound, response, synthetic.gain(random, -16, 3))
            sound = wet[: len(sound) + len(response) // 3]
        return sound

    def _noise(self, room: Floats | None, length: int, random: Generator) -> Floats:
        """The user's own room half the time, where there is a recording of it."""
        if room is None or not room.any() or random.random() < 0.5:
            room = synthetic.steady_noise(random, 2 * self.rate, self.rate)
        return np.resize(np.roll(synthetic.unit_power(room), random.integers(len(room))), length)
