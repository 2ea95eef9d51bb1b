"""Questions to the history. Long answers are streamed, so memory does not grow with them."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from heapq import merge
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, Self

from ...model.common.errors import MclnnError
from ...model.common.processes import may_be_running
from .database import HEARTBEAT_SECONDS, open_to_read
from .gaps import Span, unheard
from .records import EventState, Gap, StoredEvent, Total
from .times import HOUR, SECOND, Stretch, to_datetime, to_milliseconds

RECORDINGS = "recordings"  # for gaps, all recordings together count as one source of this name
PRESUMED_DEAD = 4 * HEARTBEAT_SECONDS * SECOND
EARLIEST, LATEST = -(2**62), 2**62

_EVENTS = (
    "SELECT id, source, label, began, time, duration, score, level_db, run, clip, no_clip"
    " FROM events"
)


@dataclass(frozen=True)
class Filter:
    """Which events are meant: those that began from `since` up to, but not at, `until`.

    What is left out does not narrow the choice. A folder among `sources` stands for the
    recordings below it.
    """

    since: datetime | None = None
    until: datetime | None = None
    labels: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    with_clip: bool = False  # only those for which a clip was saved

    @property
    def limits(self) -> tuple[int, int]:
        """`since` and `until`, in milliseconds."""
        return (
            to_milliseconds(self.since) if self.since else EARLIEST,
            to_milliseconds(self.until) if self.until else LATEST,
        )


class History:
    """A history as it was when this was opened. Use it on one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._connection = open_to_read(path)
        except sqlite3.Error as error:
            raise self._unreadable(error) from error
        self._now = to_milliseconds(datetime.now(UTC))
        recent = "SELECT id, process FROM runs WHERE process AND seen > ?"
        runs = self._rows(recent, self._now - PRESUMED_DEAD)
        self._running = {run for run, process in runs if may_be_running(process)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def labels(self, *, unheard_too: bool = False) -> list[str]:
        """Those that were heard. With `unheard_too`, all that were ever listened for."""
        return sorted({*self._names("label"), *(self._names("watched") if unheard_too else ())})

    def sources(self) -> list[str]:
        return self._names("source")

    def longest_source(self, wanted: Filter) -> str:
        """The longest name among the sources of these events."""
        where, values = _matching(wanted)
        query = f"SELECT source, max(length(source)) FROM events WHERE {where}"
        return self._row(query, *values)[0] or ""

    def event(self, id: str) -> StoredEvent | None:
        return next(map(self._event, self._rows(f"{_EVENTS} WHERE id = ?", id)), None)

    def events(
        self,
        wanted: Filter,
        *,
        newest_first: bool = False,
        after: str | None = None,
        limit: int | None = None,
    ) -> Iterator[StoredEvent]:
        """In order of time. `after` is the id of the event that ended the page before.

        Events whose time is unknown count as the oldest, and match no `since` or `until`.
        """
        since, until = wanted.limits
        undated = not wanted.since and not wanted.until
        order, beyond = ("DESC", "<") if newest_first else ("ASC", ">")
        dated_rest = undated_rest = ""
        if after:
            if not (last := self._row("SELECT began, rowid FROM events WHERE id = ?", after)):
                return iter(())
            began, row = last
            if began is None:
                undated_rest = f"AND rowid {beyond} {row:d}"
                until = EARLIEST if newest_first else until
            else:
                dated_rest = f"AND (began != {began:d} OR rowid {beyond} {row:d})"
                undated &= newest_first
                if newest_first:
                    until = min(until, began + 1)
                else:
                    since = max(since, began)
        where, values = _narrowed(wanted)
        rest = f"{where} ORDER BY began {order}, rowid {order} LIMIT ?"
        values.append(-1 if limit is None else limit)
        dated = f"{_EVENTS} WHERE began >= ? AND began < ? {dated_rest} {rest}"
        parts = [self._rows(dated, since, until, *values)]
        if undated:
            rows = self._rows(f"{_EVENTS} WHERE began IS NULL {undated_rest} {rest}", *values)
            parts.insert(1 if newest_first else 0, rows)
        return map(self._event, islice(chain(*parts), limit))

    def highest(
        self, wanted: Filter, field: Literal["duration", "level_db"], count: int
    ) -> list[StoredEvent]:
        """The `count` longest or loudest events."""
        where, values = _matching(wanted)
        best = f"SELECT rowid FROM events WHERE {where} AND {field} IS NOT NULL"
        order = f"ORDER BY {field} DESC"
        query = f"{_EVENTS} WHERE rowid IN ({best} {order} LIMIT ?) {order}"
        return list(map(self._event, self._rows(query, *values, count)))

    def totals(self, wanted: Filter) -> list[Total]:
        """For each label that was heard, the most frequent first."""
        return self._totals(*_matching(wanted))

    def undated_totals(self, wanted: Filter) -> list[Total]:
        """The same for the events whose time is unknown, whatever `since` and `until` are."""
        where, values = _narrowed(wanted)
        return self._totals(f"began IS NULL {where}", values)

    def counts(self, wanted: Filter, edges: Sequence[datetime]) -> dict[str, list[int]]:
        """For each label that was heard, how many events began between each edge and the next."""
        (since, until), (where, values) = wanted.limits, _narrowed(wanted)
        query = f"SELECT label, count(*) FROM events WHERE began >= ? AND began < ? {where}"
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * (len(edges) - 1))
        for place, (began, ended) in enumerate(pairwise(map(to_milliseconds, edges))):
            limits = max(began, since), min(ended, until)
            for label, count in self._rows(f"{query} GROUP BY label", *limits, *values):
                counts[label][place] = count
        return dict(counts)

    def hours(self, wanted: Filter, stretch: Stretch) -> Iterator[tuple[str, int, int, float]]:
        """A label, an hour of the clock, and the count and seconds of the events begun in it."""
        where, values = _narrowed(wanted)
        return self._rows(
            f"SELECT label, (began - ?) / {HOUR} AS hour, count(*), total(duration) FROM events"
            f" WHERE began >= ? AND began < ? {where} GROUP BY hour, label",
            *(stretch.midnight, stretch.began, stretch.ended, *values),
        )

    def span(self, wanted: Filter | None = None) -> tuple[datetime, datetime] | None:
        """The time that an answer covers: the filter's, with an open end taken from the history.

        It never reaches into the future. It is None if nothing is known of any time.
        """
        wanted = wanted or Filter()
        where, values = _of_sources(wanted)
        known = [
            moment
            for query in (
                f"SELECT min(began), max({self._period_end()}) FROM periods WHERE 1 {where}",
                f"SELECT min(began) FROM events WHERE 1 {where}",
                f"SELECT max(began) + 1 FROM events WHERE 1 {where}",
                # A live source could have been listened to until now.
                f"SELECT {self._now} FROM periods WHERE NOT recorded {where} LIMIT 1",
            )
            for moment in self._row(query, *values) or ()
            if moment is not None
        ]
        since, until = wanted.limits
        since = since if wanted.since else min(known, default=LATEST)
        if wanted.until or since >= max(known, default=EARLIEST):
            until = min(until, max([self._now, *known]))
        else:
            until = max(known)
        return (to_datetime(since), to_datetime(until)) if since < until else None

    def gaps(self, wanted: Filter) -> Iterator[Gap]:
        """The times in which a source was not heard, by source and then in order."""
        if not (span := self.span(wanted)):
            return
        since, until = map(to_milliseconds, span)
        where, values = _of_sources(wanted)
        lives = self._rows(
            f"SELECT recorded, {_GROUP}, min(began), max({self._period_end()}) FROM periods"
            f" WHERE 1 {where} GROUP BY 1, 2 ORDER BY 1, 2",
            *values,
        )
        # A live source is missed from its first use on, and recordings only in their own time.
        everything = {(recorded, name): (first, last) for recorded, name, first, last in lives}
        expected = {
            (recorded, name): (first, last)
            for (recorded, name), (first, last) in everything.items()
            if first < until and (last > since or not recorded)
        } or everything
        # An empty row for each, so that one with no period in this time is not passed over.
        empty = [(*group, EARLIEST, EARLIEST, "", "") for group in expected]
        rows = merge(empty, self._periods(wanted, since, until, "1, 2, 3"), key=itemgetter(0, 1))
        for (recorded, name), periods in groupby(rows, itemgetter(0, 1)):
            first, last = expected[recorded, name]
            start = since if wanted.since else first
            if recorded:
                whole = Span(start, until if wanted.until else last, "not recorded")
            else:
                whole = Span(start, min(until, self._now), "not running")
            spans = chain(self._deleted(), (Span(*row[2:]) for row in periods))
            for began, ended, reason, detail in unheard(spans, whole):
                yield Gap(name, to_datetime(began), to_datetime(ended), reason, detail)

    def has_periods(self, wanted: Filter) -> bool:
        """Whether anything is known of when these sources were listened to in this time."""
        return any(self._periods(wanted, *wanted.limits, "NULL"))

    def unattended(self, wanted: Filter, since: int, until: int) -> Iterator[Span]:
        """The times in which none of the sources was heard."""
        spans = (Span(*row[2:]) for row in self._periods(wanted, since, until, "3"))
        return unheard(spans, Span(since, until, "not running"))

    def _periods(self, wanted: Filter, since: int, until: int, order: str) -> Iterator[Any]:
        where, values = _of_sources(wanted)
        return self._rows(
            f"SELECT recorded, {_GROUP}, began, {self._period_end()} AS last, state, detail"
            f" FROM periods WHERE began < ? AND last > ? {where} ORDER BY {order}",
            *(until, since, *values),
        )

    def _period_end(self) -> str:
        """SQL. A period that was never ended lasts for as long as its run was seen alive."""
        running = ", ".join(f"{run:d}" for run in self._running)
        return (
            f"coalesce(ended, CASE WHEN run IN ({running}) THEN {self._now} END,"
            " (SELECT seen FROM runs WHERE runs.id = run), began)"
        )

    def _deleted(self) -> list[Span]:
        limits = self._rows("SELECT deleted_before FROM retention")
        return [Span(EARLIEST, limit, "deleted", "older than keep_days") for (limit,) in limits]

    def _totals(self, where: str, values: list[object]) -> list[Total]:
        query = f"SELECT label, count(*), total(duration) FROM events WHERE {where} GROUP BY label"
        return [Total(*row) for row in self._rows(f"{query} ORDER BY 2 DESC, 1", *values)]

    def _names(self, kind: str) -> list[str]:
        rows = self._rows("SELECT name FROM names WHERE kind = ? ORDER BY name", kind)
        return [name for (name,) in rows]

    def _event(self, row: Any) -> StoredEvent:
        id, source, label, began, time, duration, score, level_db, run, clip, no_clip = row
        state: EventState = "ended"
        if duration is None:
            no_clip = state = "on" if run in self._running else "unfinished"
        elif clip and os.path.exists(clip):  # noqa: PTH110, since Path.exists can raise
            clip, no_clip = os.fsdecode(clip), None
        elif clip:
            clip, no_clip = None, "quota_or_deleted"
        began = None if began is None else to_datetime(began)
        return StoredEvent(
            id, source, label, began, time, duration, score, level_db, state, clip, no_clip
        )

    def _row(self, query: str, *values: object) -> Any:
        return next(self._rows(query, *values), None)

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        try:
            # `yield from` would close the cursor, which fails once the connection is closed.
            for row in self._connection.execute(query, values):  # noqa: UP028
                yield row
        except sqlite3.Error as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: sqlite3.Error) -> MclnnError:
        return MclnnError(f"cannot read the history {self.path}: {error}")


_GROUP = f"CASE WHEN recorded THEN '{RECORDINGS}' ELSE source END"


def _of_sources(wanted: Filter) -> tuple[str, list[object]]:
    """SQL to add to a condition, and its values."""
    if not wanted.sources:
        return "", []
    tests = " OR ".join(["source = ? OR instr(source, ?) = 1"] * len(wanted.sources))
    values = [one for name in wanted.sources for one in (name, name.rstrip(os.sep) + os.sep)]
    return f"AND ({tests})", [*values]


def _narrowed(wanted: Filter) -> tuple[str, list[object]]:
    """SQL to add to a condition, and its values, for all of the filter but its times."""
    where, values = _of_sources(wanted)
    if wanted.labels:
        where += f" AND label IN ({', '.join('?' * len(wanted.labels))})"
    if wanted.with_clip:
        where += " AND clip IS NOT NULL"
    return where, [*values, *wanted.labels]


def _matching(wanted: Filter) -> tuple[str, list[object]]:
    """The whole filter as a condition, and its values."""
    where, values = _narrowed(wanted)
    if wanted.since or wanted.until:
        return f"began >= ? AND began < ? {where}", [*wanted.limits, *values]
    return f"1 {where}", values
