"""The layout of results.json, which is all that a report is made from. See docs/measuring.md."""

from typing import Any

from pydantic import Field

from ..common.schema import Schema

RESULTS_VERSION = 2


class ClipResult(Schema):
    """What a model said of one clip, of one annotation, or of one stretch of background."""

    file: str
    label: str  # the true one
    start: float | None = None  # seconds into a long recording
    seconds: float = 0.0  # 0 where a network was given frames, and not sound
    summary: str | None = None  # the one label that the vote over all of it chose
    events: dict[str, int] = {}  # how often each label started
    peaks: dict[str, float] = {}  # the highest vote of the true label, and of each that started
    split: str = ""  # the split of a cross-validation that tested it
    votes: dict[str, str] = {}  # there, the label that each of the paper's two votes chose


class LabelCounts(Schema):
    """Of one label. A clip counts once, however often the label starts in it."""

    clips: int  # that have this label
    hits: int  # of those, in which it was announced
    false: int  # other clips in which it was announced
    precision: float | None
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.clips + self.hits + self.false)


class CurvePoint(Schema):
    """How one label would do at another threshold."""

    threshold: float
    hits: int
    false: int


class Suggestion(Schema):
    """A threshold that gives a label a higher F1 on this data."""

    label: str
    threshold: float
    f1: float
    present_threshold: float
    present_f1: float


class ConfusionMatrix(Schema):
    """For each true label, how many of its clips raised each label."""

    true: list[str]
    announced: list[str]
    counts: list[list[int]]  # [true, announced]


class TimedLabel(Schema):
    """How well one label's events match its annotations in time."""

    segment_f1: float
    event_f1: float
    onset_f1: float
    delay_seconds: float | None  # the median, from an annotation's start to its announcement


class TimedResult(TimedLabel):
    """The measures of sound event detection. Each F1 is the mean over the labels."""

    psds1: float
    psds2: float
    labels: dict[str, TimedLabel]


class SplitResult(Schema):
    """One network's training, and its test."""

    split: str
    accuracy: float
    history: list[dict[str, float]]  # of each epoch
    kept_epoch: int
    weights: int
    clip_seconds: float  # CPU time to score a test clip from its mel frames


class TrainingResult(Schema):
    """Where the networks of a cross-validation, or a checkpoint, came from."""

    parameter: str | None  # the one that was swept
    value: int | str | None
    spread: float  # the standard deviation of the splits' accuracies
    vote: str
    votes: dict[str, float]  # the accuracy under each vote
    epoch_seconds: float
    clip_seconds: float
    checkpoint: str  # the first split's
    preset: dict[str, Any]
    splits: list[SplitResult]


class Scorecard(Schema):
    """One model's figures."""

    name: str
    accuracy: float | None  # the share of clips whose summary is right, as a mean over the splits
    mean_f1: float | None
    background_seconds: float  # the time in which false alarms were counted
    false_alarms: dict[str, int]
    false_alarms_per_hour: float | None
    labels: dict[str, LabelCounts]
    confusion: ConfusionMatrix
    worst: list[str]  # files
    suggestions: list[Suggestion]
    curves: dict[str, list[CurvePoint]] = {}
    timed: TimedResult | None = None  # only for annotated recordings
    training: TrainingResult | None = None
    clips: list[ClipResult]


class Results(Schema):
    """The whole file."""

    version: int = RESULTS_VERSION
    models: list[Scorecard] = Field(min_length=1)
