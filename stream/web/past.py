"""What the page asks of the history, answered as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from ...model.common.errors import UsageError
from ..history.reader import Filter, History
from ..history.records import Gap, StoredEvent, why_no_clip
from ..history.times import parse_time
from ..messages import now
from ..settings import Settings

PAGE_EVENTS = 100
MAX_GAPS = 200  # the newest ones are listed; the timeline marks them all
SHARED_WITHIN = timedelta(seconds=10)  # sources do not all open at the same instant
MAX_BARS = 62
BAR_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, *(1440 * days for days in (1, 2, 7)))
SLOTS = 1000  # the timeline's gaps are rounded outwards to one of this many parts of its width


@dataclass(frozen=True)
class Query:
    """The events that a request asks about, and the viewer's time zone."""

    filter: Filter
    zone: tzinfo | None  # None is this machine's

    @classmethod
    def of(cls, params: QueryParams) -> "Query":
        try:
            zone = ZoneInfo(params["zone"])
        except (KeyError, ValueError, OSError):  # browsers know names that this machine may not
            zone = None
        since, until = (
            parse_time(params[name], zone) if params.get(name) else None
            for name in ("since", "until")
        )
        if since and until and since >= until:
            raise UsageError("the period ends before it begins")
        labels, sources = (tuple(params.getlist(name)) for name in ("label", "source"))
        return cls(Filter(since, until, labels, sources), zone)


def open_history(settings: Settings) -> History:
    return History(Path(settings.history.file).expanduser())


def find(history: History, event_id: str) -> StoredEvent:
    if event := history.event(event_id):
        return event
    raise HTTPException(404, "The history has no such event.")


def clip_of(event: StoredEvent) -> Path:
    # Others may write to a shared history, so its word alone must not lay any file open.
    if event.clip and event.clip.endswith(".flac"):
        return Path(event.clip)
    raise HTTPException(404, why_no_clip(event) or "This event has no clip.")


def as_json(event: StoredEvent, zone: tzinfo | None = None) -> dict[str, Any]:
    """The fields of `mclnn-history --json`, but `clip` is a route in place of a path."""
    route = event.clip and f"api/events/{quote(event.id, safe='')}/clip"
    return event.as_json(zone) | {"clip": route, "why_no_clip": why_no_clip(event) or None}


def page(history: History, query: Query, after: str | None) -> dict[str, Any]:
    """The newest events that are older than the one whose id is `after`."""
    events = list(
        history.events(query.filter, newest_first=True, after=after, limit=PAGE_EVENTS + 1)
    )
    shown = [as_json(event, query.zone) for event in events[:PAGE_EVENTS]]
    return {"events": shown, "more": len(events) > PAGE_EVENTS}


def timeline(history: History, query: Query) -> dict[str, Any]:
    """The counts for each bar, and the gaps in listening."""
    wanted, span = query.filter, history.span(query.filter)
    until = (wanted.until or now()).astimezone(UTC)
    since = wanted.since or min(span[0] if span else until, until - timedelta(hours=1))
    since = min(since.astimezone(UTC), until - timedelta(seconds=1))
    edges = bar_edges(since, until, query.zone)
    period = Filter(since, until, wanted.labels, wanted.sources)
    gaps = list(history.gaps(period))
    return {
        "edges": [edge.isoformat() for edge in edges],
        "counts": history.counts(period, edges),
        "deaf": _deaf_shares(gaps, since, until),
        "gaps": _newest(gaps),
        "labels": history.labels(),
        "sources": history.sources(),
    }


def bar_edges(since: datetime, until: datetime, zone: tzinfo | None) -> list[datetime]:
    """From `since` to `until`, in UTC. The edges between lie at round times on `zone`'s clocks."""
    needed = (until - since) / (MAX_BARS - 1)
    steps = (timedelta(minutes=minutes) for minutes in BAR_MINUTES)
    step = next((one for one in steps if one >= needed), timedelta(days=needed.days + 1))
    midnight = since.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    # Short bars are counted in real time, so that none is skipped when the clocks go back.
    # Longer ones are counted on the wall clock, so that each day still begins at midnight.
    short = step <= timedelta(hours=1)
    edge = midnight.astimezone(UTC) if short else midnight.replace(tzinfo=zone)
    edges = [since]
    while (instant := edge.astimezone(UTC)) < until:
        if instant > edges[-1]:
            edges.append(instant)
        edge += step
    return [*edges, until]


def _deaf_shares(gaps: Iterable[Gap], since: datetime, until: datetime) -> list[list[float]]:
    """When any source was not heard, as [from, to] in shares of the period, with no overlaps."""
    slot = (until - since) / SLOTS
    slots = {((gap.began - since) // slot, -((since - gap.ended) // slot)) for gap in gaps}
    merged: list[list[int]] = []
    for first, last in sorted(slots):
        if merged and first <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    return [[first / SLOTS, min(1, last / SLOTS)] for first, last in merged]


def _newest(gaps: Iterable[Gap]) -> list[dict[str, Any]]:
    """Sources that share a gap, as when the listener was not running, are named together."""
    shared: list[tuple[Gap, list[str]]] = []
    for gap in sorted(gaps, key=lambda gap: gap.ended, reverse=True):
        if shared and _alike(shared[-1][0], gap):
            shared[-1][1].append(gap.source)
        elif len(shared) < MAX_GAPS:
            shared.append((gap, [gap.source]))
        else:
            break
    return [
        {
            "sources": sorted(set(sources)),
            "began": gap.began.isoformat(),
            "ended": gap.ended.isoformat(),
            "reason": gap.reason,
            "detail": gap.detail,
        }
        for gap, sources in shared
    ]


def _alike(one: Gap, other: Gap) -> bool:
    apart = max(abs(one.began - other.began), abs(one.ended - other.ended))
    return one.source != other.source and one.reason == other.reason and apart <= SHARED_WITHIN
