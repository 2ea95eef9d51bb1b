"""Cuts a clip for each event out of the recent audio, and names it in the event's `end`."""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...export.modelfile import Description
from ...model.audio.frontend import Floats
from ..messages import Event, Message, Summary
from ..settings import Clips as Settings
from ..stages.pipeline import Heard
from .base import Outbox, QueuedOutput
from .clip_store import ClipStore

log = logging.getLogger("mclnn")

SPEECH = "speech"
SPEECH_SCORE = 0.3  # well below any threshold for announcing it: in doubt, keep nothing
SPEECH_LAG_SECONDS = 1.0  # speech at the very end of a clip is recognised only after it
ANNOUNCE_SECONDS = 10.0  # how long after its onset a sound may be announced, besides confirming
SAVE_SECONDS = 2.0  # how long an `end` waits for its clip
QUEUE_CLIPS = 64


class Stretch(NamedTuple):
    """One step's audio."""

    time: float
    unbroken_since: float
    samples: Floats
    speech_times: list[float]


@dataclass
class Clip:
    source: str
    label: str
    onset: float
    began: datetime
    samples: Floats | None = None  # once it is cut
    spoken: bool = False
    path: Path | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Clips(QueuedOutput[Clip]):
    """Audio stays in memory until its event ends, so speech never touches the disk."""

    name = "clips"

    def __init__(self, settings: Settings, description: Description, *, patient: bool) -> None:
        """A `patient` one waits for the disk, as is right for recordings."""
        self._settings, self._description, self._patient = settings, description, patient
        self._store = ClipStore(Path(settings.folder).expanduser(), settings.quota_mb * 1e6)
        self._recent: dict[str, deque[Stretch]] = defaultdict(deque)
        self._history_seconds: dict[str, float] = {}
        self._open: dict[tuple[str, str], Clip] = {}
        self._held: dict[str, deque[tuple[Message, Clip | None, float]]] = defaultdict(deque)
        self._heard_from: set[str] = set()
        self.outbox = Outbox(self.name, self._save, QUEUE_CLIPS)
        if not settings.keep_speech and SPEECH not in description.labels:
            log.warning("this model has no label 'speech', so clips that hold speech are kept too")

    def hear(self, heard: Heard) -> None:
        track, labels, spoken = heard.track, self._description.labels, []
        if not self._settings.keep_speech and SPEECH in labels:
            steps = np.flatnonzero(heard.scores[:, labels.index(SPEECH)] >= SPEECH_SCORE) + 1
            spoken = (track.time + steps * self._description.stride_seconds).tolist()
        if track.name not in self._history_seconds:
            confirming = max(rule.confirm_seconds for rule in track.rules.values())
            wait = ANNOUNCE_SECONDS + 3 * confirming + self._settings.before_seconds
            self._history_seconds[track.name] = wait
        self._recent[track.name].append(
            Stretch(track.time, track.start, heard.samples.copy(), spoken)
        )
        self._heard_from.add(track.name)

    def attach(self, messages: list[Message], deadline: float | None = None) -> list[Message]:
        """The messages that can go out. An `end`, and its source's later lines, wait for its clip.

        With a `deadline`, nothing is held beyond it.
        """
        for message in messages:
            self._held[message.source].append((message, self._note(message), time.monotonic()))
        self._forget_old_audio()
        ready = []
        for source, held in list(self._held.items()):
            while held:
                message, clip, since = held[0]
                if clip:
                    if deadline:
                        clip.done.wait(max(0, deadline - time.monotonic()))
                    elif not clip.done.is_set() and time.monotonic() - since < SAVE_SECONDS:
                        break
                    if clip.path and isinstance(message, Event):
                        message = replace(message, clip=str(clip.path))
                ready.append(message)
                held.popleft()
            if not held:
                del self._held[source]
        return ready

    def _note(self, message: Message) -> Clip | None:
        """Gives the clip that `message` must wait for."""
        if isinstance(message, Summary):
            self._recent.pop(message.source, None)
            self._history_seconds.pop(message.source, None)
            self._heard_from.discard(message.source)
        if not isinstance(message, Event):
            return None
        key = (message.source, message.label)
        if message.type == "start":
            began = message.clock - timedelta(seconds=message.decided - message.time)
            self._open[key] = Clip(*key, message.time, began)
            return None
        clip = self._open.pop(key)
        self._cut(clip, message.time + self._settings.after_seconds)
        if clip.spoken:
            return None
        self.outbox.put(clip)
        if self._patient:
            clip.done.wait(SAVE_SECONDS)
        return clip

    def _cut(self, clip: Clip, end: float) -> None:
        if clip.samples is not None:
            return
        rate, recent = self._description.front_end.rate, self._recent[clip.source]
        start = clip.onset - self._settings.before_seconds
        end = min(end, clip.onset + self._settings.max_seconds)
        # Never across a gap in the audio. Event times are rounded to a millisecond.
        starts = [one.unbroken_since for one in recent if one.unbroken_since <= clip.onset + 1e-3]
        since = max(starts, default=recent[0].unbroken_since)
        parts = []
        for one in (one for one in recent if one.unbroken_since == since):
            first, last = (max(0, round((edge - one.time) * rate)) for edge in (start, end))
            parts.append(one.samples[first:last])
            clip.spoken |= any(start <= at <= end + SPEECH_LAG_SECONDS for at in one.speech_times)
        clip.samples = np.concatenate(parts)

    def _forget_old_audio(self) -> None:
        needed_from: dict[str, float] = defaultdict(lambda: math.inf)
        for clip in self._open.values():
            full_at = clip.onset + self._settings.max_seconds + SPEECH_LAG_SECONDS
            if self._recent[clip.source][-1].time > full_at:
                self._cut(clip, math.inf)
            else:
                start = clip.onset - self._settings.before_seconds
                needed_from[clip.source] = min(needed_from[clip.source], start)
        for source in self._heard_from:
            recent = self._recent[source]
            keep_from = min(needed_from[source], recent[-1].time - self._history_seconds[source])
            while len(recent) > 1 and recent[1].time <= keep_from:
                recent.popleft()
        self._heard_from.clear()

    def _save(self, clip: Clip) -> None:
        assert clip.samples is not None
        try:
            rate = self._description.front_end.rate
            clip.path = self._store.save(clip.samples, rate, clip.began, clip.source, clip.label)
        finally:
            clip.done.set()
