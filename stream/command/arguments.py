"""mclnn-listen's flags."""

import argparse
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...model.common.errors import Parser, UsageError
from ...model.common.parallel import count

PROGRAM = "mclnn-listen"

EXAMPLES = {
    "--demo": "see it work, with no microphone",
    "--device 0 --watch dog,glass_breaking": "report two sounds that a microphone hears",
    "--device 0 --notify ntfy://ntfy.local/home": "send alerts to a phone",
    "--device 0 --web 8080": "watch, listen back and correct it at http://127.0.0.1:8080",
    "rtsp://camera.local/stream --json": "print a camera's events as JSON lines",
    "recordings/ --history heard.sqlite": "hear a folder, and keep the events for mclnn-history",
}

# The flags that stand for a setting, and where in the settings each goes.
SETTING_FLAGS = {
    "model": ("model",),
    "provider": ("provider",),
    "watch": ("rules", "watch"),
    "ignore": ("rules", "ignore"),
    "threshold": ("rules", "threshold"),
    "history": ("history", "file"),
    "web": ("web", "address"),
    "mqtt": ("mqtt", "url"),
    "webhook": ("webhook", "url"),
    "clips": ("clips", "folder"),
    "metrics": ("metrics", "address"),
}


@dataclass
class Arguments:
    """What a run is asked to do. `parse_arguments` says what each flag means."""

    inputs: list[str] = field(default_factory=list)
    device: list[str] = field(default_factory=list)
    demo: bool = False
    name: str | None = None
    start: str | None = None
    raw: str | None = None
    channel: int | None = None
    duration: float | None = None
    realtime: bool = False
    watch: list[str] | None = None
    ignore: list[str] | None = None
    threshold: float | None = None
    model: str | None = None
    provider: str | None = None
    config: Path | None = None
    jobs: int | None = None
    notify: list[str] | None = None
    web: str | None = None
    history: str | None = None
    clips: str | None = None
    json: bool = False
    scores: bool = False
    mqtt: str | None = None
    webhook: str | None = None
    metrics: str | None = None
    labels: Path | None = None
    plot: Path | None = None
    list_devices: bool = False
    list_labels: bool = False
    check: bool = False
    test_alerts: bool = False
    install_service: bool = False

    # The Python API has these too.
    settings: Mapping[str, Any] | None = None  # in place of any settings file
    use_stored_state: bool = True  # the page's corrections, and the pauses of the last run
    event_audio: bool = False  # each `end` carries its audio


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number of seconds")
    return float(text)


def score(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not above 0 and at most 1, as 0.6 is")
    return float(text)


def labels(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("it names no label; --list-labels shows them")
    return names


def parse_arguments(argv: list[str] | None) -> Arguments:
    parser = Parser(
        prog=PROGRAM,
        usage="%(prog)s [INPUT ...] [options]",
        description="Name what a microphone, a camera or a recording hears.",
        examples=EXAMPLES,
    )
    add = parser.add_argument_group("what to listen to (by default, the microphone)").add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a file, folder or URL, or - for standard input")
    add("--device", action="append", default=[], metavar="N|NAME", help="a microphone; repeatable")
    add("--demo", action="store_true", help="a few synthesised sounds; needs no microphone")
    add("--name", help="what to call the one source, as in hall")
    add("--start", metavar="TIME", help="when a recording began, as in '2026-05-02 23:15'")
    add("--raw", metavar="FORMAT", help="the inputs are raw samples, as in s16le:16000:1")
    add("--channel", type=count, metavar="N", help="only this channel, counted from 1")
    add("--duration", type=seconds, metavar="SECONDS", help="stop after this much of each source")
    add("--realtime", action="store_true", help="play recordings at their own speed, as if live")
    add = parser.add_argument_group("what to report").add_argument
    add("--watch", type=labels, action="extend", metavar="A,B", help="only these labels")
    add("--ignore", type=labels, action="extend", metavar="A,B", help="never these labels")
    add("--threshold", type=score, metavar="X", help="for every label; a lower one hears more")
    add = parser.add_argument_group("how").add_argument
    add("--model", metavar="NAME|FILE", help="a file from mclnn-export or mclnn-teach")
    add("--provider", metavar="auto|cuda|cpu", help="auto takes CUDA where it works")
    add("--config", type=Path, metavar="FILE", help="settings, instead of ./config.toml")
    add("--jobs", type=count, metavar="N", help="processes for recordings; default: one a core")
    add = parser.add_argument_group("outputs").add_argument
    add("--notify", action="append", metavar="URL", help="send alerts, as to ntfy://HOST/TOPIC")
    add("--web", metavar="[HOST:]PORT", help="serve the page, by default on loopback")
    add("--history", metavar="FILE", help="keep events in this SQLite file, for mclnn-history")
    add("--clips", metavar="DIR", help="keep a FLAC file of each event")
    add("--json", action="store_true", help="print JSON lines")
    add("--scores", action="store_true", help="JSON lines, with every decision's scores too")
    add("--mqtt", metavar="URL", help="publish to mqtt://user:password@host:1883, or mqtts://")
    add("--webhook", metavar="URL", help="post each event as JSON")
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics, by default on loopback")
    add("--labels", type=Path, metavar="FILE", help="write one recording's label track")
    add("--plot", type=Path, metavar="FILE", help="draw one recording's spectrogram and events")
    add = parser.add_argument_group("instead of listening").add_argument
    add("--list-devices", action="store_true", help="list the microphones")
    add("--list-labels", action="store_true", help="list the model's labels and their thresholds")
    add("--check", action="store_true", help="test the microphone and CUDA")
    add("--test-alerts", action="store_true", help="try every alert's routes")
    add("--install-service", action="store_true", help="keep these flags running, under systemd")
    given = vars(parser.parse_intermixed_args(argv))
    del given["version"]
    arguments = Arguments(**given)
    if "" in arguments.inputs:
        raise UsageError("an input's name is empty; give a file, a URL or -")
    if arguments.raw and not arguments.inputs:
        raise UsageError("--raw describes an input; add - for standard input, or a file")
    if arguments.name is not None and not (arguments.name.strip() and arguments.name.isprintable()):
        raise UsageError("--name takes a name of printable text, as in --name hall")
    if arguments.start and not arguments.inputs:
        raise UsageError("--start says when a recording began; name that recording")
    if arguments.demo and (arguments.inputs or arguments.device):
        raise UsageError("--demo plays its own sounds; give it no input or device")
    return arguments


def settings_in(arguments: Arguments) -> dict[str, Any]:
    """The flags that were given, laid out as in the settings file."""
    values: dict[str, Any] = {}
    for flag, (key, *inner) in SETTING_FLAGS.items():
        if (value := getattr(arguments, flag)) is not None:
            values[key] = values.get(key, {}) | {inner[0]: value} if inner else value
    if arguments.notify:
        values["alerts"] = [{"notify": arguments.notify}]
    return values
