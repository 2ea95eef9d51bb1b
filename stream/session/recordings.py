"""Hears recordings: a function from files to their messages, in the order of the files."""

import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..engines.models import AnyModel
from ..messages import Decisions, EventClip, Frames, Message, Opened, Scores
from ..settings import Settings
from ..sources.base import Source
from ..sources.reader import Arrivals
from ..stages.pipeline import NO_EXTRAS, Pipeline
from ..stages.source_stages import Extras
from .feed import SourceFeed
from .threads import one_thread

WAIT_SECONDS = 0.1  # the longest time between two `HeardPart`s, even while a disk stalls
HELD_BYTES = 64 << 20  # recordings that are ahead of their turn wait once their messages take this


@dataclass(frozen=True)
class Hearing:
    """How every source of a run is heard."""

    model: AnyModel
    settings: Settings
    duration: float = math.inf  # the seconds of each source to hear
    extras: Extras = NO_EXTRAS

    def pipeline(self, *, live: int = 0, files: int = 0) -> Pipeline:
        return Pipeline(self.model, self.settings, live, files=files, extras=self.extras)


class HeardPart(NamedTuple):
    """The next messages of the first recording that is not done. There may be none."""

    messages: list[Message]
    share: float  # how much of the recording has been heard, from 0 to 1
    done: bool


def hear_recordings(
    sources: Sequence[Source],
    pipeline: Pipeline,
    duration: float,
    arrivals: Arrivals,
    stopping: Callable[[], bool],
) -> Generator[HeardPart, None, None]:
    """Hears the recordings one by one, or on a GPU as many at once as its batch has room for.

    Once `stopping` says so, those that have begun end where they are, with their summaries.
    """
    waiting = deque(sources)
    held: dict[SourceFeed, list[Message]] = {}  # of each that has begun, until it is its turn
    reading: dict[str, SourceFeed] = {}
    unopened: set[SourceFeed] = set()  # their readers have given nothing yet
    held_bytes = 0
    try:
        while held or (waiting and not stopping()):
            has_room = held_bytes < HELD_BYTES and not stopping()
            messages: list[Message] = []
            while waiting and has_room and len(reading) < max(1, pipeline.file_rows):
                source = waiting.popleft()
                feed = reading[source.name] = SourceFeed(source, pipeline, arrivals, duration)
                feed.stages.origin, feed.stages.whole_steps = source.began, True
                feed.reader.start(identify=pipeline.extras.fingerprints)
                held[feed] = []
                unopened.add(feed)
            if not held:
                return
            first, feeds = next(iter(held)), dict(reading)
            if not first.reader.has_items:
                arrivals.wait(WAIT_SECONDS)
            for feed in feeds.values():
                if feed.reader.has_items and (has_room or feed is first):
                    if feed in unopened:
                        unopened.remove(feed)
                        source = feed.source
                        messages.append(Opened(source.name, feed.reader.fingerprint, source.began))
                    messages += feed.collect()
            with one_thread():
                messages += pipeline.step()
            for name, feed in feeds.items():
                if feed.ended or stopping():
                    last = reading.pop(name).finish()
                    messages += [] if feed in unopened else last
            for message in messages:
                held[feeds[message.source]].append(message)
                held_bytes += _bytes(message)
            for feed, ready in list(held.items()):
                done = feed.source.name not in reading
                held_bytes -= sum(map(_bytes, ready))
                length = min(feed.source.seconds or math.inf, duration)
                yield HeardPart(ready, min(1, feed.stages.seconds / length), done)
                if not done:
                    held[feed] = []
                    break
                del held[feed]
    finally:
        for feed in reading.values():
            feed.reader.stop()


def _bytes(message: Message) -> int:
    """About how much memory it takes."""
    match message:
        case EventClip(samples=array) | Frames(mel=array) | Decisions(votes=array):
            return array.nbytes
    return 4_000 if isinstance(message, Scores) else 400
