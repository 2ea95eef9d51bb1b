"""The shipped model holds a floor of quality, so that a bad file cannot land unseen.

The floors lie well below what `python -m benchmarks.hearing` measures.
"""

from pathlib import Path

import numpy as np
import pytest

from mclnn.export.modelfile import model_path
from mclnn.model.audio.decoder import read_audio
from mclnn.model.data.datasets import read_dataset
from mclnn.stream import classify
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching, started
from tests.rigs.cost import multiply_adds
from tests.rigs.sounds import RATE

ADDED_LABELS = {"smoke_alarm", "doorbell", "scream", "dishes", "door_slam", "running_water"}
CADENCE_LABELS = ["co_alarm", "low_battery"]
TIME = np.arange(60 * RATE) / RATE


def announced(samples):
    return {event.label for event in classify(samples.astype(np.float32), rate=RATE).events}


def test_it_keeps_the_released_labels_and_stays_within_its_limits(model):
    description = model.description
    esc50 = {clip.label for clip in read_dataset(needs.shared("data/ESC-50"))}
    assert {*esc50, *ADDED_LABELS, "gun_shot", "speech", "music"} <= set(description.labels)
    assert len(description.alert_labels) == 9 + len(CADENCE_LABELS)
    assert model_path("default").stat().st_size <= 6e6
    assert multiply_adds(model) / description.stride_seconds <= 45e6


def test_it_names_most_real_clips_that_it_never_met():
    fold = [clip for clip in read_dataset(needs.shared("data/ESC-50")) if clip.fold == "5"]
    labels = {str(clip.path): clip.label for clip in fold[::3]}
    summaries = matching(listen(*labels), type="summary")
    assert np.mean([labels[line["source"]] == line["label"] for line in summaries]) > 0.7


MISSES_DOORBELLS = pytest.mark.xfail(strict=True, reason="it misses most untaught doorbells")


@pytest.mark.parametrize(
    "label", ["smoke_alarm", pytest.param("doorbell", marks=MISSES_DOORBELLS), "scream"]
)
def test_it_hears_most_real_alerts_through_speech(label):
    home = needs.shared("data/home/test")
    talk = read_audio(home / "speech/libri-1993.ogg", RATE)
    paths = sorted((home / label).iterdir())[:14]
    heard = [label in announced(sounds.over(talk, read_audio(path, RATE))) for path in paths]
    assert np.mean(heard) >= 0.5


def test_a_crackling_microphone_raises_no_alert(model):
    pops = sounds.hiss(60, 0.035, seed=1) * (TIME % 1 < 0.02)
    assert not announced(pops + sounds.hiss(60, 0.002)) & set(model.description.alert_labels)


def test_wind_on_the_microphone_is_no_thunderstorm():
    hz = np.fft.rfftfreq(len(TIME), 1 / RATE)
    rumble = np.fft.irfft(np.fft.rfft(sounds.hiss(60, 1)) / (10 + hz) / (1 + (hz / 150) ** 2))
    gusts = rumble * (1.05 + np.sin(0.8 * TIME)) * (1.5 + np.sin(1.9 * TIME))
    assert announced(0.4 * gusts / np.abs(gusts).max() + sounds.hiss(60)) <= {"wind"}


def test_mains_hum_raises_nothing():
    hum = sum(np.sin(2 * np.pi * 50 * k * TIME) / k for k in range(1, 20))
    assert started(listen(sounds.save(Path("hum.wav"), 0.02 * hum + sounds.hiss(60)))) == []


def test_the_shipped_checkpoint_is_the_same_model(model):
    needs.module("torch")
    from mclnn.export.verify import TOLERANCE, verify
    from mclnn.model.training.checkpoint import SHIPPED, Checkpoint

    checkpoint = Checkpoint.load(SHIPPED)
    assert [*checkpoint.labels, *CADENCE_LABELS] == model.description.labels
    assert verify(model, checkpoint.network) <= TOLERANCE
