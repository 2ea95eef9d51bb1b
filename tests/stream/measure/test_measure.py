import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream import classify
from mclnn.stream.measure.cli import main
from tests.rigs import needs, sounds
from tests.rigs.lessons import files, in_process, pump, recorded, teach

ODD = 'Pümp "1" <b>'


def measure(*arguments, status=0):
    return in_process(main, "data", *arguments, status=status)


def results():
    return json.loads(Path("eval/results.json").read_text())["models"]


@pytest.fixture(autouse=True)
def data(away_from_the_checkout):
    """One clip of each label is wrongly labelled, and the background holds one alarm."""
    siren, alarm = sounds.sound("siren"), sounds.sound("clock_alarm")
    clips = {
        "Siren/a": siren,
        "Siren/b": 0.5 * siren,
        "Siren/alarm": alarm,
        "clock alarm/a": alarm,
        "clock alarm/hiss": sounds.hiss(3),
        "background/hiss": sounds.hiss(36 - len(alarm) / sounds.RATE),
        "background/alarm": alarm,
    }
    for name, samples in clips.items():
        sounds.save(Path(f"data/{name}.wav"), samples)


def test_a_model_is_scored_by_what_the_listener_announces_with_none_of_the_extras():
    extras = "torch", "sklearn", "scipy", "joblib", "matplotlib", "librosa"
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({extras}));"
        "from mclnn.stream.measure.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "data", "--model", "default"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [card] = results()
    assert card["labels"]["siren"] == pytest.approx(
        {"clips": 3, "hits": 2, "false": 0, "precision": 1, "recall": 2 / 3}
    )
    assert card["labels"]["clock_alarm"]["precision"] == pytest.approx(1 / 3)
    assert card["confusion"] == {
        "true": ["clock_alarm", "siren", "background"],
        "announced": ["clock_alarm", "siren", "(nothing)"],
        "counts": [[1, 0, 1], [1, 2, 0], [1, 0, 1]],
    }
    assert card["false_alarms_per_hour"] == pytest.approx(100, abs=0.1)
    assert [Path(one).stem for one in card["worst"]] in (
        ["alarm", "hiss", "alarm"],
        ["alarm", "alarm", "hiss"],
    )
    for clip in card["clips"]:
        assert clip["summary"] == classify(clip["file"]).summary.label
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"siren 3 100% 67%", "false alarms an hour 100.0", "2 siren 1 2 ."} <= set(lines)
    assert "alarm.wav: siren, announced as clock_alarm" in done.stdout


def test_two_models_are_compared_and_suggested_thresholds_work_when_pasted():
    teach(ODD, *files(pump, range(3)), "-o", "home.onnx")
    for seed in (7, 8):
        sounds.save(Path("data", ODD, f"{seed}.wav"), recorded(pump(seed)))
    Path("deaf.toml").write_text("[rules]\nthreshold = 1\n")
    shown = measure("--model", "default", "--model", "home.onnx", "--config", "deaf.toml").stdout
    assert "default recall  home.onnx precision" in shown
    default, home = results()
    assert default["accuracy"] < home["accuracy"]
    assert home["labels"][ODD]["recall"] == 0

    pasted = shown.split("home.onnx: thresholds to paste into the settings\n")[1].split("\n\n")[0]
    assert "chosen on this data" in pasted
    Path("config.toml").write_text(f"[rules]\nthreshold = 1\n{pasted}", encoding="utf-8")
    assert "rules are those of config.toml" in measure("--model", "home.onnx").stdout
    [after] = results()
    assert ODD in [one["label"] for one in home["suggestions"]]
    for one in home["suggestions"]:
        tally = after["labels"][one["label"]]
        assert 2 * tally["hits"] / sum(map(tally.get, ("clips", "hits", "false"))) == one["f1"]


def test_a_bad_clip_and_an_unknown_label_are_named_and_the_rest_is_scored():
    needs.module("matplotlib")
    Path("data/Siren/~$rec.wav").write_bytes(b"lock" * 40)
    sounds.save(Path("data/zither/a.wav"), np.zeros(100))
    errors = measure("--model", "default", status=1).stderr
    assert "~$rec.wav is not audio" in errors
    assert "lacks them: zither" in errors
    assert len(results()[0]["clips"]) == 7
    page = Path("eval/report.html").read_text()
    assert "announced as clock_alarm" in page
    assert page.count("<img") == 3  # the matrix, the curves and the spectrograms
    assert "false alarms an hour" in in_process(main, "eval/results.json").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model nowhere.onnx", "there is no model"),
        ("--model default --preset live", "trains nothing"),
        ("--model default --only 5", "has no folds"),
        ("--model esc10 -o mine", "is not an evaluation's results"),
        ("--model default --map Siren=sirne", "did you mean 'siren'"),
        ("--model default --map siren", "THEIRS=OURS"),
        ("--config a.toml", "only with --model"),
        ("--checkpoint a.pt --epochs 3", "trains nothing"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(arguments, cause):
    sounds.save(Path("mine/a.wav"), sounds.hiss(1)).rename("mine/results.json")
    [line] = measure(*arguments.split(), status=2).stderr.splitlines()
    assert cause in line
