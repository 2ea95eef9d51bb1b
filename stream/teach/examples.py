"""What the user gives for a lesson, which method suits it, and the parts of it that are kept."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ...export.lessons import ExampleNote, Method
from ...export.modelfile import Model
from ...model.audio.conditioning import Conditioner, as_float
from ...model.audio.decoder import read_audio
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, UsageError
from ...model.devices import Template, matches, template_of
from ...model.network.architecture import BACKGROUND
from ..settings.rules import Rules
from .finding import (
    CLIPPED_SAMPLES,
    SILENT_DB,
    FoundSound,
    clipped_samples,
    find_examples,
    levels_db,
    loudest_part,
)
from .rehearsal import LINGER_SECONDS, Player

log = logging.getLogger("mclnn")

MAX_SECONDS = 600  # of one recording
MIN_EXAMPLES = 3  # of a new sound that is no device
LEAD_SECONDS = 1.0  # kept before a sound, as a sample of its room
FALSE_ALARM_PIECES = 8  # kept of each recording, for each label

MethodChoice = Method | Literal["auto"]


@dataclass(frozen=True, eq=False)
class Example:
    """A recording of a sound: a file, or [samples] or [samples, channels] at `rate` in Hz.

    The clip of an event also has that event's label and id.
    """

    audio: Path | np.ndarray
    rate: float | None = None
    announced_as: str | None = None
    event_id: str = ""
    name: str = ""  # for samples: where they came from

    @property
    def origin(self) -> str:
        return self.audio.name if isinstance(self.audio, Path) else self.name

    def read(self, rate: int) -> Floats:
        """As mono [samples] at `rate`."""
        if isinstance(self.audio, Path):
            return read_audio(self.audio, rate, max_seconds=MAX_SECONDS)
        if not self.rate:
            raise UsageError("give the rate of the samples, in Hz")
        if self.audio.ndim not in (1, 2) or self.audio.dtype.kind not in "iuf":
            raise UsageError("an example is an array of numbers: [samples] or [samples, channels]")
        block = as_float(self.audio)
        conditioner = Conditioner(self.rate, block.shape[1], rate)
        if len(block) > MAX_SECONDS * self.rate:
            raise UsageError(f"an example is past the limit of {MAX_SECONDS} s; cut it shorter")
        mono = np.concatenate([conditioner.push(block), conditioner.finish()])
        return mono - mono.mean() if len(mono) else mono


class Take(NamedTuple):
    """An example that has been read: mono [samples] at the model's rate."""

    example: Example
    samples: Floats


class Excerpt(NamedTuple):
    """The few seconds of a take that a lesson keeps, with a little of what lay around them."""

    note: ExampleNote
    samples: Floats
    start_seconds: float = 0.0  # of the sound, in its take


def read_take(example: Example, rate: int) -> Take:
    """Refuses silence, and warns of clipping."""
    samples = example.read(rate)
    name = example.audio if isinstance(example.audio, Path) else "the recording"
    if not len(samples) or levels_db(samples, rate).max() < SILENT_DB:
        raise MclnnError(f"{name} is silent; give a recording in which the sound can be heard")
    if clipped_samples(samples) >= CLIPPED_SAMPLES:
        log.warning("%s is clipped; it is used, but a quieter recording would teach better", name)
    return Take(example, samples / max(1, np.abs(samples).max()))


