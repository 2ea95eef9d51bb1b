import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.stream.history.gaps import StateSpan, folded, unheard
from mclnn.stream.history.reader import Filter, History
from mclnn.stream.history.records import why_no_clip
from tests.rigs.histories import clip_file, event, period, store

DAY = datetime(2020, 5, 2, tzinfo=UTC)
FILE = Path("history.db")


def at(hours):
    return DAY + timedelta(hours=hours)


def gaps(**narrowed):
    with History(FILE) as history:
        return [
            (gap.source, *((one - DAY) / timedelta(hours=1) for one in gap[1:3]), gap.reason)
            for gap in history.gaps(Filter(**narrowed))
        ]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_pages_give_every_event_once_and_in_order(newest_first, size):
    stored = [event("dog", began) for began in (at(2), None, at(1), at(1), None, at(1), at(3))]
    expected = [stored[place][0].id for place in (1, 4, 2, 3, 5, 0, 6)]
    found = [None]
    with History(store(FILE, stored)) as history:
        options = {"newest_first": newest_first, "limit": size}
        while page := list(history.events(Filter(), after=found[-1], **options)):
            found += [one.id for one in page]
    assert found[1:] == expected[:: -1 if newest_first else 1]


def test_a_filter_narrows_events_totals_and_counts_alike():
    store(
        FILE,
        [
            event("dog", at(1), 2, "card/a.wav"),
            event("dog", at(2), 3, "yard"),
            event("dog", at(2), 5, "cards/a.wav"),
            event("siren", at(2), 7, "yard"),
            event("dog", at(3), 11, "yard"),
            event("dog", None, 13, "yard"),
        ],
    )
    wanted = Filter(at(1), at(3), ("dog",), ("yard", "card"))
    with History(FILE) as history:
        assert [one.duration for one in history.events(wanted)] == [2, 3]
        assert history.totals(wanted) == [("dog", 2, 5)]
        assert history.counts(wanted, [at(0), at(1.5), at(2), at(9)]) == {"dog": [1, 0, 1]}
        assert history.undated_totals(wanted) == [("dog", 1, 13)]
        assert [one.duration for one in history.highest(Filter(), "duration", 2)] == [13, 11]


def test_an_event_has_a_clip_or_says_why_not():
    kept = Path("caf\udce9.flac")
    kept.touch()
    endings = [{"clip": str(kept)}, {"clip": "gone.flac"}, {"no_clip": "speech"}, {}]
    stored = [event("dog", at(1), source="caf\udce9", **fields) for fields in endings]
    with History(store(FILE, [*stored, event("dog", at(2))[:1]])) as history:
        first, *rest = history.events(Filter())
        assert history.event(first.id) == first
        assert history.event("unknown") is None
    assert (first.clip, first.no_clip) == (str(kept.absolute()), None)
    assert [one.no_clip for one in rest] == ["quota_or_deleted", "speech", "off", "unfinished"]
    assert all(why_no_clip(one) and not one.clip for one in rest)


def test_gaps_tell_a_lost_source_from_a_listener_that_was_not_running():
    spans = [("listening", 1, 2), ("lost", 2, 3), ("lost", 3, 4), ("silent", 4, 5)]
    periods = [period("yard", state, at(a), at(b)) for state, a, b in [*spans, ("listening", 6, 9)]]
    store(FILE, periods=[*periods, period("hall", "listening", at(-9), at(-8))])
    store(FILE, periods=[period("porch", "listening", at(20), at(21))])
    assert gaps(since=at(0), until=at(8)) == [
        ("hall", 0, 8, "not running"),
        ("yard", 2, 4, "lost"),
        ("yard", 4, 5, "silent"),
        ("yard", 5, 6, "not running"),
    ]
    assert gaps(since=at(7), until=at(8), sources=("yard",)) == []
    assert gaps(since=at(7), until=at(21), sources=("porch",)) == []
    [(_, began, ended, _)] = gaps(sources=("porch",))
    assert (began, at(ended)) == (21, pytest.approx(datetime.now(UTC), abs=timedelta(minutes=5)))


