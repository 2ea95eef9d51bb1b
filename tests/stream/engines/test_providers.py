"""The choice between CUDA and the CPU, on machines that a stand-in for the driver describes."""

import os
import subprocess
import sys

import pytest

from mclnn.export import gpu
from mclnn.export.runtime import CUDA, ort
from mclnn.model.common.errors import MclnnError
from mclnn.stream.engines import providers
from mclnn.stream.engines.providers import open_engine
from tests.rigs import nvidia, sounds
from tests.rigs.commands import refused, run

from .test_engines import cuda_or_skip

FAULTS = {
    "an old driver": ({"cuda": 12_040}, "up to 12.4.*needs CUDA 13.*driver to release 580"),
    "an old card": ({"cuda": 12_040, "capability": 61}, "Stub Card.*6.1.*too old.*Turing"),
    "a driver that does not start": ({"status": 803}, "does not start .error 803.*nvidia-smi"),
}
only_the_gpu_build = pytest.mark.skipif(
    CUDA not in ort.get_available_providers(), reason="this platform has no CUDA build"
)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return nvidia.build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def machine(driver, monkeypatch, tmp_path, caplog):
    """Call it to describe the machine. Its wheel is one for CUDA 13."""
    monkeypatch.setattr(ort, "cuda_version", "13.0", raising=False)
    monkeypatch.setattr(ort, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(gpu, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(providers.log, "handlers", [caplog.handler])
    monkeypatch.setattr(providers.log, "propagate", False)
    providers._warn_once.cache_clear()

    def describe(installed=True, pci=("0x8086", "0x030000"), **answers):
        monkeypatch.setattr(gpu, "DRIVER_LIBRARY", str(driver if installed else tmp_path / "none"))
        for name, value in nvidia.describing(**answers).items():
            monkeypatch.setenv(name, value)
        (card := tmp_path / "0000:01:00.0").mkdir()
        for name, value in zip(("vendor", "class"), pci, strict=True):
            (card / name).write_text(value + "\n")

    return describe


def with_driver(driver, **answers):
    return os.environ | nvidia.describing(**answers) | {"LD_LIBRARY_PATH": str(driver.parent)}


@pytest.mark.parametrize(
    ("answers", "cause"),
    [*FAULTS.values(), ({"installed": False, "pci": ("0x10de", "0x030200")}, "card but no driver")],
    ids=[*FAULTS, "a card with no driver"],
)
def test_a_gpu_that_cannot_be_used_is_explained_once_and_fails_the_gpu_tests(
    model, machine, caplog, answers, cause
):
    machine(**answers)
    with pytest.raises(MclnnError, match=cause) as refusal:
        open_engine(model, 1, "cuda")
    assert "pip install" not in str(refusal.value)
    assert [open_engine(model, 1, "auto").provider for _ in range(2)] == ["cpu", "cpu"]
    [warning] = caplog.messages
    assert str(refusal.value.__cause__) in warning
    with pytest.raises(MclnnError, match=cause):
        cuda_or_skip(model)


@pytest.mark.parametrize("answers", [{"installed": False}, {"status": 100}, {"status": 34}])
def test_a_machine_with_no_gpu_stays_quiet_unless_cuda_was_asked_for(
    model, machine, caplog, answers
):
    machine(**answers)
    assert open_engine(model, 1, "auto").provider == "cpu"
    assert not caplog.messages
    with pytest.raises(MclnnError, match=r"cannot use CUDA.*--provider cpu"):
        open_engine(model, 1, "cuda")
    with pytest.raises(pytest.skip.Exception):
        cuda_or_skip(model)


def test_asking_for_the_cpu_says_nothing_of_the_gpu(model, machine, caplog):
    machine(cuda=12_040)
    assert open_engine(model, 1, "cpu").provider == "cpu"
    assert not caplog.messages


def test_the_oldest_card_and_driver_for_the_wheel_are_accepted(machine):
    machine(cuda=13_000, capability=75)
    assert gpu.usable_gpu() == ("Stub Card", (7, 5), (13, 0))


def test_a_wheel_without_cuda_is_named_as_the_cause(machine, monkeypatch):
    machine()
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(MclnnError, match="install onnxruntime-gpu"):
        gpu.usable_gpu()


@only_the_gpu_build
def test_the_command_goes_on_with_one_line_or_refuses_if_cuda_was_asked_for(driver, tmp_path):
    path = sounds.save(tmp_path / "a.wav", sounds.hiss(1))
    result = run("listen", path, "--json", env=with_driver(driver))
    [line] = result.stderr.splitlines()
    assert "using the CPU, not the GPU: CUDA does not start" in line
    assert all(line.startswith("{") for line in result.stdout.splitlines())
    old = with_driver(driver, cuda=11_080)
    assert "upgrade the driver" in refused("listen", path, "--provider", "cuda", status=1, env=old)


@only_the_gpu_build
@pytest.mark.parametrize(("cuda", "status"), [(99_000, 0), (11_080, 1)])
def test_a_script_can_ask_whether_the_libraries_are_worth_installing(driver, cuda, status):
    command = [sys.executable, "-m", "mclnn.export.gpu"]
    result = subprocess.run(command, env=with_driver(driver, cuda=cuda), capture_output=True)
    assert result.returncode == status
