"""Questions to the history. Long answers are streamed, so memory does not grow with them."""

import math
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, Literal, Self

from ...model.common.errors import MclnnError
from ...model.common.processes import may_be_running
from . import source_names
from .clip_files import ClipFinder
from .database import HEARTBEAT_SECONDS, DamagedHistory, files_set_aside, is_damage, open_to_read
from .filters import EARLIEST, LATEST, Filter, in_hours
from .gaps import SHORTEST_GAP, StateSpan, unheard
from .records import Deletion, EventState, Gap, LabelTotal, StoredEvent
from .secret_names import public_names
from .times import HOUR, SECOND, DayPart, to_datetime, to_milliseconds

__all__ = ["Filter", "History"]

RECORDINGS = "recordings"  # for gaps, all recordings together count as one source of this name
PRESUMED_DEAD = 4 * HEARTBEAT_SECONDS * SECOND

_EVENTS = (
    "SELECT id, source, label, began, time, duration, score, level_db, run, clip, no_clip,"
    " heard_as, kept FROM events"
)
_GROUP = f"CASE WHEN recorded THEN '{RECORDINGS}' ELSE source END"


class History:
    """A history as it was when this was opened. Use it on one thread at a time.

    With `hide_paths`, no source's name in an answer tells where on the machine it is.
    """

    def __init__(self, path: Path, *, hide_paths: bool = False) -> None:
        self.path, self.hide_paths = path, hide_paths
        try:
            self._connection = open_to_read(path)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self._unreadable(error) from error
        self._connection.create_function("in_hours", 4, in_hours, deterministic=True)
        self._connection.create_function("power_of_ten", 1, partial(math.pow, 10))
        self.now = to_milliseconds(datetime.now(UTC))
        recent = "SELECT id, process FROM runs WHERE process AND seen > ?"
        runs = self.rows(recent, self.now - PRESUMED_DEAD)
        self._running = {run for run, process in runs if may_be_running(process)}
        # SQL: the present if a row's run is alive, and else null.
        running = ", ".join(map(str, self._running))
        self.now_if_running = f"CASE WHEN run IN ({running}) THEN {self.now} END"
        # SQL. A period that was never ended lasts for as long as its run was seen alive.
        seen = "(SELECT seen FROM runs WHERE runs.id = run)"
        self._period_end = f"coalesce(ended, {self.now_if_running}, {seen}, began)"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        try:
            # `yield from` would close the cursor, which fails once the connection is closed.
            for row in self._connection.execute(query, values):  # noqa: UP028
                yield row
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self._unreadable(error) from error

    def set_aside(self) -> list[Path]:
        """The damaged files that this history has replaced. Their events are not in it."""
        return files_set_aside(self.path)

    # Names

    def labels(self, *, unheard_too: bool = False) -> list[str]:
        """Those that were heard. With `unheard_too`, all that were ever listened for."""
        return sorted({*self._names("label"), *(self._names("watched") if unheard_too else ())})

    def sources(self) -> list[str]:
        return list(map(self.shown, self.stored_sources()))

    def stored_sources(self) -> list[str]:
        """With their paths, even under `hide_paths`."""
        return self._names("source")

    def source_choices(self, *, stored: bool = False) -> list[str]:
        """What a list offers to filter by: the live sources, and the folders of recordings."""
        live = {
            name for (name,) in self.rows("SELECT DISTINCT source FROM periods WHERE NOT recorded")
        }
        choices = source_names.choices(self.stored_sources(), live)
        return choices if stored else list(map(self.shown, choices))

    def shown(self, source: str) -> str:
        """A stored source's or folder's name, as the answers give it."""
        return self._short_names.get(source, source)

    def longest_source(self, wanted: Filter) -> str:
        """The longest name among the sources of these events."""
        where, values = wanted.condition()
        query = f"SELECT source, max(length(source)) FROM events WHERE {where}"
        return self.shown(self._row(query, *values)[0] or "")

    # Events

    def event(self, id: str) -> StoredEvent | None:
        return next(map(self._event, self.rows(f"{_EVENTS} WHERE id = ?", id)), None)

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
        where, values = wanted.at_any_time()
        rest = f"AND {where} ORDER BY began {order}, rowid {order} LIMIT ?"
        values.append(-1 if limit is None else limit)
        dated = f"{_EVENTS} WHERE began >= ? AND began < ? {dated_rest} {rest}"
        parts = [self.rows(dated, since, until, *values)]
        if undated:
            rows = self.rows(f"{_EVENTS} WHERE began IS NULL {undated_rest} {rest}", *values)
            parts.insert(1 if newest_first else 0, rows)
        return map(self._event, islice(chain(*parts), limit))

    def highest(
        self, wanted: Filter, field: Literal["duration", "level_db"], count: int
    ) -> list[StoredEvent]:
        """The `count` longest or loudest events."""
        where, values = wanted.condition()
        best = f"SELECT rowid FROM events WHERE {where} AND {field} IS NOT NULL"
        order = f"ORDER BY {field} DESC"
        query = f"{_EVENTS} WHERE rowid IN ({best} {order} LIMIT ?) {order}"
        return list(map(self._event, self.rows(query, *values, count)))

    def deletable(self, wanted: Filter, newest: int | None = None) -> Iterator[StoredEvent]:
        """Those that are over. Kept ones are spared, unless the filter asks for them."""
        where, values = wanted.condition()
        spare_kept = "" if wanted.ids or wanted.kept else "AND NOT kept"
        query = f"{_EVENTS} WHERE {where} AND rowid <= ? {spare_kept}"
        events = map(self._event, self.rows(query, *values, LATEST if newest is None else newest))
        return (event for event in events if event.state != "on")

    # Counts

    def deletion(self, wanted: Filter) -> Deletion:
        """What `edits.delete` would remove, to ask the user about."""
        has_clip = [bool(event.clip) for event in self.deletable(wanted)]
        spared = sum(total.count for total in self.totals(wanted)) - len(has_clip)
        newest = self._row("SELECT max(rowid) FROM events")[0] or 0
        return Deletion(len(has_clip), sum(has_clip), spared, newest)

    def totals(self, wanted: Filter) -> list[LabelTotal]:
        """For each label that was heard, the most frequent first."""
        return self._totals(*wanted.condition())

    def undated_totals(self, wanted: Filter) -> list[LabelTotal]:
        """The same for the events whose time is unknown, whatever times the filter asks for."""
        where, values = replace(wanted, hours=None).at_any_time()
        return self._totals(f"began IS NULL AND {where}", values)

    def counts(self, wanted: Filter, edges: Sequence[datetime]) -> dict[str, list[int]]:
        """For each label that was heard, how many events began between each edge and the next."""
        (since, until), (where, values) = wanted.limits, wanted.at_any_time()
        query = f"SELECT label, count(*) FROM events WHERE began >= ? AND began < ? AND {where}"
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * (len(edges) - 1))
        for place, (began, ended) in enumerate(pairwise(map(to_milliseconds, edges))):
            limits = max(began, since), min(ended, until)
            for label, count in self.rows(f"{query} GROUP BY label", *limits, *values):
                counts[label][place] = count
        return dict(counts)

    def hours(self, wanted: Filter, part: DayPart) -> Iterator[tuple[str, int, int, float]]:
        """A label, an hour of the clock, and the count and seconds of the events begun in it."""
        where, values = wanted.at_any_time()
        return self.rows(
            f"SELECT label, (began - ?) / {HOUR} AS hour, count(*), total(duration) FROM events"
            f" WHERE began >= ? AND began < ? AND {where} GROUP BY hour, label",
            *(part.midnight, part.began, part.ended, *values),
        )

    def dropped_by_threshold(self, wanted: Filter) -> dict[str, list[int]]:
        """For each label that the model gave, how many events a higher threshold would have lost.

        Item k counts those whose best score was under k / 100, and item 100 counts them all.
        """
        where, values = wanted.condition()
        scored: dict[str, list[int]] = defaultdict(lambda: [0] * 100)
        for label, percent, count in self.rows(
            "SELECT coalesce(heard_as, label), min(99, CAST(100 * score + 0.001 AS INTEGER)),"
            f" count(*) FROM events WHERE {where} GROUP BY 1, 2",
            *values,
        ):
            scored[label][percent] = count
        return {label: list(accumulate(counts, initial=0)) for label, counts in scored.items()}

    def withheld_clips(self, wanted: Filter) -> int:
        """How many of these events have no clip because speech was heard."""
        where, values = wanted.condition()
        query = f"SELECT count(*) FROM events WHERE {where} AND no_clip = 'speech' AND clip IS NULL"
        return int(self._row(query, *values)[0])

    def is_calibrated(self) -> bool:
        """Whether any source has had a calibration."""
        query = "SELECT 1 FROM {} WHERE calibration_db IS NOT NULL"
        return any(self._row(query.format(table)) for table in ("events", "levels"))

    # When the sources were heard

    def span(self, wanted: Filter | None = None) -> tuple[datetime, datetime] | None:
        """The time that an answer covers: the filter's, with an open end taken from the history.

        It never reaches into the future. It is None if nothing is known of any time.
        """
        wanted = wanted or Filter()
        where, values = wanted.of_sources()
        known = [
            moment
            for query in (
                f"SELECT min(began), max({self._period_end}) FROM periods WHERE {where}",
                f"SELECT min(began) FROM events WHERE {where}",
                f"SELECT max(began) + 1 FROM events WHERE {where}",
                # A live source could have been listened to until now.
                f"SELECT {self.now} FROM periods WHERE NOT recorded AND {where} LIMIT 1",
            )
            for moment in self._row(query, *values) or ()
            if moment is not None
        ]
        since, until = wanted.limits
        since = since if wanted.since else min(known, default=LATEST)
        if wanted.until or since >= max(known, default=EARLIEST):
            until = min(until, max([self.now, *known]))
        else:
            until = max(known)
        return (to_datetime(since), to_datetime(until)) if since < until else None

    def first_uses(self, wanted: Filter) -> dict[str, datetime]:
        """When the history of each source begins. No gap is counted before that."""
        where, values = wanted.of_sources()
        query = f"SELECT {_GROUP}, min(began) FROM periods WHERE {where} GROUP BY 1"
        return {self.shown(name): to_datetime(first) for name, first in self.rows(query, *values)}

    def gaps(self, wanted: Filter) -> Iterator[Gap]:
        """The times in which a source was not heard, by source and then in order."""
        if not (span := self.span(wanted)):
            return
        since, until = map(to_milliseconds, span)
        where, values = wanted.of_sources()
        (deleted_before,) = self._row("SELECT deleted_before FROM retention") or (EARLIEST,)
        # Times of listening just outside the span bound the gaps that reach beyond it.
        sources = list(
            self.rows(
                f"SELECT recorded, {_GROUP}, min(began), max({self._period_end}),"
                " max(CASE WHEN state = 'listening' AND began <= ? THEN began END),"
                " min(CASE WHEN state = 'listening' AND began >= ? THEN began END)"
                f" FROM periods WHERE {where} GROUP BY 1, 2 ORDER BY 1, 2",
                *(since, until, *values),
            )
        )
        only_recordings = all(recorded for recorded, *_ in sources)
        for recorded, name, first, last, heard_before, heard_after in sources:
            if not recorded:  # a live source is missed from its first use until now
                last = self.now
            elif only_recordings:
                last = max(last, until)
            absence = "not recorded" if recorded else "not running"
            whole = StateSpan(heard_before or first, heard_after or last, absence)
            periods = self._periods(
                wanted, whole, f"recorded = {recorded:d} AND {_GROUP} = ?", name
            )
            found = unheard(periods, whole)
            if first <= deleted_before:
                deleted = StateSpan(since, deleted_before, "deleted", "older than keep_days")
                found = chain([deleted], found)
            for gap in found:
                began, ended = max(gap.began, since), min(gap.ended, until)
                if ended - began >= SHORTEST_GAP:
                    yield Gap(
                        self.shown(name),
                        to_datetime(began),
                        to_datetime(ended),
                        gap.state,
                        gap.detail.replace(name, self.shown(name)),
                        to_datetime(gap.began),
                        None if not recorded and gap.ended == self.now else to_datetime(gap.ended),
                    )

    def has_periods(self, wanted: Filter) -> bool:
        """Whether anything is known of when these sources were listened to in this time."""
        return any(self._periods(wanted, StateSpan(*wanted.limits, "")))

    def unattended(self, wanted: Filter, since: int, until: int) -> Iterator[StateSpan]:
        """The times in which none of the sources was heard."""
        whole = StateSpan(since, until, "not running")
        return unheard(self._periods(wanted, whole), whole)

    def _periods(
        self, wanted: Filter, within: StateSpan, condition: str = "TRUE", *condition_values: object
    ) -> Iterator[StateSpan]:
        where, values = wanted.of_sources()
        rows = self.rows(
            f"SELECT began, {self._period_end} AS last, state, detail FROM periods"
            f" WHERE began < ? AND last > ? AND {where} AND {condition} ORDER BY began",
            *(within.ended, within.began, *values, *condition_values),
        )
        return map(StateSpan._make, rows)

    @cached_property
    def _short_names(self) -> dict[str, str]:
        short = source_names.short_names(self.stored_sources()) if self.hide_paths else {}
        return short | public_names(self._connection)  # for a file that is not upgraded yet

    @cached_property
    def _clips(self) -> ClipFinder:
        return ClipFinder(self.path, map(Path, self._names("clip_folder")))

    def _totals(self, where: str, values: list[object]) -> list[LabelTotal]:
        query = f"SELECT label, count(*), total(duration) FROM events WHERE {where} GROUP BY label"
        return [LabelTotal(*row) for row in self.rows(f"{query} ORDER BY 2 DESC, 1", *values)]

    def _names(self, kind: str) -> list[str]:
        rows = self.rows("SELECT name FROM names WHERE kind = ? ORDER BY name", kind)
        return [name for (name,) in rows]

    def _event(self, row: Any) -> StoredEvent:
        id, source, label, began, time, duration, score, level_db, run, *rest = row
        clip, no_clip, heard_as, kept = rest
        state: EventState = "ended"
        if duration is None:
            no_clip = state = "on" if run in self._running else "unfinished"
        elif clip:
            clip = self._clips.find(os.fsdecode(clip))
            no_clip = None if clip else "quota_or_deleted"
        return StoredEvent(
            id,
            self.shown(source),
            label,
            None if began is None else to_datetime(began),
            time,
            duration,
            score,
            level_db,
            state,
            clip,
            no_clip,
            heard_as,
            bool(kept),
        )

    def _row(self, query: str, *values: object) -> Any:
        return next(self.rows(query, *values), None)

    def _unreadable(self, error: Exception) -> MclnnError:
        if is_damage(error):
            return DamagedHistory(self.path, error)
        return MclnnError(f"cannot read the history {self.path}: {error}")
