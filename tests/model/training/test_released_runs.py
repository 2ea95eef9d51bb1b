"""Runs that 10b6e4c stopped after two epochs go on. It made them from `make_clips`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.model.networks import torch
from tests.rigs import sounds

RELEASED = Path(__file__).parents[2] / "released"


def make_clips():
    time = np.arange(sounds.RATE) / sounds.RATE
    for label, hz in {"low": 400, "high": 3000}.items():
        for take in range(7):
            beeps = 0.2 * np.sin(2 * np.pi * (hz + 5 * take) * time) * (time % 0.25 < 0.15)
            sounds.save(Path(f"data/{label}/{take}.wav"), beeps)


@pytest.mark.parametrize("preset", ["live", "paper"])
def test_a_version_2_run_keeps_its_state(preset):
    from mclnn.model.training.checkpoint import Checkpoint

    stored = RELEASED / f"{preset}-run-version-2.pt"
    old, new = torch.load(stored, weights_only=True)["training"], Checkpoint.load(stored).training
    optimisers = old.get("optimisers") or [old["optimiser"]]
    torch.testing.assert_close(new.optimisers[-1]["state"], optimisers[-1]["state"])
    torch.testing.assert_close([new.best, new.kept], [old.get("best"), old.get("kept")])
    assert (new.epoch, new.history) == (2, old["history"])


def test_a_version_2_run_on_segments_resumes_though_its_cache_has_other_names(capsys):
    from mclnn.model.training.checkpoint import Checkpoint
    from mclnn.stream.measure.train import main

    stored = RELEASED / "paper-run-version-2.pt"
    make_clips()
    Path("run").mkdir()
    shutil.copy(stored, "run/last.pt")
    assert (
        main(["data", "--preset", str(RELEASED / "paper.toml"), "--epochs", "3", "-o", "run"]) == 0
    )
    assert "Resuming after epoch 2" in capsys.readouterr().err
    history = Checkpoint.load(Path("run/last.pt")).training.history
    assert (history[:2], len(history)) == (Checkpoint.load(stored).training.history, 3)
