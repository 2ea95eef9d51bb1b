"""A history summed up by local day and hour, which is what its report draws."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo

from .filters import Filter
from .reader import History
from .times import HOUR, DayPart, day_parts, to_milliseconds, within_hours

HoursByDay = dict[date, "array[int]"]


def _hours_by_day() -> HoursByDay:
    return defaultdict(lambda: array("I", [0] * 24))


class HourlyCounts:
    """Its size depends on the days, labels and sources, and not on the number of events.

    An hour that the clocks show twice holds the sum of both. Years of which nothing is known are
    left out, and so are the hours of the day that the filter leaves out.
    """

    def __init__(
        self,
        history: History,
        wanted: Filter,
        since: datetime,
        until: datetime,
        zone: tzinfo | None,
    ) -> None:
        self._zone = zone
        self._asked = [
            not wanted.hours
            or any(within_hours(60 * hour + one, wanted.hours) for one in range(60))
            for hour in range(24)
        ]
        # By label and day: the events that began in each hour, and the seconds that they lasted.
        self.counts: dict[str, HoursByDay] = defaultdict(_hours_by_day)
        self.seconds: dict[str, dict[date, float]] = defaultdict(lambda: defaultdict(float))
        # The milliseconds of each hour that were asked for, and those in which no source was heard.
        self.covered, self.unattended = _hours_by_day(), _hours_by_day()
        self.unheard: dict[str, HoursByDay] = defaultdict(_hours_by_day)  # the same for each source
        for year in _known_years(history, wanted, since, until, zone):
            began, ended = year.limits
            self._add(self.covered, began, ended)
            for part in day_parts(began, ended, zone):
                for label, hour, count, seconds in history.hours(wanted, part):
                    self.counts[label][part.day][hour] += count
                    self.seconds[label][part.day] += seconds
            for span in history.unattended(wanted, began, ended):
                self._add(self.unattended, span.began, span.ended)
            for gap in history.gaps(year):
                self._add(self.unheard[gap.source], *map(to_milliseconds, (gap.began, gap.ended)))

    def count(self, label: str) -> int:
        return sum(map(sum, self.counts[label].values()))

    def labels(self) -> list[str]:
        """The most frequent first."""
        return sorted(self.counts, key=lambda label: (-self.count(label), label))

    def _add(self, days: HoursByDay, began: int, ended: int) -> None:
        for part in day_parts(began, ended, self._zone):
            for hour, milliseconds in _by_hour(part):
                if self._asked[hour]:
                    days[part.day][hour] += milliseconds


def _known_years(
    history: History, wanted: Filter, since: datetime, until: datetime, zone: tzinfo | None
) -> Iterator[Filter]:
    """The filter, cut to the last year and to each other one of which anything is known."""
    while since < until:
        new_year = datetime(since.astimezone(zone).year + 1, 1, 1, tzinfo=zone)
        end = min(until, new_year.astimezone(UTC))
        year = Filter(since, end, sources=wanted.sources)
        if end == until or history.has_periods(year) or any(history.events(year, limit=1)):
            yield replace(wanted, since=since, until=end)
        since = end


def _by_hour(part: DayPart) -> Iterator[tuple[int, int]]:
    """Each hour of the clock that it touches, and how many milliseconds of it."""
    began, ended = part.began - part.midnight, part.ended - part.midnight
    for hour in range(began // HOUR, (ended - 1) // HOUR + 1):
        yield hour, min(ended, (hour + 1) * HOUR) - max(began, hour * HOUR)
