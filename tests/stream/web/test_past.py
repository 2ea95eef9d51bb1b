"""The routes that read the history."""
# ruff: noqa: E402

import base64
import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.rigs import histories, needs, sounds

needs.module("starlette")

from mclnn.stream.web.timeline import MAX_BARS, bar_edges

NOON = datetime(2026, 5, 2, 12, tzinfo=UTC)
DAY = "since=2026-05-02&until=2026-05-03&zone=UTC"
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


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


def test_a_flaky_camera_hides_no_outage_and_a_gap_has_its_true_length(served):
    periods = [
        histories.period("hall", "listening", NOON - 3 * HOUR, NOON - 35 * MINUTE),
        histories.period("hall", "lost", NOON - 35 * MINUTE, NOON + 10 * MINUTE, "unplugged"),
        histories.period("hall", "listening", NOON + 10 * MINUTE, NOON + 6 * HOUR),
    ]
    for began in (NOON + HOUR + number * MINUTE for number in range(300)):
        periods.append(histories.period("yard", "lost", began, began + MINUTE / 6))
        periods.append(histories.period("yard", "listening", began + MINUTE / 6, began + MINUTE))
    histories.store(served.history, periods=periods)
    timeline = served.ask("/api/timeline?since=2026-05-02T12:00&until=2026-05-03&zone=UTC").json
    off, flaky, outage = timeline["gaps"]
    assert (off["ongoing"], off["sources"]) == (True, ["hall", "yard"])
    assert (flaky["count"], flaky["seconds"], flaky["sources"]) == (300, 3000, ["yard"])
    assert (outage["seconds"], outage["ongoing"], outage["detail"]) == (2700, False, "unplugged")
    assert timeline["unheard_seconds"] == {"hall": 600 + 6 * 3600, "yard": 3000 + 6 * 3600}


def test_labels_are_read_as_the_command_reads_them(served):
    for label in ("dog", "siren", "smoke_alarm"):
        served.keep(label, NOON)
    for typed, count in (("Dog", 1), ("smoke+alarm", 1), ("dog,siren", 2)):
        assert len(served.ask(f"/api/events?label={typed}").json["events"]) == count
    for route in ("events", "timeline", "levels", "events.csv", "report.html", "deletion"):
        refused = served.ask(f"/api/{route}?label=sirn")
        assert refused.status == 400 and "siren" in refused.json["error"]


def test_a_folder_is_a_source_and_no_answer_holds_a_path_of_the_server(served, tmp_path):
    for name in ("a.wav", "b.wav"):
        served.keep("dog", NOON, sounds.hiss(1), source=str(tmp_path / "card" / name))
    [folder] = served.ask("/api/timeline").json["sources"]
    assert len(served.ask(f"/api/events?source={folder}").json["events"]) == 2
    for route in ("events", "timeline", "events.csv", "report.html"):
        assert str(tmp_path).encode() not in served.ask(f"/api/{route}").content


def test_a_deletion_removes_what_was_counted_and_spares_what_is_kept(served):
    kept, _, other = (served.keep(one, NOON, sounds.hiss(1)) for one in ("dog", "dog", "siren"))
    assert served.ask(f"/api/keep?id={kept}", {"kept": True}).json == {"events": 1}
    counted = served.ask("/api/deletion?label=dog").json
    assert (counted["events"], counted["clips"], counted["spared"]) == (1, 1, 1)
    later = served.keep("dog", NOON)
    agreed = {"events": 1, "newest": counted["newest"]}
    for too_wide in ("lable=dog", "label=", ""):
        assert served.ask(f"/api/keep?{too_wide}", {"kept": False}).status == 400
        assert served.ask(f"/api/deletion?{too_wide}", agreed).status == (400 if too_wide else 409)
    assert served.ask("/api/deletion?label=dog", agreed).json == {"deleted": 1}
    assert {one["id"] for one in served.ask("/api/events").json["events"]} == {kept, other, later}
    assert len(list(Path(served.settings.clips.folder).glob("*.flac"))) == 2


def test_the_noise_log_has_each_minutes_level_and_the_labels_that_were_on(served):
    minutes = [histories.minute(NOON + number * MINUTE, -50 + number) for number in (0, 1, 3)]
    histories.store(served.history, [histories.event("dog", NOON + MINUTE)], minutes=minutes)
    log = served.ask("/api/levels?since=2026-05-02T12:00&until=2026-05-02T12:04&zone=UTC").json
    [yard] = log["series"]
    assert "uncalibrated" in yard["unit"] and len(log["edges"]) == 5
    levels = [level and (level["leq_db"], level["labels"]) for level in yard["levels"]]
    assert levels == [(-50, []), (-49, ["dog"]), None, (-47, [])]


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


@pytest.mark.parametrize("peak", [0.004, 0.9])
def test_a_clip_is_played_at_a_normal_loudness_and_its_file_is_left_alone(served, peak):
    event = served.keep("siren", NOON, peak / 0.3 * sounds.sound("siren"))
    [file] = Path(served.settings.clips.folder).iterdir()
    before, route = file.read_bytes(), f"/api/events/{event}/audio"
    whole, part = served.ask(route), served.ask(route, range="bytes=100-199")
    samples, _ = soundfile.read(io.BytesIO(whole.content))
    assert 0.15 < np.abs(samples).max() < 0.9 and len(samples) == soundfile.info(file).frames
    assert (part.content, part.headers["etag"]) == (whole.content[100:200], whole.headers["etag"])
    assert file.read_bytes() == before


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
    for route in ("spectrogram", "audio"):
        answer = served.ask(f"/api/events/{event}/{route}")
        assert answer.status == 409 and "damaged" in answer.json["error"]


def test_downloads_follow_the_filter_and_the_viewers_zone(served):
    served.keep("dog", NOON)
    served.keep("siren", NOON)
    table = served.ask("/api/events.csv?label=dog&zone=Asia/Tokyo")
    [row] = csv.DictReader(table.content.decode("utf-8-sig").splitlines())
    assert row["local_time"] == "2026-05-02 21:00:00"
    in_lima = served.settings.model_copy(update={"time_zone": "America/Lima"})
    served.output.configure(replace(served.setup, settings=in_lima))
    assert b"2026-05-02 07:00:00" in served.ask("/api/events.csv").content
    report = served.ask(f"/api/report.html?label=dog&{DAY}")
    assert b"dog" in report.content and b"siren" not in report.content
    assert report.headers["content-disposition"].startswith("attachment")
