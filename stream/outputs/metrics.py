"""Prometheus metrics."""

import re
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ...model.common.errors import MclnnError, UsageError
from ...model.common.text import printable
from ..messages import Event, Message, State, Status, Summary
from ..snapshot import Delivery, Setup, Snapshot
from .output import Output
from .remote import is_on_the_internet


def _counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"mclnn_{name}", meaning, labels=labels)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"mclnn_{name}", meaning, labels=labels)


def _by_public_name(deliveries: tuple[Delivery, ...]) -> dict[str, Delivery]:
    """The metrics ask for no token, and the name of a server on the internet may be a secret."""
    named, seen = {}, Counter[str]()
    for delivery in deliveries:
        service = printable(delivery.name)
        server = re.fullmatch(r"(.*) at (\S+?)(:\d+)?( \(\d+\))?", service)
        if server and is_on_the_internet(server[2]):
            service = f"{server[1]} on the internet"
        seen[service] += 1
        named[f"{service} ({seen[service]})" if seen[service] > 1 else service] = delivery
    return named


class MetricsOutput(Output, Collector):
    """Answers each scrape, on the server's thread, from the latest messages and snapshot."""

    name = "metrics"
    snapshot_seconds = 0.5

    def __init__(self, address: str) -> None:
        match = re.fullmatch(r"(?:\[?(.*?)]?:)?([0-9]{1,5})", address)
        if not match or int(match[2]) > 65_535:
            raise UsageError(f"the metrics address cannot be '{address}'; write PORT or HOST:PORT")
        self._snapshot = Snapshot(())
        self._watched: dict[str, tuple[str, ...]] = {}
        self._live: set[str] = set()
        self._states: dict[str, State] = {}
        self._events: Counter[tuple[str, str]] = Counter()
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        try:
            self._server, _ = start_http_server(int(match[2]), match[1] or "127.0.0.1", registry)
        except OSError as error:
            raise MclnnError(f"cannot serve metrics on {address}: {error.strerror}") from error

    def configure(self, setup: Setup) -> None:
        self._watched = {source.name: source.watched for source in setup.sources}
        self._live = {source.name for source in setup.live_sources}

    def send(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "start":
            self._events[message.source, message.label] += 1
        elif isinstance(message, Status):
            self._states[message.source] = message.state
        elif isinstance(message, Summary):
            self._states.pop(message.source, None)

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def close(self) -> None:
        with suppress(OSError):  # this spares the wait for the server's next poll
            self._server.socket.shutdown(socket.SHUT_RDWR)
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        snapshot = self._snapshot
        present = sorted(self._live | {source.name for source in snapshot.sources})
        yield self._state_metric(present)
        level = _gauge("level_dbfs", "Level at the latest decision", "source")
        audio = _counter("audio_seconds", "Audio heard", "source")
        lost = _counter("dropped_samples", "Samples lost", "source")
        muted = _gauge("source_muted", "1 while its notices are held back", "source")
        for source in snapshot.sources:
            name = [printable(source.name)]
            level.add_metric(name, source.level_db)
            audio.add_metric(name, source.seconds)
            lost.add_metric(name, source.dropped)
            muted.add_metric(name, any(pause.kind == "mute" for pause in source.pauses))
        yield from (level, audio, lost, muted, self._events_metric(present))
        dropped = _counter("output_dropped", "Messages, notices or clips given up", "output")
        refused = _counter("output_refused", "Those that the receiver would not take", "output")
        for output, delivery in _by_public_name(snapshot.deliveries).items():
            dropped.add_metric([output], delivery.dropped)
            refused.add_metric([output], delivery.refused)
        latency = _gauge("latency_seconds", "Recent mean time from audio to its decision")
        latency.add_metric([], snapshot.latency_seconds)
        yield from (dropped, refused, latency)

    def _state_metric(self, sources: list[str]) -> Metric:
        metric = _gauge("source_state", "1 for the state that a source is in", "source", "state")
        for source in sources:
            for state in get_args(State):
                metric.add_metric([printable(source), state], self._states.get(source) == state)
        return metric

    def _events_metric(self, sources: list[str]) -> Metric:
        """Each count starts at 0, or Prometheus's `increase()` would miss the first event."""
        watched = self._watched
        counts = {(source, label): 0 for source in sources for label in watched.get(source, ())}
        metric = _counter("events", "Sounds announced", "source", "label")
        for (source, label), count in (counts | dict(self._events)).items():
            metric.add_metric([printable(source), printable(label)], count)
        return metric
