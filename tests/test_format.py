"""The examples in docs/format.md work as they are printed."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from mclnn.export.modelfile import model_path
from mclnn.stream.history.database import APPLICATION_ID
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching
from tests.rigs.histories import fill

PAGE = (needs.ROOT / "docs" / "format.md").read_text(encoding="utf-8")


def example(language):
    [code] = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return code


def test_a_model_gives_the_listeners_scores_without_mclnn(model, capsys):
    needs.module("librosa")
    shutil.copy(model_path("default"), "model.onnx")
    siren = sounds.sound("siren", after=0)
    siren[0] = 0  # the listener takes the first sample for a DC offset, and the example does not
    sounds.save(Path("sound.wav"), siren, subtype="FLOAT")
    exec(example("python"), names := {})
    assert set(re.findall(r"import (\w+)", example("python"))) == {
        *("json", "os", "librosa", "numpy", "onnxruntime")
    }
    assert capsys.readouterr().out == "siren\n"
    # A vote over one decision is that decision's scores.
    Path("config.toml").write_text(f"vote.seconds = {model.description.stride_seconds}")
    lines = matching(listen("sound.wav", "--scores"), type="scores")[: len(names["scores"])]
    ours = [[line["scores"][label] for label in model.description.labels] for line in lines]
    np.testing.assert_allclose(names["scores"], ours, atol=1e-3)


def test_the_history_is_described_whole_and_answers_the_example():
    with closing(sqlite3.connect(fill(Path("h.db"), 50, 3, labels=["dog"]))) as connection:
        assert sum(count for _, count, _ in connection.execute(example("sql"))) == 50
        names = connection.execute(
            "SELECT one.name, part.name FROM sqlite_master one, pragma_table_info(one.name) part"
        ).fetchall()
    section = PAGE.split("## The history")[1]
    assert names
    assert all(f"`{name}`" in section for pair in names for name in pair)
    assert f"{APPLICATION_ID:#x}" in section
