"""What a change to a model would do, worked out before anything is written."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...export.lessons import Note
from ...export.modelfile import Model
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError
from ..messages import Event
from ..settings import Settings, SourceSettings
from ..settings.rules import UNKNOWN_SOUND
from ..stages.pipeline import Pipeline
from .examples import Example
from .finding import loudest_level

MOST_OFFERED, MOST_CHECKED = 2_000, 200  # kept clips
CHECKED_SECONDS, CLIP_SECONDS = 900, 30  # of audio in all, and from the start of each clip


@dataclass(frozen=True)
class ClipChange:
    """A kept clip that would be announced differently."""

    event_id: str
    path: str
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Preview:
    """The effect of a lesson, or of undoing one. Its texts are whole sentences.

    Attributes:
        lesson: its `id`, `label`, `method` ("device" or "examples"), `examples` and more.
        undo: whether the lesson is taken back.
        headline: what was learned, and by which method.
        failure: why the lesson does not work, or None.
        replaces: the ids of earlier corrections of the same events, which it takes the place of.
        held_back: the labels that give way to this sound.
        weakened: the alert labels that could now be missed.
        warnings: those about the weakened labels come first.
        changes: the kept clips that would be announced differently.
        checked: how many kept clips were tried.
    """

    lesson: dict[str, Any]
    undo: bool
    headline: str
    failure: str | None = None
    replaces: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    weakened: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    changes: list[ClipChange] = field(default_factory=list)
    checked: int = 0


def describe(note: Note) -> dict[str, Any]:
    """A lesson as it is listed, in plain values."""
    examples = {"__all__": {"origin", "event_id", "mistaken"}}
    shown = {"id": True, "label": True, "made": True, "method": True, "examples": examples}
    derived = {"event_ids": note.event_ids, "mistaken": note.mistaken, "count": note.count}
    return note.model_dump(include=shown) | derived  # type: ignore[arg-type]


class Announcer:
    """Says which of a model's labels a listener with the default rules would announce."""

    def __init__(self, model: Model) -> None:
        self._pipeline = Pipeline(model, Settings(provider="cpu"), 1)
        self._rate = model.description.front_end.rate

    def labels(self, samples: Floats) -> list[str]:
        """For mono [samples] at the model's rate; each label once, in the order of its start."""
        stages = self._pipeline.join("clip", SourceSettings(input="clip"))
        self._pipeline.push(stages, samples[:, None], self._rate)
        messages = self._pipeline.leave(stages)
        labels = (one.label for one in messages if isinstance(one, Event))
        return list(dict.fromkeys(label for label in labels if label != UNKNOWN_SOUND))

    def labels_alone(self, excerpt: Floats) -> list[str]:
        """For an excerpt at a usual level, between seconds of the hiss that any microphone has."""
        padded = np.pad(excerpt * (0.1 / loudest_level(excerpt, self._rate)), self._rate)
        hiss = 3e-4 * np.random.default_rng(0).standard_normal(len(padded), np.float32)
        return self.labels(padded + hiss)


class Comparison(NamedTuple):
    """What two models make of the same kept clips."""

    changes: list[ClipChange]
    checked: int
    announced: Counter[str]  # the clips that the first model gave each label
    lost: Counter[str]  # those of them that the second does not


def compare(
    before: Model, after: Model, kept: Iterable[Example], affected: Collection[str]
) -> Comparison:
    """Clips of the `affected` labels are tried first, because there may be no time for the rest."""
    clips = sorted(islice(kept, MOST_OFFERED), key=lambda clip: clip.announced_as not in affected)
    rate = before.description.front_end.rate
    announcers = [Announcer(model) for model in (before, after) if clips]
    changes, checked, seconds, announced = [], 0, 0.0, Counter[str]()
    for clip in clips:
        if checked >= MOST_CHECKED or seconds >= CHECKED_SECONDS:
            break
        try:
            samples = clip.read(rate)[: CLIP_SECONDS * rate]
        except MclnnError:
            continue  # the quota removes old clips
        checked, seconds = checked + 1, seconds + len(samples) / rate
        old, new = (one.labels(samples) for one in announcers)
        announced.update(old)
        if {*old} != {*new}:
            path = str(clip.audio) if isinstance(clip.audio, Path) else ""
            changes.append(ClipChange(clip.event_id, path, old, new))
    lost = Counter(one for change in changes for one in change.before if one not in change.after)
    return Comparison(changes, checked, announced, lost)
