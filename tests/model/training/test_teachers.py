"""The real teachers, from the model hub, on a few beeps."""

from pathlib import Path

import numpy as np

from mclnn.model.common.progress import progress_bars
from mclnn.model.data.selection import select_clips
from mclnn.model.presets.preset import load_preset
from mclnn.stream.measure.train import main as train_command
from tests.model.networks import torch
from tests.model.training.test_training import PITCHES, SMALL, beep
from tests.rigs import needs, sounds

needs.module("transformers")

TEACHERS = """
[teachers]
own_epochs = 2
resnet_epochs = 1
scored_epochs = 1
whisper = "openai/whisper-tiny"
whisper_layers = [1]
whisper_epochs = 30
"""


def trained(capsys):
    from mclnn.model.training.checkpoint import Checkpoint
    from mclnn.model.training.training_set import TrainingSet

    preset = load_preset("taught.toml")
    [collection] = preset.data.collections
    clips = select_clips(Path("data"), collection)
    train, valid = ([clip for clip, held in clips if held == wanted] for wanted in (False, True))
    with progress_bars() as progress:
        every = [(clip, collection) for clip, _ in clips]
        training_set = TrainingSet(every, Path("data"), preset, Path("run/cache"), progress)
        best = training_set.train(preset, train, valid, Path("run"), progress)
    return Checkpoint.load(best), capsys.readouterr().err


def test_teachers_learn_our_labels_judge_unknown_sounds_and_are_not_trained_twice(capsys):
    for label in PITCHES:
        for take in range(7):
            sounds.save(Path(f"data/{label}/{take}.wav"), beep(label, take))
    sounds.save(Path("data/unknown/a low beep.wav"), beep("low beep", 50))
    Path("taught.toml").write_text(SMALL.replace("per_epoch = 60", "per_epoch = 8") + TEACHERS)

    checkpoint, said = trained(capsys)
    assert checkpoint.labels == [*sorted(PITCHES), "background"]
    [team] = [line for line in said.splitlines() if line.startswith("team: ")]
    assert float(team.split()[1].rstrip(",")) > 0.9
    [folder] = Path("run/teachers").iterdir()
    [may_hold] = torch.load(folder / "scores.pt")["may_hold"].values()
    assert "low beep" in may_hold

    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    Path("run/last.pt").unlink()
    again, _ = trained(capsys)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == written
    np.testing.assert_allclose(*(one.network.output.weight.detach() for one in (again, checkpoint)))

    # Our network goes on from the one that voted.
    training, weights = again.preset.training, again.network.state_dict()
    learned = {int(count) for name, count in weights.items() if name.endswith("batches_tracked")}
    assert learned == {(2 + training.epochs + training.final_epochs) * training.batches_per_epoch}
    assert "ours, before teaching: " in said


def test_a_run_with_teachers_refuses_to_start_from_another_model(capsys):
    Path("taught.toml").write_text(SMALL + TEACHERS)
    assert train_command(["data", "--preset", "taught.toml", "--from", "default", "-o", "run"]) == 2
    assert "leave --from out" in capsys.readouterr().err
