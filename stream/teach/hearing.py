"""Makes a lesson of its excerpts: how a base model hears them, and which labels must give way.

This is all of a lesson that depends on the base, so it is also how a lesson moves to another.
"""

from collections.abc import Sequence

import numpy as np

from ...export.lessons import Embeddings, ExampleNote, Lesson, Note
from ...export.modelfile import Model
from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from .examples import raised_labels
from .preview import Announcer
from .rehearsal import LINGER_SECONDS, Player

RECORDED_MOMENTS = 16  # embeddings kept of a mistaken sound just as it was recorded
REPLACED_SCORE = 0.1  # a built-in label that scores this on an example gives way to the sound


def hear_lesson(note: Note, excerpts: Sequence[Floats], base: Model) -> Lesson:
    """`excerpts` holds the audio of each of the note's examples. `base` has no head.

    An alert gives way only to what is nearly the same as an example, or to a matched device.
    Other labels give way to all that a taught sound claims.
    """
    description, player = base.description, Player(base)
    pairs = list(zip(note.examples, excerpts, strict=True))
    examples, replaces = list(note.examples), set()
    if note.label != BACKGROUND:
        announcer = Announcer(base)
        # A private label never gives way, because its score is what keeps speech out of the clips.
        spared = {note.label, *description.roles.private, *description.roles.backdrop}
        announced = [{*announcer.labels_alone(excerpt)} - spared for excerpt in excerpts]
        alerts = {*description.alert_labels}
        if note.method == "device":  # where the matcher misses it, its alert must still be raised
            replaces, wrong = set().union(*announced), [one - alerts for one in announced]
        else:
            wrong = [one & alerts for one in announced]
        examples = [_mistaking(*pair) for pair in zip(examples, wrong, strict=True)]
    elif not note.event_ids:  # the user called all of it nothing, whatever a base makes of it
        examples = [
            _mistaking(one, {*raised_labels(excerpt, base)} - {*description.roles.backdrop})
            if one.mistaken
            else one
            for one, excerpt in pairs
        ]

    is_sound = note.label != BACKGROUND and note.method == "examples"
    # What silences an alert, with no other alert in its place, must keep to its own pitch.
    is_alert = note.label not in description.labels or description.about(note.label).alert
    silences = not is_alert and any(one.mistaken for one in examples)
    rehearsed = player.rehearse(excerpts, same_speed=silences or not is_sound)
    if is_sound:
        means = [rehearsed.scores[rehearsed.tags == n].mean(axis=0) for n in range(len(excerpts))]
        highest = dict(zip(description.labels, np.max(means, axis=0), strict=True))
        replaces = {label for label, score in highest.items() if score >= REPLACED_SCORE}
        replaces -= {note.label, *description.roles.private, *description.alert_labels}

    recorded = [
        _as_recorded(player, excerpt, example.mistaken, base)
        for example, excerpt in zip(examples, excerpts, strict=True)
    ]
    values = np.concatenate([rehearsed.embeddings, *recorded])
    tags = np.append(rehearsed.tags, np.repeat(range(len(recorded)), list(map(len, recorded))))
    note = note.model_copy(update={"examples": examples, "replaces": sorted(replaces)})
    return Lesson(note, Embeddings.pack(values, tags))


def _mistaking(example: ExampleNote, labels: set[str]) -> ExampleNote:
    return example.model_copy(update={"mistaken": sorted({*example.mistaken, *labels})})


def _as_recorded(player: Player, excerpt: Floats, mistaken: list[str], base: Model) -> Floats:
    """The embeddings [moments, features] at which the mistaken labels score highest."""
    if not mistaken:
        return np.zeros((0, base.embedding_size), np.float32)
    scores, embeddings = player.play(np.pad(excerpt, (0, round(LINGER_SECONDS * player.rate))))
    if built_in := [n for n, label in enumerate(base.description.labels) if label in mistaken]:
        highest = scores[:, built_in].max(axis=1)
        embeddings = embeddings[highest >= highest.max() / 2]
    else:  # a taught label, of which the base knows nothing: the sound has begun by the middle
        embeddings = embeddings[len(embeddings) // 2 :]
    return embeddings[:: -(-len(embeddings) // RECORDED_MOMENTS)]
