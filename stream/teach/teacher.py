"""Teaches a model a sound, or makes it forget one. Every change learns all its sounds afresh."""

from dataclasses import dataclass

import numpy as np

from ...export.lessons import ROOM, Embeddings, Memory, recall
from ...export.modelfile import Model
from ...export.taught import Head, Sound, directions, with_head, without_head
from ...model.audio.frontend import Floats
from ...model.common.errors import UsageError
from ...model.network.architecture import BACKGROUND
from .classifier import FOLDS, fit
from .examples import EXAMPLE_SECONDS, loudest_part
from .rehearsal import Stage

MIN_EXAMPLES, MAX_EXAMPLES, MAX_SOUNDS = 3, 50, 30
BACKGROUND_PIECES = 8  # of each recording
REPLACED_SCORE = 0.1  # a built-in label that scores this on an example gives way to the sound
ALIKE_SCORE = 0.5
FALSE_SHARE = 0.001  # of the other sounds may pass a taught sound's threshold
THRESHOLDS = (0.5, 0.85)


@dataclass(frozen=True)
class Report:
    threshold: float
    left_out: list[float]  # each example's score, by a fit that did not see it
    alike: list[str]  # the known sounds that it may be mistaken for


def example_count(lesson: Embeddings | None) -> int:
    return int(lesson.tags.max()) + 1 if lesson else 0


class Teacher:
    def __init__(self, model: Model) -> None:
        self.memory, self.base = recall(model), without_head(model)
        self._replaces = dict(model.description.taught)
        self._stage = Stage(self.base)
        self.rate = self._stage.rate

    def check_room_for(self, label: str, count: int) -> None:
        """Refuses `count` more examples before anyone takes the trouble to record them."""
        lessons = self.memory.lessons
        total = count + example_count(lessons.get(label))
        if label not in lessons and len(lessons) >= MAX_SOUNDS:
            raise UsageError(f"a model holds at most {MAX_SOUNDS} taught sounds; --remove one")
        if total > MAX_EXAMPLES:
            raise UsageError(f"{total} examples of '{label}' is past the limit of {MAX_EXAMPLES}")
        if total < MIN_EXAMPLES and label != BACKGROUND:
            raise UsageError(
                f"a new sound needs at least {MIN_EXAMPLES} examples, each in its own file, "
                f"and 5 are better; '{label}' has {total}"
            )

    def teach(
        self, label: str, recordings: list[Floats], room: Floats | None = None
    ) -> tuple[Model, Report]:
        self.check_room_for(label, len(recordings))
        steady, earlier = label == BACKGROUND, self.memory.lessons.get(label)
        first, labels = example_count(earlier), self.base.description.labels
        examples = [
            self._most_alarming(one) if steady else [loudest_part(one, self.rate)]
            for one in recordings
        ]
        parts = [part for example in examples for part in example]
        numbers = np.repeat(first + np.arange(len(examples)), list(map(len, examples)))
        values, tags, scores = self._stage.rehearse(parts, room, steady=steady, seed=first)
        by_part = np.array([scores[tags == part].mean(axis=0) for part in range(len(parts))])
        # The labels that a background raises now and then are the very ones to be rid of.
        raised = np.percentile(scores, 98, axis=0) if steady else by_part.max(axis=0)
        replaced = {labels[index] for index in np.flatnonzero(raised >= REPLACED_SCORE)}
        self._replaces[label] = sorted((replaced | {*self._replaces.get(label, ())}) - {label})
        tags = np.where(tags == ROOM, ROOM, numbers[tags])
        if earlier:
            values, tags = np.concatenate([earlier.values, values]), np.append(earlier.tags, tags)
        self.memory.lessons[label] = Embeddings.pack(values, tags)
        model, reports = self._learn()
        alike = [labels[index] for index in np.flatnonzero(by_part.mean(axis=0) >= ALIKE_SCORE)]
        alike = [one for one in alike if one not in (label, BACKGROUND)] + reports[label].alike
        return model, Report(
            model.description.thresholds.get(label, 0), reports[label].left_out, alike
        )

    def forget(self, label: str) -> Model:
        del self.memory.lessons[label], self._replaces[label]
        return self._learn()[0] if self.memory.lessons else self.base

    def _most_alarming(self, recording: Floats) -> list[Floats]:
        """The pieces of a background in which the model hears the most."""
        description = self.base.description
        sounds = [label != BACKGROUND for label in description.labels]
        alarm = self._stage.hear(recording)[0][:, sounds].max(axis=1)
        count = min(len(alarm), max(1, round(len(recording) / self.rate / EXAMPLE_SECONDS)))
        worst = np.argsort([-piece.max() for piece in np.array_split(alarm, count)])
        pieces = np.array_split(recording, count)
        return [pieces[index] for index in worst if np.ptp(pieces[index])][:BACKGROUND_PIECES]

    def _learn(self) -> tuple[Model, dict[str, Report]]:
        known, lessons = self.memory.known, self.memory.lessons
        names, sets = list(lessons), [known, *lessons.values()]
        classes = np.concatenate([(one.tags != ROOM) * i for i, one in enumerate(sets)])
        allowed = classes[:, None] == np.arange(len(sets))
        for index, label in enumerate(self.base.description.labels):
            if label in lessons:  # the built-in examples of a taught label may count as either
                allowed[np.flatnonzero(known.tags == index), 1 + names.index(label)] = True
        tags = np.concatenate([one.tags for one in sets])
        folds = np.where(classes, tags, np.arange(len(tags))) % FOLDS
        learned = fit(directions(np.concatenate([one.values for one in sets])), allowed, folds)
        sounds, reports = [], {}
        for column, label in enumerate(names, 1):
            shares, own = learned.held_out[:, column], classes == column
            others = shares[allowed[:, 0] & ~allowed[:, column]]
            needed = np.quantile(others, 1 - FALSE_SHARE) if len(others) else 0
            threshold = round(float(np.clip(needed, *THRESHOLDS)), 2)
            left_out = [
                float(np.median(shares[own & (tags == tag)])) for tag in np.unique(tags[own])
            ]
            rivals = np.flatnonzero(learned.held_out[own, 1:].mean(axis=0) >= ALIKE_SCORE / 2)
            alike = [names[index] for index in rivals if names[index] != label]
            sounds.append(Sound(label, threshold, self._replaces[label]))
            reports[label] = Report(threshold, left_out, alike)
        head = Head(sounds, learned.weights, learned.bias)
        return with_head(self.base, head, Memory(known, lessons)), reports
