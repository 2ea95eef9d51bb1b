"""Hours of the day and days of the week, as the settings write them."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import Annotated

from pydantic import BeforeValidator, field_validator

from ...model.common.text import suggestion
from .table import Table

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
TIME_OF_DAY = re.compile(r"(\d{1,2})(?:[:.](\d\d))? *([ap]m)?", re.IGNORECASE)
RANGE_DASH = re.compile(r" *(?:[-\N{EN DASH}\N{EM DASH}]|\bto\b) *")
DAY_MINUTES = 24 * 60

# One name may be written without the brackets of a list.
Names = Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Schedule(Table):
    """A table that applies only at certain hours, or on certain days."""

    hours: str = ""
    days: Names = []

    def covers(self, moment: datetime, zone: tzinfo | None) -> bool:
        """Whether `moment` is within the hours and days, in `zone` or else this machine's.

        It compares readings of the clock, so it stays right when the clocks change.
        """
        local = moment.astimezone(zone).replace(tzinfo=None)
        first, last = parse_hours(self.hours) if self.hours else (0, 0)
        # Winding the clock back by the starting time puts the start at midnight of its own day.
        shifted = local - timedelta(minutes=first)
        in_hours = shifted.hour * 60 + shifted.minute < (
            (last - first) % DAY_MINUTES or DAY_MINUTES
        )
        return in_hours and (not self.days or shifted.weekday() in _parse_days(self.days))

    @field_validator("hours")
    @classmethod
    def _hours_are_valid(cls, hours: str) -> str:
        if hours:
            parse_hours(hours)
        return hours

    @field_validator("days")
    @classmethod
    def _days_are_valid(cls, days: list[str]) -> list[str]:
        _parse_days(days)
        return days


def parse_hours(text: str) -> tuple[int, int]:
    """The beginning and the end, in minutes after midnight."""
    minutes = [minute_of_day(part) for part in RANGE_DASH.split(text.strip())]
    match minutes:
        case [int(first), int(last)]:
            return first % DAY_MINUTES, last % DAY_MINUTES
    raise ValueError("write two times of day, as in '22:00-07:00'")


def minute_of_day(text: str) -> int | None:
    """Minutes after midnight, or None if `text` is no time of day."""
    if not (match := TIME_OF_DAY.fullmatch(text)):
        return None
    hour, minute, half = int(match[1]), int(match[2] or 0), (match[3] or "").lower()
    if minute > 59 or hour * 60 + minute > DAY_MINUTES or (half and not 1 <= hour <= 12):
        return None
    return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute


def _parse_days(names: list[str]) -> set[int]:
    """Monday is 0. A name may be a range, as in "mon-fri"."""
    days = set()
    for name in (part for listed in names for part in listed.split(",")):
        ends = [_parse_day(end) for end in RANGE_DASH.split(name.strip(), maxsplit=1)]
        days |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return days


def _parse_day(name: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 3 and day.startswith(name.lower()):
            return number
    raise ValueError(f"'{name}' is not a day; {suggestion(name, [day[:3] for day in DAYS])}")
