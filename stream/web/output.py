"""The page as one of the listener's outputs."""

import logging
from pathlib import Path

from ..controls import Controls
from ..messages import Event, Message
from ..outputs.output import Output
from ..settings import Settings
from ..snapshot import Setup, Snapshot
from .access import Access
from .correcting import hidden_change
from .live import Live
from .routes import build_app
from .server import Server, bind, url_of

log = logging.getLogger("mclnn")


class WebOutput(Output):
    """Serves the page. `settings` must have been through `with_data_folder`."""

    name = "web"
    _live: Live  # from the first `configure` on

    def __init__(self, settings: Settings, controls: Controls) -> None:
        self._settings, self._controls = settings.web, controls
        self._token_file = Path(settings.web.folder) / "token"
        self._socket = bind(settings.web)
        self._access = Access.at(self._socket.getsockname()[0], settings.web, self._token_file)
        self._server: Server | None = None
        self.url = url_of(self._socket)

    @property
    def snapshot_seconds(self) -> float | None:  # type: ignore[override]
        return self._live.snapshot_seconds if self._server else None

    def wants_mel(self, source: str) -> bool:
        return self.snapshot_seconds is not None

    def configure(self, setup: Setup) -> None:
        if self._server:
            self._live.setup = setup
        else:
            self._live = Live(setup)
            app = build_app(self._live, self._access, self._controls)
            self._server = Server(app, self._socket, self._settings.max_viewers)
            token = f"; its token is in {self._token_file}" if self._access.token else ""
            log.warning(
                "the page is at %s and its data in %s%s", self.url, self._settings.folder, token
            )
        if warning := hidden_change(setup.settings):
            log.warning("%s", warning)

    def send(self, message: Message) -> None:
        if isinstance(message, Event):
            self._live.note(message)

    def show(self, snapshot: Snapshot) -> None:
        self._live.show(snapshot)

    def wind_down(self) -> None:
        if self._server:
            self._live.stop()
            self._server.wind_down()

    def close(self) -> None:
        if self._server:
            self._server.close()
        else:
            self._socket.close()
