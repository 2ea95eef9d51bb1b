import pickle
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.data.datasets import read_dataset
from mclnn.model.data.selection import select_clips
from mclnn.model.presets.preset import load_preset
from tests.model.networks import torch
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching, refused, run, started, until

SMALL = """
base = "live"
[network]
extra_frames = 9
peak_frames = 20
layers = [
    { mask = "bands", shared = true, nodes = 8, order = 2, bandwidth = 5, overlap = 1, stride = 4 },
    { mask = "paper", nodes = 48, order = 1, bandwidth = 32, overlap = 16 },
]
[data]
synthetic_noises = 20
restless_noises = 5
collections = [{ variants = 2 }]
[training]
epochs = 4
final_epochs = 1
batches_per_epoch = 60
batch_size = 16
learning_rate = 0.02
"""
PITCHES = {"low beep": 400, "[high] beep": 3000}


def beep(label, seed):
    time = np.arange(sounds.RATE) / sounds.RATE
    hz = PITCHES[label] * np.random.default_rng(seed).uniform(0.95, 1.05)
    return 0.2 * np.sin(2 * np.pi * hz * time) * (time % 0.25 < 0.15)


@pytest.fixture
def esc50():
    """A small data set in ESC-50's layout, with one damaged clip."""
    rows = ["filename,fold,target,category", "broken.wav,1,0,low beep"]
    for target, label in enumerate(PITCHES):
        for take in range(6):
            sounds.save(Path(f"data/audio/{target}-{take}.wav"), beep(label, take))
            rows.append(f"{target}-{take}.wav,{take % 3 + 1},{target},{label}")
    Path("data/audio/broken.wav").write_text("not audio")
    Path("data/meta").mkdir()
    Path("data/meta/esc50.csv").write_text("\n".join(rows))
    Path("small.toml").write_text(SMALL)
    return ("data", "--preset", "small.toml")


def test_three_commands_lead_from_clips_to_a_listener_that_knows_them(esc50):
    trained = run("train", *esc50, "-o", "run")
    assert "broken.wav" in trained.stderr
    assert "1 of 13 files skipped" in trained.stderr
    assert "validation accuracy 100.0%" in trained.stderr
    run("export", "run/best.pt", "-o", "my.onnx")
    for label in PITCHES:
        audio = sounds.hiss(8)
        audio[3 * sounds.RATE : 5 * sounds.RATE] += np.tile(beep(label, 99), 2)
        lines = listen(sounds.save(Path("new.wav"), audio), "--model", "my.onnx")
        assert started(lines) == [label]
        assert matching(lines, type="summary", label=label)


def test_a_run_that_was_stopped_resumes_to_the_same_weights(esc50):
    Path("small.toml").write_text(SMALL.replace("per_epoch = 60", "per_epoch = 15"))
    run("train", *esc50, "-o", "whole")
    with subprocess.Popen([needs.BIN / "mclnn-train", *esc50, "-o", "broken"]) as process:
        until(Path("broken/last.pt").exists, 120)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not Path("broken/best.pt").exists()
    assert "Resuming after epoch" in run("train", *esc50, "-o", "broken").stderr
    whole, resumed = (torch.load(f"{name}/best.pt")["weights"] for name in ("whole", "broken"))
    torch.testing.assert_close(resumed, whole)
    sounds.save(Path("data/audio/broken.wav"), beep("low beep", 7))
    assert "other clips or settings" in run("train", *esc50, "-o", "broken", status=2).stderr


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_loading_a_checkpoint_runs_no_code():
    Path("bad.pt").write_bytes(pickle.dumps(RunsCode(), protocol=2))
    assert "not a checkpoint" in refused("export", "bad.pt", "-o", "bad.onnx", status=1)
    assert not Path("ran").exists()
    assert not Path("bad.onnx").exists()


def test_a_folder_for_each_label_is_read_without_its_stray_files():
    for name in ("Café door/a.WAV", "Café door/._a.wav", "dog/more/b.flac", "loose.wav"):
        sounds.save(Path("data") / name, sounds.hiss(0.1))
    Path("data/dog/.DS_Store").touch()
    assert [clip.label for clip in read_dataset(Path("data"))] == ["Café door", "dog"]


@pytest.mark.parametrize(
    ("name", "clips", "labels", "folds"),
    [("ESC-50", 2000, 50, 5), ("ESC-10", 400, 10, 5), ("UrbanSound8K", 1709, 10, 3)],
)
def test_the_public_sets_are_read_in_their_own_layouts(name, clips, labels, folds):
    found = read_dataset(needs.shared(f"data/{name}"))
    assert all(clip.path.is_file() for clip in found)
    counts = len(found), len({clip.label for clip in found}), len({clip.fold for clip in found})
    assert counts == (clips, labels, folds)


def test_the_shipped_recipe_takes_no_test_data():
    data, collections = needs.shared("data"), load_preset("default-model").data.collections
    made_by_scripts = ("debian", "spoken")
    shared = [one for one in collections if one.path not in made_by_scripts]
    paths = [clip.path for one in shared for clip, _ in select_clips(data, one)]
    assert len(paths) > 2000
    assert not [path for path in paths if path.name.startswith("tml-")]  # they have no licence
    assert not [path for path in paths if "test" in path.relative_to(data).parts]
    assert not [path for path in paths if "ESC-50" in path.parts and path.name.startswith("5-")]


def test_the_shipped_paper_network_takes_only_esc10_less_its_fifth_fold():
    data = load_preset("esc10-model").data
    clips = select_clips(needs.shared("data/ESC-10"), *data.collections)
    assert len(clips) == 320
    assert not [clip for clip, _ in clips if clip.path.name.startswith("5-")]
    assert (data.rooms, data.microphones) == (None, None)


def test_a_mistyped_preset_key_is_named():
    Path("mine.toml").write_text('base = "live"\n[network]\nlayers = [{ node = 3, order = 1 }]')
    with pytest.raises(UsageError, match=r"'network\.layers\.0\.node'; did you mean 'nodes'"):
        load_preset("mine.toml")
