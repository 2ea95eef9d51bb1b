"""Times as people type and read them, and as the history stores them.

Wherever a `zone` may be None, that means this machine's.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ...model.common.errors import UsageError

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000  # in milliseconds
DAY_MINUTES = DAY // MINUTE
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YEARS = range(1900, 9000)

_UNITS = {
    "seconds": "s|secs?|seconds?",
    "minutes": "m|mins?|minutes?",
    "hours": "h|hrs?|hours?",
    "days": "d|days?",
    "weeks": "w|weeks?",
}
_AGO = re.compile(
    r"(?P<amount>\d+(?:\.\d+)?) ?(?:{})(?: ago)?".format(
        "|".join(f"(?P<{unit}>{spellings})" for unit, spellings in _UNITS.items())
    )
)
_DAY_AND_TIME = re.compile(
    r"(?P<day>today|yesterday|\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d))?[ t]?"
    r"(?:(?P<clock>\d\d?(?::\d\d){1,2}|\d\d?(?= ?[ap]m)) ?(?P<half>[ap]m)?)?"
)


def to_milliseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(milliseconds=1)


def to_datetime(milliseconds: int) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def parse_time(text: str, zone: tzinfo | None = None, now: datetime | None = None) -> datetime:
    """The moment, in UTC, that `text` names. A day alone is the midnight at which it begins."""
    typed = " ".join(text.lower().split())
    with suppress(ValueError, OverflowError, OSError):
        moment = _parse(typed, now or datetime.now(UTC), zone)
        if moment.year in YEARS:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    raise UsageError(
        f"'{text}' is not a time; write it as 2026-05-02, '2026-05-02 22:00', yesterday, 8h or 7d"
    )


def _parse(typed: str, now: datetime, zone: tzinfo | None) -> datetime:
    """The result has no zone if it is a reading of the wall clock."""
    wall = now.astimezone(zone).replace(tzinfo=None)
    if typed == "now":
        return now
    if ago := _AGO.fullmatch(typed):
        span = timedelta(**{str(ago.lastgroup): float(ago["amount"])})
        # Hours are those that have passed. Days lead back to the same time of day.
        return (wall if ago["days"] or ago["weeks"] else now) - span
    if not typed or not (parts := _DAY_AND_TIME.fullmatch(typed)):
        return datetime.fromisoformat(typed.upper())
    hour, minute, second, *_ = map(int, f"{parts['clock'] or 0}:0:0".split(":"))
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    clock = time(hour, minute, second)
    if parts["day"] and parts["day"][0].isdigit():
        return datetime.combine(date(*map(int, re.findall(r"\d+", parts["day"]))), clock)
    # A time alone is the last time that the clock showed it.
    days_back = parts["day"] == "yesterday" if parts["day"] else clock > wall.time()
    return datetime.combine(wall.date() - timedelta(days_back), clock)


def local_time(moment: datetime, zone: tzinfo | None) -> str:
    return moment.astimezone(zone).isoformat(" ", "seconds")[:19]


def iso_time(moment: datetime, zone: tzinfo | None) -> str:
    return moment.astimezone(zone).isoformat(timespec="milliseconds")


def within_hours(minute_of_day: int, hours: tuple[int, int]) -> bool:
    """`hours` are a first and a last minute of the day. They may pass midnight."""
    first, last = hours
    return (minute_of_day - first) % DAY_MINUTES < ((last - first) % DAY_MINUTES or DAY_MINUTES)


def length(seconds: float) -> str:
    """A length of time in its two largest units."""
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {:02} s".format(*divmod(round(seconds), 60))
    return "{:,} h {:02} min".format(*divmod(round(seconds / 60), 60))


class DayPart(NamedTuple):
    """A local day, or the part of one before or after the clocks change. In milliseconds."""

    day: date
    began: int
    ended: int
    midnight: int  # when the day would have begun, had the clocks been set as they are in this part


def day_parts(began: int, ended: int, zone: tzinfo | None) -> Iterator[DayPart]:
    """Cuts the time from `began` to `ended` at each local midnight and change of the clocks."""

    def offset(moment: int) -> int:
        ahead = to_datetime(moment).astimezone(zone).utcoffset() or timedelta()
        return ahead // timedelta(milliseconds=1)

    while began < ended:
        ahead = offset(began)
        midnight = began - (began + ahead) % DAY
        end = min(midnight + DAY, ended)
        if offset(end - 1) != ahead:
            minutes = range(began - began % MINUTE + MINUTE, end, MINUTE)
            end = next((minute for minute in minutes if offset(minute) != ahead), end)
        yield DayPart(to_datetime(began + ahead).date(), began, end, midnight)
        began = end
