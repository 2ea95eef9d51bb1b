"""The routes. They are public, and docs/web.md describes each."""

import logging
import mimetypes
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from ...model.common.errors import MclnnError, UsageError, explain
from ...model.common.schema import Schema
from ...model.common.text import printable
from ..controls import Controls
from ..history.formats import csv_lines
from ..history.reader import History
from ..history.report import report_html
from ..settings import Settings
from . import correcting, past, spectrogram
from .access import LOGIN_PATH, Access, Guard, refusal
from .live import Live

log = logging.getLogger("mclnn")

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 16 << 10
PIECES_PER_CHUNK = 500  # of a download: each chunk costs a trip to a worker thread


class Login(Schema):
    """The body of POST /api/login."""

    token: str


class Lesson(Schema):
    """The body of POST /api/previews: either `label` and `events`, or `undo`."""

    label: str = ""
    events: list[str] = Field([], max_length=50)
    undo: str = ""


class Approval(Schema):
    """The body of POST /api/corrections."""

    preview: str


def build_app(live: Live, access: Access, controls: Controls) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    api = Api(live, access, controls)
    routes = [
        Route("/", lambda _: FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route(LOGIN_PATH, api.log_in, methods=["POST"]),
        Route("/api/live", LiveFeed(live), methods=["GET"]),
        Route("/api/timeline", api.timeline),
        Route("/api/events", api.events),
        Route("/api/events.csv", api.csv),
        Route("/api/report.html", api.report),
        Route("/api/events/{id}", api.event),
        Route("/api/events/{id}/clip", api.clip),
        Route("/api/events/{id}/spectrogram", api.spectrogram),
        Route("/api/previews", api.preview, methods=["POST"]),
        Route("/api/corrections", api.corrections, methods=["GET"]),
        Route("/api/corrections", api.apply, methods=["POST"]),
    ]
    handlers: dict[Any, Any] = dict.fromkeys((HTTPException, MclnnError, Exception), _explained)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), access)


class LiveFeed:
    """GET /api/live. It is an app of its own so that it knows when each viewer has gone."""

    def __init__(self, live: Live) -> None:
        self._live, self._max_viewers = live, live.setup.settings.web.max_viewers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._live.viewers) >= self._max_viewers:
            raise HTTPException(
                429, "Too many are watching. Close a tab, or raise `max_viewers` in [web]."
            )
        with self._live.viewer(Request(scope).query_params.get("source")) as viewer:
            headers = {"x-accel-buffering": "no"}  # or nginx would hold the feed back
            feed = StreamingResponse(self._live.feed(viewer), 200, headers, "text/event-stream")
            await feed(scope, receive, send)


class Api:
    """The other routes. Starlette runs each plain method in a worker thread."""

    def __init__(self, live: Live, access: Access, controls: Controls) -> None:
        self._live, self._access, self._controls = live, access, controls
        self._corrector = correcting.Corrector()

    @property
    def _settings(self) -> Settings:
        return self._live.setup.settings

    async def log_in(self, request: Request) -> Response:
        return self._access.log_in(request, (await _body(request, Login)).token)

    def timeline(self, request: Request) -> Response:
        with past.open_history(self._settings) as history:
            return JSONResponse(past.timeline(history, past.Query.of(request.query_params)))

    def events(self, request: Request) -> Response:
        query, after = past.Query.of(request.query_params), request.query_params.get("after")
        with past.open_history(self._settings) as history:
            return JSONResponse(past.page(history, query, after))

    def event(self, request: Request) -> Response:
        with past.open_history(self._settings) as history:
            return JSONResponse(past.as_json(past.find(history, request.path_params["id"])))

    def clip(self, request: Request) -> Response:
        return FileResponse(self._clip_of(request), media_type="audio/flac")

    def spectrogram(self, request: Request) -> Response:
        return JSONResponse(spectrogram.of_clip(self._clip_of(request)))

    def csv(self, request: Request) -> Response:
        query, history = past.Query.of(request.query_params), past.open_history(self._settings)
        lines = csv_lines(history, query.filter, query.zone)
        return _download(history, lines, "mclnn-events.csv", "text/csv")

    def report(self, request: Request) -> Response:
        query, history = past.Query.of(request.query_params), past.open_history(self._settings)
        parts = report_html(history, query.filter, query.zone)
        return _download(history, parts, "mclnn-report.html", "text/html")

    def corrections(self, _: Request) -> Response:
        return JSONResponse(correcting.listing(self._settings))

    async def preview(self, request: Request) -> Response:
        lesson, corrector = await _body(request, Lesson), self._corrector
        if lesson.undo and not (lesson.label or lesson.events):
            preview = await run_in_threadpool(corrector.preview_undo, self._settings, lesson.undo)
        elif lesson.label and lesson.events and not lesson.undo:
            preview = await run_in_threadpool(
                corrector.preview, self._settings, lesson.label, lesson.events
            )
        else:
            raise UsageError("give either `label` and `events`, or `undo`")
        return JSONResponse(preview)

    async def apply(self, request: Request) -> Response:
        approval = await _body(request, Approval)
        await run_in_threadpool(self._corrector.apply, self._settings, approval.preview)
        self._controls.reload()
        return await run_in_threadpool(self.corrections, request)

    def _clip_of(self, request: Request) -> Path:
        with past.open_history(self._settings) as history:
            return past.clip_of(past.find(history, request.path_params["id"]))


Body = TypeVar("Body", bound=Schema)


async def _body(request: Request, schema: type[Body]) -> Body:
    # A form on another site can post without the browser asking first, but never as JSON.
    if request.headers.get("content-type", "").partition(";")[0].lower() != "application/json":
        raise HTTPException(415, "Send JSON, with the Content-Type application/json.")
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request may hold at most {MAX_BODY_BYTES >> 10} kB.")
    try:
        return schema.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(": ".join(map(str, (*first["loc"], first["msg"])))) from error


def _download(history: History, pieces: Iterator[str], name: str, media_type: str) -> Response:
    """Streams `pieces` as the file `name`, and then closes the `history` that they come from."""

    def chunks() -> Iterator[str]:
        with history:
            while batch := list(islice(pieces, PIECES_PER_CHUNK)):
                yield "".join(batch)

    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks(), 200, headers, media_type)


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error)
    cause = printable(explain(error))
    if isinstance(error, MclnnError):
        return refusal(HTTPException(400 if isinstance(error, UsageError) else 409, cause))
    if not isinstance(error, ClientDisconnect):
        log.warning("the page could not answer %s: %s", request.scope["path"], cause)
    return refusal(HTTPException(500, cause))
