"""The queue of recordings. Several are heard at once, and their messages go out in order."""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..messages import Clip, Frames, Message
from ..snapshot import Progress
from ..sources.base import Source

# Recordings that are ahead of their turn pause once their messages take about this much memory.
HELD_BYTES = 64 << 20
MESSAGE_BYTES = 4_000  # a `Scores` message, which is the largest without an array


@dataclass
class Recording:
    """One that is being heard, or is waiting for its turn to be reported."""

    source: Source
    messages: list[Message] = field(default_factory=list)
    held_bytes: int = 0
    share: float = 0.0  # how much of it has been heard
    done: bool = False


class RecordingQueue:
    """Whoever is free, the loop or a worker's thread, `claim`s a recording and `add`s to it."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._waiting: deque[Source] = deque()
        self._claimed: deque[Recording] = deque()
        self._changed = threading.Condition()
        self._count = self._size = self._done_size = self._held_bytes = 0
        self._closed = False
        self.extend(sources)

    def __len__(self) -> int:
        """How many are not yet reported in full."""
        with self._changed:
            return len(self._waiting) + len(self._claimed)

    def extend(self, sources: Iterable[Source]) -> None:
        with self._changed:
            for source in sources:
                self._waiting.append(source)
                self._count += 1
                self._size += _work(source)

    def claim(self) -> Recording | None:
        """The next one that nobody is hearing."""
        with self._changed:
            if self._closed or not self._waiting:
                return None
            self._claimed.append(Recording(self._waiting.popleft()))
            return self._claimed[-1]

    def has_room(self, recording: Recording) -> bool:
        """Whether hearing it may go on. The first one never waits for those behind it."""
        with self._changed:
            first = recording is self._claimed[0]
            return (
                self._closed or (recording.held_bytes if first else self._held_bytes) < HELD_BYTES
            )

    def wait_for_room(self, recording: Recording) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_room(recording))

    def add(self, recording: Recording, messages: list[Message], share: float, done: bool) -> None:
        size = sum(map(_bytes, messages))
        with self._changed:
            recording.messages += messages
            recording.held_bytes += size
            recording.share, recording.done = 1.0 if done else share, done
            self._held_bytes += size

    def release(self) -> list[Message]:
        """The messages whose turn has come."""
        messages: list[Message] = []
        with self._changed:
            while self._claimed:
                first = self._claimed[0]
                messages += first.messages
                self._held_bytes -= first.held_bytes
                first.messages, first.held_bytes = [], 0
                if not first.done:
                    break
                self._done_size += _work(self._claimed.popleft().source)
            self._changed.notify_all()
        return messages

    def close(self) -> None:
        """No more are claimed, and those under way no longer pause."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def progress(self) -> Progress | None:
        with self._changed:
            if not self._count:
                return None
            heard = self._done_size + sum(_work(one.source) * one.share for one in self._claimed)
            unfinished = [one.source for one in self._claimed if not one.done]
            current = next(iter(unfinished or self._waiting), None)
            done = self._count - len(unfinished) - len(self._waiting)
            return Progress(done, self._count, heard / self._size, current.name if current else "")


def _work(source: Source) -> int:
    """A recording's size stands for its length, which is known only once it is opened."""
    return max(1, source.size)


def _bytes(message: Message) -> int:
    if isinstance(message, Clip):
        return message.samples.nbytes
    return message.mel.nbytes if isinstance(message, Frames) else MESSAGE_BYTES
