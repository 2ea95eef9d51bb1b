"""The listener's loop: live sources all at once, and files one after another."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from .engines.models import AnyModel
from .messages import Message
from .settings import Settings
from .sources.plan import Planned
from .stages.pipeline import Pipeline
from .stages.rules import rules_for
from .station import Station

log = logging.getLogger("mclnn")

IDLE_SECONDS = 0.2
# With many live sources, waiting a moment lets them step as one batch.
GATHER_SECONDS_PER_SOURCE, MAX_GATHER_SECONDS = 0.002, 0.05
# `--duration` counts audio. This much later by the wall clock, a source that lags is ended too.
DURATION_GRACE_SECONDS = 2.0


class Session:
    def __init__(
        self,
        model: AnyModel,
        settings: Settings,
        planned: list[Planned],
        *,
        duration: float | None = None,
        scores: bool = False,
    ) -> None:
        for source in settings.sources or [planned[0][1]]:
            rules_for(settings, source, model.description)  # a mistyped label fails now
        self.planned, self._duration = planned, duration
        self._live = [one for one in planned if one[0].live]
        self.queue = deque(one for one in planned if not one[0].live)
        self.pipeline = Pipeline(model, settings, len(self._live) + bool(self.queue), scores=scores)
        self.stations: list[Station] = []
        self.failures = 0
        self.latency_seconds = 0.0  # from the arrival of audio to its decision
        self._arrived = threading.Event()
        self.stopping = False

    def live_labels(self) -> dict[str, list[str]]:
        """The labels that each live source reports."""
        settings, description = self.pipeline.settings, self.pipeline.model.description
        return {
            one.name: [
                label
                for label, rule in rules_for(settings, source, description).items()
                if rule.watched
            ]
            for one, source in self._live
        }

    def stop(self) -> None:
        """Safe in a signal handler and from any thread."""
        self.stopping = True

    def run(self, publish: Callable[[list[Message]], None]) -> None:
        began = time.monotonic()
        gather = min(MAX_GATHER_SECONDS, GATHER_SECONDS_PER_SOURCE * (len(self._live) - 1))
        try:
            self.stations = [self._open(one) for one in self._live]
            while (self.stations or self.queue) and not self.stopping:
                if self.queue and all(station.input.live for station in self.stations):
                    self.stations = [*self.stations, self._open(self.queue.popleft())]
                self._arrived.wait(IDLE_SECONDS)
                woken = time.monotonic()
                if gather > 0 and self.stations[-1].input.live:
                    time.sleep(gather)
                self._arrived.clear()
                messages = [line for station in self.stations for line in station.collect()]
                messages += self.pipeline.step()
                self.latency_seconds += 0.05 * (time.monotonic() - woken - self.latency_seconds)
                overdue = woken - began > (self._duration or float("inf")) + DURATION_GRACE_SECONDS
                done = [one for one in self.stations if one.ended or (overdue and one.input.live)]
                publish(messages + self._finish(done))
        finally:
            publish(self._finish(self.stations))

    def _open(self, planned: Planned) -> Station:
        return Station(*planned, self.pipeline, self._arrived, self._duration)

    def _finish(self, stations: list[Station]) -> list[Message]:
        messages = []
        for station in stations:
            messages += station.finish()
            if station.ended and station.ended.error:
                self.failures += 1
                log.error("%s", station.ended.error)
            elif station.state == "lost" and not station.track.seconds and not self.stopping:
                self.failures += 1
                log.error("%s gave no audio: %s", station.input.name, station.detail)
        if stations:
            # Replaced, never changed in place: the display reads this list from its own thread.
            self.stations = [station for station in self.stations if station not in stations]
        return messages
