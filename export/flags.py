"""Flags are how cadences and devices change the scores. One is up while it is 1 or more."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .graph import Builder

WAIT_STRIDES = 11  # a label is at most this late for having waited
KEEP_ON_SCORE = 0.3  # enough for the event rule to keep an event on, but not to start one


class Effect(NamedTuple):
    """What a flag does to labels while it is up. A name that the model lacks has no effect."""

    delays: Collection[str] = ()  # these wait, since the sound may yet turn out to be another
    holds_back: Collection[str] = ()  # these score 0
    gives: Collection[str] = ()  # these score 1
    keeps_on: Collection[str] = ()  # these score `KEEP_ON_SCORE` at least; the flag must not pass 1


def apply_flags(
    builder: Builder, scores: str, flags: str, effects: Sequence[Effect], labels: list[str]
) -> tuple[str, str]:
    """What is left of `scores` under `flags` [sources, strides, effects], and what the flags give.

    The new scores are the higher of the two.
    """
    op = builder.op

    def by_label(names: Sequence[Collection[str]]) -> np.ndarray:
        return np.array([[label in some for label in labels] for some in names], float)

    waiting, held, given, kept_on = map(by_label, zip(*effects, strict=True))
    matrices = waiting, held, given + KEEP_ON_SCORE * kept_on
    delays, holds_back, gives = (op("MatMul", flags, matrix) for matrix in matrices)
    # A waiting label scores no more than it did a moment ago. So it comes through if it goes on,
    # however often the wait is renewed.
    recent = builder.after_past(scores, builder.prefix + "scores", [WAIT_STRIDES, len(labels)], 1)
    limit = op("Max", builder.slice(recent, 1, 0, -WAIT_STRIDES), builder.ramp(delays, (1, 0)))
    left = op("Min", scores, limit, builder.ramp(holds_back, (1, 0)))
    return left, builder.ramp(gives, (0, 1), builder.prefix + "gives")
