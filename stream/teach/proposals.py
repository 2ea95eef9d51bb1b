"""Proposes a lesson or its undoing, with a preview. `saving.save` writes the result.

Every function blocks, and refuses with an `MclnnError` whose text is fit to show.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from ...export.devices import LOOK_ALIKES, can_match
from ...export.lessons import Lesson, Method, Note
from ...export.modelfile import Description, Model
from ...model.audio.frontend import Floats
from ...model.common.errors import UsageError
from ...model.common.text import suggestion
from ...model.devices import stricter, template_of
from ...model.network.architecture import BACKGROUND
from ..settings.rules import UNKNOWN_SOUND
from .examples import (
    MIN_EXAMPLES,
    Example,
    Excerpt,
    MethodChoice,
    Take,
    device_excerpts,
    false_alarm_excerpts,
    read_take,
    sound_excerpts,
    suitable_method,
)
from .hearing import hear_lesson
from .learning import Learner, device_templates
from .limits import MAX_MATCHED_FALSE_ALARMS, check_limits
from .preview import Comparison, Preview, compare, describe
from .verdicts import judge, quoted, weakening

MAX_LABEL_LENGTH = 80


class TooFewExamples(UsageError):
    """The sound is no device, and more examples of it would make a lesson."""


@dataclass(frozen=True)
class Proposal:
    """A model that is not written yet, what it would change, and the model it started from."""

    model: Model
    preview: Preview
    start: Model
    excerpts: list[Excerpt] = field(default_factory=list)  # those that are not stored yet

    @property
    def audio(self) -> dict[str, Floats]:
        return {excerpt.note.audio: excerpt.samples for excerpt in self.excerpts}


def label_meant(model: Model, typed: str) -> str:
    """The label that exists, however it is spelled or if its name is given; else the new label."""
    typed, description = typed.strip(), model.description
    if not 0 < len(typed) <= MAX_LABEL_LENGTH or not typed.isprintable():
        raise UsageError(f"a label is 1 to {MAX_LABEL_LENGTH} printable characters")
    if typed in description.labels:
        return typed
    spellings = {"nothing": BACKGROUND, BACKGROUND: BACKGROUND}
    spellings |= {_letters(description.about(one).name): one for one in description.labels}
    spellings |= {_letters(label): label for label in description.labels}
    if _letters(typed) == _letters(UNKNOWN_SOUND):
        raise UsageError(f"'{typed}' is what has no label; give the sound a name of its own")
    return spellings.get(_letters(typed), typed)


def _letters(text: str) -> str:
    return "".join(char for char in text.casefold() if char not in " _-") or text


def method_for(
    model: Model, notes: Sequence[Note], label: str, choice: MethodChoice
) -> MethodChoice:
    """What is settled before any take is heard. A taught label keeps its method."""
    if choice not in ("auto", "device", "examples"):
        raise UsageError(f"the method is 'auto', 'device' or 'examples', and not '{choice}'")
    if not can_match(model.description):
        if choice == "device":
            raise UsageError(f"{model.name} hears too coarsely to match a device; teach examples")
        return "examples"
    earlier = [note.method for note in notes if note.label == label]
    # A built-in label can take both, as `doorbell` takes a chime and a knocker.
    return earlier[-1] if choice == "auto" and label in model.description.added else choice


def propose(
    model: Model,
    label: str,
    examples: Sequence[Example],
    kept: Iterable[Example] = (),
    method: MethodChoice = "auto",
) -> Proposal:
    """Says that `examples` were `label`, or nothing. `kept` are other clips, newest first.

    The lesson takes the place of any earlier correction of the same events.
    """
    learner, label = Learner(model), label_meant(model, label)
    examples = list({one.event_id or id(one): one for one in examples}.values())
    if not examples:
        raise UsageError(f"give at least one example of '{label}'")
    events = {one.event_id for one in examples} - {""}
    replaced = [one.note for one in learner.lessons if events & {*one.note.event_ids}]
    others = [
        one.keeping(lambda example: example.event_id not in events) for one in learner.lessons
    ]
    others = [one for one in others if one.note.examples]
    if replaced and all(one.announced_as == label for one in examples):
        return _without(learner, others, replaced, kept)
    check_limits([], label, "examples", len(examples))

    rate = model.description.front_end.rate
    takes = [
        read_take(replace(one, announced_as=None) if one.announced_as == label else one, rate)
        for one in examples
    ]
    lesson_id = _lesson_id(label, takes)
    others = [one for one in others if one.note.id != lesson_id]
    # A correction that is replaced must not hide what the sound raises.
    before = (
        learner.learn(others).model if replaced or len(others) < len(learner.lessons) else model
    )
    chosen, excerpts = _excerpts(before, others, label, takes, method)
    note = Note(
        id=lesson_id,
        label=label,
        made=datetime.now(UTC).isoformat(timespec="seconds"),
        method=chosen,
        examples=[excerpt.note for excerpt in excerpts],
    )
    check_limits([one.note for one in others], label, chosen, note.count)
    lesson = hear_lesson(note, [excerpt.samples for excerpt in excerpts], learner.base)
    learned, note = learner.learn([*others, lesson]), lesson.note
    verdict = judge(note, takes, excerpts, learned)

    unused = _unused(kept, examples, learner.lessons)
    comparison = compare(model, learned.model, unused, {label, *note.held_back})
    at_risk = _alerts_at_risk(note, comparison, learned.model.description)
    warnings = [weakening(one, note, comparison) for one in at_risk]
    if private := [one for one in note.held_back if one in model.description.roles.private]:
        warnings.append(f"Clips of sounds like this will be kept even with {quoted(private)}.")
    preview = Preview(
        lesson=describe(note),
        undo=False,
        headline=verdict.headline + " This replaces the earlier correction." * bool(replaced),
        failure=verdict.failure,
        replaces=[one.id for one in replaced],
        held_back=note.held_back,
        weakened=at_risk,
        warnings=warnings + verdict.warnings,
        changes=comparison.changes,
        checked=comparison.checked,
    )
    return Proposal(learned.model, preview, model, excerpts)


def _unused(
    kept: Iterable[Example], examples: Sequence[Example], lessons: list[Lesson]
) -> Iterator[Example]:
    """A clip that a lesson was fitted to says nothing about other sounds."""
    earlier = (example for lesson in lessons for example in lesson.note.examples)
    events = {one.event_id for one in examples} | {one.event_id for one in earlier}
    files = {one.audio.resolve() for one in examples if isinstance(one.audio, Path)}
    for clip in kept:
        is_given = isinstance(clip.audio, Path) and clip.audio.resolve() in files
        if not (is_given or (clip.event_id and clip.event_id in events)):
            yield clip


def _alerts_at_risk(note: Note, comparison: Comparison, description: Description) -> list[str]:
    labels = {*note.held_back, *comparison.lost}
    if note.method == "device" and description.about(note.label).alert:
        # To call the user's bell by its own name, and not `doorbell`, is the point of the lesson.
        labels = {one for one in labels if description.about(one).severity != "normal"}
    elif note.method == "device":
        labels |= {*LOOK_ALIKES}
    return sorted(labels & {*description.alert_labels})


def _lesson_id(label: str, takes: list[Take]) -> str:
    """It comes from what was given, so that a lesson which is given again replaces itself."""
    digest = hashlib.sha256(label.encode())
    for take in takes:
        digest.update(take.example.event_id.encode() + take.samples.tobytes())
    return digest.hexdigest()[:8]


def _excerpts(
    model: Model, lessons: list[Lesson], label: str, takes: list[Take], choice: MethodChoice
) -> tuple[Method, list[Excerpt]]:
    notes = [lesson.note for lesson in lessons]
    method = method_for(model, notes, label, choice)
    if label == BACKGROUND:
        excerpts = false_alarm_excerpts(takes, model)
        matched = [x for note in notes if note.label == label for x in note.examples if x.template]
        room = 0 if method == "examples" else MAX_MATCHED_FALSE_ALARMS - len(matched)
        method, excerpts = "examples", [*map(_matched, excerpts[:room]), *excerpts[room:]]
    elif method == "auto":
        method = suitable_method(takes, model.description.front_end.rate)
    if method == "device":
        excerpts = device_excerpts(takes, model, force=choice == "device")
    elif label != BACKGROUND:
        excerpts = sound_excerpts(takes, model)
        if label not in model.description.labels and len(excerpts) < MIN_EXAMPLES:
            raise TooFewExamples(
                f"'{label}' {'has no steady pitches, so it ' * (choice == 'auto')}is learned from "
                f"at least {MIN_EXAMPLES} examples, and 5 are better; it has {len(excerpts)}, "
                f"so give {MIN_EXAMPLES - len(excerpts)} more"
            )
    return method, [_told_from_devices(excerpt, lessons) for excerpt in excerpts]


def _matched(excerpt: Excerpt) -> Excerpt:
    """A false alarm that a machine makes is also known by its pitches and rhythm.

    A lone tone is not: real smoke alarms of that pitch would match it too.
    """
    template = template_of(excerpt.samples) if excerpt.note.mistaken else None
    if not template or template.weak:
        return excerpt
    return excerpt._replace(note=excerpt.note.model_copy(update={"template": template}))


def _told_from_devices(excerpt: Excerpt, lessons: list[Lesson]) -> Excerpt:
    """Raises the thresholds of each taught device that mistook it, unless it is that device."""
    changed = {}
    for label in excerpt.note.mistaken:
        for name, template in device_templates(lessons, label).items():
            if (new := stricter(template, excerpt.samples)) and new != template:
                changed[name] = new
    return excerpt._replace(note=excerpt.note.model_copy(update={"stricter": changed}))


def propose_undo(model: Model, lesson_id: str, kept: Iterable[Example] = ()) -> Proposal:
    """Takes back any one lesson. The others stay as they are."""
    learner = Learner(model)
    notes = {lesson.note.id: lesson.note for lesson in learner.lessons}
    if lesson_id not in notes:
        choices = suggestion(lesson_id, notes) if notes else "it has none"
        raise UsageError(f"{model.name} has no lesson '{lesson_id}'; {choices}")
    others = [lesson for lesson in learner.lessons if lesson.note.id != lesson_id]
    return _without(learner, others, [notes[lesson_id]], kept)


def propose_removal(model: Model, label: str, kept: Iterable[Example] = ()) -> Proposal:
    """Takes back every lesson for `label`."""
    if label not in (taught := model.description.taught):
        choices = suggestion(label, taught) if taught else "name the taught file with --model"
        raise UsageError(f"{model.name} was not taught '{label}'; {choices}")
    learner = Learner(model)
    others = [lesson for lesson in learner.lessons if lesson.note.label != label]
    undone = [lesson.note for lesson in learner.lessons if lesson.note.label == label]
    return _without(learner, others, undone, kept)


def _without(
    learner: Learner, others: list[Lesson], undone: list[Note], kept: Iterable[Example]
) -> Proposal:
    model, after, label = learner.model, learner.learn(others).model, undone[-1].label
    freed = sorted({one for note in undone for one in note.held_back})
    comparison = compare(model, after, kept, {label, *freed})
    if label == BACKGROUND:
        again = f": it may be announced as {quoted(freed)} again" if freed else ""
        headline, warning = f"The false alarm is forgotten{again}.", ""
    elif label in after.description.labels:
        headline = f"Those examples of '{label}' are forgotten."
        warning = f"A '{label}' that sounds like them may now be missed."
    else:
        headline = f"'{label}' is forgotten."
        warning = f"The alert '{label}' will no longer be raised."
    weakened = [label] if label in model.description.alert_labels else []
    preview = Preview(
        lesson=describe(undone[-1]),
        undo=True,
        headline=headline,
        weakened=weakened,
        warnings=[warning] * len(weakened),
        changes=comparison.changes,
        checked=comparison.checked,
    )
    return Proposal(after, preview, model)
