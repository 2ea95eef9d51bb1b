"""Cuts a clip for each event out of one source's recent audio."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...export.modelfile import Description
from ...model.audio.frontend import Floats
from ..messages import Event, EventClip, Message, Scores
from ..settings import Clips
from .rules import Rule

PRIVATE_SCORE = 0.3  # well below any threshold for announcing speech: in doubt, keep nothing
PRIVATE_LAG_SECONDS = 1.0  # speech at the very end of a clip is recognised only after it
ANNOUNCE_SECONDS = 10.0  # how long after its onset a sound may be announced, besides confirming


class AudioStep(NamedTuple):
    """One step's audio, which begins at `time`."""

    time: float
    samples: Floats
    private_times: list[float]  # the decisions in it at which speech was heard


class ClipAudio(NamedTuple):
    """The audio of a clip, and whether speech was heard in it."""

    samples: Floats
    private: bool


@dataclass
class OpenClip:
    """An event whose clip is not finished. Times are seconds into the source."""

    start: Event
    first: float  # where the clip begins
    last: float  # and ends; until the event is over, this is the limit of a clip's length
    end: Event | None = None
    announced: bool = False  # whether `end` has gone out already, with a part of the clip
    cut: ClipAudio | None = None  # made early for an event that outlasts the limit

    @property
    def whole_at(self) -> float:
        return self.last + PRIVATE_LAG_SECONDS


class ClipCutter:
    """Turns each `end` into an `EventClip`, once the audio after the event has been heard.

    Only that line waits; all others pass at once. Audio stays in memory until then, so speech
    never touches the disk.
    """

    def __init__(self, settings: Clips, description: Description, rules: dict[str, Rule]) -> None:
        self._pieces: deque[AudioStep] = deque()
        self._clips: list[OpenClip] = []
        self.configure(settings, description, rules)

    def configure(self, settings: Clips, description: Description, rules: dict[str, Rule]) -> None:
        self._settings, self._rate = settings, description.front_end.rate
        self._step = description.stride_seconds
        private = [] if settings.keep_speech else description.roles.private
        self._private = [i for i, label in enumerate(description.labels) if label in private]
        confirming = max((rule.confirm_seconds for rule in rules.values()), default=0)
        self._kept_seconds = ANNOUNCE_SECONDS + 3 * confirming + settings.before_seconds

    def push(
        self, time: float, samples: Floats, scores: Floats, messages: list[Message]
    ) -> list[Message]:
        """Takes the step that begins at `time`: its samples at the model's rate, its scores as
        [decisions, labels], and the messages that came of them.
        """
        steps = np.flatnonzero((scores[:, self._private] >= PRIVATE_SCORE).any(axis=1)) + 1
        self._pieces.append(AudioStep(time, samples.copy(), (time + steps * self._step).tolist()))
        heard_to = time + len(scores) * self._step
        messages = self.attach(messages) + self._finish(heard_to)
        self._forget(heard_to)
        return messages

    def attach(self, messages: list[Message]) -> list[Message]:
        """Notes the events among `messages`, and gives those that need not wait."""
        ready: list[Message] = []
        for message in messages:
            if isinstance(message, Scores):
                ready += self._finish(message.time - self._step)
            if not isinstance(message, Event):
                ready.append(message)
                continue
            ready += self._finish(message.decided)
            ready += self._open(message) if message.type == "start" else self._end(message)
        return ready

    def close(self) -> list[Message]:
        """The audio has broken off, and its events have ended. No clip reaches across that."""
        messages = self._finish(math.inf)
        self._pieces.clear()
        return messages

    def _open(self, start: Event) -> list[Message]:
        messages: list[Message] = []
        for clip in self._clips:
            if clip.end and not clip.announced and clip.end.label == start.label:
                # A label must end before it starts again, and a start never waits. So the end
                # goes now with the audio so far, and the whole clip replaces that later.
                cut = self._cut(clip.first, min(clip.last, start.decided - PRIVATE_LAG_SECONDS))
                messages.append(self._message(clip.end, cut))
                clip.announced = True
        settings = self._settings
        first, last = start.time - settings.before_seconds, start.time + settings.max_seconds
        self._clips.append(OpenClip(start, first, last))
        return [*messages, start]

    def _end(self, end: Event) -> list[Message]:
        clip = next(clip for clip in self._clips if clip.start.id == end.id)
        clip.end, clip.last = end, min(clip.last, end.time + self._settings.after_seconds)
        return self._finish(end.decided)

    def _finish(self, heard_to: float) -> list[Message]:
        messages: list[Message] = []
        for clip in sorted(self._clips, key=lambda clip: clip.whole_at):
            if clip.whole_at > heard_to:
                break
            clip.cut = clip.cut or self._cut(clip.first, clip.last)
            if not clip.end:
                continue
            self._clips = [other for other in self._clips if other is not clip]
            if not clip.announced:
                messages.append(self._message(clip.end, clip.cut))
            elif not clip.cut.private:
                messages.append(EventClip(clip.end, clip.cut.samples, self._rate, again=True))
        return messages

    def _message(self, end: Event, cut: ClipAudio) -> Message:
        return (
            replace(end, no_clip="speech")
            if cut.private
            else EventClip(end, cut.samples, self._rate)
        )

    def _cut(self, first: float, last: float) -> ClipAudio:
        parts, private = [], False
        for piece in self._pieces:
            start, stop = (max(0, round((at - piece.time) * self._rate)) for at in (first, last))
            parts.append(piece.samples[start:stop])
            private |= any(first <= at <= last + PRIVATE_LAG_SECONDS for at in piece.private_times)
        return ClipAudio(np.concatenate(parts), private)

    def _forget(self, heard_to: float) -> None:
        needed = (clip.first for clip in self._clips if not clip.cut)
        keep_from = min([heard_to - self._kept_seconds, *needed])
        while len(self._pieces) > 1 and self._pieces[1].time <= keep_from:
            self._pieces.popleft()