def test_the_time_between_recordings_is_a_gap():
    hours = (0, 1, 3)
    periods = [period(f"{one}.wav", "listening", at(one), at(one + 1), "", True) for one in hours]
    store(FILE, periods=periods)
    assert gaps() == [("recordings", 2, 3, "not recorded")]
    assert gaps(since=at(7), until=at(8)) == [("recordings", 7, 8, "not recorded")]


def test_a_gap_that_the_filter_cuts_or_that_goes_on_tells_its_true_ends():
    spans = [("listening", 0, 1), ("lost", 1, 2), ("lost", 2, 5), ("listening", 5, 6)]
    store(FILE, periods=[period("yard", state, at(a), at(b)) for state, a, b in spans])
    with History(FILE) as history:
        [cut] = history.gaps(Filter(at(3), at(4)))
        [ongoing] = history.gaps(Filter(at(7), at(8)))
    assert (cut.seconds, cut.whole_began, cut.whole_ended) == (3600, at(1), at(5))
    assert (ongoing.seconds, ongoing.whole_began, ongoing.ongoing) == (3600, at(6), True)


def test_a_flaky_source_hides_neither_its_own_outage_nor_another_source_s():
    periods = [period("hall", "listening", at(a), at(b)) for a, b in [(0, 1), (2, 900)]]
    for hour in range(900):
        lost = 0.9 if hour == 3 else 0.1 if hour % 2 else 0.01
        periods.append(period("yard", "lost", at(hour), at(hour + lost)))
        periods.append(period("yard", "listening", at(hour + lost), at(hour + 1)))
    with History(store(FILE, periods=periods)) as history:
        every = list(history.gaps(Filter(until=at(900))))
    hall, *yard, short = folded(every)
    assert (hall.source, hall.seconds, len(yard), short.count) == ("hall", 3600, 20, 880)
    assert at(3) in [gap.began for gap in yard]
    assert sum(one.seconds for one in folded(every)) == sum(gap.seconds for gap in every)


def test_a_threshold_drops_the_events_that_scored_under_it():
    heard = [event("dog", at(1), score=score) for score in (0.29, 0.57, 0.575, 1.0)]
    with History(store(FILE, heard)) as history:
        dropped = history.dropped_by_threshold(Filter())["dog"]
    assert [dropped[percent] for percent in (29, 30, 57, 58, 99, 100)] == [0, 1, 1, 3, 3, 4]


@pytest.mark.parametrize("history_file", ["h.db", "db/h.db"])
def test_clips_are_found_after_the_data_folder_is_copied_or_moved(history_file):
    clip = Path(clip_file("data/clips"))
    store(Path("data", history_file), [event("dog", at(1), clip=str(clip))])
    shutil.copytree("data", "copy")
    for folder in ("copy", "moved"):
        if folder == "moved":
            Path("data").rename("moved")
        with History(Path(folder, history_file)) as history:
            [found] = history.events(Filter())
        assert found.clip == str(Path(folder, "clips", clip.name).absolute())


@given(st.lists(st.tuples(*[st.integers(0, 20)] * 2, st.sampled_from(["listening", "lost"]))))
def test_a_moment_is_in_a_gap_exactly_when_no_listener_heard_it(drawn):
    spans = sorted(StateSpan(a * 1000, b * 1000, state) for a, b, state in drawn)
    found = list(unheard(spans, StateSpan(3000, 18_000, "not running")))
    for moment in range(500, 20_000, 1000):
        states = {one.state for one in spans if one.began < moment < one.ended}
        missed = 3000 < moment < 18_000 and "listening" not in states
        expected = ["lost" if states else "not running"] * missed
        assert [one.state for one in found if one.began < moment < one.ended] == expected
