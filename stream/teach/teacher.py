"""Turns recordings into a lesson: which parts of them count, and which labels must give way."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from ...export.lessons import ROOM, Embeddings, Lesson, Memory, Note, recall
from ...export.modelfile import Model
from ...export.taught import without_head
from ...model.audio.frontend import Floats
from ...model.common.errors import UsageError
from ...model.network.architecture import BACKGROUND
from .examples import loudest_part
from .learning import Learned, learn
from .rehearsal import LINGER_SECONDS, Player, Rehearsed

MIN_EXAMPLES, MAX_EXAMPLES, MAX_SOUNDS = 3, 50, 30
MAX_FALSE_ALARMS = 200  # recordings taught as `background`
FALSE_ALARM_PIECES = 8  # of each recording, for each label
HEARD_MOMENTS = 16  # embeddings kept of a false alarm just as it was recorded
REPLACED_SCORE = 0.1  # a built-in label that scores this on an example gives way to the sound


class Recording(NamedTuple):
    """What the user gives: mono [samples] at the model's rate."""

    samples: Floats
    origin: str  # a file's name, or an event's id
    mistaken: tuple[str, ...] = ()  # the labels that it was wrongly announced as


class Example(NamedTuple):
    """The part of a recording that is rehearsed."""

    samples: Floats
    mistaken: list[str]
    heard: Floats  # [moments, features]: the embeddings that raised the mistaken label


@dataclass(frozen=True)
class Taught:
    """A lesson, the model that has learned it, and what the model made of it before."""

    lesson: Lesson
    learned: Learned
    scores_before: dict[str, Floats]  # for each label, its mean score [examples]


class Teacher:
    """Makes new models from `model`, which itself never changes."""

    def __init__(self, model: Model) -> None:
        self.model, self.memory, self.base = model, recall(model), without_head(model)
        self._player = Player(model)
        self.rate = self._player.rate

    def recordings_of(self, label: str) -> int:
        """How many the model has been given for `label` so far."""
        return sum(one.note.recordings for one in self.memory.lessons if one.note.label == label)

    def check_room_for(self, label: str, count: int) -> None:
        """Refuses `count` more examples before anyone takes the trouble to record them."""
        total, sounds = count + self.recordings_of(label), {*self.model.description.taught}
        limit = MAX_FALSE_ALARMS if label == BACKGROUND else MAX_EXAMPLES
        if len((sounds | {label}) - {BACKGROUND}) > MAX_SOUNDS:
            raise UsageError(f"a model holds at most {MAX_SOUNDS} taught sounds; remove one")
        if total > limit:
            raise UsageError(f"{total} examples of '{label}' is past the limit of {limit}")
        if label not in (*self.model.description.labels, BACKGROUND) and total < MIN_EXAMPLES:
            raise UsageError(
                f"a new sound needs at least {MIN_EXAMPLES} examples, and 5 are better; "
                f"'{label}' has {total}"
            )
        if not count:
            raise UsageError(f"give at least one example of '{label}'")

    def teach(self, label: str, recordings: list[Recording], room: Floats | None = None) -> Taught:
        """Adds one lesson. `room` is a recording of the room without the sound."""
        self.check_room_for(label, len(recordings))
        most = FALSE_ALARM_PIECES if label == BACKGROUND else 1
        examples = [example for one in recordings for example in self._examples(one, most)]
        sounds = [example.samples for example in examples]
        # Pitch may be all that tells a taught sound from its false alarm, so that keeps its own.
        mistaken = {one for example in examples for one in example.mistaken}
        same_speed = label == BACKGROUND and bool(mistaken & {*self.model.description.added})
        seed = self.recordings_of(label)
        rehearsed = self._player.rehearse(sounds, room, seed, same_speed=same_speed)
        by_example = [rehearsed.scores[rehearsed.tags == n].mean(0) for n in range(len(examples))]
        scores = dict(zip(self.model.description.labels, np.array(by_example).T, strict=True))
        note = Note(
            id=secrets.token_hex(3),
            label=label,
            made=datetime.now(UTC).isoformat(timespec="seconds"),
            origins=list(dict.fromkeys(one.origin for one in recordings)),
            recordings=len(recordings),
            replaces=[] if label == BACKGROUND else self._replaced(label, rehearsed, scores),
            mistaken=[example.mistaken for example in examples],
        )
        heard = [example.heard for example in examples]
        values = np.concatenate([rehearsed.embeddings, *heard])
        tags = np.append(rehearsed.tags, np.repeat(range(len(heard)), list(map(len, heard))))
        lesson = Lesson(note, Embeddings.pack(values, tags))
        memory = replace(self.memory, lessons=[*self.memory.lessons, lesson])
        return Taught(lesson, learn(self.base, memory), scores)

    def forget(self, ids: set[str]) -> Model:
        """The model as it would be had it never been given these lessons."""
        kept = [lesson for lesson in self.memory.lessons if lesson.note.id not in ids]
        return learn(self.base, Memory(self.memory.known, kept)).model

    def nearly_raised(self, samples: Floats) -> list[str]:
        """The label that comes nearest to its threshold, if it gets half of the way."""
        description = self.model.description
        peaks = zip(description.labels, self._player.play(samples)[0].max(axis=0), strict=True)
        nearness = {one: peak / description.thresholds[one] for one, peak in peaks}
        nearness.pop(BACKGROUND, None)
        return [one for one in nearness if nearness[one] == max(nearness.values()) >= 0.5]

    def _examples(self, recording: Recording, most: int) -> list[Example]:
        """The pieces that score highest for each mistaken label; with none, the loudest part."""
        description, samples = self.model.description, recording.samples
        if not recording.mistaken:
            none = np.zeros((0, self.model.embedding_size), np.float32)
            return [Example(loudest_part(samples, self.rate).samples, [], none)]
        stride, linger = description.stride_samples, round(LINGER_SECONDS * self.rate)
        scores, embeddings = self._player.play(np.pad(samples, (0, linger)))
        examples = []
        for label in recording.mistaken:
            left = scores[:, description.labels.index(label)].copy()
            for piece in range(most):
                peak = int(left.argmax())
                if piece and left[peak] < description.thresholds[label]:
                    break
                # A score rests on the pooled strides before it.
                first = max(0, peak - description.pooled_strides)
                end = peak + linger // stride + 1
                high = first + np.flatnonzero(left[first:end] >= left[peak] / 2)
                heard = embeddings[high[:: -(-len(high) // HEARD_MOMENTS)]]
                window = samples[first * stride : end * stride]
                sound = loudest_part(window if window.any() else samples, self.rate).samples
                examples.append(Example(sound, [label], heard))
                left[first : peak + description.pooled_strides] = 0
        return examples

    def _replaced(self, label: str, rehearsed: Rehearsed, scores: dict[str, Floats]) -> list[str]:
        """The built-in labels that the examples raise.

        An alert label gives way only if it would really be announced. A private one never does,
        because its score is what keeps speech out of the clips.
        """
        description = self.base.description
        high = np.percentile(rehearsed.scores[rehearsed.tags != ROOM], 90, axis=0)
        return [
            other
            for index, other in enumerate(description.labels)
            if other not in (label, *description.roles.private)
            and scores[other].max() >= REPLACED_SCORE
            and (
                other not in description.alert_labels
                or high[index] >= description.thresholds[other]
            )
        ]
