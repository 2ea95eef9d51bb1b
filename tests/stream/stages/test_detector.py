"""The event rule, on made-up votes and levels at 10 decisions a second."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.stages.detector import Detector
from mclnn.stream.stages.rules import rules_for

QUIET = (5, -70, {})


@pytest.fixture(scope="module")
def detect(model):
    def run(*stretches, rumbles=False, **rules):
        """Each stretch is its seconds, its level and its votes."""
        description, votes, levels = model.description, [], []
        for seconds, level_db, high in stretches:
            votes += [[high.get(label, 0) for label in description.labels]] * round(10 * seconds)
            levels += [level_db] * round(10 * seconds)
        rules = {"threshold": 0.4} | rules
        settled = rules_for(Settings(rules=rules), SourceSettings(input="-"), description)
        detector = Detector(description, settled)
        changes = detector.push(0, np.float32(votes), levels, [rumbles] * len(levels))
        return changes + detector.close(len(levels) / 10)

    return run


def labels(changes):
    return [change.label for change in changes if change.type == "start"]


def test_a_brief_sound_is_announced_and_timed_by_its_level_though_its_score_lingers(detect):
    start, end = detect(QUIET, (0.1, -20, {}), (3, -70, {"gun_shot": 0.8}), QUIET)
    assert (start.label, start.time, end.time) == ("gun_shot", pytest.approx(5), pytest.approx(5.1))


def test_a_sure_sound_is_announced_before_a_doubtful_one_and_haste_waits_for_neither(detect):
    def decided(score, **rules):
        return detect(QUIET, (3, -20, {"dog": score}), **rules)[0].decided

    assert decided(0.5, confirm_seconds=0) == pytest.approx(5.1)
    assert 5.1 < decided(0.99) < decided(0.6) < decided(0.5)


@pytest.mark.parametrize(("pause", "events"), [(2, 1), (4, 2)])
def test_only_a_pause_longer_than_the_hold_ends_an_event(detect, pause, events):
    cry = (20, -20, {"crying_baby": 0.9})
    assert labels(detect(QUIET, cry, (pause, -70, {}), cry)) == ["crying_baby"] * events


def test_two_sounds_can_be_on_at_once_but_a_weak_runner_up_is_not_announced(detect):
    assert labels(detect(QUIET, (5, -20, {"dog": 0.95, "cat": 0.8}))) == ["dog", "cat"]
    assert labels(detect(QUIET, (5, -20, {"dog": 0.95, "cat": 0.6}))) == ["dog"]


def test_a_sound_is_not_announced_under_a_wrong_name_while_its_true_one_rises(detect):
    crow = (1, -20, {"dog": 0.6, "rooster": 0.35}), (2, -20, {"dog": 0.3, "rooster": 0.9})
    assert labels(detect(QUIET, (1, -20, {"dog": 0.6}))) == ["dog"]
    assert labels(detect(QUIET, *crow)) == ["rooster"]


@pytest.mark.parametrize(
    "before", [(30, -20, {}), (10, -40, {"speech": 0.95})], ids=["steady", "after speech"]
)
def test_in_doubt_a_sound_needs_a_higher_score(detect, before):
    assert "cat" in labels(detect(QUIET, (1.5, -20, {"cat": 0.6})))
    assert "cat" not in labels(detect(before, (1.5, -20, {"cat": 0.6})))
    assert "cat" in labels(detect(before, (1.5, -20, {"cat": 0.97})))


def test_talk_casts_no_doubt_on_an_alert(detect):
    talking = {"speech": 0.95}
    assert "dog" in labels(detect((10, -40, talking), (1.5, -20, talking | {"dog": 0.6})))


def test_nothing_below_the_minimum_level_and_no_background_is_announced(detect):
    faint = (5, -100, {}), (5, -81, {"dog": 1})
    assert detect(*faint, (5, -20, {"background": 1})) == []
    assert labels(detect(*faint, min_level_db=-90)) == ["dog"]


def test_a_camera_with_low_gain_hears_as_soon_as_a_loud_microphone(detect):
    [loud, _], [faint, _] = (
        detect((5, level_db - 20, {}), (3, level_db, {"dog": 0.5})) for level_db in (-20, -78)
    )
    assert loud.decided == faint.decided


STRETCH = st.tuples(
    st.sampled_from([0.1, 0.5, 4]),
    st.integers(-120, 0),
    st.dictionaries(st.sampled_from(["dog", "rain", "speech"]), st.sampled_from([0.3, 0.7, 1])),
)


@given(stretches=st.lists(STRETCH, min_size=3, max_size=20))
def test_every_start_has_one_later_end(detect, stretches):
    changes = detect(*stretches)
    for label in set(labels(changes)):
        own = [change for change in changes if change.label == label]
        assert [change.type for change in own] == ["start", "end"] * (len(own) // 2)
        for start, end in zip(own[::2], own[1::2], strict=True):
            assert start.time <= end.time <= end.decided
            assert start.time < start.decided <= end.decided


ROOM = (10, -60, {"background": 1})


@pytest.mark.parametrize(("seconds", "votes"), [(0.1, {"background": 1}), (90, {"engine": 0.2})])
def test_a_loud_sound_that_no_label_claims_is_unknown_with_its_level_and_length(
    detect, seconds, votes
):
    start, end = detect(ROOM, (seconds, -35, votes), ROOM)
    assert (start.label, start.level_db) == ("unknown_sound", -35)
    assert (start.time, end.time) == (pytest.approx(10), pytest.approx(10 + seconds))


@pytest.mark.parametrize(
    "stretches",
    [
        [(2, -35, {"dog": 0.9})],
        [(0.1, -35, {"speech": 0.5})],
        [(60, -35, {"background": 1})],
        [(1, -60 + second, {}) for second in range(40)],
    ],
    ids=["a label that is ignored", "one word", "a new room tone", "a slow change"],
)
def test_these_are_no_unknown_sound(detect, stretches):
    assert "unknown_sound" not in labels(detect(ROOM, *stretches, ROOM, ignore=["dog"]))


def test_a_label_that_comes_late_takes_over_from_unknown_sound(detect):
    changes = detect(ROOM, (6, -35, {}), (6, -35, {"vacuum_cleaner": 0.95}), ROOM)
    assert labels(changes) == ["unknown_sound", "vacuum_cleaner"]
    assert next(one.time for one in changes if one.type == "end") < 17


def test_a_general_hold_does_not_break_up_a_co_alarm_whose_groups_lie_far_apart(detect):
    groups = [(1, -20, {"co_alarm": 1}), (59, -70, {})] * 3
    assert labels(detect(QUIET, *groups, hold_seconds=3)) == ["co_alarm"]


@pytest.mark.parametrize(
    ("seconds", "background", "rumbles", "unknown"),
    [(1.5, 1, True, False), (1.5, 1, False, True), (1.5, 0, True, True), (0.2, 1, True, True)],
    ids=["a gust", "a drawer", "bass through a wall", "a thump"],
)
def test_of_loud_sounds_only_a_gust_leaves_no_event(detect, seconds, background, rumbles, unknown):
    after = (5, -60, {"background": background})
    changes = detect(ROOM, (seconds, -35, {"background": background}), after, rumbles=rumbles)
    assert labels(changes) == ["unknown_sound"] * unknown
