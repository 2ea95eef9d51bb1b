"""Hands every message to every output."""

import logging
import time

from ...model.common.errors import require
from ..messages import Message
from ..session import Session
from .base import Output
from .clips import Clips

log = logging.getLogger("mclnn")

TICK_SECONDS = 1.0
# Told to stop, the program is gone within 3 s. When its inputs just end, it can wait longer.
HURRIED_DRAIN_SECONDS, DRAIN_SECONDS = 1.8, 10.0


class Hub:
    def __init__(self, session: Session) -> None:
        """Opens the outputs that the settings ask for. More may be added to `outputs`."""
        self._session = session
        self._ticked_at = 0.0
        self._clips: Clips | None = None
        self.outputs: list[Output] = []
        settings, pipeline = session.pipeline.settings, session.pipeline
        if settings.clips.folder:
            only_files = not any(source.live for source, _ in session.planned)
            self._clips = Clips(settings.clips, pipeline.model.description, patient=only_files)
            pipeline.taps.append(self._clips.hear)
            self.outputs.append(self._clips)
        if settings.webhook.url:
            from .webhook import Webhook

            self.outputs.append(Webhook(settings.webhook))
        if settings.metrics.address:
            require("metrics", "--metrics")
            from .metrics import Metrics

            self.outputs.append(Metrics(settings.metrics.address, session, self.outputs))
        if settings.mqtt.url:
            require("mqtt", "--mqtt")
            from .mqtt import Mqtt

            self.outputs.append(Mqtt(settings.mqtt, session))

    def publish(self, messages: list[Message]) -> None:
        self._send(self._clips.attach(messages) if self._clips else messages)
        if time.monotonic() - self._ticked_at >= TICK_SECONDS:
            self._ticked_at = time.monotonic()
            for output in self.outputs:
                output.tick()

    def close(self) -> None:
        """Lets all outputs drain side by side, until they are done or their time is up."""
        began = time.monotonic()
        if self._clips:
            self._send(self._clips.attach([], began + HURRIED_DRAIN_SECONDS / 2))
        for output in self.outputs:
            output.wind_down()
        while any(output.backlog for output in self.outputs):
            allowed = HURRIED_DRAIN_SECONDS if self._session.stopping else DRAIN_SECONDS
            if time.monotonic() - began > allowed:
                break
            time.sleep(0.002)
        for output in self.outputs:
            output.close()
            if output.dropped:
                log.warning("%s: %d not delivered", output.name, output.dropped)

    def _send(self, messages: list[Message]) -> None:
        for message in messages:
            for output in self.outputs:
                output.send(message)
