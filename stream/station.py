"""A source under way: its feed, its track, and the watch on its health."""

import threading
import time
from typing import Literal

from ..model.audio.decoder import as_float
from ..model.common.errors import MclnnError
from ..model.common.text import without_password
from .messages import Message, Status, now
from .settings import Source
from .sources.base import Block, Input
from .sources.feed import Ended, Feed, Lost
from .stages.pipeline import Pipeline

SILENT_SECONDS = 3.0
CLIPPING = 0.999

State = Literal["listening", "lost", "silent"]


class Station:
    def __init__(
        self,
        source: Input,
        rules: Source,
        pipeline: Pipeline,
        arrived: threading.Event,
        duration: float | None,
    ) -> None:
        self.input, self._pipeline, self._duration = source, pipeline, duration
        self.track = pipeline.join(source.name, rules)
        self.feed = Feed(source, arrived)
        self.state: State | None = None
        self.detail = ""
        self.ended: Ended | None = None
        self.clipped_at = -float("inf")
        self._format: tuple[float, int] | None = None
        self._last_sound = 0.0  # seconds into the source

    def collect(self) -> list[Message]:
        """Gives the track what has arrived, and says what that changes."""
        messages: list[Message] = []
        items = self.feed.take()
        for item in items:
            if self.ended:
                break
            if isinstance(item, Ended):
                self.ended = item
            elif isinstance(item, Lost):
                messages += self._lose(item.detail)
            else:
                try:
                    messages += self._hear(item)
                except MclnnError as error:
                    self.ended = Ended(f"cannot read {self.input.name}: {error}")
        if not items and self.input.live and self.state != "lost":
            limit = self._pipeline.settings.lost_after_seconds
            if time.monotonic() - self.feed.last_block_at > limit:
                messages += self._lose(f"no audio for {limit:g} s")
        return messages

    def finish(self) -> list[Message]:
        """Hears the source out, and closes it with its summary."""
        track = self.track
        track.dropped += self.feed.stop()
        messages = self._enter("silent") if track.seconds and not self._last_sound else []
        *messages, summary = messages + self._pipeline.leave(track)
        never_opened = self.ended and self.ended.error and not track.seconds
        return messages if never_opened else [*messages, summary]

    def _hear(self, block: Block) -> list[Message]:
        track, samples, messages = self.track, as_float(block.samples), []
        if self._format != (block.rate, samples.shape[1]):
            messages += self._pipeline.interrupt(track)
            self._format = (block.rate, samples.shape[1])
        if self._duration is not None:
            left = round((self._duration - track.seconds) * block.rate)
            if left <= len(samples):
                samples, self.ended = samples[: max(0, left)], Ended()
        if not len(samples):
            return messages
        track.dropped += block.dropped
        track.push(samples, block.rate)
        low, high = samples.min(), samples.max()
        if low or high:
            self._last_sound = track.seconds
        if high >= CLIPPING or low <= -CLIPPING:
            self.clipped_at = time.monotonic()
        if self.input.live:
            silent = track.seconds - self._last_sound >= SILENT_SECONDS
            messages += self._enter("silent" if silent else "listening")
        return messages

    def _lose(self, detail: str) -> list[Message]:
        self.detail = without_password(detail)
        return self._pipeline.interrupt(self.track) + self._enter("lost")

    def _enter(self, state: State) -> list[Message]:
        if state == self.state:
            return []
        self.state = state
        if state == "silent":
            self.detail = f"nothing but zeros; {self.input.silence_hint}"
        elif state == "listening" and self._format:
            rate, channels = self._format
            self.detail = f"{rate:g} Hz, {channels} channel{'s' * (channels > 1)}"
        return [Status(self.input.name, state, self.detail, now())]
