from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mclnn.stream import UsageError
from mclnn.stream.session.pauses import Pauses
from mclnn.stream.settings import load_settings

FILE = Path("pauses.json")
NIGHTS = {"kind": "privacy", "hours": "22:00-07:00", "sources": ["hall"]}


def pauses(*schedules, file=FILE):
    return Pauses(load_settings({"time_zone": "Europe/Paris", "pauses": [*schedules]}, {}), file)


def utc(day, hour):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


def test_a_schedule_follows_its_time_zone_through_a_change_of_the_clocks():
    nights = pauses(NIGHTS)
    assert nights.in_force("hall", utc(27, 20)) == {}
    assert nights.in_force("hall", utc(27, 21)) == {"privacy": utc(28, 6)}
    assert nights.in_force("yard", utc(27, 21)) == {}
    assert nights.in_force("hall", utc(28, 6)) == {}
    assert nights.in_force("hall", utc(28, 21)) == {"privacy": utc(29, 5)}


def test_schedules_that_touch_are_one_pause():
    both = pauses(NIGHTS, {"kind": "privacy", "days": "sat"})
    assert both.in_force("hall", utc(20, 22)) == {"privacy": utc(22, 6)}


def test_a_scheduled_pause_that_is_resumed_stays_off_over_a_restart_until_its_next_start():
    nights = pauses(NIGHTS)
    nights.resume("privacy", None, ["hall", "yard"], utc(10, 23))
    nights.save(utc(10, 23))
    assert pauses(NIGHTS).in_force("hall", utc(11, 1)) == {}
    assert pauses(NIGHTS).in_force("hall", utc(11, 21)) == {"privacy": utc(12, 6)}


def test_a_pause_of_all_covers_later_sources_and_goes_on_for_the_others_when_one_is_resumed():
    moment, one = utc(10, 12), pauses()
    one.pause("privacy", None, None)
    one.pause("privacy", "hall", moment + timedelta(hours=1))
    assert one.in_force("new", moment) == one.in_force("hall", moment) == {"privacy": None}
    one.resume("privacy", "hall", ["hall", "yard"], moment)
    assert (one.in_force("hall", moment), one.in_force("yard", moment)) == ({}, {"privacy": None})


def test_a_file_that_cannot_be_read_or_written_stops_nothing_and_is_told(caplog):
    FILE.write_text("{")
    assert pauses().in_force("hall", utc(10, 12)) == {}
    assert "cannot read pauses.json" in caplog.text
    unstored = pauses(file=FILE / "below")
    unstored.pause("mute", None, None)
    assert "pauses.json" in unstored.save(utc(10, 12))
    assert unstored.in_force("hall", utc(10, 12)) == {"mute": None}


def test_a_schedule_needs_its_times():
    with pytest.raises(UsageError, match="needs 'hours' or 'days'"):
        pauses({"kind": "mute"})
