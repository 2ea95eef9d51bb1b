"""The results.json files that earlier releases wrote still open whole."""

import json
from pathlib import Path

import pytest

from mclnn.model.evaluation.stored import read_results
from mclnn.stream.measure.cli import main
from tests.released import FOLDER
from tests.rigs.lessons import in_process
from tests.test_released import like

MODELS = Path(__file__).with_name("results-10b6e4c.json")  # of mclnn-eval data --model default


def test_a_models_results_keep_every_field():
    old = json.loads(MODELS.read_bytes())["models"]
    assert like([card.model_dump() for card in read_results(MODELS)], old) == old
    assert "announced as" in in_process(main, MODELS).stdout


def test_a_cross_validations_results_keep_every_figure():
    [old] = json.loads((FOLDER / "results.json").read_bytes())["experiments"]
    [card] = read_results(FOLDER / "results.json")
    assert (card.name, card.accuracy) == (old.pop("name"), old.pop("accuracy"))
    assert card.confusion.true == old.pop("labels")
    assert [row[:-1] for row in card.confusion.counts] == old.pop("confusion")
    clips = [{"file": clip.file, "label": clip.label} | clip.votes for clip in card.clips]
    assert clips == old["splits"][0].pop("clips")
    assert like(card.training.model_dump(), old) == old
    assert "50.00%" in in_process(main, FOLDER / "results.json").stdout


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [("[1]", 2, "not a results.json"), ('{"version": 99, "models": []}', 1, "newer mclnn")],
)
def test_another_file_is_refused(text, status, cause):
    Path("results.json").write_text(text)
    assert cause in in_process(main, "results.json", status=status).stderr
