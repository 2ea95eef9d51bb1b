"""Plays files to a model as mclnn-listen would, and keeps its votes to try other thresholds on."""

import logging
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...model.data.annotations import Annotation
from ...model.evaluation.matching import Detection
from ..engines.models import AnyModel
from ..messages import Decisions, Event, Failed, Summary
from ..session.loop import hear
from ..settings import Settings, SourceSettings
from ..settings.rules import UNKNOWN_SOUND
from ..sources.file import File
from ..stages.detector import Change, Detector
from ..stages.rules import rules_for
from ..stages.source_stages import Extras

log = logging.getLogger("mclnn")

IN_MEMORY_BYTES = 1 << 20  # of one file's votes; more go to the disk


class VoteLog:
    """One file's votes and levels, in a temporary file, so that hours take no more memory."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115

    def append(self, step: Decisions) -> None:
        pickle.dump(step, self._file)

    def __iter__(self) -> Iterator[Decisions]:
        self._file.seek(0)
        with suppress(EOFError):
            while True:
                yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True)
class HeardFile:
    """One file, as one model heard it. Its votes are kept only until the next is asked for."""

    summary: Summary
    detections: list[Detection]
    votes: VoteLog


class TestedModel:
    """Hears files with one model, under the vote and the rules of `settings`."""

    def __init__(self, model: AnyModel, settings: Settings) -> None:
        self._model, self._settings, self._description = model, settings, model.description
        self._rules = rules_for(settings, SourceSettings(input="clips"), model.description)
        self.thresholds = {label: rule.threshold for label, rule in self._rules.items()}
        del self.thresholds[UNKNOWN_SOUND]  # it claims nothing, so it is neither right nor wrong

    def hear(self, paths: list[Path], faults: set[str]) -> Iterator[HeardFile]:
        """Each file that can be read. Faults are logged once, and put in `faults`."""
        events: dict[str, list[Event]] = defaultdict(list)
        votes: dict[str, VoteLog] = defaultdict(VoteLog)
        sources = [File(str(path), path) for path in paths]
        for message in hear(self._model, self._settings, sources, Extras(decisions=True)):
            if isinstance(message, Failed) and message.error not in faults:
                log.warning("%s", message.error)
                faults.add(message.error)
            elif isinstance(message, Event) and message.label != UNKNOWN_SOUND:
                events[message.source].append(message)
            elif isinstance(message, Decisions):
                votes[message.source].append(message)
            elif isinstance(message, Summary):
                detections = _detections(events.pop(message.source, []), message.seconds)
                yield HeardFile(message, detections, votes[message.source])
                votes.pop(message.source).close()

    def replay(self, heard: HeardFile, thresholds: Mapping[str, float]) -> list[Detection]:
        """The events of those labels, if they had those thresholds and the others their own."""
        moved = {label: replace(self._rules[label], threshold=x) for label, x in thresholds.items()}
        detector, changes = Detector(self._description, self._rules | moved), []
        for step in heard.votes:
            changes += detector.push(step.time, step.votes, step.levels_db)
        changes += detector.close(heard.summary.seconds)
        return _detections([one for one in changes if one.label in moved], heard.summary.seconds)

    def peaks(self, heard: HeardFile, sounds: list[Annotation]) -> list[float]:
        """The highest vote for each sound's label during it; 0 if the model lacks the label."""
        labels, stride = self._description.labels, self._description.stride_seconds
        columns = [labels.index(one.label) if one.label in labels else -1 for one in sounds]
        starts, ends = np.array([(one.start, one.end) for one in sounds]).reshape(-1, 2).T
        peaks = [0.0] * len(sounds)
        for step in heard.votes:
            times = step.time + stride * np.arange(1, len(step.votes) + 1)
            for place in np.flatnonzero((starts <= times[-1]) & (ends >= times[0])).tolist():
                during = (times >= starts[place]) & (times <= ends[place]) & (columns[place] >= 0)
                peaks[place] = float(step.votes[during, columns[place]].max(initial=peaks[place]))
        return peaks


def _detections(changes: list[Event] | list[Change], seconds: float) -> list[Detection]:
    """Joins each start to its end, within a file of `seconds`."""
    starts: dict[str, Event | Change] = {}
    found = []
    for change in changes:
        if change.type == "start":
            starts[change.label] = change
        else:
            start = starts.pop(change.label)
            onset = min(max(0, start.time), seconds)
            end = min(max(onset, change.time), seconds)
            found.append(Detection(onset, end, change.label, start.decided, change.score))
    return sorted(found, key=lambda one: one.start)
