"""One model's figures on the clips that it heard.

scikit-learn would give the same precision and recall, but listening does not install it.
"""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ...model.network.architecture import BACKGROUND
from .hearing import THRESHOLDS, Heard

NOTHING = "(nothing)"  # the confusion matrix's column for clips that raise no event
WORST_CLIPS = 10


class Tally(NamedTuple):
    """Of one label. A clip counts once, however often the label starts in it."""

    clips: int  # that have this label
    hits: int  # of those, in which it was announced
    false: int  # other clips in which it was announced

    @property
    def precision(self) -> float | None:
        return self.hits / (self.hits + self.false) if self.hits + self.false else None

    @property
    def recall(self) -> float:
        return self.hits / self.clips

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.clips + self.hits + self.false)


@dataclass(frozen=True)
class Suggestion:
    """A threshold that gives a label a higher F1 on these clips."""

    label: str
    threshold: float
    f1: float
    present_threshold: float
    present_f1: float


class Scorecard:
    """`thresholds` are those that the model `name` listened with."""

    def __init__(self, name: str, thresholds: dict[str, float], clips: list[Heard]) -> None:
        self.name, self.thresholds, self.clips = name, thresholds, clips
        sizes = Counter(clip.label for clip in clips)
        # For each true label, how many of its clips raised each label.
        self.raised: dict[str, Counter[str]] = {
            label: Counter() for label in sorted(sizes, key=lambda one: (one == BACKGROUND, one))
        }
        for clip in clips:
            self.raised[clip.label].update(list(clip.events) or [NOTHING])
        everywhere = sum(self.raised.values(), Counter[str]())
        self.tallies = {
            label: Tally(sizes[label], raised[label], everywhere[label] - raised[label])
            for label, raised in self.raised.items()
            if label != BACKGROUND
        }
        background = [clip for clip in clips if clip.label == BACKGROUND]
        self.background_seconds = sum(clip.seconds for clip in background)
        self.false_alarms = sum((clip.events for clip in background), Counter[str]())

    @property
    def accuracy(self) -> float | None:
        """The share of the clips, less the background ones, whose summary has their label."""
        right = [clip.summary == clip.label for clip in self.clips if clip.label != BACKGROUND]
        return sum(right) / len(right) if right else None

    @property
    def mean_f1(self) -> float | None:
        return float(np.mean([one.f1 for one in self.tallies.values()])) if self.tallies else None

    @property
    def false_alarms_per_hour(self) -> float | None:
        seconds = self.background_seconds
        return self.false_alarms.total() * 3_600 / seconds if seconds else None

    def confusion(self) -> tuple[list[str], list[str], np.ndarray]:
        """The true labels, the announced ones, and counts of clips [true, announced]."""
        others = {one for raised in self.raised.values() for one in raised} - {*self.tallies}
        rows, columns = list(self.raised), [*self.tallies, *sorted(others - {NOTHING}), NOTHING]
        return rows, columns, np.array([[self.raised[row][x] for x in columns] for row in rows])

    def worst(self) -> list[Heard]:
        """Those with the surest wrong label, and the lowest vote for a label that was missed."""

        def badness(clip: Heard) -> float:
            wrong = max((clip.peaks[one] for one in clip.events if one != clip.label), default=0)
            missed = clip.label != BACKGROUND and clip.label not in clip.events
            return wrong + missed * (1.001 - clip.peaks[clip.label])

        return sorted(filter(badness, self.clips), key=badness, reverse=True)[:WORST_CLIPS]

    def suggestions(self) -> list[Suggestion]:
        """For each label alone. Of equally good thresholds, it takes the middle one."""
        passes = defaultdict(list)
        for clip in self.clips:
            for label, highest in clip.passes.items():
                passes[label, label == clip.label].append(highest)
        found = []
        for label, tally in self.tallies.items():
            true, false = np.array(passes[label, True]), np.array(passes[label, False])
            f1s = {
                one: Tally(tally.clips, int(np.sum(true >= one)), int(np.sum(false >= one))).f1
                for one in THRESHOLDS
            }
            if (f1 := max(f1s.values())) > tally.f1:
                best = [one for one in THRESHOLDS if f1s[one] == f1]
                middle = best[len(best) // 2]
                found.append(Suggestion(label, middle, f1, self.thresholds[label], tally.f1))
        return found

    def as_json(self) -> dict[str, Any]:
        rows, columns, counts = self.confusion()
        return {
            "name": self.name,
            "accuracy": self.accuracy,
            "mean_f1": self.mean_f1,
            "background_seconds": self.background_seconds,
            "false_alarms": self.false_alarms,
            "false_alarms_per_hour": self.false_alarms_per_hour,
            "labels": {
                label: one._asdict() | {"precision": one.precision, "recall": one.recall}
                for label, one in self.tallies.items()
            },
            "confusion": {"true": rows, "announced": columns, "counts": counts.tolist()},
            "worst": [clip.file for clip in self.worst()],
            "suggestions": [asdict(one) for one in self.suggestions()],
            "clips": [
                {key: value for key, value in vars(clip).items() if key != "passes"}
                for clip in self.clips
            ],
        }
