"""One run of a listener: the session, with its outputs, its commands and its reloads."""

import math
from collections.abc import Callable
from dataclasses import replace

from ...model.common.errors import UsageError
from ..controls import Controls
from ..outputs.output import Output
from ..session.batch import RecordingBatch
from ..session.loop import Session
from ..session.pauses import Pauses
from ..session.recordings import Hearing
from ..snapshot import Snapshot
from ..sources.reader import Arrivals
from ..stages.source_stages import Extras
from .answering import answer
from .arguments import Arguments
from .loading import Loaded, Loader
from .reloading import Reloader
from .wiring import open_outputs


class ListenerRun:
    """Messages and snapshots go from the session to the hub. Only `controls` lead back.

    The Python API gives its own output, `instead_of_terminal`.
    """

    def __init__(self, arguments: Arguments, instead_of_terminal: Output | None = None) -> None:
        arrivals = Arrivals()
        self.controls = Controls(arrivals.wake)
        loader = self._loader = Loader(arguments)
        loaded = self._loaded = loader.load()
        setup = loader.setup(loaded)
        self._hub = open_outputs(arguments, loaded, self.controls, instead_of_terminal)
        try:
            self._hub.check(setup)
            self._session = self._open_session(arguments, arrivals)
            self._reloader = Reloader(loader, loaded, self.controls, self._change)
        except BaseException:
            self._hub.abandon()
            raise

    def _open_session(self, arguments: Arguments, arrivals: Arrivals) -> Session | RecordingBatch:
        loaded = self._loaded
        extras = Extras(
            scores=arguments.scores,
            frames=self._hub.wants_frames,
            clips=bool(loaded.settings.clips.folder),
            levels=bool(loaded.settings.history.file),
            fingerprints=bool(loaded.settings.history.file),
            event_audio=arguments.event_audio,
            recent_audio=self._hub.wants_recent_audio,
        )
        hearing = Hearing(loaded.model, loaded.settings, arguments.duration or math.inf, extras)
        if any(source.live for source in loaded.sources):
            pauses = Pauses(loaded.settings, self._loader.pause_file(loaded))
            return Session(loaded.sources, hearing, arrivals, pauses)
        return RecordingBatch(
            loaded.sources, hearing, arrivals, model_file=loaded.model_file, jobs=arguments.jobs
        )

    def listen(self, after_turn: Callable[[], None] = lambda: None) -> int:
        """Hears the sources until they end or it is stopped, and gives the exit status."""
        session, hub, controls = self._session, self._hub, self.controls
        try:
            hub.configure(self._loader.setup(self._loaded, session.provider), [])
            while session.running and not controls.stopping:
                hub.publish(session.turn(snapshot_seconds=hub.show(self._snapshot)))
                self._obey()
                after_turn()
        finally:
            try:
                controls.close()
                self._reloader.close()
                hub.publish(session.finish())
            finally:
                hub.close()
        return int(hub.failed)

    def _obey(self) -> None:
        session, controls = self._session, self.controls
        if not isinstance(session, Session):  # recordings alone are all heard alike
            for command in controls.take():
                command.answer.set_exception(UsageError("only recordings are being heard"))
            return
        for command in controls.take():
            answer(command, session, self._reloader, self._hub)
        if controls.sensitivity != session.pipeline.sensitivity:
            self._change(self._loaded)
        self._reloader.poll()

    def _snapshot(self, wants_mel: Callable[[str], bool]) -> Snapshot:
        return replace(self._session.snapshot(wants_mel), refused_reload=self._reloader.refusal)

    def _change(self, new: Loaded) -> None:
        session, sensitivity = self._session, self.controls.sensitivity
        assert isinstance(session, Session)
        setup = self._loader.setup(new, session.provider, sensitivity)
        self._hub.check(setup)
        caused = session.configure(new.model, new.settings, new.sources, sensitivity)
        before, self._loaded = set(self._loaded.sources), new
        session.add([source for source in new.sources if source not in before])
        self._hub.configure(setup, caused)
        self._hub.publish(session.apply_pauses())
