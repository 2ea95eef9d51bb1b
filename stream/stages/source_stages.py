"""One source's own stages: all that it holds between its samples and its events."""

import math
import os
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from ...export.modelfile import Description
from ...model.audio.conditioning import Conditioner
from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from ..messages import Decisions, Event, EventClip, Frames, Message, Ongoing, Scores, Summary, now
from ..settings import Settings, SourceSettings
from ..snapshot import RecentAudio
from .clips import ClipCutter
from .detector import RECENT_SECONDS, SILENT_DB, Change, Detector
from .gaps import GapFiller
from .levels import LevelMeter
from .loudness import Loudness
from .ring import Framer, Ring
from .rules import Rule
from .stillness import Stillness
from .vote import RunningVote

RECENT_AUDIO_SECONDS = 60.0
STILL_STEP_SECONDS = 1.5  # the length of a step in a room where nothing changes


@dataclass(frozen=True)
class Extras:
    """The messages that are made only on request."""

    scores: bool = False
    frames: bool = False
    decisions: bool = False
    clips: bool = False
    levels: bool = False  # `MinuteLevels`, of a source whose wall time is known
    fingerprints: bool = False  # in each recording's `Opened`
    event_audio: bool = False  # each `end` carries the samples of its clip
    recent_audio: bool = False  # the last minute is kept, for `SourceStages.recent_audio`


class UnbrokenAudio:
    """Unbroken audio of one format, on its way from blocks to strides at the model's rate."""

    def __init__(self, start: float, rate: float, channels: int, description: Description) -> None:
        front_end = description.front_end
        self.start, self.format = start, (rate, channels)
        self.end = math.inf  # known once it is drained
        self.decisions = self._samples = 0
        self._stride_seconds = description.stride_seconds
        self._conditioner = Conditioner(rate, channels, front_end.rate)
        self._gaps = GapFiller(rate)
        self.lookahead_seconds = self._conditioner.lookahead_seconds
        self.framer = Framer(description.stride_samples, front_end.overlap_samples)
        strides = math.ceil(description.ring_frames / description.stride_frames)
        self.ring = Ring(strides * description.stride_frames, description.frame_size)
        self.stillness = Stillness(front_end.rate)
        self.meter: LevelMeter | None = None  # from its first step on, if levels are measured
        self.recent: deque[Floats] = deque()  # the samples of the latest steps, if they are kept
        self._recent_samples, self._most_recent_samples = 0, RECENT_AUDIO_SECONDS * front_end.rate

    @property
    def taken_to(self) -> float:
        """The time of the latest sample, in seconds into the source."""
        return self.start + self._samples / self.format[0]

    @property
    def decided_to(self) -> float:
        """The time of the latest decision."""
        return self.start + self.decisions * self._stride_seconds

    def push(self, block: Floats, missing: int) -> Floats:
        """Gives the new mono samples, at the model's rate."""
        block = self._gaps.push(block, missing)
        self._samples += len(block)
        self.framer.push(samples := self._conditioner.push(block))
        return samples

    def remember(self, samples: Floats) -> None:
        """Keeps one step's samples in `recent`, and lets go of those that are too old."""
        self.recent.append(samples.copy())
        self._recent_samples += len(samples)
        while self._recent_samples - len(self.recent[0]) >= self._most_recent_samples:
            self._recent_samples -= len(self.recent.popleft())

    def drain(self) -> None:
        """Ends it with silence, so that its last moments are decided on."""
        self.framer.push(self._conditioner.finish())
        self.framer.pad(math.ceil(RECENT_SECONDS / self._stride_seconds))
        self.end = self.taken_to

    def clamped(self, time: float) -> float:
        return round(min(max(time, self.start), self.end), 3)


