import json
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream.measure.cli import main
from tests.rigs import needs, sounds
from tests.rigs.commands import run
from tests.rigs.lessons import in_process

needs.module("psds_eval")


@pytest.fixture(autouse=True)
def hall(away_from_the_checkout):
    parts = [sounds.sound(label, before=2, after=5) for label in ("siren", "clock_alarm")]
    sounds.save(Path("data/hall.wav"), np.concatenate(parts))
    return len(parts[0]) / sounds.RATE


def measure(*arguments, status=0):
    done = in_process(main, "data", "--model", "default", *arguments, status=status)
    [card] = json.loads(Path("eval/results.json").read_text())["models"]
    return card, done


def test_the_listeners_own_label_track_reads_back_as_perfect():
    run("listen", "data/hall.wav", "--labels", "data/hall.txt")
    card, done = measure()
    assert {"siren", "clock_alarm"} <= card["labels"].keys()
    assert (card["timed"]["segment_f1"], card["timed"]["event_f1"]) == (1, 1)
    assert (card["mean_f1"], card["false_alarms_per_hour"]) == (1, 0)
    assert card["timed"]["psds2"] > 0.9
    assert 0 < card["timed"]["delay_seconds"] < 2
    assert "PSDS" in done.stdout


def test_a_miss_a_false_alarm_and_an_unreadable_recording_are_each_reported(hall):
    rows = [
        "filename,onset,offset,event_label",
        f"hall.wav,2,{hall - 5},Police",
        f"hall.wav,{hall - 1},{hall},Police",
        "hall.wav,0,1,Zither",
        "lost.wav,0,1,Police",
    ]
    Path("data/truth.csv").write_text("\n".join(rows))
    card, done = measure("--map", "police=Siren", status=1)
    assert card["labels"]["siren"]["recall"] == 0.5
    assert card["false_alarms"]["clock_alarm"] == 1
    assert card["curves"]["siren"][0]["hits"] == 1
    assert f"hall.wav at {hall - 1:.1f} s: siren, announced as nothing" in done.stdout
    assert "lost.wav" in done.stderr
    assert "lacks them: Zither" in done.stderr
    assert Path("eval/report.html").read_text().count("<img") == 3
