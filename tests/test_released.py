"""What users stored with release 0.1.0 still opens whole."""

import json
import shutil
from pathlib import Path

import pytest

from mclnn.export.modelfile import load_model
from mclnn.model.presets.preset import load_preset
from mclnn.stream import Listener
from mclnn.stream.settings import load_settings
from tests.released import FOLDER, RATE, probe, write_clips
from tests.rigs import needs


def stored(name):
    return json.loads((FOLDER / name).read_bytes())


def like(new, old):
    """`new` less the keys that have been added since `old` was written."""
    if isinstance(old, dict):
        return {key: like(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [like(*pair) for pair in zip(new, old, strict=True)]
    return new


def assert_scores_as_released(model, name):
    listener = Listener(RATE, model=model)
    listener.push(probe())
    expected = stored("expected.json")[name]
    assert listener.finish().summary.scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["live.toml", "paper.toml", "settings.toml"])
def test_presets_and_settings_mean_what_they_did(name):
    path, expected = FOLDER / name, stored("expected.json")[name]
    read = load_settings(path, {}) if name == "settings.toml" else load_preset(str(path))
    assert like(read.model_dump(), expected) == expected


def test_a_model_gives_the_same_scores_and_takes_the_default_roles():
    description = load_model(str(FOLDER / "model.onnx")).description
    assert (description.version, description.thresholds["low"]) == (1, 0.45)
    assert "speech" in description.roles.private
    assert_scores_as_released(FOLDER / "model.onnx", "model.onnx")


def test_found_features_give_the_same_scores():
    needs.module("scipy")
    assert_scores_as_released(FOLDER / "found.json", "found.json")


@pytest.mark.parametrize("name", ["checkpoint.pt", "unfinished.pt"])
def test_a_checkpoint_loses_nothing(name):
    needs.module("torch")
    import torch

    from mclnn.model.training.checkpoint import Checkpoint

    old, new = torch.load(FOLDER / name, weights_only=True), Checkpoint.load(FOLDER / name)
    assert (new.labels, like(new.preset.model_dump(), old["preset"])) == (
        old["labels"],
        old["preset"],
    )
    assert vars(new.training).keys() >= old["training"].keys() - {"optimiser"}
    assert len(new.training.optimisers) >= ("optimiser" in old["training"])
    torch.testing.assert_close(like(new.network.state_dict(), old["weights"]), dict(old["weights"]))
    torch.testing.assert_close(like(new.known, old["known"]), old["known"])


def test_a_checkpoint_exports_over_its_earlier_model_with_the_same_scores():
    needs.module("torch")
    from mclnn.export.cli import main

    shutil.copy(FOLDER / "model.onnx", "model.onnx")
    assert main([str(FOLDER / "checkpoint.pt"), "-o", "model.onnx"]) == 0
    assert load_model("model.onnx").description.version > 1
    assert_scores_as_released("model.onnx", "model.onnx")


def test_a_searchs_evaluations_are_all_kept():
    needs.module("sklearn")
    from mclnn.model.analytical.ledger import Ledger

    shutil.copy(FOLDER / "evaluations.json", "problem.json")
    ledger = Ledger(Path("problem.npz"), parallel=None)
    ledger.save()
    assert len(ledger) == 20
    assert json.loads(Path("problem.json").read_bytes()) == stored("evaluations.json")


def test_an_evaluation_replaces_its_earlier_results_with_the_same_figures():
    needs.module("torch")
    needs.module("sklearn")
    from mclnn.model.evaluation.stored import read_results
    from mclnn.stream.measure.cli import main

    for name in ("unfinished.pt", "results.json"):
        shutil.copy(FOLDER / name, name)
    assert main([str(write_clips(Path("data"))), "--checkpoint", "unfinished.pt", "-o", "."]) == 0
    [old], [new] = read_results(FOLDER / "results.json"), read_results(Path("results.json"))
    assert new.model_dump(exclude={"training"}) == old.model_dump(exclude={"training"})
