"""The page as one of the listener's outputs."""

import logging
import threading
from pathlib import Path

from starlette.routing import Route

from ..controls import Controls
from ..links import Links
from ..messages import Event, Message, Pause
from ..outputs.output import Output
from ..settings import Settings
from ..snapshot import Setup, Snapshot
from .access import Access
from .commands import command_routes
from .correcting import CorrectionRoutes
from .linked import LinkRoutes
from .live import LiveFeed
from .past import HistoryRoutes
from .routes import build_app
from .server import Server, bind, url_of
from .takes import Takes
from .tuning import TuningRoutes

log = logging.getLogger("mclnn")


class WebOutput(Output):
    """Serves the page. `settings` must have been through `with_data_folder`."""

    name = "web"
    wants_recent_audio = True
    _live: LiveFeed  # from the first `configure` on
    _corrections: CorrectionRoutes

    def __init__(self, settings: Settings, controls: Controls) -> None:
        self._settings, self._controls = settings.web, controls
        self._token_file = Path(settings.web.folder) / "token"
        self._socket = bind(settings.web)
        bound_ip, port, *_ = self._socket.getsockname()
        self._access = Access.at(bound_ip, settings.web, self._token_file)
        self._takes = Takes(controls)
        self._server: Server | None = None
        self.url = url_of(self._socket)
        self.links = Links.of_page(settings.web, port)

    @property
    def snapshot_seconds(self) -> float | None:  # type: ignore[override]
        return self._live.snapshot_seconds if self._server else None

    def wants_mel(self, source: str) -> bool:
        return self.snapshot_seconds is not None

    def configure(self, setup: Setup) -> None:
        if self._server:
            self._live.setup = setup
        else:
            self._serve(setup)
        self._corrections.follow_model()

    def _serve(self, setup: Setup) -> None:
        live, controls, changing = LiveFeed(setup), self._controls, threading.Lock()
        self._live, self._corrections = (
            live,
            CorrectionRoutes(live, controls, self._takes, changing),
        )
        routes = [
            Route("/api/live", live, methods=["GET"]),
            *command_routes(controls),
            *HistoryRoutes(live).routes(),
            *self._takes.routes(),
            *self._corrections.routes(),
            *TuningRoutes(live, controls, self.links, changing).routes(),
            *LinkRoutes(live, controls, self.links, self._access).routes(),
        ]
        app = build_app(self._access, routes)
        self._server = Server(app, self._socket, self._settings.max_viewers)
        token = f"; its token is in {self._token_file}" if self._access.asks_everyone else ""
        log.warning(
            "the page is at %s and its data in %s%s", self.url, self._settings.folder, token
        )

    def send(self, message: Message) -> None:
        if isinstance(message, Event):
            self._live.note(message)
        elif isinstance(message, Pause) and message.kind == "privacy" and message.on:
            self._takes.forget_source(message.source)

    def show(self, snapshot: Snapshot) -> None:
        self._live.show(snapshot)

    def tick(self) -> None:
        self._takes.forget_old()

    def wind_down(self) -> None:
        if self._server:
            self._live.stop()
            self._server.wind_down()

    def close(self) -> None:
        if self._server:
            self._server.close()
        else:
            self._socket.close()
