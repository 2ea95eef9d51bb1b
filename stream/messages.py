"""What a listener says. A `Line` is printed as JSON, and docs/outputs.md describes its fields.

The other messages go to the outputs alone. For each source they come in this order: `Opened`,
then events and the rest, then `Summary`, then `Failed` if it went wrong. A source that failed
before it gave any audio has no `Summary`, and perhaps no `Opened`.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ..model.audio.frontend import Floats
from .fingerprint import Fingerprint

State = Literal["listening", "lost", "silent", "paused"]  # "paused" is the privacy pause
# "mute" holds back notices, except those of smoke and CO. "privacy" stops listening.
PauseKind = Literal["mute", "privacy"]
# Why an event has no clip: it held speech, it is larger than the quota, or it was not written.
NoClip = Literal["speech", "quota", "disk"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Event:
    """A sound began or ended. `time` and `decided` are seconds into the source."""

    type: Literal["start", "end"]
    source: str
    label: str
    time: float
    decided: float
    score: float
    clock: datetime  # the wall time of the decision
    clip: str | None = None  # on `end` only: the path of its audio
    id: str = ""  # the same on `start` and `end`, and unique across runs and machines
    began: datetime | None = None  # the wall time of the onset, where that is known
    level_db: float = -120.0  # the loudest so far, in dBFS
    duration: float | None = None  # on `end` only: seconds from the onset
    no_clip: NoClip | None = None  # on `end` only; None as well when clips are off
    interrupted: bool = False  # on `end` only: listening stopped first, so the sound may go on
    # On `end` only, if the Python API was asked for it: mono samples, as the model heard them.
    audio: Floats | None = field(default=None, repr=False, compare=False)
    audio_rate: int | None = field(default=None, repr=False, compare=False)  # in Hz

    def to_json(self) -> str:
        """The line that `mclnn-listen --json` prints for it."""
        return to_json(self)


@dataclass(frozen=True)
class Scores:
    """The running vote at one decision."""

    source: str
    time: float
    scores: dict[str, float]
    type: Literal["scores"] = "scores"


@dataclass(frozen=True)
class Status:
    """A source began to deliver sound, stopped, delivers only silence, or was paused."""

    source: str
    state: State
    detail: str
    clock: datetime
    type: Literal["status"] = "status"


@dataclass(frozen=True)
class Pause:
    """A pause of one live source began, got another end, or is over.

    A pause that is in force when its source opens is told right after `Opened`.
    """

    source: str
    kind: PauseKind
    on: bool
    until: datetime | None  # None if it lasts until it is resumed, or is over
    clock: datetime
    type: Literal["pause"] = "pause"


@dataclass(frozen=True)
class Acknowledged:
    """Someone knows of an event that is on, so its notices need not be repeated."""

    source: str
    label: str
    id: str  # the event's
    clock: datetime
    type: Literal["acknowledged"] = "acknowledged"


@dataclass(frozen=True)
class Summary:
    """Closes a source. `label` is the vote over all of it (eq. 7), or None if it held no sound."""

    source: str
    seconds: float
    dropped: int
    label: str | None
    scores: dict[str, float]
    type: Literal["summary"] = "summary"

    def to_json(self) -> str:
        """The line that `mclnn-listen --json` prints for it."""
        return to_json(self)


@dataclass(frozen=True)
class Opened:
    """Listening to a source begins."""

    source: str
    # Tells a recording from any other, whatever its path. It is made only for the history, and is
    # None for a live source.
    fingerprint: Fingerprint | None = None
    began: datetime | None = None  # when the recording started, where that is known


@dataclass(frozen=True)
class Ongoing:
    """The sound of an event that is on was heard again.

    An event stays on through `hold_seconds` of quiet, so only this shows that its sound goes on.
    """

    source: str
    label: str
    id: str
    duration: float  # seconds from the onset to when it was last heard
    level_db: float = -120.0  # the loudest so far, in dBFS


@dataclass(frozen=True)
class Failed:
    """A source could not be heard to its end. The error has been logged already."""

    source: str
    error: str


@dataclass(frozen=True)
class Frames:
    """A source's next mel frames. They are sent only while an output sets `wants_frames`."""

    source: str
    mel: Floats  # power, as [frames, mels]


@dataclass(frozen=True)
class Decisions:
    """What the event rule was given in one step, for trying other rules on. Only on request."""

    source: str
    time: float  # at which the step begins
    votes: Floats  # [decisions, labels]
    levels_db: list[float]  # of each decision


@dataclass(frozen=True)
class MinuteLevels:
    """A source's A-weighted levels over one minute of the clock, or the part that was heard."""

    source: str
    began: datetime
    seconds: float
    leq_db: float  # the mean power; all three are in dBFS, before any calibration
    max_db: float
    l90_db: float  # the level that was exceeded for 90% of the time


@dataclass(frozen=True)
class EventClip:
    """An `end` with its audio. The hub has it saved, and sends the outputs the `end` alone."""

    end: Event
    samples: Floats  # mono, as the model heard it
    rate: int
    again: bool = False  # the `end` has gone out already, and this replaces its shorter clip

    @property
    def source(self) -> str:
        return self.end.source


Line = Event | Scores | Status | Pause | Acknowledged | Summary
Message = Line | Opened | Ongoing | Failed | Frames | Decisions | MinuteLevels | EventClip


def to_json(line: Line) -> str:
    fields = {"type": line.type, **vars(line)}
    if isinstance(line, Event):
        absent = [name for name in ("clip", "duration", "no_clip") if fields[name] is None]
        absent += [] if line.interrupted else ["interrupted"]
        for name in (*absent, "audio", "audio_rate"):
            del fields[name]
    return json.dumps(fields, default=lambda clock: clock.isoformat(timespec="milliseconds"))
