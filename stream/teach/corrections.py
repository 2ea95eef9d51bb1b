"""Proposes a lesson or its undoing, with a preview, and saves it: for the page and mclnn-teach.

Every function blocks, and refuses with an `MclnnError` whose text is fit to show.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...export.lessons import Note, recall
from ...export.modelfile import PRETRAINED, Model, load_model
from ...export.taught import without_head
from ...model.audio.frontend import Floats
from ...model.common.errors import UsageError
from ...model.common.files import MODEL, atomic_write, check_output
from ...model.common.text import suggestion
from ...model.network.architecture import BACKGROUND
from ..settings.rules import find_label
from .examples import read_recording
from .preview import Clip, Correction, Preview, changed_clips
from .teacher import Recording, Teacher
from .trials import quoted, try_false_alarm, try_sound

__all__ = [
    "NOTHING",
    "Clip",
    "Correction",
    "Preview",
    "Proposal",
    "corrections_of",
    "propose",
    "propose_undo",
    "save",
]

NOTHING = BACKGROUND
MAX_LABEL_LENGTH = 80


@dataclass(frozen=True)
class Proposal:
    """A model that is not written yet, what it would change, and the model it started from."""

    model: Model
    preview: Preview
    start: Model


def corrections_of(model: Model) -> list[Correction]:
    """Every lesson that the model holds, oldest first."""
    return [Correction.of(note) for note in _notes(model)]


def label_meant(model: Model, typed: str) -> str:
    """The model's own spelling of a label that it knows; else the new label."""
    if not 0 < len(typed.strip()) <= MAX_LABEL_LENGTH or not typed.isprintable():
        raise UsageError(f"a label is 1 to {MAX_LABEL_LENGTH} printable characters")
    return find_label(typed, [*{*model.description.labels, NOTHING}]) or typed.strip()


def propose(model: Model, label: str, clips: Sequence[Clip], kept: Iterable[Clip] = ()) -> Proposal:
    """Says that `clips` were `label`, or NOTHING. `kept` are other clips, newest first."""
    teacher, label = Teacher(model), label_meant(model, label)
    clips = list({clip.path: clip for clip in clips}.values())
    teacher.check_room_for(label, len(clips))
    wrong = {*model.description.labels} - {label, NOTHING}
    recordings = [
        Recording(
            read_recording(clip.path, teacher.rate),
            clip.id or clip.path.name,
            (clip.label,) if clip.label in wrong else (),
        )
        for clip in clips
    ]
    given = {clip.path for clip in clips}
    return propose_lesson(teacher, label, recordings, (x for x in kept if x.path not in given))


def propose_lesson(
    teacher: Teacher,
    label: str,
    recordings: list[Recording],
    kept: Iterable[Clip],
    room: Floats | None = None,
) -> Proposal:
    """As `propose`, for audio that is in memory. `room` is a recording without the sound."""
    if label == NOTHING:
        trial = try_false_alarm(teacher, recordings)
    else:
        trial = try_sound(teacher, label, recordings, room)
    note, learned, description = (
        trial.taught.lesson.note,
        trial.taught.learned,
        teacher.model.description,
    )
    held_back = sorted({*note.replaces}.union(*note.mistaken) - {NOTHING})
    changes, checked = changed_clips(teacher.model, learned.model, kept, {label, *held_back})
    losses = [one for change in changes for one in change.before if one not in change.after]
    weakened = [one for one in description.alert_labels if one in (*held_back, *losses)]
    warnings = [
        f"This weakens the alert '{one}': a real one that sounds like this would be missed. "
        f"With it, {learned.held_back.get(one, 0):.0%} of the model's own examples of '{one}' are "
        "held back" + (f", and {losses.count(one)} of the kept clips." if one in losses else ".")
        for one in weakened
    ]
    if private := [one for one in held_back if one in description.roles.private]:
        warnings.append(f"Clips of sounds like this will be kept even with {quoted(private)}.")
    preview = Preview(
        correction=Correction.of(note),
        undo=False,
        headline=trial.headline,
        failure=trial.failure,
        held_back=held_back,
        weakened=weakened,
        warnings=warnings + trial.warnings,
        changes=changes,
        checked=checked,
    )
    return Proposal(learned.model, preview, teacher.model)


def propose_undo(model: Model, correction_id: str, kept: Iterable[Clip] = ()) -> Proposal:
    """Takes back any one correction. The others stay as they are."""
    notes = {note.id: note for note in _notes(model)}
    if correction_id not in notes:
        choices = suggestion(correction_id, notes) if notes else "it has none"
        raise UsageError(f"{model.name} has no correction '{correction_id}'; {choices}")
    return _without(model, [notes[correction_id]], kept)


def propose_removal(model: Model, label: str, kept: Iterable[Clip] = ()) -> Proposal:
    """Takes back every lesson for `label`."""
    if label not in (taught := model.description.taught):
        choices = suggestion(label, taught) if taught else "name the taught file with --model"
        raise UsageError(f"{model.name} was not taught '{label}'; {choices}")
    return _without(model, [note for note in _notes(model) if note.label == label], kept)


def _without(model: Model, notes: list[Note], kept: Iterable[Clip]) -> Proposal:
    label, after = notes[0].label, Teacher(model).forget({note.id for note in notes})
    freed = {one for note in notes for one in {*note.replaces}.union(*note.mistaken)} - {NOTHING}
    changes, checked = changed_clips(model, after, kept, {label, *freed})
    if label == NOTHING:
        again = f": sounds like it may be announced as {quoted(sorted(freed))} again" * bool(freed)
        headline = f"The false alarm is forgotten{again}."
    elif label in after.description.labels:
        headline = (
            f"{sum(note.recordings for note in notes)} of the examples of '{label}' forgotten."
        )
    else:
        headline = f"'{label}' is forgotten."
    weakened = [label] if label in model.description.alert_labels else []
    preview = Preview(
        correction=Correction.of(notes[-1]),
        undo=True,
        headline=headline,
        failure=None,
        held_back=[],
        weakened=weakened,
        warnings=[
            f"This weakens the alert '{one}': sounds like those examples may be missed."
            if one in after.description.labels
            else f"The alert '{one}' will no longer be raised. Take it out of any settings."
            for one in weakened
        ],
        changes=changes,
        checked=checked,
    )
    return Proposal(after, preview, model)


def save(proposal: Proposal, path: Path) -> None:
    """Writes the proposed model, unless that would lose another model or a later correction."""
    check_not_shipped(path)
    if path.is_file() and path.stat().st_size:
        there, start = load_model(str(path.absolute())), proposal.start
        if {one.id for one in _notes(there)} - {one.id for one in _notes(start)}:
            raise UsageError(f"{path} has been corrected since this preview; try again")
        if not there.description.taught and there.content not in (
            start.content,
            without_head(start).content,
        ):
            raise UsageError(f"{path} holds another model, so it is left as it is")
    write_model(proposal.model, path)


def check_not_shipped(path: Path) -> None:
    """Refuses a place among the shipped models, and any file that is not a model."""
    check_output(path, MODEL)
    if path.resolve().parent == PRETRAINED:
        raise UsageError(
            f"{path} lies among the shipped models, which never change; name a new file"
        )


def write_model(model: Model, path: Path) -> None:
    with atomic_write(path, MODEL) as file:
        file.write(model.content)


def _notes(model: Model) -> list[Note]:
    return [lesson.note for lesson in recall(model).lessons] if model.description.taught else []
