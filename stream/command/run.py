"""One run of mclnn-listen: the session with its outputs, its workers and its reloads."""

import argparse
import math

from ..controls import Controls, ReloadCommand
from ..session.loop import Session
from ..session.workers import Orders, Worker, close_workers, worker_count
from ..sources.reader import Arrivals
from ..stages.source_stages import Extras
from .loading import Loaded, Loader
from .reloading import Reloader
from .wiring import open_outputs


class Run:
    """Messages and snapshots go from the session to the hub. Only `controls` lead back."""

    def __init__(self, arguments: argparse.Namespace, loader: Loader) -> None:
        self._loader, self._jobs = loader, arguments.jobs
        arrivals = Arrivals()
        self.controls = Controls(arrivals.wake)
        loaded = self._loaded = loader.load()
        # Recordings alone are all heard alike, whatever happens to the files meanwhile.
        live = any(source.live for source in loaded.sources)
        self._reloader = Reloader(loader, loaded, self.controls, self._change) if live else None
        setup = loader.setup(loaded)
        self._hub = open_outputs(arguments, loaded, self.controls)
        self._hub.check(setup)
        settings, duration = loaded.settings, arguments.duration or math.inf
        extras = Extras(
            scores=arguments.scores,
            frames=self._hub.wants_frames,
            clips=bool(settings.clips.folder),
        )
        self._orders = Orders(str(loaded.model_file), settings, duration, extras)
        self._session = Session(
            loaded.model, settings, loaded.sources, arrivals, duration=duration, extras=extras
        )

    def listen(self) -> int:
        """Hears the sources until they end or it is stopped, and gives the exit status."""
        session, hub, controls = self._session, self._hub, self.controls
        workers: list[Worker] = []
        try:
            hub.configure(self._loader.setup(self._loaded, session.pipeline.provider), [])
            workers += self._start_workers()
            while session.running and not controls.stopping:
                hub.publish(session.turn(snapshot_seconds=hub.show(session.snapshot)))
                if controls.sensitivity != session.pipeline.sensitivity:
                    self._change(self._loaded)
                if self._reloader:
                    for command in controls.take():
                        if isinstance(command, ReloadCommand):
                            self._reloader.ask(command.answer)
                    self._reloader.poll()
        finally:
            try:
                session.recordings.close()
                close_workers(workers)
                hub.publish(session.finish())
            finally:
                hub.close()
        return int(hub.failed)

    def _start_workers(self) -> list[Worker]:
        """A GPU hears many recordings as one batch, and live sources need the cores themselves."""
        if self._reloader or self._session.pipeline.provider != "cpu":
            return []
        count = worker_count(self._loaded.sources, self._jobs)
        queue = self._session.recordings
        return [Worker(self._orders, queue, self.controls.wake) for _ in range(count)]

    def _change(self, new: Loaded) -> None:
        session, sensitivity = self._session, self.controls.sensitivity
        setup = self._loader.setup(new, session.pipeline.provider, sensitivity)
        self._hub.check(setup)
        caused = session.configure(new.model, new.settings, new.sources, sensitivity)
        before, self._loaded = set(self._loaded.sources), new
        session.add([source for source in new.sources if source not in before])
        self._hub.configure(setup, caused)
