"""What is kept of one take of a device, and how well a recording matches it."""

from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from ..audio.frontend import Floats
from ..common.schema import Schema
from .peaks import FRONT_END, STEP_SECONDS, peaks_of, presence
from .take import MAX_PITCHES, PITCH_RANGE_HZ

PATTERN_STEPS = 36
MAX_PATTERNS = 6
WEIGHT_UNIT = 1e-4  # weights are stored as whole numbers of this
STRICTER_MARGIN = 0.08
HIGHEST_THRESHOLD = 0.95  # in another room, the device itself seldom scores more

Pitch = Annotated[float, Field(ge=PITCH_RANGE_HZ[0] - 1, le=PITCH_RANGE_HZ[1] + 1)]


class Pattern(Schema):
    """One stretch of a device's sound: a weight for each pitch's presence at each step.

    The weighted sum is 1 for the take itself. Weights are negative where the pitch must be absent.
    """

    weights: list[list[int]] = Field(min_length=1, max_length=PATTERN_STEPS)  # [steps][pitches]
    threshold: float = Field(gt=0)

    def matrix(self) -> Floats:
        """[PATTERN_STEPS, pitches], the newest step last."""
        weights = np.array(self.weights, np.float32) * WEIGHT_UNIT
        return np.pad(weights, ((PATTERN_STEPS - len(weights), 0), (0, 0)))

    def sums(self, heard: Floats) -> Floats:
        """The sum at each step of the presence [steps, pitches], and in the silence after it."""
        padded = np.pad(heard, ((PATTERN_STEPS - 1, PATTERN_STEPS), (0, 0)))
        return np.einsum("spt,tp->s", sliding_window_view(padded, PATTERN_STEPS, 0), self.matrix())


class Template(Schema):
    """One take of a device. It holds no audio, and owes nothing to a network."""

    pitches_hz: list[Pitch] = Field(min_length=1, max_length=MAX_PITCHES)
    patterns: list[Pattern] = Field(min_length=1, max_length=MAX_PATTERNS)  # any one is enough
    attack: Pattern  # the first moment: too short to name the device, but other names then wait
    onset_seconds: float  # in the take
    seconds: float
    weak: bool  # it is little more than one tone, which other things may sound too

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rows = (row for pattern in (self.attack, *self.patterns) for row in pattern.weights)
        if any(len(row) != len(self.pitches_hz) for row in rows):
            raise ValueError("each step needs one weight for each pitch")
        return self


def _best_matches(template: Template, samples: Floats) -> list[float]:
    lead = np.zeros(round(STEP_SECONDS * FRONT_END.rate), np.float32)
    heard = presence(peaks_of(np.concatenate([lead, samples])), np.array(template.pitches_hz))
    return [float(pattern.sums(heard).max()) for pattern in template.patterns]


def matches(template: Template, samples: Floats) -> bool:
    """Whether the device would be announced in this recording, which is mono at 16 kHz."""
    found = zip(template.patterns, _best_matches(template, samples), strict=True)
    return any(best >= pattern.threshold for pattern, best in found)


def stricter(template: Template, false_alarm: Floats) -> Template | None:
    """The template, changed so that this recording no longer matches it.

    None if the recording cannot be told from the device.
    """
    patterns = [
        pattern.model_copy(update={"threshold": max(pattern.threshold, threshold)})
        for pattern, best in zip(
            template.patterns, _best_matches(template, false_alarm), strict=True
        )
        if (threshold := round(best + STRICTER_MARGIN, 3)) <= HIGHEST_THRESHOLD
    ]
    return template.model_copy(update={"patterns": patterns}) if patterns else None
