"""mclnn-listen's flags."""

import argparse
import math
from pathlib import Path
from typing import Any

from ..model.common.errors import Parser

PROGRAM = "mclnn-listen"

# The flags that stand for a setting, and where in the settings each goes.
SETTING_FLAGS = {
    "model": ("model",),
    "provider": ("provider",),
    "mqtt": ("mqtt", "url"),
    "webhook": ("webhook", "url"),
    "clips": ("clips", "folder"),
    "metrics": ("metrics", "address"),
}


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number of seconds")
    return float(text)


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = Parser(prog=PROGRAM, description="Name what a microphone, a camera or a file hears.")
    add = parser.add_argument_group("what to listen to (by default, the microphone)").add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a file, a stream URL, or - for standard input")
    add("--device", action="append", default=[], metavar="N|NAME", help="a microphone; repeatable")
    add("--demo", action="store_true", help="a few synthesised sounds; needs no microphone")
    add("--raw", metavar="FORMAT", help="the inputs are raw samples, as in s16le:16000:1")
    add("--duration", type=seconds, metavar="SECONDS", help="stop after this much of each source")
    add = parser.add_argument_group("how").add_argument
    add("--model", metavar="NAME|FILE", help="a file from mclnn-export or mclnn-teach")
    add("--provider", metavar="auto|cuda|cpu", help="auto takes CUDA where it works")
    add("--config", type=Path, metavar="FILE", help="settings, instead of ./config.toml")
    add = parser.add_argument_group("outputs").add_argument
    add("--json", action="store_true", help="print JSON lines")
    add("--scores", action="store_true", help="JSON lines, with every decision's scores too")
    add("--mqtt", metavar="URL", help="publish to mqtt://user:password@host:1883, or mqtts://")
    add("--webhook", metavar="URL", help="post each event as JSON")
    add("--clips", metavar="DIR", help="keep a FLAC file of each event")
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics, by default on loopback")
    add("--labels", type=Path, metavar="FILE", help="write one recording's label track")
    add("--plot", type=Path, metavar="FILE", help="draw one recording's spectrogram and events")
    add = parser.add_argument_group("instead of listening").add_argument
    add("--list-devices", action="store_true", help="list the microphones")
    add("--check", action="store_true", help="test the microphone and CUDA")
    return parser.parse_intermixed_args(argv)


def settings_in(arguments: argparse.Namespace) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for flag, (key, *inner) in SETTING_FLAGS.items():
        if (value := getattr(arguments, flag)) is not None:
            values[key] = {inner[0]: value} if inner else value
    return values
