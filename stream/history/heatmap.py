"""Heat maps of day against hour, with each day's totals, as HTML."""

import calendar
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from math import ceil

from .hourly import HourlyCounts, HoursByDay
from .times import MINUTE

MAX_TABLE_DAYS = 62  # a longer time is drawn a year at a time, with no numbers in the hours
SHADES = 5
NO_HOURS = (0,) * 24


class HeatMaps:
    """Draws maps that are all over the same days."""

    def __init__(self, hourly: HourlyCounts) -> None:
        self._hourly = hourly
        self._blanks = {
            day: [self._blank(day, hour) for hour in range(24)] for day in hourly.covered
        }
        self._keys = {"deaf": "mostly not listened to"}
        if any("partial" in hours for hours in self._blanks.values()):
            self._keys["partial"] = "none, but a source was mostly not heard (* marks such a day)"

    def _blank(self, day: date, hour: int) -> str:
        """The class of an hour that has no shade. It is quiet only if every source was heard."""
        if not (whole := self._hourly.covered[day][hour]):
            return "out"

        def mostly(missed: HoursByDay) -> bool:
            return 2 * missed.get(day, NO_HOURS)[hour] >= whole

        if mostly(self._hourly.unattended):
            return "deaf"
        return "partial" if any(map(mostly, self._hourly.unheard.values())) else "quiet"

    def of_label(self, label: str) -> Iterator[str]:
        counts, seconds = self._hourly.counts[label], self._hourly.seconds[label]
        totals = {
            day: (f"{sum(hours):,}", f"{seconds[day] / 60:,.1f}") for day, hours in counts.items()
        }
        limits = _shade_limits(max(map(max, counts.values())))

        def totals_of(day: date) -> Sequence[str]:
            """A day that nobody listened to has no zeros, since nothing is known of it."""
            attended = self._hourly.covered[day] != self._hourly.unattended.get(day)
            count, minutes = totals.get(day) or ["0" if attended else ""] * 2
            return count + "*" * ("partial" in self._blanks[day]), minutes

        yield from self._draw(counts, self._blanks, limits, totals_of, ("Events", "Minutes"))
        yield _legend("Events that began in the hour:", limits, self._keys)

    def of_unheard(self, source: str) -> Iterator[str]:
        missed = self._hourly.unheard[source]
        minutes = {day: [ceil(one / MINUTE) for one in hours] for day, hours in missed.items()}
        limits = [5, 15, 30, 59, max([60, *map(max, minutes.values())])]
        blanks = {
            day: ["quiet" if whole else "out" for whole in hours]
            for day, hours in self._hourly.covered.items()
        }

        def totals_of(day: date) -> Sequence[str]:
            return [f"{sum(missed[day]) / MINUTE:,.1f}" if day in missed else "0"]

        yield '<div class="grey">'
        yield from self._draw(minutes, blanks, limits, totals_of, ("Minutes",))
        yield _legend("Minutes in which it was not heard:", limits, {}) + "</div>"

    def _draw(
        self,
        values: Mapping[date, Sequence[int]],
        blanks: Mapping[date, Sequence[str]],
        limits: list[int],
        totals_of: Callable[[date], Sequence[str]],
        headings: Sequence[str],
    ) -> Iterator[str]:
        def classes(day: date) -> list[str]:
            return [
                _shade(bisect_left(limits, value), limits) if value else blank
                for value, blank in zip(values.get(day, NO_HOURS), blanks[day], strict=True)
            ]

        if len(self._blanks) <= MAX_TABLE_DAYS:
            yield '<div class="wide"><table class="heat"><thead><tr><th class="day">Hour'
            yield "".join(f"<th>{hour}" for hour in range(24))
            yield "".join(f'<th class="sum">{heading}' for heading in headings) + "<tbody>"
            for day in self._blanks:
                cells = zip(classes(day), values.get(day, NO_HOURS), strict=True)
                yield f'\n<tr><th class="day">{day:%a %Y-%m-%d}'
                yield "".join(f'<td class="{name}">{value or ""}' for name, value in cells)
                yield "".join(f'<td class="sum">{total}' for total in totals_of(day))
            yield "</table></div>"
            return
        for year, group in groupby(self._blanks, lambda day: day.year):
            days = list(group)
            if any(day in values for day in days):
                yield f'<div class="year"><h3>{year}</h3>'
                yield _strip({day: classes(day) for day in days})
                yield from _calendar({day: totals_of(day) for day in days}, headings)
                yield "</div>"


def _shade_limits(highest: int) -> list[int]:
    """The highest value of each shade. The low ones lie closer, so that rare events show."""
    return sorted({ceil(highest * shade**2 / SHADES**2) for shade in range(1, SHADES + 1)})


def _shade(place: int, limits: list[int]) -> str:
    """Its class. Where there are fewer limits than shades, they take the middle ones."""
    return f"s{place + (SHADES - len(limits)) // 2}"


def _legend(title: str, limits: list[int], other_keys: Mapping[str, str]) -> str:
    keys = {"quiet": "none"}
    for place, (below, high) in enumerate(zip([0, *limits], limits, strict=False)):
        keys[_shade(place, limits)] = str(high) if high == below + 1 else f"{below + 1} to {high}"
    keys |= other_keys
    shown = " ".join(f'<span><i class="{name}"></i>{text}</span>' for name, text in keys.items())
    return f'<p class="legend">{title} {shown}</p>'


def _strip(classes: Mapping[date, list[str]]) -> str:
    """The days of one year from left to right, with their hours from top to bottom."""
    paths = defaultdict(list)
    for day, hours in classes.items():
        column, hour = day.timetuple().tm_yday - 1, 0
        for name, run in groupby(hours):
            height = len(list(run))
            paths[name].append(f"M{column} {hour}h1v{height}h-1z")
            hour += height
    months = enumerate(calendar.month_abbr[1:])
    ticks = [f'<text x="{40 + 73 * month}" y="10">{name}</text>' for month, name in months]
    ticks += [f'<text y="{22 + 6 * hour}">{hour:02}:00</text>' for hour in range(0, 24, 6)]
    shapes = "".join(f'<path class="{name}" d="{"".join(one)}"/>' for name, one in paths.items())
    return (
        '<svg viewBox="0 0 940 162" role="img" aria-label="heat map of day against hour">'
        f'{"".join(ticks)}<g transform="translate(40 16) scale(2.4 6)">{shapes}</g></svg>'
    )


def _calendar(totals: Mapping[date, Sequence[str]], headings: Iterable[str]) -> Iterator[str]:
    """One row for each month, and one cell for each day."""
    caption = " and ".join(headings).capitalize()
    yield f'<div class="wide"><table class="calendar"><caption>{caption} a day</caption>'
    yield "<thead><tr><th>" + "".join(f"<th>{day}" for day in range(1, 32)) + "<tbody>"
    for month, days in groupby(totals, lambda day: day.month):
        cells = {day.day: "<br>".join(totals[day]) for day in days}
        yield f"\n<tr><th>{calendar.month_abbr[month]}"
        yield "".join(f"<td>{cells.get(day, '')}" for day in range(1, 32))
    yield "</table></div>"
