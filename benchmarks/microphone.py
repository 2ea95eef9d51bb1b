"""The whole mclnn-listen process on a PortAudio microphone, against a bare loop around YAMNet."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from pathlib import Path

import numpy as np

from mclnn.export.modelfile import model_path
from mclnn.model.audio.decoder import read_audio
from mclnn.stream import teach_sound
from tests.rigs.commands import Listening
from tests.rigs.needs import ROOT
from tests.rigs.receivers import Ntfy
from tests.rigs.servers import SoundServer
from tests.rigs.sounds import RATE, busy_room, hiss, save
from tests.rigs.terminal import Terminal

from . import USERS_ENVIRONMENT
from .baselines import yamnet_graph
from .meter import Meter
from .report import machine, row

DEVICE = "default"  # the name under which a desktop offers its sound server
# The first steps still load code, and the network rests only once a room has been still for 5 s.
SETTLE_SECONDS = 7.0
START_SECONDS = 20.0  # the room is already sounding while a program starts
BASELINE, JSON, DISPLAY = "YAMNet's shape in a bare loop", "--json", "the display, at 80x24"
HOUSEHOLD, DEVICES = "history, alerts, twelve devices and the page", 12

Environment = dict[str, str]
Program = Callable[[Environment], AbstractContextManager[int]]  # gives its pid once it listens


def with_devices(folder: Path, model: str) -> Path:
    """The model, taught tunes of four beeps at random pitches."""
    random, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE
    taught = folder / "devices.onnx"
    for number in range(DEVICES):
        beeps = np.sin(2 * np.pi * random.uniform(600, 3_500, (4, 1)) * time) * (time < 0.2)
        take = np.pad(0.2 * beeps.ravel(), RATE) + hiss(3)
        base = taught if number else model
        teach_sound(f"device_{number}", take, taught, rate=RATE, model=base, method="device")
    return taught


def programs(folder: Path, model: str) -> dict[str, Program]:
    graph = folder / "yamnet.onnx"
    graph.write_bytes(yamnet_graph())
    flags = ("--device", "0", "--model", model, "--provider", "cpu")
    devices = with_devices(folder, model)

    @contextmanager
    def bare_loop(environment: Environment) -> Iterator[int]:
        command = [sys.executable, "-m", "benchmarks.bare_loop", str(graph), "0"]
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as child:
            try:
                assert child.stdout and child.stdout.readline(), "the bare loop did not start"
                yield child.pid
            finally:
                child.kill()

    @contextmanager
    def json_lines(environment: Environment) -> Iterator[int]:
        with Listening(*flags, env=environment) as listener:
            listener.expect(state="listening")
            yield listener.process.pid

    @contextmanager
    def household(environment: Environment) -> Iterator[int]:
        with Ntfy() as ntfy:
            more = ("--model", devices, "--web", 0, "--notify", ntfy.url("home"))
            own_data = environment | {"XDG_DATA_HOME": str(folder)}
            with Listening(*flags, *more, env=own_data) as listener:
                listener.expect(state="listening")
                yield listener.process.pid

    @contextmanager
    def display(environment: Environment) -> Iterator[int]:
        with Terminal(environment=environment) as terminal:
            terminal.enter("exec", "mclnn-listen", *flags)
            terminal.expect("dBFS")
            yield terminal.pid()

    return {BASELINE: bare_loop, JSON: json_lines, DISPLAY: display, HOUSEHOLD: household}


@contextmanager
def microphone() -> Iterator[tuple[SoundServer, Environment]]:
    """A sound server with one device, and the user's environment with the way to that server."""
    with SoundServer() as server:
        server.start(DEVICE)
        way = {k: v for k, v in server.environment.items() if k.startswith(("PULSE_", "ALSA_"))}
        yield server, USERS_ENVIRONMENT | way


def cost(program: Program, recording: Path, seconds: float) -> tuple[float, float]:
    """The share of a core, and megabytes. Each program has the machine and the device to itself."""
    with microphone() as (server, environment):
        server.play(recording, DEVICE)
        with program(environment) as pid:
            time.sleep(SETTLE_SECONDS)
            meter = Meter(pid)
            time.sleep(seconds)
            return meter.share(), meter.megabytes()


def start_seconds(model: str) -> float:
    """From the command's start to its first decision: the median of five."""
    starts = []
    with microphone() as (_, environment):
        for _ in range(5):
            began = time.monotonic()
            with Listening("--device", 0, "--model", model, "--scores", env=environment) as one:
                one.expect(type="scores")
                starts.append(time.monotonic() - began)
    return float(np.median(starts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--seconds", type=float, default=15, help="of each measurement (15)")
    parser.add_argument("--busy", type=Path, metavar="FILE", help="a recording of a busy room")
    parser.add_argument("--quiet", type=Path, metavar="FILE", help="and one of a quiet room")
    arguments = parser.parse_args()
    seconds, model = arguments.seconds, str(model_path(arguments.model).resolve())
    rooms = {
        "busy": read_audio(arguments.busy, RATE) if arguments.busy else busy_room(),
        "quiet": read_audio(arguments.quiet, RATE) if arguments.quiet else hiss(60),
    }
    machine()
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):  # away from config.toml
        folder = Path(temporary)
        every = programs(folder, model)
        for room, samples in rooms.items():
            length = round((START_SECONDS + SETTLE_SECONDS + seconds) * RATE)
            recording = save(folder / f"{room}.wav", np.resize(samples, length))
            names = every if room == "busy" else (BASELINE, JSON)
            costs = {name: cost(every[name], recording, seconds) for name in names}
            for name, (share, megabytes) in costs.items():
                ratio = share / costs[BASELINE][0]
                figures = f"{share:.2%} of a core, {ratio:.2f} of YAMNet, {megabytes:.0f} MB"
                row(f"a {room} room, {name}", figures)
        row("start to the first decision", f"{start_seconds(model):.2f} s")


if __name__ == "__main__":
    main()
