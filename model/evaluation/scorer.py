"""The one scorer: from what a model said of each clip to its figures. It needs no extra."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import mean, pstdev
from typing import Any

from ..network.architecture import BACKGROUND
from .results import (
    ClipResult,
    ConfusionMatrix,
    CurvePoint,
    LabelCounts,
    Scorecard,
    SplitResult,
    Suggestion,
    TrainingResult,
)

NO_EVENT = "(nothing)"  # the confusion matrix's column for clips that raise none
WORST_CLIPS = 10
VOTES = ("probability", "majority")


def score(
    name: str,
    clips: list[ClipResult],
    curves: Mapping[str, list[CurvePoint]] | None = None,
    thresholds: Mapping[str, float] | None = None,
    listened_seconds: float | None = None,
) -> Scorecard:
    """The figures of the model `name`, which listened with `thresholds`.

    False alarms are the events in the background clips. For recordings, give `listened_seconds`:
    then they are all the events that no annotation bears out.
    """
    sizes = Counter(clip.label for clip in clips)
    raised = {label: Counter[str]() for label in sorted(sizes, key=lambda x: (x == BACKGROUND, x))}
    for clip in clips:
        raised[clip.label].update(list(clip.events) or [NO_EVENT])
    everywhere = sum(raised.values(), Counter[str]())
    labels = {
        label: _counts(sizes[label], own[label], everywhere[label] - own[label])
        for label, own in raised.items()
        if label != BACKGROUND
    }
    columns = [*labels, *sorted(everywhere.keys() - {*labels, NO_EVENT}), NO_EVENT]
    counted = [clip for clip in clips if listened_seconds or clip.label == BACKGROUND]
    seconds = listened_seconds or sum(clip.seconds for clip in counted)
    false_alarms = Counter[str]()
    for clip in counted:
        false_alarms.update({one: n for one, n in clip.events.items() if one != clip.label})
    return Scorecard(
        name=name,
        accuracy=None if listened_seconds else _mean(list(_accuracies(clips).values())),
        mean_f1=_mean([counts.f1 for counts in labels.values()]),
        background_seconds=seconds,
        false_alarms=false_alarms,
        false_alarms_per_hour=false_alarms.total() * 3_600 / seconds if seconds else None,
        labels=labels,
        confusion=ConfusionMatrix(
            true=list(raised),
            announced=columns,
            counts=[[own[column] for column in columns] for own in raised.values()],
        ),
        worst=[clip.file for clip in worst(clips)],
        suggestions=list(_suggestions(labels, curves or {}, thresholds or {})),
        curves=dict(curves or {}),
        clips=clips,
    )


def score_trials(name: str, trials: list[dict[str, Any]], **origin: Any) -> Scorecard:
    """The figures of networks that each chose one label for each test clip.

    `trials` are `Trial`s, as dicts. `origin` has `TrainingResult`'s parameter, value, vote,
    checkpoint and preset.
    """

    def chosen(vote: str) -> list[ClipResult]:
        return [
            ClipResult(
                file=clip["file"],
                label=clip["label"],
                summary=clip[vote],
                events={} if clip[vote] == BACKGROUND else {clip[vote]: 1},
                split=trial["split"],
                votes={one: clip[one] for one in VOTES},
            )
            for trial in trials
            for clip in trial["clips"]
        ]

    clips = chosen(origin["vote"])
    right = _accuracies(clips)
    splits = [
        SplitResult(
            **{key: value for key, value in trial.items() if key not in ("clips", "accuracy")},
            accuracy=right.get(trial["split"], 0),
        )
        for trial in trials
    ]
    training = TrainingResult(
        **origin,
        spread=pstdev(split.accuracy for split in splits),
        votes={vote: _mean(list(_accuracies(chosen(vote)).values())) or 0 for vote in VOTES},
        epoch_seconds=_mean([epoch["seconds"] for one in splits for epoch in one.history]) or 0,
        clip_seconds=mean(split.clip_seconds for split in splits),
        splits=splits,
    )
    return score(name, clips).model_copy(update={"training": training})


def worst(clips: list[ClipResult]) -> list[ClipResult]:
    """Those with the surest wrong label, and the lowest vote for a label that was missed."""

    def badness(clip: ClipResult) -> float:
        wrong = max((clip.peaks.get(one, 1) for one in clip.events if one != clip.label), default=0)
        missed = clip.label != BACKGROUND and clip.label not in clip.events
        return wrong + missed * (1.001 - clip.peaks.get(clip.label, 0))

    return sorted(filter(badness, clips), key=badness, reverse=True)[:WORST_CLIPS]


def _counts(clips: int, hits: int, false: int) -> LabelCounts:
    precision = hits / (hits + false) if hits + false else None
    return LabelCounts(
        clips=clips, hits=hits, false=false, precision=precision, recall=hits / clips
    )


def _accuracies(clips: list[ClipResult]) -> dict[str, float]:
    """For each split, the share of its clips whose summary is right.

    A listener's summary never says background, so those clips count only where a vote chose.
    """
    right = defaultdict(list)
    for clip in clips:
        if clip.label != BACKGROUND or clip.votes:
            right[clip.split].append(clip.summary == clip.label)
    return {split: sum(each) / len(each) for split, each in right.items()}


def _mean(values: list[float]) -> float | None:
    return mean(values) if values else None


def _suggestions(
    labels: dict[str, LabelCounts],
    curves: Mapping[str, list[CurvePoint]],
    thresholds: Mapping[str, float],
) -> Iterator[Suggestion]:
    """Of equally good thresholds, it takes the middle one."""
    for label in sorted(curves.keys() & labels.keys()):
        present = labels[label]
        f1s = {x.threshold: _counts(present.clips, x.hits, x.false).f1 for x in curves[label]}
        if (f1 := max(f1s.values())) > present.f1:
            best = [threshold for threshold in f1s if f1s[threshold] == f1]
            yield Suggestion(
                label=label,
                threshold=best[len(best) // 2],
                f1=f1,
                present_threshold=thresholds[label],
                present_f1=present.f1,
            )
