"""The history over time, as the page draws it: bars of events, gaps, and the noise log."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo

from ..history.filters import Filter
from ..history.gaps import folded
from ..history.levels import level_series
from ..history.reader import History
from ..history.records import Gap, ShortGaps
from ..messages import now
from .answers import Json

SHARED_WITHIN = timedelta(seconds=10)  # sources do not all open at the same instant
MAX_BARS = 62
BAR_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, *(1440 * days for days in (1, 2, 7)))
SLOTS = 1000  # the timeline's gaps are rounded outwards to one of this many parts of its width
LEVEL_STEPS = 360  # at most, across the noise log
LEVEL_CHARTS = 6  # one for each of the first sources


def timeline(history: History, wanted: Filter) -> Json:
    """The counts for each bar, the gaps in listening, and what can be filtered for."""
    since, until = _period(history, wanted)
    edges = bar_edges(since, until, wanted.zone)
    wanted = replace(wanted, since=since, until=until)
    gaps = list(history.gaps(wanted))
    unheard: dict[str, float] = defaultdict(float)
    for gap in gaps:
        unheard[gap.source] += gap.seconds
    return {
        "edges": [edge.isoformat() for edge in edges],
        "counts": history.counts(wanted, edges),
        "deaf": _deaf_shares(gaps, since, until),
        "gaps": _gap_rows(gaps),
        "unheard_seconds": unheard,
        "labels": history.labels(),
        "sources": history.source_choices(),
        "warnings": [
            f"An earlier history was damaged, and is set aside as {path.name}."
            for path in history.set_aside()
        ],
    }


def noise_log(history: History, wanted: Filter) -> Json:
    """Each source's levels over the timeline's period, in steps of whole minutes."""
    since, until = _period(history, wanted)
    since = since.replace(second=0, microsecond=0)
    step = timedelta(minutes=math.ceil((until - since) / timedelta(minutes=LEVEL_STEPS)))
    edges = [since + index * step for index in range(math.ceil((until - since) / step) + 1)]
    series = level_series(history, wanted, edges)
    return {
        "edges": [edge.isoformat() for edge in edges],
        "series": [
            {
                "source": one.source,
                "calibrated": one.calibrated,
                "unit": one.unit,
                "levels": [level and level._asdict() for level in one.levels],
            }
            for one in series[:LEVEL_CHARTS]
        ],
        "left_out": len(series[LEVEL_CHARTS:]),
    }


def _period(history: History, wanted: Filter) -> tuple[datetime, datetime]:
    """The filter's, in UTC. An open start is the history's own, and an open end is now."""
    until, since = (wanted.until or now()).astimezone(UTC), wanted.since
    if not since:
        span = history.span(wanted)
        since = min(span[0] if span else until, until - timedelta(hours=1))
    return min(since.astimezone(UTC), until - timedelta(seconds=1)), until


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


def _gap_rows(gaps: list[Gap]) -> list[Json]:
    """Newest first. Sources that share a gap, as when the listener was off, share its row."""
    shared: list[list[Gap | ShortGaps]] = []
    for gap in sorted(folded(gaps), key=lambda gap: gap.ended, reverse=True):
        if shared and _alike(shared[-1][0], gap):
            shared[-1].append(gap)
        else:
            shared.append([gap])
    return [{"sources": sorted({one.source for one in row})} | _row(row[0]) for row in shared]


def _row(gap: Gap | ShortGaps) -> Json:
    """A gap has its true start and end, wherever the filter cuts it."""
    if isinstance(gap, ShortGaps):
        began, ended, reason = gap.began, gap.ended, ", ".join(gap.reasons)
        rest = {"detail": "", "ongoing": False, "count": gap.count, "seconds": gap.seconds}
    else:
        began, ended, reason = gap.whole_began, gap.whole_ended or now(), gap.reason
        rest = {"detail": gap.detail, "ongoing": gap.ongoing, "count": 1}
        rest["seconds"] = gap.whole_seconds
    times = {"began": began, "ended": ended, "listed_at": gap.ended}
    return {name: time.isoformat() for name, time in times.items()} | {"reason": reason} | rest


def _alike(one: Gap | ShortGaps, other: Gap | ShortGaps) -> bool:
    if isinstance(one, ShortGaps) or isinstance(other, ShortGaps):
        return False
    apart = max(
        abs(one.whole_began - other.whole_began),
        abs((one.whole_ended or now()) - (other.whole_ended or now())),
    )
    same = (one.reason, one.detail, one.ongoing) == (other.reason, other.detail, other.ongoing)
    return same and one.source != other.source and apart <= SHARED_WITHIN
