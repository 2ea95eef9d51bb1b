"""The noise log: each source's A-weighted levels over time, with the labels that were on."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from .filters import Filter
from .reader import History
from .source_names import folders_above
from .times import DAY, MINUTE, SECOND, iso_time, local_time, to_datetime, to_milliseconds

LONGEST_EVENT = DAY  # one that began longer before the first edge is not looked for


class Level(NamedTuple):
    """The levels of some time, in the unit of their series."""

    leq_db: float  # the mean power
    max_db: float
    l90_db: float  # exceeded for 90% of a minute; over several minutes, the mean of theirs
    seconds: float  # how much of the time was heard
    labels: tuple[str, ...] = ()  # those that were on


class LevelSeries(NamedTuple):
    """One live source's levels, or one folder's. None stands for a time that was not heard."""

    source: str
    calibrated: bool
    levels: list[Level | None]

    @property
    def unit(self) -> str:
        return unit(self.calibrated)


class LoggedMinute(NamedTuple):
    """One line of the noise log."""

    source: str
    began: datetime
    calibrated: bool
    level: Level

    def as_json(self, zone: tzinfo | None = None) -> dict[str, object]:
        return {
            "local_time": local_time(self.began, zone),
            "source": self.source,
            "began": iso_time(self.began, zone),
            "unit": unit(self.calibrated),
            **self.level._asdict(),
        }


def unit(calibrated: bool) -> str:
    return "dB(A)" if calibrated else "dBFS(A), uncalibrated"


@dataclass(slots=True)
class LevelSum:
    """Joins the levels of several times into one."""

    energy: float = 0.0
    max_db: float = -math.inf
    l90_sum: float = 0.0
    seconds: float = 0.0

    def add(self, leq_db: float, max_db: float, l90_db: float, seconds: float) -> None:
        self.energy += seconds * 10 ** (leq_db / 10)
        self.max_db = max(self.max_db, max_db)
        self.l90_sum += seconds * l90_db
        self.seconds += seconds

    def level(self, labels: Iterable[str] = ()) -> Level:
        leq_db, l90_db = 10 * math.log10(self.energy / self.seconds), self.l90_sum / self.seconds
        levels = (round(leq_db, 1), round(self.max_db, 1), round(l90_db, 1))
        return Level(*levels, round(self.seconds, 1), tuple(sorted(labels)))


def level_series(history: History, wanted: Filter, edges: Sequence[datetime]) -> list[LevelSeries]:
    """The levels between each edge and the next. A minute counts where it begins.

    The filter's sources and hours choose the levels, and all of it but `since` and `until`
    chooses the events whose labels are given.
    """
    limits = list(map(to_milliseconds, edges))
    (sources, source_values), (hours, hour_values) = wanted.of_sources(), wanted.of_hours()
    sums: dict[tuple[str, bool], dict[int, LevelSum]] = defaultdict(lambda: defaultdict(LevelSum))
    series_of: dict[str, str] = {}  # by source
    for place, between in enumerate(pairwise(limits)):
        for source, recorded, offset, energy, highest, l90_sum, seconds in history.rows(
            "SELECT source, recording IS NOT NULL, calibration_db,"
            " total(seconds * power_of_ten(leq_db / 10)), max(max_db), total(seconds * l90_db),"
            f" total(seconds) FROM levels WHERE began >= ? AND began < ? AND {sources} AND {hours}"
            " GROUP BY source, calibration_db",
            *(*between, *source_values, *hour_values),
        ):
            name = series_of[source] = ((recorded and folders_above(source)) or [source])[-1]
            levels = 10 * math.log10(energy / seconds), highest, l90_sum / seconds
            leq_db, max_db, l90_db = (level + (offset or 0) for level in levels)
            sums[name, offset is not None][place].add(leq_db, max_db, l90_db, seconds)
    labels = _labels_on(history, wanted, limits, series_of) if sums else {}
    return [
        LevelSeries(
            history.shown(name),
            calibrated,
            [
                totals[place].level(labels.get((name, place), ())) if place in totals else None
                for place in range(len(limits) - 1)
            ],
        )
        for (name, calibrated), totals in sorted(sums.items())
    ]


def minute_levels(history: History, wanted: Filter) -> Iterator[LoggedMinute]:
    """The minutes in order of time. The filter's least level is that of their Leq.

    If it names labels, only the minutes in which one of them was on are given.
    """
    (since, until), least = wanted.limits, wanted.min_level_db
    wanted = replace(wanted, min_level_db=None)
    query = "SELECT min(began) FROM levels WHERE began >= ? AND began < ?"
    while (first := next(history.rows(query, since, until))[0]) is not None:
        first -= first % MINUTE
        since = min(first + DAY, until)
        edges = list(map(to_datetime, [*range(first, since, MINUTE), since]))
        all_series = level_series(history, wanted, edges)
        for place, began in enumerate(edges[:-1]):
            for source, calibrated, levels in all_series:
                level = levels[place]
                if not level or (wanted.labels and not level.labels):
                    continue
                if least is None or (level.leq_db >= least and calibrated == (least > 0)):
                    yield LoggedMinute(source, began, calibrated, level)


def _labels_on(
    history: History, wanted: Filter, limits: list[int], series_of: dict[str, str]
) -> dict[tuple[str, int], set[str]]:
    """By the name of a series and the place between two limits."""
    where, values = wanted.at_any_time()
    labels = defaultdict(set)
    for source, label, began, ended in history.rows(
        f"SELECT source, label, began, coalesce(began + duration * {SECOND},"
        f" {history.now_if_running}, began + 1) AS ended"
        f" FROM events WHERE began >= ? AND began < ? AND ended > ? AND {where}",
        *(limits[0] - LONGEST_EVENT, limits[-1], limits[0], *values),
    ):
        if source in series_of:
            for place in range(bisect_right(limits, began) - 1, bisect_left(limits, ended)):
                labels[series_of[source], place].add(label)
    return labels
