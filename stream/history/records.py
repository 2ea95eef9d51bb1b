"""What goes into the history, and what comes out of it."""

from datetime import datetime, tzinfo
from typing import Literal, NamedTuple

from .times import iso_time, local_time

EventState = Literal["on", "ended", "unfinished"]

NO_CLIP_REASONS = {
    "off": "Clips were off.",
    "speech": "No clip was kept, because speech was heard.",
    "quota": "The clip was larger than the quota.",
    "disk": "The clip could not be written: the disk was full, or failed.",
    "quota_or_deleted": "The clip has since been removed, by the quota or by hand.",
    "on": "The sound is still going on.",
    "unfinished": "The listener stopped before the sound ended.",
}


class StoredEvent(NamedTuple):
    """An event as the history holds it. Its fields mean what they do in the listener's lines."""

    id: str
    source: str
    label: str
    began: datetime | None  # None in a recording whose start is unknown
    time: float  # seconds from the source's start to the onset
    duration: float | None  # None unless it has ended
    score: float
    level_db: float
    state: EventState  # "unfinished" if its listener died while it was on
    clip: str | None  # the path of a file that exists
    no_clip: str | None  # one of `NO_CLIP_REASONS`, exactly when there is no clip

    def as_json(self, zone: tzinfo | None = None) -> dict[str, object]:
        return {
            "local_time": self.began and local_time(self.began, zone),
            **self._asdict(),
            "began": self.began and iso_time(self.began, zone),
        }


def why_no_clip(event: StoredEvent) -> str:
    """A sentence, or nothing if it has a clip."""
    return NO_CLIP_REASONS.get(event.no_clip or "", "")


class Gap(NamedTuple):
    """A time in which a source was not heard."""

    source: str
    began: datetime
    ended: datetime
    reason: str  # "lost", "silent", "not running", "not recorded" or "deleted"
    detail: str

    @property
    def seconds(self) -> float:
        return (self.ended - self.began).total_seconds()

    @property
    def explanation(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason

    def as_json(self, zone: tzinfo | None = None) -> dict[str, object]:
        return {
            "local_time": local_time(self.began, zone),
            **self._asdict(),
            "began": iso_time(self.began, zone),
            "ended": iso_time(self.ended, zone),
            "duration": self.seconds,
        }


class Total(NamedTuple):
    """One label's events in some span of time. Those that have not ended add no seconds."""

    label: str
    count: int  # type: ignore[assignment]  # it hides the tuple's method, which is not needed
    seconds: float


class Period(NamedTuple):
    """A time that a source spent in one state. In milliseconds since 1970."""

    id: str  # for a recording, its fingerprint
    source: str
    state: str  # "listening", "lost" or "silent"
    detail: str
    began: int
    ended: int | None = None  # None while it lasts
    recorded: bool = False  # whether it is a recording's span
