"""A history summed up by local day and hour, which is what its report draws."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, tzinfo

from .reader import Filter, History
from .times import HOUR, Stretch, stretches


def _hours() -> "array[int]":
    return array("I", [0] * 24)


class Tally:
    """Its size depends on the days and labels, and not on the number of events.

    An hour that the clocks show twice holds the sum of both.
    """

    def __init__(
        self, history: History, wanted: Filter, since: int, until: int, zone: tzinfo | None
    ) -> None:
        # By label and day: the events that began in each hour, and the seconds that they lasted.
        self.counts: dict[str, dict[date, array[int]]] = defaultdict(lambda: defaultdict(_hours))
        self.seconds: dict[str, dict[date, float]] = defaultdict(lambda: defaultdict(float))
        # By day: the milliseconds of each hour that were asked for, and that nobody listened to.
        self.covered: dict[date, array[int]] = defaultdict(_hours)
        self.unattended: dict[date, array[int]] = defaultdict(_hours)
        for stretch in stretches(since, until, zone):
            for hour, milliseconds in _by_hour(stretch):
                self.covered[stretch.day][hour] += milliseconds
            for label, hour, count, seconds in history.hours(wanted, stretch):
                self.counts[label][stretch.day][hour] += count
                self.seconds[label][stretch.day] += seconds
        for gap in history.unattended(wanted, since, until):
            for stretch in stretches(gap.began, gap.ended, zone):
                for hour, milliseconds in _by_hour(stretch):
                    self.unattended[stretch.day][hour] += milliseconds

    def count(self, label: str) -> int:
        return sum(map(sum, self.counts[label].values()))

    def labels(self) -> list[str]:
        """The most frequent first."""
        return sorted(self.counts, key=lambda label: (-self.count(label), label))


def _by_hour(stretch: Stretch) -> Iterator[tuple[int, int]]:
    """Each hour of the clock that it touches, and how many milliseconds of it."""
    began, ended = stretch.began - stretch.midnight, stretch.ended - stretch.midnight
    for hour in range(began // HOUR, (ended - 1) // HOUR + 1):
        yield hour, min(ended, (hour + 1) * HOUR) - max(began, hour * HOUR)
