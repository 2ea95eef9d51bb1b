"""The Python interface: classify a file, or blocks of samples as they come."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from ..model.audio.decoder import as_float, check_format
from ..model.common.errors import UsageError
from .engines.models import open_model
from .engines.providers import Provider
from .messages import Event, Message, Summary
from .settings import Source, load_settings
from .sources.file import File
from .stages.pipeline import Pipeline

PathLike = str | os.PathLike[str]
PUSH_SAMPLES = 1 << 17


@dataclass(frozen=True)
class Result:
    events: list[Event]
    summary: Summary


class Listener:
    """Hears one stream of samples at `rate`.

    `config` names a settings file, for its model, vote and rules; without it, none is read.
    """

    def __init__(
        self,
        rate: float,
        *,
        model: PathLike | None = None,
        provider: Provider | None = None,
        config: PathLike | None = None,
        name: str = "stream",
    ) -> None:
        check_format(rate, 1)
        given = {"model": model and os.fspath(model), "provider": provider}
        flags = {key: value for key, value in given.items() if value}
        settings = load_settings(Path(config) if config else None, flags)
        self._pipeline = Pipeline(open_model(settings.model), settings, 1)
        self._track = self._pipeline.join(name, Source(input=name))
        self._rate, self._threads = rate, ThreadpoolController()
        self._channels: int | None = None

    @property
    def scores(self) -> dict[str, float]:
        """Each label's running vote, at the latest decision."""
        return dict(zip(self._track.description.labels, self._track.votes.tolist(), strict=True))

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes [samples] or [samples, channels], floats or integers; gives the new events."""
        block = np.asarray(samples)
        if block.ndim not in (1, 2) or block.dtype.kind not in "fiu":
            raise UsageError("samples must be numbers, as [samples] or [samples, channels]")
        channels = block.shape[1] if block.ndim == 2 else 1
        if self._channels not in (None, channels):
            raise UsageError(f"the stream had {self._channels} channels, and now has {channels}")
        check_format(self._rate, channels)
        self._channels = channels
        messages = []
        for first in range(0, len(block), PUSH_SAMPLES):
            self._track.push(as_float(block[first : first + PUSH_SAMPLES]), self._rate)
            with self._threads.limit(limits=1):  # idle BLAS threads would spin
                messages += self._pipeline.step()
        return _events(messages)

    def finish(self) -> Result:
        """Hears the stream out: its last events, and the summary of all of it."""
        return Result(_events(self._pipeline.interrupt(self._track)), self._track.summary())


def classify(
    path: PathLike,
    *,
    model: PathLike | None = None,
    provider: Provider | None = None,
    config: PathLike | None = None,
) -> Result:
    """Every event in a recording, and its summary."""
    name = os.fspath(path)
    blocks = File(name, Path(path)).blocks()
    block = next(blocks, None)
    rate = block.rate if block else 16_000
    listener = Listener(rate, model=model, provider=provider, config=config, name=name)
    events = []
    while block:
        events += listener.push(block.samples)
        block = next(blocks, None)
    result = listener.finish()
    return Result(events + result.events, result.summary)


def _events(messages: list[Message]) -> list[Event]:
    return [message for message in messages if isinstance(message, Event)]
