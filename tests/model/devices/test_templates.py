"""A template from one take: what it is made from, and what it matches."""

import numpy as np
import pytest
from pydantic import ValidationError

from mclnn.model.devices import Template, matches, stricter, template_of
from tests.rigs import devices, sounds
from tests.rigs.devices import in_a_room, placed, through_a_camera
from tests.rigs.sounds import RATE

CHIME = devices.chime()
MELODY = [0, 4, 7, 12, 7, 4]


@pytest.fixture(scope="module")
def chime():
    return template_of(in_a_room(CHIME))


def test_a_template_says_where_the_sound_was_and_at_which_pitches(chime):
    assert chime.onset_seconds == pytest.approx(2, abs=0.06)
    assert sorted(chime.pitches_hz[:2]) == pytest.approx([528, 660], abs=2)
    assert not chime.weak
    assert Template.model_validate_json(chime.model_dump_json()) == chime


PLAYS = {
    "in another room": lambda: in_a_room(CHIME, 1),
    "faintly": lambda: in_a_room(CHIME, 2, peak=0.004),
    "through talk": lambda: in_a_room(placed((0, devices.voice(4)), (1, CHIME)), 3),
    "out of tune": lambda: in_a_room(devices.chime(660 * 1.008), 4),
    "with the button held longer": lambda: in_a_room(devices.chime(gap=0.9), 5),
    "at 8 kHz": lambda: through_a_camera(in_a_room(CHIME, 6)),
}


@pytest.mark.parametrize("how", PLAYS)
def test_a_chime_is_known(chime, how):
    assert matches(chime, PLAYS[how]())


def test_talk_and_a_chime_a_semitone_away_do_not_match(chime):
    assert not matches(chime, in_a_room(devices.voice(8)))
    assert not matches(chime, in_a_room(devices.chime(660 * 2 ** (1 / 12))))


def test_a_high_bell_is_known_at_8_khz_by_its_lower_pitches():
    bell = devices.tone(1_300, 2, ((1, 0.3), (2.1, 0.3), (3.3, 1), (4.4, 1), (5.2, 1)), decay=2)
    assert matches(template_of(in_a_room(bell)), through_a_camera(in_a_room(bell, 1)))


def test_a_tune_is_not_its_own_notes_in_another_order():
    template = template_of(in_a_room(devices.tune(MELODY)))
    assert matches(template, in_a_room(devices.tune(MELODY), 1))
    assert not matches(template, in_a_room(devices.tune([0, 7, 4, 12, 4, 7]), 1))


@pytest.mark.parametrize("taught_seconds", [0.4, 2.5])
def test_a_buzzer_is_known_however_long_it_is_held(taught_seconds):
    template = template_of(in_a_room(devices.buzzer(taught_seconds)))
    assert all(matches(template, in_a_room(devices.buzzer(held), 1)) for held in (0.3, 1, 5))
    assert not matches(template, in_a_room(devices.buzzer(1, hz=100), 1))


def test_a_lone_chirp_is_weak_and_is_not_a_keypads_beep():
    chirp = devices.tone(3_100, 0.05)
    template = template_of(in_a_room(chirp))
    assert template.weak
    assert matches(template, in_a_room(chirp, 1))
    assert not matches(template, in_a_room(devices.beeps(2_900, 0.08, 0.4, 4), 1))
    assert not matches(template, in_a_room(devices.tone(3_100, 2), 1))


def test_a_louder_voice_before_the_device_is_skipped():
    template = template_of(in_a_room(placed((0, 2 * devices.voice(1.5)), (1.7, CHIME))))
    assert template.onset_seconds == pytest.approx(3.7, abs=0.11)
    assert matches(template, in_a_room(CHIME, 1))


def test_a_take_that_is_all_buzz_works():
    template = template_of(0.05 * devices.buzzer(3)[RATE:-RATE])
    assert matches(template, in_a_room(devices.buzzer(1), 1))


def test_a_voice_noise_and_silence_are_no_devices():
    hum = sounds.hiss(6) + 0.0003 * devices.tone(300, 6)
    for take in (in_a_room(devices.voice(2)), in_a_room(sounds.hiss(1)), hum):
        assert template_of(take) is None
    for length in (0, 1, 500, RATE):
        assert template_of(np.zeros(length, np.float32), force=True) is None
    assert template_of(in_a_room(devices.voice(2)), force=True) is not None


def test_a_stricter_template_drops_a_false_alarm_but_not_the_device():
    template = template_of(in_a_room(devices.tune(MELODY)))
    similar = in_a_room(devices.tune([0, 4, 7, 2, 5, 9]), 1)
    assert matches(template, similar)
    cured = stricter(template, similar)
    assert not matches(cured, similar)
    assert matches(cured, in_a_room(devices.tune(MELODY), 2))
    assert stricter(template, in_a_room(devices.tune(MELODY))) is None


def test_a_stored_template_that_contradicts_itself_is_refused(chime):
    with pytest.raises(ValidationError, match="one weight for each pitch"):
        Template.model_validate(chime.model_dump() | {"pitches_hz": [440]})