def suitable_method(takes: Sequence[Take], rate: int) -> Method:
    """A device has steady pitches. Where it was given many times, most of them are the same."""
    sounds = [take.samples for take in takes]
    if len(takes) < MIN_EXAMPLES:
        found = [one.samples for take in takes for one in _sounds_in(take, len(takes), rate)]
        if len(found) > MIN_EXAMPLES:  # fewer may be a cough, a word and the device
            sounds = [np.pad(one, rate // 2) for one in found]
    templates = [template_of(sound) for sound in sounds]
    if len(sounds) <= MIN_EXAMPLES:
        return "device" if all(templates) else "examples"
    same = (
        sum(matches(template, sound) for sound in sounds)
        for template in templates[:MIN_EXAMPLES]
        if template
    )
    return "device" if any(count > len(sounds) / 2 for count in same) else "examples"


def device_excerpts(takes: Sequence[Take], model: Model, *, force: bool) -> list[Excerpt]:
    """One for each take that holds a device. With `force`, its pitches need not be steady."""
    rate, excerpts = model.description.front_end.rate, []
    templates = [template_of(take.samples, force=force) for take in takes]
    for take, template in zip(takes, templates, strict=True):
        problem = f"{take.example.origin or 'the recording'} has no steady pitches"
        if template:
            samples = _around(take.samples, template.onset_seconds, template.seconds, rate)
            excerpt = _excerpt(take, samples, _wrong_label(take, model), template)
            excerpts.append(excerpt._replace(start_seconds=template.onset_seconds))
        elif any(templates):
            log.warning("%s, so it is left out", problem)
        else:
            raise UsageError(
                f"{problem}, so it cannot be matched as a device; "
                "record it nearer, or learn it with --method examples"
            )
    return excerpts


def sound_excerpts(takes: Sequence[Take], model: Model) -> list[Excerpt]:
    """One for each take. Where that would be too few, the takes are searched for more."""
    rate, excerpts = model.description.front_end.rate, []
    for take in takes:
        for sound, start_seconds in _sounds_in(take, len(takes), rate):
            samples = _around(take.samples, start_seconds, len(sound) / rate, rate, after=0)
            if wrong := _wrong_label(take, model):  # the loudest part may be another sound
                [samples] = _most_alarming(take.samples, wrong[0], model, 1)
            excerpts.append(_excerpt(take, samples, wrong)._replace(start_seconds=start_seconds))
    return excerpts


def false_alarm_excerpts(takes: Sequence[Take], model: Model) -> list[Excerpt]:
    """The pieces that raise each wrong label most. Where a take names none, they are found."""
    rate, excerpts = model.description.front_end.rate, []
    for take in takes:
        told = take.example.announced_as
        wrong = _wrong_label(take, model) if told else raised_labels(take.samples, model)
        for label in wrong:
            pieces = _most_alarming(take.samples, label, model, FALSE_ALARM_PIECES)
            excerpts += [_excerpt(take, piece, [label]) for piece in pieces]
        if not wrong:
            excerpts.append(_excerpt(take, loudest_part(take.samples, rate).samples, []))
    return excerpts


def raised_labels(samples: Floats, model: Model) -> list[str]:
    """Those that would be announced if no other were; or else the nearest, if it gets half way."""
    description, scores = model.description, Player(model).play(samples)[0]
    labels = np.array(description.labels)
    thresholds = np.array([description.thresholds[label] for label in description.labels])
    scores = scores * (labels != BACKGROUND)
    sureness = np.maximum(scores - thresholds, 0) / (1 - thresholds + 1e-6)
    evidence_seconds = sureness.sum(axis=0) * description.stride_seconds
    nearness = scores.max(axis=0) / thresholds
    announced = evidence_seconds > (Rules().confirm_seconds or 0)
    nearest = nearness >= max(nearness.max(), 0.5)
    raised: list[str] = labels[announced if announced.any() else nearest].tolist()
    # Talk or music beneath a false alarm is no mistake.
    return [label for label in raised if label not in description.roles.backdrop] or raised


def audio_name(samples: Floats) -> str:
    return hashlib.sha256(samples.tobytes()).hexdigest()[:16]


def _excerpt(
    take: Take, samples: Floats, mistaken: list[str], template: Template | None = None
) -> Excerpt:
    example = take.example
    note = ExampleNote(
        origin="" if example.event_id else example.origin,
        event_id=example.event_id,
        audio=audio_name(samples),
        mistaken=mistaken,
        template=template,
    )
    return Excerpt(note, samples)


def _wrong_label(take: Take, model: Model) -> list[str]:
    label = take.example.announced_as
    return [label] if label in model.description.labels and label != BACKGROUND else []


def _sounds_in(take: Take, takes: int, rate: int) -> list[FoundSound]:
    if takes >= MIN_EXAMPLES or take.example.announced_as or take.example.event_id:
        return [loudest_part(take.samples, rate)]
    return find_examples(take.samples, rate, -(-MIN_EXAMPLES // takes))


def _around(
    samples: Floats, start_seconds: float, seconds: float, rate: int, after: float = LINGER_SECONDS
) -> Floats:
    first = max(0, round((start_seconds - LEAD_SECONDS) * rate))
    return samples[first : round((start_seconds + seconds + after) * rate)]


def _most_alarming(samples: Floats, label: str, model: Model, most: int) -> list[Floats]:
    """The piece that scores highest for `label`, and any others that pass its threshold."""
    description = model.description
    stride, pooled = description.stride_samples, description.pooled_strides
    linger = round(LINGER_SECONDS / description.stride_seconds)
    scores = Player(model).play(np.pad(samples, (0, linger * stride)))[0]
    left = scores[:, description.labels.index(label)].copy()
    pieces: list[Floats] = []
    while len(pieces) < most and (not pieces or left.max() >= description.thresholds[label]):
        peak = int(left.argmax())
        first = max(0, peak - pooled)  # a score rests on the pooled strides before it
        piece = samples[first * stride : (peak + linger + 1) * stride]
        pieces.append(piece if piece.any() else samples[: (pooled + linger) * stride])
        left[first : peak + pooled] = 0
    return pieces
