"""What `listen` returns: a listener on a thread of its own, and the events that come from it."""

import asyncio
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

from ..model.audio.frontend import Floats
from ..model.common.errors import MclnnError
from .command.arguments import Arguments
from .command.run import ListenerRun
from .messages import Event, Failed, Message, State, Status
from .outputs.output import Output
from .snapshot import Setup, Snapshot, SourceSnapshot
from .stages.detector import SILENT_DB

log = logging.getLogger("mclnn")

MAX_WAITING_EVENTS = 10_000
MAX_WAITING_AUDIO_BYTES = 256 << 20


@dataclass(frozen=True)
class SourceReading:
    """What a live source hears at the moment."""

    state: State | None  # "listening", "lost", "silent" or "paused"; None while it opens
    level_db: float  # in dBFS
    scores: dict[str, float]  # each label's running vote, from 0 to 1
    embedding: Floats | None  # the network's description of the sound; None with no audio


class EventQueue(Output):
    """The output that holds events until the program asks for them."""

    name = "events that were not asked for in time"
    snapshot_seconds = 0.5  # more often would make the session take shorter, costlier steps

    def __init__(self) -> None:
        self.live_names: list[str] | None = None  # None until it is configured
        self.latest: tuple[SourceSnapshot, ...] = ()
        self.changed = threading.Condition()
        self.wakers: set[Callable[[], object]] = set()  # of the coroutines that wait
        self._events: deque[Event] = deque()
        self._audio_bytes = self._dropped = 0
        self._over = self._closed = False
        self._error: BaseException | None = None

    @property
    def dropped(self) -> int:
        return self._dropped

    def configure(self, setup: Setup) -> None:
        with self.changed:
            self.live_names = [source.name for source in setup.live_sources]
            self._wake()

    def show(self, snapshot: Snapshot) -> None:
        self.latest = snapshot.sources

    def send(self, message: Message) -> None:
        if isinstance(message, Event):
            self._put(message)
        elif isinstance(message, Status) and message.state != "listening":
            log.warning("%s is %s: %s", message.source, message.state, message.detail)
        elif isinstance(message, Failed):
            self._error = self._error or MclnnError(message.error)

    def end(self, error: BaseException | None = None) -> None:
        """No more events will come."""
        with self.changed:
            self._over, self._error = True, self._error or error
            self._wake()

    def abandon(self) -> None:
        """No more events are wanted."""
        with self.changed:
            self._closed = True
            self._events.clear()
            self._wake()

    def is_ready(self) -> bool:
        """Whether `take` has an answer."""
        return bool(self._events) or self._over or self._closed

    def take(self) -> Event | None:
        """The next event, or None after the last. Hold `changed`, and wait until it `is_ready`."""
        if self._events:
            self.changed.notify_all()
            return self._pop()
        error, self._error = self._error, None
        if error and not self._closed:
            raise error
        return None

    def _put(self, event: Event) -> None:
        with self.changed:
            if not self.live_names:  # a recording loses nothing by waiting for the program
                self.changed.wait_for(lambda: self._closed or not self._is_full())
            if self._closed:
                return
            while self._is_full():
                if not self._dropped:
                    log.warning("the program is too slow to take events, so the oldest are dropped")
                self._dropped += 1
                self._pop()
            self._events.append(event)
            self._audio_bytes += 0 if event.audio is None else event.audio.nbytes
            self._wake()

    def _pop(self) -> Event:
        event = self._events.popleft()
        self._audio_bytes -= 0 if event.audio is None else event.audio.nbytes
        return event

    def _is_full(self) -> bool:
        return (
            len(self._events) >= MAX_WAITING_EVENTS or self._audio_bytes > MAX_WAITING_AUDIO_BYTES
        )

    def _wake(self) -> None:
        self.changed.notify_all()
        for wake in self.wakers:
            with suppress(RuntimeError):  # its event loop has been closed
                wake()


class EventStream:
    """The events of `listen`, for `for` or `async for`. Use it in `with` or `async with`.

    The loop ends when the sources do, or at once when `close` is called, from any thread.
    If a source or an output failed, an `MclnnError` is raised after the last event.
    """

    def __init__(self, arguments: Arguments) -> None:
        queue = self._queue = EventQueue()
        run = ListenerRun(arguments, queue)
        # The thread must not refer to this object, so that one which is dropped is closed.
        thread = threading.Thread(target=_listen, args=(run, queue), name="mclnn", daemon=True)
        thread.start()
        self._run, self._thread = run, thread
        weakref.finalize(self, _stop, run, queue, thread)
        with queue.changed:
            queue.changed.wait_for(lambda: queue.live_names is not None or queue.is_ready())

    @property
    def sources(self) -> dict[str, SourceReading]:
        """What each live source hears, by its name. It is renewed about every 0.5 s."""
        opening = SourceReading(None, SILENT_DB, {}, None)
        return dict.fromkeys(self._queue.live_names or (), opening) | {
            one.name: SourceReading(
                one.state,
                one.level_db,
                dict(zip(one.labels, one.votes.tolist(), strict=True)),
                one.embedding,
            )
            for one in self._queue.latest
        }

    def close(self) -> None:
        """Ends every loop over it, closes the sources, and waits for the outputs to finish."""
        _stop(self._run, self._queue, self._thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._queue.abandon()  # this frees any thread of the executor that waits for an event
        await asyncio.to_thread(self.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        queue = self._queue
        with queue.changed:
            while not queue.is_ready():
                queue.changed.wait(1)  # on Windows, Ctrl-C cannot end a wait that has no limit
            if (event := queue.take()) is None:
                raise StopIteration
            return event

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        """It holds no thread while it waits, so it can be cancelled with no event lost."""
        queue, loop, changed = self._queue, asyncio.get_running_loop(), asyncio.Event()
        wake = partial(loop.call_soon_threadsafe, changed.set)
        try:
            while True:
                with queue.changed:
                    if queue.is_ready():
                        if (event := queue.take()) is None:
                            raise StopAsyncIteration
                        return event
                    changed.clear()
                    queue.wakers.add(wake)
                await changed.wait()
        finally:
            with queue.changed:
                queue.wakers.discard(wake)


def _listen(run: ListenerRun, queue: EventQueue) -> None:
    try:
        failed = run.listen()
    except BaseException as error:
        queue.end(error)
    else:
        queue.end(MclnnError("an output could not deliver everything") if failed else None)


def _stop(run: ListenerRun, queue: EventQueue, thread: threading.Thread) -> None:
    queue.abandon()
    run.controls.stop()
    if thread is not threading.current_thread():
        thread.join()
