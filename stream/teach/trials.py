"""Teaches a lesson, and then finds out whether it worked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from .examples import loudest_level, loudest_part
from .preview import Announcer
from .teacher import MIN_EXAMPLES, Recording, Taught, Teacher

ROUNDS = 3  # once one label is held back, a false alarm may raise the next
ALIKE_SCORE = 0.5  # a built-in label that scores this over all the examples is much like the sound
PASS_SHARE = 1 / 3  # of the examples must stand out from the built-in sounds when left out


class Trial(NamedTuple):
    """A lesson, with its outcome in whole sentences."""

    taught: Taught
    headline: str
    failure: str | None
    warnings: list[str]


def quoted(labels: Sequence[str]) -> str:
    """As in "'cat', 'dog' or 'hen'"."""
    *most, last = (f"'{label}'" for label in labels)
    return f"{', '.join(most)} or {last}" if most else last


def try_false_alarm(teacher: Teacher, recordings: list[Recording]) -> Trial:
    """Holds back each recording's mistaken labels. Where it names none, they are found."""
    unnamed = [number for number, one in enumerate(recordings) if not one.mistaken]
    recordings, before = list(recordings), Announcer(teacher.model)
    backdrop = {*teacher.model.description.roles.backdrop}
    for number in unnamed:
        samples = recordings[number].samples
        raised = before.labels(samples) or teacher.nearly_raised(samples)
        # Talk or music beneath a false alarm is no mistake.
        wrong = [label for label in raised if label not in backdrop] or raised
        recordings[number] = recordings[number]._replace(mistaken=tuple(wrong))
    for _ in range(ROUNDS):
        taught = teacher.teach(BACKGROUND, recordings)
        after = Announcer(taught.learned.model)
        heard = [after.labels(one.samples) for one in recordings]
        earlier = [one.mistaken for one in recordings]
        for number in unnamed:
            more = [one for one in heard[number] if one not in (*earlier[number], *backdrop)]
            recordings[number] = recordings[number]._replace(mistaken=(*earlier[number], *more))
        if earlier == [one.mistaken for one in recordings]:
            break
    held_back = sorted({label for labels in earlier for label in labels})
    if not held_back:
        warning = "The model hears nothing in it already, so no label is held back."
        return Trial(taught, "Learned that this is nothing.", None, [warning])
    stays = sorted(
        {one for now, was in zip(heard, earlier, strict=True) for one in {*now} & {*was}}
    )
    others = sorted({label for labels in heard for label in labels} - {*stays} - backdrop)
    return Trial(
        taught,
        f"Sounds like this will no longer be announced as {quoted(held_back)}.",
        f"It is still announced as {quoted(stays)}; cut the recording down to the false alarm."
        if stays
        else None,
        [f"It would still raise {quoted(others)}."] if others else [],
    )


def try_sound(
    teacher: Teacher, label: str, recordings: list[Recording], room: Floats | None
) -> Trial:
    """Several examples are judged by leaving each out in turn, and fewer by hearing them again."""
    taught = teacher.teach(label, recordings, room)
    check, count = taught.learned.checks[label], taught.lesson.examples
    threshold = taught.learned.model.description.thresholds[label]
    alike = [
        other
        for other in teacher.base.description.labels
        if other not in (label, BACKGROUND) and taught.scores_before[other].mean() >= ALIKE_SCORE
    ]
    mistaken = {one for recording in recordings for one in recording.mistaken}
    warnings = [
        f"'{label}' is much like '{other}'; the two may be mistaken for each other."
        for other in alike + check.alike
        if other not in mistaken
    ]
    if count < MIN_EXAMPLES:
        after = Announcer(taught.learned.model)
        heard = any(label in after.labels(_alone(one.samples, teacher.rate)) for one in recordings)
        failure = None if heard else f"The example is still not announced as '{label}'; give more."
        return Trial(taught, f"Sounds like this will be announced as '{label}'.", failure, warnings)
    before = taught.scores_before.get(label, np.zeros(count))
    left_out = np.array(check.left_out[-count:])
    known = (left_out >= check.threshold) | (before >= threshold)
    # An example that another taught sound claims is a mix-up, which is warned of, not a failure.
    stand_out = known | (np.array(check.unclaimed[-count:]) < 0.5)
    scores = " ".join(f"{score:.0%}" for score in np.maximum(left_out, before))
    outcome = f"Each left out in turn, {known.sum()} of {count} examples are known: {scores}."
    if stand_out.mean() < PASS_SHARE:
        failure = f"The examples have too little in common; give more, or closer ones. {outcome}"
        return Trial(taught, f"'{label}' would seldom be announced.", failure, warnings)
    if known.mean() <= 0.5:
        warnings.append("The examples differ a lot; add more of them.")
    headline = f"Learned '{label}', with a threshold of {threshold:.0%}. {outcome}"
    return Trial(taught, headline, None, warnings)


def _alone(samples: Floats, rate: int) -> Floats:
    """The example at a usual level, after a second of faint hiss, as any microphone gives."""
    sound = loudest_part(samples, rate).samples
    padded = np.pad(sound * (0.1 / loudest_level(sound, rate)), rate)
    return padded + 3e-4 * np.random.default_rng(0).standard_normal(len(padded), np.float32)
