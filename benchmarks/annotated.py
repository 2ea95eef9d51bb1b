"""mclnn-eval on an annotated recording of a home: its figures, and its cost as the length grows."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

from mclnn.export.modelfile import model_path
from tests.rigs.needs import BIN

from .data import shared_tool
from .report import machine, row

scene, home = shared_tool("scene"), shared_tool("home")


def write(
    folder: Path, samples: np.ndarray, truths: list[tuple[str, float, float]], times: int
) -> None:
    """One recording with its label track, which holds `samples` that many times."""
    folder.mkdir()
    with (
        soundfile.SoundFile(folder / "home.wav", "w", scene.RATE, 1, "PCM_16") as audio,
        (folder / "home.txt").open("w") as track,
    ):
        for before in np.arange(times) * len(samples) / scene.RATE:
            audio.write(samples)
            track.writelines(f"{before + a:.3f}\t{before + b:.3f}\t{x}\n" for x, a, b in truths)


def evaluate(folder: Path, model: str) -> tuple[str, float, float]:
    """What mclnn-eval prints, its seconds of CPU, and its peak memory in megabytes."""
    command = [BIN / "mclnn-eval", "data", "--model", model_path(model).resolve()]
    seconds = peak = 0
    with (
        (folder / "printed").open("w") as out,
        psutil.Popen(command, cwd=folder, stdout=out) as one,
    ):
        while one.poll() is None:
            seconds, peak = sum(one.cpu_times()[:2]), max(peak, one.memory_info().rss)
            time.sleep(0.1)
    return (folder / "printed").read_text(), seconds, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--hours", type=float, default=10, help="of the long recording (10)")
    given = parser.parse_args()
    clips = home.shared_clips(given.split)
    sounds = [(label, samples) for label in home.ALERTS for samples in clips[label]]
    samples, truths = home.stage(sounds, scene.Room(given.split, 0))
    hours = len(samples) / scene.RATE / 3_600
    machine()
    for times in sorted({1, max(1, round(given.hours / hours))}):
        with tempfile.TemporaryDirectory() as name:
            write(Path(name, "data"), samples.clip(-1, 1), truths, times)
            printed, seconds, megabytes = evaluate(Path(name), given.model)
        if times == 1:
            print(printed.split("\n\n")[-2])
        row(f"{times * hours:.1f} hours", f"{seconds:.0f} s of CPU, {megabytes:.0f} MB at most")


if __name__ == "__main__":
    main()
