"""All that a first run on a GPU should check: parity, speed, and one epoch of training.

It needs no network and no data, and takes under 8 minutes. The exit status is 0 if every check
passed. With `--device cpu` the GPU's engine runs on the CPU, which tries out this command itself.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from mclnn.export.gpu import usable_gpu
from mclnn.export.modelfile import Model, load_model
from mclnn.export.runtime import ort
from mclnn.model.common.errors import MclnnError, explain, run_command
from mclnn.stream.engines import providers
from mclnn.stream.engines.bound_engine import MAX_FILE_ROWS, BoundEngine
from mclnn.stream.engines.engine import LONG_STEP_STRIDES, Engine, HostEngine
from tests.rigs import sounds

from .cost import AUDIO, Work, costs, listening
from .report import machine, row

LIMIT_SECONDS = 8 * 60 - 30
GOAL_SOURCES = 10_000
PARITY_ROWS = 4
TAUGHT = "a taught sound and device"
TRAINING_PRESET = """
base = "live"
[data]
synthetic_noises = 20
restless_noises = 5
collections = [{{ variants = 2 }}]
[training]
epochs = 1
batches_per_epoch = {batches}
batch_size = {batch_size}
"""


def washer_tune() -> np.ndarray:
    """Four beeps, as a device plays them, with a second of quiet on either side."""
    time = np.arange(sounds.RATE // 4) / sounds.RATE
    beeps = [np.sin(2 * np.pi * hz * time) * (time < 0.2) for hz in (2_090, 2_640, 1_570, 2_350)]
    return np.pad(0.2 * np.concatenate(beeps), sounds.RATE).astype(np.float32) + sounds.hiss(3)


def taught_model(folder: Path) -> str:
    """The file of the default model, taught a sound from three examples and a device from one."""
    paths = [sounds.save(folder / f"{n}.wav", sounds.doorbell(n)) for n in range(3)]
    tune, taught = sounds.save(folder / "tune.wav", washer_tune()), str(folder / "taught.onnx")
    run_in(folder, "stream.teach.cli", "two_notes", *map(str, paths), "-o", taught)
    run_in(folder, "stream.teach.cli", "washer", str(tune), "--model", taught, "-o", taught)
    if not load_model(taught).description.takes_spectrum:
        raise MclnnError("the tune was not learned as a device")
    return taught


def run_in(folder: Path, module: str, *arguments: str, seconds: float = 120) -> None:
    """One of our commands, in a process of its own: torch brings its own CUDA libraries."""
    code = f"from mclnn.{module} import main; raise SystemExit(main({json.dumps(arguments)}))"
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=seconds
    )
    if result.returncode:
        raise MclnnError(result.stderr.strip().rpartition("\n")[2])


class Checks:
    """Each method gives one row's finding, or raises if the check fails."""

    def __init__(self, device: str, folder: Path, quick: bool) -> None:
        self._device, self._folder, self._quick = device, folder, quick
        self._deadline = time.monotonic() + LIMIT_SECONDS
        self._model = load_model()

    def parity(self, name: str) -> str:
        """Several rows take long and short steps, rest and are reset, here and on the CPU."""
        model = self._taught() if name == TAUGHT else load_model(name)
        stride = model.description.stride_frames
        bell = np.concatenate([AUDIO, sounds.doorbell(99), washer_tune()])
        mel, random = model.description.clip_frames(bell), np.random.default_rng(0)
        ours, reference = self._engine(model, PARITY_ROWS - 2, 2), HostEngine(model, PARITY_ROWS)
        differences, places = [], np.linspace(0, len(mel), PARITY_ROWS, False, dtype=int)
        for number in range(6 if self._quick else 60):
            rows = np.flatnonzero(np.arange(PARITY_ROWS) != random.integers(PARITY_ROWS + 1))
            frames = stride * (1, 2, LONG_STEP_STRIDES + 1)[number % 3]
            new = mel.take(places[rows, None] + np.arange(frames), axis=0, mode="wrap")
            places[rows] += frames
            got, expected = (one.step(rows.tolist(), new)[0] for one in (ours, reference))
            differences.append(np.abs(got - expected).max())
            if number % 3 == 2:
                for index in rows[:2]:  # two, so that one of them takes part in the next step
                    ours.reset(index)
                    reference.reset(index)
        finding = f"scores within {np.max(differences):.0e} of the CPU's"
        if not np.max(differences) <= providers.TOLERANCE:
            raise MclnnError(f"{finding}, and the limit is {providers.TOLERANCE:.0e}")
        return finding

    def speed(self, sources: int, files: bool) -> str:
        """By the wall clock, since the CPU waits while the GPU works."""
        strides = LONG_STEP_STRIDES if files else 1
        works = {
            "CPU": listening(self._model, sources, strides, "cpu", files=files),
            "GPU": listening(self._model, sources, strides, "cuda", files=files),
            "its engine alone": self._engine_alone(sources, strides, files),
        }
        ms = costs(works, time.perf_counter, turns=1 if self._quick else 9)
        return ", ".join(f"{name} {1e3 / one:,.0f}" for name, one in ms.items())

    def training(self) -> str:
        """One epoch of the `live` preset on synthetic sounds, and the export of its result."""
        import torch

        if self._device == "cuda" and not torch.cuda.is_available():
            raise MclnnError(f"torch {torch.__version__} cannot use CUDA; install a CUDA build")
        for number in range(6):
            sounds.save(self._folder / "data" / "bell" / f"{number}.wav", sounds.doorbell(number))
            siren = sounds.sound("siren", before=number / 10, after=0)
            sounds.save(self._folder / "data" / "siren" / f"{number}.wav", siren)
        batches, size = (1, 4) if self._quick else (100, 32)
        preset = TRAINING_PRESET.format(batches=batches, batch_size=size)
        (self._folder / "preset.toml").write_text(preset)
        began = time.monotonic()
        self._run("stream.measure.train", "data", "-o", "run", "--preset", "preset.toml")
        seconds = time.monotonic() - began
        self._run("export.cli", "run/best.pt", "-o", "trained.onnx")
        return f"{batches} batches of {size} scenes, {seconds:.0f} s with the start; it exports"

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise MclnnError("not run, because the time is up")
        return left

    def _engine(self, model: Model, sources: int, files: int) -> Engine:
        return providers.cuda_engine(model, sources, files=files)[0]

    def _engine_alone(self, sources: int, strides: int, files: bool) -> Work:
        """From mel frames to scores, the copies to the card and back included."""
        description, rows = self._model.description, list(range(sources))
        engine = self._engine(self._model, *((0, sources) if files else (sources, 0)))
        frames = description.clip_frames(AUDIO)[: strides * description.stride_frames]
        mel = np.stack([frames] * sources)
        return partial(engine.step, rows, mel), sources * strides * description.stride_seconds

    def _taught(self) -> Model:
        return load_model(taught_model(self._folder))

    def _run(self, module: str, *arguments: str) -> None:
        run_in(self._folder, module, *arguments, seconds=self.seconds_left())


