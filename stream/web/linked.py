"""Where the links in notices lead. A link needs no token, and allows only its own action."""

from html import escape
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from ...model.common.errors import MclnnError
from ...model.common.text import printable
from ...model.network.architecture import BACKGROUND
from ..controls import Controls
from ..history.records import StoredEvent, why_no_clip
from ..history.times import length, local_time
from ..links import LINK_PATH, MUTE_SECONDS, BadLink, Grant, Links
from ..settings.time_zone import zone_named
from .access import Access
from .commands import wait_for
from .live import LiveFeed
from .past import clip_of, find, open_history
from .playback import ClipResponse

# Home Assistant plays clips, and ntfy's web app presses buttons, each from a site of its own.
FOR_ANY_SITE = {"access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin"}
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title} · mclnn</title>
<link rel="icon" href="../static/icon.svg">
<link rel="stylesheet" href="../static/base.css">
<main><section class="card login linked"><h1>{title}</h1>{body}</section></main>
</html>
"""


class LinkRoutes:
    def __init__(self, live: LiveFeed, controls: Controls, links: Links, access: Access) -> None:
        self._live, self._controls, self._links, self._access = live, controls, links, access

    def routes(self) -> list[Route]:
        return [Route(f"{LINK_PATH}{{token}}", self._follow, methods=["GET", "POST"])]

    def _follow(self, request: Request) -> Response:
        try:
            grant = self._links.read(request.path_params["token"])
            if not grant.target:
                return _said(request, "This link works. It came from a test, so it does nothing.")
            if grant.action in ("acknowledge", "mute"):
                return self._command(request, grant)
            if request.method == "POST":
                raise HTTPException(405, "This link only shows something.")
            return self._show(request, grant)
        except HTTPException as error:
            return _said(request, error.detail, error.status_code)
        except MclnnError as error:
            return _said(request, str(error), 403 if isinstance(error, BadLink) else 409)

    def _command(self, request: Request, grant: Grant) -> Response:
        muting = grant.action == "mute"
        if request.method != "POST":  # chat apps fetch every link, to show a preview
            title = (
                f"Mute “{grant.target}” for an hour?" if muting else "Stop repeating this alarm?"
            )
            button = f'<button class="primary">{"Mute" if muting else "Acknowledge"}</button>'
            return _page(title, f'<form class="stack" method="post">{button}</form>')
        if muting:
            return _said(
                request, wait_for(self._controls.pause("mute", grant.target, MUTE_SECONDS))
            )
        return _said(request, wait_for(self._controls.acknowledge(grant.target)))

    def _show(self, request: Request, grant: Grant) -> Response:
        wants_audio = grant.action == "clip" or "audio" in request.query_params
        whole_page = f"../#history?{urlencode({'event': grant.target})}"
        if not wants_audio and self._access.admits(request):
            return RedirectResponse(whole_page, 303)
        with open_history(self._live.setup.settings) as history:
            event = find(history, grant.target)
        if wants_audio:
            return ClipResponse(clip_of(event), FOR_ANY_SITE)
        setup = self._live.setup
        name = "Nothing" if event.label == BACKGROUND else setup.description.about(event.label).name
        onward = f'<a href="{escape(whole_page)}">Open the whole page</a>'
        return _page(name, _described(event, setup.settings.time_zone) + onward)


def _described(event: StoredEvent, time_zone: str) -> str:
    facts = [
        event.source,
        event.began and local_time(event.began, zone_named(time_zone)),
        event.duration is not None and f"lasted {length(event.duration)}",
    ]
    line = escape(printable(" · ".join(fact for fact in facts if fact)))
    player = '<audio controls src="?audio" aria-label="Its clip"></audio>'
    return f'<p class="faint">{line}</p>{player if event.clip else f"<p>{why_no_clip(event)}</p>"}'


def _page(title: str, body: str = "", status: int = 200) -> Response:
    """`title` is text, and `body` is HTML."""
    return HTMLResponse(PAGE.format(title=escape(printable(title)), body=body), status)


def _said(request: Request, text: str, status: int = 200) -> Response:
    """A page for a browser, and JSON for a program."""
    if "text/html" in request.headers.get("accept", ""):
        return _page(text[:1].upper() + text[1:], status=status)
    answer = {"message" if status == 200 else "error": printable(text)}
    return JSONResponse(answer, status, FOR_ANY_SITE)
