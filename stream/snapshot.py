"""What outputs are told of the listener's state. Nothing here changes once it is made, so it may
be kept, and read from any thread.
"""

from dataclasses import dataclass
from pathlib import Path

from ..export.modelfile import Description
from ..model.audio.frontend import Floats
from .messages import Event, Pause, State
from .settings import Settings


@dataclass(frozen=True)
class SourceSetup:
    """A source that the listener has been asked to hear."""

    name: str
    live: bool  # False for a recording, which is heard as fast as the machine can
    watched: tuple[str, ...]  # the labels that it reports
    calibration_db: float | None = None  # added to its dBFS to give dB SPL, if that is known
    named: bool = False  # the user gave its name


@dataclass(frozen=True)
class Setup:
    """How the listener is set up. It is sent before any message, and again after each change."""

    settings: Settings  # with the flags laid over the file's
    description: Description  # of the model
    sources: tuple[SourceSetup, ...]  # the recordings that still wait are among them
    model_name: str = "default"
    model_path: Path | None = None  # the file that is in use
    provider: str = "cpu"  # or "cuda"
    config: Path | None = None  # the settings file
    sensitivity: int = 0  # in steps above or below the settings' thresholds
    rehearsal: bool = False  # --demo or --realtime: what is heard is not happening now

    @property
    def live_sources(self) -> tuple[SourceSetup, ...]:
        return tuple(source for source in self.sources if source.live)


@dataclass(frozen=True)
class SourceSnapshot:
    """One source that is being heard, as of its latest decision."""

    name: str
    live: bool
    state: State | None  # None while it opens
    detail: str  # its format, or why it is lost or silent
    seconds: float  # how far into the source listening is; events' `time` is on this clock
    level_db: float
    clipping: bool  # it reached full scale within the last two seconds
    dropped: int  # samples
    labels: tuple[str, ...]  # the model's
    votes: Floats  # [labels]
    on: tuple[Event, ...]  # the `start` of each event that is on, oldest first
    # The latest mel power as [frames, mels], oldest first, if an output's `wants_mel` asked for it.
    # It holds about `Description.ring_frames` frames, and fewer just after the audio was broken.
    mel: Floats | None = None
    mel_end: float = 0.0  # the time at which the last of those frames ends, in seconds
    pauses: tuple[Pause, ...] = ()  # those in force: at most one of each kind
    acknowledged: frozenset[str] = frozenset()  # the ids of the events in `on` that are
    embedding: Floats | None = None  # the network's own description of the sound


@dataclass(frozen=True)
class RecentAudio:
    """A source's latest unbroken audio, as the model heard it. It is held in memory only."""

    source: str
    samples: Floats  # mono
    rate: int
    start: float  # the time of the first sample, in seconds into the source, as events count it

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate

    def between(self, start: float, end: float) -> Floats:
        """The samples between two times, as far as it holds them."""
        first, last = (max(0, round((time - self.start) * self.rate)) for time in (start, end))
        return self.samples[first:last]


@dataclass(frozen=True)
class Progress:
    """How far the recordings have been heard."""

    done: int  # whole recordings, failed ones too
    total: int
    share: float  # of the whole work, from 0 to 1
    current: str  # the name of the first one that is not done


@dataclass(frozen=True)
class Delivery:
    """What one output, or one route of an output, failed to deliver."""

    name: str
    dropped: int = 0  # given up, for any reason
    refused: int = 0  # of those, the ones that the receiver answered and would not take


@dataclass(frozen=True)
class Snapshot:
    """The whole listener at one moment."""

    sources: tuple[SourceSnapshot, ...]
    latency_seconds: float = 0.0  # the recent mean time from the arrival of audio to its decision
    progress: Progress | None = None  # None when there are no recordings
    deliveries: tuple[Delivery, ...] = ()
    refused_reload: str | None = None  # why the latest reload was refused, until one succeeds
