import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream.measure.cli import main
from tests.model.networks import torch
from tests.rigs import needs, sounds
from tests.rigs.commands import run, until
from tests.rigs.lessons import in_process
from tests.rigs.servers import HOST, Cluster, free_port

needs.module("sklearn")

TINY = """
base = "esc10"
[network]
layers = [{ mask = "paper", nodes = 24, order = 2, bandwidth = 20, overlap = 10 }]
extra_frames = 5
dense = []
layer_dropout = 0
dropout = 0
[segments]
clip_frames = 20
averaging = 0
[training]
epochs = 15
learning_rate = 0.01
"""
PITCHES = {"<b>low $x^$": 400, "high": 3000}
ARGUMENTS = ("data", "--preset", "tiny.toml", "-o", "out")


@pytest.fixture(autouse=True)
def data(away_from_the_checkout):
    time, rows = np.arange(sounds.RATE // 2) / sounds.RATE, ["file,label,fold"]
    for label, hz in PITCHES.items():
        for take in range(9):
            pitches = hz * np.random.default_rng(take).uniform(1, 3, (200, 1))
            tone = 0.003 * np.sin(2 * np.pi * pitches * (time + 1)).sum(0)
            sounds.save(Path(f"data/{hz}-{take}.wav"), tone + sounds.hiss(0.5, seed=take))
            rows.append(f"{hz}-{take}.wav,{label},{take % 3 + 1}")
    Path("data/clips.csv").write_text("\n".join(rows))
    Path("tiny.toml").write_text(TINY)


def results():
    content = json.loads(Path("out/results.json").read_text())
    assert content["version"] == 2
    return content["models"]


def splits(result):
    return result["training"]["splits"]


def evaluate(*arguments, status=0):
    return in_process(main, *arguments, status=status)


def test_a_sweep_is_cross_validated_reported_and_never_run_twice():
    arguments = (*ARGUMENTS, "--sweep", "layer=mclnn,lcn", "--sweep", "n=2", "--jobs", 1)
    assert re.search(r"tiny layer=mclnn +18 +100.00%", evaluate(*arguments).stdout)
    masked, local, same = first = results()
    assert masked["confusion"]["counts"] == [[9, 0, 0], [0, 9, 0]]
    assert [split["split"] for split in splits(masked)] == ["1", "2", "3"]
    assert splits(local)[0]["weights"] > 5 * splits(masked)[0]["weights"]
    assert splits(same) == splits(masked)
    page = Path("out/report.html").read_text()
    assert page.count("<img") == 2 + 1 + 3 * 2 + 2  # sweeps, times, two each, first layers
    evaluate(*arguments)
    assert results() == first  # down to the seconds that each epoch took


def test_the_authors_recipe_learns_from_single_segments():
    tiny = TINY.replace("esc10", "esc10-paper")
    Path("tiny.toml").write_text(tiny.replace("averaging = 0", "neighbours = 1"))
    evaluate(*ARGUMENTS, "--only", "1", "--jobs", 1)
    [split] = splits(results()[0])
    assert split["accuracy"] == 1
    assert split["history"][-1]["valid_clip_accuracy"] == 1


def test_the_authors_details_are_swept_and_reported():
    evaluate(*ARGUMENTS, "--sweep", "details=ours,authors", "--only", "1", "--jobs", 1)
    [ours], [authors] = map(splits, results())
    assert ours["accuracy"] == authors["accuracy"] == 1
    assert authors["weights"] - ours["weights"] == 5 * 24  # a slope for each further frame


def test_a_label_that_is_tested_but_never_trained_on_is_named():
    sounds.save(Path("data/other.wav"), sounds.hiss(0.5))
    with Path("data/clips.csv").open("a") as table:
        table.write("\nother.wav,other,3")
    assert "never trains on: other" in evaluate(*ARGUMENTS, "--only", 3, "--jobs", 1).stderr
    assert results()[0]["accuracy"] == pytest.approx(6 / 7)


def test_a_checkpoint_is_scored_on_the_clips_whose_labels_it_knows():
    run("train", *ARGUMENTS[:3], "-o", "run")
    with Path("data/clips.csv").open("a") as table:
        table.write("\nother.wav,other,3")
    done = evaluate("data", "--checkpoint", "run/best.pt", "--only", 3, "-o", "out")
    assert "lacks them: other" in done.stderr
    assert results()[0]["confusion"]["counts"] == [[3, 0, 0], [0, 3, 0]]


def test_two_dask_workers_share_the_folds():
    with Cluster(workers=2) as cluster:
        run("eval", *ARGUMENTS, "--folds", 3, "--repeats", 2, "--scheduler", cluster.address)
        done = cluster.tasks_done()
    assert len(done) == 2
    assert min(done) > 0
    assert sum(done) == 6
    [result] = results()
    assert result["confusion"]["counts"] == [[18, 0, 0], [0, 18, 0]]


def test_a_scheduler_that_is_down_is_named():
    address = f"tcp://{HOST}:{free_port()}"
    needs.module("distributed")
    assert address in run("eval", *ARGUMENTS, "--scheduler", address, status=1).stderr


@pytest.mark.parametrize("base", ["esc10", "esc10-paper", "esc10-best"])
def test_the_papers_training_resumes_to_the_same_weights(base):
    longer = TINY.replace("epochs = 15", "epochs = 60\nbfloat16 = false")
    Path("tiny.toml").write_text(longer.replace("esc10", base))
    run("train", *ARGUMENTS[:3], "-o", "whole")
    with subprocess.Popen([needs.BIN / "mclnn-train", *ARGUMENTS]) as process:
        until(Path("out/last.pt").exists, 120)
        process.send_signal(signal.SIGINT)
    assert "Resuming after epoch" in run("train", *ARGUMENTS).stderr
    whole, resumed = (torch.load(f"{name}/best.pt")["weights"] for name in ("whole", "out"))
    torch.testing.assert_close(resumed, whole)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--sweep", "bandwith=5", "did you mean 'bandwidth'"),
        ("--sweep", "details=author", "did you mean 'authors'"),
        ("--sweep", "k=a", "whole numbers"),
        ("--sweep", "overlap=20", "smaller than bandwidth"),
        ("--repeats", "0", "above 0"),
        ("--checkpoint", "best.pt", "trains nothing"),
        ("--only", "7", "no fold '7'"),
    ],
)
def test_a_wrong_request_is_refused_before_any_clip_is_read(option, value, cause):
    assert cause in evaluate(*ARGUMENTS, option, value, status=2).stderr
    assert not Path("out").exists()
