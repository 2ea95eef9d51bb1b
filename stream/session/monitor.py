"""Follows one source from its opening to its summary."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from ...model.audio.conditioning import as_float
from ...model.common.errors import MclnnError
from ..messages import Failed, Message, Opened, State, Status, now
from ..snapshot import SourceSnapshot
from ..sources.base import Block, Source
from ..sources.reader import Arrivals, Ended, Item, Reader
from ..stages.pipeline import Pipeline
from .gathering import GATHER_SECONDS, NO_LEEWAY, Gatherer, Leeway

SILENT_SECONDS = 3.0  # an input that keeps one value this long is reported silent
CLIPPING_SECONDS = 2.0
CLIPPING = 0.999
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
        self._gatherer, lost_after_seconds = Gatherer(), pipeline.settings.lost_after_seconds
        self._reader = Reader(source, arrivals, lost_after_seconds, self._gatherer.can_wait)
        self.state: State | None = None
        self.detail = ""
        self.ended: Ended | None = None
        self._settled, self._leeway = (0.0, False), NO_LEEWAY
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

    def collect(self, now: float, *, shown: bool) -> list[Message]:
        """Gives the stages what has arrived, and says what that changes.

        `now` is by the monotonic clock. A source that is `shown` is watched for clipping.
        """
        return self._take(shown) if self._gatherer.is_due(now) else []

    def settle(self, *, may_gather: bool) -> None:
        """Call it after each step, to say how long the next blocks may wait for one another."""
        stages = self.stages
        if self._settled != (settled := (stages.seconds, may_gather)):
            self._settled, self._leeway = settled, NO_LEEWAY
            if may_gather:
                self._leeway = Leeway(stages.uneventful_seconds, stages.at_rest)
        self._gatherer.leeway = self._leeway

    def finish(self, *, stopped: bool) -> list[Message]:
        """Hears the source out, and closes it with its summary. `stopped` excuses its absence."""
        stages, name = self.stages, self.source.name
        messages = self._take(shown=False) if self._gatherer.is_waiting else []
        stages.dropped += self._reader.stop() + self._missing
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

    def _take(self, shown: bool) -> list[Message]:
        messages: list[Message] = []
        for item in _joined(self._reader.take()):
            if self.ended:
                break
            if isinstance(item, Block):
                messages += self._hear(item)
                if shown and _clips(item.samples):
                    self._clipped_at = time.monotonic()
            elif isinstance(item, Ended):
                self.ended = item
            elif self.source.live:  # a recording on a slow disk is simply waited for
                messages += self._lose(item.detail)
        return messages

    def _hear(self, block: Block) -> list[Message]:
        stages, samples, rate = self.stages, block.samples, block.rate
        self._missing += block.dropped
        if not stages.seconds:
            self._began_at = time.monotonic()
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
            stages.origin = datetime.fromtimestamp(self._gatherer.arrived_at - stages.seconds, UTC)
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


def _joined(items: list[Item]) -> Iterator[Item]:
    """The same, with short blocks joined where nothing comes between them. It saves calls."""
    run: list[Block] = []
    for item in items:
        if run and not (isinstance(item, Block) and _follows(run, item)):
            yield _as_one(run)
            run = []
        if isinstance(item, Block):
            run.append(item)
        else:
            yield item
    if run:
        yield _as_one(run)


def _follows(run: list[Block], block: Block) -> bool:
    before, after = (
        (one.rate, one.samples.shape[1:], one.samples.dtype) for one in (run[0], block)
    )
    short = sum(len(one.samples) for one in run) < GATHER_SECONDS * block.rate
    return short and before == after and not block.dropped


def _as_one(run: list[Block]) -> Block:
    if len(run) == 1:
        return run[0]
    return run[0]._replace(samples=np.concatenate([block.samples for block in run]))


def _clips(samples: np.ndarray) -> bool:
    extremes = np.array([samples.min(), samples.max()] if len(samples) else [], samples.dtype)
    return bool((np.abs(as_float(extremes)) >= CLIPPING).any())
