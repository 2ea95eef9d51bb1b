"""The listener's loop: from sources, through the stages, to messages and snapshots."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from ..engines.models import AnyModel
from ..messages import Message
from ..settings import Settings
from ..snapshot import Snapshot
from ..sources.base import Source
from ..sources.reader import Arrivals
from ..stages.pipeline import NO_EXTRAS, Pipeline
from ..stages.source_stages import Extras
from .gathering import GATHER_SECONDS
from .monitor import Monitor
from .recordings import Recording, RecordingQueue

IDLE_SECONDS = GATHER_SECONDS + 0.1  # the longest sleep; a quiet source wakes the loop before it
# With many live sources, waiting a moment lets them step as one batch.
BATCH_SECONDS_PER_SOURCE, MAX_BATCH_SECONDS = 0.002, 0.05


class Session:
    """Hears live sources side by side, and recordings in their order.

    Call `turn` while it is `running`, and `finish` at the end, all on one thread.
    """

    def __init__(
        self,
        model: AnyModel,
        settings: Settings,
        sources: Sequence[Source],
        arrivals: Arrivals,
        *,
        duration: float = math.inf,
        extras: Extras = NO_EXTRAS,
    ) -> None:
        self._unopened = [source for source in sources if source.live]
        self.recordings = RecordingQueue(source for source in sources if not source.live)
        self.pipeline = Pipeline(
            model, settings, len(self._unopened), files=len(self.recordings), extras=extras
        )
        self._arrivals, self._duration, self._wants_scores = arrivals, duration, extras.scores
        self._live: list[Monitor] = []
        self._recorded: dict[Monitor, Recording] = {}
        self._has_recordings = bool(self.recordings)
        self._latency_seconds = 0.0

    @property
    def running(self) -> bool:
        return bool(self._live or self._unopened or self.recordings)

    def turn(self, snapshot_seconds: float = math.inf) -> list[Message]:
        """Waits for audio, hears it, and gives what came of it.

        It returns in time for a snapshot every `snapshot_seconds`, and keeps those up to date.
        """
        if self._unopened:
            return self._open_live()
        if self._has_recordings:
            self._open_recordings()
        self._arrivals.wait(min(IDLE_SECONDS, snapshot_seconds))
        woken = time.monotonic()
        if len(self._live) > 1 and not self._recorded:
            time.sleep(min(MAX_BATCH_SECONDS, BATCH_SECONDS_PER_SOURCE * (len(self._live) - 1)))
        shown = snapshot_seconds < GATHER_SECONDS
        messages: list[Message] = []
        for monitor in self._live:
            messages += monitor.collect(woken, shown=shown)
        for monitor, recording in self._recorded.items():
            if self.recordings.has_room(recording):
                messages += monitor.collect(woken, shown=False)
        messages += self.pipeline.step()
        for monitor in self._live:
            monitor.settle(may_gather=not (shown or self._wants_scores))
        self._latency_seconds += 0.05 * (time.monotonic() - woken - self._latency_seconds)
        messages += self._close_live(
            [one for one in self._live if one.ended or one.is_overdue(woken)]
        )
        if self._has_recordings:
            return self._in_order(messages, [one for one in self._recorded if one.ended])
        return messages

    def finish(self) -> list[Message]:
        """Ends every source that is still open."""
        self.recordings.close()
        self._unopened.clear()
        messages = self._close_live(self._live, stopped=True)
        return self._in_order(messages, list(self._recorded))

    def configure(
        self, model: AnyModel, settings: Settings, sources: Sequence[Source], sensitivity: int
    ) -> list[Message]:
        """Changes how the sources are heard. A live one that is not among `sources` ends."""
        scorer, kept = self.pipeline.open_scorer(model), set(sources)
        self._unopened = [source for source in self._unopened if source in kept]
        gone = [monitor for monitor in self._live if monitor.source not in kept]
        messages = self._close_live(gone, stopped=True)
        for monitor in (*self._live, *self._recorded):
            monitor.stages.source = monitor.source.settings
        messages += self.pipeline.configure(settings, sensitivity, scorer)
        return self._in_order(messages, [])

    def add(self, sources: Sequence[Source]) -> None:
        self._unopened += [source for source in sources if source.live]
        self.recordings.extend(source for source in sources if not source.live)
        self._has_recordings |= bool(self.recordings)

    def snapshot(self, wants_mel: Callable[[str], bool]) -> Snapshot:
        monitors = [*self._live, *self._recorded]
        sources = tuple(one.snapshot(with_mel=wants_mel(one.source.name)) for one in monitors)
        return Snapshot(sources, self._latency_seconds, self.recordings.progress())

    def _open_live(self) -> list[Message]:
        self.pipeline.make_room(len(self._unopened))
        messages: list[Message] = []
        while self._unopened:
            source = self._unopened.pop(0)
            self._live.append(Monitor(source, self.pipeline, self._arrivals, self._duration))
            messages.append(self._live[-1].opened)
        return messages

    def _close_live(self, monitors: list[Monitor], *, stopped: bool = False) -> list[Message]:
        if not monitors:
            return []
        self._live = [monitor for monitor in self._live if monitor not in monitors]
        return [message for monitor in monitors for message in monitor.finish(stopped=stopped)]

    def _open_recordings(self) -> None:
        while len(self._recorded) < max(1, self.pipeline.file_rows):
            if not (recording := self.recordings.claim()):
                return
            monitor = Monitor(recording.source, self.pipeline, self._arrivals, self._duration)
            self._recorded[monitor] = recording
            self.recordings.add(recording, [monitor.opened], 0, done=False)

    def _in_order(self, messages: list[Message], ended: list[Monitor]) -> list[Message]:
        """Closes the `ended` recordings. A recording's messages wait for those before it."""
        for monitor in ended:
            messages += monitor.finish(stopped=True)
        by_name: dict[str, list[Message]] = {one.source.name: [] for one in self._recorded}
        live: list[Message] = []
        for message in messages:
            by_name.get(message.source, live).append(message)
        for monitor, recording in list(self._recorded.items()):
            done = monitor in ended
            self.recordings.add(recording, by_name[monitor.source.name], monitor.share, done)
            if done:
                del self._recorded[monitor]
        unreported = len(self.recordings)
        messages = live + self.recordings.release()
        if ended or len(self.recordings) < unreported:
            self._arrivals.wake()  # the next one can be opened, or can go on
        return messages


def hear(
    model: AnyModel, settings: Settings, sources: Sequence[Source], extras: Extras = NO_EXTRAS
) -> Generator[Message, None, None]:
    """Every message of a session with no outputs. Leaving the loop early closes the sources."""
    session = Session(model, settings, sources, Arrivals(), extras=extras)
    try:
        while session.running:
            with one_thread():
                messages = session.turn()
            yield from messages
    finally:
        session.finish()


def one_thread() -> AbstractContextManager[object]:
    """Keeps BLAS to one thread. Between two small products, its idle threads would spin."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # it searches every loaded library, which is slow
