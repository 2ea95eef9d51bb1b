"""The live feed: what the listener hears, as server-sent events for each viewer."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...model.network.architecture import BACKGROUND
from ..messages import Event, to_json
from ..snapshot import Setup, Snapshot, SourceSnapshot
from .spectrogram import encoded, pooled

RECENT_LINES = 200  # of `start` and `end`, for a viewer who has just come or has fallen behind
WAITING_FRAMES = 5  # for each viewer; beyond this, the oldest is lost
TOP_VOTES = 5
# With more sources than this, frames come less often, and a spectrogram is sent in full only
# where a viewer has asked for it. The others have one column for every few mel frames.
FEW_SOURCES = 6
COARSE_FRAMES, COARSE_BANDS = 4, 2


@dataclass(eq=False)
class Viewer:
    """One open feed."""

    focus: str | None  # the source whose spectrogram it wants in full
    frames: deque[str] = field(default_factory=lambda: deque(maxlen=WAITING_FRAMES))
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Live:
    """Carries snapshots and events from the listener's thread to the server's.

    The listener's side (`setup`, `note`, `show`, `stop`) only stores what it is given. All the
    encoding happens on the server's thread, once for all viewers.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.viewers: tuple[Viewer, ...] = ()  # replaced, never changed: two threads read it
        self._server_loop: asyncio.AbstractEventLoop | None = None
        self._snapshot: Snapshot | None = None  # the latest, until it has been sent
        self._lines: deque[tuple[int, Event]] = deque(maxlen=RECENT_LINES)
        self._line_count = 0
        self._mel_sent: dict[str, int] = {}  # for each source, the number of its next frame
        self._stopped = False

    @property
    def snapshot_seconds(self) -> float | None:
        """How often to `show` a snapshot, or None while nobody is looking."""
        if not self.viewers:
            return None
        sources = len(self.setup.live_sources)
        return 0.1 if sources <= FEW_SOURCES else min(1.0, max(0.25, sources / 200))

    def note(self, event: Event) -> None:
        self._line_count += 1
        self._lines.append((self._line_count, event))

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._wake_server()

    def stop(self) -> None:
        self._stopped = True
        self._wake_server()

    def _wake_server(self) -> None:
        if self.viewers and self._server_loop:
            self._server_loop.call_soon_threadsafe(self._broadcast)

    @contextmanager
    def viewer(self, focus: str | None) -> Iterator[Viewer]:
        """Counts a viewer in for as long as its request lasts."""
        self._server_loop, viewer = asyncio.get_running_loop(), Viewer(focus)
        self.viewers += (viewer,)
        try:
            yield viewer
        finally:
            self.viewers = tuple(one for one in self.viewers if one is not viewer)

    async def feed(self, viewer: Viewer) -> AsyncIterator[str]:
        """What `viewer` is sent. While its connection is full, this is not asked for more."""
        setup, last_line = None, 0
        while True:
            viewer.news.clear()
            parts, stopped = [], self._stopped
            if setup is not self.setup:
                setup = self.setup
                parts.append(_server_sent("setup", _described(setup)))
            for number, event in self._lines.copy():
                if number > last_line:
                    last_line = number
                    parts.append(f"event: {event.type}\ndata: {to_json(event)}\n\n")
            parts += viewer.frames
            viewer.frames.clear()
            yield "".join(parts)
            if stopped:
                yield _server_sent("stopped", {})
                return
            await viewer.news.wait()

    def _broadcast(self) -> None:
        snapshot, self._snapshot = self._snapshot, None
        frames = [self._frame(snapshot)] if snapshot else []
        for viewer in self.viewers:
            viewer.frames += frames
            viewer.news.set()

    def _frame(self, snapshot: Snapshot) -> str:
        few = len(snapshot.sources) <= FEW_SOURCES
        in_full = {viewer.focus for viewer in self.viewers}
        self._mel_sent = {one.name: self._mel_sent.get(one.name, 0) for one in snapshot.sources}
        sources = [
            _state_of(source) | {"mel": self._new_mel(source, few or source.name in in_full)}
            for source in snapshot.sources
        ]
        return _server_sent("frame", {"sources": sources})

    def _new_mel(self, source: SourceSnapshot, in_full: bool) -> dict[str, object] | None:
        """The columns that no frame has held yet, and the time at which they end."""
        if source.mel is None:
            return None
        frame_seconds = self.setup.description.front_end.frame_seconds
        end = round(source.mel_end / frame_seconds)
        new = end - self._mel_sent[source.name]
        # A negative count means that the source has started afresh.
        count = new if 0 <= new <= len(source.mel) else len(source.mel)
        if not count:
            return None
        self._mel_sent[source.name] = end
        mel = source.mel[-count:]
        if not in_full:
            mel = pooled(pooled(mel, COARSE_FRAMES).T, COARSE_BANDS).T
        return {"end": round(source.mel_end, 3), **encoded(mel, count * frame_seconds)}


def _described(setup: Setup) -> dict[str, object]:
    return {
        "model": setup.model_name,
        "labels": [label for label in setup.description.labels if label != BACKGROUND],
        "alert_labels": setup.description.alert_labels,
    }


def _state_of(source: SourceSnapshot) -> dict[str, object]:
    ranked = source.votes.argsort()[::-1][: TOP_VOTES + 1].tolist()
    votes = [
        (source.labels[index], round(float(source.votes[index]), 2))
        for index in ranked
        if source.labels[index] != BACKGROUND
    ]
    return {
        "name": source.name,
        "state": source.state or ("opening" if source.live else "listening"),
        "detail": source.detail,
        "seconds": round(source.seconds, 3),
        "level_db": round(float(source.level_db), 1),
        "clipping": source.clipping,
        "dropped": source.dropped,
        "votes": votes[:TOP_VOTES],
        "on": [{"id": one.id, "label": one.label, "time": one.time} for one in source.on],
    }


def _server_sent(kind: str, data: object) -> str:
    return f"event: {kind}\ndata: {json.dumps(data, separators=(',', ':'))}\n\n"
