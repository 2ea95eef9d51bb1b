from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rigs import needs, sounds

for module in ("librosa", "rapidfuzz"):
    needs.module(module)

import librosa
from rapidfuzz.distance import Levenshtein
from scipy import signal, stats

from mclnn.model.analytical import feature as features
from mclnn.model.analytical.feature import Step, parse_feature, text_of, well_typed
from mclnn.model.analytical.operators import OPERATORS
from mclnn.model.analytical.space import crossed, neighbours, random_feature

RATE = sounds.RATE
X = features.levelled((sounds.doorbell(0)[:RATE] + sounds.hiss(1, 0.01))[None])
FEATURES = st.integers().map(lambda seed: random_feature(Random(seed)))
STEPS = [Step(name, choice) for name, one in OPERATORS.items() for choice in one.choices]
FRAMING = {"hop_length": 256, "center": False}


def ours(*steps):
    return features.values_of([tuple(Step(name, tuple(rest)) for name, *rest in steps)], X)[0]


def close(actual, expected, share=1e-3):
    np.testing.assert_allclose(actual, expected, atol=share * np.abs(expected).max())


def test_spectral_operators_agree_with_librosa():
    magnitudes = np.abs(librosa.stft(X[0], n_fft=512, **FRAMING)) / 512
    given, split = {"S": magnitudes, "sr": RATE}, ("Split", 512, 50)
    mel = librosa.filters.mel(sr=RATE, n_fft=512, n_mels=40, fmin=50, norm=None) @ magnitudes**2
    expected = {
        ("Abs",): magnitudes,
        ("Mel", 40): mel * 16 / 3,
        ("Mfcc",): librosa.feature.mfcc(S=10 * np.log10(mel * 16 / 3 + 1e-8), n_mfcc=13),
        ("Centroid",): librosa.feature.spectral_centroid(**given),
        ("Bandwidth",): librosa.feature.spectral_bandwidth(**given),
        ("Rolloff", 85): librosa.feature.spectral_rolloff(**given),
        ("Flatness",): librosa.feature.spectral_flatness(S=magnitudes, amin=1e-12),
        ("Flux",): librosa.onset.onset_strength(**given, center=False)[None],
    }
    close(ours(split, ("Fft",)), expected.pop(("Abs",)).T)
    for step, values in expected.items():
        close(ours(split, ("Fft",), step), values.T)
    assert ours(("Fft",), ("Chroma",)).argmax() == librosa.hz_to_midi(880) % 12
    assert ours(("Fft",), ("PeakFrequency",)) == pytest.approx(880, rel=0.01)


def test_operators_on_waves_agree_with_librosa_and_scipy():
    x, split = X[0], ("Split", 512, 50)
    frames = librosa.util.frame(x, frame_length=512, hop_length=256).T
    crossings = librosa.feature.zero_crossing_rate(x, frame_length=512, **FRAMING)
    close(ours(split), frames)
    close(ours(split, ("Rms",)), librosa.feature.rms(y=x, frame_length=512, **FRAMING).T)
    close(ours(split, ("ZeroCrossings",)), crossings.T)
    close(
        ours(("Envelope", 25)),
        librosa.feature.rms(y=x, frame_length=640, hop_length=640, center=False)[0],
    )
    close(ours(("Autocorrelation",)), librosa.autocorrelate(x) / RATE)
    close(ours(("Preemphasis",)), librosa.effects.preemphasis(x, zi=[0]))
    close(ours(("Hilbert",)), np.abs(signal.hilbert(x)))
    close(ours(("LowPass", 500)), signal.lfilter(*signal.butter(2, 500, fs=RATE), x))
    close(ours(("Skewness",)), [stats.skew(x)], 0.01)
    close(ours(("Kurtosis",)), [stats.kurtosis(x)], 0.01)
    close(ours(("Iqr",)), [stats.iqr(x)])
    close(ours(("Trend",)), [stats.linregress(np.arange(RATE), x).slope])


def test_the_papers_example_is_a_variance_over_frames():
    feature = parse_feature("Variance(MFCC(Split(x,100, 0)))")
    assert text_of(feature) == "Variance(Mfcc(Split(x, 100, 0)))"
    close(features.values_of([feature], X)[0], ours(("Split", 100, 0), ("Mfcc",)).var(0))


def test_every_operator_runs_and_gives_what_its_type_says():
    random, used = Random(0), set()
    batch = np.concatenate([X, features.levelled(sounds.hiss(1)[None]), 0 * X])
    for draw in range(5_000):
        feature = random_feature(random)
        names = {step.name for step in feature}
        if draw > 600 and names <= used:  # from here on, only the rare operators
            continue
        values = features.values_of([feature], batch)
        assert values.ndim == 2
        assert values.shape[1] == 1 or features.type_of(feature).kind != "number"
        assert (values >= 0).all() or features.type_of(feature).kind != "bands"
        used |= names
    assert used == set(OPERATORS)
    assert len(used) >= 40


@given(FEATURES)
def test_a_feature_parses_from_its_own_text(feature):
    assert parse_feature(text_of(feature)) == feature


@given(FEATURES, FEATURES)
def test_neighbours_are_all_the_well_typed_features_one_edit_away(feature, other):
    edits = {
        (*feature[:place], *new, *feature[place + cut :])
        for place in range(len(feature) + 1)
        for cut in (0, 1)
        for new in [(), *((step,) for step in STEPS)]
    }
    found = neighbours(feature)
    assert sorted(found) == sorted(filter(well_typed, edits - {feature}))
    assert {Levenshtein.distance(feature, one) for one in found} == {1}
    assert well_typed(crossed(feature, other, Random(0)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("print('x')", "must look like"),
        ("Mean(x", "must look like"),
        ("Mean(x) + 1", "must look like"),
        ("Maen(x)", "did you mean 'Mean'"),
        ("Mean(Split(x, 3, 0))", r"Split is one of Split\(x, 100, 0\)"),
        ("Centroid(x)", "Centroid cannot take a wave"),
        ("Fft(x)", "cannot end as a spectrum"),
        ("Abs(" * 11 + "x" + ")" * 11, "at most 10"),
    ],
)
def test_the_parser_names_what_is_wrong(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_feature(text)
