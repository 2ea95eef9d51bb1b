"""One source's own stages: all that it holds between its samples and its events."""

import math

import numpy as np

from ...export.modelfile import Description
from ...model.audio.decoder import Conditioner
from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from ..messages import Event, Message, Scores, Summary, now
from ..settings import Vote
from .detector import Change, Detector
from .ring import Framer, Ring
from .rules import Rule
from .vote import RunningVote


class Track:
    def __init__(
        self, name: str, row: int, description: Description, rules: dict[str, Rule], vote: Vote
    ) -> None:
        self.name, self.row, self.description, self.rules = name, row, description, rules
        window = max(1, round(vote.seconds / description.stride_seconds))
        self._vote = RunningVote(len(description.labels), window, vote.method)
        self.detector = Detector(description, rules)
        self.seconds = 0.0  # of audio taken in
        self.dropped = 0
        self.votes = np.zeros(len(description.labels), np.float32)  # the latest ones
        self.level_db = -120.0
        self._any_sound = False
        self._begin()

    def _begin(self) -> None:
        """Starts a stretch of unbroken audio."""
        description = self.description
        self._conditioner: Conditioner | None = None
        self.start = self.seconds
        self._samples = self._decisions = 0
        self._end = math.inf
        self.framer = Framer(description.stride_samples, description.front_end.overlap_samples)
        whole = -(-description.ring_frames // description.stride_frames) * description.stride_frames
        self.ring = Ring(whole, description.front_end.mels)

    @property
    def started(self) -> bool:
        return self._samples > 0

    @property
    def time(self) -> float:
        """Of the latest decision."""
        return self.start + self._decisions * self.description.stride_seconds

    def push(self, block: Floats, rate: float) -> None:
        """Takes [samples, channels]. The format must not change within a stretch."""
        if self._conditioner is None:
            self._conditioner = Conditioner(rate, block.shape[1], self.description.front_end.rate)
        self._samples += len(block)
        self.seconds = self.start + self._samples / rate
        self._any_sound = self._any_sound or bool(block.any())
        self.framer.push(self._conditioner.push(block))

    def drain(self, silent_strides: int) -> None:
        """Ends the stretch with silence, so that its last moments are decided on."""
        if self._conditioner:
            self.framer.push(self._conditioner.finish())
            self.framer.pad(silent_strides)
            self._end = self.seconds

    def decide(self, scores: Floats, levels_db: list[float], report_scores: bool) -> list[Message]:
        start, step = self.time, self.description.stride_seconds
        votes = self._vote.push(scores)
        self._decisions += len(votes)
        self.votes, self.level_db = votes[-1], levels_db[-1]
        changes = self.detector.push(start, votes, levels_db)
        timed: list[tuple[float, Message]] = [(one.decided, self._event(one)) for one in changes]
        if report_scores:
            for count, row in enumerate(votes):
                if start + count * step < self._end - 1e-6:
                    time = start + (count + 1) * step
                    line = Scores(self.name, self._clamped(time), self._by_label(row))
                    timed.append((time - 1e-5, line))
            timed.sort(key=lambda pair: pair[0])
        return [message for _, message in timed]

    def close(self) -> list[Message]:
        """Ends the events of a drained stretch, and forgets its audio."""
        ends: list[Message] = [self._event(one) for one in self.detector.close(self.time)]
        self._vote.forget()
        self.votes, self.level_db = np.zeros_like(self.votes), -120.0
        self._begin()
        return ends

    def summary(self) -> Summary:
        overall = self._vote.overall()
        sounds = dict(zip(self.description.labels, overall, strict=True))
        sounds.pop(BACKGROUND, None)
        label = max(sounds, key=sounds.__getitem__) if self._any_sound else None
        seconds = round(self.seconds, 3)
        return Summary(self.name, seconds, self.dropped, label, self._by_label(overall))

    def _by_label(self, values: np.ndarray) -> dict[str, float]:
        return dict(
            zip(self.description.labels, values.astype(float).round(5).tolist(), strict=True)
        )

    def _clamped(self, time: float) -> float:
        return round(min(max(time, self.start), self._end), 3)

    def _event(self, change: Change) -> Event:
        lookahead = self._conditioner.lookahead_seconds if self._conditioner else 0
        time, decided = self._clamped(change.time), self._clamped(change.decided + lookahead)
        return Event(
            change.type, self.name, change.label, time, decided, round(change.score, 3), now()
        )
