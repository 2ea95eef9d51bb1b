"""The Python interface: classify a recording, listen to sources, or push blocks of samples."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..model.audio.conditioning import check_format
from ..model.audio.frontend import Floats
from ..model.common.errors import MclnnError, UsageError
from .command.arguments import Arguments
from .command.loading import Loader
from .engines.providers import Provider
from .event_stream import EventStream, SourceReading
from .messages import Event, Failed, Message, Summary
from .session.loop import hear
from .session.recordings import Hearing
from .session.threads import one_thread
from .settings import Settings, SourceSettings
from .settings.time_zone import zone_named
from .sources.file import File
from .stages.source_stages import Extras

__all__ = [
    "Event",
    "EventStream",
    "Listener",
    "Result",
    "SourceReading",
    "Summary",
    "classify",
    "listen",
]

log = logging.getLogger("mclnn")

PathLike = str | os.PathLike[str]
Config = PathLike | Mapping[str, Any]
Labels = str | Iterable[str]
PUSH_SAMPLES = 1 << 17  # a longer array is converted piece by piece, to save memory


@dataclass(frozen=True)
class Result:
    """What was heard in a recording."""

    events: list[Event]  # a `start` and an `end` for each sound, in the order of their decisions
    summary: Summary
    error: str | None = None  # why a part of it could not be heard


def listen(
    url: PathLike | Iterable[PathLike] | None = None,
    *more: PathLike,
    device: int | str | Iterable[int | str] | None = None,
    model: PathLike | None = None,
    provider: Provider | None = None,
    config: Config | None = None,
    watch: Labels | None = None,
    ignore: Labels | None = None,
    threshold: float | None = None,
    audio: bool = False,
) -> EventStream:
    """Starts listening, as `mclnn-listen` does, and gives the events as they happen.

    Args:
        url: A stream's URL, a pipe, a file or a folder; or several of them.
        device: A microphone's number or a part of its name; or a list of them. With no `url` and
            no `device`, it hears the sources in `config`, or else the default microphone.
        model: A model's name or file.
        provider: "auto", "cuda" or "cpu".
        config: A settings file, or its content as a mapping. Its alerts, history, clips and other
            outputs run too. Without it, no settings are read.
        watch: Report only these labels.
        ignore: Never report these labels.
        threshold: For every label, from 0 to 1. A lower one hears more.
        audio: Give each `end` its samples, as `event.audio` at `event.audio_rate` Hz.

    Example:
        with listen(device=0, watch="dog") as events:
            for event in events:
                print(event.to_json())
    """
    inputs = [url] if isinstance(url, str | os.PathLike) else [*(url or ())]
    devices = [device] if isinstance(device, int | str) else [*(device or ())]
    arguments = _arguments(model, provider, config, watch, ignore, threshold, audio)
    arguments.inputs = [os.fspath(one) for one in (*inputs, *more)]
    arguments.device = [str(one) for one in devices]
    if "" in arguments.inputs:
        raise UsageError("an input's name is empty; give a file, a URL or -")
    return EventStream(arguments)


def classify(
    path: PathLike | ArrayLike,
    *,
    rate: float | None = None,
    model: PathLike | None = None,
    provider: Provider | None = None,
    config: Config | None = None,
    watch: Labels | None = None,
    ignore: Labels | None = None,
    threshold: float | None = None,
    audio: bool = False,
) -> Result:
    """Gives every event in one recording, and its summary.

    Args:
        path: A file; or samples, as `Listener.push` takes them.
        rate: Of those samples, in Hz.
        config: Gives the model and the rules. Its outputs run only under `listen`.

    The other arguments are those of `listen`. A file that cannot be read raises an `MclnnError`.
    Of a damaged one, the rest is heard, and the result has an `error`.

    Example:
        print([event.label for event in classify("yard.wav").events])
    """
    if not isinstance(path, str | os.PathLike):
        if rate is None:
            raise UsageError("give the samples' rate, as in classify(samples, rate=16_000)")
        options: dict[str, Any] = {"watch": watch, "ignore": ignore, "threshold": threshold}
        options |= {"model": model, "provider": provider, "config": config, "audio": audio}
        listener = Listener(rate, name="samples", **options)
        events, rest = listener._hear(_as_block(path)), listener.finish()
        return Result(events + rest.events, rest.summary)
    if rate is not None:
        raise UsageError("a file has its own rate; give `rate` only with an array of samples")
    hearing = _hearing(_arguments(model, provider, config, watch, ignore, threshold, audio))
    recording = File(os.fspath(path), Path(path), zone=zone_named(hearing.settings.time_zone))
    messages = list(hear(hearing.model, hearing.settings, [recording], hearing.extras))
    summary = next((one for one in messages if isinstance(one, Summary)), None)
    error = next((one.error for one in messages if isinstance(one, Failed)), None)
    if summary is None:
        raise MclnnError(error)
    if error:
        log.warning("%s", error)
    return Result(_events(messages), summary, error)


class Listener:
    """Hears one stream of samples, as your program pushes them.

    Args:
        rate: Of the samples, in Hz.
        name: The `source` of its events.
        config: Gives the model and the rules. Its outputs run only under `listen`.

    The other arguments are those of `listen`.

    Example:
        listener = Listener(48_000)
        for block in blocks:
            for event in listener.push(block):
                print(event.type, event.label, listener.level_db)
        last = listener.finish()
    """

    def __init__(
        self,
        rate: float,
        *,
        model: PathLike | None = None,
        provider: Provider | None = None,
        config: Config | None = None,
        name: str = "stream",
        watch: Labels | None = None,
        ignore: Labels | None = None,
        threshold: float | None = None,
        audio: bool = False,
    ) -> None:
        check_format(rate, 1)
        hearing = _hearing(_arguments(model, provider, config, watch, ignore, threshold, audio))
        self._pipeline = hearing.pipeline(live=1)
        self._stages = self._pipeline.join(name, SourceSettings(input=name))
        self._rate = rate
        self._channels: int | None = None

    @property
    def scores(self) -> dict[str, float]:
        """Each label's running vote at the latest decision, from 0 to 1."""
        return dict(zip(self._stages.description.labels, self._stages.votes.tolist(), strict=True))

    @property
    def level_db(self) -> float:
        """The level at the latest decision, in dBFS."""
        return self._stages.level_db

    @property
    def embedding(self) -> Floats | None:
        """The network's description of the latest sound, as a vector. None at first."""
        return self._stages.embedding

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes [samples] or [samples, channels], and gives the new events.

        Full scale is 1 for floats, and the whole range of the type for an array of integers.
        """
        block = _as_block(samples)
        seconds = self._stages.seconds + len(block) / self._rate
        self._stages.origin = datetime.fromtimestamp(time.time() - seconds, UTC)
        return self._hear(block)

    def finish(self) -> Result:
        """Hears the stream out. It gives the last events, and the summary of the whole stream."""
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


def _arguments(
    model: PathLike | None,
    provider: Provider | None,
    config: Config | None,
    watch: Labels | None,
    ignore: Labels | None,
    threshold: float | None,
    audio: bool,
) -> Arguments:
    """The flags that would ask the command for the same."""
    arguments = Arguments(
        model=os.fspath(model) if model else None,
        provider=provider,
        watch=_as_list(watch),
        ignore=_as_list(ignore),
        threshold=None if threshold is None else float(threshold),
        jobs=1,  # more processes would each import the caller's script again
        event_audio=audio,
        use_stored_state=bool(config),
    )
    if isinstance(config, Mapping):
        return replace(arguments, settings=config)
    return replace(arguments, config=Path(config)) if config else replace(arguments, settings={})


def _hearing(arguments: Arguments) -> Hearing:
    loader = Loader(arguments)
    settings = loader.settings()
    if unused := _outputs_in(settings):
        log.warning("only listen() runs outputs, so these are not used here: %s", ", ".join(unused))
    model = loader.model(settings, loader.model_file(settings))
    return Hearing(
        model, loader.fitted(settings, model), extras=Extras(event_audio=arguments.event_audio)
    )


def _outputs_in(settings: Settings) -> list[str]:
    outputs = {
        "alerts": settings.alerts,
        "history": settings.history.file,
        "clips": settings.clips.folder,
        "web": settings.web.address,
        "mqtt": settings.mqtt.url,
        "webhook": settings.webhook.url,
        "metrics": settings.metrics.address,
    }
    return [name for name, is_on in outputs.items() if is_on]


def _as_list(labels: Labels | None) -> list[str] | None:
    if labels is None:
        return None
    return [labels] if isinstance(labels, str) else list(labels)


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
