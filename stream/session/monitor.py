"""Follows one source from its opening to its summary."""

import math
import time
from datetime import UTC, datetime

import numpy as np

from ...model.audio.conditioning import as_float
from ...model.common.errors import MclnnError
from ..messages import Failed, Message, Opened, State, Status, now
from ..snapshot import SourceSnapshot
from ..sources.base import Block, Source
from ..sources.reader import Arrivals, Ended, Lost, Reader
from ..stages.pipeline import Pipeline
from ..stages.quiet import QuietMeter

SILENT_SECONDS = 3.0  # an input that keeps one value this long is reported silent
CLIPPING_SECONDS = 2.0
CLIPPING = 0.999
GATHER_SECONDS = 0.5  # the longest that a quiet source's audio waits to be heard
# `duration` counts audio. This much later by the wall clock, a live source that lags is ended too.
DURATION_GRACE_SECONDS = 2.0


class Monitor:
    """Carries a source's audio from its reader to its stages, and reports the source's state."""

    def __init__(
        self, source: Source, pipeline: Pipeline, arrivals: Arrivals, duration: float = math.inf
    ) -> None:
        self.source, self._pipeline, self._duration = source, pipeline, duration
        self.stages = pipeline.join(source.name, source.settings)
        self.opened = Opened(source.name)
        if not source.live:
            self.opened = Opened(source.name, source.fingerprint(), source.began)
            self.stages.origin, self.stages.whole_steps = source.began, True
        self._reader = Reader(source, arrivals, pipeline.settings.lost_after_seconds)
        self.state: State | None = None
        self.detail = ""
        self.ended: Ended | None = None
        self._quiet = QuietMeter()
        self._gathered: list[Block] = []  # of one format, with no gap between them
        self._gathered_seconds = 0.0
        self._gathered_at = 0.0  # when the first of them came, by the monotonic clock
        self._arrived_at = 0.0  # when the last of them came, by the wall clock
        self._missing = 0  # samples lost since the last block that held any
        self._clipped_at = -math.inf
        self._began_at = time.monotonic()  # its opening, and later its first audio
        self._cause_unknown = False  # it was reported lost while it was still being opened

    @property
    def share(self) -> float:
        """How much of a recording has been heard, from 0 to 1."""
        length = min(self.source.seconds or math.inf, self._duration)
        return min(1, self.stages.seconds / length)

    def is_overdue(self, now: float) -> bool:
        """Whether its duration is over by the monotonic clock, though not by its audio."""
        if now - self._began_at <= self._duration + DURATION_GRACE_SECONDS:
            return False
        # A camera or a microphone may be slow to answer, and has its own limit for that.
        return not (self._reader.opening and self.source.lossy)

    def collect(self, *, eager: bool) -> list[Message]:
        """Gives the stages what has arrived, and says what that changes.

        Unless it is `eager`, as for a live display, a quiet source gathers several blocks into
        one step. The events are the same, and the first block that stands out ends the wait.
        """
        messages: list[Message] = []
        can_wait, taken_to = True, self.stages.seconds
        for item in self._reader.take():
            if isinstance(item, Block):
                messages += self._gather(item, eager)
                can_wait &= not eager and self._is_quiet(item)
                if self._gathered_seconds >= GATHER_SECONDS - 1e-6:
                    messages += self._hear_gathered()
                continue
            messages += self._hear_gathered()
            if isinstance(item, Lost) and self.source.live and not self.ended:
                messages += self._lose(item.detail)
            elif isinstance(item, Ended):
                self.ended = self.ended or item
        can_wait &= self.stages.seconds == taken_to  # or the source takes a step in any case
        if not can_wait or time.monotonic() - self._gathered_at >= GATHER_SECONDS:
            messages += self._hear_gathered()
        return messages

    def finish(self, *, stopped: bool) -> list[Message]:
        """Hears the source out, and closes it with its summary. `stopped` excuses its absence."""
        stages, name = self.stages, self.source.name
        stages.dropped += self._reader.stop()
        messages = self._hear_gathered()
        stages.dropped += self._missing
        if stages.seconds and not stages.moved_at:
            messages += self._enter("silent")
        messages += self._pipeline.leave(stages)
        if self.ended and self.ended.error:
            # A source that could not even be opened has no summary.
            return [*(messages if stages.seconds else []), Failed(name, self.ended.error)]
        if self.state == "lost" and not stages.seconds and not stopped:
            messages.append(Failed(name, f"{name} gave no audio: {self.detail}"))
        return messages

    def snapshot(self, *, with_mel: bool) -> SourceSnapshot:
        stages, stretch = self.stages, self.stages.stretch
        mel = None
        if with_mel:
            mels = stages.description.front_end.mels
            mel = stretch.ring.read() if stretch else np.zeros((0, mels), np.float32)
        return SourceSnapshot(
            name=self.source.name,
            live=self.source.live,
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
        )

    def _gather(self, block: Block, eager: bool) -> list[Message]:
        messages: list[Message] = []
        if self._gathered and (block.dropped or _format(block) != _format(self._gathered[0])):
            messages += self._hear_gathered()
        self._missing += block.dropped
        if self.ended or not len(block.samples):
            return messages
        if eager and _clips(block.samples):  # only a display shows it
            self._clipped_at = time.monotonic()
        if not self._gathered:
            self._gathered_at = time.monotonic()
        self._gathered.append(block)
        self._gathered_seconds += len(block.samples) / block.rate
        self._arrived_at = time.time()
        return messages

    def _is_quiet(self, block: Block) -> bool:
        return (
            self.source.live
            and self._quiet.push(block.samples, block.rate)
            # Nothing is decided while blocks gather, so the first of them settles this.
            and (len(self._gathered) > 1 or self.stages.at_rest)
        )

    def _hear_gathered(self) -> list[Message]:
        if not self._gathered:
            return []
        blocks, self._gathered, self._gathered_seconds = self._gathered, [], 0.0
        stages, rate = self.stages, blocks[0].rate
        if not stages.seconds:
            self._began_at = self._gathered_at
        samples = blocks[0].samples
        if len(blocks) > 1:
            samples = np.concatenate([block.samples for block in blocks])
        left = (self._duration - stages.seconds) * rate - self._missing
        if left < len(samples) + 0.5:
            samples, self.ended = samples[: max(0, round(left))], Ended()
            if not len(samples):
                return []
        try:
            messages = self._pipeline.push(stages, samples, rate, self._missing)
        except MclnnError as error:
            self.ended = Ended(f"cannot read {self.source.name}: {error}")
            return []
        self._missing = 0
        if self.source.live:
            stages.origin = datetime.fromtimestamp(self._arrived_at - stages.seconds, UTC)
            silent = stages.seconds - stages.moved_at >= SILENT_SECONDS
            messages += self._enter("silent" if silent else "listening")
        return messages

    def _lose(self, detail: str) -> list[Message]:
        if self._cause_unknown and self.state == "lost":
            self.state = None  # so that it is reported once more, now with the cause
        self.detail, self._cause_unknown = detail, self._reader.opening and self.source.lossy
        return self._pipeline.interrupt(self.stages) + self._enter("lost")

    def _enter(self, state: State) -> list[Message]:
        if state == self.state:
            return []
        self.state = state
        if state == "silent":
            finding = "stuck at one value" if any(self.stages.last_sample) else "nothing but zeros"
            self.detail = f"{finding}; {self.source.silence_hint}"
        elif state == "listening" and self.stages.stretch:
            rate, channels = self.stages.stretch.format
            self.detail = f"{rate:g} Hz, {channels} channel{'s' * (channels > 1)}"
        return [Status(self.source.name, state, self.detail, now())]


def _format(block: Block) -> tuple[object, ...]:
    return block.rate, block.samples.shape[1:], block.samples.dtype


def _clips(samples: np.ndarray) -> bool:
    extremes = as_float(np.array([samples.min(), samples.max()], samples.dtype))
    return bool(np.abs(extremes).max() >= CLIPPING)
