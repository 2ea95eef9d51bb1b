import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.model.audio.conditioning import Conditioner, as_float
from mclnn.model.audio.frontend import FrontEnd, decibels, mel_frames, mel_power
from mclnn.model.audio.synthetic import trial_signal
from tests.rigs import needs


@pytest.mark.parametrize(
    "front_end",
    [FrontEnd(), FrontEnd(rate=22_050, window_samples=1024, hop_samples=512, mels=60, low_hz=0)],
)
def test_the_mel_is_librosas(front_end):
    needs.module("librosa")
    import librosa

    samples, size = trial_signal(0, 30_000, front_end.rate), front_end.window_samples
    expected = librosa.feature.melspectrogram(
        y=samples,
        sr=front_end.rate,
        n_fft=size,
        hop_length=front_end.hop_samples,
        n_mels=front_end.mels,
        fmin=front_end.low_hz,
        center=False,
        norm=None,
    ).T * (2 / (size * size * 3 / 8))
    np.testing.assert_allclose(mel_frames(samples, front_end), expected, rtol=2e-3, atol=1e-13)


def test_the_bands_sum_to_the_level_in_dbfs():
    sine = np.sin(2 * np.pi * 1000 * np.arange(16_000) / 16_000) + 0.5
    assert decibels(mel_power(sine, FrontEnd())[5].sum()) == pytest.approx(-3.01, abs=0.02)


def conditioned(samples, rate, cuts=()):
    conditioner = Conditioner(rate, samples.shape[1], 16_000)
    parts = [conditioner.push(part) for part in np.split(samples, sorted(cuts))]
    return np.concatenate([*parts, conditioner.finish()])


def two_voices(rate):
    """The second channel takes over halfway."""
    samples = np.random.default_rng(0).normal(0.1, 0.01, (rate // 2, 2)).astype(np.float32)
    samples[rate // 4 :, 1] *= 9
    return samples


@given(st.sampled_from([8_000, 16_000, 44_100]), st.lists(st.integers(0, 22_050), max_size=30))
def test_any_chunking_gives_the_same_samples(rate, cuts):
    whole = conditioned(two_voices(rate), rate)
    assert len(whole) == 8_000
    np.testing.assert_allclose(conditioned(two_voices(rate), rate, cuts), whole, atol=1e-6)


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
def test_no_sample_depends_on_more_than_the_stated_lookahead(rate):
    samples, changed = two_voices(rate), two_voices(rate)
    changed[int(0.2 * rate) :, 1] = np.random.default_rng(1).normal(0, 1, int(0.3 * rate))
    safe = int((0.2 - Conditioner(rate, 2, 16_000).lookahead_seconds) * 16_000)
    before, after = conditioned(samples, rate), conditioned(changed, rate)
    np.testing.assert_allclose(after[:safe], before[:safe], atol=2e-6)


def test_a_change_of_channel_makes_no_click():
    samples = np.tile(np.float32([0.5, -0.5]), (16_000, 1))
    samples[8_000:, 1] += np.random.default_rng(0).normal(0, 1e-3, 8_000)
    mono = conditioned(samples, 16_000)
    assert 5e-4 < np.abs(np.diff(mono)).max() < 1e-2


@pytest.mark.parametrize(
    "block", [np.uint8([0, 128, 192]), np.int16([-32768, 0, 16384]), np.float64([-1, np.nan, 0.5])]
)
def test_every_sample_format_has_the_same_full_scale(block):
    assert as_float(block).tolist() == [[-1], [0], [0.5]]


def dead_channels(length, rate):
    random, time = np.random.default_rng(3), np.arange(length) / rate
    white = random.normal(0, 1, length)
    return {
        "faint hiss": 1e-3 * white,
        "loud hiss": 0.1 * white,
        "hiss that begins late": 0.01 * white * (time > 0.3),
        "rumble": np.convolve(white, np.ones(200), "same") * 3e-3,
        "hum": 0.3 * np.sin(2 * np.pi * 60 * time),
        "buzz": 0.05 * np.sign(np.sin(2 * np.pi * 50 * time)),
        "a whine": 0.1 * np.sin(2 * np.pi * 3_000 * time),
        "clicks": 0.1 * (np.arange(length) % rate == 100),
        "a stuck value": np.full(length, 0.9),
    }


@pytest.mark.parametrize("dead", dead_channels(300, 48_000))
@pytest.mark.parametrize("side", [1, -1])
def test_the_channel_with_the_sound_is_followed_whatever_the_other_carries(dead, side):
    rate = 48_000
    time = np.arange(8 * rate) / rate
    barks = 0.02 * np.sin(2 * np.pi * 400 * time) * (time > 5) * (time % 0.5 < 0.2)
    live = barks + np.random.default_rng(0).normal(0, 1e-3, len(time))
    both = np.stack([live, dead_channels(len(time), rate)[dead]][::side], axis=1)
    heard, alone = (conditioned(as_float(samples), rate) for samples in (both, live))
    after_onset = slice(round(5.05 * 16_000), None)
    np.testing.assert_allclose(np.diff(heard[after_onset]), np.diff(alone[after_onset]), atol=1e-4)


@pytest.mark.parametrize("rise_db_a_second", [0, 2])
def test_a_steady_or_slowly_swelling_sound_is_followed(rise_db_a_second):
    noise = np.random.default_rng(0).normal(0, 1e-3, (20 * 16_000, 2))
    seconds_left = np.arange(len(noise))[::-1] / 16_000
    noise[:, 1] *= 30 * 10 ** (-rise_db_a_second * seconds_left / 20)
    assert conditioned(as_float(noise), 16_000)[-5 * 16_000 :].std() > 0.01
