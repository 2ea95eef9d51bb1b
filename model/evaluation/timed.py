"""The field's measures for annotated recordings: segment F1, event F1 and PSDS.

They come from scikit-learn, mir_eval, and psds_eval, which is by the authors of PSDS.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean, median

import numpy as np
import pandas as pd
from mir_eval.transcription import match_notes
from psds_eval import PSDSEval
from sklearn.metrics import f1_score

from ..data.annotations import Annotation
from .matching import RecordingOutcome
from .results import TimedLabel, TimedResult

# These are the settings of the DCASE challenge's task 4.
SEGMENT_SECONDS = 1.0
COLLAR_SECONDS, END_COLLAR_SHARE = 0.2, 0.2
MOST_FALSE_ALARMS_PER_HOUR = 100
# The shares of an event and of an annotation that must overlap, and the cost of a wrong label.
PSDS_SCENARIOS = {"psds1": (0.7, 0.0), "psds2": (0.1, 0.5)}

SECTION_SECONDS = 60.0
LEAST_SECONDS = 0.001  # the libraries take no event with no length


@dataclass(frozen=True)
class ScoredSection:
    """A part of a recording that no annotation or event reaches out of. Its times begin at 0.

    The libraries compare everything in a file with everything else, so they are given these.
    """

    seconds: float
    annotations: list[Annotation]
    detections: list[Annotation]
    swept: list[list[Annotation]]  # for each threshold


def timed_result(heard: list[RecordingOutcome]) -> TimedResult | None:
    labels = sorted({sound.label for one in heard for sound in one.recording.annotations})
    if not labels:
        return None
    sections = [section for one in heard for section in _sections(one, set(labels))]
    delays = [delay for one in heard for delay in one.delays()]
    by_label = {
        label: TimedLabel(
            segment_f1=_segment_f1(heard, label),
            event_f1=_event_f1(sections, label, END_COLLAR_SHARE),
            onset_f1=_event_f1(sections, label, None),
            delay_seconds=_median([seconds for own, seconds in delays if own == label]),
        )
        for label in labels
    }
    return TimedResult(
        segment_f1=mean(one.segment_f1 for one in by_label.values()),
        event_f1=mean(one.event_f1 for one in by_label.values()),
        onset_f1=mean(one.onset_f1 for one in by_label.values()),
        delay_seconds=_median([seconds for _, seconds in delays]),
        labels=by_label,
        **{name: _psds(sections, *scenario) for name, scenario in PSDS_SCENARIOS.items()},
    )


def _median(values: list[float]) -> float | None:
    return round(median(values), 3) if values else None


def _segment_f1(heard: list[RecordingOutcome], label: str) -> float:
    def active(sounds: Sequence[Annotation], seconds: float) -> np.ndarray:
        segments = np.zeros(math.ceil(seconds / SEGMENT_SECONDS), bool)
        for one in sounds:
            first, last = one.start / SEGMENT_SECONDS, one.end / SEGMENT_SECONDS
            segments[math.floor(first) : math.ceil(last)] |= one.label == label
        return segments

    true = np.concatenate([active(x.recording.annotations, x.recording.seconds) for x in heard])
    announced = np.concatenate([active(x.detections, x.recording.seconds) for x in heard])
    return float(f1_score(true, announced, zero_division=0))


def _event_f1(sections: list[ScoredSection], label: str, end_collar_share: float | None) -> float:
    """With no `end_collar_share`, only the starts must agree."""
    matches = events = 0
    for section in sections:
        true, announced = (
            np.array([(one.start, one.end) for one in sounds if one.label == label])
            for sounds in (section.annotations, section.detections)
        )
        events += len(true) + len(announced)
        if len(true) and len(announced):
            pairs = match_notes(
                *(true, np.ones(len(true)), announced, np.ones(len(announced))),  # of one pitch
                onset_tolerance=COLLAR_SECONDS,
                offset_ratio=end_collar_share,
                offset_min_tolerance=COLLAR_SECONDS,
            )
            matches += len(pairs)
    return 2 * matches / events


def _sections(heard: RecordingOutcome, labels: set[str]) -> Iterator[ScoredSection]:
    lists: list[Sequence[Annotation]] = [
        heard.recording.annotations,
        heard.detections,
        *heard.swept.values(),
    ]
    sounds = [(one, n) for n, own in enumerate(lists) for one in own if one.label in labels]
    begin = reached = 0.0
    parts: list[list[Annotation]] = [[] for _ in lists]
    for sound, number in sorted(sounds, key=lambda pair: pair[0].start):
        if sound.start > max(reached + COLLAR_SECONDS, begin + SECTION_SECONDS):
            yield ScoredSection(sound.start - begin, parts[0], parts[1], parts[2:])
            begin, parts = sound.start, [[] for _ in lists]
        end = max(sound.end, sound.start + LEAST_SECONDS)
        parts[number].append(Annotation(sound.start - begin, end - begin, sound.label))
        reached = max(reached, end)
    yield ScoredSection(
        max(reached, heard.recording.seconds) - begin, parts[0], parts[1], parts[2:]
    )


class CurrentPsds(PSDSEval):
    """psds_eval, with the two of its helpers replaced that fail on pandas 3 and NumPy 2.4."""

    @staticmethod
    def step_curve(x: np.ndarray, xp: np.ndarray, yp: np.ndarray) -> np.ndarray:
        """At each of `x`, the highest of the points that lie at or before it."""
        return np.where(xp <= x[:, None], yp, 0).max(axis=1)

    @staticmethod
    def _auc(x: np.ndarray, y: np.ndarray, max_x: float, _decreasing: bool) -> float:
        """The area under a step curve, up to `max_x`."""
        return float(np.diff(np.minimum(x, max_x), append=max_x) @ y)


def _psds(sections: list[ScoredSection], overlap_share: float, wrong_label_cost: float) -> float:
    lengths = {"filename": range(len(sections)), "duration": [one.seconds for one in sections]}
    # It warns of thresholds that give the same events, and of a mean over no other label.
    with warnings.catch_warnings(action="ignore"):
        evaluator = CurrentPsds(
            overlap_share,
            overlap_share,
            ground_truth=_table([one.annotations for one in sections]),
            metadata=pd.DataFrame(lengths),
        )
        for detections in zip(*(one.swept for one in sections), strict=True):
            evaluator.add_operating_point(_table(detections))
        for rates in evaluator.operating_points.ctr:
            if len(rates) == 1:
                rates[:] = 0  # a lone label is never taken for another
        return float(evaluator.psds(wrong_label_cost, 1, MOST_FALSE_ALARMS_PER_HOUR).value)


def _table(sections: Sequence[list[Annotation]]) -> pd.DataFrame:
    """Sounds of one label that overlap are joined, as PSDS demands."""
    times: dict[tuple[int, str], list[list[float]]] = defaultdict(list)
    for number, sounds in enumerate(sections):
        for sound in sounds:
            own = times[number, sound.label]
            if own and sound.start < own[-1][1]:
                own[-1][1] = max(own[-1][1], sound.end)
            else:
                own.append([sound.start, sound.end])
    rows = [(number, *pair, label) for (number, label), own in times.items() for pair in own]
    types = {"filename": int, "onset": float, "offset": float, "event_label": str}
    return pd.DataFrame(rows, columns=list(types)).astype(types)
