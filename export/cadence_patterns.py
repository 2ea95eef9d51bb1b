"""The rhythms of the standard alarms, as weights on a tone's presence in steps of 50 ms.

T3 (ISO 8201) is three beeps of 0.5 s, 0.5 s apart, and a pause of 1.5 s. T4 (NFPA 720) is four
beeps of 0.1 s, 0.1 s apart, and a pause of 5 s. Each time may be 10% off, so a rhythm has one
pattern for each of a few tempos. docs/devices.md gives the method.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

STEP_SECONDS = 0.05
PATTERN_STEPS = 144


class Rhythm(Enum):
    """What a pattern finds."""

    ONSET = auto()  # a tone begins, after a quiet time at its pitch
    CLEAR_ONSET = auto()  # the same, and it sounds in full for 0.1 s
    UNBROKEN = auto()  # a tone sounds for longer than a chirp or a beep of T4
    CHIRP = auto()  # a very short tone, with no other near it
    LONG_BEEP = auto()  # a beep as long as T3's
    LONG_BEEPS = auto()  # two of them, as far apart as T3's
    T3 = auto()  # a group, its pause, and two beeps of the next
    T4_GROUP = auto()


class Span(NamedTuple):
    """A time in seconds, and what the tone's mean presence in it adds to a sum."""

    start: float
    end: float
    weight: float


class RhythmPattern(NamedTuple):
    """It matches where both sums reach the threshold. One sum would let a missing beep pass."""

    rhythm: Rhythm
    sums: tuple[list[Span], list[Span]]
    threshold: float

    def weights(self) -> np.ndarray:
        """[2, PATTERN_STEPS], the newest step last."""
        last = np.ceil(max(span.end for spans in self.sums for span in spans) / STEP_SECONDS)
        edges = (last - np.arange(PATTERN_STEPS, -1, -1)) * STEP_SECONDS
        return np.array(
            [
                sum(np.diff(np.interp(edges, span[:2], [0, span.weight])) for span in spans)
                for spans in self.sums
            ]
        )


def _long_beep(start: float, weight: float) -> list[Span]:
    """A beep of T3, and the end of the pause before it, where any echo is weakest."""
    return [
        Span(start - 0.27, start - 0.07, -0.6 * weight),
        Span(start + 0.07, start + 0.42, weight),
    ]


def _t3(period: float, pause: float) -> RhythmPattern:
    """An oven's few beeps make no second group, and a reversing lorry makes no pauses."""
    group = [span for beep in range(3) for span in _long_beep(beep * period, 1 / 3)]
    again = 2.5 * period + pause
    next_beeps = [span for beep in range(2) for span in _long_beep(again + beep * period, 1 / 2)]
    pauses = Span(-1.0, -0.3, -0.7), Span(again - 1.0, again - 0.3, -0.7)
    return RhythmPattern(Rhythm.T3, ([pauses[0], *group], [pauses[1], *next_beeps]), 0.65)


def _t4(period: float, start: float) -> RhythmPattern:
    beeps = [Span(start + n * period + 0.02, start + n * period + 0.08, 0.5) for n in range(4)]
    gaps = [Span(start + n * period - 0.07, start + n * period - 0.02, -0.25) for n in range(1, 4)]
    before = Span(start - 1.5, start - 0.06, -2)
    after = Span(start + 4 * period, start + 4 * period + 0.3, -1)
    halves = [before, *beeps[:2], *gaps[:2]], [*beeps[2:], *gaps[1:], after]
    return RhythmPattern(Rhythm.T4_GROUP, halves, 0.7)


def rhythm_patterns() -> list[RhythmPattern]:
    first_step = Span(0, 0.05, 1)
    onset = [Span(-1.7, -0.1, -4), first_step]
    clear_onset = [Span(-1.7, -0.1, -1), Span(0, 0.1, 1)]
    unbroken = [Span(0, 0.35, 1)]
    lone = [Span(-3, -0.1, -20), first_step], [first_step, Span(0.3, 1.2, -8)]
    beep = [*_long_beep(0, 1), Span(0.62, 0.8, -0.6)]
    return [
        RhythmPattern(Rhythm.ONSET, (onset, onset), 0.6),
        RhythmPattern(Rhythm.CLEAR_ONSET, (clear_onset, clear_onset), 0.9),
        RhythmPattern(Rhythm.UNBROKEN, (unbroken, unbroken), 0.98),
        RhythmPattern(Rhythm.CHIRP, lone, 0.75),
        RhythmPattern(Rhythm.LONG_BEEP, (beep, beep), 0.8),
        RhythmPattern(Rhythm.LONG_BEEPS, (beep, _long_beep(1, 1)), 0.6),
        *(_t3(period, pause) for period in (0.92, 0.97, 1.03, 1.08) for pause in (1.4, 1.6)),
        *(_t4(period, start) for period in (0.186, 0.2, 0.214) for start in (0, STEP_SECONDS / 2)),
    ]
