"""Learns a model's head from all its lessons. Every change learns the whole head afresh."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...export.devices import TaughtDevice
from ...export.lessons import ROOM, Lesson, Note, TeachingData, recall
from ...export.modelfile import BuiltFrom, Model
from ...export.taught import Head, TaughtSound, Veto, directions, with_head, without_head
from ...model.audio.frontend import Floats
from ...model.devices import Template
from ...model.network.architecture import BACKGROUND
from .classifier import FOLDS, Fit, fit
from .vetoes import damping, learn_veto

FALSE_SHARE = 0.001  # of the other sounds may pass a taught sound's threshold
THRESHOLDS = (0.5, 0.85)  # the limits of that threshold
ALIKE_SHARE = 0.25  # of a sound's score, going to another taught sound, makes the two alike


@dataclass(frozen=True)
class CrossValidation:
    """How a taught sound does on examples that were left out."""

    threshold: float
    left_out: list[float]  # each example's score, by a fit that did not see it; oldest first
    unclaimed: list[float]  # the part of that example's score that went to no taught sound
    alike: list[str]  # the other taught sounds that it may be mistaken for


@dataclass(frozen=True)
class Learned:
    """A taught model, and how each sound that it learned from examples does."""

    model: Model
    checks: dict[str, CrossValidation]


def fingerprint(model: Model, notes: Sequence[Note] = ()) -> BuiltFrom:
    """What a model that is built from this one records of it."""
    digest = hashlib.sha256(model.content).hexdigest()
    return BuiltFrom(name=model.name, sha256=digest, lessons=[note.id for note in notes])


class Learner:
    """A model taken apart into its base and its lessons, so that it can be built with others."""

    def __init__(self, model: Model) -> None:
        self.model, data = model, recall(model)
        self.known, self.lessons = data.known, list(data.lessons)
        description = model.description
        unknown = BuiltFrom(name="", sha256="")  # earlier releases did not record it
        self.built_from = description.built_from or (
            unknown if self.lessons else fingerprint(model)
        )
        self.ever_added = [*description.forgotten, *description.added]

    @cached_property
    def base(self) -> Model:
        return without_head(self.model)

    def learn(self, lessons: Sequence[Lesson]) -> Learned:
        data, built_in = TeachingData(self.known, lessons), self.base.description
        rows = DirectionTable(data, built_in.labels)
        softmax = _softmax(rows, lessons)
        bias, sounds, checks = softmax.bias.copy(), [], {}
        for column, label in enumerate(rows.sounds, -len(rows.sounds)):
            checks[label] = _cross_validation(label, rows, softmax.held_out)
            threshold = checks[label].threshold
            notes = [one.note for one in lessons if one.note.label == label and _is_sound(one)]
            replaces = {other for note in notes for other in note.replaces if other in rows.labels}
            sounds.append(TaughtSound(label, threshold, sorted(replaces)))
            # A built-in label keeps its own threshold. Where that is the higher one, the taught
            # score is raised, so that it passes just as it would under a new name.
            if (own := built_in.thresholds.get(label, 0)) > threshold:
                bias[column] += _logit(own) - _logit(threshold)
        head = Head(sounds, softmax.weights, bias, *_vetoes(rows, lessons), _devices(lessons, rows))
        return Learned(with_head(self.base, head, data, self.built_from, self.ever_added), checks)


def device_templates(lessons: Sequence[Lesson], label: str) -> dict[str, Template]:
    """Those of a taught device as they now stand, by the `audio` of their examples."""
    examples = [(one.note, example) for one in lessons for example in one.note.examples]
    templates = {
        example.audio: example.template
        for note, example in examples
        if note.label == label and example.template
    }
    for _, example in examples:
        templates |= {name: one for name, one in example.stricter.items() if name in templates}
    return templates


def _is_sound(lesson: Lesson) -> bool:
    return lesson.note.label != BACKGROUND and lesson.note.method == "examples"


class DirectionTable:
    """Every stored embedding, as directions [rows, features], with what each is of."""

    def __init__(self, data: TeachingData, built_in: list[str]) -> None:
        lessons = data.lessons
        sets = [data.known, *(lesson.embeddings for lesson in lessons)]
        self.directions = directions(np.concatenate([one.values for one in sets]))
        self.tags = np.concatenate([one.tags for one in sets])
        self.lesson = np.repeat(np.arange(-1, len(lessons)), [len(one.tags) for one in sets])
        self.known = self.lesson < 0
        self.sounds = list(dict.fromkeys(one.note.label for one in lessons if _is_sound(one)))
        self.labels = list(dict.fromkeys([*built_in, *self.sounds]))
        self.label = np.where(self.known, self.tags, -1)  # an index into `labels`, or -1
        self.example = np.full(len(self.tags), -1)  # counted through all the lessons of a sound
        counts = dict.fromkeys(self.sounds, 0)
        for number, lesson in enumerate(lessons):
            own, label = (self.lesson == number) & (self.tags != ROOM), lesson.note.label
            if label in self.labels and label != BACKGROUND:
                self.label[own] = self.labels.index(label)
            if _is_sound(lesson):
                self.example[own] = counts[label] + self.tags[own]
                counts[label] += len(lesson.note.examples)

    def of(self, label: str) -> np.ndarray:
        """Marks the true examples of `label`, built in or taught."""
        return self.label == self.labels.index(label)


def _logit(share: float) -> float:
    return float(np.log(share / max(1 - share, 1e-3)))


def _softmax(rows: DirectionTable, lessons: Sequence[Lesson]) -> Fit:
    """Its classes are the built-in labels, the room, and last the taught sounds.

    False alarms and devices take no part, so that they cannot cost a taught sound its score. Those
    of earlier releases do, because nothing else told them from the sounds that were taught.
    """
    count, features = rows.directions.shape
    if not rows.sounds:
        return Fit(np.zeros((features, 0), "f4"), np.zeros(0, "f4"), np.zeros((count, 0), "f4"))
    taught = rows.example >= 0
    older = [
        number
        for number, note in enumerate(lesson.note for lesson in lessons)
        if note.label == BACKGROUND and not note.examples[0].audio
    ]
    false = np.isin(rows.lesson, older) & (rows.tags != ROOM)
    used = taught | rows.known | false | (rows.tags == ROOM)
    kinds = np.select([rows.known, false], [rows.tags, len(rows.labels) + rows.lesson], ROOM)
    untaught, classes = np.unique(kinds, return_inverse=True)
    for number, label in enumerate(rows.sounds, len(untaught)):
        classes[taught & rows.of(label)] = number
    folds = np.where(taught, rows.example, np.arange(count)) % FOLDS
    fitted = fit(rows.directions[used], classes[used], folds[used], len(untaught))
    held_out = np.zeros((count, len(rows.sounds)), np.float32)
    held_out[used] = fitted.held_out[:, len(untaught) :]
    return fitted._replace(held_out=held_out)


def _cross_validation(label: str, rows: DirectionTable, held_out: Floats) -> CrossValidation:
    """`held_out` is [rows, sounds]."""
    shares, own = held_out[:, rows.sounds.index(label)], rows.of(label) & (rows.example >= 0)
    others = shares[(rows.known | (rows.tags == ROOM)) & ~rows.of(label)]
    needed = np.quantile(others, 1 - FALSE_SHARE) if len(others) else 0
    examples = [own & (rows.example == number) for number in np.unique(rows.example[own])]
    rivals = zip(rows.sounds, held_out[own].mean(axis=0), strict=True)
    return CrossValidation(
        threshold=round(float(np.clip(needed, *THRESHOLDS)), 2),
        left_out=[float(np.median(shares[example])) for example in examples],
        unclaimed=[1 - float(np.median(held_out[example].sum(axis=1))) for example in examples],
        alike=[other for other, share in rivals if other != label and share >= ALIKE_SHARE],
    )


def _vetoes(rows: DirectionTable, lessons: Sequence[Lesson]) -> tuple[list[Veto], Floats]:
    """One for each example and each label that it was mistaken for, and the damping they share."""
    mistakes = [
        (label, (rows.lesson == number) & (rows.tags == tag))
        for number, lesson in enumerate(lessons)
        for tag, example in enumerate(lesson.note.examples)
        for label in example.mistaken
        if label in rows.labels  # it may be a device, or have been undone since
        and len(lesson.embeddings.tags)
    ]
    if not mistakes:
        return [], np.zeros((rows.directions.shape[1], 0), np.float32)
    damped, vetoes = damping(rows.directions[rows.known], rows.tags[rows.known]), []
    for label, false in mistakes:
        true = rows.of(label) if rows.of(label).any() else rows.known
        vetoes.append(learn_veto(label, rows.directions[false], rows.directions[true], damped))
    return vetoes, damped


def _devices(lessons: Sequence[Lesson], rows: DirectionTable) -> list[TaughtDevice]:
    """The taught devices, and the machines whose sound is nothing."""
    devices, labels = [], {lesson.note.label for lesson in lessons}
    templates = {label: device_templates(lessons, label) for label in labels}
    for note in (lesson.note for lesson in lessons):
        for example in (one for one in note.examples if one.template):
            held_back = sorted({*note.replaces, *example.mistaken} & {*rows.labels})
            template = templates[note.label][example.audio]
            devices.append(TaughtDevice(note.label, template, held_back))
    return devices
