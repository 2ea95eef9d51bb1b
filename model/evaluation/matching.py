"""Matches a model's events to a recording's annotations, so that each can be scored as a clip."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ..data.annotations import Annotation
from ..data.recordings import AnnotatedRecording
from ..network.architecture import BACKGROUND
from .results import ClipResult, CurvePoint

NEAR_SECONDS = 0.5  # an event that comes this near to an annotation meets it


@dataclass(frozen=True)
class Detection(Annotation):
    """One event of a model."""

    decided: float  # when it was announced
    score: float


@dataclass(frozen=True)
class RecordingOutcome:
    """An annotated recording, as one model heard it."""

    recording: AnnotatedRecording
    detections: list[Detection]  # under the rules that it listens with
    swept: dict[float, list[Detection]]  # with the annotated labels at each other threshold
    peaks: list[float]  # for each annotation, the highest vote for its label

    def matched(self, detections: list[Detection]) -> Iterator[tuple[Detection, list[int], bool]]:
        """Each event, the places of the annotations that it meets, and whether it is right.

        A right one is given those of its own label alone.
        """
        sounds = self.recording.annotations
        starts = [sound.start for sound in sounds]
        latest_ends = list(accumulate((sound.end for sound in sounds), max))
        for event in detections:
            start, end = event.start - NEAR_SECONDS, event.end + NEAR_SECONDS
            nearby = range(bisect_left(latest_ends, start), bisect_right(starts, end))
            met = [place for place in nearby if sounds[place].end >= start]
            own = [place for place in met if sounds[place].label == event.label]
            yield event, own or met, bool(own)

    def as_clips(self) -> list[ClipResult]:
        """A clip for each annotation, and a background clip for each event that meets none."""
        file, sounds = str(self.recording.path), self.recording.annotations
        events = [Counter[str]() for _ in sounds]
        peaks = [{sound.label: peak} for sound, peak in zip(sounds, self.peaks, strict=True)]
        truths = list(sounds)
        for event, places, right in self.matched(self.detections):
            if not places:
                places = [len(truths)]
                truths.append(Annotation(event.start, event.end, BACKGROUND))
                events.append(Counter())
                peaks.append({})
            for place in places if right else places[:1]:
                events[place][event.label] += 1
                peaks[place][event.label] = max(event.score, peaks[place].get(event.label, 0))
        return [
            ClipResult(
                file=file,
                label=truth.label,
                start=truth.start,
                seconds=round(truth.end - truth.start, 3),
                events=raised,
                peaks={label: round(peak, 3) for label, peak in highest.items()},
            )
            for truth, raised, highest in zip(truths, events, peaks, strict=True)
        ]

    def delays(self) -> Iterator[tuple[str, float]]:
        """For each annotation that an event began with: its label, and the seconds to its name."""
        first: dict[int, float] = {}
        for event, places, right in self.matched(self.detections):
            if right:
                first.setdefault(places[0], event.decided)
        for place, decided in first.items():
            sound = self.recording.annotations[place]
            yield sound.label, max(0, decided - sound.start)


def recording_curves(
    heard: list[RecordingOutcome], labels: set[str]
) -> dict[str, list[CurvePoint]]:
    """For each of `labels`, its hits and its false events at each threshold."""
    curves = defaultdict(list)
    for threshold in heard[0].swept:
        hits, false = Counter[str](), Counter[str]()
        for one in heard:
            found: set[int] = set()
            # As among clips, an annotation counts once, however often a wrong label starts in it.
            wrong: set[tuple[str, int | Detection]] = set()
            for event, places, right in one.matched(one.swept[threshold]):
                if right:
                    found.update(places)
                else:
                    wrong.add((event.label, places[0] if places else event))
            hits.update(one.recording.annotations[place].label for place in found)
            false.update(label for label, _ in wrong)
        for label in labels:
            point = CurvePoint(threshold=threshold, hits=hits[label], false=false[label])
            curves[label].append(point)
    return curves
