"""The listener's loop: from live sources, through the stages, to messages and snapshots."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from ...model.common.errors import MclnnError, UsageError
from ...model.common.text import suggestion
from ..engines.models import AnyModel
from ..messages import Acknowledged, Message, Opened, now
from ..settings import Settings
from ..snapshot import RecentAudio, Snapshot
from ..sources.base import Source
from ..sources.reader import Arrivals
from ..stages.pipeline import NO_EXTRAS
from ..stages.source_stages import Extras
from .batch import RecordingBatch
from .monitor import Monitor
from .pauses import Pauses
from .recordings import Hearing
from .threads import allow_for_readers, one_thread

IDLE_SECONDS = 0.5  # the longest sleep
# A step costs nearly the same at any short length, so a source takes this much audio at a time.
# The default rules take as long to confirm a sound that the network hears, so none is late.
LONG_STEP_SECONDS = 0.3
# With many live sources, waiting a moment lets them step as one batch.
BATCH_SECONDS_PER_SOURCE, MAX_BATCH_SECONDS = 0.002, 0.05
CROWD = 32  # from this many live sources on, the loop polls those that allow it


class Session:
    """Hears live sources side by side, and between their steps any recordings among them.

    Call `turn` while it is `running`, and `finish` at the end, all on one thread.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        hearing: Hearing,
        arrivals: Arrivals,
        pauses: Pauses | None = None,
    ) -> None:
        self.pipeline = hearing.pipeline(live=sum(source.live for source in sources))
        self.pauses = pauses or Pauses(hearing.settings)
        self._hearing, self._arrivals = hearing, arrivals
        self._unopened: list[Source] = []
        self._live: list[Monitor] = []
        self._batches: deque[RecordingBatch] = deque()
        self._latency_seconds = 0.0
        self._woken_at = -math.inf
        self._pauses_checked_in = 0  # that second of the wall clock
        self.add(sources)

    @property
    def provider(self) -> str:
        return self.pipeline.provider

    @property
    def running(self) -> bool:
        return bool(self._live or self._unopened or self._batches)

    def turn(self, snapshot_seconds: float = math.inf) -> list[Message]:
        """Waits for audio, hears it, and gives what came of it.

        It returns in time for a snapshot every `snapshot_seconds`, and keeps those up to date.
        """
        if self._unopened:
            return self._open_live()
        messages: list[Message] = []
        if self._batches:
            messages += self._batches[0].turn()
            if not self._batches[0].running:
                self._batches.popleft()
        else:
            self._wait(snapshot_seconds)
        woken = self._woken_at = time.monotonic()
        if int(time.time()) != self._pauses_checked_in:
            messages += self.apply_pauses()
        if self._arrivals.polled:
            for monitor in self._live:
                monitor.reader.poll()
        due = [monitor for monitor in self._live if not monitor.reader.is_gathering]
        for monitor in due:
            messages += monitor.collect()
        with one_thread():
            messages += self.pipeline.step()
        for monitor in due:
            monitor.shown = snapshot_seconds < IDLE_SECONDS
            step_seconds = self._step_seconds(monitor, snapshot_seconds)
            monitor.reader.gather(step_seconds)
            monitor.stages.may_rest = step_seconds > 0 and not monitor.shown
        self._latency_seconds += 0.05 * (time.monotonic() - woken - self._latency_seconds)
        over = [monitor for monitor in self._live if monitor.ended or monitor.is_overdue(woken)]
        return messages + self._close_live(over, stopped=False)

    def finish(self) -> list[Message]:
        """Ends every source that is still open."""
        self._unopened.clear()
        messages = self._close_live(self._live, stopped=True)
        while self._batches:
            messages += self._batches.popleft().finish()
        return messages

    def configure(
        self, model: AnyModel, settings: Settings, sources: Sequence[Source], sensitivity: int
    ) -> list[Message]:
        """Changes how the live sources are heard. One that is not among `sources` ends."""
        scorer, kept = self.pipeline.open_scorer(model), set(sources)
        self._hearing = replace(self._hearing, model=model, settings=settings)
        self.pauses.configure(settings)
        self._unopened = [source for source in self._unopened if source in kept]
        gone = [monitor for monitor in self._live if monitor.source not in kept]
        messages = self._close_live(gone, stopped=True)
        for monitor in self._live:
            monitor.stages.source = monitor.source.settings
        return messages + self.pipeline.configure(settings, sensitivity, scorer)

    def add(self, sources: Sequence[Source]) -> None:
        self._unopened += [source for source in sources if source.live]
        if recordings := [source for source in sources if not source.live]:
            self._batches.append(RecordingBatch(recordings, self._hearing, self._arrivals))

    def snapshot(self, wants_mel: Callable[[str], bool]) -> Snapshot:
        sources = tuple(one.snapshot(with_mel=wants_mel(one.source.name)) for one in self._live)
        progress = self._batches[0].progress() if self._batches else None
        return Snapshot(sources, self._latency_seconds, progress)

    def names(self, source: str | None) -> list[str]:
        """The live source that a command names, or all for None. A wrong name is refused."""
        names = [one.source.name for one in self._live] + [one.name for one in self._unopened]
        if source is not None and source not in names:
            raise UsageError(f"there is no live source '{source}'; {suggestion(source, names)}")
        return names if source is None else [source]

    def apply_pauses(self) -> list[Message]:
        """Pauses and resumes the sources, as `pauses` and the time of day now ask."""
        self._pauses_checked_in, moment = int(time.time()), now()
        messages: list[Message] = []
        for monitor in self._live:
            messages += monitor.set_pauses(self.pauses.in_force(monitor.source.name, moment))
        return messages

    def acknowledge(self, event_id: str | None, source: str | None) -> list[Acknowledged]:
        names = self.names(source)
        meant = [monitor for monitor in self._live if monitor.source.name in names]
        return [message for monitor in meant for message in monitor.acknowledge(event_id)]

    def recent_audio(self, source: str) -> RecentAudio:
        self.names(source)
        for monitor in self._live:
            if monitor.source.name == source and (audio := monitor.stages.recent_audio()):
                return audio
        raise MclnnError(f"there is no audio of {source} at the moment; it is lost or paused")

    def _wait(self, snapshot_seconds: float) -> None:
        """Until there may be audio to hear, but no sooner than a batch's time after the last."""
        if not self._arrivals.polled:
            # It is longer than a step, so that the audio ends the wait, and not the clock.
            self._arrivals.wait(min(IDLE_SECONDS, 1.5 * snapshot_seconds))
        if len(self._live) > 1:
            apart = min(MAX_BATCH_SECONDS, BATCH_SECONDS_PER_SOURCE * (len(self._live) - 1))
            time.sleep(max(0, self._woken_at + apart - time.monotonic()))

    def _step_seconds(self, monitor: Monitor, snapshot_seconds: float) -> float:
        """How much audio the source is to gather for its next step; 0 takes each block alone."""
        if self._hearing.extras.scores or monitor.state != "listening":
            return 0
        return min(LONG_STEP_SECONDS, snapshot_seconds, monitor.stages.seconds_to_next_start)

    def _open_live(self) -> list[Message]:
        self.pipeline.make_room(len(self._unopened))
        opening, self._unopened = self._unopened, []
        self._live += [
            Monitor(source, self.pipeline, self._arrivals, self._hearing.duration)
            for source in opening
        ]
        allow_for_readers(len(self._live))
        self._arrivals.polled = len(self._live) >= CROWD
        return [*(Opened(source.name) for source in opening), *self.apply_pauses()]

    def _close_live(self, monitors: list[Monitor], *, stopped: bool) -> list[Message]:
        if not monitors:
            return []
        self._live = [monitor for monitor in self._live if monitor not in monitors]
        self._arrivals.polled = len(self._live) >= CROWD
        return [message for monitor in monitors for message in monitor.finish(stopped=stopped)]


def hear(
    model: AnyModel, settings: Settings, sources: Sequence[Source], extras: Extras = NO_EXTRAS
) -> Generator[Message, None, None]:
    """Every message of these sources, with no outputs. Leaving the loop early closes them."""
    if not sources:
        return
    kind = Session if any(source.live for source in sources) else RecordingBatch
    session = kind(sources, Hearing(model, settings, extras=extras), Arrivals())
    try:
        while session.running:
            yield from session.turn()
    finally:
        session.finish()
