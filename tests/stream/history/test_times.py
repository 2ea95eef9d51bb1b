from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.history.times import HOUR, day_parts, parse_time, to_milliseconds

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 3, 29, 8, 30, tzinfo=BERLIN).astimezone(UTC)  # the clocks went on at 02:00


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-01-02", "2026-01-02T00:00+01:00"),
        ("2026-05-02 22:00", "2026-05-02T22:00+02:00"),
        (" 2026/5/2  9:05:07 ", "2026-05-02T09:05:07+02:00"),
        ("2026-05-02T22:00", "2026-05-02T22:00+02:00"),
        ("2026-05-02T22:00:00.250Z", "2026-05-02T22:00:00.250+00:00"),
        ("2026-10-25 02:30+01:00", "2026-10-25T02:30+01:00"),
        ("Yesterday", "2026-03-28T00:00+01:00"),
        ("yesterday 10pm", "2026-03-28T22:00+01:00"),
        ("today", "2026-03-29T00:00+01:00"),
        ("22:00", "2026-03-28T22:00+01:00"),
        ("7:00", "2026-03-29T07:00+02:00"),
        ("8h", "2026-03-28T23:30+01:00"),
        ("90 minutes ago", "2026-03-29T07:00+02:00"),
        ("7d", "2026-03-22T08:30+01:00"),
    ],
)
def test_times_are_read_as_people_type_them_across_a_change_of_the_clocks(typed, meant):
    assert parse_time(typed, BERLIN, NOW) == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    "typed", ["", "8", "01/02/2026", "2026-02-30", "25:00", "0001-01-01", "9" * 400 + "d", "soon"]
)
def test_what_is_no_time_or_could_be_two_is_refused(typed):
    with pytest.raises(UsageError, match="is not a time; write it as"):
        parse_time(typed, BERLIN, NOW)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("Europe/Berlin", "2026-10-25", 25),
        ("America/Santiago", "2026-04-04", 25),  # where they go back at midnight
        ("Australia/Lord_Howe", "2026-10-04", 23.5),
        ("Asia/Kathmandu", "2026-03-29", 24),
    ],
)
def test_a_day_is_as_long_as_the_clocks_make_it(zone, day, hours):
    midnight = to_milliseconds(parse_time(day, ZoneInfo(zone)))
    parts = day_parts(midnight - 50 * HOUR, midnight + 50 * HOUR, ZoneInfo(zone))
    assert sum(one.ended - one.began for one in parts if str(one.day) == day) == hours * HOUR
