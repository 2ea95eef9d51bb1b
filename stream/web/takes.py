"""Takes: stretches of a source's last minute, held in memory while a sound is being taught."""

import secrets
import threading
import time
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...model.common.errors import UsageError
from ...model.common.schema import Schema
from ..controls import Controls
from ..snapshot import RecentAudio
from . import spectrogram
from .answers import Json, get, post
from .commands import wait_for
from .playback import samples_response

MOST_TAKES = 24  # each holds at most a minute, which is 4 MB
HELD_SECONDS = 900
SHORTEST_SECONDS = 0.2


class TakeRequest(Schema):
    """`start` and `end` are on the clock of the source's events. By default, all that is held."""

    source: str
    start: float | None = None
    end: float | None = None


class Takes:
    """Its methods are safe from any thread."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._lock = threading.Lock()
        self._held: dict[str, tuple[float, RecentAudio]] = {}  # by id, each with its deadline

    def routes(self) -> list[Route]:
        return [
            post("/api/takes", TakeRequest, self._take),
            Route("/api/takes/{id}/audio", self._audio),
            get("/api/takes/{id}/spectrogram", self._spectrogram),
        ]

    def find(self, take_id: str) -> RecentAudio:
        """Its clock starts at 0."""
        if held := self._held.get(take_id):
            return held[1]
        raise HTTPException(404, "That example is no longer in memory. Remove it, and try again.")

    def forget_old(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._held = {id: held for id, held in self._held.items() if held[0] > now}

    def forget_source(self, source: str) -> None:
        with self._lock:
            self._held = {id: held for id, held in self._held.items() if held[1].source != source}

    def _take(self, _: Request, body: TakeRequest) -> Json:
        recent = wait_for(self._controls.recent_audio(body.source))
        start, end = (
            min(recent.end, max(recent.start, default if asked is None else asked))
            for asked, default in ((body.start, recent.start), (body.end, recent.end))
        )
        if end - start < SHORTEST_SECONDS:
            raise UsageError("none of that audio is in memory; only the last minute is held")
        take = replace(recent, samples=recent.between(start, end).copy(), start=0.0)
        take_id = secrets.token_hex(8)
        with self._lock:
            newest = list(self._held.items())[1 - MOST_TAKES :]
            self._held = dict(newest) | {take_id: (time.monotonic() + HELD_SECONDS, take)}
        return {"id": take_id, "seconds": round(take.end, 3)}

    def _audio(self, request: Request) -> Response:
        take = self.find(request.path_params["id"])
        return samples_response(take.samples, take.rate)

    def _spectrogram(self, request: Request) -> spectrogram.EncodedSpectrogram:
        take = self.find(request.path_params["id"])
        return spectrogram.of_samples(take.samples, take.rate)
