"""Learns a model's head from all its lessons. Every change learns the whole head afresh."""

from dataclasses import dataclass

import numpy as np

from ...export.lessons import ROOM, Memory
from ...export.modelfile import Model
from ...export.taught import Head, Sound, Veto, directions, with_head
from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from .classifier import FOLDS, Fit, fit
from .vetoes import Spread, learn_veto

FALSE_SHARE = 0.001  # of the other sounds may pass a taught sound's threshold
THRESHOLDS = (0.5, 0.85)  # the limits of that threshold
ALIKE_SHARE = 0.25  # of a sound's score, going to another taught sound, makes the two alike


@dataclass(frozen=True)
class Check:
    """How a taught sound does in cross-validation."""

    threshold: float
    left_out: list[float]  # each example's score, by a fit that did not see it; oldest first
    unclaimed: list[float]  # the part of that example's score that went to no taught sound
    alike: list[str]  # the other taught sounds that it may be mistaken for


@dataclass(frozen=True)
class Learned:
    """A taught model, and what learning it showed."""

    model: Model
    checks: dict[str, Check]  # for each taught sound
    held_back: dict[str, float]  # for each label, the share of its stored examples that it loses


class Rows:
    """Every embedding in a memory, as directions [rows, features], with what each is of."""

    def __init__(self, memory: Memory, built_in: list[str]) -> None:
        known, lessons = memory.known, memory.lessons
        sets = [known, *(lesson.embeddings for lesson in lessons)]
        self.directions = directions(np.concatenate([one.values for one in sets]))
        self.tags = np.concatenate([one.tags for one in sets])
        self.lesson = np.repeat(np.arange(-1, len(lessons)), [len(one.tags) for one in sets])
        self.known = self.lesson < 0
        taught = [lesson.note.label for lesson in lessons if lesson.note.label != BACKGROUND]
        self.sounds = list(dict.fromkeys(taught))
        self.labels = list(dict.fromkeys([*built_in, *taught]))
        self.label = np.where(self.known, self.tags, -1)  # an index into `labels`, or -1
        self.example = np.full(len(self.tags), -1)  # counted through all the lessons of a label
        counts = dict.fromkeys(self.sounds, 0)
        for number, lesson in enumerate(lessons):
            if (label := lesson.note.label) != BACKGROUND:
                own = (self.lesson == number) & (self.tags != ROOM)
                self.label[own] = self.labels.index(label)
                self.example[own] = counts[label] + self.tags[own]
                counts[label] += lesson.examples

    def of(self, label: str) -> np.ndarray:
        """Marks the true examples of `label`, built in or taught."""
        return self.label == self.labels.index(label)


def learn(base: Model, memory: Memory) -> Learned:
    """`base` has no head, and is the result where there is no lesson."""
    if not memory.lessons:
        return Learned(base, {}, {})
    rows = Rows(memory, base.description.labels)
    softmax = _softmax(rows)
    bias, sounds, checks = softmax.bias.copy(), [], {}
    for column, label in enumerate(rows.sounds, 1):
        checks[label] = _check(label, rows, softmax.held_out)
        threshold = checks[label].threshold
        notes = [lesson.note for lesson in memory.lessons if lesson.note.label == label]
        replaces = {other for note in notes for other in note.replaces if other in rows.labels}
        sounds.append(Sound(label, threshold, sorted(replaces)))
        # A built-in label keeps its own threshold. Where that is the higher one, the taught
        # score is raised, so that it passes just as it would under a new name.
        if (built_in := base.description.thresholds.get(label, 0)) > threshold:
            bias[column] += _logit(built_in) - _logit(threshold)
    head = Head(sounds, softmax.weights, bias, _vetoes(rows, memory))
    return Learned(with_head(base, head, memory), checks, _held_back(rows, head, softmax.held_out))


def _logit(share: float) -> float:
    return float(np.log(share / max(1 - share, 1e-3)))


def _softmax(rows: Rows) -> Fit:
    count, features = rows.directions.shape
    if not rows.sounds:
        return Fit(np.zeros((features, 1), "f4"), np.zeros(1, "f4"), np.ones((count, 1), "f4"))
    # The built-in examples of a label that is also taught may count as that sound, or as none.
    allowed = np.column_stack([rows.example < 0, *map(rows.of, rows.sounds)])
    folds = np.where(rows.example < 0, np.arange(count), rows.example) % FOLDS
    return fit(rows.directions, allowed, folds)


def _check(label: str, rows: Rows, held_out: Floats) -> Check:
    shares, own = held_out[:, 1 + rows.sounds.index(label)], rows.of(label) & ~rows.known
    # A false alarm has its veto, and must not raise the threshold for the true sound as well.
    others = shares[(rows.known | (rows.tags == ROOM)) & ~rows.of(label)]
    needed = np.quantile(others, 1 - FALSE_SHARE) if len(others) else 0
    examples = [own & (rows.example == number) for number in np.unique(rows.example[own])]
    rivals = zip(rows.sounds, held_out[own, 1:].mean(axis=0), strict=True)
    return Check(
        threshold=round(float(np.clip(needed, *THRESHOLDS)), 2),
        left_out=[float(np.median(shares[example])) for example in examples],
        unclaimed=[float(np.median(held_out[example, 0])) for example in examples],
        alike=[other for other, share in rivals if other != label and share >= ALIKE_SHARE],
    )


def _vetoes(rows: Rows, memory: Memory) -> list[Veto]:
    """One for each example and each label that it was mistaken for."""
    mistakes = [
        (label, (rows.lesson == number) & (rows.tags == example))
        for number, lesson in enumerate(memory.lessons)
        for example, labels in enumerate(lesson.note.mistaken)
        for label in labels
        if label in rows.labels  # a taught label may have been removed since
    ]
    if not mistakes:
        return []
    spread = Spread(rows.directions[rows.known], rows.tags[rows.known])
    vetoes = []
    for label, false in mistakes:
        true = rows.of(label) if rows.of(label).any() else rows.known
        vetoes.append(learn_veto(label, rows.directions[false], rows.directions[true], spread))
    return vetoes


def _held_back(rows: Rows, head: Head, held_out: Floats) -> dict[str, float]:
    """A stored example is lost when the head takes away more than half of its label's score."""
    shares = {}
    for label in rows.labels:
        if not (true := rows.of(label)).any():
            continue
        rivals = [1 + i for i, sound in enumerate(head.sounds) if label in sound.replaces]
        kept = 1 - held_out[true][:, rivals].sum(axis=1)
        for veto in (veto for veto in head.vetoes if veto.label == label):
            kept *= np.exp(-np.logaddexp(0, rows.directions[true] @ veto.weights + veto.bias))
        shares[label] = float(np.mean(kept < 0.5))
    return shares
