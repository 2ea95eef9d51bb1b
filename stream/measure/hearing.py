"""Plays labelled clips to a model as mclnn-listen would, and keeps what it says of each."""

import logging
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...export.modelfile import Description
from ...model.data.datasets import Clip
from ..engines.models import AnyModel
from ..messages import Decisions, Event, Failed, Message, Summary
from ..session.loop import hear
from ..settings import Settings, SourceSettings
from ..sources.file import File
from ..stages.detector import Detector
from ..stages.rules import Rule, rules_for
from ..stages.source_stages import Extras

log = logging.getLogger("mclnn")

THRESHOLDS = [step / 20 for step in range(2, 20)]  # the ones that may be suggested


@dataclass(frozen=True)
class Heard:
    """One clip, as one model heard it."""

    file: str
    label: str  # the true one
    seconds: float
    summary: str | None  # the label of its summary line
    events: Counter[str]  # how often each label started
    peaks: dict[str, float]  # the highest vote of the true label, and of each that started
    passes: dict[str, float]  # for a label of the data, the highest of THRESHOLDS that it passes


def listening_rules(model: AnyModel, settings: Settings) -> dict[str, Rule]:
    return rules_for(settings, SourceSettings(input="clips"), model.description)


def hear_clips(
    model: AnyModel, settings: Settings, clips: list[Clip], faults: set[str]
) -> Iterator[Heard]:
    """Each clip that can be read. The faults of the others are logged once, and put in `faults`."""
    truth = {str(clip.path): clip.label for clip in clips}
    rules, wanted = listening_rules(model, settings), set(truth.values())
    sources = [File(str(clip.path), clip.path) for clip in clips]
    waiting: dict[str, list[Message]] = defaultdict(list)
    for message in hear(model, settings, sources, Extras(decisions=True)):
        if isinstance(message, Failed) and message.error not in faults:
            log.warning("%s", message.error)
            faults.add(message.error)
        elif isinstance(message, Event | Decisions):
            waiting[message.source].append(message)
        elif isinstance(message, Summary):
            messages = waiting.pop(message.source, [])
            label = truth[message.source]
            events = Counter(
                x.label for x in messages if isinstance(x, Event) and x.type == "start"
            )
            steps = [one for one in messages if isinstance(one, Decisions)]
            replay = Replay(model.description, rules, steps)
            peaks = {one: round(replay.peaks.get(one, 0), 3) for one in (label, *events)}
            passes = {one: at for one in wanted & {*rules} if (at := replay.highest_passed(one))}
            yield Heard(
                message.source, label, message.seconds, message.label, events, peaks, passes
            )


class Replay:
    """Runs the event rule again on one clip's votes, with another threshold for one label."""

    def __init__(
        self, description: Description, rules: dict[str, Rule], steps: list[Decisions]
    ) -> None:
        self._description, self._rules = description, rules
        none = np.zeros((0, len(description.labels)), np.float32)
        self._votes = np.concatenate([none, *(step.votes for step in steps)])  # [decisions, labels]
        self._levels_db = [level for step in steps for level in step.levels_db]
        highest = self._votes.max(axis=0, initial=0).tolist()
        self.peaks: dict[str, float] = dict(zip(description.labels, highest, strict=True))

    def highest_passed(self, label: str) -> float:
        """The highest of THRESHOLDS at which `label` is announced, or 0."""
        reached = [one for one in THRESHOLDS if one <= self.peaks[label]]
        passed = bisect_left(reached, True, key=lambda one: not self._announces(label, one))
        return reached[passed - 1] if passed else 0

    def _announces(self, label: str, threshold: float) -> bool:
        rules = self._rules | {label: replace(self._rules[label], threshold=threshold)}
        changes = Detector(self._description, rules).push(0, self._votes, self._levels_db)
        return any(change.label == label for change in changes)
