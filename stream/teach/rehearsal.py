"""Plays examples to a model at other levels, speeds and rooms, and keeps its embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from ...export.lessons import ROOM
from ...export.modelfile import Model
from ...model.audio import synthetic
from ...model.audio.frontend import Floats
from ..engines.engine import HostEngine
from .finding import loudest_level, loudest_part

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
        size, frames = STEP_STRIDES * description.stride_frames, description.clip_frames(padded)
        self._engine.reset(0)
        steps = [
            self._engine.step([0], frames[None, first : first + size])
            for first in range(0, len(frames), size)
        ]
        scores, embeddings = (
            np.concatenate(parts, axis=1)[0] for parts in zip(*steps, strict=True)
        )
        return scores, embeddings

    def rehearse(self, excerpts: Sequence[Floats], *, same_speed: bool) -> Rehearsed:
        """Plays the loudest part of each as it is, and in variants."""
        description = self._description
        variants = max(2, min(VARIANTS, MOST_VARIANTS // len(excerpts)))
        lead = description.pooled_strides * description.stride_samples
        after = round(LINGER_SECONDS * self.rate)
        embeddings, scores, tags = [], [], []
        for number, excerpt in enumerate(excerpts):
            example, start_seconds = loudest_part(excerpt, self.rate)
            room = excerpt[: round(start_seconds * self.rate)]
            random = np.random.default_rng([number, len(example)])
            for variant in range(variants):
                sound = self._changed(example, random, same_speed) if variant else example
                # One variant in four is there from the very start, as a sound in a clip may be.
                before = lead if variant % 4 else 0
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

    def _noise(self, room: Floats, length: int, random: Generator) -> Floats:
        """The user's own room half the time, where half a second of it came before the sound."""
        if len(room) < self.rate / 2 or not room.var() or random.random() < 0.5:
            room = synthetic.steady_noise(random, 2 * self.rate, self.rate)
        return np.resize(np.roll(synthetic.unit_power(room), random.integers(len(room))), length)
