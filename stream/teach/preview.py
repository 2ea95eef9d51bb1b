"""What a change to a model would do, worked out before anything is written."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...export.lessons import Note
from ...export.modelfile import Model
from ...model.audio.decoder import read_audio
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError
from ..messages import Event
from ..settings import Settings, SourceSettings
from ..stages.pipeline import Pipeline
from .examples import MAX_FILE_SECONDS

MOST_OFFERED, MOST_CHECKED = 2_000, 200  # kept clips
CHECKED_SECONDS, CLIP_SECONDS = 900, 30  # of audio in all, and from the start of each clip


class Clip(NamedTuple):
    """A recording on the disk. An event's clip also has the event's label and id."""

    path: Path
    label: str | None = None
    id: str = ""


@dataclass(frozen=True)
class Correction:
    """One lesson that a model holds, as it is listed."""

    id: str
    label: str
    mistaken: list[str]  # what it had been announced as
    examples: int
    made: str | None  # ISO 8601, in UTC
    origins: list[str]  # its events' ids, or its files' names

    @classmethod
    def of(cls, note: Note) -> "Correction":
        mistaken = sorted({label for labels in note.mistaken for label in labels})
        return cls(note.id, note.label, mistaken, note.recordings, note.made, note.origins)


@dataclass(frozen=True)
class Change:
    """A kept clip that would be announced differently."""

    id: str
    path: str
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Preview:
    """The effect of adding or undoing a correction. Its texts are whole sentences."""

    correction: Correction
    undo: bool
    headline: str
    failure: str | None  # why the lesson failed
    held_back: list[str]  # the labels that give way to sounds like this
    weakened: list[str]  # the alert labels that it would weaken
    warnings: list[str]  # those about the weakened labels come first
    changes: list[Change]
    checked: int  # how many kept clips were tried


class Announcer:
    """Says what a listener with the default rules would announce."""

    def __init__(self, model: Model) -> None:
        self._pipeline = Pipeline(model, Settings(provider="cpu"), 1)
        self._rate = model.description.front_end.rate

    def labels(self, samples: Floats) -> list[str]:
        """For mono [samples] at the model's rate; each label once, in the order of its start."""
        stages = self._pipeline.join("clip", SourceSettings(input="clip"))
        self._pipeline.push(stages, samples[:, None], self._rate)
        messages = self._pipeline.leave(stages)
        return list(dict.fromkeys(one.label for one in messages if isinstance(one, Event)))


def changed_clips(
    before: Model, after: Model, kept: Iterable[Clip], affected: set[str]
) -> tuple[list[Change], int]:
    """Hears kept clips with both models, and gives the changes and the number of clips tried.

    Clips of the `affected` labels are tried first, because there may be no time for the rest.
    """
    clips = sorted(islice(kept, MOST_OFFERED), key=lambda clip: clip.label not in affected)
    rate, announcers = before.description.front_end.rate, (Announcer(before), Announcer(after))
    changes, checked, seconds = [], 0, 0.0
    for clip in clips:
        if checked >= MOST_CHECKED or seconds >= CHECKED_SECONDS:
            break
        try:
            samples = read_audio(clip.path, rate, max_seconds=MAX_FILE_SECONDS)
        except MclnnError:
            continue  # the quota removes old clips
        checked, seconds = checked + 1, seconds + min(CLIP_SECONDS, len(samples) / rate)
        old, new = (one.labels(samples[: CLIP_SECONDS * rate]) for one in announcers)
        if {*old} != {*new}:
            changes.append(Change(clip.id, str(clip.path), old, new))
    return changes, checked
