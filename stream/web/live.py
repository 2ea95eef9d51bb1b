"""The live feed: what the listener hears, as server-sent events for each viewer."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ...model.common.text import printable
from ...model.network.architecture import BACKGROUND
from ..history.reader import History
from ..messages import Event, to_json
from ..outputs.alerts.severity import severity_of
from ..snapshot import Setup, Snapshot, SourceSnapshot
from .answers import Json
from .labels import known_labels, labels_meant
from .spectrogram import encoded, pooled

RECENT_LINES = 200  # of `start` and `end`, for a viewer who has just come or has fallen behind
WAITING_FRAMES = 5  # for each viewer; beyond this, the oldest is lost
TOP_VOTES = 5
# With more sources than this, frames come less often, and a spectrogram is sent in full only
# where a viewer has asked for it. The others have one column for every few mel frames.
FEW_SOURCES = 6
COARSE_FRAMES, COARSE_BANDS = 4, 2


@dataclass(eq=False)
class FeedViewer:
    """One open feed."""

    focus: str | None  # the source whose spectrogram it wants in full
    frames: deque[str] = field(default_factory=lambda: deque(maxlen=WAITING_FRAMES))
    news: asyncio.Event = field(default_factory=asyncio.Event)


class LiveFeed:
    """Carries snapshots and events from the listener's thread to the server's, as GET /api/live.

    The listener's side (`setup`, `note`, `show`, `stop`) only stores what it is given. All the
    encoding happens on the server's thread, once for all viewers.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.viewers: tuple[FeedViewer, ...] = ()  # replaced, never changed: two threads read it
        self._server_loop: asyncio.AbstractEventLoop | None = None
        self._snapshot: Snapshot | None = None  # the latest, until it has been sent
        self._lines: deque[tuple[int, Event]] = deque(maxlen=RECENT_LINES)
        self._line_count = 0
        self._amended: dict[str, Json | None] = {}  # replaced, never changed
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

    def amend(self, history: History) -> None:
        """Tells the viewers which of the recent sounds have been corrected, kept or deleted."""
        amended: dict[str, Json | None] = {}
        for line in [line for _, line in self._lines.copy() if line.type == "end"]:
            if not (event := history.event(line.id)):
                amended[line.id] = None
            elif event.heard_as or event.kept:
                fields = ("label", "heard_as", "kept")
                amended[line.id] = {name: getattr(event, name) for name in fields}
        self._amended = amended
        self._wake_server()

    def stop(self) -> None:
        self._stopped = True
        self._wake_server()

    def _wake_server(self) -> None:
        if self.viewers and self._server_loop:
            self._server_loop.call_soon_threadsafe(self._broadcast)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """It is an app of its own, so that it knows when each viewer has gone."""
        if len(self.viewers) >= self.setup.settings.web.max_viewers:
            raise HTTPException(
                429, "Too many are watching. Close a tab, or raise `max_viewers` in [web]."
            )
        self._server_loop = asyncio.get_running_loop()
        viewer = FeedViewer(Request(scope).query_params.get("source"))
        self.viewers += (viewer,)
        try:
            headers = {"x-accel-buffering": "no"}  # or nginx would hold the feed back
            feed = StreamingResponse(self._feed(viewer), 200, headers, "text/event-stream")
            await feed(scope, receive, send)
        finally:
            self.viewers = tuple(one for one in self.viewers if one is not viewer)

    async def _feed(self, viewer: FeedViewer) -> AsyncIterator[str]:
        """What `viewer` is sent. While its connection is full, this is not asked for more."""
        setup, amended, last_line = None, None, 0
        while True:
            viewer.news.clear()
            parts, stopped = [], self._stopped
            if setup is not self.setup:
                setup = self.setup
                parts.append(_server_sent("setup", _described(setup)))
            if amended is not self._amended:
                amended = self._amended
                parts.append(_server_sent("amended", amended))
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
        refused = snapshot.refused_reload and printable(snapshot.refused_reload)
        return _server_sent("frame", {"sources": sources, "refused_reload": refused})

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


def _described(setup: Setup) -> Json:
    labels = known_labels(setup)
    notified = (label for alert in setup.settings.alerts for label in alert.labels)
    alerts = {*setup.description.alert_labels, *labels_meant(setup, notified)}
    return {
        "model": setup.model_name,
        "labels": labels,
        "alert_labels": [label for label in labels if label in alerts],
        "names": {label: setup.description.about(label).name for label in labels},
        "severities": {label: severity_of(setup, label) for label in labels},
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
        "on": [
            {"id": one.id, "label": one.label, "time": one.time}
            | {"acknowledged": one.id in source.acknowledged}
            for one in source.on
        ],
        "pauses": [
            {"kind": one.kind, "until": one.until and one.until.isoformat()}
            for one in source.pauses
        ],
    }


def _server_sent(kind: str, data: object) -> str:
    return f"event: {kind}\ndata: {json.dumps(data, separators=(',', ':'))}\n\n"
