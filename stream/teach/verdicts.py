"""Finds out whether a lesson worked, and says so in whole sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...export.lessons import Note
from ...export.modelfile import Description
from ...model.common.labels import CO_ALARM, LOW_BATTERY, SMOKE_ALARM
from ...model.network.architecture import BACKGROUND
from .examples import MIN_EXAMPLES, Excerpt, Take
from .learning import Learned
from .preview import Announcer, Comparison

PASS_SHARE = 1 / 3  # of the examples must stand out from the built-in sounds when left out


class Verdict(NamedTuple):
    """The outcome of a lesson."""

    headline: str
    failure: str | None
    warnings: list[str]


def quoted(labels: Sequence[str]) -> str:
    """As in "'cat', 'dog' or 'hen'"."""
    *most, last = (f"'{label}'" for label in labels)
    return f"{', '.join(most)} or {last}" if most else last


def judge(note: Note, takes: list[Take], excerpts: list[Excerpt], learned: Learned) -> Verdict:
    """Hears the takes again, with the model that has learned from them."""
    announcer, description = Announcer(learned.model), learned.model.description
    if note.label == BACKGROUND:
        heard = {label for take in takes for label in announcer.labels(take.samples)}
        return _of_false_alarm(note, heard, description)
    heard = {label for one in excerpts for label in announcer.labels_alone(one.samples)}
    if note.method == "device":
        verdict = _of_device(note, excerpts, heard)
    else:
        verdict = _of_sound(note, learned, heard)
    told = {take.example.announced_as for take in takes}
    if stays := sorted(heard & {*note.mistaken} & told):
        verdict.warnings.append(_still_announced(stays, description))
    return verdict


def weakening(label: str, note: Note, comparison: Comparison) -> str:
    """The warning for an alert that gives way. Its figure is of clips that no lesson has used."""
    if note.label == BACKGROUND:
        text = f"A real '{label}' that sounds nearly the same would be missed too."
    else:
        text = f"A real '{label}' that sounds nearly the same would be called '{note.label}'."
    if count := comparison.announced[label]:
        clips = "other clip" if count == 1 else "other clips"
        text += (
            f" Tried on {count} {clips} of '{label}': "
            f"{comparison.lost[label] or 'none'} would lose that label."
        )
    return text


def _still_announced(labels: list[str], description: Description) -> str:
    text = f"It is still announced as {quoted(labels)}."
    if {*labels} & {SMOKE_ALARM, CO_ALARM, LOW_BATTERY} - {*description.added}:
        return f"{text} No lesson can silence a sound that has the rhythm of a standard alarm."
    if {*labels} & {*description.taught}:
        return f"{text} It cannot be told from the examples that were taught."
    return f"{text} Cut the recording down to the sound itself."


def _of_false_alarm(note: Note, heard: set[str], description: Description) -> Verdict:
    if not note.mistaken:
        warning = "The model gives it no label, so nothing changes. A loud sound is still recorded."
        return Verdict("Learned that this is nothing.", None, [warning])
    # Only their rhythm raises these two, and a clip may be too short to show it again.
    by_rhythm = {CO_ALARM, LOW_BATTERY} - {*description.taught}
    stays = sorted((heard | by_rhythm) & {*note.mistaken})
    others = sorted(heard - {*stays, *description.roles.backdrop})
    return Verdict(
        "This sound, and any that is nearly the same, will no longer be announced as "
        f"{quoted(note.mistaken)}.",
        _still_announced(stays, description) if stays else None,
        [f"It would still raise {quoted(others)}."] if others else [],
    )


def _of_device(note: Note, excerpts: list[Excerpt], heard: set[str]) -> Verdict:
    templates = [one.template for one in note.examples if one.template]
    takes = f"{len(templates)} takes" if len(templates) > 1 else "one take"
    where = ", ".join(f"{one.start_seconds:.1f} s" for one in excerpts)
    headline = (
        f"Learned '{note.label}' as a device, from {takes}: it is matched by its pitches and "
        f"rhythm. It was found at {where}."
    )
    failure = f"Even its own take is not announced as '{note.label}'; record it nearer."
    warning = (
        f"'{note.label}' is a single tone, which is weak evidence: "
        "another tone of that pitch may be taken for it."
    )
    weak = any(template.weak for template in templates)
    return Verdict(headline, None if note.label in heard else failure, [warning] * weak)


def _of_sound(note: Note, learned: Learned, heard: set[str]) -> Verdict:
    """Several examples are judged by leaving each out in turn, and fewer by hearing them again."""
    label, count, check = note.label, len(note.examples), learned.checks[note.label]
    warnings = [
        f"'{label}' is much like '{other}'; the two may be mistaken for each other."
        for other in check.alike
    ]
    headline = f"Learned '{label}' from {count} example{'s' * (count > 1)}."
    if count < MIN_EXAMPLES or label not in learned.model.description.added:
        failure = f"It is still not announced as '{label}'; give more examples."
        return Verdict(headline, None if label in heard else failure, warnings)
    left_out = np.array(check.left_out[-count:])
    known = left_out >= check.threshold
    # An example that another taught sound claims is a mix-up, which is warned of, not a failure.
    stand_out = known | (np.array(check.unclaimed[-count:]) < 0.5)
    scores = " ".join(f"{score:.0%}" for score in left_out)
    outcome = f"Each left out in turn, {known.sum()} of {count} examples are known: {scores}."
    if stand_out.mean() < PASS_SHARE:
        failure = f"The examples have too little in common; give more, or closer ones. {outcome}"
        return Verdict(f"'{label}' would seldom be announced.", failure, warnings)
    if known.mean() <= 0.5:
        warnings.append("The examples differ a lot; add more of them.")
    return Verdict(f"{headline} {outcome}", None, warnings)