def run_checks(device: str, quick: bool) -> int:
    """Prints a row for each check. One that fails does not keep the others from running."""
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(device, Path(folder), quick)
        rows: dict[str, Callable[[], str]] = {
            f"parity, {name}": partial(checks.parity, name) for name in ("default", "esc10", TAUGHT)
        }
        for sources in (2,) if quick else (1, 4, 16, 64, 256, 512):
            rows[f"times real time, live sources: {sources}"] = partial(
                checks.speed, sources, False
            )
        files = 2 if quick else MAX_FILE_ROWS
        rows[f"times real time, queued files: {files}"] = partial(checks.speed, files, True)
        rows["one epoch of training"] = checks.training
        for name, check in rows.items():
            try:
                checks.seconds_left()
                row(name, check())
            except Exception as error:
                row(name, f"FAILED: {' '.join(explain(error).split())}")
                failures += 1
    row("the goal, in times real time", f"{GOAL_SOURCES:,}")
    row("result", f"{failures} FAILED" if failures else "every check passed")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--quick", action="store_true", help="too short for its speeds to count")
    arguments = parser.parse_args()
    machine()
    row("ONNX Runtime", ort.__version__)
    if arguments.device == "cuda":
        gpu = usable_gpu()
        row("card", "{}, with a driver for CUDA {}.{}".format(gpu.name, *gpu.driver_cuda))
        return run_checks("cuda", arguments.quick)

    def on_the_cpu(model: Model, sources: int, *, files: int = 0) -> tuple[Engine, float]:
        return BoundEngine(model, sources, "cpu", files=files), 0.0

    row("card", "none: the GPU's engine runs on the CPU, so this says nothing of CUDA")
    with mock.patch.object(providers, "cuda_engine", on_the_cpu):
        return run_checks("cpu", arguments.quick)


if __name__ == "__main__":
    raise SystemExit(run_command("cuda", main))
