"""What goes into the history, and what comes out of it."""

import os
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple

from .times import iso_time, local_time

EventState = Literal["on", "ended", "unfinished"]

NO_CLIP_REASONS = {
    "off": "Clips were off.",
    "speech": "No clip was kept, because speech was heard.",
    "quota": "The quota had no room for the clip.",
    "disk": "The clip could not be written: the disk was full, or failed.",
    "quota_or_deleted": "The clip has since been removed, by the quota or by hand.",
    "on": "The sound is still going on.",
    "unfinished": "The listener stopped before the sound ended.",
}


class StoredEvent(NamedTuple):
    """An event as the history holds it. Its fields mean what they do in the listener's lines."""

    id: str
    source: str
    label: str  # the corrected one, if the user has corrected it
    began: datetime | None  # None in a recording whose start is unknown
    time: float  # seconds from the source's start to the onset
    duration: float | None  # None unless it has ended
    score: float
    level_db: float
    state: EventState  # "unfinished" if its listener died while it was on
    clip: str | None  # the path of a file that exists
    no_clip: str | None  # one of `NO_CLIP_REASONS`, exactly when there is no clip
    heard_as: str | None  # the model's label, if the user has corrected it
    kept: bool  # neither the quota nor `keep_days` removes it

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
    """A time in which a source was not heard.

    `began` and `ended` are cut to the time that was asked about. The gap itself may be longer.
    """

    source: str
    began: datetime
    ended: datetime
    reason: str  # "lost", "silent", "paused", "not running", "not recorded" or "deleted"
    detail: str
    whole_began: datetime
    whole_ended: datetime | None  # None while it goes on

    @property
    def seconds(self) -> float:
        return (self.ended - self.began).total_seconds()

    @property
    def ongoing(self) -> bool:
        return self.whole_ended is None

    @property
    def whole_seconds(self) -> float:
        """Its true length; so far, if it goes on."""
        return ((self.whole_ended or datetime.now(UTC)) - self.whole_began).total_seconds()

    @property
    def explanation(self) -> str:
        if self.detail.startswith(self.reason):
            return self.detail
        return f"{self.reason}: {self.detail}" if self.detail else self.reason

    def as_json(self, zone: tzinfo | None = None) -> dict[str, object]:
        return {
            "local_time": local_time(self.began, zone),
            "source": self.source,
            "began": iso_time(self.began, zone),
            "ended": iso_time(self.ended, zone),
            "reason": self.reason,
            "detail": self.detail,
            "duration": self.seconds,
            "whole_began": iso_time(self.whole_began, zone),
            "whole_ended": self.whole_ended and iso_time(self.whole_ended, zone),
        }


class ShortGaps(NamedTuple):
    """Several of one source's gaps, as one row of a list."""

    source: str
    began: datetime  # the first of them
    ended: datetime  # the last of them
    count: int  # type: ignore[assignment]  # it hides the tuple's method, which is not needed
    seconds: float  # of all together
    reasons: tuple[str, ...]

    def as_json(self, zone: tzinfo | None = None) -> dict[str, object]:
        return {
            **self._asdict(),
            "began": iso_time(self.began, zone),
            "ended": iso_time(self.ended, zone),
        }


class Deletion(NamedTuple):
    """What deleting some events would remove."""

    events: int
    clips: int
    spared: int  # events that match, but are kept or still on
    newest: int  # marks the history's newest event, so that none stored later is deleted


class LabelTotal(NamedTuple):
    """One label's events in some span of time. Those that have not ended add no seconds."""

    label: str
    count: int  # type: ignore[assignment]  # it hides the tuple's method, which is not needed
    seconds: float


class Period(NamedTuple):
    """A time that a source spent in one state. In milliseconds since 1970."""

    id: str  # for a recording, its fingerprint
    source: str
    state: str  # "listening", "lost", "silent" or "paused"
    detail: str
    began: int
    ended: int | None = None  # None while it lasts
    recorded: bool = False  # whether it is a recording's span


def storable_text(text: str) -> str:
    """SQLite takes only valid Unicode, which a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()


def storable_path(path: str) -> str | bytes:
    """The whole path, as bytes if it is not valid Unicode."""
    whole = str(Path(path).absolute())
    return whole if storable_text(whole) == whole else os.fsencode(whole)
