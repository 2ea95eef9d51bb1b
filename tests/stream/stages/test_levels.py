from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from mclnn.stream.stages.levels import LevelMeter

RATE = 16_000
NOON = datetime(2020, 5, 2, 12, tzinfo=UTC)
# IEC 61672-1, Table 3: the A weighting in dB, for each third of an octave from 10 Hz to 6.3 kHz.
TABLE = [
    *(-70.4, -63.4, -56.7, -50.5, -44.7, -39.4, -34.6, -30.2, -26.2, -22.5),
    *(-19.1, -16.1, -13.4, -10.9, -8.6, -6.6, -4.8, -3.2, -1.9, -0.8),
    *(0.0, 0.6, 1.0, 1.2, 1.3, 1.2, 1.0, 0.5, -0.1),
]


def tone(hz, seconds, db=0.0):
    time = np.arange(round(seconds * RATE)) / RATE
    return (np.sqrt(2) * 10 ** (db / 20) * np.sin(2 * np.pi * hz * time)).astype(np.float32)


def measure(samples, origin=NOON, block=8_000):
    meter, minutes = LevelMeter("yard", RATE), []
    for first in range(0, len(samples), block):
        minutes += meter.push(samples[first : first + block], origin, first / RATE)
    return minutes + meter.close()


def test_the_weighting_follows_the_standard_s_table():
    fade = np.sin(np.pi * np.arange(4 * RATE) / (4 * RATE)).astype(np.float32) * np.sqrt(2)
    measured = [measure(tone(10 ** (1 + band / 10), 4) * fade)[0].leq_db for band in range(29)]
    assert measured == pytest.approx(TABLE, abs=0.15)


# Table 4 of the standard: how far a 4 kHz burst's fast maximum lies below the steady tone's level.
@pytest.mark.parametrize(("seconds", "below"), [(1, 0), (0.2, 1.0), (0.05, 4.8), (0.002, 18.0)])
def test_the_maximum_of_a_burst_is_that_of_the_standard_s_fast_reading(seconds, below):
    [minute] = measure(np.pad(tone(4000, seconds, -20), RATE))
    assert minute.max_db == pytest.approx(-20 + 1.0 - below, abs=0.3)


def test_l90_is_the_quiet_between_sounds_and_leq_their_mean_power():
    [minute] = measure(np.concatenate([tone(1000, 3, -60), tone(1000, 3, -20)]))
    assert (minute.leq_db, minute.max_db, minute.l90_db) == pytest.approx((-23, -20, -60), abs=0.1)


def test_minutes_are_the_clock_s_in_any_chunking():
    samples = np.concatenate([tone(1000, 2.5, -30), tone(1000, 60, -20), tone(1000, 1, -10)])
    origin = NOON - timedelta(seconds=2.5)
    minutes = measure(samples, origin)
    assert [(one.began, one.seconds, one.leq_db) for one in minutes] == [
        (origin, 2.5, -30),
        (NOON, 60, -20),
        (NOON + timedelta(minutes=1), 1, -10),
    ]
    assert minutes == measure(samples, origin, 1_601) == measure(samples, origin, len(samples))


def test_silence_and_no_audio_are_measured_without_a_fault():
    assert [one.leq_db for one in measure(np.zeros(RATE, np.float32))] == [-120]
    assert measure(np.zeros(0, np.float32)) == measure(np.zeros(5, np.float32)) == []
