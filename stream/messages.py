"""What a listener says. Each message is one JSON line; docs/outputs.md describes the fields."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal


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
    clock: datetime
    clip: str | None = None


@dataclass(frozen=True)
class Scores:
    """The running vote at one decision."""

    source: str
    time: float
    scores: dict[str, float]
    type: Literal["scores"] = "scores"


@dataclass(frozen=True)
class Status:
    source: str
    state: Literal["listening", "lost", "silent"]
    detail: str
    clock: datetime
    type: Literal["status"] = "status"


@dataclass(frozen=True)
class Summary:
    """Closes a source. `label` is the vote over all of it (eq. 7), or None if it held no sound."""

    source: str
    seconds: float
    dropped: int
    label: str | None
    scores: dict[str, float]
    type: Literal["summary"] = "summary"


Message = Event | Scores | Status | Summary


def to_json(message: Message) -> str:
    fields = {"type": message.type, **vars(message)}
    if fields.get("clip", "") is None:
        del fields["clip"]
    return json.dumps(fields, default=lambda clock: clock.isoformat(timespec="milliseconds"))
