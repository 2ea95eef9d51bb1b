"""The whole mclnn-listen process: on a microphone, on many paced pipes, and on a long file."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import soundfile

from mclnn.stream.sources.demo import demo_audio
from tests.rigs.commands import Listening, matching, until
from tests.rigs.needs import BIN
from tests.rigs.servers import SoundServer
from tests.rigs.sounds import RATE, RAW, pcm, save
from tests.rigs.terminal import Terminal

from . import USERS_ENVIRONMENT
from .report import machine, row

AUDIO = demo_audio()
BLOCK_SECONDS = 0.1
BLOCKS = [pcm(AUDIO[i : i + 1600]) for i in range(0, len(AUDIO) - 1600, 1600)]


class Meter:
    """A process with its children, from now on."""

    def __init__(self, process: psutil.Process) -> None:
        self._family = [process, *process.children(recursive=True)]
        self._began, self._spent = time.monotonic(), self._cpu_seconds()

    def _cpu_seconds(self) -> float:
        return sum(sum(one.cpu_times()[:2]) for one in self._family)

    def __str__(self) -> str:
        share = (self._cpu_seconds() - self._spent) / (time.monotonic() - self._began)
        megabytes = sum(one.memory_info().rss for one in self._family) / 1e6
        return f"{share:.1%} of a core, {megabytes:.0f} MB"


def microphone(folder: Path) -> None:
    minute = save(folder / "minute.wav", np.resize(AUDIO, 60 * RATE))
    with SoundServer() as server:
        server.start("mic")
        environment = {k: v for k, v in server.environment.items() if "NUM_THREADS" not in k}
        starts = []
        for _ in range(5):
            began = time.monotonic()
            with Listening("--device", 0, "--scores", env=environment) as listener:
                listener.expect(type="scores")
                starts.append(time.monotonic() - began)
        row("start to the first decision, on a microphone", f"{np.median(starts):.2f} s")
        with Listening("--device", 0, env=environment) as listener:
            listener.expect(state="listening")
            server.play(minute, "mic")
            meter = Meter(psutil.Process(listener.process.pid))
            time.sleep(60)
            row("a minute on a microphone, --json", meter)
        with Terminal(environment=environment) as terminal:
            terminal.enter("exec", "mclnn-listen", "--device", 0)
            terminal.expect("dBFS")
            server.play(minute, "mic")
            meter = Meter(psutil.Process(terminal.pid()))
            time.sleep(60)
            row("the same with the display, at 80x24", meter)


def latency(_: Path) -> None:
    """Each write completes one decision."""
    command = [BIN / "mclnn-listen", "-", *RAW, "--scores"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    delays = []
    with subprocess.Popen(command, bufsize=-1, env=USERS_ENVIRONMENT, **pipes) as process:
        for number in range(601):
            began = time.perf_counter()
            os.write(process.stdin.fileno(), BLOCKS[number % len(BLOCKS)])
            while json.loads(process.stdout.readline())["type"] != "scores":
                pass
            delays.append(1e3 * (time.perf_counter() - began))
            time.sleep(BLOCK_SECONDS)
        process.communicate()
    median, tail = np.percentile(delays[1:], [50, 99])  # the first waited for the start
    row("last sample to JSON line, 600 decisions", f"median {median:.1f} ms, 99% {tail:.1f} ms")


def paced(folder: Path, sources: int, seconds: int) -> None:
    """The writer never waits, as a camera would not: what a full pipe refuses counts as dropped."""
    paths = [folder / f"{sources}-{number}" for number in range(sources)]
    for path in paths:
        os.mkfifo(path)
    with Listening(*paths, *RAW, env=USERS_ENVIRONMENT) as listener:
        with ExitStack() as stack:
            pipes = [stack.enter_context(path.open("wb", 0)) for path in paths]
            for pipe in pipes:
                os.set_blocking(pipe.fileno(), False)
            meter, began, refused = Meter(psutil.Process(listener.process.pid)), time.monotonic(), 0
            for tick in range(round(seconds / BLOCK_SECONDS)):
                for number, pipe in enumerate(pipes):  # their phases are spread over the block
                    due = began + (tick + number / sources) * BLOCK_SECONDS
                    if (early := due - time.monotonic()) > 0.002:
                        time.sleep(early)
                    refused += pipe.write(BLOCKS[(tick + 7 * number) % len(BLOCKS)]) is None
            figures = str(meter)
        until(lambda: len(matching(listener.lines, type="summary")) == sources)
        late = time.monotonic() - began - seconds
        summaries = matching(listener.lines, type="summary")
    missing = round(sum(seconds - line["seconds"] for line in summaries), 3)
    outcome = f"{refused} blocks refused, {missing} s unheard, done {late:.1f} s after the end"
    row(f"{sources} paced pipes for {seconds} s", f"{figures}, {outcome}")


def pipes(folder: Path) -> None:
    for sources, seconds in ((16, 30), (64, 30), (128, 30), (256, 300)):
        paced(folder, sources, seconds)


def long_file(folder: Path) -> None:
    minute, path = np.resize(AUDIO, 60 * RATE), folder / "long.wav"
    for minutes in (1, 600):
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for _ in range(minutes):
                file.write(minute)
        command = [BIN / "mclnn-listen", path, "--json"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=USERS_ENVIRONMENT) as process:
            began, peak = time.monotonic(), 0
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        row(
            f"a file of {minutes} minutes", f"{peak / 1e6:.0f} MB, {time.monotonic() - began:.1f} s"
        )


def main() -> None:
    parts = {part.__name__: part for part in (microphone, latency, pipes, long_file)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    machine()
    for name in parser.parse_args().only or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
