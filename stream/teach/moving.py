"""Moves lessons to another base model, by hearing their examples again."""

import glob
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from ...export.devices import can_match
from ...export.lessons import Embeddings, ExampleNote, Lesson, Note
from ...export.modelfile import Model
from ...export.taught import directions
from ...model.audio.decoder import read_audio
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError
from ...model.network.architecture import BACKGROUND
from .examples import Example, Excerpt, Take, false_alarm_excerpts, read_take, sound_excerpts
from .finding import loudest_part
from .hearing import hear_lesson
from .learning import Learner, fingerprint
from .rehearsal import MOMENTS, Player
from .saving import find_audio

log = logging.getLogger("mclnn")


class ExamplesMissing(MclnnError):
    """Some lessons cannot move, because the audio that they were learned from is gone."""

    def __init__(self, notes: list[Note]) -> None:
        lessons = "; ".join(
            f"{note.id} ('{note.label}'{''.join(f', {one}' for one in note.origins[:3])})"
            for note in notes
        )
        super().__init__(f"the recordings of these lessons are gone: {lessons}")
        self.notes = notes


@dataclass(frozen=True)
class Places:
    """Where a lesson's audio may be."""

    model_file: Path
    clip_folders: Sequence[Path]  # searched for the clips of lessons that kept no examples

    def original(self, example: ExampleNote) -> Path | None:
        """The event's clip, or the file of that name. Of several, none can be trusted."""
        if not (example.event_id or example.origin):
            return None
        clip = f"*_mclnn-{glob.escape(example.event_id[:6])}.flac"
        name = clip if example.event_id else glob.escape(Path(example.origin).name)
        for folder in self.clip_folders if name else ():
            if len(found := list(folder.rglob(name))) == 1:
                return found[0]
        near = (folder / Path(example.origin).name for folder in (self.model_file.parent, Path()))
        return next((path for path in near if path.is_file()), None)


class Moved(NamedTuple):
    """A model with the moved lessons, and those of their examples that were not stored before."""

    model: Model
    audio: dict[str, Floats]


def move(old: Learner, lessons: Sequence[Lesson], new: Learner, places: Places) -> Moved:
    """Builds `new` with `lessons`, of which those that it does not hold come from `old`."""
    own, rate = {one.note.id for one in new.lessons}, new.model.description.front_end.rate
    moving = [lesson for lesson in lessons if lesson.note.id not in own]
    if not can_match(new.model.description) and any(one.note.method == "device" for one in moving):
        raise MclnnError(f"{new.model.name} hears too coarsely to match a device")
    # Everything is found before anything is learned, so that a refusal comes at once.
    found = {
        one.note.id: _stored(one.note, places, rate) or _cut_again(one, old, places, rate)
        for one in moving
    }
    same_network = np.array_equal(old.known.codes, new.known.codes)
    missing = [one.note for one in moving if not found[one.note.id] and one.note.method != "device"]
    if missing and not same_network:
        raise ExamplesMissing(missing)
    moved = []
    audio: dict[str, Floats] = {}
    for lesson in lessons:
        if excerpts := found.get(lesson.note.id):
            audio |= {excerpt.note.audio: excerpt.samples for excerpt in excerpts}
            note = lesson.note.model_copy(update={"examples": [one.note for one in excerpts]})
            moved.append(hear_lesson(note, [one.samples for one in excerpts], new.base))
        elif same_network or lesson.note.id in own:
            moved.append(lesson)
        else:  # a device is matched by its templates, which fit any base
            known = new.known
            moved.append(
                Lesson(lesson.note, Embeddings(known.codes[:0], known.scale, known.tags[:0]))
            )
    new.built_from = fingerprint(new.model, [lesson.note for lesson in new.lessons])
    new.ever_added += old.ever_added
    for before, after in zip(lessons, moved, strict=True):
        now_held = {*after.note.held_back} - {*before.note.held_back}
        for alert in sorted(now_held & {*new.model.description.alert_labels}):
            log.warning(
                "the new model takes lesson %s ('%s') for '%s', so that alert now gives way to it",
                *(after.note.id, after.note.label, alert),
            )
    return Moved(new.learn(moved).model, audio)


def _stored(note: Note, places: Places, rate: int) -> list[Excerpt]:
    """All of the lesson's own examples, or none."""
    excerpts = []
    for example in note.examples:
        if not (path := find_audio(example.audio, [places.model_file])):
            return []
        try:
            excerpts.append(Excerpt(example, read_audio(path, rate)))
        except MclnnError:
            return []
    return excerpts


def _cut_again(lesson: Lesson, old: Learner, places: Places, rate: int) -> list[Excerpt]:
    """The examples, from the clips and files that the lesson was given; or none, if one is gone."""
    note, old_rate = lesson.note, old.model.description.front_end.rate
    mistaken: dict[Path, set[str]] = {}
    events = {}
    for example in note.examples:
        if note.method == "device" or not (path := places.original(example)):
            return []
        mistaken.setdefault(path, set()).update(example.mistaken)
        events[path] = example.event_id
    excerpts = []
    for path, labels in mistaken.items():
        try:
            take = read_take(Example(path, event_id=events[path]), old_rate)
        except MclnnError:
            return []
        if not (events[path] or _was_learned_from(take, lesson, old)):
            return []
        if note.label == BACKGROUND:
            pieces = [
                (piece, [label])
                for label in labels
                for piece in false_alarm_excerpts([_announced_as(take, label)], old.base)
            ]
            pieces = pieces or [(one, []) for one in sound_excerpts([take], old.base)[:1]]
        else:
            found = sound_excerpts([take], old.base)
            pieces = [(one, sorted(labels)) for one in found[: len(note.examples) // len(events)]]
        for piece, held_back in pieces:
            example = piece.note.model_copy(update={"mistaken": held_back})
            excerpts.append(Excerpt(example, soxr.resample(piece.samples, old_rate, rate)))
    return excerpts


def _announced_as(take: Take, label: str) -> Take:
    return take._replace(example=replace(take.example, announced_as=label))


def _was_learned_from(take: Take, lesson: Lesson, old: Learner) -> bool:
    """A file's name may be another recording's. The right one is nearest to its own lesson."""
    sound = loudest_part(take.samples, old.model.description.front_end.rate).samples
    heard = directions(Player(old.base).rehearse([sound], same_speed=True).embeddings[:MOMENTS])
    rivals = [one.embeddings for one in old.lessons if one.note.label != lesson.note.label]
    own, *others = (
        (heard @ directions(one.values).T).max(initial=0)
        for one in (lesson.embeddings, old.known, *rivals)
    )
    return bool(own >= max(others))