class SourceStages:
    """What the pipeline keeps for one source. Its clock is the count of that source's samples."""

    def __init__(
        self,
        name: str,
        source: SourceSettings,
        description: Description,
        settings: Settings,
        rules: dict[str, Rule],
        extras: Extras,
    ) -> None:
        self.name, self.source, self.description = name, source, description
        self._extras = extras
        self._vote = RunningVote(description, settings.vote)
        self.detector = Detector(description, rules)
        cuts_clips = extras.clips or extras.event_audio
        self._cutter = ClipCutter(settings.clips, description, rules) if cuts_clips else None
        self.stretch: UnbrokenAudio | None = None
        self.origin: datetime | None = None  # the wall time of second 0, where that is known
        self.whole_steps = False  # a recording waits until it has audio for a step of full length
        self.may_rest = False  # whether its steps may be long while nothing changes
        self.seconds = 0.0  # taken in so far, with the gaps
        self.dropped = 0  # samples
        self.moved_at = 0.0  # when the input last changed its value; 0 if it never did
        self.last_sample: list[float] = []  # of each channel
        self.on: dict[str, Event] = {}  # the `start` of each reported event that has not ended
        self._heard: dict[str, float] = {}  # for each of them, when its sound was last heard
        self.votes: Floats = np.zeros(len(description.labels), np.float32)  # the latest ones
        self.level_db = SILENT_DB
        self.embedding: Floats | None = None  # of the latest decision

    @property
    def seconds_to_next_start(self) -> float:
        """The least audio that could start an event. It is 0 if the next decision could."""
        decisions = self.detector.decisions_to_next_start
        return decisions * self.description.stride_seconds if decisions > 1 else 0.0

    @property
    def is_resting(self) -> bool:
        """Whether its audio can wait for more, because nothing changes."""
        return bool(
            (stretch := self.stretch)
            and stretch.stillness.is_still
            and not self._has_sound
            and stretch.taken_to - stretch.decided_to < STILL_STEP_SECONDS
        )

    @property
    def _has_sound(self) -> bool:
        return bool(self.detector.on) or self.detector.confirming

    def recent_audio(self) -> RecentAudio | None:
        """None if there is none, or `Extras.recent_audio` did not ask for it."""
        if not (stretch := self.stretch) or not stretch.recent:
            return None
        samples, rate = np.concatenate(stretch.recent), self.description.front_end.rate
        samples = samples[-round(RECENT_AUDIO_SECONDS * rate) :]
        return RecentAudio(self.name, samples, rate, stretch.decided_to - len(samples) / rate)

    def push(self, block: Floats, rate: float, missing: int) -> None:
        """Takes [samples, channels] in the stretch's format, after a short gap of `missing`."""
        if self.stretch is None:
            self.stretch = UnbrokenAudio(self.seconds, rate, block.shape[1], self.description)
        samples = self.stretch.push(block, missing)
        if self.may_rest and not self._has_sound:
            self.stretch.stillness.push(samples)
        else:
            self.stretch.stillness.disturb()
        self.seconds = self.stretch.taken_to
        first, last = block[0].tolist(), block[-1].tolist()
        # The first two comparisons nearly always settle it, which spares a pass over the block.
        if first != last or self.last_sample not in ([], first) or (block != block[0]).any():
            self.moved_at = self.seconds
        self.last_sample = last

    def decide(
        self, samples: Floats, frames: Floats, scores: Floats, loudness: Loudness
    ) -> list[Message]:
        """Takes one step: its samples, its frames, and scores [decisions, labels]."""
        stretch = self.stretch
        assert stretch
        start = stretch.decided_to
        stretch.ring.write(frames)
        stretch.decisions += len(scores)
        if self._extras.recent_audio and not self.whole_steps:
            stretch.remember(samples)
        levels_db, rumbles = loudness
        votes = self._vote.push(scores)
        self.votes, self.level_db = votes[-1], levels_db[-1]
        changes = self.detector.push(start, votes, levels_db, rumbles)
        if self._extras.scores:
            messages = self._with_scores(changes, start, votes)
        else:
            messages = [self._event(change) for change in changes]
        if self.on:
            messages += self._ongoing()
        if self._extras.decisions:
            messages.append(Decisions(self.name, start, votes, levels_db))
        if self._extras.frames or self._extras.levels or self._cutter:
            front_end = self.description.front_end
            # The silence that drains a stretch is no part of the audio.
            real = max(0, round((self.seconds - start) * front_end.rate))
            if self._extras.frames:
                mel = frames[: real // front_end.hop_samples, : front_end.mels]
                messages.append(Frames(self.name, mel))
            if self._extras.levels and self.origin and real:
                stretch.meter = stretch.meter or LevelMeter(self.name, front_end.rate)
                messages += stretch.meter.push(samples[:real], self.origin, start)
            if self._cutter:
                messages = self._with_audio(
                    self._cutter.push(start, samples[:real], scores, messages)
                )
        return messages

    def close(self) -> list[Message]:
        """Ends the events of a drained stretch, and forgets its audio."""
        assert self.stretch
        changes = self.detector.close(self.stretch.decided_to)
        messages: list[Message] = [self._event(change, forced=True) for change in changes]
        if self._cutter:
            messages = self._with_audio(self._cutter.attach(messages) + self._cutter.close())
        if self.stretch.meter:
            messages += self.stretch.meter.close()
        self._vote.forget()
        self.votes, self.level_db = np.zeros_like(self.votes), SILENT_DB
        self.stretch = self.embedding = None
        return messages

    def configure(
        self, description: Description, settings: Settings, rules: dict[str, Rule]
    ) -> list[Message]:
        """Takes other rules. A model that hears differently may come only between stretches.

        An event ends if its label is no longer watched, and starts if its label now is.
        """
        changes = []
        if self.stretch:
            time = self.stretch.decided_to
            for label, sound in self.detector.on.items():
                if rules[label].watched and label not in self.on:
                    changes.append(Change("start", label, time, time, sound.score, sound.peak_db))
                elif label in self.on and not rules[label].watched:
                    heard = sound.heard
                    changes.append(Change("end", label, heard, time, sound.score, sound.peak_db))
            self.detector.set_rules(rules)
        else:
            self.detector = Detector(description, rules)
            self.votes = np.zeros(len(description.labels), np.float32)
        self.description = description
        self._vote.configure(description, settings.vote)
        messages: list[Message] = [self._event(change, forced=True) for change in changes]
        if self._cutter:
            self._cutter.configure(settings.clips, description, rules)
            return self._with_audio(self._cutter.attach(messages))
        return messages

    def summary(self) -> Summary:
        overall = self._vote.overall()
        sounds = dict(zip(self.description.labels, overall, strict=True))
        sounds.pop(BACKGROUND, None)
        label = max(sounds, key=sounds.__getitem__) if self.moved_at else None
        seconds = round(self.seconds, 3)
        return Summary(self.name, seconds, self.dropped, label, self._by_label(overall))

    def _with_audio(self, messages: list[Message]) -> list[Message]:
        """Puts each clip's samples into its `end`, if `Extras.event_audio` asks for that."""
        if not self._extras.event_audio:
            return messages
        result: list[Message] = []
        for message in messages:
            if not isinstance(message, EventClip):
                result.append(message)
                continue
            end = replace(message.end, audio=message.samples, audio_rate=message.rate)
            if self._extras.clips:
                result.append(replace(message, end=end))
            elif not message.again:
                result.append(end)
        return result

    def _with_scores(self, changes: list[Change], start: float, votes: Floats) -> list[Message]:
        """A line for each decision, followed by the events that it decided."""
        assert self.stretch
        step = self.description.stride_seconds
        timed: list[tuple[float, Message]] = [(one.decided, self._event(one)) for one in changes]
        for count, row in enumerate(votes):
            if start + count * step < self.stretch.end - 1e-6:
                time = start + (count + 1) * step
                line = Scores(self.name, self.stretch.clamped(time), self._by_label(row))
                timed.append((time - 1e-5, line))
        return [message for _, message in sorted(timed, key=lambda pair: pair[0])]

    def _by_label(self, values: np.ndarray) -> dict[str, float]:
        rounded = values.astype(float).round(5).tolist()
        return dict(zip(self.description.labels, rounded, strict=True))

    def _ongoing(self) -> list[Message]:
        assert self.stretch
        messages: list[Message] = []
        for label, start in self.on.items():
            sound = self.detector.on[label]
            if (heard := self.stretch.clamped(sound.heard)) > self._heard[label]:
                self._heard[label] = heard
                lasted, level_db = round(heard - start.time, 3), round(sound.peak_db, 1)
                messages.append(Ongoing(self.name, label, start.id, lasted, level_db))
        return messages

    def _event(self, change: Change, *, forced: bool = False) -> Event:
        stretch, label = self.stretch, change.label
        assert stretch
        time = stretch.clamped(change.time)
        event = Event(
            change.type,
            self.name,
            label,
            time,
            decided=stretch.clamped(change.decided + stretch.lookahead_seconds),
            score=round(change.score, 3),
            clock=now(),
            level_db=round(change.level_db, 1),
        )
        if change.type == "start":
            began = self.origin and self.origin + timedelta(seconds=time)
            self.on[label] = replace(event, id=os.urandom(16).hex(), began=began)
            self._heard[label] = time
            return self.on[label]
        start = self.on.pop(label)
        time = max(time, start.time)
        duration = round(time - start.time, 3)
        event = replace(event, interrupted=forced or change.decided > stretch.end + 1e-6)
        return replace(event, time=time, id=start.id, began=start.began, duration=duration)
