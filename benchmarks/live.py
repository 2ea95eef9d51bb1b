"""The whole mclnn-listen process: its latency, many paced pipes, and a long file."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile

from mclnn.stream.settings.sources import MAX_LIVE_SOURCES
from mclnn.stream.sources.demo import demo_audio
from tests.rigs.commands import Listening, matching, until
from tests.rigs.needs import BIN
from tests.rigs.sounds import RATE, RAW, pcm

from . import USERS_ENVIRONMENT
from .meter import Meter
from .report import machine, row

AUDIO = demo_audio()
BLOCK_SECONDS = 0.1
BLOCKS = [pcm(AUDIO[i : i + 1600]) for i in range(0, len(AUDIO) - 1600, 1600)]


def latency(_: Path, arguments: argparse.Namespace) -> None:
    """Each write completes one decision."""
    command = [BIN / "mclnn-listen", "-", *RAW, "--scores", "--model", arguments.model]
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


class TimedListening(Listening):
    """Notes in each line when it `arrived`, by the monotonic clock."""

    def parse(self, text: bytes) -> dict[str, Any]:
        return {**json.loads(text), "arrived": time.monotonic()}


def usual_file_limit() -> None:
    """What a shell gives a program unless its user has raised `ulimit -n`."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, hard), hard))


def paced(folder: Path, model: str, sources: int, seconds: int) -> None:
    """The writer never waits, as a camera would not: what a full pipe refuses counts as dropped."""
    paths = [folder / f"{sources}-{number}" for number in range(sources)]
    for path in paths:
        os.mkfifo(path)
    flags = (*paths, *RAW, "--model", model)
    with TimedListening(*flags, env=USERS_ENVIRONMENT, preexec_fn=usual_file_limit) as listener:
        with ExitStack() as stack:
            pipes = [stack.enter_context(path.open("wb", 0)) for path in paths]
            for pipe in pipes:
                os.set_blocking(pipe.fileno(), False)
            meter, began, refused = Meter(listener.process.pid), time.monotonic(), 0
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
    lags = []
    for line in matching(listener.lines, type="start"):
        phase = int(line["source"].rpartition("-")[2]) / sources
        written = began + line["decided"] + (phase - 1) * BLOCK_SECONDS
        lags.append(line["arrived"] - written)
    median, tail = np.percentile(lags, [50, 99])
    row("  from its last sample to each start", f"median {median:.2f} s, 99% {tail:.2f} s")


def pipes(folder: Path, arguments: argparse.Namespace) -> None:
    for sources in arguments.sources:
        paced(folder, arguments.model, sources, arguments.seconds)


def long_file(folder: Path, arguments: argparse.Namespace) -> None:
    minute, path = np.resize(AUDIO, 60 * RATE), folder / "long.wav"
    for minutes in (1, 600):
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for _ in range(minutes):
                file.write(minute)
        command = [BIN / "mclnn-listen", path, "--json", "--model", arguments.model]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=USERS_ENVIRONMENT) as process:
            began, peak = time.monotonic(), 0
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        row(
            f"a file of {minutes} minutes", f"{peak / 1e6:.0f} MB, {time.monotonic() - began:.1f} s"
        )


def main() -> None:
    parts = {part.__name__: part for part in (latency, pipes, long_file)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--model", default="default")
    parser.add_argument("--sources", type=int, nargs="+", default=[512], help="for pipes (512)")
    parser.add_argument("--seconds", type=int, default=300, help="for pipes (300)")
    arguments = parser.parse_args()
    if max(arguments.sources) > MAX_LIVE_SOURCES:  # its pipes would wait for a reader for ever
        parser.error(f"the listener takes {MAX_LIVE_SOURCES} sources at most")
    machine()
    for name in arguments.only or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
