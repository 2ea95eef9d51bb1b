"""Prometheus metrics, read from the session at each scrape."""

import re
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ...model.common.errors import MclnnError, UsageError
from ...model.common.text import printable
from ..messages import Event, Message
from ..session import Session
from .base import Output


class Metrics(Output, Collector):
    name = "metrics"

    def __init__(self, address: str, session: Session, outputs: list[Output]) -> None:
        match = re.fullmatch(r"(?:\[?(.*?)]?:)?([0-9]{1,5})", address)
        if not match or int(match[2]) > 65_535:
            raise UsageError(f"the metrics address cannot be '{address}'; write PORT or HOST:PORT")
        self._session, self._outputs = session, outputs
        self._events: Counter[tuple[str, str]] = Counter()
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        try:
            start_http_server(int(match[2]), match[1] or "127.0.0.1", registry)
        except OSError as error:
            raise MclnnError(f"cannot serve metrics on {address}: {error.strerror}") from error

    def send(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "start":
            self._events[printable(message.source), printable(message.label)] += 1

    def collect(self) -> Iterator[Metric]:
        def counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
            return CounterMetricFamily(f"mclnn_{name}", meaning, labels=labels)

        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"mclnn_{name}", meaning, labels=labels)

        state = gauge("source_state", "1 for the state that a source is in", "source", "state")
        level = gauge("level_dbfs", "Level at the latest decision", "source")
        audio = counter("audio_seconds", "Audio heard", "source")
        lost = counter("dropped_samples", "Samples lost", "source")
        for station in self._session.stations:
            source = printable(station.input.name)
            for name in ("listening", "lost", "silent"):
                state.add_metric([source, name], station.state == name)
            level.add_metric([source], station.track.level_db)
            audio.add_metric([source], station.track.seconds)
            lost.add_metric([source], station.track.dropped)
        events = counter("events", "Sounds announced", "source", "label")
        for key, count in self._events.copy().items():
            events.add_metric(key, count)
        dropped = counter("output_dropped", "Messages or clips given up", "output")
        for output in self._outputs:
            dropped.add_metric([output.name], output.dropped)
        latency = gauge("latency_seconds", "Recent mean time from audio to its decision")
        latency.add_metric([], self._session.latency_seconds)
        yield from (state, level, audio, lost, events, dropped, latency)
