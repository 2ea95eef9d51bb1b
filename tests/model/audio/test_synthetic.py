import numpy as np
import pytest

from mclnn.model.audio import synthetic

RATE = 16_000


def made(name, seed):
    return synthetic.SOUNDS[name](np.random.default_rng(seed), 3 * RATE, RATE)


@pytest.mark.parametrize("name", synthetic.SOUNDS)
def test_each_seed_gives_its_own_finite_sound_and_always_the_same(name):
    clips = [made(name, seed) for seed in range(6)]
    assert all(len(clip) == 3 * RATE and np.isfinite(clip).all() and clip.any() for clip in clips)
    assert len({clip.tobytes() for clip in clips}) == len(clips)
    np.testing.assert_array_equal(made(name, 0), clips[0])


def test_most_smoke_alarms_sound_near_3_khz_and_some_alarm_clocks_do_too():
    def share_near_3_khz(name):
        peaks_hz = [np.abs(np.fft.rfft(made(name, seed))).argmax() / 3 for seed in range(30)]
        return np.mean([2_600 < hz < 3_800 for hz in peaks_hz])

    assert share_near_3_khz("smoke_alarm") > 0.5
    assert 0 < share_near_3_khz("clock_alarm") < 0.5  # so that pitch alone does not make an alarm
