import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream import Listener
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching, refused, run, started
from tests.rigs.servers import Cluster

for module in ("sklearn", "cachetools", "rapidfuzz", "matplotlib"):
    needs.module(module)

PITCHES = {"<b>low $x^$": 300, "high": 2500}
LOW, HIGH = PITCHES


def note(label, seed):
    random, time = np.random.default_rng(seed), np.arange(int(1.5 * sounds.RATE)) / sounds.RATE
    hz = PITCHES[label] * random.uniform(0.95, 1.05)
    return (0.2 * np.sin(2 * np.pi * hz * time) + sounds.hiss(1.5, seed=seed)).astype(np.float32)


def scene(label):
    return np.concatenate([sounds.hiss(2), note(label, 99), sounds.hiss(5)])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for label in PITCHES:
        for seed in range(6):
            sounds.save(folder / label / f"{seed}.wav", note(label, seed))
    return folder


@pytest.fixture(scope="module")
def found(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("found") / "found.json"
    run("search", data, "-o", path, "--budget", 120, "--features", 2, "--jobs", 1)
    return path


def test_what_it_finds_listens_at_any_gain_and_keeps_quiet_in_a_quiet_room(found):
    files = {
        "low": scene(LOW),
        "high": scene(HIGH) / 10,
        "room": sounds.hiss(20, 0.01),
        "zeros": np.zeros(9999),
    }
    paths = [sounds.save(Path(f"{name}.wav"), samples) for name, samples in files.items()]
    lines = listen(*paths, "--model", found)
    assert [started(lines, source=str(path)) for path in paths] == [[LOW], [HIGH], [], []]
    assert matching(lines, type="start")[0]["time"] == pytest.approx(2, abs=0.2)
    assert len(json.loads(found.read_text())["features"]) == 2
    assert (found.with_suffix(".search") / "report.html").read_text().count("<img") == 3
    assert "CPU only" in refused(
        "listen", paths[0], "--model", found, "--provider", "cuda", status=1
    )


def test_any_chunking_gives_the_same_scores(found):
    def summary(chunks):
        listener = Listener(sounds.RATE, model=found)
        for block in np.array_split(scene(LOW), chunks):
            listener.push(block)
        return listener.finish().summary.scores

    assert summary(97) == pytest.approx(summary(1), abs=1e-4)


def test_listening_needs_neither_torch_nor_scikit_learn(found):
    code = f"""import sys, mclnn.stream
mclnn.stream.Listener(8000, model={str(found)!r}).push([0.1] * 8000)
print({{"torch", "sklearn", "librosa"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def test_ctrl_c_writes_the_best_so_far_and_the_search_resumes_to_the_same_end(data, found):
    arguments = (data, "-o", "again.json", "--features", "2", "--budget")
    command = [needs.BIN / "mclnn-search", *arguments, "120", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        assert "best" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 0
    assert "Stopped" in rest
    assert "Traceback" not in rest
    assert json.loads(Path("again.json").read_text())["features"]
    with Cluster(workers=2) as cluster:
        resumed = run("search", *arguments, 120, "--scheduler", cluster.address)
        assert min(cluster.tasks_done()) > 0
    assert "Resuming with" in resumed.stderr
    assert Path("again.json").read_text() == found.read_text()


@pytest.mark.parametrize(
    ("change", "cause", "status"),
    [
        ({"version": 2}, "newer mclnn", 1),
        ({"format": "other"}, "not a model from mclnn-search", 1),
        ({"features": ["open('made', 'w')"]}, "must look like", 2),
        ({"biases": [0]}, "do not match", 2),
    ],
)
def test_a_damaged_file_is_refused(found, change, cause, status):
    Path("bad.json").write_text(json.dumps(json.loads(found.read_text()) | change))
    assert cause in refused("listen", "--demo", "--model", "bad.json", status=status)


def test_a_wrong_request_is_refused(data):
    assert "--budget must be" in refused("search", data, "-o", "a.json", "--budget", 3)
    assert "must name a .json" in refused("search", data, "-o", "a.onnx")
    sounds.save(Path("few/dog/1.wav"), note(LOW, 0))
    assert "'dog' has 1 recordings" in run("search", "few", "-o", "a.json", status=2).stderr
