from pathlib import Path

import numpy as np
import pytest

from mclnn.export.modelfile import load_model
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, refused, run, started

needs.module("torch")

QUICK = """
base = "fine-tune"
[data]
synthetic_noises = 20
restless_noises = 5
collections = [{ variants = 2 }]
[training]
epochs = 1
final_epochs = 0
batches_per_epoch = 60
batch_size = 16
"""


def warble(hz, seed):
    """A sound like none that the default model knows."""
    time = np.arange(2 * sounds.RATE) / sounds.RATE
    hz = hz * np.random.default_rng(seed).uniform(0.95, 1.05) * (1 + (time * 7 % 1))
    return (0.2 * np.sin(2 * np.pi * np.cumsum(hz) / sounds.RATE)).astype(np.float32)


def heard(samples, model):
    return started(listen(sounds.save(Path("new.wav"), samples), "--model", model))


def train(label, hz, start, run_folder):
    for take in range(5):
        sounds.save(Path(f"{run_folder}-data/{label}/{take}.wav"), warble(hz, take))
    Path("quick.toml").write_text(QUICK)
    run("train", f"{run_folder}-data", "--from", start, "--preset", "quick.toml", "-o", run_folder)
    run("export", f"{run_folder}/best.pt", "-o", f"{run_folder}.onnx")
    return f"{run_folder}.onnx"


def test_a_model_gains_labels_keeps_its_own_and_can_be_tuned_and_taught_again(model):
    first = train("pump", 200, "default", "first")
    second = train("robot", 2500, "first/best.pt", "second")
    labels = set(model.description.labels)
    assert set(load_model(first).description.labels) == labels | {"pump"}
    assert set(load_model(second).description.labels) == labels | {"pump", "robot"}
    for label, hz in (("pump", 200), ("robot", 2500)):
        assert label in heard(np.pad(warble(hz, 99), sounds.RATE) + sounds.hiss(4), second)
    assert heard(sounds.sound("door_wood_knock"), second) == ["door_wood_knock"]
    bells = [sounds.save(Path(f"bell{take}.wav"), sounds.doorbell(take)) for take in range(5)]
    run("teach", "gate", *bells, "--model", second, "-o", "taught.onnx")
    assert "gate" in heard(np.pad(sounds.doorbell(9), sounds.RATE), "taught.onnx")


@pytest.mark.parametrize("start", ["nowhere.pt", "model.onnx"])
def test_a_start_that_is_no_checkpoint_is_named(start):
    for take in range(3):
        sounds.save(Path(f"data/pump/{take}.wav"), warble(200, take))
    Path("model.onnx").touch()
    assert f"{start} is neither" in refused("train", "data", "--from", start, "-o", "run")
