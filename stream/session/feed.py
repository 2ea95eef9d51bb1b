"""Carries one source's audio from its reader into the pipeline."""

import math

from ...model.common.errors import MclnnError
from ..messages import Failed, Message, State, Status, now
from ..sources.base import Block, Source
from ..sources.reader import Arrivals, Ended, Lost, Reader
from ..stages.pipeline import Pipeline


class SourceFeed:
    """All that a recording needs, from its first block to its summary. `Monitor` adds what only a
    live source does. It ends after `duration` seconds of audio.
    """

    def __init__(
        self, source: Source, pipeline: Pipeline, arrivals: Arrivals, duration: float = math.inf
    ) -> None:
        self.source, self._pipeline, self._duration = source, pipeline, duration
        self.stages = pipeline.join(source.name, source.settings)
        self.reader = Reader(source, arrivals, pipeline.settings.lost_after_seconds, start=False)
        self.state: State | None = None
        self.detail = ""
        self.ended: Ended | None = None
        self._missing = 0  # samples lost since the last block that held any

    def collect(self) -> list[Message]:
        """Gives the stages what has arrived, and says what that changes."""
        messages: list[Message] = []
        for item in self.reader.take():
            if self.ended:
                break
            if isinstance(item, Block):
                messages += self._hear(item)
            elif isinstance(item, Lost):
                messages += self._lose(item.detail)
            else:
                self.ended = item
        return messages

    def finish(self) -> list[Message]:
        """Hears the source out, and closes it with its summary."""
        stages = self.stages
        stages.dropped += self.reader.stop() + self._missing
        messages = self._enter_silence() if stages.seconds and not stages.moved_at else []
        messages += self._pipeline.leave(stages)
        if self.ended and self.ended.error:
            # A source that could not even be opened has no summary.
            failed = Failed(self.source.name, self.ended.error)
            return [*messages, failed] if stages.seconds else [failed]
        return messages

    def _hear(self, block: Block) -> list[Message]:
        samples, rate = block.samples, block.rate
        self._missing += block.dropped
        left = (self._duration - self.stages.seconds) * rate - self._missing
        if left < len(samples) + 0.5:
            samples, self.ended = samples[: max(0, round(left))], Ended()
        if not len(samples):
            return []
        missing, self._missing = self._missing, 0
        try:
            return self._pipeline.push(self.stages, samples, rate, missing)
        except MclnnError as error:
            self.ended = Ended(f"cannot read {self.source.name}: {error}")
            return []

    def _lose(self, detail: str) -> list[Message]:
        return []  # a recording on a slow disk is simply waited for

    def _enter_silence(self) -> list[Message]:
        finding = "stuck at one value" if any(self.stages.last_sample) else "nothing but zeros"
        return self._enter("silent", f"{finding}; {self.source.silence_hint}")

    def _enter(self, state: State, detail: str) -> list[Message]:
        if state == self.state:
            return []
        self.state, self.detail = state, detail
        return [Status(self.source.name, state, detail, now())]
