"""Follows one live source, and reports whether it is listening, lost, silent or paused."""

import math
import time
from datetime import UTC, datetime

import numpy as np

from ...model.audio.conditioning import as_float
from ..messages import Acknowledged, Failed, Message, Pause, PauseKind, now
from ..snapshot import SourceSnapshot
from ..sources.base import Block, Source
from ..sources.reader import Arrivals, Reader
from ..stages.pipeline import Pipeline
from .deafness import Deafness
from .feed import SourceFeed

SILENT_SECONDS = 3.0  # an input that keeps one value this long is reported silent
CLIPPING_SECONDS = 2.0
CLIPPING = 0.999
# `duration` counts audio. This much later by the wall clock, a live source that lags is ended too.
DURATION_GRACE_SECONDS = 2.0
LONGEST_TURN_SECONDS = 1.0  # of a longer time between two looks, the rest is the loop's own delay
PATCHY = "its audio comes only in scraps; check the connection and the sender's load"


class Monitor(SourceFeed):
    """The feed of a live source. It opens the source at the first `set_pauses` that allows it."""

    def __init__(
        self, source: Source, pipeline: Pipeline, arrivals: Arrivals, duration: float = math.inf
    ) -> None:
        super().__init__(source, pipeline, arrivals, duration)
        self._arrivals = arrivals
        self.shown = False  # whether someone watches it, so that clipping is looked for
        self._pauses: dict[PauseKind, Pause] = {}
        self._acknowledged: frozenset[str] = frozenset()
        self._loss, self._silence = Deafness(), Deafness()
        self._clipped_at = -math.inf
        self._looked_at = time.monotonic()
        self._began_at = time.monotonic()  # its opening, and later its first audio
        self._cause_unknown = False  # it was reported lost while it was still being opened

    def is_overdue(self, now: float) -> bool:
        """Whether its duration is over by the monotonic clock, though not by its audio."""
        if now - self._began_at <= self._duration + DURATION_GRACE_SECONDS:
            return False
        # A camera or a microphone may be slow to answer, and has its own limit for that.
        return self.state == "paused" or not (self.reader.opening and self.source.lossy)

    def collect(self) -> list[Message]:
        before, self._looked_at = self._looked_at, time.monotonic()
        if self.stages.seconds:  # the time that it takes to open does not count
            elapsed = min(self._looked_at - before, LONGEST_TURN_SECONDS)
            self._loss.note(elapsed, 0, self.reader.patience_seconds + LONGEST_TURN_SECONDS)
        return super().collect()

    def set_pauses(self, wanted: dict[PauseKind, datetime | None]) -> list[Message]:
        """Takes the pauses that are in force, each with its end."""
        name, messages = self.source.name, list[Message]()
        for kind in [kind for kind in self._pauses if kind not in wanted]:
            del self._pauses[kind]
            messages.append(Pause(name, kind, False, None, now()))
        for kind, until in wanted.items():
            if kind not in self._pauses or self._pauses[kind].until != until:
                self._pauses[kind] = Pause(name, kind, True, until, now())
                messages.append(self._pauses[kind])
        if "privacy" in wanted and self.state != "paused":
            ends = self._stop_listening()
            return ends + messages + self._enter("paused", "paused for privacy")
        if "privacy" not in wanted and self.state == "paused":
            self._listen_again()
        if self.state != "paused" or not self._can_close:
            self.reader.start()
        return messages

    def acknowledge(self, event_id: str | None) -> list[Acknowledged]:
        """Acknowledges one event that is on, or all."""
        on = self.stages.on.values()
        meant = [event for event in on if event_id in (None, event.id)]
        self._acknowledged &= {event.id for event in on}
        self._acknowledged |= {event.id for event in meant}
        return [Acknowledged(event.source, event.label, event.id, now()) for event in meant]

    def finish(self, *, stopped: bool = True) -> list[Message]:
        """A source that never gave audio has failed, unless it was `stopped`."""
        messages = [] if self.ended else self.collect()
        messages += super().finish()
        if self.state == "lost" and not (self.stages.seconds or stopped or self.ended):
            name = self.source.name
            messages.append(Failed(name, f"{name} gave no audio: {self.detail}"))
        return messages

    def snapshot(self, *, with_mel: bool) -> SourceSnapshot:
        stages, stretch = self.stages, self.stages.stretch
        mel = None
        if with_mel:
            mels = stages.description.front_end.mels
            mel = stretch.ring.read()[:, :mels] if stretch else np.zeros((0, mels), np.float32)
        return SourceSnapshot(
            name=self.source.name,
            live=True,
            state=self.state,
            detail=self.detail,
            seconds=stages.seconds,
            level_db=stages.level_db,
            clipping=time.monotonic() - self._clipped_at < CLIPPING_SECONDS,
            dropped=stages.dropped,
            labels=tuple(stages.description.labels),
            votes=stages.votes.copy(),
            on=tuple(stages.on.values()),
            mel=mel,
            mel_end=stretch.decided_to if stretch else stages.seconds,
            pauses=tuple(self._pauses.values()),
            acknowledged=self._acknowledged & {event.id for event in stages.on.values()},
            embedding=stages.embedding,
        )

    @property
    def _can_close(self) -> bool:
        """A microphone or a camera can be opened again. A pipe's writer would fail or be held up,
        so what it sends during a privacy pause is read and thrown away.
        """
        return self.source.lossy and self.source.endless

    def _stop_listening(self) -> list[Message]:
        messages = self.collect()  # what was heard before the pause may hold an alarm
        if self._can_close:
            self.stages.dropped += self.reader.stop()
        return messages + self._pipeline.interrupt(self.stages)

    def _listen_again(self) -> None:
        self.collect()  # throws away the last of what came during the pause
        self.state, self.detail = None, ""
        self._loss, self._silence = Deafness(), Deafness()
        if self._can_close:
            self.reader = Reader(
                self.source, self._arrivals, self.reader.lost_after_seconds, start=False
            )
        else:
            self.reader.watch_afresh()

    def _hear(self, block: Block) -> list[Message]:
        if self.state == "paused":
            return []
        stages, before = self.stages, self.stages.seconds
        if not before:
            self._began_at = time.monotonic()
        messages = super()._hear(block)
        if stages.seconds == before:
            return messages
        if self.shown and _clips(block.samples):
            self._clipped_at = time.monotonic()
        stages.origin = datetime.fromtimestamp(self.reader.arrived_at - stages.seconds, UTC)
        return messages + self._judge(block, moved=stages.moved_at > before)

    def _judge(self, block: Block, *, moved: bool) -> list[Message]:
        """The state after `block`. Loss is judged on the wall clock, and silence on the audio's."""
        seconds, channels = len(block.samples) / block.rate, block.samples.shape[1]
        self._loss.note(0, seconds, self.reader.patience_seconds + LONGEST_TURN_SECONDS)
        self._silence.note(seconds, seconds if moved else 0, SILENT_SECONDS)
        if self.stages.seconds - self.stages.moved_at >= SILENT_SECONDS:
            self._silence.fail()
        if self._loss.deaf:
            if self.detail != PATCHY:
                self.state = None  # so that it is reported once more, with this cause
            return self._enter("lost", PATCHY)
        if self._silence.deaf:
            return self._enter_silence()
        return self._enter(
            "listening", f"{block.rate:g} Hz, {channels} channel{'s' * (channels > 1)}"
        )

    def _lose(self, detail: str) -> list[Message]:
        if self.state == "paused":
            return []
        if self._cause_unknown and self.state == "lost":
            self.state = None  # so that it is reported once more, now with the cause
        self._cause_unknown = self.reader.opening and self.source.lossy
        self._loss.fail()
        messages = self._pipeline.interrupt(self.stages) + self._enter("lost", detail)
        if self.detail != PATCHY:
            self.detail = detail  # snapshots show the latest cause
        return messages


def _clips(samples: np.ndarray) -> bool:
    extremes = np.array([samples.min(), samples.max()], samples.dtype)
    return bool((np.abs(as_float(extremes)) >= CLIPPING).any())
