"""The Python interface: classify a recording, listen to a source, or push blocks of samples."""

import logging
import os
import time
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..model.audio.conditioning import check_format
from ..model.common.errors import MclnnError, UsageError
from ..model.common.schema import parse
from .engines.models import open_model
from .engines.providers import Provider
from .messages import Event, Failed, Message, Status, Summary
from .session.loop import hear
from .session.threads import one_thread
from .settings import Settings, SourceSettings, load_settings
from .settings.time_zone import zone_named
from .sources.choose import choose_sources
from .sources.file import File
from .stages.pipeline import Pipeline

log = logging.getLogger("mclnn")

PathLike = str | os.PathLike[str]
Labels = str | Iterable[str]
PUSH_SAMPLES = 1 << 17  # a longer array is converted piece by piece, to save memory


@dataclass(frozen=True)
class Result:
    """What was heard in a recording. `error` says why, if a part of it could not be."""

    events: list[Event]
    summary: Summary
    error: str | None = None


class Listener:
    """Hears one stream of samples at `rate`, as they are pushed.

    `config` names a settings file, for its model, vote and rules; without it, none is read.
    `watch` and `ignore` choose the labels to report, and `threshold` replaces every label's own.
    """

    def __init__(
        self,
        rate: float,
        *,
        model: PathLike | None = None,
        provider: Provider | None = None,
        config: PathLike | None = None,
        name: str = "stream",
        watch: Labels | None = None,
        ignore: Labels | None = None,
        threshold: float | None = None,
    ) -> None:
        check_format(rate, 1)
        settings = _settings(model, provider, config, watch, ignore, threshold)
        self._pipeline = Pipeline(open_model(settings.model), settings, 1)
        self._stages = self._pipeline.join(name, SourceSettings(input=name))
        self._rate = rate
        self._channels: int | None = None

    @property
    def scores(self) -> dict[str, float]:
        """Each label's running vote, at the latest decision."""
        return dict(zip(self._stages.description.labels, self._stages.votes.tolist(), strict=True))

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes [samples] or [samples, channels], and gives the new events.

        Full scale is 1 for floats, and the whole range of the type for an array of integers.
        """
        block = _as_block(samples)
        seconds = self._stages.seconds + len(block) / self._rate
        self._stages.origin = datetime.fromtimestamp(time.time() - seconds, UTC)
        return self._hear(block)

    def finish(self) -> Result:
        """Hears the stream out: its last events, and the summary of all of it."""
        with one_thread():
            return Result(_events(self._pipeline.interrupt(self._stages)), self._stages.summary())

    def _hear(self, block: np.ndarray) -> list[Event]:
        channels = block.shape[1]
        if self._channels not in (None, channels):
            raise UsageError(f"the stream had {self._channels} channels, and now has {channels}")
        check_format(self._rate, channels)
        self._channels = channels
        messages = []
        with one_thread():
            for first in range(0, len(block), PUSH_SAMPLES):
                piece = block[first : first + PUSH_SAMPLES]
                messages += self._pipeline.push(self._stages, piece, self._rate)
                messages += self._pipeline.step()
        return _events(messages)


def classify(
    path: PathLike | ArrayLike,
    *,
    rate: float | None = None,
    model: PathLike | None = None,
    provider: Provider | None = None,
    config: PathLike | None = None,
    watch: Labels | None = None,
    ignore: Labels | None = None,
    threshold: float | None = None,
) -> Result:
    """Every event in a recording, and its summary.

    In place of a path it takes samples, as `Listener.push` does, with their `rate`. The other
    options are `Listener`'s. A file that cannot be read raises an `MclnnError`. Of a damaged one,
    the rest is heard; a warning is logged, and the result has an `error`.
    """
    if not isinstance(path, str | os.PathLike):
        if rate is None:
            raise UsageError("give the samples' rate, as in classify(samples, rate=16_000)")
        rules: dict[str, Any] = {"watch": watch, "ignore": ignore, "threshold": threshold}
        listener = Listener(
            rate, model=model, provider=provider, config=config, name="samples", **rules
        )
        events, rest = listener._hear(_as_block(path)), listener.finish()
        return Result(events + rest.events, rest.summary)
    if rate is not None:
        raise UsageError("a file has its own rate; give `rate` only with an array of samples")
    settings = _settings(model, provider, config, watch, ignore, threshold)
    name = os.fspath(path)
    recording = File(name, Path(path), zone=zone_named(settings.time_zone))
    messages = list(hear(open_model(settings.model), settings, [recording]))
    summary = next((one for one in messages if isinstance(one, Summary)), None)
    error = next((one.error for one in messages if isinstance(one, Failed)), None)
    if summary is None:
        raise MclnnError(error)
    if error:
        log.warning("%s", error)
    return Result(_events(messages), summary, error)


def listen(
    url: PathLike | None = None,
    *,
    device: int | str | None = None,
    model: PathLike | None = None,
    provider: Provider | None = None,
    config: PathLike | None = None,
    watch: Labels | None = None,
    ignore: Labels | None = None,
    threshold: float | None = None,
) -> Generator[Event, None, None]:
    """Yields the events of a stream's `url`, or of a microphone, as they happen.

    `device` is a microphone's number or a part of its name; with neither, it is the default one.
    The other options are `Listener`'s. A source that is lost is logged as a warning and opened
    again. Leaving the loop closes it.
    """
    if url is not None and device is not None:
        raise UsageError("give either a URL or a device")
    settings = _settings(model, provider, config, watch, ignore, threshold)
    origin = {"device": device} if url is None else {"input": os.fspath(url)}
    named = url is not None or device is not None
    sources = choose_sources(
        [parse(SourceSettings, origin, "the arguments")] if named else [],
        from_settings=False,
        lost_after_seconds=settings.lost_after_seconds,
        time_zone=settings.time_zone,
    )
    with closing(hear(open_model(settings.model), settings, sources)) as messages:
        for message in messages:
            if isinstance(message, Event):
                yield message
            elif isinstance(message, Status) and message.state != "listening":
                log.warning("%s is %s: %s", message.source, message.state, message.detail)
            elif isinstance(message, Failed):
                raise MclnnError(message.error)


def _settings(
    model: PathLike | None,
    provider: Provider | None,
    config: PathLike | None,
    watch: Labels | None,
    ignore: Labels | None,
    threshold: float | None,
) -> Settings:
    rules: dict[str, Any] = {} if threshold is None else {"threshold": float(threshold)}
    for key, labels in (("watch", watch), ("ignore", ignore)):
        if labels is not None:
            rules[key] = [labels] if isinstance(labels, str) else list(labels)
    given = {"model": model and os.fspath(model), "provider": provider, "rules": rules}
    flags = {key: value for key, value in given.items() if value}
    return load_settings(Path(config) if config else None, flags)


def _as_block(samples: ArrayLike) -> np.ndarray:
    """[samples, channels], from what a caller passed."""
    shape = "samples must be numbers, as [samples] or [samples, channels]"
    try:
        block = np.asarray(samples)
    except ValueError as error:  # rows of different lengths
        raise UsageError(shape) from error
    if block.ndim not in (1, 2) or block.dtype.kind not in "fiu":
        raise UsageError(shape)
    # No recorder gives 64-bit integers. They are Python's, and on that scale all audio is silence.
    if block.dtype.kind in "iu" and block.itemsize == 8 and block.any():
        raise UsageError(
            "Python's integers, like 64-bit ones, do not say what full scale is; pass an array of "
            "their real type, as in numpy.array(samples, numpy.int16), or floats from -1 to 1"
        )
    return block[:, None] if block.ndim == 1 else block


def _events(messages: list[Message]) -> list[Event]:
    return [message for message in messages if isinstance(message, Event)]
