"""The routes that read the history, and that keep or delete its events."""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from ...model.common.errors import MclnnError, UsageError
from ...model.common.schema import Schema
from ...model.common.text import suggestion
from ..history import edits
from ..history.filters import Filter, parse_filter
from ..history.formats import csv_lines
from ..history.reader import History
from ..history.records import StoredEvent, why_no_clip
from ..history.report import report_html
from ..settings import Settings
from ..settings.time_zone import zone_named
from . import spectrogram
from .answers import Json, get, post
from .live import LiveFeed
from .playback import ClipResponse
from .timeline import noise_log, timeline

PAGE_EVENTS = 100
PIECES_PER_CHUNK = 500  # of a download: each chunk costs a trip to a worker thread
TYPED_KEYS = ("since", "until", "min_level", "min_seconds", "hours")
FILTER_KEYS = (*TYPED_KEYS, "label", "source", "id", "kept", "zone")

Download = Callable[[History, Filter, tzinfo | None], Iterator[str]]


class KeepRequest(Schema):
    kept: bool


class DeletionRequest(Schema):
    """What GET /api/deletion counted, and the user then agreed to."""

    events: int
    newest: int = Field(ge=0, lt=2**63)


class HistoryRoutes:
    def __init__(self, live: LiveFeed) -> None:
        self._live = live

    def routes(self) -> list[Route]:
        return [
            get("/api/timeline", self._answering(timeline)),
            get("/api/levels", self._answering(noise_log)),
            get("/api/events", self._page),
            Route("/api/events.csv", self._downloading(csv_lines, "events.csv", "text/csv")),
            Route("/api/report.html", self._downloading(report_html, "report.html", "text/html")),
            get("/api/events/{id}", lambda request: as_json(self._event(request))),
            Route("/api/events/{id}/clip", self._clip),
            Route("/api/events/{id}/audio", lambda request: ClipResponse(self._path(request))),
            get("/api/events/{id}/spectrogram", lambda one: spectrogram.of_clip(self._path(one))),
            post("/api/keep", KeepRequest, self._keep),
            get("/api/deletion", self._count_deletion),
            post("/api/deletion", DeletionRequest, self._delete),
        ]

    def _open(self) -> History:
        return open_history(self._live.setup.settings)

    def _filter(self, history: History, request: Request) -> Filter:
        params = request.query_params
        try:
            zone: tzinfo | None = ZoneInfo(params["zone"])
        except (KeyError, ValueError, OSError):  # browsers know names that this machine may not
            zone = zone_named(self._live.setup.settings.time_zone)
        return parse_filter(
            history,
            **{name: params.get(name) for name in TYPED_KEYS},
            labels=params.getlist("label"),
            sources=params.getlist("source"),
            ids=params.getlist("id"),
            kept=params.get("kept", "") not in ("", "0", "false"),
            zone=zone,
        )

    def _exact_filter(self, history: History, request: Request) -> Filter:
        """For a change. A mistyped or empty key, if passed over, would choose too many events."""
        for key, value in request.query_params.multi_items():
            if key not in FILTER_KEYS:
                raise UsageError(f"a filter has no '{key}'; {suggestion(key, FILTER_KEYS)}")
            if not value:
                raise UsageError(f"the filter's '{key}' is empty; give it a value or leave it out")
        return self._filter(history, request)

    def _answering(self, answer: Callable[[History, Filter], Json]) -> Callable[[Request], Json]:
        def endpoint(request: Request) -> Json:
            with self._open() as history:
                return answer(history, self._filter(history, request))

        return endpoint

    def _downloading(
        self, write: Download, name: str, media_type: str
    ) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            with self._open() as history:  # a wrong filter is refused before the download begins
                wanted = self._filter(history, request)
            headers = {"content-disposition": f'attachment; filename="mclnn-{name}"'}
            return StreamingResponse(chunks(wanted), 200, headers, media_type)

        def chunks(wanted: Filter) -> Iterator[str]:
            with self._open() as history:
                pieces = write(history, wanted, wanted.zone)
                while batch := list(islice(pieces, PIECES_PER_CHUNK)):
                    yield "".join(batch)

        return endpoint

    def _page(self, request: Request) -> Json:
        """The newest events that are older than the one whose id is `after`."""
        with self._open() as history:
            wanted, after = self._filter(history, request), request.query_params.get("after")
            events = list(
                history.events(wanted, newest_first=True, after=after, limit=PAGE_EVENTS + 1)
            )
        shown = [as_json(event, wanted.zone) for event in events[:PAGE_EVENTS]]
        return {"events": shown, "more": len(events) > PAGE_EVENTS}

    def _event(self, request: Request) -> StoredEvent:
        with self._open() as history:
            return find(history, request.path_params["id"])

    def _path(self, request: Request) -> Path:
        return clip_of(self._event(request))

    def _clip(self, request: Request) -> Response:
        return FileResponse(self._path(request), media_type="audio/flac")

    def _keep(self, request: Request, body: KeepRequest) -> Json:
        with self._open() as history:
            wanted = self._exact_filter(history, request)
        if wanted == Filter(zone=wanted.zone):
            raise UsageError("say which events, as in ?id=ID or ?label=dog")
        count = edits.keep(history.path, wanted, body.kept)
        show_edits(self._live)
        return {"events": count}

    def _count_deletion(self, request: Request) -> Json:
        with self._open() as history:
            return history.deletion(self._exact_filter(history, request))._asdict()

    def _delete(self, request: Request, body: DeletionRequest) -> Json:
        with self._open() as history:
            wanted = self._exact_filter(history, request)
            count = sum(1 for _ in history.deletable(wanted, body.newest))
        if count > body.events:
            raise MclnnError(f"by now this would delete {count} events, so none was; try again")
        deleted = edits.delete(history.path, wanted, body.newest)
        show_edits(self._live)
        return {"deleted": deleted}


def open_history(settings: Settings) -> History:
    return History(Path(settings.history.file).expanduser(), hide_paths=True)


def show_edits(live: LiveFeed) -> None:
    with open_history(live.setup.settings) as history:
        live.amend(history)


def find(history: History, event_id: str) -> StoredEvent:
    if event := history.event(event_id):
        return event
    raise HTTPException(404, "The history has no such event. It may have been deleted.")


def clip_of(event: StoredEvent) -> Path:
    # Others may write to a shared history, so its word alone must not lay any file open.
    if event.clip and event.clip.endswith(".flac"):
        return Path(event.clip)
    raise HTTPException(404, why_no_clip(event) or "This event has no clip.")


def as_json(event: StoredEvent, zone: tzinfo | None = None) -> Json:
    """The fields of `mclnn-history --json`, but `clip` is a route in place of a path."""
    route = event.clip and f"api/events/{quote(event.id, safe='')}/clip"
    return event.as_json(zone) | {"clip": route, "why_no_clip": why_no_clip(event) or None}
