"""Scores a model as it listens, on clips or on annotated recordings."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ...model.data.annotations import Annotation
from ...model.data.datasets import Clip
from ...model.data.recordings import AnnotatedRecording
from ...model.evaluation.matching import RecordingOutcome, recording_curves
from ...model.evaluation.results import ClipResult, CurvePoint, Scorecard
from ...model.evaluation.scorer import score
from .hearing import HeardFile, TestedModel

THRESHOLDS = [step / 20 for step in range(2, 20)]  # the ones that are tried
LATE_SECONDS = 1.0  # a sound's vote may peak this long after its annotation ends


def score_clips(
    name: str, model: TestedModel, clips: list[Clip], files: Iterable[HeardFile]
) -> Scorecard:
    truth = {str(clip.path): clip.label for clip in clips}
    swept = sorted(model.thresholds.keys() & truth.values())
    results, passed = [], Counter[tuple[str, bool, float]]()  # by label, truth and threshold
    for heard in files:
        summary, label = heard.summary, truth[heard.summary.source]
        events = Counter(event.label for event in heard.detections)
        wanted = [Annotation(0, math.inf, one) for one in {label, *events, *swept}]
        found = zip(wanted, model.peaks(heard, wanted), strict=True)
        peaks = {sound.label: peak for sound, peak in found}
        for one in swept:
            passed.update((one, one == label, x) for x in _passed(model, heard, one, peaks[one]))
        results.append(
            ClipResult(
                file=summary.source,
                label=label,
                seconds=summary.seconds,
                summary=summary.label,
                events=events,
                peaks={one: round(peaks[one], 3) for one in (label, *events)},
            )
        )
    curves = {
        label: [
            CurvePoint(threshold=x, hits=passed[label, True, x], false=passed[label, False, x])
            for x in THRESHOLDS
        ]
        for label in {result.label for result in results} & set(swept)
    }
    return score(name, results, curves, model.thresholds)


def _passed(model: TestedModel, heard: HeardFile, label: str, peak: float) -> list[float]:
    """The thresholds at which `label` is announced in a clip."""
    reached = [threshold for threshold in THRESHOLDS if threshold <= peak]
    return reached[: bisect_left(reached, True, key=lambda x: not model.replay(heard, {label: x}))]


def score_recordings(
    name: str,
    model: TestedModel,
    recordings: list[AnnotatedRecording],
    files: Iterable[HeardFile],
) -> Scorecard:
    from ...model.evaluation.timed import timed_result

    by_name = {str(recording.path): recording for recording in recordings}
    swept = model.thresholds.keys() & {x.label for one in recordings for x in one.annotations}
    heard = []
    for file in files:
        recording = by_name[file.summary.source]
        events = {x: model.replay(file, dict.fromkeys(swept, x)) for x in THRESHOLDS}
        lengthened = [replace(one, end=one.end + LATE_SECONDS) for one in recording.annotations]
        peaks = model.peaks(file, lengthened)
        heard.append(RecordingOutcome(recording, file.detections, events, peaks))
    clips = [clip for one in heard for clip in one.as_clips()]
    curves = recording_curves(heard, swept & {clip.label for clip in clips})
    seconds = sum(one.recording.seconds for one in heard)
    card = score(name, clips, curves, model.thresholds, seconds)
    return card.model_copy(update={"timed": timed_result(heard)})
