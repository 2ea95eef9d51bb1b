"""The command that checks a GPU, run on the CPU."""

import subprocess
import sys

from benchmarks import cuda
from mclnn.stream.engines import providers
from mclnn.stream.engines.bound_engine import BoundEngine
from tests.rigs import needs


def test_the_command_checks_three_models_the_speed_and_an_epoch():
    needs.module("torch")
    command = [sys.executable, "-m", "benchmarks.cuda", "--device", "cpu", "--quick"]
    result = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("scores within") == 3
    for finding in ("says nothing of CUDA", "queued files", "it exports", "every check passed"):
        assert finding in result.stdout


def test_an_engine_that_never_resets_fails_the_check_and_the_other_rows_still_run(
    monkeypatch, capsys
):

    def forgetful(model, sources, files):
        engine = BoundEngine(model, sources, "cpu", files=files)
        engine.reset = lambda row: None
        return engine, 0.0

    monkeypatch.setattr(providers, "cuda_engine", forgetful)
    monkeypatch.setattr(cuda.Checks, "_taught", lambda checks: checks._model)
    monkeypatch.setattr(cuda.Checks, "speed", lambda *_: "timed")
    monkeypatch.setattr(cuda.Checks, "training", lambda _: "trained")
    assert cuda.run_checks("cpu", quick=True) == 1
    table = capsys.readouterr().out
    assert table.count("FAILED: scores within") == 3
    assert "trained" in table
