"""The standard alarms, known by their cadence."""

import numpy as np
import pytest
import soxr

from mclnn.stream import classify
from tests.rigs import devices
from tests.rigs.devices import (
    beeps,
    in_a_room,
    placed,
    scores_of,
    sure_of_everything,
    t3,
    t4,
    through_a_camera,
)
from tests.rigs.sounds import RATE

ALARMS = ["smoke_alarm", "co_alarm", "low_battery"]


@pytest.fixture(scope="module")
def stand_in():
    return sure_of_everything(["doorbell", "smoke_alarm", "glass_breaking"])


def matched(model, samples):
    """When each label first scores 1, in seconds. The stand-in's own scores are lower."""
    scores = scores_of(model, samples)
    return {one: np.argmax(scores[one] == 1) / 10 for one in ALARMS if scores[one].max() == 1}


def chirps(*times, hz=3_200):
    return placed(*((time, devices.tone(hz, 0.04)) for time in times))


@pytest.mark.parametrize(("hz", "tempo"), [(2_700, 0.91), (3_900, 1.09), (480, 1.09), (560, 0.91)])
@pytest.mark.parametrize(("cadence", "label"), [(t3, "smoke_alarm"), (t4, "co_alarm")])
def test_a_cadence_is_known_within_8_s_through_talk(stand_in, cadence, label, hz, tempo):
    alarm = placed((0, cadence(hz, 2, tempo)), (0, devices.voice(9)))
    times = matched(stand_in, in_a_room(alarm, seed=hz))
    assert list(times) == [label]
    assert times[label] < 2 + 7.6


@pytest.mark.parametrize(
    ("on", "count", "pause", "label"), [(0.5, 3, 1.5, "smoke_alarm"), (0.1, 4, 5, "co_alarm")]
)
def test_a_low_alarm_is_known_through_a_door_that_stops_its_harmonics(
    stand_in, on, count, pause, label
):
    alarm = soxr.resample(
        soxr.resample(beeps(520, on, on, count, pause, 2), RATE, 2_000), 2_000, RATE
    )
    assert list(matched(stand_in, in_a_room(alarm, peak=0.01))) == [label]


def test_a_co_alarm_that_sounds_once_a_minute_is_known(stand_in):
    assert list(matched(stand_in, in_a_room(t4(groups=2, pause=60)))) == ["co_alarm"]


def test_a_low_battery_is_known_at_its_third_chirp_also_if_one_is_missed(stand_in):
    assert matched(stand_in, in_a_room(chirps(0, 31, 62))) == {
        "low_battery": pytest.approx(65.2, abs=0.3)
    }
    assert list(matched(stand_in, in_a_room(chirps(0, 29, 87)))) == ["low_battery"]


LOOK_ALIKES = {
    "a microwave": lambda: beeps(3_000, 0.5, 0.5, 5),
    "three beeps, once": lambda: t3(groups=1),
    "an alarm clock": lambda: beeps(4_000, 0.06, 0.06, 4, 0.55, 10),
    "a timer with no long pause": lambda: beeps(3_000, 0.1, 0.1, 4, 0.7, 8),
    "a reversing lorry": lambda: beeps(1_300, 0.5, 0.5, 12),
    "three quick beeps at a time": lambda: beeps(3_000, 0.1, 0.1, 3, 5, 3),
    "chirps at no fixed period": lambda: chirps(0, 30, 68),
    "chirps of unlike pitches": lambda: placed((0, chirps(0, 60)), (0, chirps(30, hz=4_200))),
    "a chirp every few seconds": lambda: chirps(*range(0, 70, 5)),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_other_beeps_are_no_cadence(stand_in, name):
    assert matched(stand_in, in_a_room(LOOK_ALIKES[name]())) == {}


def test_at_8_khz_a_cadence_is_known_and_noise_in_its_rhythm_is_not(stand_in):
    alarm = t3(3_300, groups=2)
    noise = np.abs(alarm) * np.random.default_rng(0).normal(size=len(alarm))
    assert list(matched(stand_in, through_a_camera(in_a_room(alarm)))) == ["smoke_alarm"]
    assert matched(stand_in, through_a_camera(in_a_room(noise))) == {}


def test_look_alike_labels_give_way_while_a_cadence_sounds(stand_in):
    scores = scores_of(stand_in, in_a_room(t3(520)))
    assert scores["doorbell"][30:].max() == 0
    scores = scores_of(stand_in, in_a_room(t4()))
    assert scores["smoke_alarm"][33:70].max() == 0
    assert scores["glass_breaking"].min() > 0.8


@pytest.mark.parametrize(("on", "off"), [(10, 0), (0.1, 0.1), (0.25, 0.25), (1, 2)])
def test_the_network_still_names_an_alarm_that_keeps_to_no_standard(stand_in, on, off):
    alarm = beeps(3_100, on, off, round(10 / (on + off)))
    # The stand-in is sure from its first moment, so only holding back shows here, and no wait.
    assert scores_of(stand_in, in_a_room(alarm))["smoke_alarm"].min() > 0.8


@pytest.mark.parametrize(
    ("alarm", "label"), [(t3(520, 8), "smoke_alarm"), (t4(groups=6), "co_alarm")]
)
def test_an_alarm_is_one_event_of_the_default_model_also_under_shouting(model, alarm, label):
    heard = in_a_room(placed((0, alarm), (12, 30 * devices.voice(8))), peak=0.5)
    events = [
        one for one in classify(heard, rate=RATE).events if one.label in (*ALARMS, "doorbell")
    ]
    assert [(one.type, one.label) for one in events] == [("start", label), ("end", label)]
    assert events[1].time == pytest.approx(2 + len(alarm) / RATE, abs=2)
