"""The routes that read the history."""
# ruff: noqa: E402

import base64
import csv
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rigs import histories, needs, sounds

needs.module("starlette")

from mclnn.stream.web.past import MAX_BARS, bar_edges

NOON = datetime(2026, 5, 2, 12, tzinfo=UTC)
DAY = "since=2026-05-02&until=2026-05-03&zone=UTC"
HOUR = timedelta(hours=1)


def test_pages_hold_every_matching_event_once_and_the_newest_first(served):
    histories.fill(served.history, events=700, days=2)
    events, page = [], {"more": True}
    while page["more"]:
        after = events[-1]["id"] if events else ""
        page = served.ask(f"/api/events?label=dog&source=yard&after={after}").json
        events += page["events"]
    counts = served.ask("/api/timeline?label=dog&source=yard").json["counts"]
    assert len({one["id"] for one in events}) == len(events) == sum(counts["dog"]) > 100
    assert {(one["label"], one["source"]) for one in events} == {("dog", "yard")}
    assert all(one["began"] >= older["began"] for one, older in pairwise(events))


def test_the_timeline_tells_quiet_from_not_listening(served):
    periods = [histories.period("yard", "lost", NOON - 6 * HOUR, NOON - 3 * HOUR, "unplugged")]
    for source in ("yard", "hall"):
        periods.append(histories.period(source, "listening", NOON - 12 * HOUR, NOON - 6 * HOUR))
        periods.append(histories.period(source, "listening", NOON - 3 * HOUR, NOON + 6 * HOUR))
    histories.store(served.history, [histories.event("dog", NOON)], periods)
    timeline = served.ask(f"/api/timeline?{DAY}").json
    assert timeline["edges"][timeline["counts"]["dog"].index(1)] == NOON.isoformat()
    assert timeline["deaf"] == [[0.25, 0.375], [0.75, 1]]
    assert [(gap["reason"], gap["sources"]) for gap in timeline["gaps"]] == [
        ("not running", ["hall", "yard"]),
        ("not running", ["hall"]),
        ("lost", ["yard"]),
    ]


def test_an_empty_history_and_a_period_in_the_future_have_a_timeline(served):
    for query in ("", "since=2999-01-01", "until=1950-01-01", "zone=Nowhere/Known&since=7d"):
        assert served.ask(f"/api/timeline?{query}").json["counts"] == {}


@pytest.mark.parametrize("query", ["since=soon", "since=1h&until=2h"])
def test_a_wrong_period_is_refused_before_a_download_begins(served, query):
    answer = served.ask(f"/api/events.csv?{query}")
    assert answer.status == 400 and answer.json["error"]


@given(
    st.datetimes(datetime(2026, 3, 1), datetime(2026, 11, 1), timezones=st.just(UTC)),
    st.floats(0, 9).map(lambda power: timedelta(seconds=10**power)),
    st.sampled_from([None, ZoneInfo("Europe/London"), ZoneInfo("Asia/Kathmandu")]),
)
def test_the_bars_are_few_and_cover_the_period(since, length, zone):
    edges = bar_edges(since, since + length, zone)
    assert (edges[0], edges[-1]) == (since, since + length)
    assert all(one < later for one, later in pairwise(edges)) and len(edges) <= MAX_BARS + 2


def test_bars_follow_the_viewers_clocks_when_those_change():
    london, change = ZoneInfo("Europe/London"), datetime(2026, 10, 25, 1, tzinfo=UTC)
    days = bar_edges(change - timedelta(20), change + timedelta(20), london)[1:-1]
    assert {edge.astimezone(london).hour for edge in days} == {0}
    hours = bar_edges(change - 24 * HOUR, change + 24 * HOUR, london)
    assert {later - one for one, later in pairwise(hours)} == {HOUR}


def test_a_clip_can_be_read_from_any_place(served):
    event = served.ask(f"/api/events/{served.keep('dog', NOON, sounds.hiss(2))}").json
    [file] = Path(served.settings.clips.folder).iterdir()
    part = served.ask(f"/{event['clip']}", range="bytes=100-199")
    assert (part.status, part.content) == (206, file.read_bytes()[100:200])


@pytest.mark.parametrize("seconds", [2, 120])
def test_a_clips_spectrogram_shows_a_click_at_its_time(served, seconds):
    samples = sounds.hiss(seconds)
    samples[round(0.75 * len(samples))] = 0.9
    answer = served.ask(f"/api/events/{served.keep('dog', NOON, samples)}/spectrogram").json
    levels = np.frombuffer(base64.b64decode(answer["levels"]), "u1").reshape(-1, answer["bands"])
    assert answer["seconds"] == seconds and len(levels) <= 1000
    assert levels.sum(axis=1).argmax() == pytest.approx(0.75 * len(levels), abs=2)


def test_an_event_says_why_it_has_no_clip(served):
    spoken, removed = served.keep("dog", NOON, no_clip="speech"), served.keep("dog", NOON, [0.0])
    next(Path(served.settings.clips.folder).iterdir()).unlink()
    for event, why in ((spoken, "speech"), (removed, "removed")):
        assert why in served.ask(f"/api/events/{event}").json["why_no_clip"]
        assert why in served.ask(f"/api/events/{event}/clip").json["error"]


def test_a_damaged_clip_is_named_as_such(served):
    event = served.keep("dog", NOON, sounds.hiss(1))
    next(Path(served.settings.clips.folder).iterdir()).write_bytes(b"no audio")
    answer = served.ask(f"/api/events/{event}/spectrogram")
    assert answer.status == 409 and "damaged" in answer.json["error"]


def test_downloads_follow_the_filter_and_the_viewers_zone(served):
    served.keep("dog", NOON)
    served.keep("siren", NOON)
    table = served.ask("/api/events.csv?label=dog&zone=Asia/Tokyo")
    [row] = csv.DictReader(table.content.decode("utf-8-sig").splitlines())
    assert row["local_time"] == "2026-05-02 21:00:00"
    report = served.ask(f"/api/report.html?label=dog&{DAY}")
    assert b"dog" in report.content and b"siren" not in report.content
    assert report.headers["content-disposition"].startswith("attachment")
